"""A check as a pull request shows it: a Markdown summary, and annotations on the changed lines."""

import re

from markupsafe import Markup

from gatelab.gate.enforcement import explain, is_blocked, stopping_findings
from gatelab.model.evidence import Evidence
from gatelab.model.judgement import Judgement
from gatelab.model.outcomes import Mode, Verdict
from gatelab.model.policy import Policy
from gatelab.model.wording import printable
from gatelab.report import shortlist
from gatelab.report.pages import render


def summary(evidence: Evidence, judgement: Judgement, policy: Policy, how_to_clear: str) -> str:
    return render(
        "check.md",
        evidence=evidence,
        judgement=judgement,
        is_blocked=is_blocked(judgement, policy),
        explanation=explain(judgement, policy),
        how_to_clear=how_to_clear,
        shortlist=shortlist,
        fenced=_fenced,
    )


def annotations(judgement: Judgement, policy: Policy) -> list[str]:
    """As GitHub Actions workflow commands. Only what stops the merge is an error."""
    mild = "notice" if policy.mode is Mode.SHADOW else "warning"
    stopping = stopping_findings(judgement, policy) if policy.mode is Mode.BLOCK else []
    lines = []
    for finding in shortlist.weightiest(judgement).shown:
        level = "error" if finding in stopping else "notice" if finding.waived_by else mild
        text = "\n".join(shortlist.plain_lines(finding))
        lines.append(_command(level, text, title=finding.code, file=finding.path, line=str(max(finding.line, 1))))
    if judgement.verdict not in (Verdict.PASS, Verdict.SKIP):
        details = [judgement.reason] if judgement.verdict is Verdict.UNMEASURED else judgement.questions
        text = "\n".join([explain(judgement, policy), *details[: shortlist.MOST_SHOWN]])
        level = "error" if is_blocked(judgement, policy) else mild
        lines.append(_command(level, text, title=f"gatelab: {judgement.verdict}"))
    return lines


def _command(level: str, message: str, **properties: str) -> str:
    listed = ",".join(f"{key}={_escaped(value, ':,')}" for key, value in properties.items() if value)
    return f"::{level} {listed}::{_escaped(message)}"


def _escaped(text: str, also: str = "") -> str:
    return re.sub(f"[%\n{also}]", lambda match: f"%{ord(match[0]):02X}", printable(text))


def _fenced(passage: shortlist.Passage) -> Markup:
    """The fence is longer than any run of backticks inside it."""
    text = printable("\n".join(passage.lines))
    fence = "`" * max(len(run) + 1 for run in ("``", *re.findall("`+", text)))
    return Markup(f"{fence}{'diff' if passage.kind == 'diff' else 'text'}\n{text}\n{fence}")
