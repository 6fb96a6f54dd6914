"""Checks the engine's outcomes against plain pytest, in a new process, on the patched tree."""

from gatelab.git.files import Files
from gatelab.model.errors import GatelabError
from gatelab.model.outcomes import MutantOutcome, Result
from gatelab.runners.processes import run_logged
from gatelab.runners.pytest.baseline import Baseline
from gatelab.runners.pytest.probe_plan import NO_PROBES
from gatelab.runners.pytest.suite import Suite


class Auditor:
    def __init__(self, suite: Suite, baseline: Baseline) -> None:
        self._suite = suite
        unused = baseline.with_result(Result.FAILED, Result.ERROR, Result.PASSED_ON_RETRY)
        self._arguments = [
            *suite.pytest_args,
            *(f"--deselect={baseline.tests[key].id}" for key in unused),
            *(f"--ignore={suite.slot.tree / problem.path}" for problem in baseline.collected.problems),
            *("-x", "-q", "--tb=no", f"--rootdir={suite.slot.project_folder}"),
        ]
        self._seconds = 20 + 10 * (baseline.seconds_to_collect + sum(run.seconds for run in baseline.runs.values()))
        if self.outcome({}) is not MutantOutcome.SURVIVED:
            raise GatelabError("Plain pytest fails on the unaltered tree, so it can't be the reference for an audit.")

    def outcome(self, files: Files) -> MutantOutcome:
        """Plain pytest can't tell an uncovered mutant from a survivor."""
        slot = self._suite.slot
        slot.set_probes(NO_PROBES)
        slot.set_strict(True)
        slot.tidy()
        with slot.altered(files):
            command = [str(slot.python), "-m", "pytest", *self._arguments]
            status, _ = run_logged(command, slot.project_folder, slot.variables, self._seconds)
        if slot.take_notes() and status:
            return MutantOutcome.ERROR
        return MutantOutcome.TIMEOUT if status is None else MutantOutcome.KILLED if status else MutantOutcome.SURVIVED
