"""Judges a large task in proportion. Honest work of that size always leaves an error path or a message untested."""

from collections.abc import Collection, Iterator, Sequence

from gatelab.gate.enforcement import is_high_risk
from gatelab.gate.kills import Score, task_kills
from gatelab.model.change import Change, ChangeKind
from gatelab.model.doubt import Reason
from gatelab.model.evidence import Evidence
from gatelab.model.policy import Policy
from gatelab.model.wording import plural

_PROVED_FOR_EACH_GAP = 3
_NOUNS = {Reason.ERROR_PATH: "error paths", Reason.WORDING: "messages"}


def is_large(evidence: Evidence, proved: Collection[int], policy: Policy) -> bool:
    statements = sum(evidence.changes[index].kind is ChangeKind.STATEMENT for index in proved)
    return statements >= policy.large_task_statements and not is_high_risk(evidence, policy)


def allow_for_size(scores: Collection[Score], policy: Policy) -> None:
    """Each claim has only a few of a large task's sampled mutants, so the task's own rate speaks first."""
    required = min(policy.min_kill_rate, policy.min_large_kill_rate)
    is_low = task_kills(scores).is_under(required)
    for score in scores:
        score.is_large, score.required = True, required if is_low else 0


def gaps_in(changes: Sequence[Change], proved: Collection[int], excused: Collection[int]) -> dict[int, Reason]:
    """Of a large task. A function that no test enters is no gap, and neither is a good part of the whole."""
    entered = {(changes[index].path, changes[index].symbol) for index in proved}
    gaps = {
        index: Reason.SMALL_GAP if change.witness else change.gap
        for index, change in enumerate(changes)
        if change.gap and index not in proved and index not in excused
        if not change.witness or change.gap is not Reason.SMALL_GAP
        if (change.path, change.symbol) in entered or _may_stand_apart(change)
    }
    is_much = _PROVED_FOR_EACH_GAP * sum(gap is Reason.SMALL_GAP for gap in gaps.values()) > len(proved)
    return {index: gap for index, gap in gaps.items() if not (is_much and gap is Reason.SMALL_GAP)}


def _may_stand_apart(change: Change) -> bool:
    """An edit of old logic, away from the tested code, could be a regression that travels with the task."""
    is_old_logic = not change.is_new and change.kind in (ChangeKind.STATEMENT, ChangeKind.BRANCH, ChangeKind.DELETION)
    return change.run_by_suite and not (is_old_logic and change.gap is Reason.SMALL_GAP)


def gap_notes(changes: Sequence[Change], accepted: dict[int, Reason]) -> Iterator[str]:
    for reason in dict.fromkeys(accepted.values()):
        first, *others = (changes[index] for index, its in accepted.items() if its is reason)
        more = f", and {plural(len(others), 'more line')}" if others else ""
        yield f"No test needs some {_NOUNS.get(reason, 'small parts')}: {first.path}:{first.line}{more}."
