"""Runs a claim's tests on a wrong implementation: the code without the claim's hunks, or the design before them."""

from collections.abc import Collection

from gatelab.claims.formats.format import citable
from gatelab.evidence.attribution import Attribution
from gatelab.evidence.reading import Reading
from gatelab.git.phases import design_of
from gatelab.languages.analysis import Analysis
from gatelab.languages.task_diff import TaskDiff
from gatelab.model.claim import Claim
from gatelab.model.evidence import Detection
from gatelab.model.outcomes import Cause, MutantOutcome
from gatelab.runners.interface import COLLECTION, Bench, TestKey

_BLIND = Detection(MutantOutcome.SURVIVED, cause=Cause.MISSING_NAME)


def try_wrong_implementation(
    bench: Bench, reading: Reading, claim: Claim, pieces: Collection[int], tests: set[TestKey], undone: Attribution
) -> Detection:
    analysis = reading.analysis
    if not pieces or not (whole := analysis.without(pieces)):
        return Detection(MutantOutcome.SURVIVED)
    if design := _design_commit(reading, claim):
        found = bench.judge(analysis.as_at(design), tests)
        if not _shows_nothing(found, analysis) and found.test != COLLECTION:
            return found
    found = bench.judge(whole, tests)
    if not _shows_nothing(found, analysis):
        return found
    if emptied := analysis.without(pieces, keep_new_names=True):
        again = bench.judge(emptied, tests)
        if again.outcome.is_detected and not _shows_nothing(again, analysis) and again.test != COLLECTION:
            return again
        return found if found.outcome is MutantOutcome.ERROR else _BLIND
    # The pieces stand in: an emptied body is a wrong implementation too.
    detections = [each for _, each in undone.undone]
    if kills := [each for each in detections if each.outcome.is_detected]:
        return max(kills, key=lambda each: each.cause is Cause.ASSERTION)
    is_settled = all(each.outcome is MutantOutcome.SURVIVED or each.cause is Cause.MISSING_NAME for each in detections)
    has_survived = any(each.outcome is MutantOutcome.SURVIVED for each in detections)
    return _BLIND if is_settled and has_survived else Detection(MutantOutcome.ERROR, detail=found.detail)


def checks_overrides(bench: Bench, analysis: Analysis, tests: set[TestKey]) -> bool:
    """Whether the change is new methods that these tests check, given that they also pass without them."""
    emptied = analysis.only_overrides() and analysis.without(range(len(analysis.changes)), keep_new_names=True)
    return bool(emptied and bench.judge(emptied, tests).cause is Cause.ASSERTION)


def _shows_nothing(found: Detection, analysis: Analysis) -> bool:
    return found.outcome is MutantOutcome.ERROR or analysis.lacks_a_new_name(found.detail)


def _design_commit(reading: Reading, claim: Claim) -> str | None:
    """The one with the skeletons of the claim's requirement, unless it already held the behaviour."""
    diff = reading.diff
    commit, step = design_of(diff.git, reading.task) or (None, None)
    if not step or not (claim.inferred or citable(step.node) in (claim.id, *claim.parents)):
        return None
    since = TaskDiff(diff.git, commit, diff.head, diff.layout.settings, diff.layout.prefix)
    return commit if any(hunk.needs_claim for hunk in since.hunk_of.values()) else None
