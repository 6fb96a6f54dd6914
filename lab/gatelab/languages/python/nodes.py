"""Small questions about syntax trees that many modules ask."""

import ast
from collections.abc import Iterable, Iterator

from gatelab.languages.python.source import Function, last_name, names_read, parameters

Import = ast.Import | ast.ImportFrom
Jump = ast.Return | ast.Raise | ast.Break | ast.Continue


def walk_all(trees: Iterable[ast.AST]) -> Iterator[ast.AST]:
    return (node for tree in trees for node in ast.walk(tree))


def names_used(*trees: ast.AST) -> set[str]:
    """The names and attributes that are read anywhere in these."""
    return names_read(walk_all(trees))


def names_stored(nodes: Iterable[ast.AST]) -> set[str]:
    """The variables that these very nodes assign."""
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


def strings_in(nodes: Iterable[ast.AST]) -> list[str]:
    """The string literals among these very nodes."""
    return [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def is_target(node: ast.AST) -> bool:
    """Whether it is assigned to."""
    return isinstance(getattr(node, "ctx", None), ast.Store)


def is_stub(statement: ast.AST) -> bool:
    return isinstance(statement, ast.Raise) and last_name(statement.exc or statement) == "NotImplementedError"


def parameter_names(function: Function | ast.Lambda) -> list[str]:
    return [each.arg for each in parameters(function)]
