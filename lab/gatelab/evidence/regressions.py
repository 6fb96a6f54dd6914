"""Ground truth from history: a later fix's tests pass at a task's base and fail at its head."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from gatelab.git.files import Files
from gatelab.git.layout import Role
from gatelab.model.errors import Unmeasurable
from gatelab.model.evidence import Evidence
from gatelab.model.outcomes import Result
from gatelab.model.task import Task
from gatelab.runners.pytest.environments.environment import recipes
from gatelab.runners.pytest.messages import TestKey
from gatelab.runners.pytest.session import Scope
from gatelab.runners.pytest.suite import Suite

_LOOK_BACK = 20  # changes to one function


@dataclass(frozen=True)
class Lead:
    """A task whose tests fail without it, and the earlier tasks that may have broken what it mends."""

    fix: Task
    test_ids: tuple[str, ...]
    earlier: tuple[Task, ...]  # oldest first
    suspects: tuple[int, ...]  # positions among the earlier, newest first

    @property
    def suspected_tasks(self) -> list[Task]:
        return [self.earlier[position] for position in self.suspects]


@dataclass(frozen=True)
class Regression:
    task: Task
    test: str


def leads_in(history: Sequence[Evidence]) -> Iterator[Lead]:
    """Blame goes by function rather than by line, so that it also sees a pure deletion."""
    touched_by: dict[tuple[str, str], list[int]] = {}
    tasks = [each.task for each in history]
    for position, fix in enumerate(history):
        claims = [c for c in fix.claims if c.wrong_implementation and c.wrong_implementation.outcome.is_detected]
        sharing = sorted({index for place in _places(fix) for index in touched_by.get(place, ())[-_LOOK_BACK:]})
        for place in _places(fix) if fix.task.base else ():
            touched_by.setdefault(place, []).append(position)
        if claims and sharing and fix.run and fix.run.python:  # the search runs pytest
            ids = tuple(test.id for claim in claims for test in claim.tests if test.result is Result.PASSED)
            # A fix often undoes the very lines that a suspect wrote.
            undone = {line.strip() for hunk in fix.hunks if hunk.needs_claim for line in hunk.before.splitlines()} - {
                ""
            }
            blamed = [
                i for i in sharing if any(undone & {*map(str.strip, h.after.splitlines())} for h in history[i].hunks)
            ]
            suspects = sorted({index - sharing[0] for index in (sharing[0], sharing[-1], *blamed[-1:])}, reverse=True)
            yield Lead(fix.task, ids, tuple(tasks[sharing[0] : position]), tuple(suspects))


def find_regression(suite: Suite, lead: Lead, is_alone: bool) -> Regression | None:
    """Goes back to where the fix's tests last passed, then bisects to the task that broke them."""
    project, fix = suite.project, lead.fix
    layout = project.layout(fix.head)
    changed = [
        c.path for c in project.git.changes(fix.base, fix.head) if layout.role(c.path) in (Role.TEST, Role.TEST_DATA)
    ]
    tests = project.git.read_files(fix.head, [*changed, *{id_.partition("::")[0] for id_ in lead.test_ids}])

    def results(task: Task, commit: str | None, keys: Collection[TestKey] | None) -> dict[TestKey, tuple[str, Result]]:
        return _run_at(suite, task, commit, tests, lead.test_ids, keys)

    failing = [key for key, (_, result) in results(fix, fix.base, None).items() if result.is_red]
    for start in lead.suspects if failing else ():
        at_base = results(lead.earlier[start], lead.earlier[start].base, failing)
        if key := next((key for key, (_, result) in at_base.items() if result is Result.PASSED), None):
            return _bisect(lead.earlier[start:], lambda task, commit: results(task, commit, [key]).get(key))  # noqa: B023
    return None


def _bisect(tasks: Sequence[Task], run: Callable[[Task, str | None], tuple[str, Result] | None]) -> Regression | None:
    def is_red(task: Task) -> bool:
        return bool((found := run(task, task.head)) and found[1].is_red)

    position = 0 if is_red(tasks[0]) else bisect_left(tasks, True, lo=1, key=is_red)
    # Run again: the break may lie between replayed tasks, or the test may be flaky.
    for task in tasks[position : position + 1]:
        before, after = run(task, task.base), run(task, task.head)
        if before and after and before[1] is Result.PASSED and after[1].is_red:
            return Regression(task, after[0])
    return None


def _run_at(
    suite: Suite, task: Task, commit: str | None, tests: Files, ids: Collection[str], keys: Collection[TestKey] | None
) -> dict[TestKey, tuple[str, Result]]:
    families = {id_.partition("[")[0] for id_ in ids}
    paths = {suite.project.prefix + family.partition("::")[0] for family in families}
    try:
        suite.load(commit or "", recipes(suite.project, commit or "", task.merged_at.date())[0].prepare())
        suite.slot.set_strict(True)  # new tests on old code may miss what they mock
        with suite.slot.altered(tests), suite.collect(scope=Scope.of_files(paths)) as session:
            cases = {t.key: t.id for t in session.collected.tests if (t.key in keys if keys else t.family in families)}
            runs = session.run(list(cases), suite.patient_limit).by_test
        if suite.slot.take_notes():
            return {}
    except Unmeasurable:
        return {}
    return {key: (cases[key], run.result) for key, run in runs.items()}


def _places(evidence: Evidence) -> set[tuple[str, str]]:
    symbols = {(hunk.path, hunk.symbol) for hunk in evidence.hunks if hunk.needs_claim}
    return symbols | {(change.path, change.symbol) for change in evidence.changes}
