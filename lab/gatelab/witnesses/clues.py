"""Reads from the changed code which values are worth trying."""

import ast
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gatelab.languages.python.source import is_filler

_TRUNCATES = re.compile(r"%[di]\b|\b(int|round|floor|ceil)\(")
_MOST_NUMBERS, _MOST_STRINGS = 20, 24


class Clues(NamedTuple):
    numbers: list[float]
    strings: list[str]
    optional_keys: list[str]  # that it looks up with `get` or `in`
    truncates: bool  # so that it expects fractions, though the tests pass whole numbers


def clues_in(code: Iterable[ast.AST]) -> Clues:
    """The first trees count for most."""
    trees = list(code)
    nodes = [node for tree in trees for node in ast.walk(tree)]
    prose = {node.value for node in nodes if isinstance(node, ast.Expr) and is_filler(node)}
    constants = [value for node in nodes if node not in prose for value in _constants(node)]
    numbers = dict.fromkeys(c for c in constants if isinstance(c, int | float) and abs(c) < 2**62)
    strings = dict.fromkeys(c for c in constants if isinstance(c, str) and 0 < len(c) < 30 and c.isascii())
    return Clues(
        list(numbers)[:_MOST_NUMBERS],
        list(strings)[:_MOST_STRINGS],
        [key for node in nodes if (key := _optional_key(node)) in strings],
        any(_TRUNCATES.search(ast.unparse(tree)) for tree in trees),
    )


def _constants(node: ast.AST) -> Iterator[object]:
    """With products of literals worked out, as in `5 * 1024 * 1024`."""
    if isinstance(node, ast.Constant) and not isinstance(node.value, bool):
        yield node.value
    elif isinstance(node, ast.BinOp) and (value := _folded(node)):
        yield value


def _folded(node: ast.expr) -> int:
    match node:
        case ast.BinOp(left, ast.Mult(), right):
            return _folded(left) * _folded(right)
        case ast.BinOp(left, ast.Pow(), right):
            return int(_folded(left) ** _folded(right)) if 0 < _folded(right) < 100 else 0
        case ast.Constant(int(value)):
            return value
    return 0


def _optional_key(node: ast.AST) -> str:
    match node:
        case ast.Call(ast.Attribute(_, "get" | "setdefault"), [ast.Constant(str(key)), *_]):
            return key
        case ast.Compare(ast.Constant(str(key)), [ast.In() | ast.NotIn()]):
            return key
    return ""
