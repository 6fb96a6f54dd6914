"""Labels that history itself gives: reverts, and regressions that a later fix reproduces."""

import re
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime

from gatelab.evidence.regressions import find_regression, leads_in
from gatelab.git.commits import read_commits
from gatelab.model.evidence import Evidence
from gatelab.model.records import Label, LabelValue
from gatelab.model.task import Task
from gatelab.runners.project import Project
from gatelab.workflows.jobs import Workforce
from gatelab.workflows.progress import Progress

_REVERTS = re.compile(r"This reverts commit ([0-9a-f]{7,64})")


def labels_from_history(
    workforce: Workforce, evidence: Sequence[Evidence], new: Collection[str], progress: Progress
) -> Iterator[Label]:
    """`evidence` is oldest first. Only pairs of tasks with a `new` head are searched; the others have been."""
    for task, reason in _reverted(workforce.project, [each.task for each in evidence if each.changes]):
        yield _label(task, reason)
    leads = [lead for lead in leads_in(evidence) if any(t.head in new for t in (lead.fix, *lead.suspected_tasks))]
    for number, (lead, regression) in enumerate(workforce.run(find_regression, leads), 1):
        progress("Looking for regressions", number, len(leads))
        if regression:
            reason = (
                f"{regression.test}, as {lead.fix.head[:7]} has it, passes at this task's base and fails at its head."
            )
            yield _label(regression.task, reason)


def _reverted(project: Project, tasks: Sequence[Task]) -> Iterator[tuple[Task, str]]:
    """A task that reverts another, and is then reverted itself, is a change of mind and no fault."""
    if not tasks:
        return
    span = [tasks[-1].head, *([f"^{tasks[0].base}"] if tasks[0].base else [])]
    reverts = read_commits(project.git, "--grep=This reverts commit", *span)
    candidates = [task for task in tasks if {each.id for each in reverts}.isdisjoint(task.commits)]
    for revert in reverts:
        for start in _REVERTS.findall(revert.message):
            for task in candidates:
                if any(commit.startswith(start) for commit in task.commits):
                    yield task, f"Reverted by {revert.id[:7]}."


def _label(task: Task, reason: str) -> Label:
    return Label(task.head, None, LabelValue.CRITICAL, "gatelab", "history", reason, datetime.now(UTC))
