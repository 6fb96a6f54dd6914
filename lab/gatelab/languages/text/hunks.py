"""One changed file as hunks of lines."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate

from gatelab.git.plumbing import FileChange, Git, as_text
from gatelab.languages.javascript.syntax import FUNCTIONS, Node, parse, text_of
from gatelab.languages.text.harmless import harmless_class
from gatelab.model.change import Harmless

_HEADER = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_MOST_PARSED_BYTES = 10 << 20  # of one file, which is parsed again for each hunk


@dataclass(frozen=True)
class Cut:
    """Bytes of a file at head, and what to put in their place."""

    start: int
    end: int
    replacement: bytes


@dataclass(frozen=True, eq=False)
class TextHunk:
    cut: Cut  # that undoes it
    line: int  # a deletion is placed on the line before it
    end_line: int
    before: str
    after: str
    symbol: str
    harmless: Harmless | None


def with_cuts(data: bytes, cuts: Iterable[Cut]) -> bytes:
    for cut in sorted(cuts, key=lambda cut: (cut.start, cut.end), reverse=True):
        data = data[: cut.start] + cut.replacement + data[cut.end :]
    return data


class TextFile:
    """A missing side is empty. A binary file has no hunks."""

    def __init__(self, git: Git, change: FileChange) -> None:
        self.change, self.path = change, change.path
        self.before, self.after = (git.read([blob])[0] if blob else b"" for blob in (change.old_blob, change.blob))
        self.tree = parse(self.path, self.after)
        old_starts, starts = _line_starts(self.before), _line_starts(self.after)
        ranges = self._ranges(git, len(old_starts) - 1, len(starts) - 1)
        whole = harmless_class(self.path, self.before, self.after)
        self.may_parse_each_hunk = len(ranges) > 1 and len(ranges) * len(self.after) <= _MOST_PARSED_BYTES
        self.hunks = []
        for old_first, old_count, first, count in ranges:
            old = self.before[old_starts[old_first] : old_starts[old_first + old_count]]
            cut = Cut(starts[first], starts[first + count], old)
            harmless = whole
            if not whole and self.may_parse_each_hunk:
                harmless = harmless_class(self.path, with_cuts(self.after, [cut]), self.after)
            line, new = max(first + bool(count), 1), self.after[cut.start : cut.end]
            texts, symbol = (as_text(old), as_text(new)), self.symbol_at(cut.end - len(new.lstrip()))
            self.hunks.append(TextHunk(cut, line, max(first + count, line), *texts, symbol, harmless))

    def symbol_at(self, offset: int) -> str:
        """The named functions and classes around a place."""
        names, node = [], self.tree and self.tree.descendant_for_byte_range(offset, offset + 1)
        while node:
            if node.type in FUNCTIONS or node.type == "class_declaration":
                names.append(_name_of(node))
            node = node.parent
        return ".".join(filter(None, reversed(names)))

    def _ranges(self, git: Git, old_lines: int, lines: int) -> list[tuple[int, int, int, int]]:
        """On each side, the number of lines before the hunk and the number in it."""
        old_blob, blob = self.change.old_blob, self.change.blob
        if b"\0" in self.before or b"\0" in self.after:
            return []
        if not old_blob or not blob:
            return [(0, old_lines, 0, lines)]
        ranges = []
        for header in _HEADER.findall(git.run("diff", "--unified=0", "--histogram", old_blob, blob)):
            old_first, old_count, first, count = (int(number or 1) for number in header)
            ranges.append((old_first - bool(old_count), old_count, first - bool(count), count))
        return ranges


def _line_starts(data: bytes) -> list[int]:
    """With the end of the file. Like git, it ends lines only at a line feed."""
    starts = [0, *accumulate(len(line) + 1 for line in data.split(b"\n")[:-1])]
    return starts if starts[-1] == len(data) else [*starts, len(data)]


def _name_of(node: Node) -> str:
    holder = node.parent if node.parent and node.parent.type in ("variable_declarator", "pair") else node
    return text_of(holder.child_by_field_name("name") or holder.child_by_field_name("key"))[:100]
