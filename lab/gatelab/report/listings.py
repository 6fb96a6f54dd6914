"""Code as the page shows it: numbered lines, with the ones at fault marked."""

import re
from collections.abc import Collection, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

from markupsafe import Markup

from gatelab.model.change import Hunk
from gatelab.model.wording import plural, printable

_HEADER = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_MOST_LINES, _WIDEST, _LONGEST_MARKED = 200, 400, 2000
_BEFORE, _AFTER = 3, 8  # lines shown around a finding, which for a test is at its first line


class Line(NamedTuple):
    old: int | None
    new: int | None
    sign: str  # +, -, a space, or empty for a remark that is no code
    text: str
    is_at_fault: bool = False


def of_patch(patch: str, at_fault: Collection[int] = ()) -> list[Line]:
    lines = list(_parse(patch, at_fault))
    return _only(lines, {*range(_MOST_LINES), *_near_faults(lines)})


def of_hunk(hunk: Hunk, at_fault: Collection[int]) -> list[Line]:
    if hunk.patch:
        return of_patch(hunk.patch, at_fault)
    # Evidence from 0.2.0 has only the new lines as they were written.
    old = [_line(None, None, "-", text) for text in hunk.before.splitlines()]
    new = [_line(None, n, "+", text, at_fault) for n, text in enumerate(hunk.after.splitlines(), hunk.line)]
    if not old:
        return new
    return [_remark("The old code may be a paraphrase; `gatelab replay --fresh` records the real lines."), *old, *new]


def around_fault(lines: Sequence[Line]) -> list[Line]:
    return [lines[index] for index in sorted(_near_faults(lines))]


def of_file(text: str, at_fault: int) -> list[Line]:
    return around_fault([_line(None, n, " ", line, [at_fault]) for n, line in enumerate(text.split("\n"), 1)])


def marked_change(before: str, after: str) -> tuple[list[Markup], list[Markup]]:
    """The lines of both texts, with the words that differ marked."""
    old, new = (re.findall(r"\w+|[^\w\s]+|\s+", _cut(printable(text), _LONGEST_MARKED)) for text in (before, after))
    removed, added = Markup(), Markup()
    for action, i, j, k, end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        gone, come = "".join(old[i:j]), "".join(new[k:end])
        removed += gone if action == "equal" else _marked(gone, "del")
        added += come if action == "equal" else _marked(come, "ins")
    return removed.split("\n"), added.split("\n")


def _marked(text: str, tag: str) -> Markup:
    """No mark spans two lines."""
    return Markup("\n").join(line and Markup("<{0}>{1}</{0}>").format(tag, line) for line in text.split("\n"))


def _parse(patch: str, at_fault: Collection[int]) -> Iterator[Line]:
    old, new, is_inside = 0, 0, False
    for text in patch.removesuffix("\n").split("\n"):
        sign = text[:1]
        if header := _HEADER.match(text):
            if is_inside:
                yield _remark("…")
            old, new, is_inside = int(header[1]), int(header[2]), True
        elif text.startswith("diff --git "):
            is_inside = False
            yield _remark(text.rpartition(" b/")[2])
        elif is_inside and sign in ("+", "-", " "):
            yield _line(None if sign == "+" else old, None if sign == "-" else new, sign, text[1:], at_fault)
            old, new = old + (sign != "+"), new + (sign != "-")
        elif is_inside:
            yield _remark(text)


def _near_faults(lines: Sequence[Line]) -> set[int]:
    faults = (index for index, line in enumerate(lines) if line.is_at_fault)
    return {i for index in faults for i in range(max(index - _BEFORE, 0), min(index + _AFTER + 1, len(lines)))}


def _only(lines: Sequence[Line], kept: set[int]) -> list[Line]:
    shown: list[Line] = []
    for is_kept, indexes in groupby(range(len(lines)), kept.__contains__):
        run = [lines[index] for index in indexes]
        shown += run if is_kept else [_remark(f"… {plural(len(run), 'line')} not shown")]
    return shown


def _line(old: int | None, new: int | None, sign: str, text: str, at_fault: Collection[int] = ()) -> Line:
    return Line(old, new, sign, _cut(text.rstrip("\r")), new in at_fault)


def _remark(text: str) -> Line:
    return Line(None, None, "", _cut(text))


def _cut(text: str, most: int = _WIDEST) -> str:
    return text if len(text) <= most else f"{text[:most]} …"
