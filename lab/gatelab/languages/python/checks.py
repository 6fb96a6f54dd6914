"""The assertions and rows of a Python test."""

import ast
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from gatelab.languages.checks import ROUNDING, Check
from gatelab.languages.python.nodes import names_used
from gatelab.languages.python.shape import shape
from gatelab.languages.python.source import Function, SourceFile, last_name, names_bound

_ASSERTING_CALL = re.compile(r"assert\w*|raises|warns")
_CLOSENESS = re.compile(r"approx|isclose|allclose|assert_allclose|assertAlmostEqual")
_ANY_ERROR = {"Exception", "BaseException"}


def checks_of(source: SourceFile, function: Function) -> list[Check]:
    """Those that can't fail are left out."""
    return [*(check for node in ast.walk(function) for check in _assertions(node)), *_rows(source, function)]


def is_always_true(test: ast.expr) -> bool:
    match test:
        case ast.Constant(value):
            return bool(value)
        case ast.Tuple([_, *_]):
            return True
        case ast.BoolOp(ast.Or(), values):
            return any(map(is_always_true, values))
        case ast.Compare(left, [ast.Eq() | ast.Is()], [right]):
            return shape(left) == shape(right) and not any(isinstance(n, ast.Call) for n in ast.walk(left))
    return False


def _assertions(node: ast.AST) -> Iterator[Check]:
    match node:
        case ast.Assert(ast.BoolOp(ast.And(), parts)):
            yield from (check for part in parts for check in _assertions(ast.copy_location(ast.Assert(part), node)))
        case ast.Assert(
            ast.Compare(
                ast.Call(ast.Name("abs"), [ast.BinOp(a, ast.Sub(), b)]),
                [ast.Lt() | ast.LtE()],
                [ast.Constant(float(most) | int(most))],
            )
        ):
            yield replace(_check("equal", [a, b], node, ast.unparse(node)), tolerance=most)
        case ast.Assert(test) if not is_always_true(test):
            yield _check(*_relation(test), node, ast.unparse(node))
        case ast.With(items, body) | ast.AsyncWith(items, body):
            for call in (item.context_expr for item in items):
                if isinstance(call, ast.Call) and _ASSERTING_CALL.fullmatch(last_name(call)) and call.args:
                    subject = getattr(body[-1], "value", None) or body[-1]
                    verb = "any error" if last_name(call.args[0]) in _ANY_ERROR else "raises"
                    text = f"with {ast.unparse(call)}: {ast.unparse(body[-1])}"
                    yield _check(verb, [subject, ast.Constant(ast.unparse(call.args[0]))], node, text)
        case ast.Expr(ast.Call(function, arguments) as call) if _ASSERTING_CALL.fullmatch(name := last_name(call)):
            if name == "assertTrue" and arguments:
                yield from _assertions(ast.copy_location(ast.Assert(arguments[0]), node))
            elif name.startswith("assert_") and isinstance(function, ast.Attribute):  # on a mock
                yield _check(name, [function.value, *arguments], node, ast.unparse(node))
            else:
                verb = "equal" if name in ("assertIs", "assertIsNone") else name
                yield _check(verb, arguments[:2], node, ast.unparse(node))


def _relation(test: ast.expr) -> tuple[str, list[ast.expr]]:
    match test:
        case ast.Compare(left, [ast.Eq() | ast.Is()], [right]):
            return "equal", [left, right]
        case ast.Compare(left, [ast.IsNot()], [ast.Constant(None)]) | ast.UnaryOp(ast.Not(), left):
            return "ok", [left]
        case ast.Compare(left, _, others):
            return "compares", [left, *others]
        case ast.Call(_, arguments) if _CLOSENESS.fullmatch(last_name(test)):
            return "equal", arguments[:2]
        case ast.Call(ast.Name("isinstance"), arguments) | ast.BoolOp(_, arguments):
            return "compares", arguments
    return "ok", [test]


def _check(verb: str, operands: Iterable[ast.AST], node: ast.stmt, text: str) -> Check:
    near = [n for n in ast.walk(node) if isinstance(n, ast.Call) and _CLOSENESS.fullmatch(last_name(n))]
    bare = (each.args[0] if isinstance(each, ast.Call) and each in near and each.args else each for each in operands)
    lines = node.lineno, node.end_lineno or node.lineno
    return Check.of(verb, [*map(ast.unparse, bare)], text, lines, max(map(_tolerance, near), default=0))


def _tolerance(call: ast.Call) -> float:
    given = [ROUNDING]
    for keyword in call.keywords:
        with suppress(ValueError, TypeError):
            value = float(ast.literal_eval(keyword.value))
            given.append(10**-value if keyword.arg == "places" else value)
    return max(given)


def _rows(source: SourceFile, function: Function) -> Iterator[Check]:
    """Of its parameter tables and loops, and of the module's tables that those name."""
    feeds: list[ast.AST] = [node.iter for node in ast.walk(function) if isinstance(node, ast.For | ast.comprehension)]
    tables = (each for each in function.decorator_list if last_name(each) == "parametrize")
    feeds += [part for each in tables if isinstance(each, ast.Call) for part in each.args[1:2]]
    named = names_used(*feeds)
    assigned = (node for node in source.tree.body if isinstance(node, ast.Assign | ast.AnnAssign))
    feeds += [node.value for node in assigned if node.value and names_bound(node) & named]
    for row in (row for feed in feeds for row in getattr(feed, "elts", ())):
        values = getattr(row, "elts", None) or getattr(row, "args", None) or getattr(row, "values", None)
        texts = [*map(ast.unparse, values if isinstance(values, list) else [row])]
        yield Check.of_row(texts, ast.unparse(row), (row.lineno, row.end_lineno))
