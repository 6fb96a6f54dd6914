"""The gate."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from gatelab.gate import backward, forward, records
from gatelab.gate.enforcement import is_high_risk, waiver_for
from gatelab.gate.kills import Score, task_kills
from gatelab.gate.signals import Rank, Signal
from gatelab.gate.tracing import tracing_notes, tracing_questions, tracing_signals
from gatelab.model.change import ChangeKind
from gatelab.model.claim import ClaimKind
from gatelab.model.digest import short_digest
from gatelab.model.doubt import Doubt, Reason
from gatelab.model.evidence import ClaimEvidence, Evidence
from gatelab.model.judgement import Attestation, Finding, Judgement, KillCount, Note, Waiver
from gatelab.model.outcomes import Code, Obstacle, Verdict
from gatelab.model.policy import Policy
from gatelab.model.wording import plural

_MOST_QUESTIONS = 5


def judge(
    evidence: Evidence,
    policy: Policy,
    attestations: Sequence[Attestation] = (),
    waivers: Sequence[Waiver] = (),
) -> Judgement:
    return decide(Hearing(evidence, policy, attestations), waivers)


def decide(case: "Hearing", waivers: Sequence[Waiver]) -> Judgement:
    judgement, run = _decide(case, waivers), case.evidence.run
    return structs.replace(judgement, reason=f"{judgement.reason} {run.caveat}") if run and run.caveat else judgement


def _decide(case: "Hearing", waivers: Sequence[Waiver]) -> Judgement:
    evidence, policy, task = case.evidence, case.policy, case.evidence.task
    blank = Judgement(
        task, policy.version, policy.digest, Verdict.UNMEASURED, "", high_risk=is_high_risk(evidence, policy)
    )
    if evidence.failure:
        return structs.replace(blank, reason=evidence.failure.reason, obstacle=evidence.failure.obstacle)
    findings = tuple(_findings(evidence, case.signals(), waivers))
    questions = tuple(dict.fromkeys(case.questions()))
    judgement = structs.replace(
        blank,
        findings=findings,
        questions=questions,
        kills=task_kills(case.scores),
        notes=tuple(tracing_notes(evidence, policy)),
    )
    if findings:
        return structs.replace(judgement, verdict=Verdict.FLAG, reason=findings[0].message)
    if unseen := sorted({h.harmless for h in evidence.hunks if h.harmless} - policy.rules.harmless):
        reason = f"the policy counts {' and '.join(unseen)} changes as behaviour, and no evidence is gathered for them"
        return structs.replace(judgement, reason=reason, obstacle=Obstacle.NOT_GATHERED)
    if evidence.claims and evidence.run is None:
        reason = "the policy accepts a stale receipt, and no run of this tree was made"
        return structs.replace(judgement, reason=reason, obstacle=Obstacle.NOT_GATHERED)
    if questions:
        return structs.replace(judgement, verdict=Verdict.REVIEW, reason=questions[0])
    if not evidence.claims:
        kinds = sorted({str(hunk.harmless or hunk.infrastructure) for hunk in evidence.hunks})
        reason = f"Nothing behavioural changed{': only ' * bool(kinds)}{', '.join(kinds)}."
        return structs.replace(judgement, verdict=Verdict.SKIP, reason=reason)
    return structs.replace(judgement, verdict=Verdict.PASS, reason=case.why_it_passes())


class Hearing:
    """One task's evidence, read under one policy."""

    def __init__(self, evidence: Evidence, policy: Policy, attestations: Sequence[Attestation]) -> None:
        self.evidence, self.policy = evidence, policy
        tree, at = evidence.bindings.head_tree, evidence.task.merged_at
        self.attestations = [each for each in attestations if each.holds_for(tree, at)]
        self.attributed = {
            c.claim.identity: backward.attributed_to(c, evidence.changes, policy) for c in evidence.claims
        }
        self.scores = [Score(claim, self.attributed[claim.claim.identity], policy) for claim in evidence.claims]
        self._leftovers = evidence.leftovers if policy.rules.old_path_needs_no_claim else ()
        self.excused = backward.excused(evidence, self.attestations, policy)
        self.old_path = {leftover.change for leftover in self._leftovers if leftover.is_needed}
        claimed = self.excused.union(self.old_path, *self.attributed.values())
        self.unattributed = [index for index in range(len(evidence.changes)) if index not in claimed]
        self._preserving = [claim for claim in evidence.claims if self._only_preserves(claim)]

    def signals(self) -> list[Signal]:
        evidence, policy = self.evidence, self.policy
        hunk = min(evidence.hunks, key=lambda hunk: not hunk.needs_claim, default=None)
        anywhere = (hunk.path, hunk.line) if hunk else ("", 0)
        places = {None: anywhere} | {
            each.claim.identity: anywhere if each.claim.inferred else (each.claim.path, each.claim.line)
            for each in evidence.claims
        }
        signals = [*records.receipt_signals(evidence, places), *records.contract_signals(evidence)]
        signals += tracing_signals(evidence, policy)
        if evidence.run is None:  # nothing to run, or a stale receipt stood in for the run
            return self._past_thresholds(signals)
        for score in self.scores:
            place = places[score.evidence.claim.identity]
            signals += forward.claim_signals(
                score, policy, self.is_attested(score.evidence), place, bool(evidence.run.python)
            )
        signals += records.failing_signals(evidence)
        lacking = [s.claim for s in signals if s.claim and s.rank in (Rank.UNCOVERED_CLAIM, Rank.FAILING_TEST)]
        lacking += [
            s.claim for s in signals if s.claim and s.rank in (Rank.UNCHECKED_RESULT, Rank.NON_DISCRIMINATING_TEST)
        ]
        lacking = [identity for identity in lacking if identity in self.attributed]
        signals += backward.unjustified_signals(evidence, self._unjustified(), self.attributed, lacking)
        witnessed = [claim for claim in self._preserving if claim.witness and not self.is_attested(claim)]
        return self._past_thresholds(signals) + [
            backward.witness_signal(evidence, claim, self.unattributed)
            for claim in witnessed
            if Code.UNJUSTIFIED_DIFF not in policy.disabled_checks
        ]

    def questions(self) -> Iterator[str]:
        evidence, changes = self.evidence, self.evidence.changes
        yield from evidence.open_questions
        yield from tracing_questions(evidence, self.policy)
        for score in self.scores:
            yield from forward.claim_questions(score, self.policy)
        undecided = set(self.unattributed) - set(self._unjustified())
        proved = self.excused.union(
            *(self.attributed[c.claim.identity] for c in evidence.claims if c not in self._preserving)
        )
        for claim in self._preserving:
            own = self.attributed[claim.claim.identity] - proved | undecided
            undecided = set()
            if own and not self.is_attested(claim):
                first = changes[min(own)]
                opening = (
                    "No test fails without this change"
                    if claim.claim.inferred
                    else f"{claim.claim.identity} promises no change"
                )
                yield f"{opening}, and {first.path}:{first.line} is not provably the same as before."
        for index in sorted(undecided)[:_MOST_QUESTIONS]:
            yield f"{changes[index].path}:{changes[index].line}: {backward.complaint(changes[index])}."
        if len(undecided) > _MOST_QUESTIONS:
            yield f"That leaves {plural(len(undecided) - _MOST_QUESTIONS, 'more change')} undecided."

    def is_attested(self, evidence: ClaimEvidence) -> bool:
        claim = evidence.claim
        may_be = claim.allows_manual_evidence or self._only_preserves(evidence)
        return may_be and any(each.is_about(claim) for each in self.attestations)

    def why_it_passes(self) -> str:
        claims = self.evidence.claims
        if any(map(self.is_attested, claims)):
            return f"Attested by {self.attestations[0].by}."
        if not self.evidence.changes and all(claim.claim.inferred for claim in claims):
            return "The change is provably equal, and the tests stay green."
        if all(map(self._only_preserves, claims)) and self.excused:
            return "Only logging or generated code changed, and the tests stay green."
        tests = sum(len(forward.supporting_tests(claim)) + len(claim.deleted_tests) for claim in claims)
        subject = "the change" if claims[0].claim.inferred else plural(len(claims), "claim")
        return f"{plural(tests, 'test')} {'supports' if tests == 1 else 'support'} {subject}."

    def _only_preserves(self, evidence: ClaimEvidence) -> bool:
        has_no_say = evidence.claim.inferred and not evidence.tests and not forward.shows_removal(evidence, self.policy)
        return (
            has_no_say
            or evidence.claim.kind is ClaimKind.PRESERVE
            or forward.rightly_passes_before(evidence, self.policy)
        )

    def _unjustified(self) -> list[int]:
        """The unattributed changes that are known to be unaccounted for. A person decides on the rest."""
        changes, claims = self.evidence.changes, self.evidence.claims
        has_manual = any(c.claim.allows_manual_evidence and not forward.supporting_tests(c) for c in claims)
        if has_manual:
            return []
        rules = self.policy.rules
        known = [
            index
            for index in self.unattributed
            if not changes[index].doubt
            if not (rules.other_platforms_go_to_review and Doubt(Reason.OTHER_PLATFORM) in changes[index].doubts)
            if not (rules.renames_go_to_review and Doubt(Reason.RENAME) in changes[index].doubts)
        ]
        if self._preserving:
            is_attested = any(map(self.is_attested, self._preserving))
            return [] if is_attested else [i for i in known if changes[i].is_new and not changes[i].run_by_suite]
        doubtful = {leftover.change for leftover in self._leftovers if leftover.may_keep_behaviour}
        return [index for index in known if changes[index].kind is not ChangeKind.DATA and index not in doubtful]

    def _past_thresholds(self, signals: list[Signal]) -> list[Signal]:
        evidence, policy = self.evidence, self.policy

        def count(rank: Rank) -> int:
            return sum(signal.rank is rank for signal in signals)

        hunks = {change.hunk for change in evidence.changes}
        loose = {evidence.changes[index].hunk for index in self._unjustified()}
        tolerated = {
            Rank.STALE_RESULT: count(Rank.STALE_RESULT) <= policy.max_stale_results,
            Rank.UNAPPROVED_CONTRACT_CHANGE: count(Rank.UNAPPROVED_CONTRACT_CHANGE) <= policy.max_contract_changes,
            Rank.UNCOVERED_CLAIM: not _is_under(
                count(Rank.UNCOVERED_CLAIM), len(evidence.claims), policy.min_claims_covered
            ),
            Rank.UNJUSTIFIED_DIFF: not _is_under(len(loose), len(hunks), policy.min_hunks_attributed),
        }
        return [s for s in signals if not tolerated.get(s.rank) and s.rank.code not in policy.disabled_checks]


