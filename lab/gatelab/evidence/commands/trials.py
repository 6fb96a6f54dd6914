"""Runs the claims' cases on altered code, and tells a failure that is evidence from one that is not."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from gatelab.git.files import Files
from gatelab.model.errors import Unmeasurable
from gatelab.model.evidence import Detection
from gatelab.model.outcomes import Cause, MutantOutcome, Result
from gatelab.runners.command.cases import Case
from gatelab.runners.command.runner import CommandRunner

_MISSING_NAME = re.compile(
    r"Cannot find (module|package)|MODULE_NOT_FOUND|does not provide an export|Failed to (resolve import|load url)"
    r"|is not (defined|a function|a constructor)|before initialization|export is defined|does not exist|ENOENT"
    r"|\b(Import|ModuleNotFound|Name|Attribute|Reference|NoMethod|Syntax)Error|undefined(:| method)|: not found"
    r"|command not found|cannot find symbol|unexpected keyword argument|[Ss]yntax error|Transform failed"
)
_NOT_FINISHED = re.compile(r"^Timeout|timed out|was cancelled|EADDRINUSE|heap out of memory")
_UNDEFINED_VALUE = re.compile(r"Cannot (read properties of|destructure)|is not iterable")
_ASSERTION = re.compile(r"assert|\bexpect", re.IGNORECASE)
_LEAST_SECONDS = 20


@dataclass
class Trial:
    """What the cases made of one version of the code. A case that is in neither set showed nothing."""

    failed: dict[str, Case] = field(default_factory=dict)
    passed: set[str] = field(default_factory=set)
    excuses: dict[str, str] = field(default_factory=dict)  # by case: why it showed nothing

    def __or__(self, other: "Trial") -> "Trial":
        return Trial(self.failed | other.failed, self.passed | other.passed, self.excuses | other.excuses)

    @property
    def missing(self) -> str:
        """The errors that say that a name does not exist."""
        return "\n".join(filter(_MISSING_NAME.search, dict.fromkeys(self.excuses.values())))

    def detection(self, ids: Collection[str]) -> Detection:
        if failed := [case for id_, case in self.failed.items() if id_ in ids]:
            case = max(failed, key=lambda case: bool(_ASSERTION.search(case.detail)))
            cause = Cause.ASSERTION if _ASSERTION.search(case.detail) else Cause.EXCEPTION
            return Detection(MutantOutcome.KILLED, case.id, cause, case.detail)
        if self.passed.issuperset(ids):
            return Detection(MutantOutcome.SURVIVED)
        why = next((excuse for id_, excuse in self.excuses.items() if id_ in ids), "not all of them were run")
        return Detection(MutantOutcome.ERROR, detail=why.rstrip("."))


class Trials:
    def __init__(self, runner: CommandRunner, cases: Iterable[Case]) -> None:
        """A case is watched only if it also passes through this same path with nothing altered."""
        self._runner, self.cases = runner, {case.id: case for case in cases}
        control = runner.run({case.path for case in self.cases.values()})
        passed = {case.id for case in control.cases.values() if case.result is Result.PASSED}
        self.cases = {id_: case for id_, case in self.cases.items() if id_ in passed}
        self.files_run = 0
        self._limit = _LEAST_SECONDS + 5 * control.seconds

    @property
    def paths(self) -> set[str]:
        return {case.path for case in self.cases.values()}

    def attempt(self, files: Files, paths: Collection[str], may_lack_values: bool = False) -> Trial:
        """With `may_lack_values`, a crash on an undefined value may only mean that an export is not there yet."""
        self.files_run += len(paths)
        trial = self._once(files, paths, may_lack_values)
        # A lone failure may be chance, so it must repeat.
        lone = {path for path, count in Counter(case.path for case in trial.failed.values()).items() if count == 1}
        again = self._once(files, lone, may_lack_values)
        for id_ in [id_ for id_, case in trial.failed.items() if case.path in lone and id_ not in again.failed]:
            trial.excuses[id_] = f"{trial.failed.pop(id_).id} failed once, and not again"
        return trial

    def _once(self, files: Files, paths: Collection[str], may_lack_values: bool) -> Trial:
        cases, trial = [case for case in self.cases.values() if case.path in paths], Trial()
        if not cases:
            return trial
        try:
            run = self._runner.run(paths, files, self._limit)
        except Unmeasurable as error:  # set-up builds from the source, which may no longer compile
            return Trial(excuses={case.id: str(error) for case in cases})
        for case in cases:
            outcome = run.outcome_of(case)
            if outcome and outcome.result is Result.PASSED:
                trial.passed.add(case.id)
            elif outcome and _is_evidence(outcome, may_lack_values):
                trial.failed[case.id] = outcome
            else:
                trial.excuses[case.id] = next(
                    filter(None, [outcome.detail if outcome else "", *run.troubles]), "it did not run"
                )
        return trial


def _is_evidence(outcome: Case, may_lack_values: bool) -> bool:
    if not outcome.title or not outcome.result.is_red:
        return False
    if outcome.detail.startswith("AssertionError"):  # its message may quote anything
        return not re.search(r"is not (defined|a function|a constructor)", outcome.detail)
    excuses = (_MISSING_NAME, _NOT_FINISHED, *[_UNDEFINED_VALUE] * may_lack_values)
    return not any(excuse.search(outcome.detail) for excuse in excuses)
