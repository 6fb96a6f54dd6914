"""The commits that ARC makes as it builds a node: first a design, then an implementation."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from gatelab.git.plumbing import Git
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
        return f"{self.node} ({self.phase}{'-failed' * self.has_failed})"


def step_of(title: str, has_tree: bool = True) -> Step | None:
    """People write subjects like ARC's older ones, so those count only in a project that has a requirement tree."""
    for form in (_SUBJECT, *_OLDER_SUBJECTS * has_tree):
        if found := form.fullmatch(title):
            phase = Phase.IMPLEMENT if found["phase"].lower() == "implement" else Phase.DESIGN
            return Step(found["node"], phase, bool(found.groupdict().get("failed")))
    return None


def may_have_tree(paths: Iterable[str]) -> bool:
    return any(path.endswith(("requirements.yaml", "requirements.yml")) or "/.arc/" in f"/{path}" for path in paths)


def built_steps(git: Git, head: str) -> list[tuple[str, Step]]:
    """Each phase commit that leads to the head, oldest first."""
    return [(commit, step) for commit, title in _titles(git, head) if (step := step_of(title))]


def design_of(git: Git, task: Task) -> tuple[str, Step] | None:
    """For a task that designs and implements one node: the commit with its skeletons, before any behaviour.

    A design that is redone after a failed implementation holds that attempt's code, so the earlier one is taken.
    """
    if len(task.commits) < 2:
        return None
    titles = _titles(git, task.head, *([f"^{task.base}"] if task.base else []))
    has_tree = may_have_tree(git.files(task.head))
    steps = [(commit, step) for commit, title in titles if (step := step_of(title, has_tree))]
    phases = [step.phase for _, step in steps]
    if len({step.node for _, step in steps}) != 1 or Phase.IMPLEMENT not in phases:
        return None
    designs = steps[: phases.index(Phase.IMPLEMENT)]
    return designs[-1] if designs else None


def _titles(git: Git, *revisions: str) -> list[tuple[str, str]]:
    rows = git.line("log", "--topo-order", "--reverse", "--format=%H %s", *revisions, "--").split("\n")
    return [(commit, title.strip()) for commit, _, title in (row.partition(" ") for row in rows)]
