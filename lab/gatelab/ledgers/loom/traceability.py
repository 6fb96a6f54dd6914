"""Loom's rules for `traceability.json`. It asks only that a reference exists."""

import re

from gatelab.ledgers.loom.entries import REQUIREMENTS, TRACEABILITY, Entry, FileReference, with_behaviors
from gatelab.ledgers.loom.requirements import check_requirements, unlisted_ids
from gatelab.ledgers.loom.spec import Problems, Spec
from gatelab.ledgers.loom.tasks import TASK_ID

_URL_LIKE = ("http:", "https:", "urn:", "sha256:")


def check_planned(spec: Spec, is_required: bool = False, tasks_must_exist: bool = True) -> Problems:
    """The file is required whenever there is a `requirements.json`."""
    if not spec.has(TRACEABILITY):
        if is_required or spec.has(REQUIREMENTS):
            yield from spec.missing(TRACEABILITY)
        return
    yield from unlisted_ids(spec, TRACEABILITY, spec.traces)
    declared = {entry.id: dict.fromkeys(behavior.id for behavior in entry.behaviors) for entry in spec.requirements}
    for entry in spec.traces:
        if entry.id not in spec.ids:
            yield spec.problem(TRACEABILITY, f"{entry.id or 'An entry with no id'} is not in spec.md", entry.line)
        expected, traced = declared.get(entry.id, {}), {behavior.id for behavior in entry.behaviors}
        for name in expected:
            if name not in traced:
                yield spec.problem(TRACEABILITY, f"{name} is missing under {entry.id}", entry.line)
        for extra in (behavior for behavior in entry.behaviors if expected and behavior.id not in expected):
            yield spec.problem(TRACEABILITY, f"{extra.id} is not in {REQUIREMENTS}", extra.line)
    for entry in with_behaviors(spec.traces):
        if not entry.tasks:
            yield spec.problem(TRACEABILITY, f"{entry.id} has no task", entry.line)
        elif tasks_must_exist:
            yield from _unresolved(spec, entry, "task", entry.tasks)


def check_traced(spec: Spec) -> Problems:
    yield from check_planned(spec)
    for entry in with_behaviors(spec.traces):
        for kind, references in (("test", entry.tests), ("evidence", entry.evidence)):
            if not references:
                yield spec.problem(TRACEABILITY, f"{entry.id} has no {kind}", entry.line)
            yield from _unresolved(spec, entry, kind, references)


def check_convergence(spec: Spec) -> Problems:
    """Here Loom cuts a reference at a single colon, and takes an address on trust."""
    yield from check_requirements(spec, is_required=True)
    yield from check_planned(spec, is_required=True, tasks_must_exist=False)
    traces = {entry.id: entry for entry in with_behaviors(spec.traces)}
    for name in spec.behaviors:
        entry = traces.get(name, Entry(name, 0, {}))
        if not (entry.tests and entry.evidence):
            state = "partial: it needs tests and evidence" if entry.tests or entry.evidence else "missing"
            yield spec.problem(TRACEABILITY, f"{name} is {state}", entry.line)
        for text in (*entry.tests, *entry.evidence):
            if not text.startswith(_URL_LIKE):
                path = re.split("[#:]", text)[0]
                places = spec.locate(path), spec.locate(path, spec.folder.parent.parent)
                yield from spec.absence(TRACEABILITY, path, *places, line=entry.line)


def _unresolved(spec: Spec, entry: Entry, kind: str, references: list[str]) -> Problems:
    for path, _ in map(FileReference.parse, references):
        if kind == "task" and TASK_ID.fullmatch(path.upper()):
            path = f"tasks/{path.upper()}.md"
        bases = [spec.folder, spec.root] if kind == "test" and spec.folder.parent.name == "specs" else [spec.folder]
        places = [] if path.startswith(_URL_LIKE) else [spec.locate(path, base) for base in bases]
        yield from spec.absence(TRACEABILITY, f"The {kind} {path}", *places, line=entry.line)
