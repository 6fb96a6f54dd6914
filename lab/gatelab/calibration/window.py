"""The stretch of history on which readiness is judged."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec import Struct

from gatelab.calibration.history import History
from gatelab.model.outcomes import Mode
from gatelab.model.policy import Policy
from gatelab.model.records import StoredVerdict
from gatelab.model.task import Task

_LATEST_CHECK = timedelta(days=1)  # after the merge; any later is a back-test, not a live verdict


class Window(Struct, frozen=True):
    is_observed: bool  # live, rather than back-tested by merge date
    start: datetime | None
    days: float
    heads: tuple[str, ...]
    broken_by: str = ""  # what ended the run before this one
    unreplayed: int = 0  # merged tasks in it that the store lacks


def back_tested(history: History) -> Window:
    first, last = history.tasks[0].merged_at, history.tasks[-1].merged_at
    return Window(False, first, (last - first) / timedelta(days=1), tuple(task.head for task in history.tasks))


def to_label(history: History, policy: Policy, now: datetime) -> Window:
    """Once tasks have been judged live, only their labels bring `block` nearer."""
    live = observed(history, policy, (), now)
    return live if live.heads else back_tested(history)


def observed(history: History, policy: Policy, unreplayed: Sequence[Task], now: datetime) -> Window:
    """The newest unbroken run of merged tasks that each had a live verdict in `warn` under this policy."""
    if policy.mode is Mode.SHADOW:
        return Window(True, None, 0, (), "the policy is in shadow mode")
    live: dict[str, list[StoredVerdict]] = {}
    for verdict in history.live:
        for key in (verdict.head, verdict.head_tree, verdict.change_digest):
            live.setdefault(key, []).append(verdict)
    restart = max((step.at for step in history.steps if step.action == "rollback"), default=None)
    run: list[tuple[StoredVerdict, StoredVerdict]] = []
    broken_by = ""
    for task in reversed(history.tasks):
        checks = [v for key in (*task.commits[-2:], task.head_tree, task.change_digest) for v in live.get(key, ())]
        last = max(
            (v for v in checks if v.merged_at <= task.merged_at + _LATEST_CHECK),
            key=lambda v: v.merged_at,
            default=None,
        )
        if restart and task.merged_at < restart:
            broken_by = "the gate was rolled back"
        elif last is None:
            broken_by = f"{task.head[:7]} was merged with no live verdict"
        elif last.policy_digest != policy.digest:
            broken_by = f"{task.head[:7]} was checked under policy {last.policy_version}"
        elif last.mode is Mode.SHADOW:
            broken_by = f"{task.head[:7]} was checked in shadow mode"
        else:
            run.append((task, last))
            continue
        break
    if not run:
        return Window(True, None, 0, (), broken_by)
    start = max(run[-1][0].merged_at, run[-1][1].merged_at)
    missing = sum(task.merged_at >= start for task in unreplayed)
    heads = tuple(task.head for task, _ in reversed(run))
    return Window(True, start, (now - start) / timedelta(days=1), heads, broken_by, missing)
