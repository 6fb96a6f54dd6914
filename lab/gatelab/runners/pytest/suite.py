"""Opens pytest sessions on a slot, forking them from a started pytest where that is safe."""

import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from gatelab.git.files import Files
from gatelab.model.errors import Unmeasurable
from gatelab.model.outcomes import Cause, Obstacle
from gatelab.runners.processes import gist, tail
from gatelab.runners.project import Project
from gatelab.runners.pytest.environments.declared import PYTEST_FILES
from gatelab.runners.pytest.environments.environment import Environment
from gatelab.runners.pytest.fingerprints import FileReader
from gatelab.runners.pytest.messages import Collected, Ready, TestKey
from gatelab.runners.pytest.probe_plan import NO_PROBES, ProbePlan
from gatelab.runners.pytest.session import EVERYTHING, Limit, Scope, Session
from gatelab.runners.pytest.slot import Slot
from gatelab.runners.pytest.warm_start import WarmStart
from gatelab.runners.pytest.worker_process import WorkerEnded, WorkerProcess

_MOST_PAUSED = 6
_SLOW_IMPORT_SECONDS = 0.3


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
        self.may_pause = True
        self._paused: dict[tuple[str, Scope, WorkerProcess | None], WorkerProcess | None] = {}
        self._warm: WarmStart | None = None
        self.late_imports = Counter[str]()  # in how many runs tests imported each library module
        self.loaded: tuple[str, Environment] | None = None

    @cached_property
    def slot(self) -> Slot:
        return Slot(self.project)

    @cached_property
    def files(self) -> FileReader:
        return FileReader(self.slot.root)

    def load(self, commit: str, environment: Environment) -> None:
        """Check a commit out. pytest starts in the background, unless the one from the last commit will do."""
        self.forget_paused()
        self.slot.set_probes(NO_PROBES)
        self.slot.set_strict(False)
        self.late_imports.clear()
        self.slot.load(commit, environment)
        self.loaded, self.may_pause = (commit, environment), True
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

    def collect(self, plan: ProbePlan = NO_PROBES, scope: Scope = EVERYTHING) -> Session:
        """A session that has imported the tree as it is on disk now."""
        limit = Limit(*[self.project.settings.setup_timeout] * 2)
        with self._collecting():
            process = self._begin(plan, scope, limit)
            return Session(process, process.receive(Collected, limit.clock), self.late_imports)

    @contextmanager
    def collect_altered(self, altered: Files, scope: Scope, limit: Limit) -> Iterator[Session]:
        """A brief session on altered files. If there is only one, it forks from a session yet to read it."""
        with self._collecting():
            can_pause = len(altered) == 1 and self.may_pause
            warm = self._warm_start_for(altered)
            paused = self._paused_before(next(iter(altered)), Scope(scope.files), limit, warm) if can_pause else None
            with self.slot.altered(altered):
                process = paused.fork() if paused else self._begin(NO_PROBES, scope, limit, is_brief=True, warm=warm)
                if paused:
                    process.send("resume", functions=scope.functions, cases=scope.cases, cpu_limit=limit.cpu)
                with process:
                    yield Session(process, process.receive(Collected, limit.clock), self.late_imports)

    def forget_paused(self) -> None:
        self._end_paused()
        if self._warm:
            self._warm.close()
        self._warm = None

    def _warm_start_for(self, altered: Files) -> WorkerProcess | None:
        if self._warm and self._started and self.may_pause and self._may_fork_start() and self._warm.suits(altered):
            return self._warm.from_start(self._started)
        return None

    def _end_paused(self) -> None:
        for process in filter(None, self._paused.values()):
            process.close()
        self._paused.clear()

    def _paused_before(self, path: str, scope: Scope, limit: Limit, warm: WorkerProcess | None) -> WorkerProcess | None:
        if not path.endswith(".py") or not self._may_fork_start() or not (self.slot.tree / path).is_file():
            return None
        if (key := (path, scope, warm)) not in self._paused:
            if len(self._paused) >= _MOST_PAUSED:
                self._end_paused()
            self.slot.forget_bytecode(path)
            process = self._begin(NO_PROBES, scope, limit, is_brief=True, pause_before=path, warm=warm)
            if not process.receive(Ready, limit.clock).can_fork:
                process.close()
            self._paused[key] = process if process.is_alive else None
        self.slot.set_probes(NO_PROBES)
        return self._paused[key]

    def _begin(
        self,
        plan: ProbePlan,
        scope: Scope,
        limit: Limit,
        is_brief: bool = False,
        pause_before: str = "",
        warm: WorkerProcess | None = None,
    ) -> WorkerProcess:
        self.slot.set_probes(plan)
        self.slot.clear_marks()
        process = warm.fork() if warm else self._fresh_process()
        process.send(
            "collect",
            files=scope.files,
            functions=scope.functions,
            cases=scope.cases,
            will_swap=plan is not NO_PROBES,
            is_brief=is_brief,
            pause_before=pause_before,
            roots=self.slot.roots,
            cpu_limit=limit.cpu,
        )
        return process

    @contextmanager
    def _collecting(self) -> Iterator[None]:
        try:
            yield
        except WorkerEnded as ended:
            self.slot.take_notes()
            raise CouldNotCollect(ended, self.log) from None

    def can_fork(self, session: Session) -> bool:
        return self.project.settings.isolation == "fork" and session.collected.can_fork

    def preload(self, collected: Collected, seconds_to_collect: float) -> None:
        """Let later sessions inherit the standard modules that this project imports, and brief ones its libraries."""
        modules = collected.libraries
        is_slow = seconds_to_collect > _SLOW_IMPORT_SECONDS
        self._warm = self._warm or WarmStart(self.slot, collected, self.late_imports, is_slow)
        if self._started and self._started.is_alive:
            shadowed = {path.stem for root in self.slot.roots for path in self.slot.tree.joinpath(root).glob("*")}
            safe = sys.stdlib_module_names - shadowed - {"antigravity", "this", "tkinter", "readline", "ssl"}
            self._started.send("preload", modules=[name for name in modules if name.partition(".")[0] in safe])

    @property
    def pytest_args(self) -> tuple[str, ...]:
        assert self.loaded
        return *self.loaded[1].pytest_args, *self.project.settings.pytest_args

    @property
    def log(self) -> str:
        return tail(self._log).replace(f"{self.slot.tree}/", "")

    def close(self) -> None:
        self._stop()
        self._log.close()
        if "slot" in vars(self):  # it is made on first use
            self.slot.close()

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
        return WorkerProcess.spawn(self.slot, [*self.pytest_args, *fixed], self._log)

    def _stop(self) -> None:
        self.forget_paused()
        if self._started:
            self._started.close()
        self._started = self._ready = None
