"""Runs a project's test commands in a scratch checkout."""

import shlex
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from gatelab.git.command_layout import CommandLayout
from gatelab.git.files import Files
from gatelab.model.errors import Unmeasurable
from gatelab.model.outcomes import Obstacle, Result
from gatelab.runners.checkout import ALLOW_IT, Checkout
from gatelab.runners.command.cases import NO_CASE, Locator, Row, Run
from gatelab.runners.command.dependencies import install, installation_roots, node_version
from gatelab.runners.command.junit import read_junit
from gatelab.runners.command.packages import Launch, Packages
from gatelab.runners.confinement import ANYWHERE, CANNOT_CONFINE, can_confine
from gatelab.runners.processes import gist, run_logged
from gatelab.runners.project import Project
from gatelab.runners.room import require_room

_NODE_REPORTER = Path(__file__).with_name("node_reporter.mjs")
_MOST_RETRIED_FILES = 20


class CommandRunner(Checkout):
    def __init__(self, project: Project) -> None:
        super().__init__(project)
        self._need_outside: set[str] = set()  # ids of the cases that pass only unconfined
        self._command_needs_outside = self._is_strict = False

    def follow(self, other: "CommandRunner") -> None:
        """For tests on code that they were not written for: even the unaltered tree is confined."""
        self._need_outside, self._command_needs_outside = other._need_outside, other._command_needs_outside
        self._is_strict = True

    def __enter__(self) -> "CommandRunner":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def load(self, commit: str) -> None:
        project, settings = self.project, self.project.settings
        layout = CommandLayout(settings, project.prefix, project.git.files(commit))
        self.packages = packages = Packages(project.git, commit, layout)
        self._test_files = project.git.read_files(commit, layout.test_files())
        if not settings.test_command and not packages.launches:
            raise Unmeasurable(Obstacle.TESTS, _nothing_to_run(packages))
        self._start_from(commit)
        self._set_variables({"CI": "true", "NO_COLOR": "1"}, [self.project_folder / "node_modules/.bin"])
        folders = {launch.folder for launch in packages.launches.values()}
        folders = folders or {package.folder for package in packages.under(project.prefix)}
        roots = sorted({root for folder in folders for root in installation_roots(packages, folder)})
        search_path = self.variables["PATH"]
        self.node = node_version(search_path) if roots or packages.launches else ""
        installations = [install(project, packages, root, search_path) for root in roots]
        for installation in installations:
            installation.link_into(self.tree)
        self.remarks = [remark for installation in installations for remark in installation.remarks]
        self.newer_engines = packages.newer_engines(folders, self.node) if self.node else []
        # Before set-up, which is repeated for each run: what it builds from the source must never be stale.
        self._remember_tree()
        self._start_services()
        self._has_run = False

    @property
    def description(self) -> str:
        launches = set(map(str, self.packages.launches.values()))
        tools = ", ".join(sorted(launches)) or f"`{self.project.settings.test_command}`"
        return f"Node.js {self.node} ({tools})" if self.node else tools

    def run(self, paths: Collection[str] | None, altered: Files | None = None, limit: float | None = None) -> Run:
        """Of these test files, or of all, on a clean tree. `limit` is the seconds that a command gets."""
        is_strict = self._is_strict or bool(altered)
        if ANYWHERE in self.writable or not (can_confine() or is_strict):
            return self._run(paths, altered, limit, None)
        if not is_strict:
            return self._run_learning_its_needs(paths, limit)
        if not can_confine():
            raise Unmeasurable(Obstacle.ENVIRONMENT, CANNOT_CONFINE)
        if self._command_needs_outside:
            raise Unmeasurable(Obstacle.TESTS, f"the test command writes outside the scratch folders; {ALLOW_IT}")
        run = self._run(paths, altered, limit, self.writable)
        detail = f"it writes outside the scratch folders, which altered code may not; {ALLOW_IT}"
        for case in run.red():
            if case.id in self._need_outside:
                run.cases[case.id] = replace(case, result=Result.NOT_RUN, detail=detail)
        return run

    def _run_learning_its_needs(self, paths: Collection[str] | None, limit: float | None) -> Run:
        """A test that fails only when confined would otherwise seem to notice every alteration."""
        confined = self._run(paths, None, limit, self.writable)
        red = [case for case in confined.red() if not case.detail.startswith("Timeout")]
        if not red and all("took over" in trouble for trouble in confined.troubles):
            return confined
        files = paths if confined.troubles else {case.path for case in red}
        free = self._run(files, None, limit, None)
        cured = [case for case in red if free.passes(case)]
        if not cured and len(free.troubles) >= len(confined.troubles):
            return confined
        again = self._run(files, None, limit, self.writable)  # or was it chance?
        self._command_needs_outside |= len(again.troubles) > len(free.troubles)
        self._need_outside |= {case.id for case in again.red() if free.passes(case)}
        if confined.troubles:
            return free
        for case in cured:
            if case.id not in self._need_outside:
                confined.cases[case.id] = replace(case, result=Result.PASSED_ON_RETRY)
            else:
                del confined.cases[case.id]
                confined.cases |= {key: each for key, each in free.cases.items() if case.id in (key, each.path)}
        return confined

    def _run(
        self, paths: Collection[str] | None, altered: Files | None, limit: float | None, writable: list[str] | None
    ) -> Run:
        run, started, settings = Run(), time.monotonic(), self.project.settings
        self._restore(self._pristine)
        self._empty("tmp")
        if self._has_run:
            self._reset_services()
        self._has_run, self._confined_to = True, writable
        for name, content in (altered or {}).items():
            path = self.tree / name
            if path.is_dir() or not path.resolve().is_relative_to(self.tree.resolve()):
                raise Unmeasurable(Obstacle.HISTORY, f"{name} can't be put back, as a folder or link is in its way")
            self._write(name, content)
        self._run_set_up(is_altered=bool(altered))
        if settings.test_command:
            self._run_custom(run, paths, limit)
        for launch in dict.fromkeys(self.packages.launches.values()):
            files = [p for p, its in self.packages.launches.items() if its == launch and (paths is None or p in paths)]
            if files:
                self._run_detected(run, launch, files, limit)
        run.add(
            Row(path, "", Result.NOT_RUN, f"it needs {runner}, which gatelab does not run")
            for path, runner in self.packages.not_run.items()
            if paths is None or path in paths
        )
        require_room(self.root, " ".join(case.detail for case in run.red()))
        run.seconds = time.monotonic() - started
        return run

    def run_unaltered(self, paths: Collection[str] | None) -> Run:
        """Raises Unmeasurable unless every command gave results."""
        run = self.run(paths)
        if run.troubles:
            raise Unmeasurable(Obstacle.TESTS, run.troubles[0], run.log)
        self._retry(run)
        return run

    def _retry(self, run: Run) -> None:
        """A failure that a second run does not repeat is no evidence either way."""
        if can_confine() and not self._is_strict and ANYWHERE not in self.writable:
            return  # learning its needs has repeated them
        failing = run.red()
        paths = {case.path for case in failing if not case.detail.startswith("Timeout")}
        again = self.run(paths) if 0 < len(paths) <= _MOST_RETRIED_FILES else Run()
        for case in failing:
            if again.passes(case):
                run.cases[case.id] = replace(case, result=Result.PASSED_ON_RETRY)

    @property
    def _report(self) -> Path:
        return self.root / "state/junit.xml"

    def _run_custom(self, run: Run, paths: Collection[str] | None, limit: float | None) -> None:
        settings, prefix = self.project.settings, self.project.prefix
        # With no files, a command runs all that it would find by itself, and none of the helpers.
        chosen = [] if paths is None or "" in paths else sorted(self._test_files.keys() & paths)
        script = settings.test_command.replace("{junit}", shlex.quote(str(self._report))).replace("{files}", '"$@"')
        command = ["/bin/sh", "-c", script, "sh", *(f"./{path.removeprefix(prefix)}" for path in chosen)]
        seconds = limit or settings.test_timeout * max(len(self._test_files), 1)
        run.add(self._execute(run, "the test command", command, prefix, {}, seconds))

    def _run_detected(self, run: Run, launch: Launch, files: list[str], limit: float | None) -> None:
        relative = [f"./{path.removeprefix(launch.folder)}" for path in files]
        for_each = limit or self.project.settings.test_timeout
        if launch.tool == "Vitest":
            reporting = ["--reporter=dot", "--reporter=junit", f"--outputFile.junit={self._report}"]
            switches = ["--coverage.enabled=false", "--passWithNoTests"]
            command = ["vitest", "run", *launch.options, *reporting, *switches, *relative]
        else:
            reporting = [f"--test-reporter={_NODE_REPORTER.as_uri()}", f"--test-reporter-destination={self._report}"]
            limits = ["--test-concurrency=1", f"--test-timeout={int(for_each * 1000)}"]
            command = ["node", *launch.options, "--test", *limits, *reporting, *relative]
        programs = [str(self.tree / each.folder / "node_modules/.bin") for each in self.packages.around(files[0])]
        variables = {**dict(launch.variables), "PATH": ":".join([*programs, self.variables["PATH"]])}
        seconds = (limit or for_each * len(files)) + 5
        cases = self._execute(run, str(launch), command, launch.folder, variables, seconds)
        run.add(cases)
        silent = sorted(set(files) - {case.path for case in cases})
        run.add(Row(path, "", Result.NOT_RUN, NO_CASE) for path in silent)

    def _execute(
        self, run: Run, what: str, command: Sequence[str], folder: str, variables: dict[str, str], seconds: float
    ) -> list[Row]:
        settings = self.project.settings
        for stale in list(self._reports()):
            stale.unlink()
        seconds, env = min(seconds, settings.setup_timeout), self.variables | variables
        status, log = run_logged(command, self.tree / folder, env, seconds, settings.memory_limit_mb, self._confined_to)
        log = log.replace(f"{self.tree}/", "")
        run.log += log
        locator, reports = Locator(self.tree, folder, self._test_files), list(self._reports())
        try:
            cases = [locator.case(each) for report in reports for each in read_junit(report)]
            trouble = ""
        except Unmeasurable as error:
            cases, trouble = [], f"gave no results: {error}"
        if status is None:
            trouble = f"took over {seconds:.0f} s"
        elif not reports:
            trouble = f"wrote no JUnit XML: {gist(log) or f'exit status {status}'}"
        elif status and not trouble and not any(case.result.is_red for case in cases):
            trouble = f"ended with exit status {status}, and its JUnit XML shows no failure: {gist(log)}".rstrip(": ")
        if trouble:
            run.troubles.append(f"{what} {trouble}")
        return [] if trouble else cases

    def _reports(self) -> Iterator[Path]:
        named = (path for glob in self.project.settings.junit_files for path in sorted(self.project_folder.glob(glob)))
        for path in dict.fromkeys((self._report, *named)):
            if path.is_file() and path.resolve().is_relative_to(self.root.resolve()):
                yield path


def _nothing_to_run(packages: Packages) -> str:
    runners = " and ".join(sorted(set(packages.not_run.values())))
    found = f"the tests need {runners}, which gatelab does not run by itself" if runners else "no tests were found"
    return f"{found}; `test_command` in gatelab.toml can name any command that writes JUnit XML"
