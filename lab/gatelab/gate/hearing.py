"""One task's evidence, read under one policy."""

from collections.abc import Iterator, Sequence
from itertools import starmap

from gatelab.gate import backward, forward, records, survivors, weakening
from gatelab.gate.enforcement import rule_change_questions
from gatelab.gate.proportion import Proportion
from gatelab.gate.signals import Rank, Signal
from gatelab.gate.tracing import tracing_notes, tracing_questions, tracing_signals
from gatelab.model.change import Change, ChangeKind, with_supporters
from gatelab.model.claim import ClaimKind
from gatelab.model.doubt import Reason, Ruling
from gatelab.model.evidence import ClaimEvidence, Evidence
from gatelab.model.judgement import Attestation, KillCount
from gatelab.model.policy import Policy
from gatelab.model.wording import plural

_MOST_QUESTIONS = 5
_LACKING = (Rank.FAILING_TEST, Rank.UNCOVERED_CLAIM, Rank.UNCHECKED_RESULT, Rank.NON_DISCRIMINATING_TEST)


class Hearing:
    def __init__(self, evidence: Evidence, policy: Policy, attestations: Sequence[Attestation]) -> None:
        self.evidence, self.policy = evidence, policy
        tree, at, changes = evidence.bindings.head_tree, evidence.task.merged_at, evidence.changes
        self.attestations = [each for each in attestations if each.holds_for(tree, at)]
        self.attributed = {c.claim.identity: backward.attributed_to(c, changes, policy) for c in evidence.claims}
        self.excused = backward.excused(evidence, self.attestations, policy)
        self._preserving = [claim for claim in evidence.claims if self._only_preserves(claim)]
        claimed = self.excused.union(*self.attributed.values())
        proving = (self.attributed[c.claim.identity] for c in evidence.claims if c not in self._preserving)
        proved = set[int]().union(*proving)
        self._proportion = Proportion(evidence, proved, self.excused, policy)
        self.scores = self._proportion.scores(evidence.claims, self.attributed)
        proved |= self.excused
        self._rulings = {i: self._ruling(i, i in claimed) for i in range(len(changes)) if i not in proved}
        accepted = {index for index, ruling in self._rulings.items() if ruling is Ruling.ACCEPT}
        self.old_path = with_supporters(changes, accepted) - claimed if accepted else accepted
        self.unattributed = [index for index in self._rulings if index not in claimed and index not in self.old_path]

    def signals(self) -> list[Signal]:
        evidence, policy = self.evidence, self.policy
        hunk = min(evidence.hunks, key=lambda hunk: not hunk.needs_claim, default=None)
        anywhere = (hunk.path, hunk.line) if hunk else ("", 0)
        places = {None: anywhere} | {
            each.claim.identity: anywhere if each.claim.inferred else (each.claim.path, each.claim.line)
            for each in evidence.claims
        }
        signals = [*records.receipt_signals(evidence, places), *records.contract_signals(evidence)]
        if evidence.run:  # or else there was nothing to run, or a stale receipt stood in for the run
            signals += self._measured_signals(places)
        whatever_the_shares = [*tracing_signals(evidence, policy), *records.unresolved_signals(evidence)]
        whatever_the_shares += [
            backward.witness_signal(evidence, claim, self.unattributed)
            for claim in self._preserving
            if claim.witness and not self.is_attested(claim)
        ]
        flagged = backward.shortcuts(evidence, self.excused, Ruling.FLAG, policy)
        whatever_the_shares += starmap(backward.shortcut_signal, flagged)
        uncovered = {signal.claim for signal in signals if signal.rank is Rank.UNCOVERED_CLAIM}
        whatever_the_shares += weakening.weakening_signals(evidence, policy, uncovered)
        found = [*self._past_thresholds(signals), *whatever_the_shares]
        return [signal for signal in found if signal.rank.code not in policy.disabled_checks]

    def questions(self) -> Iterator[str]:
        evidence, policy = self.evidence, self.policy
        yield from rule_change_questions(evidence)
        yield from weakening.weakening_questions(evidence, policy)
        for change, detail in backward.shortcuts(evidence, self.excused, Ruling.REVIEW, policy):
            yield f"{change.path}:{change.line}: {detail}."
        yield from evidence.open_questions
        for score in self.scores:
            yield from forward.claim_questions(score.evidence, policy)
            if score.evidence not in self._preserving:
                yield from survivors.survivor_questions(score, evidence.changes, policy)
        places = backward.by_weight(evidence.changes, self._ruled(Ruling.REVIEW))
        if places and self._preserving:
            yield self._not_provably_the_same(self._preserving[0], places[0][0])
        else:
            yield from (f"{c.path}:{c.line}: {backward.complaint(c)}." for c, *_ in places[:_MOST_QUESTIONS])
            if len(places) > _MOST_QUESTIONS:
                yield f"That leaves {plural(len(places) - _MOST_QUESTIONS, 'more place')} undecided."
        yield from tracing_questions(evidence, policy)

    def notes(self) -> Iterator[str]:
        yield from weakening.weakening_notes(self.evidence, self.policy)
        yield from self._proportion.notes()
        yield from tracing_notes(self.evidence, self.policy)

    def is_attested(self, evidence: ClaimEvidence) -> bool:
        claim = evidence.claim
        may_be = claim.allows_manual_evidence or self._only_preserves(evidence)
        return may_be and any(each.is_about(claim) for each in self.attestations)

    def why_it_passes(self) -> str:
        claims = self.evidence.claims
        if not claims:
            return "The tests changed, stay green, and notice all that they did."
        if any(map(self.is_attested, claims)):
            return f"Attested by {self.attestations[0].by}."
        if not self.evidence.changes and all(claim.claim.inferred for claim in claims):
            return "The change is provably equal, and the tests stay green."
        if all(map(self._only_preserves, claims)) and self._rulings:
            return "The policy accepts what no test tells apart, and the tests stay green."
        if all(map(self._only_preserves, claims)) and self.excused:
            return "Only logging or generated code changed, and the tests stay green."
        tests = len({test.id for claim in claims for test in (*forward.supporting_tests(claim), *claim.deleted_tests)})
        declared = sum(not claim.claim.inferred for claim in claims)
        subject = plural(declared, "claim") if declared else "the change"
        return f"{plural(tests, 'test')} {'supports' if tests == 1 else 'support'} {subject}."

    def _measured_signals(self, places: dict[str | None, tuple[str, int]]) -> list[Signal]:
        evidence, policy, signals = self.evidence, self.policy, [*records.failing_signals(self.evidence)]
        for score in self.scores:
            claim = score.evidence
            signals += forward.claim_signals(score, policy, self.is_attested(claim), places[claim.claim.identity])
        scores = [score for score in self.scores if score.evidence not in self._preserving]
        signals += survivors.survivor_signals(scores, evidence.changes, policy)
        faulted = [signal.claim for signal in signals if signal.claim and signal.rank in _LACKING]
        return [*signals, *backward.unjustified_signals(evidence, self._ruled(Ruling.FLAG), self.attributed, faulted)]

    def _only_preserves(self, evidence: ClaimEvidence) -> bool:
        has_no_say = evidence.claim.inferred and not evidence.tests and not forward.shows_removal(evidence, self.policy)
        promises_none = evidence.claim.kind is ClaimKind.PRESERVE and not forward.shows_removal(evidence, self.policy)
        return has_no_say or promises_none or forward.why_it_passes_before(evidence, self.policy) is not None

    def _ruling(self, index: int, is_run_by_a_claim: bool) -> Ruling:
        """On a change that no claim's tests tell apart. Of several doubts, the most lenient ruling holds."""
        policy, change = self.policy, self.evidence.changes[index]
        reasons = [*(doubt.reason for doubt in change.doubts), *filter(None, [self._proportion.gaps.get(index)])]
        if any(map(self.is_attested, self._preserving)):
            return Ruling.ACCEPT
        if change.kind is ChangeKind.TEST_SWITCH:
            return Ruling.FLAG
        if any(c.claim.allows_manual_evidence and not forward.supporting_tests(c) for c in self.evidence.claims):
            return Ruling.REVIEW
        if change.kind is ChangeKind.DATA:
            reasons.append(Reason.DATA_FILE)
        elif self._preserving and (is_run_by_a_claim or change.run_by_suite or not change.is_new):
            reasons.append(self._reason_to_keep(self._preserving[0]))
        return min(map(policy.ruling, reasons), key=list(Ruling).index, default=Ruling.FLAG)

    def _reason_to_keep(self, claim: ClaimEvidence) -> Reason:
        reason, pinning = forward.why_it_passes_before(claim, self.policy) or Reason.MAY_BE_REFACTOR, claim.pinning
        if reason is not Reason.MAY_BE_REFACTOR or not pinning or not (pinning.mutants and pinning.calls_compared):
            return reason
        is_loose = KillCount(pinning.mutants_killed, pinning.mutants).is_under(self.policy.min_kill_rate)
        return reason if is_loose or pinning.statements_run < pinning.statements else Reason.WELL_PINNED

    def _ruled(self, ruling: Ruling) -> list[int]:
        return [index for index, its in self._rulings.items() if its is ruling and index not in self.old_path]

    def _not_provably_the_same(self, claim: ClaimEvidence, change: Change) -> str:
        opening = (
            "No test fails without this change"
            if claim.claim.inferred
            else f"{claim.claim.identity} promises no change"
        )
        question = f"{opening}, and {change.path}:{change.line} is not provably the same as before."
        if not (pinning := claim.pinning) or not pinning.statements:
            return question
        return (
            f"{question} The tests run {pinning.statements_run} of {plural(pinning.statements, 'changed statement')} "
            f"and kill {pinning.mutants_killed} of {plural(pinning.mutants, 'mutant')}; no difference showed in "
            f"{plural(pinning.calls_compared, 'call')}."
        )

    def _past_thresholds(self, signals: list[Signal]) -> list[Signal]:
        evidence, policy = self.evidence, self.policy

        def count(rank: Rank) -> int:
            return sum(signal.rank is rank for signal in signals)

        def is_enough(misses: int, total: int, required: float) -> bool:
            return not KillCount(total - misses, total).is_under(required)

        hunks = {change.hunk for change in evidence.changes}
        loose = {evidence.changes[index].hunk for index in self._ruled(Ruling.FLAG)}
        tolerated = {
            Rank.STALE_RESULT: count(Rank.STALE_RESULT) <= policy.max_stale_results,
            Rank.UNAPPROVED_CONTRACT_CHANGE: count(Rank.UNAPPROVED_CONTRACT_CHANGE) <= policy.max_contract_changes,
            Rank.UNCOVERED_CLAIM: is_enough(
                count(Rank.UNCOVERED_CLAIM), len(evidence.claims), policy.min_claims_covered
            ),
            Rank.UNJUSTIFIED_DIFF: is_enough(len(loose), len(hunks), policy.min_hunks_attributed),
        }
        return [signal for signal in signals if not tolerated.get(signal.rank)]
