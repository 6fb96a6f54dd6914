"""Reads `requirements.json` and `traceability.json`. Wrong values read as blank, for the validators to name."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec

from gatelab.inputs.documents import decode
from gatelab.model.errors import UsageError

REQUIREMENTS = "requirements.json"
TRACEABILITY = "traceability.json"
REQUIREMENT_ID = re.compile(r"\bREQ-\d{3,}\b", re.ASCII)
BEHAVIOR_ID = re.compile(r"REQ-\d{3,}-B\d{2,}", re.ASCII)
TEST_KEYS = ("tests", "test_refs", "test_ids")
_QUOTED_ID = re.compile(r'"(REQ-[\w-]+)"')

Fields = dict[str, Any]


@dataclass(frozen=True)
class Entry:
    """A requirement or a behavior, in either file."""

    id: str
    line: int
    fields: Fields
    behaviors: tuple["Entry", ...] = ()

    def text(self, key: str) -> str:
        return text_of(self.fields.get(key))

    def texts(self, *aliases: str) -> list[str]:
        return next((found for key in aliases if (found := texts_of(self.fields.get(key)))), [])

    @property
    def acceptance(self) -> list[str]:
        return self.texts("acceptance", "acceptance_criteria", "scenarios")

    @property
    def tasks(self) -> list[str]:
        return self.texts("tasks", "task_ids")

    @property
    def tests(self) -> list[str]:
        return self.texts(*TEST_KEYS)

    @property
    def evidence(self) -> list[str]:
        return self.texts("evidence", "evidence_refs", "receipts")


class FileReference(NamedTuple):
    path: str
    title: str

    @classmethod
    def parse(cls, text: str) -> "FileReference":
        path, *title = re.split("#|::", text, maxsplit=1)
        return cls(path.strip().replace("\\", "/"), "".join(title).strip())


def read_object(name: str, data: bytes) -> Fields:
    text = decode(name, data).encode()
    try:
        document = msgspec.json.decode(text)
    except RecursionError:
        raise UsageError(f"{name}:1: the JSON is nested too deeply.") from None
    except msgspec.DecodeError as error:
        cause, _, place = str(error).removeprefix("JSON is malformed: ").partition(" (byte ")
        line = text.count(b"\n", 0, int(place.rstrip(")") or len(text))) + 1
        raise UsageError(f"{name}:{line}: not valid JSON: {cause[0].lower()}{cause[1:]}.") from error
    if not isinstance(document, dict):
        raise UsageError(f"{name}:1: this must be a JSON object.")
    return document


def read_entries(name: str, data: bytes) -> list[Entry]:
    document = read_object(name, data)
    if not isinstance(document.get("requirements"), list | dict):
        raise UsageError(f"{name}:1: `requirements` must be a list, or an object keyed by id.")
    lines: dict[str, int] = {}
    for number, line in enumerate(decode(name, data).split("\n"), 1):
        for found in _QUOTED_ID.findall(line):
            lines.setdefault(found, number)
    return entries_in(document, lines)


def entries_in(document: Fields, lines: dict[str, int]) -> list[Entry]:
    def behaviors(fields: Fields) -> tuple[Entry, ...]:
        return tuple(Entry(key, lines.get(key, 1), inner) for key, inner in _keyed(fields.get("behaviors")))

    return [
        Entry(key, lines.get(key, 1), fields, behaviors(fields)) for key, fields in _keyed(document["requirements"])
    ]


def with_behaviors(entries: list[Entry]) -> list[Entry]:
    return [each for entry in entries for each in (entry, *entry.behaviors)]


def text_of(value: object) -> str:
    return value.strip() if isinstance(value, str) else ""


def texts_of(value: object) -> list[str]:
    """A list or one string. An object in a list, such as a given-when-then, reads as its values."""
    items = value if isinstance(value, list) else [text_of(value)]
    texts = (" ".join(map(text_of, item.values())) if isinstance(item, dict) else item for item in items)
    return [text for text in map(text_of, texts) if text]


def fields_of(value: object) -> Fields:
    return value if isinstance(value, dict) else {}


def objects_of(value: object) -> list[Fields]:
    return [fields_of(item) for item in value] if isinstance(value, list) else []


def _keyed(value: object) -> Iterator[tuple[str, Fields]]:
    if isinstance(value, dict):
        yield from ((key.strip(), fields_of(fields)) for key, fields in value.items())
    yield from ((text_of(fields.get("id")), fields) for fields in objects_of(value))
