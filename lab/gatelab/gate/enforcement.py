"""Modes and waivers: whether a verdict stops a merge."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from msgspec import structs

from gatelab.model.change import Hunk
from gatelab.model.claim import Risk
from gatelab.model.evidence import Evidence
from gatelab.model.judgement import Finding, Judgement, Waiver
from gatelab.model.outcomes import Mode, Verdict
from gatelab.model.policy import Policy
from gatelab.model.rule_files import POLICY_FILE, RECORD_FILES, SETTINGS_FILE, WORKFLOW_FILE

LONGEST_WAIVER = timedelta(days=7)
_NOT_THIS_PROJECTS = ("tests", "documentation", "outside the project")  # where a file of the same name sets nothing


def in_force(waiver: Waiver, at: datetime) -> bool:
    """Seven days at most, whatever the file says."""
    return waiver.granted <= at < min(waiver.expires, waiver.granted + LONGEST_WAIVER)


def waiver_for(finding: Finding, waivers: Iterable[Waiver], at: datetime) -> Waiver | None:
    return next((waiver for waiver in waivers if in_force(waiver, at) and _covers(waiver, finding)), None)


def rule_change_questions(evidence: Evidence) -> list[str]:
    """A change to the gate's own rules is for a person to decide.

    Waivers, approvals and attestations may be merged by themselves: if that needed an attestation, none could ever be.
    """
    if evidence.task.base is None:
        return []
    paths = _changed_paths(evidence.hunks)
    own = _changed_paths(hunk for hunk in evidence.hunks if hunk.infrastructure not in _NOT_THIS_PROJECTS)
    rules = [path for path in own if _name(path) in (SETTINGS_FILE, POLICY_FILE)]
    rules += [path for path in paths if path.startswith(WORKFLOW_FILE.removesuffix(".yml"))]
    records = [path for path in own if _name(path) in RECORD_FILES]
    questions = [f"{path} sets how the gate judges later changes, and this change edits it." for path in rules]
    if records != paths:
        questions += [f"{path} is edited along with other files; it should be merged by itself." for path in records]
    return questions


def held_for_review(judgement: Judgement, question: str) -> Judgement:
    held = structs.replace(judgement, questions=(question, *judgement.questions), in_scope=True)
    is_worse = judgement.verdict in (Verdict.FLAG, Verdict.UNMEASURED)
    return held if is_worse else structs.replace(held, verdict=Verdict.REVIEW, reason=question)


def is_high_risk(evidence: Evidence, policy: Policy) -> bool:
    return (
        evidence.touches_high_risk
        or any(each.claim.risk is Risk.HIGH for each in evidence.claims)
        or any(change.high_risk for change in evidence.contract_changes)
        or policy.blocking.marks_any(_changed_paths(evidence.hunks))
    )


def is_in_scope(evidence: Evidence, policy: Policy) -> bool:
    """Whether `block` mode may stop the task. An unmeasured task can't show that it is of normal risk."""
    marks_nothing = not (evidence.has_high_risk_claims or policy.blocking.high_risk_paths)
    return (
        marks_nothing
        or Risk.NORMAL in policy.blocking.risks
        or evidence.failure is not None
        or is_high_risk(evidence, policy)
        or bool(rule_change_questions(evidence))
    )


def stopping_findings(judgement: Judgement, policy: Policy) -> list[Finding]:
    """Those for which `block` mode would stop the task."""
    if not judgement.in_scope:
        return []
    return [each for each in judgement.findings if each.code in policy.blocking.codes and not each.waived_by]


def awaits_reviewer(judgement: Judgement) -> bool:
    return (bool(judgement.questions) or judgement.verdict is Verdict.UNMEASURED) and not judgement.cleared_by


def would_block(judgement: Judgement, policy: Policy) -> bool:
    """Whether `block` mode would stop the task."""
    return judgement.in_scope and (bool(stopping_findings(judgement, policy)) or awaits_reviewer(judgement))


def is_alarm(judgement: Judgement, policy: Policy) -> bool:
    """Whether it is a false positive if the task is good: flagged, or held for a review that would block."""
    is_held = bool(judgement.questions) and would_block(judgement, policy)
    return is_held or not policy.blocking.codes.isdisjoint(judgement.codes)


def is_blocked(judgement: Judgement, policy: Policy) -> bool:
    return policy.mode is Mode.BLOCK and would_block(judgement, policy)


def explain(judgement: Judgement, policy: Policy) -> str:
    """Whether the merge is blocked, and why; or why a task that did not pass is let through."""
    opening = f"Policy {policy.version}, in {policy.mode} mode,"
    if is_blocked(judgement, policy):
        return f"{opening} blocks the merge: {_why_stopped(judgement, policy)}."
    if judgement.verdict in (Verdict.PASS, Verdict.SKIP):
        return f"{opening} does not block the merge."
    return f"{opening} does not block the merge: {_why_let_through(judgement, policy)}."


def _why_stopped(judgement: Judgement, policy: Policy) -> str:
    reasons = []
    if stopping := stopping_findings(judgement, policy):
        reasons.append(f"it is flagged with {_codes(stopping)}")
    if awaits_reviewer(judgement):
        reasons.append("it awaits review" if judgement.questions else "it could not be measured")
    return ", and ".join(reasons)


def _why_let_through(judgement: Judgement, policy: Policy) -> str:
    if would_block(judgement, policy):
        return f"only block mode stops a merge. It would stop this one, because {_why_stopped(judgement, policy)}"
    if not judgement.in_scope:
        return "the change touches no high-risk claim or path, and `blocking.risks` leaves out normal risk"
    reasons = []
    for owner in dict.fromkeys(each.waived_by for each in judgement.findings if each.waived_by):
        reasons.append(f"{owner} has waived {_codes(each for each in judgement.findings if each.waived_by == owner)}")
    if unlisted := [each for each in judgement.findings if not each.waived_by]:
        reasons.append(f"`blocking.codes` leaves out {_codes(unlisted)}")
    if judgement.cleared_by:
        reasons.append(f"{judgement.cleared_by} has reviewed it")
    return ", and ".join(reasons)


def _codes(findings: Iterable[Finding]) -> str:
    return ", ".join(dict.fromkeys(finding.code for finding in findings))


def _changed_paths(hunks: Iterable[Hunk]) -> list[str]:
    return sorted({path for hunk in hunks for path in (hunk.path, hunk.old_path) if path})


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _covers(waiver: Waiver, finding: Finding) -> bool:
    claim, path = finding.claim or "", (waiver.path or "").removeprefix("./").rstrip("/")
    spellings = {form for full in (claim, claim.partition("@")[0]) for form in (full, full.partition("/")[2])}
    return (
        bool(waiver.code or waiver.claim or path)
        and waiver.code in (None, finding.code)
        and (not waiver.claim or waiver.claim in spellings)
        and (not path or f"{finding.path}/".startswith(f"{path}/"))
    )
