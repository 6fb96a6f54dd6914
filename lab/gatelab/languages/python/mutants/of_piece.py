"""The mutants that count as a piece's own."""

from gatelab.languages.python.align import Splice
from gatelab.languages.python.expressions import unchanged_spans
from gatelab.languages.python.mutants.generate import Mutation, mutations_in
from gatelab.languages.python.pieces import Piece
from gatelab.model.change import ChangeKind


def mutations_of(piece: Piece) -> list[Mutation]:
    file, node, splice = piece.file, piece.node, piece.part
    if piece.kind is ChangeKind.DEFAULT and isinstance(splice, Splice) and file:
        low, high = file.after.span(node)  # type: ignore[arg-type]
        return [m for m in mutations_in(file.after, splice.after) if low <= m.edit.start and m.edit.end <= high]
    if file is None or node not in file.after.parents or node is None or not isinstance(splice, Splice):
        return []
    old = unchanged_spans(file.after, node, splice)
    mutations = mutations_in(file.after, [node])
    return [m for m in mutations if not any(low <= m.edit.start and m.edit.end <= high for low, high in old)]
