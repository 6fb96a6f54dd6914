"""A literal that is given a name, or a name that is replaced by its literal."""

import ast
import copy
from typing import cast

from gatelab.languages.python.source import names_bound


def with_constants_inlined(tree: ast.Module, other: ast.Module) -> ast.Module:
    """A copy in which constants that only this side has are replaced by their values."""
    elsewhere = {_name(node) for node in ast.walk(other)}
    stores = [_name(node) for node in ast.walk(tree) if not isinstance(getattr(node, "ctx", None), ast.Load)]
    values: dict[tuple[bool, str], ast.expr] = {}
    owners: list[ast.Module | ast.ClassDef] = [tree, *(node for node in tree.body if isinstance(node, ast.ClassDef))]
    for owner in owners:
        for node in (node for node in owner.body if isinstance(node, ast.Assign | ast.AnnAssign)):
            for name in names_bound(node) - elsewhere:
                # A subclass could override any other class attribute.
                is_fixed = name.isupper() if owner is tree else name.startswith("__") and not name.endswith("__")
                if is_fixed and isinstance(node.value, ast.Constant) and stores.count(name) == 1:
                    values[owner is tree, name] = node.value
    read = {_name(node) for node in ast.walk(tree) if isinstance(getattr(node, "ctx", None), ast.Load)}
    values = {key: value for key, value in values.items() if key[1] in read}
    return cast(ast.Module, _Inliner(values).visit(copy.deepcopy(tree))) if values else tree


def _name(node: ast.AST) -> str:
    return str(
        getattr(node, "id", None)
        or getattr(node, "attr", None)
        or getattr(node, "arg", None)
        or getattr(node, "name", "")
    )


class _Inliner(ast.NodeTransformer):
    def __init__(self, values: dict[tuple[bool, str], ast.expr]) -> None:
        self._values = values

    def visit(self, node: ast.AST) -> ast.AST | None:
        if isinstance(node, ast.Assign | ast.AnnAssign) and names_bound(node) & {name for _, name in self._values}:
            return None
        match node:
            case ast.Name(name) if (True, name) in self._values:
                return self._values[True, name]
            case ast.Attribute(ast.Name("self" | "cls"), name) if (False, name) in self._values:
                return self._values[False, name]
        return self.generic_visit(node)
