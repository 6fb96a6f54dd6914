"""Loom's rules for test, verification and review reports. They match words, and never read a log."""

import os
import re

from gatelab.ledgers.loom.entries import REQUIREMENT_ID
from gatelab.ledgers.loom.fingerprints import mismatch
from gatelab.ledgers.loom.requirements import check_requirements
from gatelab.ledgers.loom.spec import NOTE, Problems, Spec
from gatelab.ledgers.loom.traceability import check_traced

TEST_REPORT, VERIFY_REPORT, REVIEW_FEEDBACK = "test-report.md", "verify-report.md", "review-feedback.md"
UNFINISHED = "TBD|TODO|implement later|fill in details"
_ANY_CASE = re.ASCII | re.IGNORECASE
_VERDICT = re.compile(r"^[\s>*_#-]*+(?:verdict|结论|裁定)\s*+[:：][\s*]*+([a-z\u4e00-\u9fff]+)", re.I)  # noqa: RUF001
_STRICT_PASS = re.compile(r"^\s*+(?:verdict|结论)\s*+[:：]\s*+(?:PASS|通过)", re.I)  # noqa: RUF001
_PASSES = ("PASS", "通过")
_FAILS = ("FAIL", "BLOCKED", "失败", "不通过", "PARTIAL", "部分")
_OBJECTION = re.compile(r"\b(BLOCKER|FAIL|FAILED|CHANGES?_REQUESTED|REQUEST_CHANGES|REJECTED)\b", _ANY_CASE)


def placeholders(spec: Spec, pattern: re.Pattern[str], *names: str) -> Problems:
    for name in names:
        for line, found in spec.matches(name, pattern):
            yield spec.problem(name, f"The placeholder {found[0]!r} is left", line)


def evidence_values(spec: Spec, name: str, key: str) -> list[tuple[int, str]]:
    """With their lines. Loom reads only the first."""
    pattern = re.compile(rf"^\s*+[-*]?\s*+evidence-{key}\s*+:(.*)", re.I)
    return [(line, found[1].strip().strip("`").strip()) for line, found in spec.matches(name, pattern)]


def check_verdict(spec: Spec, name: str, needs_evidence: bool) -> Problems:
    if not spec.has(name):
        yield from spec.missing(name)
        return
    text = spec.text(name)
    verdicts = ((line, found[1].upper()) for line, found in spec.matches(name, _VERDICT))
    line, verdict = next((each for each in verdicts if each[1] in (*_PASSES, *_FAILS)), (0, ""))
    if verdict in _FAILS:
        yield spec.problem(name, f"The verdict is {verdict}", line)
    elif not verdict and not re.search(r"\bPASS\b|通过|all checks passed", text, _ANY_CASE):
        yield spec.problem(name, "There is no verdict")
    elif not verdict and (found := re.search(r"\b(FAIL|BLOCKER)\b|失败|不通过", text, re.ASCII)):
        yield spec.problem(name, f"There is no verdict line, and the report says {found[0]}")
    if needs_evidence:
        yield from _evidence_block(spec, name)


def check_verification(spec: Spec) -> Problems:
    yield from spec.missing(TEST_REPORT)
    context = ("spec.md", "plan.md", "progress.md")
    yield from (spec.problem("", f"{name} is not found", standing=NOTE) for name in context if not spec.has(name))
    yield from placeholders(spec, re.compile(rf"\b({UNFINISHED})\b", _ANY_CASE), TEST_REPORT, *context)
    yield from placeholders(spec, re.compile("HH:mm", re.I), "progress.md")
    for name in (TEST_REPORT, VERIFY_REPORT):
        text = spec.text(name)
        failure = next(spec.matches(name, re.compile("fail|失败|不通过", re.I)), None)
        if failure and not re.search("warn|known|预先存在", text, re.I):
            yield spec.problem(name, f"The report holds {failure[1][0]!r}, and calls nothing known", failure[0])
        if any(spec.matches(name, _STRICT_PASS)):
            yield from _evidence_block(spec, name)
            mentioned = set(REQUIREMENT_ID.findall(text))
            yield from (
                spec.problem(name, f"PASS does not mention {each}") for each in spec.ids if each not in mentioned
            )
    yield from check_requirements(spec)
    yield from check_traced(spec)


def check_review(spec: Spec) -> Problems:
    line, found = next(spec.matches(REVIEW_FEEDBACK, re.compile(r"^\s*+verdict:([^#]*)", re.I)), (0, None))
    if not found or found[1].strip().upper() != "PASS":
        yield spec.problem(REVIEW_FEEDBACK, "The review needs the line `verdict: PASS`", line)
    for line, word in spec.matches(REVIEW_FEEDBACK, _OBJECTION):
        yield spec.problem(REVIEW_FEEDBACK, f"The review holds the word {word[0]}", line)


def _evidence_block(spec: Spec, name: str) -> Problems:
    command, code, (line, log), (_, digest) = (
        next(iter(evidence_values(spec, name, key)), (0, "")) for key in ("command", "exit-code", "file", "sha256")
    )
    if not command[1]:
        yield spec.problem(name, "There is no evidence-command", command[0])
    if code[1] != "0":
        yield spec.problem(name, f"evidence-exit-code is {code[1] or 'missing'}, not 0", code[0])
    if not (is_hash := re.fullmatch("[0-9a-f]{64}", digest.lower())):
        yield spec.problem(name, "evidence-sha256 needs 64 hex digits", line)
    path = spec.locate(log)
    if not path or os.path.isabs(log) or not path.is_relative_to(spec.folder) or os.path.isdir(path):
        yield spec.problem(name, "evidence-file needs the relative path of a file in the spec's folder", line)
    elif is_hash or not os.path.exists(path):
        yield from mismatch(spec, name, f"The log {log}", path, digest.lower(), line)
