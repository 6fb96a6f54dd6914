"""Reads `tasks/Tn.md` and the tasks' states."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum

from gatelab.ledgers.loom.entries import FileReference, read_object, text_of
from gatelab.model.errors import UsageError

TASK_ID = re.compile(r"T\d+", re.ASCII)
TASK_FILE = re.compile(r"T\d+\.md", re.ASCII | re.IGNORECASE)


class Style(IntEnum):
    """How a list is written. Loom matches text, and each of its readers understands the styles up to one of these."""

    ONE_LINE = 0
    INDENTED_DASHES = 1
    DASHES = 2
    ANY = 3


@dataclass(frozen=True)
class LoomTask:
    name: str  # of its file
    text: str
    lists: dict[str, tuple[Style, list[str]]]  # every key of the front matter

    @property
    def id(self) -> str:
        return self.name[:-3].upper()

    @property
    def path(self) -> str:
        return f"tasks/{self.name}"

    def listed(self, key: str, understood: Style = Style.ANY) -> list[str]:
        style, items = self.lists.get(key, (Style.ANY, []))
        is_hidden = understood is Style.ONE_LINE and not self.text.startswith("---\n")
        return [] if style > understood or is_hidden else items


def read_task(name: str, text: str) -> LoomTask:
    first, *rest = [line.rstrip() for line in text.lstrip().split("\n")]
    blocks: dict[str, list[str]] = {}
    block: list[str] = []
    for line in rest[: rest.index("---")] if first == "---" and "---" in rest else ():
        if keyed := re.match(r"(\w+):(.*)", line):
            block = blocks.setdefault(keyed[1], [])
            line = keyed[2]
        block.append(line.partition(" #")[0])
    return LoomTask(name, text, {key: _list(lines[0].strip(), lines[1:]) for key, lines in blocks.items()})


def read_states(files: Iterable[bytes]) -> dict[str, str]:
    """Each task's status, by the id that its state names. A state that can't be read counts as absent."""
    states = {}
    for data in files:
        with suppress(UsageError):
            state = read_object("", data)
            states[text_of(state.get("task_id")).upper()] = text_of(state.get("status"))
    return states


def is_done(references: list[str], states: dict[str, str], is_reported: bool) -> bool:
    """Whether all the tasks are. Where no states are kept, the test report tells."""
    ids = [FileReference.parse(text).path.rpartition("/")[2].upper().removesuffix(".MD") for text in references]
    return all(states.get(name) == "done" for name in ids) if states else is_reported


def _list(value: str, below: list[str]) -> tuple[Style, list[str]]:
    dashes = [line for line in below if line.lstrip().startswith("-")]
    if value.startswith("[") and "]" in value:
        style, items = Style.ONE_LINE, value[1 : value.rindex("]")].split(",")
    elif dashes and not value:
        style = Style.DASHES if dashes[0].startswith("-") else Style.INDENTED_DASHES
        items = [line.lstrip()[1:] for line in dashes]
    else:
        style, items = Style.ANY, " ".join([value, *below]).strip("[] ").split(",")
    return style, [item for item in (item.strip().strip("\"'") for item in items) if item]
