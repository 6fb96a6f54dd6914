"""Loom's rules for `requirements.json`."""

from collections.abc import Iterator

from gatelab.ledgers.loom.entries import BEHAVIOR_ID, REQUIREMENT_ID, REQUIREMENTS, Entry, fields_of, texts_of
from gatelab.ledgers.loom.spec import Problems, Spec

_IMPLIED = {
    "functional": "happy-path",
    "input": "invalid-input",
    "auth": "authorization",
    "write": "atomicity",
    "mutation": "atomicity",
    "state": "state-transition",
    "idempotent": "idempotency",
    "concurrent": "concurrency",
    "external": "external-failure",
    "observable": "observability",
    **{name: name for name in ("authorization", "security", "performance", "recovery")},
}
_CATEGORIES = {*_IMPLIED.values(), "boundary", "compatibility", "forbidden-behavior"}


def check_requirements(spec: Spec, is_required: bool = False) -> Problems:
    if not spec.has(REQUIREMENTS):
        if is_required:
            yield from spec.missing(REQUIREMENTS)
        return
    yield from unlisted_ids(spec, REQUIREMENTS, spec.requirements)
    for entry in spec.requirements:
        yield from _said_of(spec, entry, _requirement_faults(spec, entry))
        for behavior in entry.behaviors:
            yield from _said_of(spec, behavior, _behavior_faults(entry, behavior))


def check_details(spec: Spec) -> Problems:
    yield from check_requirements(spec, is_required=True)
    for behavior in spec.behaviors.values():
        yield from _said_of(spec, behavior, _detail_faults(behavior))


def unlisted_ids(spec: Spec, name: str, entries: list[Entry]) -> Problems:
    listed = {entry.id for entry in entries}
    return (spec.problem(name, f"{each} is in spec.md and has no entry") for each in spec.ids if each not in listed)


def _said_of(spec: Spec, entry: Entry, faults: Iterator[str]) -> Problems:
    return (spec.problem(REQUIREMENTS, f"{entry.id or 'An entry'} {fault}", entry.line) for fault in faults)


def _requirement_faults(spec: Spec, entry: Entry) -> Iterator[str]:
    def names(*aliases: str) -> list[str]:
        return [name.strip() for text in entry.texts(*aliases) for name in text.split(",") if name.strip()]

    if not REQUIREMENT_ID.fullmatch(entry.id):
        yield "needs an id such as REQ-001"
    elif spec.ids and entry.id not in spec.ids:
        yield "is not in spec.md"
    if not entry.text("status"):
        yield "has no status"
    if not entry.acceptance and not entry.behaviors:
        yield "has neither acceptance nor behaviors"
    implied = [_IMPLIED[name] for name in names("types") if name in _IMPLIED]
    present = {behavior.text("category") for behavior in entry.behaviors}
    for category in dict.fromkeys([*names("required_categories", "requiredCategories"), *implied]):
        if category not in _CATEGORIES:
            yield f"requires the unknown category {category}"
        elif category not in present:
            yield f"has no behavior of the category {category}"


def _behavior_faults(entry: Entry, behavior: Entry) -> Iterator[str]:
    if not BEHAVIOR_ID.fullmatch(behavior.id) or not behavior.id.startswith(f"{entry.id}-B"):
        yield f"needs an id such as {entry.id}-B01"
    if (category := behavior.text("category")) and category not in _CATEGORIES:
        yield f"has the unknown category {category}"
    yield from (f"has no {key}" for key in ("category", "description", "status") if not behavior.text(key))
    if not behavior.acceptance:
        yield "has no acceptance"


def _detail_faults(behavior: Entry) -> Iterator[str]:
    plan = fields_of(behavior.fields.get("test_plan"))
    if blank := [key for key in ("strategy", "inputs", "expected") if not _is_filled(plan.get(key))]:
        yield f"has no {', '.join(blank)} in its test_plan"
    if "requires-clarification" in (behavior.text("status"), behavior.text("applicability")):
        yield "still requires clarification"
    if behavior.text("description").lower().startswith(("verifiable behavior for", "default behavior")):
        yield "still has its generated description"


def _is_filled(value: object) -> bool:
    return bool(value if isinstance(value, list) else texts_of(value))  # inputs may be numbers
