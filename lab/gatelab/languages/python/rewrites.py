"""Rewrites that are known to keep behaviour. Two pieces of code are equal if these give them one form."""

import ast
import pickle
import re
import string
from collections.abc import Hashable, Sequence
from typing import Any

from gatelab.languages.python.shape import acts_at_run_time, shape
from gatelab.languages.python.source import BLOCK_FIELDS, Function, is_filler

_PERCENT_FIELD = re.compile(r"(%.)", re.DOTALL)
_OPPOSITES: dict[type, type[ast.cmpop]] = {
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
}


def are_equal(before: Sequence[ast.AST], after: Sequence[ast.AST], header_only: bool = False) -> bool:
    return _canonical(before, header_only) == _canonical(after, header_only)


def _canonical(nodes: Sequence[ast.AST], header_only: bool) -> Hashable:
    copies = pickle.loads(pickle.dumps(nodes))  # several times faster than `deepcopy`
    rewritten: list[Any] = [_Rewriter().visit(node) for node in copies]
    return shape(rewritten[0], header_only=True) if header_only else shape(_flatten(rewritten))


def _flatten(block: list[ast.stmt]) -> list[ast.stmt]:
    """An `else` after a branch that always leaves is the same as no `else`."""
    flat: list[ast.stmt] = []
    for node in block:
        flat.append(node)
        if isinstance(node, ast.If) and node.orelse and _always_leaves(node.body):
            flat += _flatten(node.orelse)
            node.orelse = []
    return flat


def _always_leaves(block: list[ast.stmt]) -> bool:
    return bool(block) and isinstance(block[-1], ast.Return | ast.Raise | ast.Continue | ast.Break)


class _Rewriter(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> ast.AST:
        self.generic_visit(node)
        for field in BLOCK_FIELDS:
            if isinstance(block := getattr(node, field, None), list):
                setattr(
                    node, field, _flatten([child for child in block if not is_filler(child) or acts_at_run_time(child)])
                )
        if isinstance(node, Function) and node.body and shape(node.body[-1]) == shape(ast.Return(None)):
            node.body.pop()
        return _rewrite(node) or node


def _rewrite(node: ast.AST) -> ast.AST | None:
    match node:
        case ast.BinOp(
            ast.Constant(str(template)), ast.Mod(), ast.Tuple() | ast.Constant() | ast.JoinedStr() as values
        ):
            return _from_percent(template, values.elts if isinstance(values, ast.Tuple) else [values])
        case ast.Call(ast.Attribute(ast.Constant(str(template)), "format"), arguments, keywords):
            return _from_format(template, arguments, keywords)
        case ast.JoinedStr(parts):
            return _joined(parts)
        case ast.UnaryOp(ast.Not(), ast.Compare(left, [operator], right)) if type(operator) in _OPPOSITES:
            return ast.Compare(left, [_OPPOSITES[type(operator)]()], right)
        case ast.Return(ast.Constant(None)):
            return ast.Return(None)
        case ast.Call(ast.Name("list" | "set" as kind), [ast.GeneratorExp(element, loops)], []):
            return (ast.ListComp if kind == "list" else ast.SetComp)(element, loops)
        case ast.Call(ast.Name("dict"), [], keywords) if all(keyword.arg for keyword in keywords):
            return ast.Dict([ast.Constant(k.arg) for k in keywords], [k.value for k in keywords])
        case ast.Call(ast.Name("list" | "tuple" as kind), [], []):
            return (ast.List if kind == "list" else ast.Tuple)([], ast.Load())
        case ast.Call(ast.Name("set"), [ast.List(elements) | ast.Tuple(elements)], []) if elements:
            return ast.Set(elements)
        case ast.ClassDef(bases=[ast.Name("object")]):
            node.bases = []
        case ast.If(first, [ast.If(second, body, [])], []):
            parts = [p for test in (first, second) for p in _operands_of_and(test)]
            return ast.If(ast.BoolOp(ast.And(), parts), body, [])
    return None


def _operands_of_and(test: ast.expr) -> list[ast.expr]:
    return test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else [test]


def _from_percent(template: str, values: list[ast.expr]) -> ast.AST | None:
    """Only `%s` and `%r`: `%d` truncates a float, and a format field does not."""
    pieces = _PERCENT_FIELD.split(template)
    fields = [piece for piece in pieces[1::2] if piece != "%%"]
    if len(fields) != len(values) or set(fields) - {"%s", "%r"} or any(isinstance(v, ast.Starred) for v in values):
        return None
    remaining = iter(values)
    return _joined(
        [
            ast.FormattedValue(next(remaining), ord(piece[1]), None)
            if index % 2 and piece != "%%"
            else ast.Constant("%" if index % 2 else piece)
            for index, piece in enumerate(pieces)
        ]
    )


def _from_format(template: str, arguments: list[ast.expr], keywords: list[ast.keyword]) -> ast.AST | None:
    values = {str(index): value for index, value in enumerate(arguments)} | {k.arg: k.value for k in keywords}
    parts: list[ast.expr] = []
    used: list[str] = []
    try:
        for literal, name, spec, conversion in string.Formatter().parse(template):
            parts.append(ast.Constant(literal))
            if name is not None:
                used.append(name or str(len(used)))
                if "{" in (spec or "") or isinstance(values[used[-1]], ast.Starred):
                    return None
                flag = ord(conversion) if conversion else -1
                parts.append(ast.FormattedValue(values[used[-1]], flag, ast.Constant(spec) if spec else None))
    except (KeyError, ValueError):
        return None
    is_order_kept = used == list(values) or all(isinstance(v, ast.Name | ast.Constant) for v in values.values())
    return _joined(parts) if is_order_kept and set(used) == set(values) else None


def _joined(parts: Sequence[ast.expr]) -> ast.expr:
    merged: list[ast.expr] = []
    for part in parts:
        if isinstance(part, ast.FormattedValue):
            if part.conversion == ord("s") and part.format_spec is None:
                part.conversion = -1
            merged.append(part)
        elif isinstance(part, ast.Constant) and part.value:
            previous = merged.pop() if merged and isinstance(merged[-1], ast.Constant) else None
            merged.append(ast.Constant(f"{getattr(previous, 'value', '')}{part.value!s}"))
    if any(isinstance(part, ast.FormattedValue) for part in merged):
        return ast.JoinedStr(merged)
    return merged[0] if merged else ast.Constant("")
