"""Judges a large task in proportion. Honest work of that size always leaves an error path or a message untested."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from gatelab.gate.enforcement import is_high_risk
from gatelab.gate.kills import Score, task_kills
from gatelab.model.change import Change, ChangeKind
from gatelab.model.doubt import Reason, Ruling
from gatelab.model.evidence import ClaimEvidence, Evidence
from gatelab.model.policy import Policy
from gatelab.model.thresholds import is_large, statements_among
from gatelab.model.wording import plural

_PROVED_FOR_EACH_GAP = 2
_NOUNS = {Reason.ERROR_PATH: "error paths", Reason.WORDING: "messages"}


class Proportion:
    """`proved` are the changes that the claims' tests account for."""

    def __init__(self, evidence: Evidence, proved: Collection[int], excused: Collection[int], policy: Policy) -> None:
        self._changes, self._policy = evidence.changes, policy
        size = 0 if is_high_risk(evidence, policy) else statements_among(evidence.changes, proved)
        self._is_large = is_large(size, evidence.hunks, policy.large_task_statements)
        self.gaps = self._gaps(proved, excused) if size >= max(1, policy.large_task_statements // 2) else {}

    def scores(self, claims: Sequence[ClaimEvidence], attributed: Mapping[str, Collection[int]]) -> list[Score]:
        """Each claim has only a few of a large task's sampled mutants, so the task's own rate speaks first."""
        policy = self._policy

        def held_to(required: float) -> list[Score]:
            return [Score(each, attributed[each.claim.identity], policy, required, self._is_large) for each in claims]

        if not self._is_large:
            return held_to(policy.min_kill_rate)
        scores = held_to(required := min(policy.min_kill_rate, policy.min_large_kill_rate))
        return scores if task_kills(scores).is_under(required) else held_to(0)

    def notes(self) -> Iterator[str]:
        for reason in (
            each for each in dict.fromkeys(self.gaps.values()) if self._policy.ruling(each) is Ruling.ACCEPT
        ):
            first, *others = (self._changes[index] for index, its in self.gaps.items() if its is reason)
            more = f", and {plural(len(others), 'more line')}" if others else ""
            yield f"No test needs some {_NOUNS.get(reason, 'small parts')}: {first.path}:{first.line}{more}."

    def _gaps(self, proved: Collection[int], excused: Collection[int]) -> dict[int, Reason]:
        """A new function that no test enters is no gap, and neither is a good part of the whole."""
        loose = {i: change for i, change in enumerate(self._changes) if i not in proved and i not in excused}
        unentered = {(c.path, c.symbol) for c in loose.values() if c.kind is ChangeKind.DEFINITION and not c.gap}
        gaps = {i: gap for i, c in loose.items() if (c.path, c.symbol) not in unentered and (gap := self._gap(c))}
        plain = [index for index, gap in gaps.items() if gap is Reason.SMALL_GAP and loose[index].gap is gap]
        is_much = _PROVED_FOR_EACH_GAP * len(plain) > len(proved)
        return {index: gap for index, gap in gaps.items() if not (is_much and index in plain)}

    def _gap(self, change: Change) -> Reason | None:
        if change.gap is None or (change.witness and change.gap is Reason.SMALL_GAP):
            return None
        return change.gap if self._is_large and not change.witness else Reason.SMALL_GAP
