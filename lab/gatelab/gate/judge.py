"""The gate."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from gatelab.gate.enforcement import is_high_risk, is_in_scope, waiver_for
from gatelab.gate.hearing import Hearing as Hearing
from gatelab.gate.kills import task_kills
from gatelab.gate.signals import Rank, Signal
from gatelab.model.digest import short_digest
from gatelab.model.evidence import Evidence
from gatelab.model.judgement import Attestation, Finding, Judgement, Note, Waiver
from gatelab.model.outcomes import Obstacle, Verdict
from gatelab.model.policy import Policy
from gatelab.model.task import Task


def judge(
    evidence: Evidence, policy: Policy, attestations: Sequence[Attestation] = (), waivers: Sequence[Waiver] = ()
) -> Judgement:
    return decide(Hearing(evidence, policy, attestations), waivers)


def decide(hearing: Hearing, waivers: Sequence[Waiver]) -> Judgement:
    evidence, policy = hearing.evidence, hearing.policy
    scope = {"high_risk": is_high_risk(evidence, policy), "in_scope": is_in_scope(evidence, policy)}
    blank = structs.replace(Judgement(evidence.task, policy.version, policy.digest, Verdict.UNMEASURED, ""), **scope)
    if evidence.failure:
        return structs.replace(blank, reason=evidence.failure.reason, obstacle=evidence.failure.obstacle)
    findings = tuple(_findings(evidence.task, hearing.signals(), waivers))
    questions = tuple(dict.fromkeys(hearing.questions()))
    verdict, reason = _verdict(hearing, findings, questions)
    return structs.replace(
        blank,
        verdict=verdict,
        reason=f"{reason} {evidence.run.caveat if evidence.run else ''}".strip(),
        findings=findings,
        questions=questions,
        notes=tuple(hearing.notes()),
        kills=task_kills(hearing.scores),
        obstacle=Obstacle.NOT_GATHERED if verdict is Verdict.UNMEASURED else None,
    )


def _verdict(hearing: Hearing, findings: Sequence[Finding], questions: Sequence[str]) -> tuple[Verdict, str]:
    evidence = hearing.evidence
    if findings:
        return Verdict.FLAG, findings[0].message
    if unseen := " and ".join(
        sorted({h.harmless for h in evidence.hunks if h.harmless} - hearing.policy.rules.harmless)
    ):
        return (
            Verdict.UNMEASURED,
            f"the policy counts {unseen} changes as behaviour, and no evidence is gathered for them",
        )
    if evidence.run is None and (evidence.claims or (evidence.presented and evidence.bindings.test_blobs)):
        return Verdict.UNMEASURED, "the policy accepts a stale receipt, and no run of this tree was made"
    if questions:
        return Verdict.REVIEW, questions[0]
    if evidence.claims or (evidence.run and any(hunk.infrastructure == "tests" for hunk in evidence.hunks)):
        return Verdict.PASS, hearing.why_it_passes()
    kinds = ", ".join(sorted({str(hunk.harmless or hunk.infrastructure) for hunk in evidence.hunks}))
    green = " The tests are as green as at base." if evidence.run else ""
    return Verdict.SKIP, f"Nothing behavioural changed{f': only {kinds}' if kinds else ''}.{green}"


def _findings(task: Task, signals: list[Signal], waivers: Sequence[Waiver]) -> Iterator[Finding]:
    """One for each cause, the weightiest first."""
    groups: dict[object, list[Signal]] = {}
    for signal in sorted(signals, key=lambda signal: signal.rank):
        groups.setdefault(signal if signal.stands_apart else signal.claim, []).append(signal)
    for group in groups.values():
        causes = [signal for signal in group if signal.rank is group[0].rank]
        attached = tuple(Note(s.rank.code, s.path, s.line, s.message) for s in group[len(causes) :])
        for signal in causes:
            code, place = signal.rank.code, (signal.path, signal.symbol)
            finding = Finding(
                id=short_digest(
                    task.head,
                    code,
                    signal.claim,
                    place if signal.symbol or signal.rank is Rank.UNJUSTIFIED_DIFF else None,
                ),
                code=code,
                claim=signal.claim,
                path=signal.path,
                line=signal.line,
                message=signal.message,
                evidence=signal.evidence,
                to_clear=signal.to_clear,
                reproduce=_command(task),
                attached=attached if signal is causes[0] else (),
            )
            waiver = waiver_for(finding, waivers, task.merged_at)
            yield structs.replace(finding, waived_by=waiver.owner) if waiver else finding


def _command(task: Task) -> str:
    if task.base is None:
        return "gatelab replay"
    if task.is_live:
        return f"gatelab check --base {task.base[:12]}"
    return f"gatelab replay --range {task.base[:12]}..{task.head[:12]}"
