"""The mutants that count as a piece's own: those of the parts that the task wrote."""

import ast
from collections.abc import Iterator

from gatelab.languages.python.align import Splice
from gatelab.languages.python.counterparts import paired_parts
from gatelab.languages.python.mutants.generate import Mutation, mutations_in
from gatelab.languages.python.pieces import Piece
from gatelab.languages.python.shape import shape
from gatelab.languages.python.source import Edit, Function, defaults_of, placed_nodes
from gatelab.model.change import ChangeKind

_COMPOUND = ast.Call | ast.BinOp | ast.BoolOp | ast.Compare | ast.IfExp | ast.Subscript | ast.JoinedStr | ast.Lambda


def mutations_of(piece: Piece) -> list[Mutation]:
    file, node, splice = piece.file, piece.node, piece.part
    if file is None or node is None or not isinstance(splice, Splice):
        return []
    if piece.kind is ChangeKind.DEFAULT:
        low, high = file.after.span(node)  # type: ignore[arg-type]
        return [m for m in mutations_in(file.after, splice.after) if low <= m.edit.start and m.edit.end <= high]
    if node not in file.after.parents or piece.is_carried or piece.kind in (ChangeKind.REMOVAL, ChangeKind.TEST_SWITCH):
        return []
    placed = set(placed_nodes(node))
    old = [
        (file.after.span(first)[0], file.after.span(last)[1])
        for first, last in _unchanged_parts(piece, node, splice)
        if isinstance(first, ast.expr | ast.keyword) and isinstance(last, ast.expr | ast.keyword) and first in placed
    ]
    return [m for m in mutations_in(file.after, [node]) if not any(_is_within(m.edit, *span) for span in old)]


def _unchanged_parts(piece: Piece, node: ast.AST, splice: Splice) -> Iterator[tuple[ast.AST, ast.AST]]:
    """Each one's first and last node. A name or a literal is old only in its old place."""
    before = splice.before[0] if splice.header_only else piece.counterpart
    if isinstance(before, Function) and isinstance(node, Function):
        was = defaults_of(before)
        yield from ((d, d) for name, d in defaults_of(node).items() if name in was and shape(was[name]) == shape(d))
    for old, new, slot, _ in paired_parts(before, node) if before else ():
        is_keyed = isinstance(slot.holder, ast.Dict | ast.arguments)
        if new and not is_keyed and shape(old) == shape(new):
            yield new, new
    olds = list(splice.walk(splice.before))
    known = {shape(part) for part in olds if isinstance(part, _COMPOUND)}
    known |= {shape(list(entry)) for part in olds for entry in _entries(part)}
    for part in placed_nodes(node) if known else ():
        # A whole old expression in a new role, such as a condition that is now returned, is the task's to test.
        if isinstance(part, _COMPOUND) and shape(part) in known and part not in ast.iter_child_nodes(node):
            yield part, part
        yield from ((key, value) for key, value in _entries(part) if key and shape([key, value]) in known)


def _entries(node: ast.AST) -> list[tuple[ast.expr | None, ast.expr]]:
    return list(zip(node.keys, node.values, strict=True)) if isinstance(node, ast.Dict) else []


def _is_within(edit: Edit, low: int, high: int) -> bool:
    """An edit that drops an argument takes a comma and white space with it."""
    text = edit.original
    start = edit.start + len(text) - len(text.lstrip(", \t\r\n"))
    end = edit.start + len(text.rstrip(", \t\r\n"))
    return low <= start <= high and end <= high
