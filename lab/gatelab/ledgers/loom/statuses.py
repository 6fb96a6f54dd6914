"""Whether behaviors' statuses moved as Loom's update operation allows."""

from collections.abc import Iterator
from contextlib import suppress

from gatelab.git.plumbing import Git, as_text
from gatelab.ledgers.loom.entries import REQUIREMENTS, Entry, read_entries
from gatelab.ledgers.loom.spec import NOTE, Problems, Spec
from gatelab.model.errors import UsageError
from gatelab.model.validation import Standing

_FINAL = ("passing", "superseded")


def check_statuses(spec: Spec, git: Git, commit: str | None) -> Problems:
    """One commit may hold several updates, and by those any open status leads to any other, and to `passing`."""
    last: dict[str, str] = {}
    for where, behaviors in _versions(spec, git, commit):
        for behavior in behaviors:
            name, status, before = behavior.id, behavior.text("status"), last.get(behavior.id)
            last[name], line = status, spec.behaviors[name].line if name in spec.behaviors else 0
            if before in _FINAL and status != before:
                yield spec.problem(
                    REQUIREMENTS, f"{name} went from {before}, which is final, to {status} {where}", line
                )
            elif status == "passing" != before and not _is_verified(behavior):
                message = f"{name} became passing {where} without a receipt and a verifier other than the implementer"
                yield spec.problem(REQUIREMENTS, message, line, NOTE if before is None else Standing.FAILED)


def _is_verified(behavior: Entry) -> bool:
    return behavior.text("verified_by") not in ("", "implementer") and bool(behavior.text("evidence_receipt"))


def _versions(spec: Spec, git: Git, commit: str | None) -> Iterator[tuple[str, list[Entry]]]:
    if commit:
        yield from _committed_versions(spec, git, commit)
    yield "in the working tree", list(spec.behaviors.values())


def _committed_versions(spec: Spec, git: Git, commit: str) -> Iterator[tuple[str, list[Entry]]]:
    query = ("log", "--first-parent", "--reverse", "--raw", "--no-abbrev", "--root", "--diff-filter=AM", "--format=%h")
    rows = as_text(git.run(*query, commit, "--", spec.shown(REQUIREMENTS))).split("\n")
    commits = [row[:7] for row in rows if row and not row.startswith(":")]
    blobs = [row.split()[3] for row in rows if row.startswith(":")]
    for each, data in zip(commits, git.read(blobs), strict=True):
        with suppress(UsageError):  # a version that was broken for a while says nothing
            yield f"in {each}", [behavior for entry in read_entries("", data) for behavior in entry.behaviors]
