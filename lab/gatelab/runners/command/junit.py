"""Reads JUnit XML, in the dialects that test tools write."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, fromstring

from gatelab.model.errors import Unmeasurable
from gatelab.model.outcomes import Obstacle, Result

MAX_BYTES = 20 << 20
_MOST_DEPTH = 50
# Colour codes and control characters are not XML, and tools write them all the same.
_NOT_XML = re.compile(rb"\x1b\[[0-9;]{0,20}m|[\x00-\x08\x0b\x0c\x0e-\x1f]")
_NOT_RUN = {"skipped", "disabled", "notrun", "pending", "ignored"}


@dataclass(frozen=True)
class Reported:
    """One `testcase` element."""

    name: str
    suites: tuple[str, ...]  # outermost first
    places: tuple[str, ...]  # whatever might name its file, the likeliest first
    line: int
    result: Result
    detail: str


def read_junit(file: Path) -> list[Reported]:
    with file.open("rb") as stream:
        return parse_junit(stream.read(MAX_BYTES + 1))


def parse_junit(data: bytes) -> list[Reported]:
    if len(data) > MAX_BYTES:
        raise _refusal(f"is over the limit of {MAX_BYTES >> 20} MiB")
    is_wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))
    try:
        root = fromstring(data if is_wide else _NOT_XML.sub(b"", data).lstrip(), forbid_dtd=True)
    except DefusedXmlException as error:
        raise _refusal("declares a document type or entities, which gatelab refuses") from error
    except (ParseError, ValueError, LookupError) as error:
        raise _refusal(f"is not well-formed: {error}") from error
    if _tag(root) not in ("testsuites", "testsuite"):
        raise _refusal(f"starts with <{_tag(root)[:40]}>, not <testsuites>")
    return list(_cases(root, ()))


def _refusal(why: str) -> Unmeasurable:
    return Unmeasurable(Obstacle.TESTS, f"the JUnit XML {why}")


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _cases(element: Element, around: tuple[Element, ...]) -> Iterator[Reported]:
    if len(around) > _MOST_DEPTH:
        raise _refusal(f"is nested over {_MOST_DEPTH} deep")
    around = (*around, element)
    suites = tuple(suite.get("name", "") for suite in around if _tag(suite) == "testsuite")
    files = [suite.get("file", "") for suite in reversed(around)]
    for child in element:
        if _tag(child) in ("testsuite", "testsuites"):
            yield from _cases(child, around)
        elif _tag(child) == "testcase":
            name, line = child.get("name", ""), child.get("line", "")
            places = tuple(filter(None, (child.get("file"), *files, child.get("classname"), *suites)))
            number = int(line) if line.isdecimal() and len(line) < 9 else 0
            yield Reported(name, suites, places, number, *_outcome(child))


def _outcome(case: Element) -> tuple[Result, str]:
    marks = {_tag(child): child for child in reversed(case)}
    status = case.get("status", "").lower()
    if "skipped" in marks:
        is_expected = "failure" in marks or "xfail" in marks["skipped"].get("type", "")
        return Result.XFAILED if is_expected else Result.SKIPPED, marks["skipped"].get("message", "")[:300]
    for tag, result in (("failure", Result.FAILED), ("error", Result.ERROR)):
        if tag in marks:
            return result, _detail(marks[tag])
    if marks.keys() & {"flakyFailure", "flakyError", "rerunFailure", "rerunError"}:
        return Result.PASSED_ON_RETRY, ""
    if status.startswith(("fail", "error")):
        return Result.FAILED, status
    return Result.SKIPPED if status in _NOT_RUN else Result.PASSED, ""


def _detail(failure: Element) -> str:
    kind, text = failure.get("type", ""), (failure.text or "")[:4000]
    message = " ".join((failure.get("message") or text)[:2000].split())
    is_telling = kind.endswith(("Error", "Exception", "Timeout")) and not message.startswith(kind)
    if not is_telling and (thrown := re.search(r"\b\w{1,40}Error\b(?: \[\w+\])?: .*", text)) and ":" not in message:
        return thrown[0][:300]
    return (f"{kind}: {message}" if is_telling else message or "it failed")[:300]
