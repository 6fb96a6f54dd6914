"""Reads the logs that a ledger offers as proof of a pass."""

import codecs
import os
import re
from collections.abc import Iterator
from pathlib import Path

from gatelab.ledgers.loom.entries import TRACEABILITY, FileReference, objects_of, text_of, with_behaviors
from gatelab.ledgers.loom.fingerprints import artifact_path
from gatelab.ledgers.loom.receipts import latest_receipts
from gatelab.ledgers.loom.reports import evidence_values
from gatelab.ledgers.loom.spec import Problems, Spec
from gatelab.model.validation import Problem

_LONGEST_LINE = 2000
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_OF_A_PASS = re.compile(r"(ok\b|[✔✓√▶]|# Subtest|PASS(ED)?\s+\S+[/:])|.*(\sPASSED\b|\.\.\. ok$|# TODO\b)")
_COUNT = r"[1-9]\d{0,6}"
_FAILURE = re.compile(
    "|".join(
        [
            # A count is a runner's only where it stands alone: "attempt 3 failed" is the program's own.
            r"(?:^|[=,:;|(] ?|(?i:tests?|files|suites|passed) )"
            rf"(?P<count>{_COUNT} (?:tests? )?(?i:failed|failing|failures?))\b",
            rf"(?:^|[=,] )(?P<errors>{_COUNT} errors?) in \d",
            rf"^(?:[^\w\s]|\u2139)? ?(?P<node>fail {_COUNT})$",
            rf"(?:^|[,(-] ?)(?P<field>(?i:failures|failed|errors)(?::|=) ?{_COUNT})\b",
            rf'<testsuites? .*?(?P<junit>(?:failures|errors)="{_COUNT}")',
            r"^(?P<mark>not ok \d+|(?:--- |test result: )?FAIL(?:ED)?)(?:$|[ :.](?!0\b| 0\b))",
        ]
    )
)


def check_logs(spec: Spec, reports: list[str]) -> Problems:
    for path, (holder, line) in {path: (holder, line) for path, holder, line in _logs(spec, reports) if path}.items():
        yield from spec.absence(holder, f"The log {os.path.relpath(path, spec.folder)}", path, line=line)
        if os.path.isfile(path) and (failure := first_failure(path)):
            yield Problem(f"The log is offered as a pass, and says {failure[1]!r}", spec.shown(path), failure[0])


def first_failure(log: Path) -> tuple[int, str] | None:
    with log.open("rb") as start:
        encoding = "utf-16" if start.read(2) == codecs.BOM_UTF16_LE else "utf-8-sig"  # PowerShell's `>` writes UTF-16
    with log.open(encoding=encoding, errors="replace") as file:
        for number, raw in enumerate(file, 1):
            line = " ".join(_COLOUR.sub("", raw[:_LONGEST_LINE]).split())
            if (found := _FAILURE.search(line)) and not _OF_A_PASS.match(line):
                return number, found[found.lastgroup or 0]
    return None


def _logs(spec: Spec, reports: list[str]) -> Iterator[tuple[Path | None, str, int]]:
    """Each with the file and line that name it."""
    for entry in filter(spec.owes, with_behaviors(spec.traces)):
        for path in (spec.locate(FileReference.parse(text).path) for text in entry.evidence):
            is_ledger = path and (path.suffix == ".json" or (path.parent == spec.folder and path.suffix == ".md"))
            if not is_ledger:
                yield path, TRACEABILITY, entry.line
    for name, receipt in latest_receipts(spec).items():
        for item in objects_of(receipt.get("evidence")):
            yield artifact_path(spec, text_of(item.get("log_file"))), name, 0
    for name in reports:
        yield from ((spec.locate(log), name, line) for line, log in evidence_values(spec, name, "file"))
