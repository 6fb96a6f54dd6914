"""Modes and waivers: whether a verdict stops a merge."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from gatelab.model.claim import Risk
from gatelab.model.evidence import Evidence
from gatelab.model.judgement import Finding, Judgement, Waiver
from gatelab.model.outcomes import Mode, Verdict
from gatelab.model.policy import Policy

LONGEST_WAIVER = timedelta(days=7)


def in_force(waiver: Waiver, at: datetime) -> bool:
    """Seven days at most, whatever the file says."""
    return waiver.granted <= at < min(waiver.expires, waiver.granted + LONGEST_WAIVER)


def waiver_for(finding: Finding, waivers: Iterable[Waiver], at: datetime) -> Waiver | None:
    return next((waiver for waiver in waivers if in_force(waiver, at) and _covers(waiver, finding)), None)


def is_high_risk(evidence: Evidence, policy: Policy) -> bool:
    return (
        evidence.touches_high_risk
        or any(each.claim.risk is Risk.HIGH for each in evidence.claims)
        or any(change.high_risk for change in evidence.contract_changes)
    )


def would_block(judgement: Judgement, policy: Policy) -> bool:
    """Whether `block` mode would stop the task."""
    if not judgement.high_risk and Risk.NORMAL not in policy.blocking.risks:
        return False
    stops = any(finding.code in policy.blocking.codes and not finding.waived_by for finding in judgement.findings)
    return stops or bool(judgement.questions) or judgement.verdict is Verdict.UNMEASURED


def is_alarm(judgement: Judgement, policy: Policy) -> bool:
    """Whether it is a false positive if the task is good: flagged, or held for a review that would block."""
    if judgement.verdict is Verdict.REVIEW:
        return would_block(judgement, policy)
    return not policy.blocking.codes.isdisjoint(judgement.codes)


def is_blocked(judgement: Judgement, policy: Policy) -> bool:
    return policy.mode is Mode.BLOCK and would_block(judgement, policy)


def _covers(waiver: Waiver, finding: Finding) -> bool:
    claim, path = finding.claim or "", (waiver.path or "").rstrip("/")
    spellings = {form for full in (claim, claim.partition("@")[0]) for form in (full, full.partition("/")[2])}
    matches = [
        *([waiver.code is finding.code] if waiver.code else []),
        *([waiver.claim in spellings] if waiver.claim else []),
        *([finding.path == path or finding.path.startswith(f"{path}/")] if path else []),
    ]
    return bool(matches) and all(matches)
