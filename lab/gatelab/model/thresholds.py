"""The shipped policy's thresholds. Gathering stops early only where, under these, more could not change a verdict."""

from collections.abc import Collection, Iterable, Sequence

from gatelab.model.change import Change, ChangeKind, Hunk

MIN_KILL_RATE, MIN_LARGE_KILL_RATE, MIN_FUNCTION_KILL_RATE = 0.9, 0.6, 0.5
VERY_LOW_KILL_RATE = 0.4
LARGE_TASK_STATEMENTS = 15


def statements_among(changes: Sequence[Change], proved: Collection[int]) -> int:
    return sum(changes[index].kind is ChangeKind.STATEMENT for index in proved)


def is_large(statements: int, hunks: Iterable[Hunk], least: int = LARGE_TASK_STATEMENTS) -> bool:
    """`statements` are the changed ones that the task's tests run."""
    return statements >= least and any(hunk.infrastructure == "tests" for hunk in hunks)