def _is_under(misses: int, total: int, required: float) -> bool:
    return KillCount(total - misses, total).is_under(required)


def _findings(evidence: Evidence, signals: list[Signal], waivers: Sequence[Waiver]) -> Iterator[Finding]:
    """Report each cause once."""
    task = evidence.task
    groups: dict[object, list[Signal]] = {}
    for signal in sorted(signals, key=lambda signal: signal.rank):
        stands_apart = signal.rank is Rank.UNAPPROVED_CONTRACT_CHANGE
        groups.setdefault(signal if stands_apart else signal.claim, []).append(signal)
    if task.base is None:
        command = "gatelab replay"
    elif task.is_live:
        command = f"gatelab check --base {task.base[:12]}"
    else:
        command = f"gatelab replay --range {task.base[:12]}..{task.head[:12]}"
    for group in groups.values():
        causes = [signal for signal in group if signal.rank is group[0].rank]
        attached = tuple(Note(s.rank.code, s.path, s.line, s.message) for s in group[len(causes) :])
        for signal in causes:
            code = signal.rank.code
            place = (signal.path, signal.symbol) if signal.rank is Rank.UNJUSTIFIED_DIFF else None
            finding = Finding(
                id=short_digest(task.head, code, signal.claim, place),
                code=code,
                claim=signal.claim,
                path=signal.path,
                line=signal.line,
                message=signal.message,
                evidence=signal.evidence,
                to_clear=signal.to_clear,
                reproduce=command,
                attached=attached if signal is causes[0] else (),
            )
            waiver = waiver_for(finding, waivers, task.merged_at)
            yield structs.replace(finding, waived_by=waiver.owner) if waiver else finding
