"""Whether what was approved or handed off is still what it was."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from gatelab.inputs.documents import read_file
from gatelab.ledgers.loom.entries import TRACEABILITY, fields_of, objects_of, text_of
from gatelab.ledgers.loom.spec import STATE, Problems, Spec
from gatelab.model.validation import Standing

_IN_SPEC_FOLDER = re.compile(
    r"(spec|plan|review-request|review-response|progress|test-report|verify-report|qa-[^/]*|manual-checklist)\.md"
    r"|(requirements|traceability|artifact-analysis|convergence-report|pipeline\.state)\.json"
    r"|(tasks|task-states|handoffs|evidence|receipts|findings|implementation-packets)(/.*)?"
)
_CHANGES_AFTER_HANDOFF = re.compile(
    r"(handoffs|task-states)/.*|findings(/.*)?|progress\.md"
    r"|(pipeline\.state|traceability|artifact-analysis|convergence-report)\.json"
)
_PUNCTUATION = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"  # in the order of Unicode collation


def check_approvals(spec: Spec) -> Problems:
    """A later approval does not replace an earlier one."""
    for entry in objects_of(spec.json(STATE).get("stage_history")):
        recorded = fields_of(entry.get("approval_fingerprints"))
        kept = {name: digest for name, digest in recorded.items() if name != TRACEABILITY}
        yield from stale(spec, STATE, f"Since the approval at {text_of(entry.get('stage'))}", kept)


def check_handoffs(spec: Spec) -> Problems:
    for name in spec.names("handoffs", "*.json"):
        handoff = spec.json(name)
        artifacts = fields_of(handoff.get("artifact_fingerprints")).items()
        kept = {path: digest for path, digest in artifacts if not _CHANGES_AFTER_HANDOFF.fullmatch(path)}
        for recorded in (fields_of(handoff.get("basis_fingerprints")), kept):
            yield from stale(spec, name, "Since the handoff", recorded)


def stale(spec: Spec, holder: str, since: str, recorded: dict[str, object]) -> Problems:
    for name, digest in recorded.items():
        yield from mismatch(spec, holder, f"{since}, {name}", artifact_path(spec, name), text_of(digest))


def artifact_path(spec: Spec, name: str) -> Path | None:
    is_own = _IN_SPEC_FOLDER.fullmatch(name.replace("\\", "/").removeprefix("./"))
    return spec.locate(name, None if is_own else spec.root)


def mismatch(spec: Spec, holder: str, what: str, path: Path | None, digest: str, line: int = 0) -> Problems:
    if path and fingerprint(path) == digest:
        return
    if path == spec.folder / "evidence" and spec.is_ignored(path / "any.log"):
        yield spec.problem(holder, f"{what} may lack logs that git ignores", line, Standing.UNAVAILABLE)
    elif not path or not os.path.exists(path):
        yield from spec.absence(holder, what, path, line=line)
    elif os.path.isfile(path) and digest in _with_either_line_end(read_file(path)):
        yield spec.problem(holder, f"{what} has other line ends than were hashed", line, Standing.UNAVAILABLE)
    else:
        yield spec.problem(holder, f"{what} has changed", line)


def fingerprint(path: Path) -> str | None:
    if os.path.isdir(path):
        rows = (os.fsencode(f"{file.relative_to(path)}\0{fingerprint(file)}") for file in _files_in(path))
        return hashlib.sha256(b"\n".join(rows)).hexdigest()
    if not os.path.isfile(path):
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def locale_order(name: str) -> tuple[list[int], str, str]:
    """As JavaScript's `localeCompare` sorts: by letters, then by accents, then with lower case first."""
    spelled = unicodedata.normalize("NFD", name)
    letters = [each for each in spelled.lower() if not unicodedata.combining(each)]
    ranks = [_PUNCTUATION.index(each) if each in _PUNCTUATION else len(_PUNCTUATION) + ord(each) for each in letters]
    return ranks, spelled.lower(), spelled.swapcase()


def _files_in(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir(), key=lambda path: locale_order(path.name)):
        if not path.is_symlink() and path.name != ".git":
            yield from _files_in(path) if path.is_dir() else [path]


def _with_either_line_end(data: bytes) -> set[str]:
    """Git converts line ends between Windows and other systems."""
    plain = data.replace(b"\r\n", b"\n")
    return {hashlib.sha256(each).hexdigest() for each in (plain, plain.replace(b"\n", b"\r\n"))}
