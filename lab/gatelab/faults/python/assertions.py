"""The assertions in a test, in pytest's and unittest's styles, and weaker things to put in their place."""

import ast
import re
import textwrap

from gatelab.faults.editing import Assertion, Replacement, Weakening
from gatelab.languages.python.nodes import names_used
from gatelab.languages.python.source import SourceFile, last_name

_EXPECTS = re.compile(r"raises|warns|deprecated_call|assert(Raises|Warns|Logs|NoLogs)\w*")
_IGNORE_ERRORS = '__import__("contextlib").suppress(Exception)'
_IGNORE_WARNINGS = '__import__("warnings").catch_warnings(action="ignore")'
# With pytest, and with unittest.
_FORMS = {
    Weakening.TRUTH: ("{0}", "self.assertTrue({0})"),
    Weakening.PRESENCE: ("{0} is not None", "self.assertIsNotNone({0})"),
    Weakening.SELF_COMPARISON: ("repr({0}) == repr({0})", "self.assertEqual(repr({0}), repr({0}))"),
    Weakening.TYPE_ONLY: ("isinstance({0}, type({1}))", "self.assertIsInstance({0}, type({1}))"),
}


def assertion_of(source: SourceFile, node: ast.stmt) -> Assertion:
    swallowed = f"try:\n{textwrap.indent(ast.unparse(node), '    ')}\nexcept BaseException:\n    pass"
    forms = {how: edit for how, both in _FORMS.items() if (edit := _about_actual(source, node, *both))}
    forms[Weakening.STRIPPED] = _stripped(source, node)
    forms[Weakening.SWALLOWED] = _block(source, node, swallowed)
    forms[Weakening.REMOVED] = *source.span(node), "pass"
    return Assertion(source.segment(node), forms, _is_truth_test(node))


def is_assertion(node: ast.AST) -> bool:
    match node:
        case ast.With():
            return bool(_expectation(node))
        case ast.Expr(ast.Call() as call):
            return last_name(call).startswith("assert") or last_name(call) in ("raises", "fail")
    return isinstance(node, ast.Assert)


def _is_truth_test(node: ast.stmt) -> bool:
    is_call = isinstance(node, ast.Expr) and last_name(node.value) in ("assertTrue", "assertFalse")
    return is_call or (isinstance(node, ast.Assert) and not isinstance(node.test, ast.Compare))


def _stripped(source: SourceFile, node: ast.stmt) -> Replacement:
    if isinstance(node, ast.With) and (item := _expectation(node)):
        is_error = "aises" in last_name(item.context_expr)
        end = source.span(item.optional_vars or item.context_expr)[1]
        return source.span(item.context_expr)[0], end, _IGNORE_ERRORS if is_error else _IGNORE_WARNINGS
    call = node.value if isinstance(node, ast.Expr) else None
    if isinstance(call, ast.Call) and _EXPECTS.fullmatch(last_name(call)) and len(call.args) > 1:
        function, *arguments = call.args[2 if "Regex" in last_name(call) else 1 :]
        return _block(source, node, f"with {_IGNORE_ERRORS}:\n    {ast.unparse(ast.Call(function, arguments, []))}")
    # What `with ... as caught` bound goes with it.
    blocks = (n for f in source.functions_around(node)[:1] for n in ast.walk(f) if isinstance(n, ast.With))
    caught = {last_name(item.optional_vars) for n in blocks if (item := _expectation(n)) and item.optional_vars}
    kept = [part for part in _operands(node) if _has_effect(part) and not caught & names_used(part)]
    texts = (f"({ast.unparse(part)})" if isinstance(part, ast.NamedExpr) else ast.unparse(part) for part in kept)
    return *source.span(node), "; ".join(texts) or "pass"


def _block(source: SourceFile, node: ast.stmt, text: str) -> Replacement:
    indent = source.indent_of(node)
    return *source.span(node), text.replace("\n", f"\n{indent}")


def _about_actual(source: SourceFile, node: ast.stmt, for_pytest: str, for_unittest: str) -> Replacement | None:
    operands = _operands(node)
    is_equality = (isinstance(node, ast.Assert) and isinstance(node.test, ast.Compare)) or (
        isinstance(node, ast.Expr) and "Equal" in last_name(node.value)
    )
    if not is_equality or len(operands) < 2:
        return None
    actual, expected = sorted(operands[:2], key=lambda part: (not _has_effect(part), _is_expected(part)))
    if isinstance(expected, ast.Constant) and isinstance(expected.value, bool):
        return None  # a truth test already
    texts = (
        ast.unparse(p) if isinstance(p, ast.Name | ast.Call) else f"({ast.unparse(p)})" for p in (actual, expected)
    )
    return *source.span(node), (f"assert {for_pytest}" if isinstance(node, ast.Assert) else for_unittest).format(*texts)


def _expectation(node: ast.With) -> ast.withitem | None:
    return next((item for item in node.items if _EXPECTS.fullmatch(last_name(item.context_expr))), None)


def _operands(node: ast.stmt) -> list[ast.expr]:
    match node:
        case ast.Assert(ast.Compare(left, _, others)):
            return [left, *others]
        case ast.Assert(test):
            return [test]
        case ast.Expr(ast.Call(_, arguments)):
            return [argument for argument in arguments if not isinstance(argument, ast.Starred)]
    return []


def _has_effect(node: ast.expr) -> bool:
    kinds = ast.Call | ast.Attribute | ast.Subscript | ast.BinOp | ast.Compare | ast.Await
    return last_name(node) != "approx" and any(isinstance(part, kinds) for part in ast.walk(node))


def _is_expected(node: ast.expr) -> bool:
    return not isinstance(node, ast.Name | ast.Call | ast.Attribute | ast.Subscript) or "expect" in last_name(node)
