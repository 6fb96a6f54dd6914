"""Finds renames by binding analysis, and applies them to base so that the diff shows only the rest.

A name is renamed only when it is gone from head, and its successor is unknown to base. Renaming base
under that condition keeps its behaviour, however the pairs were guessed.
"""

import ast
from collections.abc import Callable, Iterable, Iterator

from gatelab.languages.python.nodes import is_target, parameter_names, walk_all
from gatelab.languages.python.source import Definition, Function, header_nodes, statements

_Fields = dict[type, tuple[str, ...]]  # of each kind of node, those that hold a name
_NAME_FIELDS: _Fields = {
    ast.Name: ("id",),
    ast.arg: ("arg",),
    ast.FunctionDef: ("name",),
    ast.AsyncFunctionDef: ("name",),
    ast.ClassDef: ("name",),
    ast.ExceptHandler: ("name",),
}
_MEMBER_FIELDS: _Fields = {
    **_NAME_FIELDS,
    ast.Attribute: ("attr",),
    ast.alias: ("name", "asname"),
    ast.keyword: ("arg",),
}
_REFLECTION = {"locals", "vars", "eval", "exec", "dir"}


def rename_locals(old: Function, new: Function) -> bool:
    old_names, new_names = _names([old], _NAME_FIELDS), _names([new], _NAME_FIELDS)
    if _REFLECTION & (old_names | new_names) or old_names <= new_names or new_names <= old_names:
        return False
    gone, fresh = local_variables(old) - new_names, local_variables(new) - old_names
    return rename_variables(old, _guess([old], [new], gone, fresh, _NAME_FIELDS))


def rename_variables(function: Function, renames: dict[str, str]) -> bool:
    return _apply([function], renames, _NAME_FIELDS)


def rename_private_names(
    olds: list[ast.Module],
    news: list[ast.Module],
    unseen: Callable[[set[str], set[str]], tuple[set[str], set[str]]],
) -> dict[str, str]:
    """`unseen` keeps the candidates that occur nowhere in head and base respectively, even in a string."""
    old_names, new_names = _names(olds, _MEMBER_FIELDS), _names(news, _MEMBER_FIELDS)
    gone, fresh = set(filter(_is_private, old_names - new_names)), set(filter(_is_private, new_names - old_names))
    if not (gone and fresh and (gone := gone & _defined(olds)) and (fresh := fresh & _defined(news))):
        return {}
    renames = _guess(olds, news, *unseen(gone, fresh), _MEMBER_FIELDS)
    rename_members(olds, renames)
    return renames


def rename_members(trees: Iterable[ast.AST], renames: dict[str, str]) -> bool:
    return _apply(trees, renames, _MEMBER_FIELDS)


def _is_private(name: str) -> bool:
    return name.startswith("_") and not name.endswith("__")


def _occurrences(nodes: Iterable[ast.AST], fields: _Fields) -> Iterator[tuple[ast.AST, str]]:
    return ((node, field) for node in nodes for field in fields.get(type(node), ()) if getattr(node, field))


def _names(trees: Iterable[ast.AST], fields: _Fields) -> set[str]:
    return {getattr(node, field) for node, field in _occurrences(walk_all(trees), fields)}


def _defined(trees: Iterable[ast.AST]) -> set[str]:
    binders = (node for node in walk_all(trees) if isinstance(node, Definition) or is_target(node))
    return {getattr(node, field) for node, field in _occurrences(binders, _MEMBER_FIELDS)}


def local_variables(function: Function) -> set[str]:
    """Variables that the function alone can see. Parameters, and attributes of nested classes, are not."""
    names, visible = set(), set()
    for node in ast.walk(function):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.ExceptHandler) and node.name:
            names.add(node.name)
        elif isinstance(node, ast.Global | ast.Nonlocal):
            visible.update(node.names)
        elif isinstance(node, Function | ast.Lambda):
            visible.update(parameter_names(node))
        elif isinstance(node, ast.ClassDef):
            visible |= _defined(child for child in node.body if not isinstance(child, Function))
        elif isinstance(node, ast.alias):
            visible.add(node.asname or node.name)
    return {name for name in names - visible if not _is_also_read_from_outside(function, name)}


def _is_also_read_from_outside(function: Function, name: str) -> bool:
    """A comprehension's variable, or a nested function's, may share its name with a global."""

    def reads_outside(node: ast.AST, is_bound: bool) -> bool:
        if isinstance(node, ast.Name):
            return node.id == name and not is_bound
        inner = is_bound or name in _own_variables(node)
        outer_parts: list[ast.AST] = []
        if isinstance(node, Function):
            outer_parts = [node.args, *node.decorator_list]
        elif any(reads_outside(first.iter, is_bound) for first in getattr(node, "generators", ())[:1]):
            return True
        return any(reads_outside(c, is_bound if c in outer_parts else inner) for c in ast.iter_child_nodes(node))

    return reads_outside(function, False)


def _own_variables(scope: ast.AST) -> set[str]:
    if generators := getattr(scope, "generators", None):
        return _defined(generator.target for generator in generators)
    names: set[str] = set()
    pending: list[ast.AST] = [*scope.body] if isinstance(scope, Function) else []
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.ExceptHandler) and node.name:
            names.add(node.name)
        if not isinstance(node, Definition | ast.comprehension):
            pending += ast.iter_child_nodes(node)
    return names


def _guess(
    olds: Iterable[ast.AST], news: Iterable[ast.AST], gone: set[str], fresh: set[str], fields: _Fields
) -> dict[str, str]:
    """Pair the names that stand in the same places of otherwise equal statements."""
    if not gone or not fresh:
        return {}

    def patterns(trees: Iterable[ast.AST], blanks: set[str]) -> Iterator[tuple[tuple[object, ...], list[str]]]:
        for statement in (node for tree in trees for node in statements(tree)):
            nodes = [statement, *header_nodes(statement)]
            names = [getattr(node, field) for node, field in _occurrences(nodes, fields)]
            if blanked := [name for name in names if name in blanks]:
                parts = (repr(node.value) if isinstance(node, ast.Constant) else type(node) for node in nodes)
                yield (*parts, *(None if name in blanks else name for name in names)), blanked

    candidates: dict[tuple[object, ...], list[list[str]]] = {}
    for pattern, names in patterns(news, fresh):
        candidates.setdefault(pattern, []).append(names)
    renames: dict[str, str] = {}
    for pattern, names in patterns(olds, gone):
        if candidates.get(pattern):
            for old, new in zip(names, candidates[pattern].pop(0), strict=True):
                if old not in renames and new not in renames.values():
                    renames[old] = new
    return renames


def _apply(trees: Iterable[ast.AST], renames: dict[str, str], fields: _Fields) -> bool:
    if not renames:
        return False
    found = [(node, field) for node, field in _occurrences(walk_all(trees), fields) if getattr(node, field) in renames]
    for node, field in found:
        setattr(node, field, renames[getattr(node, field)])
    return bool(found)
