"""mutmut's operators, applied to one statement or expression. The only module that imports mutmut or libcst."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields
from functools import cache
from itertools import accumulate
from typing import Any

import libcst as cst
from libcst.metadata import MetadataWrapper, WhitespaceInclusivePositionProvider

from gatelab.languages.python.mutants.light_matchers import light_matchers
from gatelab.languages.python.source import split_lines

with light_matchers():
    from mutmut.mutation.mutators import mutation_operators, operator_keywords, operator_swap_op

# mutmut offers these two every node, and they take long to decline.
_NARROWED: dict[object, tuple[type, ...]] = {
    operator_keywords: (cst.Is, cst.IsNot, cst.In, cst.NotIn, cst.Break, cst.Continue),
    operator_swap_op: (
        cst.BinaryOperation,
        cst.UnaryOperation,
        cst.BooleanOperation,
        cst.ComparisonTarget,
        cst.AugAssign,
    ),
}
_LAYOUT_FIELDS = (
    "whitespace",
    "lpar",
    "rpar",
    "comma",
    "semicolon",
    "lines",
    "header",
    "footer",
    "annotation",
)


def mutations_of(code: str) -> Iterator[tuple[str, int, int, str]]:
    """Each operator's name, the span of the code that it replaces, and the replacement."""
    try:
        module = cst.parse_module(code)
    except cst.ParserSyntaxError:
        return
    found = [
        (name, node, mutated)
        for node in _walk(module)
        for name, operator in _operators_for(type(node))
        for mutated in operator(node)
    ]
    if not found:
        return
    positions = MetadataWrapper(module, unsafe_skip_copy=True).resolve(WhitespaceInclusivePositionProvider)
    line_starts = [0, *accumulate(map(len, split_lines(code)))]
    for name, node, mutated in found:
        start, end = (line_starts[at.line - 1] + at.column for at in (positions[node].start, positions[node].end))
        yield name, start, end, module.code_for_node(mutated)


def lines_marked_no_mutate(path: str, text: str) -> set[int]:
    if "no mutate" not in text:
        return set()
    from mutmut.mutation.pragma_handling import PragmaVisitor

    visitor = PragmaVisitor(path)
    MetadataWrapper(cst.parse_module(text), unsafe_skip_copy=True).visit(visitor)
    return visitor.no_mutate_lines | visitor.ignore_node_lines


@cache
def _operators_for(kind: type) -> list[tuple[str, Callable[[Any], Iterable[cst.CSTNode]]]]:
    return [
        (name, operator)
        for base, name, operator in mutation_operators
        if issubclass(kind, _NARROWED.get(operator, base))
    ]


@cache
def _code_fields(kind: type) -> list[str]:
    return [field.name for field in fields(kind) if not any(word in field.name for word in _LAYOUT_FIELDS)]


def _walk(root: cst.CSTNode) -> Iterator[cst.CSTNode]:
    """libcst's own visitors rebuild every node that they pass."""
    pending: list[object] = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, tuple | list):
            pending += reversed(node)
        elif hasattr(type(node), "_codegen") and not _is_never_mutated(node):
            assert isinstance(node, cst.CSTNode)
            yield node
            pending += (getattr(node, name) for name in reversed(_code_fields(type(node))))


def _is_never_mutated(node: object) -> bool:
    return type(node) is cst.Call and type(node.func) is cst.Name and node.func.value in ("len", "isinstance")
