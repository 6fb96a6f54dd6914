"""The design commit, where it can stand for a claim's wrong implementation."""

from gatelab.claims.formats.format import citable
from gatelab.evidence.reading import Reading
from gatelab.git.phases import design_of
from gatelab.languages.task_diff import TaskDiff
from gatelab.model.claim import Claim


def since_design(reading: Reading, claim: Claim) -> TaskDiff | None:
    """From the design of the claim's ARC node to head. None if there is none, or it already held the behaviour."""
    diff = reading.diff
    commit, step = design_of(diff.git, reading.task) or (None, None)
    if not step or not (claim.inferred or citable(step.node) in (claim.id, *claim.parents)):
        return None
    since = TaskDiff(diff.git, commit, diff.head, diff.layout.settings, diff.layout.prefix)
    return since if any(hunk.needs_claim for hunk in since.hunk_of.values()) else None
