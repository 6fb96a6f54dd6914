"""Loom: requirements and behaviors are claims, and `traceability.json` links them to tests."""

import json
import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache

from gatelab.claims.formats.format import Edits, Format, LedgerLink, SpecFiles, Specs, citable, derived_claim
from gatelab.git.plumbing import as_text
from gatelab.inputs.documents import decode
from gatelab.ledgers.loom.entries import (
    REQUIREMENTS,
    TEST_KEYS,
    TRACEABILITY,
    Entry,
    FileReference,
    entries_in,
    read_entries,
    read_object,
    with_behaviors,
)
from gatelab.ledgers.loom.tasks import TASK_FILE, is_done, read_states, read_task
from gatelab.model.claim import Claim, Status
from gatelab.model.errors import UsageError

_entries = lru_cache(maxsize=256)(read_entries)


def _read(files: SpecFiles) -> Specs:
    claims: list[Claim] = []
    links: list[LedgerLink] = []
    for path, data in files.contents.items():
        if not path.endswith(f"/{REQUIREMENTS}") or b'"REQ-' not in data:  # other tools use the file's name too
            continue
        folder = posixpath.dirname(path)
        traced = files.contents.get(f"{folder}/{TRACEABILITY}")
        entries = with_behaviors(_entries(f"{folder}/{TRACEABILITY}", traced)) if traced is not None else []
        traces = {entry.id: entry for entry in entries}
        for claim, entry in _claims(path, _entries(path, data), _due_ids(files, folder, traces)):
            claims.append(claim)
            # A plan may name tests ahead of the work, in a file that earlier tasks change.
            if claim.is_due and entry.id in traces:
                for name, title in map(FileReference.parse, traces[entry.id].tests):
                    links += [LedgerLink(claim.name, test, title) for test in _test_files(files, folder, name)]
    return Specs(claims, links)


def _claims(path: str, requirements: list[Entry], due: set[str]) -> Iterator[tuple[Claim, Entry]]:
    seen = set()
    for requirement in requirements:
        for entry in (requirement, *requirement.behaviors):
            if not entry.id or citable(entry.id) in seen:
                raise UsageError(f"{path}:{entry.line}: {f'{entry.id} is given twice' if entry.id else 'no `id`'}.")
            seen.add(citable(entry.id))
            text = _text(entry) or "; ".join(map(_text, entry.behaviors))
            is_superseded = "superseded" in (entry.text("status"), requirement.text("status"))
            claim = derived_claim(
                spec=path.split("/")[1],
                claim_id=entry.id,
                text=text or entry.id,
                path=path,
                line=entry.line,
                parents=() if entry is requirement else (citable(requirement.id),),
                is_due=entry.id in due,
                status=Status.RETIRED if is_superseded else Status.ACTIVE,
            )
            yield claim, entry


def _text(entry: Entry) -> str:
    return "; ".join(filter(None, [entry.text("description"), *entry.acceptance]))


def _due_ids(files: SpecFiles, folder: str, traces: dict[str, Entry]) -> set[str]:
    """Statuses stay `failing` in finished projects, so the tasks decide."""

    def under(name: str) -> dict[str, bytes]:
        return {path: data for path, data in files.contents.items() if path.startswith(f"{folder}/{name}/")}

    tasks: dict[str, list[str]] = {}
    for path, data in under("tasks").items():
        task = read_task(posixpath.basename(path), decode(path, as_text(data).encode()))
        for name in (*task.listed("requirements"), *task.listed("behavior_ids")):
            tasks.setdefault(name, []).append(task.id)
    tasks |= {name: entry.tasks for name, entry in traces.items() if entry.tasks}
    states, is_reported = read_states(under("task-states").values()), f"{folder}/test-report.md" in files.paths
    return {name for name in tasks if is_done(tasks[name], states, is_reported)}


def _test_files(files: SpecFiles, folder: str, name: str) -> list[str]:
    beside, at_root = posixpath.normpath(f"{folder}/{name}"), posixpath.normpath(name)
    if found := [path for path in (beside, at_root) if path in files.paths]:
        return found[:1]
    if at_root.startswith(("/", "..")) or not name:
        return []
    inside = (path for path in files.paths if path.startswith(f"{at_root}/"))
    return sorted(path for path in inside if re.search("test|spec", posixpath.basename(path))) or [at_root]


def _edit(files: SpecFiles, path: str, claim: Claim, fields: dict[str, object]) -> Edits:
    document = read_object(path, files.contents[path])
    for entry in with_behaviors(entries_in(document, {})):
        if citable(entry.id) == claim.id:
            entry.fields.update({key: value for key, value in fields.items() if value or key in entry.fields})
    return {path: f"{json.dumps(document, ensure_ascii=False, indent=2)}\n".encode()}


def _reword(files: SpecFiles, claim: Claim) -> Edits:
    return _edit(files, claim.path, claim, {"acceptance": f"{claim.text}, every time"})


def _unlink(files: SpecFiles, claim: Claim) -> Edits:
    path = f"{posixpath.dirname(claim.path)}/{TRACEABILITY}"
    return _edit(files, path, claim, {key: [] for key in TEST_KEYS}) if path in files.contents else {}


FORMAT = Format(
    _read,
    reads=re.compile(
        rf"^specs/[^/]+/((requirements|traceability)\.json|task-states/[^/]+\.state\.json|tasks/(?i:{TASK_FILE.pattern}))$"
    ),
    words_claims=re.compile(r"^specs/[^/]+/requirements\.json$"),
    reword=_reword,
    unlink=_unlink,
)
