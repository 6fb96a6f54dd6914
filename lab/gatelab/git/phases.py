"""The commits that ARC makes as it builds a node: first a design, then an implementation."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from gatelab.git.plumbing import Git, since
from gatelab.model.task import Task

_PHASE = r"\((?P<phase>design|implement)(?P<failed>-failed)?\)"
_SUBJECT = re.compile(rf"(?P<node>\S+) {_PHASE}(?: ?[:\uff1a].*)?", re.IGNORECASE)
_OLDER_SUBJECTS = (
    re.compile(rf"(?P<node>\S+) .* {_PHASE}", re.IGNORECASE),
    re.compile(r"feat\((?P<phase>analysis|design)\): \[(?P<node>[^\]]+)\].*", re.IGNORECASE),
)


class Phase(StrEnum):
    DESIGN = "design"
    IMPLEMENT = "implement"


@dataclass(frozen=True)
class Step:
    """One phase of one node."""

    node: str
    phase: Phase
    has_failed: bool = False

    def __str__(self) -> str:
        return f"{self.node} ({self.phase}-failed)" if self.has_failed else f"{self.node} ({self.phase})"


def step_of(title: str, has_tree: bool = True) -> Step | None:
    """People write subjects like ARC's older ones, so those count only in a project that has a requirement tree."""
    forms = (_SUBJECT, *_OLDER_SUBJECTS) if has_tree else (_SUBJECT,)
    for form in forms:
        if found := form.fullmatch(title):
            phase = Phase.IMPLEMENT if found["phase"].lower() == "implement" else Phase.DESIGN
            return Step(found["node"], phase, bool(found.groupdict().get("failed")))
    return None


def may_have_tree(paths: Iterable[str]) -> bool:
    return any(path.endswith(("requirements.yaml", "requirements.yml")) or "/.arc/" in f"/{path}" for path in paths)


def built_steps(git: Git, head: str) -> list[tuple[str, Step]]:
    """Each phase commit that leads to the head, oldest first."""
    return _steps(git, None, head, has_tree=True)


def design_of(git: Git, task: Task) -> tuple[str, Step] | None:
    """For a task that designs and implements one node: the commit with its skeletons, before any behaviour.

    A design that is redone after a failed implementation holds that attempt's code, so the earlier one is taken.
    """
    if len(task.commits) < 2:
        return None
    steps = _steps(git, task.base, task.head, may_have_tree(git.files(task.head)))
    phases = [step.phase for _, step in steps]
    if len({step.node for _, step in steps}) != 1 or Phase.IMPLEMENT not in phases:
        return None
    designs = steps[: phases.index(Phase.IMPLEMENT)]
    return designs[-1] if designs else None


def _steps(git: Git, base: str | None, head: str, has_tree: bool) -> list[tuple[str, Step]]:
    log = git.line("log", "--topo-order", "--reverse", "--format=%H %s", *since(base, head), "--")
    rows = (row.partition(" ") for row in log.split("\n"))
    return [(commit, step) for commit, _, title in rows if (step := step_of(title.strip(), has_tree))]
