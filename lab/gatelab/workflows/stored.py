"""Looks replayed tasks up in the store."""

from collections.abc import Sequence

from gatelab.model.errors import UsageError
from gatelab.model.records import StoredVerdict
from gatelab.store.store import Store


def require_tasks(store: Store) -> list[StoredVerdict]:
    tasks = store.replayed_tasks()
    if not tasks:
        raise UsageError(f"{store.path} holds no replayed task; run `gatelab replay` first.")
    return tasks


def find_task(tasks: Sequence[StoredVerdict], commit: str) -> StoredVerdict:
    """By the start of any of its commits' ids."""
    found = [task for task in tasks if any(each.startswith(commit.lower()) for each in (task.head, *task.commits))]
    if len(found) != 1 or len(commit) < 4:
        problem = "fits several replayed tasks" if found else "is in no replayed task"
        raise UsageError(f"The commit {commit!r} {problem}.")
    return found[0]
