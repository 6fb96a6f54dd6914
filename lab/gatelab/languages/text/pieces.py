"""Splits a task's text hunks into the pieces that are undone one by one."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from gatelab.git.files import Files
from gatelab.languages.javascript.statements import emptied, only_callee, only_defines, whole_nodes
from gatelab.languages.javascript.syntax import Node, code_in, last_line_of, line_of, names_bound, parse, text_of, walk
from gatelab.languages.task_diff import TaskDiff
from gatelab.languages.text.hunks import Cut, TextFile, TextHunk, with_cuts
from gatelab.languages.text.outline import words_in
from gatelab.model.change import Hunk

_MOST_JOINED = 8


@dataclass(eq=False)
class TextPiece:
    hunk: Hunk
    line: int
    end_line: int
    symbol: str
    text: str
    file: TextFile | None = None  # None for a link, a submodule or a file's mode, which are not undone
    cuts: tuple[Cut, ...] = ()  # with none, the file goes back whole
    before: str = ""
    after: str = ""
    callee: str = ""
    # The names of a piece that only brings names in: undoing it could show no more than that they are missing.
    defined: frozenset[str] = frozenset()
    inner: list["TextPiece"] = field(default_factory=list)

    @property
    def is_plainly_behaviour(self) -> bool:
        """New code, or another number or truth value. Any other edit may be a refactor."""
        before, after = (re.sub(r"\b(\d[\d_.]*|true|false)\b|\s+", "", side) for side in (self.before, self.after))
        return bool(self.cuts and self.after) and (not before or before == after)

    @property
    def new_words(self) -> frozenset[str]:
        is_new_file = self.file and (not self.file.change.old_blob or not self.cuts)
        name = PurePosixPath(self.hunk.path).stem if is_new_file else ""
        return words_in(f"{self.after} {name}") - words_in(self.before)


def pieces_of(diff: TaskDiff) -> list[TextPiece]:
    """Each after the pieces that lie inside it."""
    files = diff.text_files
    removed = _squeezed("\n".join(hunk.before for file in files.values() for hunk in file.hunks))
    pieces = []
    for change in diff.data:
        file = files.get(change)
        if (whole := diff.hunk_of.get(change)) and whole.needs_claim:
            is_only_a_mode = change.old_blob == change.blob and change.path == change.old_path
            pieces.append(TextPiece(whole, 1, 1, "", change.path, None if is_only_a_mode else file))
        if file is None:
            continue
        for group in _joined(file):
            for hunk in group:
                outer = _outer(file, diff.hunk_of[hunk], hunk, group)
                pieces += [*_inner(file, outer, hunk, removed), outer]
    return pieces


def without(pieces: Iterable[TextPiece]) -> Files:
    """The files to write over head, to undo these pieces."""
    cuts: dict[TextFile, set[Cut]] = {}
    files: dict[str, bytes | None] = {}
    for piece in pieces:
        if file := piece.file:
            if piece.cuts and piece.cuts != (Cut(0, len(file.after), b""),):
                cuts.setdefault(file, set()).update(piece.cuts)
            else:
                files |= {file.path: None, file.change.old_path: file.before if file.change.old_blob else None}
    return {**{file.path: with_cuts(file.after, its) for file, its in cuts.items()}, **files}


def _joined(file: TextFile) -> Iterator[list[TextHunk]]:
    """A hunk that opens a block is undone with the one that closes it."""

    def parses(group: list[TextHunk]) -> bool:
        tree = parse(file.path, with_cuts(file.after, [hunk.cut for hunk in group]))
        return not tree or not tree.has_error

    hunks = [hunk for hunk in file.hunks if not hunk.harmless]
    is_sound = file.tree is not None and not file.tree.has_error
    while hunks:
        sizes = range(1, _MOST_JOINED + 1) if is_sound and file.may_parse_each_hunk else ()
        size = next((size for size in sizes if parses(hunks[:size])), 1)
        yield hunks[:size]
        hunks = hunks[size:]


def _outer(file: TextFile, record: Hunk, hunk: TextHunk, group: list[TextHunk]) -> TextPiece:
    statements = whole_nodes(file, hunk.cut)
    is_new_file, callee, old = not file.change.old_blob, only_callee(statements), parse(file.path, hunk.cut.replacement)
    # A call to a logger is only that if it does not stand in the place of other code.
    old_callee = only_callee(code_in(old)) if old and code_in(old) else callee
    is_same_kind = len(group) == 1 and old_callee.rpartition(".")[0] == callee.rpartition(".")[0]
    defines = len(group) == 1 and not hunk.before and all(map(only_defines, statements))
    return TextPiece(
        record,
        hunk.line,
        hunk.end_line,
        "" if is_new_file else hunk.symbol,
        file.path if is_new_file or not file.change.blob else _first_line(hunk.after) or _first_line(hunk.before),
        file,
        tuple(each.cut for each in group),
        "".join(each.before for each in group),
        "".join(each.after for each in group),
        callee=callee if is_same_kind else "",
        defined=frozenset(name for statement in statements if defines for name in names_bound(statement)),
    )


def _inner(file: TextFile, outer: TextPiece, hunk: TextHunk, removed: str) -> list[TextPiece]:
    """New functions, branches and calls, each emptied by itself, so that none can hide in a hunk that tests need."""
    found: list[tuple[Node, TextPiece]] = []
    for node in (node for top in whole_nodes(file, hunk.cut) for node in walk(top)):
        removal = emptied(node, hunk.cut.start)
        if removal and _squeezed(text_of(node)) not in removed:
            cut, statements = removal
            text, symbol = text_of(node), file.symbol_at(node.start_byte)
            place = line_of(node), last_line_of(node), symbol
            piece = TextPiece(outer.hunk, *place, _first_line(text), file, (cut,), "", text, only_callee(statements))
            found.append((node, piece))
    around: list[tuple[Node, TextPiece]] = []
    for node, piece in found:
        while around and around[-1][0].end_byte <= node.start_byte:
            around.pop()
        for holder in (outer, *(each for _, each in around)):
            holder.inner.append(piece)
        around.append((node, piece))
    if found and not file.change.old_blob:
        outer.defined = frozenset([PurePosixPath(file.path).stem])
    return [piece for _, piece in reversed(found)]


def _first_line(text: str) -> str:
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    code = (line for line in lines if not line.startswith(("//", "/*", "*", "# ")) and re.search(r"\w", line))
    return next(code, lines[0] if lines else "")[:120]


def _squeezed(text: str) -> str:
    return "".join(text.split())
