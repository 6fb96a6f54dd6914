"""The real lines of a task's diff, cut to size for a reader."""

import re
from collections.abc import Container, Iterator
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from gatelab.git.plumbing import FileChange, Git, as_text

_FILE = re.compile(r"^index (\w+)\.\.(\w+).*\n--- .*\n\+\+\+ .*\n((?:[-+ @\\].*\n)*)", re.MULTILINE)
_HEADER = re.compile(r"@@ -(\d+)(,0)?\S* \+(\d+)(,0)?")
_CONTEXT, _MOST_LINES, _MOST_PATCH_LINES, _WIDEST = 3, 60, 200, 300


class _Row(NamedTuple):
    section: int
    old: int  # its line at base, or for an added row the next line there
    new: int
    text: str  # with its sign


class Patches:
    def __init__(self, git: Git, base: str | None, head: str) -> None:
        self._git, self._base, self._head = git, base, head
        self._rows: dict[FileChange, list[_Row]] = {}

    def of_file(self, change: FileChange) -> str:
        return excerpt(self._text(change), _MOST_PATCH_LINES)

    def of_lines(self, change: FileChange, old: Container[int], new: Container[int]) -> str:
        """The changes to these lines of base and head, and the unchanged lines around them."""
        rows = self._rows_in(change)
        shown = {
            index
            for index, row in enumerate(rows)
            if (row.text[0] != "+" and row.old in old) or (row.text[0] != "-" and row.new in new)
        }
        for step in (-1, 1):
            for _ in range(_CONTEXT):
                beside = ((rows[i], i + step) for i in shown if 0 <= i + step < len(rows))
                shown |= {i for row, i in beside if rows[i].text[0] == " " and rows[i].section == row.section}
        lines = []
        for _, group in groupby(enumerate(sorted(shown)), lambda pair: (pair[1] - pair[0], rows[pair[1]].section)):
            run = [rows[index] for _, index in group]
            if any(row.text[0] != " " for row in run):
                lines += [f"@@ -{_range(run[0].old, run, '+')} +{_range(run[0].new, run, '-')} @@"]
                lines += [row.text for row in run]
        return excerpt("\n".join(lines), _MOST_PATCH_LINES)

    def of_replacement(self, change: FileChange, new: range) -> str:
        """The same, for these lines of head and whatever they replaced. An empty range is a deletion."""
        near = new or (new.start, new.start + 1)
        return self.of_lines(change, {r.old for r in self._rows_in(change) if r.text[0] == "-" and r.new in near}, new)

    def _rows_in(self, change: FileChange) -> list[_Row]:
        if change not in self._rows:
            self._rows[change] = list(_rows_of(self._text(change)))
        return self._rows[change]

    def _text(self, change: FileChange) -> str:
        is_secret = change.path.rpartition("/")[2].startswith(".env")
        return "" if is_secret else self._by_blobs.get((change.old_blob, change.blob), "")

    @cached_property
    def _by_blobs(self) -> dict[tuple[str | None, str | None], str]:
        base = self._base or self._git.tree_of(None)
        output = as_text(self._git.run("diff-tree", "-p", "-M", "--histogram", "--full-index", base, self._head))
        return {(_blob(old), _blob(new)): text for old, new, text in _FILE.findall(output)}


def excerpt(text: str, most: int = _MOST_LINES) -> str:
    lines = text.removesuffix("\n").split("\n")
    kept = [line.rstrip("\r") if len(line) <= _WIDEST else f"{line[:_WIDEST]} ..." for line in lines[:most]]
    if len(lines) > most:
        kept.append(f"... {len(lines) - most} more lines")
    return "\n".join(kept)


def _blob(digits: str) -> str | None:
    return digits if digits.strip("0") else None


def _rows_of(patch: str) -> Iterator[_Row]:
    section = old = new = 0
    for text in patch.split("\n")[:-1]:
        if header := _HEADER.match(text):
            section, old, new = section + 1, int(header[1]) + bool(header[2]), int(header[3]) + bool(header[4])
        elif text[0] != "\\":
            yield _Row(section, old, new, text)
            old, new = old + (text[0] != "+"), new + (text[0] != "-")


def _range(start: int, rows: list[_Row], other_sign: str) -> str:
    """An empty range is given by the line before it."""
    count = sum(row.text[0] != other_sign for row in rows)
    return f"{start if count else start - 1},{count}"
