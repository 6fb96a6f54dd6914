"""A verdict as SARIF 2.1.0, for code scanning."""

from urllib.parse import quote

from gatelab.model.judgement import Finding, Judgement
from gatelab.model.outcomes import Mode, Verdict
from gatelab.report.documents import Document
from gatelab.report.glossary import CODES
from gatelab.report.shortlist import plain_lines
from gatelab.version import __version__


def sarif(judgement: Judgement, mode: Mode, is_blocked: bool) -> Document:
    level = "error" if is_blocked else "note" if mode is Mode.SHADOW else "warning"
    is_measured = judgement.verdict is not Verdict.UNMEASURED
    notices = [(level, f"For review: {question}") for question in judgement.questions]
    notices += [("note", note) for note in judgement.notes]
    if not is_measured:
        notices.append(("error", f"Unmeasured: {judgement.reason}"))
    rules = [{"id": code, "shortDescription": {"text": meaning}} for code, meaning in CODES.items()]
    run = {
        "tool": {"driver": {"name": "gatelab", "version": __version__, "rules": rules}},
        "invocations": [
            {
                "executionSuccessful": is_measured,
                "toolExecutionNotifications": [{"level": each, "message": _message(text)} for each, text in notices],
            }
        ],
        "results": [_result(finding, level) for finding in judgement.findings],
        "properties": {"verdict": judgement.verdict, "policyVersion": judgement.policy_version},
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _result(finding: Finding, level: str) -> Document:
    place = {"artifactLocation": {"uri": quote(finding.path or ".")}, "region": {"startLine": max(finding.line, 1)}}
    waiver = {"kind": "external", "justification": f"Waived by {finding.waived_by}"}
    return {
        "ruleId": finding.code,
        "level": level,
        "message": _message("\n".join([*plain_lines(finding), f"Reproduce: {finding.reproduce}"])),
        "locations": [{"physicalLocation": place}],
        "suppressions": [waiver] if finding.waived_by else [],
        "properties": {"claim": finding.claim, "evidence": finding.evidence},
    }


def _message(text: str) -> Document:
    """In SARIF, square brackets make a link."""
    return {"text": text.replace("[", "\\[").replace("]", "\\]")}
