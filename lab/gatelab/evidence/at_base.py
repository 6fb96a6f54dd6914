"""What only the base commit can tell: which failures are new, and what deleted tests stood for."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from gatelab.evidence.claim_tests import result_of, symbol_of
from gatelab.git.files import Files
from gatelab.git.layout import Role
from gatelab.languages.python.align import Splice
from gatelab.languages.python.pieces import Pieces
from gatelab.languages.python.source import Site, SourceFile
from gatelab.languages.python.test_files import TEST_MODULE, Symbol
from gatelab.languages.task_diff import TaskDiff
from gatelab.model.change import ChangeKind
from gatelab.model.errors import Unmeasurable
from gatelab.model.evidence import Exercise, Means, TestResult
from gatelab.model.outcomes import Obstacle, Result
from gatelab.model.task import Task
from gatelab.runners.pytest.baseline import Baseline
from gatelab.runners.pytest.establishing import establish_baseline
from gatelab.runners.pytest.messages import TestKey
from gatelab.runners.pytest.probe_plan import ProbePlan
from gatelab.runners.pytest.session import Scope
from gatelab.runners.pytest.suite import CouldNotCollect, Suite


@dataclass(frozen=True)
class BaseRun:
    baseline: Baseline | None  # None if there is no base, or it can't be run
    sites: dict[Splice, list[Site]]


def run_base(suite: Suite, task: Task, diff: TaskDiff, paths: Collection[str] | None) -> BaseRun:
    sites: dict[Splice, list[Site]] = {}
    planned: dict[SourceFile, list[Site]] = {}
    for file in diff.sources:
        for splice in file.behavioural:
            found = [site for node in splice.before for site in file.before.sites_within(node)]
            sites[splice] = found[:1] if splice.header_only and file.functions_of(splice) else found
            planned.setdefault(file.before, []).extend(sites[splice])
    if task.base is None:
        return BaseRun(None, sites)
    old_paths = {change.path: change.old_path for change in diff.changes}
    wanted = None if paths is None else {old_paths.get(path, path) for path in paths}
    try:
        day, plan = task.merged_at.date(), ProbePlan(planned)
        baseline, session = establish_baseline(suite, task.base, day, plan, lambda test: False, Scope.of_files(wanted))
    except Unmeasurable:
        return BaseRun(None, sites)
    if session:
        session.close()
    return BaseRun(baseline, sites)


def newly_failing(head: Baseline, base: Baseline | None, diff: TaskDiff, added: Collection[Symbol]) -> list[TestResult]:
    """Tests that fail at head, and passed at base or are new."""
    failing = []
    base_ids = {base.tests[key].id: run.result for key, run in base.runs.items()} if base else {}
    cases = [Counter(family for family, _ in side.tests) for side in (head, base or head)]
    broken_before = {problem.path for problem in base.collected.problems} if base else None
    for key in head.with_result(Result.FAILED, Result.ERROR):
        test = head.tests[key]
        before = base_ids.get(test.id)
        if before is None and base and key in base.runs and cases[0][key[0]] == cases[1][key[0]]:
            before = base.runs[key].result  # the id holds something that varies
        is_new = symbol_of(test) in added or (before is None and base and test.path not in (broken_before or ()))
        if before is Result.PASSED or is_new:
            failing.append(result_of(head, key))
    for problem in head.collected.problems:
        is_new = (
            problem.path not in diff.git.files(diff.base)
            if broken_before is None
            else problem.path not in broken_before
        )
        if problem.result is Result.ERROR and is_new and not lacks_dependency(problem.detail, diff):
            failing.append(TestResult(problem.path, problem.path, 1, Result.ERROR, problem.detail))
    return failing


def lacks_dependency(detail: str, diff: TaskDiff) -> bool:
    """Whether an error is about a module that neither tree has, so that the environment is at fault."""
    missing = re.search(r"No module named '([\w.]+)'|No package metadata was found", detail)
    if not missing or not missing[1]:
        return bool(missing)
    parts = missing[1].split(".")
    is_ours = any(f"/{'/'.join(parts)}{end}" in f"/{path}" for path in diff.layout.paths for end in (".py", "/"))
    is_in_our_package = len(parts) > 1 and any(f"/{parts[0]}/" in f"/{path}" for path in diff.layout.paths)
    return not is_ours and not (is_in_our_package and "version" not in parts[-1])


def base_test_files(diff: TaskDiff) -> Files:
    """What to write over head to get base's tests back."""
    changes = [c for c in diff.changes if diff.layout.role(c.path) in (Role.TEST, Role.TEST_DATA) and c.is_regular]
    return {change.path: None for change in changes} | diff.git.read_files(diff.base, [c.old_path for c in changes])


def run_deleted_tests(suite: Suite, diff: TaskDiff, deleted: Collection[Symbol]) -> dict[TestKey | str, TestResult]:
    """On head's code. By key, or by path for a file that can no longer be collected."""
    paths = {symbol.path for symbol in deleted}
    # A test defined in a mixin is collected from the files that inherit it.
    files = paths if all(map(TEST_MODULE.fullmatch, paths)) else None
    results: dict[TestKey | str, TestResult] = {}
    suite.slot.set_strict(True)
    try:
        with suite.slot.altered(base_test_files(diff)), suite.collect(scope=Scope.of_files(files)) as session:
            tests = {test.key: test for test in session.collected.tests if symbol_of(test) in deleted}
            for key, run in session.run(list(tests), suite.patient_limit).by_test.items():
                results[key] = TestResult(tests[key].id, tests[key].defined_in, tests[key].line, run.result, run.detail)
            for problem in session.collected.problems:
                results[problem.path] = TestResult(problem.path, problem.path, 1, problem.result, problem.detail)
    except CouldNotCollect as error:
        if error.obstacle is Obstacle.TESTS:
            results = {path: TestResult(path, path, 1, Result.ERROR, error.detail) for path in paths}
    return results


def removal_evidence(
    base: BaseRun, at_head: dict[TestKey | str, TestResult], deleted: Collection[Symbol], pieces: Pieces
) -> tuple[list[TestResult], list[Exercise]]:
    """Deleted tests that passed at base, as they end on head's code; and the removals that they notice."""
    baseline = base.baseline
    if baseline is None:
        return [], []
    results = {}
    for key in baseline.with_result(Result.PASSED):
        test = baseline.tests[key]
        if symbol_of(test) in deleted and (outcome := at_head.get(key) or at_head.get(test.path)):
            results[key] = TestResult(test.id, test.defined_in, test.line, outcome.result, outcome.detail)
    failing = [key for key, result in results.items() if result.result.is_red]
    exercises = []
    for piece in pieces.all:
        splice = piece.part
        if not isinstance(splice, Splice) or piece.is_new or not _shrinks(splice):
            continue
        ran = {key for site in base.sites[splice] for key in baseline.may_run(site)}
        is_definition = piece.kind is ChangeKind.DELETION and pieces.reverter.lost[splice]
        words = pieces.reverter.lost[splice] if is_definition else set()
        noticing = [key for key in failing if key in ran or words & set(re.findall(r"\w+", results[key].detail))]
        if noticing:
            exercises.append(
                Exercise(pieces.index[piece], Means.DELETED_TEST, tuple(results[k].id for k in noticing[:10]))
            )
    return list(results.values()), exercises


def _shrinks(splice: Splice) -> bool:
    """A deleted test can't vouch for new behaviour, only for the loss of old."""
    before, after = (sum(1 for _ in splice.walk(side)) for side in (splice.before, splice.after))
    return after < before
