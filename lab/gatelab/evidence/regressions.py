"""Ground truth from history: a later fix's tests pass at a task's base and fail at its head."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from gatelab.evidence.lacks import blames_the_machine
from gatelab.evidence.trees import commit_with
from gatelab.model.errors import Unmeasurable
from gatelab.model.evidence import Evidence
from gatelab.model.outcomes import Result
from gatelab.model.task import Task
from gatelab.runners.interface import Case, Order, TestKey
from gatelab.runners.runner import Runner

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
        if claims and sharing:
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


def find_regression(runner: Runner, lead: Lead, is_alone: bool) -> Regression | None:
    """Goes back to where the fix's tests last passed, then bisects to the task that broke them."""
    project, fix = runner.project, lead.fix
    layout = project.layout(fix.head)
    changed = [change.path for change in project.git.changes(fix.base, fix.head) if layout.is_for_tests(change.path)]
    paths = {
        path for id_ in lead.test_ids for name in [id_.partition("::")[0]] for path in (name, project.prefix + name)
    }
    tests = project.git.read_files(fix.head, [*changed, *paths])
    names = {id_.partition("[")[0].rpartition("::")[2] for id_ in lead.test_ids}
    order = Order(fix.head, fix.merged_at.date(), paths=paths & tests.keys(), names=names)
    with suppress(Unmeasurable), runner.open(order) as head:

        def results(commit: str | None) -> dict[TestKey, Case]:
            crossed = replace(order, commit=commit_with(project.git, commit, tests), like=head) if commit else order
            with suppress(Unmeasurable), runner.open(crossed) as bench:
                return {k: c for k, c in bench.results.cases.items() if not blames_the_machine(c.detail, layout)}
            return {}

        failing = [key for key, case in results(fix.base).items() if case.result.is_red and key in head.results.passing]
        for start in lead.suspects if failing else ():
            at_base = results(lead.earlier[start].base)
            if key := next((key for key in failing if key in at_base and at_base[key].result is Result.PASSED), None):
                return _bisect(lead.earlier[start:], lambda commit: results(commit).get(key))  # noqa: B023
    return None


def _bisect(tasks: Sequence[Task], run: Callable[[str | None], Case | None]) -> Regression | None:
    def is_red(task: Task) -> bool:
        return bool((found := run(task.head)) and found.result.is_red)

    position = 0 if is_red(tasks[0]) else bisect_left(tasks, True, lo=1, key=is_red)
    # Run again: the break may lie between replayed tasks, or the test may be flaky.
    for task in tasks[position : position + 1]:
        before, after = run(task.base), run(task.head)
        if before and after and before.result is Result.PASSED and after.result.is_red:
            return Regression(task, after.id)
    return None


def _places(evidence: Evidence) -> set[tuple[str, str]]:
    symbols = {(hunk.path, hunk.symbol) for hunk in evidence.hunks if hunk.needs_claim}
    return symbols | {(change.path, change.symbol) for change in evidence.changes}
