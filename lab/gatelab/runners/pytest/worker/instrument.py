"""Adds markers to a module's syntax tree, keeping its line numbers."""

from __future__ import annotations

import ast

from .probes import MARK_IF, MARKS


def instrument(source: bytes, path: str, sites: dict[tuple[str, int, int], int]) -> ast.Module:
    tree = ast.parse(source, path)
    has_branches = any(kind != "statement" for kind, _, _ in sites)
    if has_branches:
        _mark_branches(tree, sites)
    _mark_statements(tree, sites)
    return tree


def _mark_statements(node: ast.AST, sites: dict[tuple[str, int, int], int]) -> None:
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        block = getattr(node, field, None)
        if not isinstance(block, list):
            continue
        marked: list[ast.AST] = []
        for child in block:
            _mark_statements(child, sites)
            if isinstance(child, ast.stmt):
                mark = sites.get(("statement", child.lineno, child.col_offset))
                if mark is not None:
                    target = ast.Subscript(ast.Name(MARKS, ast.Load()), ast.Constant(mark), ast.Store())
                    assignment = ast.Assign([target], ast.Constant(1))
                    marked.append(ast.fix_missing_locations(ast.copy_location(assignment, child)))
            marked.append(child)
        block[:] = marked


def _mark_branches(tree: ast.AST, sites: dict[tuple[str, int, int], int]) -> None:
    def mark_if(mark: int, value: ast.expr) -> ast.expr:
        return ast.Call(ast.Name(MARK_IF, ast.Load()), [ast.Constant(mark), value], [])

    def marked(node: ast.expr, *kinds: str) -> ast.expr:
        for kind in kinds:
            mark = sites.get((kind, node.lineno, node.col_offset))
            if mark is None:
                continue
            if kind == "arm":
                wrapper: ast.expr = ast.BoolOp(ast.And(), [mark_if(mark, ast.Constant(True)), node])
            elif kind == "truthy":
                wrapper = mark_if(mark, ast.UnaryOp(ast.Not(), ast.UnaryOp(ast.Not(), node)))
            else:
                wrapper = mark_if(mark, node)
            return ast.fix_missing_locations(ast.copy_location(wrapper, node))
        return node

    for node in list(ast.walk(tree)):
        if isinstance(node, ast.IfExp):
            node.body, node.orelse = marked(node.body, "arm"), marked(node.orelse, "arm")
        elif isinstance(node, ast.BoolOp) and isinstance(node.op, ast.Or):
            node.values = [marked(value, "truthy", "true") for value in node.values]
