"""A high-risk claim's counterexamples in JavaScript: a comparison flipped, a returned value replaced."""

from collections.abc import Collection, Iterator, Sequence

from gatelab.evidence.commands.trials import Trials
from gatelab.languages.javascript.syntax import Node, code_in, last_line_of, line_of, text_of, walk
from gatelab.languages.python.mutants.counterexamples import COMPARISON_FLIP, RETURN_VALUE
from gatelab.languages.text.hunks import Cut, with_cuts
from gatelab.languages.text.pieces import Piece
from gatelab.model.evidence import Mutant

_FLIPPED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "==", "===": "!==", "!==": "==="}
_OTHER_VALUE = {"true": "false", "false": "true", "null": "", "undefined": ""}


def try_counterexamples(
    trials: Trials, pieces: Sequence[Piece], attributed: Collection[int], ids: set[str], most: int
) -> tuple[list[Mutant], int]:
    """Also how many were left untried. Removing each branch is part of undoing the pieces."""
    found: dict[tuple[str, int, str], tuple[int, Node, str]] = {}
    for index in sorted(attributed):
        file, piece = pieces[index].file, pieces[index]
        for top in walk(file.tree) if file and file.tree else ():
            for operator, node, replacement in _alterations(top):
                if any(cut.start <= node.start_byte < cut.end for cut in piece.cuts):
                    found.setdefault((piece.hunk.path, node.start_byte, operator), (index, node, replacement))
    mutants, paths = [], {trials.cases[id_].path for id_ in ids}
    for (path, _, operator), (index, node, replacement) in list(found.items())[:most]:
        file = pieces[index].file
        assert file
        altered = with_cuts(file.after, [Cut(node.start_byte, node.end_byte, replacement.encode())])
        before, after = (
            side.split(b"\n")[line_of(node) - 1].decode(errors="replace") for side in (file.after, altered)
        )
        position = line_of(node), node.start_point[1], last_line_of(node), node.end_point[1]
        detection = trials.attempt({path: altered}, paths).detection(ids)
        texts = replacement, before.strip(), after.strip()
        mutants.append(Mutant(path, position, operator, *texts, detection, change=index, counterexample=True))
    return mutants, len(found) - len(mutants)


def _alterations(node: Node) -> Iterator[tuple[str, Node, str]]:
    operator = node.child_by_field_name("operator") if node.type == "binary_expression" else None
    if operator and operator.type in _FLIPPED:
        yield COMPARISON_FLIP, operator, _FLIPPED[operator.type]
    for value in code_in(node) if node.type == "return_statement" else ():
        other = f"{text_of(value)} + 1" if value.type == "number" else _OTHER_VALUE.get(text_of(value), " undefined")
        if other:
            yield RETURN_VALUE, value, other
