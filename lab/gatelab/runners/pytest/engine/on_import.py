"""The last path: a fresh import from disk, for code that runs at import and all else that memory can't get right."""

from collections.abc import Collection, Sequence
from functools import partial

from gatelab.git.files import Files
from gatelab.model.evidence import Detection
from gatelab.model.outcomes import Cause, MutantOutcome, Result
from gatelab.runners.interface import COLLECTION
from gatelab.runners.pytest.engine.workbench import HINTS, Places, Workbench
from gatelab.runners.pytest.messages import TestKey, TestRun
from gatelab.runners.pytest.session import Runs, Scope, Session
from gatelab.runners.pytest.suite import CouldNotCollect

_COLLECTION: TestKey = (COLLECTION, 0)


def judge_on_import(
    bench: Workbench, files: Files, tests: Collection[TestKey], reach: list[TestKey], places: Places
) -> Detection:
    """`reach` is the tests that are likeliest to run the altered code."""
    cases, suite = bench.baseline.tests, bench.suite
    # Collecting is most of the cost, so first try a few tests from one file.
    for keys in (bench.hints(places, tests), [key for key in reach if key in tests] or bench.in_order(tests)):
        near = [key for key in keys if cases[key].path == cases[keys[0]].path]
        if 0 < 2 * len(near) < len(bench.steps.leading_to(tests, reach)) and bench.steps.stands_alone(near[0]):
            scope = _scope_of(bench, near, is_a_try=True)
            run = partial(_run, bench, files, scope)
            if found := bench.try_first(near, run, (scope.files, suite.may_pause), places):
                return found
    while True:
        sequence = bench.steps.leading_to(tests, reach)
        scope = _scope_of(bench, sequence, is_a_try=False)
        run = partial(_run, bench, files, scope)
        if found := bench.decide(tests, reach, run, (scope.files, suite.may_pause), places, may_grow=False):
            return found
        if bench.steps.leading_to(tests, reach) == sequence:
            break
    # They may need a start-up that is not interrupted, a set-up of their own, or files that hold none of them.
    suite.may_pause = bench.may_group = False
    found = bench.decide(tests, reach, partial(_run, bench, files, bench.baseline.scope), "whole", places)
    return found or Detection(MutantOutcome.ERROR, detail="the unaltered code fails the same tests when run again")


def _run(
    bench: Workbench,
    files: Files,
    scope: Scope,
    sequence: Sequence[TestKey],
    may_fail: Collection[TestKey],
    is_altered: bool,
) -> Runs:
    suite = bench.suite
    try:
        with suite.collect_altered(
            files if is_altered else suite.slot.read(files), scope, bench.collection_limit
        ) as fresh:
            return _run_collected(bench, fresh, sequence, may_fail)
    except CouldNotCollect as error:
        return Runs({_COLLECTION: TestRun(Result.ERROR, 0, error.cause, error.detail)})


def _run_collected(
    bench: Workbench, fresh: Session, sequence: Sequence[TestKey], may_fail: Collection[TestKey]
) -> Runs:
    baseline, collected = bench.baseline, fresh.collected
    problems = [problem for problem in collected.problems if problem not in baseline.collected.problems]
    counted = [key for key in sequence if key not in may_fail]
    # A file that was collected only for the state that its tests leave may break.
    only_for_state = {baseline.tests[key].path for key in may_fail} - {baseline.tests[key].path for key in counted}
    for problem in problems:
        if problem.result is Result.ERROR and (problem.path not in only_for_state or not counted):
            return Runs({_COLLECTION: TestRun(Result.ERROR, 0, Cause.EXCEPTION, problem.detail)})
    # The change may have added rows to a table of parameters, or taken some away.
    wanted, present = {family for family, _ in counted}, {test.family for test in collected.tests}
    extra = [test.key for test in collected.tests if test.family in wanted and test.key not in bench.order]
    runs = fresh.run(
        [*sequence, *extra], bench.limit, stop_at_failure=True, may_fail=may_fail, may_group=bench.may_group
    )
    gone = TestRun(Result.SKIPPED, detail=problems[0].detail if problems else "it is not collected")
    return Runs(runs.by_test | {key: gone for key in counted if key[0] not in present})


def _scope_of(bench: Workbench, sequence: list[TestKey], is_a_try: bool) -> Scope:
    """A try can only kill, so it may leave out the rows that a change adds to a table."""
    families = {family for family, _ in sequence}
    functions = frozenset(family.rpartition("::")[2] for family in families)
    by_row = is_a_try and len(sequence) <= HINTS and not bench.baseline.collected.deselected
    return Scope(
        files=frozenset(bench.baseline.tests[key].path for key in sequence),
        functions=functions if 2 * len(sequence) < len(bench.order) else None,
        cases={family: sorted(case for f, case in sequence if f == family) for family in families} if by_row else None,
    )
