"""Mutants of JavaScript: a comparison flipped, a returned value or a number replaced."""

from collections.abc import Iterator

from gatelab.languages.analysis import Alteration
from gatelab.languages.javascript.syntax import Node, code_in, last_line_of, line_of, parse, text_of, walk
from gatelab.languages.python.mutants.counterexamples import COMPARISON_FLIP, COUNTEREXAMPLES, RETURN_VALUE
from gatelab.languages.text.hunks import Cut, with_cuts

_FLIPPED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "==", "===": "!==", "!==": "==="}
_OTHER_VALUE = {"true": "false", "false": "true", "null": "", "undefined": ""}


def alterations_in(path: str, data: bytes, spans: list[tuple[int, int]]) -> Iterator[Alteration]:
    if not (tree := parse(path, data)):
        return
    for top in walk(tree):
        for operator, node, replacement in _replacements(top):
            if any(start <= node.start_byte < end for start, end in spans):
                altered = with_cuts(data, [Cut(node.start_byte, node.end_byte, replacement.encode())])
                lines = (side.split(b"\n")[line_of(node) - 1].decode(errors="replace") for side in (data, altered))
                before, after = map(str.strip, lines)
                position = line_of(node), node.start_point[1], last_line_of(node), node.end_point[1]
                texts = operator, replacement, before, after
                yield Alteration({path: altered}, path, position, *texts, operator in COUNTEREXAMPLES)


def _replacements(node: Node) -> Iterator[tuple[str, Node, str]]:
    operator = node.child_by_field_name("operator") if node.type == "binary_expression" else None
    if operator and operator.type in _FLIPPED:
        yield COMPARISON_FLIP, operator, _FLIPPED[operator.type]
    if node.type == "number" and node.parent and node.parent.type != "return_statement":
        yield "number", node, f"({text_of(node)} + 1)"
    if node.type != "return_statement":
        return
    for value in code_in(node):
        other = f"{text_of(value)} + 1" if value.type == "number" else _OTHER_VALUE.get(text_of(value), " undefined")
        if other:
            yield RETURN_VALUE, value, other
