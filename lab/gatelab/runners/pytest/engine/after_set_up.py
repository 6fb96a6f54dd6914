"""The second path: each test in a fork of its own, made after its slow fixtures were set up."""

from gatelab.languages.python.source import Edit
from gatelab.model.evidence import Detection
from gatelab.model.outcomes import Cause, Result
from gatelab.runners.pytest.engine.swaps import Swap
from gatelab.runners.pytest.engine.workbench import Places, Workbench
from gatelab.runners.pytest.messages import TestKey
from gatelab.runners.pytest.probe_plan import unmarked


def judge_after_set_up(
    bench: Workbench, edit: Edit, swap: Swap, tests: list[TestKey], places: Places
) -> tuple[Detection | None, set[TestKey]]:
    """A kill, or else the tests that passed and left no state."""
    site, passed = edit.source.site(edit.anchor), set[TestKey]()
    for key in filter(bench.set_ups.suits, tests):
        bench.tidy()
        with bench.set_ups.fork_for(key, {site, unmarked(site.path)}.__contains__) as fork:
            if fork is None:
                continue
            with bench.suite.slot.altered(edit.files()):
                runs = fork.run([key], bench.limit, swap=swap)
            if runs.swap_refused or site in bench.baseline.plan.resolve(runs.marks):
                break
            run = runs.by_test[key]
            if run.result is Result.PASSED and not fork.state_left():
                passed.add(key)
        if bench.suite.slot.take_notes():
            return None, set()
        if run.result.is_red:
            if run.cause is not Cause.CRASH and bench.passes_after_set_up(key):
                return bench.detected(key, run, places, [key]), set()
            break
    return None, passed
