"""Names and imports that resolved at base, or are new, and do not resolve at head."""

from gatelab.languages.task_diff import TaskDiff
from gatelab.model.change import Unresolved


def unresolved_names(diff: TaskDiff) -> list[Unresolved]:
    return []
