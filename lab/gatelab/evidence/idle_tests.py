"""Whether tests can fail at all, found by putting faults into the code that they run."""

import re
from collections.abc import Collection
from dataclasses import replace

from gatelab.evidence.budget import spread
from gatelab.evidence.reading import Reading
from gatelab.evidence.runs import Runs
from gatelab.git.files import NO_FILES, Files
from gatelab.languages.analysis import Analysis
from gatelab.languages.python.source import Site, files_of
from gatelab.languages.task_diff import TaskDiff
from gatelab.model.doubt import Doubt, Reason
from gatelab.model.errors import Unmeasurable
from gatelab.model.outcomes import Cause
from gatelab.runners.interface import Bench, TestKey

_MOST_TRIED = 16
_CHECK = re.compile(rb"([ \t]*)(assert|self\.assert|with |expect\(|[\w.]+\.assert_)")


def notices_a_fault(
    analysis: Analysis, bench: Bench, sites: Collection[Site], tests: set[TestKey], by_assertion: bool
) -> bool:
    """True too if there is no fault to try. Any test fails on a crash, so `by_assertion` asks for more."""
    found = analysis.mutants_near(sites, {bench.results.cases[key].path for key in tests}, NO_FILES)
    ranked = sorted(spread(found, lambda each: each.site), key=lambda each: not each.is_counterexample)
    judged = (bench.judge(files_of(each.variant), tests) for each in ranked[:_MOST_TRIED])
    return not found or any(
        each.cause is Cause.ASSERTION if by_assertion else each.outcome.is_detected for each in judged
    )


def failing_at(diff: TaskDiff, path: str, line: int) -> Files:
    """Head's test file, with a failure just before the check on that line. Empty if that is no place for one."""
    lines = diff.git.read_files(diff.head, [path])[path].splitlines(keepends=True)
    if not (start := _CHECK.match(lines[line - 1])):
        return NO_FILES
    lines.insert(line - 1, start[1] + (b"raise AssertionError\n" if path.endswith(".py") else b"throw new Error();\n"))
    return {path: b"".join(lines)}


def idle_new_tests(reading: Reading, runs: Runs) -> list[Doubt]:
    """Of a task that only adds tests, where no claim's mutants ask the question."""
    analysis, head = reading.analysis, runs.head
    if reading.changes_source or not head.reach:
        return []
    added = {key: head.results.cases[key] for key in head.results.passing}
    added = {key: case for key, case in sorted(added.items()) if case.symbol in analysis.tests.added}
    codes = {case.symbol: analysis.test_at(reading.task.head, case.symbol) for case in added.values()}
    if not any(code and "assert" in code.text for code in codes.values()):
        return []
    order = runs.order(reading.task.head, {case.path for case in added.values()})
    try:
        with runs.runner.open(replace(order, watch=analysis.watch_everything(NO_FILES), like=head)) as bench:
            tests = bench.results.passing & added.keys()
            if notices_a_fault(analysis, bench, bench.reach.run_by(tests, ()) if bench.reach else (), tests, True):
                return []
    except Unmeasurable as error:
        return [Doubt(Reason.NOT_SHOWN, f"The new tests could not be tried on a fault: {error}.")]
    first = next(iter(added.values())).id
    return [Doubt(Reason.IDLE_TEST, f"No check of the new tests, such as {first}, fails on a fault in what they run.")]
