"""What only base can tell: which failures and cases are new, and which claims' tests have fallen silent."""

import re
from collections.abc import Collection
from functools import cached_property

from gatelab.evidence.commands.claim_cases import ClaimCases, Reported
from gatelab.evidence.reading import Reading
from gatelab.git.layout import Role
from gatelab.model.errors import Unmeasurable
from gatelab.model.outcomes import Result
from gatelab.runners.command.cases import NO_CASE, Case, Run
from gatelab.runners.command.runner import CommandRunner
from gatelab.runners.project import Project

_MACHINE_LACKS = re.compile(
    r"Cannot find (module|package) '(?![./@#~]/|\.\.|\w+/(src|lib)/)[@\w]|No such built-in module|No module named '\w+'"
    r"|ERR_UNKNOWN_FILE_EXTENSION|Could not locate the bindings|NODE_MODULE_VERSION|\.node\b|ERR_DLOPEN_FAILED"
    r"|(Cannot find module|Failed to resolve import) .{0,200}/(dist|build)\b|Failed to resolve entry for package"
)


def blames_the_machine(detail: str) -> bool:
    """A missing package, native module or build, which no change to the source would bring."""
    return bool(_MACHINE_LACKS.search(detail))


class Base:
    """Run once, on the files that raise a question, and only if some do."""

    def __init__(self, project: Project, reading: Reading, head: Reported, silent: Collection[ClaimCases]) -> None:
        self._project, self._reading, self._head, diff = project, reading, head, reading.diff
        changed = {change.path for change in diff.changes if diff.layout.role(change.path) is Role.TEST_DATA}
        self._unplaced = [case for case in head.undeclared if case.path in changed or (changed and not case.path)]
        self._old_paths = {change.path: change.old_path for change in diff.changes}
        wholes = (case for case in head.run.cases.values() if not case.title and case.result is Result.NOT_RUN)
        self._silent = [case for case in wholes if case.path not in changed and case.detail == NO_CASE]
        self._paths = {self._old_path(case) for case in (*head.run.red(), *self._unplaced, *self._silent)}
        self._paths |= {test.path for claim in silent for test in claim.obligation.tests_at_base}
        self._paths &= {"", *diff.git.files(diff.base)}

    @cached_property
    def run(self) -> Run | None:
        """None if it can't be run."""
        if not self._paths or not self._reading.task.base:
            return Run()
        with CommandRunner(self._project) as runner:
            try:
                runner.load(self._reading.task.base)
                return runner.run_unaltered(self._paths)
            except Unmeasurable:
                return None

    def new_cases(self) -> list[Case]:
        """Of those whose declarations were not found."""
        return [case for case in self._unplaced if self.run is not None and self._before(case) is None]

    def newly_failing(self) -> list[Case]:
        added = {each.id for symbol in self._reading.test_changes.added for each in self._head.results_of(symbol)}
        failing = []
        for case in self._head.run.red():
            before = self._before(case)
            is_new_file = bool(case.path) and self._old_path(case) not in self._paths
            is_new = case.id in added or is_new_file or (self.run is not None and before is None)
            if (before and before.result is Result.PASSED) or (is_new and not blames_the_machine(case.detail)):
                failing.append(case)
        return failing

    def fallen_silent(self) -> list[str]:
        """Unchanged files whose tests passed, and now report nothing, as when the code ends the process."""
        return [case.path for case in self._silent if (old := self._before(case)) and old.result is Result.PASSED]

    def had_passed(self, claim: ClaimCases) -> bool:
        task = self._reading.task
        if not self.run or not task.base:
            return self.run is None
        at_base = Reported(self._project.git, task.base, self.run)
        results = (each for symbol in claim.obligation.tests_at_base for each in at_base.results_of(symbol))
        return any(each.result is Result.PASSED for each in results)

    def _old_path(self, case: Case) -> str:
        return self._old_paths.get(case.path, case.path)

    def _before(self, case: Case) -> Case | None:
        """For a file as a whole, its best case stands in."""
        run, old = self.run or Run(), Case(self._old_path(case), case.title, case.result, repeat=case.repeat)
        if found := run.outcome_of(old):
            return found
        others = (each for each in run.cases.values() if each.path == old.path and not case.title)
        return max(others, key=lambda each: each.result is Result.PASSED, default=None)
