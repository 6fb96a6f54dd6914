"""The last path: a fresh import from disk, for code that runs at import and all else that memory can't get right."""

from collections.abc import Collection, Sequence

from gatelab.git.files import Files
from gatelab.model.evidence import Detection
from gatelab.model.outcomes import Cause, MutantOutcome, Result
from gatelab.runners.pytest.engine.workbench import HINTS, SURVIVED, Places, Workbench
from gatelab.runners.pytest.messages import TestKey, TestRun
from gatelab.runners.pytest.session import Runs, Scope
from gatelab.runners.pytest.suite import CouldNotCollect

COLLECTION = "collection"  # a kill names this in place of a test, where an import broke
_COLLECTION: TestKey = (COLLECTION, 0)


def judge_on_import(
    bench: Workbench, files: Files, tests: Collection[TestKey], likely: list[TestKey], places: Places
) -> Detection:
    cases, everything = bench.baseline.tests, bench.in_order(tests)
    # Collecting is most of the cost, so first try a few tests from one file.
    for keys in (bench.hints(places, tests), likely):
        near = [key for key in keys if cases[key].path == cases[keys[0]].path]
        if 0 < 2 * len(near) < len(everything):
            found = _run(bench, files, near, set(near), places, is_a_try=True)
            if found and found is not SURVIVED:
                return found
    found = _run(bench, files, everything, tests, places)
    if found is None:  # they may need the tests before them, a start-up that is not interrupted, or their own set-up
        bench.suite.may_pause = bench.may_group = False
        green = bench.baseline.with_result(Result.PASSED, Result.XFAILED, Result.SKIPPED)
        found = _run(bench, files, green, tests, places)
    return found or Detection(MutantOutcome.ERROR, detail="the unaltered code fails the same tests when run again")


def _run(
    bench: Workbench,
    files: Files,
    sequence: list[TestKey],
    counted: Collection[TestKey],
    places: Places,
    is_a_try: bool = False,
) -> Detection | None:
    baseline, suite, scope = bench.baseline, bench.suite, _scope_of(bench, sequence, is_a_try)
    families, stop_early = {family for family, _ in counted}, len(sequence) == len(counted)

    def run(tests: Sequence[TestKey], files: Files) -> Runs:
        try:
            with suite.collect_altered(files, scope, bench.collection_limit) as fresh:
                for problem in fresh.collected.problems:
                    if problem.result is Result.ERROR and problem not in baseline.collected.problems:
                        return Runs({_COLLECTION: TestRun(Result.ERROR, 0, Cause.EXCEPTION, problem.detail)})
                # The change may have added rows to a table of parameters.
                extra = [t.key for t in fresh.collected.tests if t.family in families and t.key not in bench.order]
                runs = fresh.run([*tests, *extra], bench.limit, stop_at_failure=stop_early, may_group=bench.may_group)
                if not fresh.is_alive:
                    return runs
                return Runs(
                    {k: r for k, r in runs.by_test.items() if k in counted or k in extra or not r.result.is_red}
                )
        except CouldNotCollect as error:
            return Runs({_COLLECTION: TestRun(Result.ERROR, 0, error.cause, error.detail)})

    bench.tidy()
    runs = run(sequence, files)
    return bench.settle(runs, (scope.files, suite.may_pause), lambda tests: run(tests, suite.slot.read(files)), places)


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
