"""Opens pytest sessions on a slot, forking them from a started pytest where that is safe."""

import shutil
import sys
import tempfile
from collections.abc import Collection
from functools import cached_property

from gatelab.execution.declared import PYTEST_FILES
from gatelab.execution.environment import Environment
from gatelab.execution.messages import Collected, Ready, TestKey
from gatelab.execution.probe_plan import NO_PROBES, ProbePlan
from gatelab.execution.processes import gist, tail
from gatelab.execution.project import Project
from gatelab.execution.session import Limit, Session
from gatelab.execution.slot import Slot
from gatelab.execution.worker_process import WorkerEnded, WorkerProcess
from gatelab.model.errors import Unmeasurable
from gatelab.model.outcomes import Cause, Obstacle


class CouldNotCollect(Unmeasurable):
    def __init__(self, ended: WorkerEnded, log: str) -> None:
        self.cause = Cause.TIMEOUT if ended.cause is Cause.TIMEOUT else Cause.EXCEPTION
        self.detail = gist(log) if ended.cause is Cause.CRASH and log.strip() else str(ended)
        super().__init__(Obstacle.TESTS, f"pytest could not collect the tests: {self.detail}", log)


class Suite:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._log = tempfile.TemporaryFile("a+b", dir=project.scratch)  # noqa: SIM115
        self._started: WorkerProcess | None = None  # before any conftest
        self._ready: Ready | None = None
        self._started_for: object = None
        self.loaded: tuple[str, Environment] | None = None

    @cached_property
    def slot(self) -> Slot:
        return Slot(self.project)

    def load(self, commit: str, environment: Environment) -> None:
        """Check a commit out. pytest starts in the background, unless the one from the last commit will do."""
        self.slot.set_probes(NO_PROBES)
        self.slot.set_strict(False)
        self.slot.load(commit, environment)
        self.loaded = commit, environment
        files = self.project.git.files(commit)
        configuration = {path: blob for path, blob in files.items() if path.endswith(PYTEST_FILES)}
        start_up = environment, self.slot.roots, configuration, self.slot.project_folder.stat().st_ino
        if start_up != self._started_for:
            self._stop()
            self._started_for = start_up
            self._started = self._spawn()

    def patient_limit(self, _: TestKey | None = None) -> Limit:
        seconds = self.project.settings.test_timeout
        return Limit(seconds, seconds)

    def collect(
        self, plan: ProbePlan = NO_PROBES, files: Collection[str] | None = None, limit: Limit | None = None
    ) -> Session:
        """A session that has imported the tree as it is on disk now."""
        self.slot.set_probes(plan)
        limit = limit or Limit(*[self.project.settings.setup_timeout] * 2)
        try:
            process = self._fresh_process()
            process.send(
                "collect",
                files=None if files is None else sorted(files),
                will_swap=plan is not NO_PROBES,
                roots=self.slot.roots,
                cpu_limit=limit.cpu,
            )
            return Session(process, process.receive(Collected, limit.clock))
        except WorkerEnded as ended:
            self.slot.take_notes()
            raise CouldNotCollect(ended, self.log) from None

    def can_fork(self, session: Session) -> bool:
        return self.project.settings.isolation == "fork" and session.collected.can_fork

    def preload(self, modules: list[str]) -> None:
        """Let later sessions inherit the standard modules that this project imports."""
        if self._started and self._started.is_alive:
            shadowed = {path.stem for root in self.slot.roots for path in self.slot.tree.joinpath(root).glob("*")}
            safe = sys.stdlib_module_names - shadowed - {"antigravity", "this", "tkinter", "readline", "ssl"}
            self._started.send("preload", modules=[name for name in modules if name.partition(".")[0] in safe])

    @property
    def log(self) -> str:
        return tail(self._log).replace(f"{self.slot.tree}/", "")

    def close(self) -> None:
        self._stop()
        self._log.close()
        if self.loaded:
            shutil.rmtree(self.slot.root, ignore_errors=True)

    def __enter__(self) -> "Suite":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _fresh_process(self) -> WorkerProcess:
        if self._started and self._started.is_alive:
            self._ready = self._ready or self._started.receive(Ready, self.project.settings.setup_timeout)
            if self._may_fork_start():
                self._log.truncate(0)
                return self._started.fork()
        # Where start-up imports the project, it must begin after the tree and the probes are in place.
        self._stop()
        self._started = self._spawn()
        self._ready = self._started.receive(Ready, self.project.settings.setup_timeout)
        if self._may_fork_start():
            return self._started.fork()
        process, self._started = self._started, None
        return process

    def _may_fork_start(self) -> bool:
        return bool(self._ready and self._ready.can_fork and self.project.settings.isolation == "fork")

    def _spawn(self) -> WorkerProcess:
        self._log.truncate(0)
        root = self.slot.root
        fixed = [
            "--capture=no",
            "--color=no",
            f"--basetemp={root}/tmp/pytest",
            "-o",
            f"cache_dir={root}/tmp/cache",
            f"--rootdir={self.slot.project_folder}",
        ]
        return WorkerProcess.spawn(self.slot, [*self.project.settings.pytest_args, *fixed], self._log)

    def _stop(self) -> None:
        if self._started:
            self._started.close()
        self._started = self._ready = None
