"""Old statements that stand in another function at head, perhaps under other variable names."""

import ast
from collections.abc import Iterator, Sequence
from functools import cached_property

from gatelab.languages.python.file_diff import FileDiff
from gatelab.languages.python.namespace import scope_names
from gatelab.languages.python.nodes import names_stored, names_used, walk_all
from gatelab.languages.python.source import (
    BLOCK_FIELDS,
    Definition,
    Function,
    block_children,
    header_nodes,
    is_filler,
    statements,
)


class _Changed:
    """The statements that one outermost function lost, and those that it gained."""

    def __init__(self, file: FileDiff, function: Function) -> None:
        self.file, self.name = file, function.name
        self.variables = scope_names(function)
        self.lost: list[ast.AST] = []
        self.gained: list[ast.AST] = []

    @cached_property
    def calls(self) -> set[str]:
        return names_used(*self.gained)

    @cached_property
    def called(self) -> set[str]:
        return names_used(*self.lost)


def carried_statements(files: Sequence[FileDiff]) -> dict[ast.AST, ast.AST]:
    """Each statement of head that went into a helper or came out of one, with its old self.

    A copy in a function that the old code does not call is new code, and so is a statement under a new condition.
    """
    functions = list(_changed_functions(files))
    gaining = [function for function in functions if function.gained]
    carried: dict[ast.AST, ast.AST] = {}
    for origin in (function for function in functions if function.lost):
        homes = [other for other in gaining if other.name in origin.calls or origin.name in other.called]
        for home in homes:  # a helper's helpers
            homes += [other for other in gaining if other not in homes and other.name in home.calls]
        for home in (home for home in homes if home is not origin):
            carried |= _Matching(origin, home).pairs
    return carried


def _changed_functions(files: Sequence[FileDiff]) -> Iterator[_Changed]:
    for file in files:
        found: dict[ast.AST, _Changed] = {}
        for splice in (splice for splice in file.behavioural if not splice.header_only):
            if around := file.functions_of(splice):
                changed = found.setdefault(around[-1], _Changed(file, around[-1]))
                changed.lost += splice.before
                changed.gained += splice.after
                continue
            for node in (inner for outer in splice.before for inner in _outermost_functions(outer)):
                found.setdefault(node, _Changed(file, node)).lost += node.body
            for node in (inner for outer in splice.after for inner in _outermost_functions(outer)):
                found.setdefault(node, _Changed(file, node)).gained += node.body
        yield from found.values()


def _outermost_functions(node: ast.AST) -> list[Function]:
    if isinstance(node, Function):
        return [node]
    return [function for child in block_children(node) for function in _outermost_functions(child)]


class _Matching:
    def __init__(self, origin: _Changed, home: _Changed) -> None:
        self._origin, self._home = origin, home
        self._old_variables = origin.variables | names_stored(walk_all(origin.lost))
        self._names: dict[str, str] = {}
        self.pairs: dict[ast.AST, ast.AST] = {}
        self._match([node for lost in origin.lost for node in statements(lost)], home.gained)

    def _match(self, olds: list[ast.AST], news: list[ast.AST]) -> None:
        start = 0  # the order is kept
        for new in (node for node in news if not is_filler(node) and not isinstance(node, Definition)):
            index = next((i for i in range(start, len(olds)) if self._is_same(olds[i], new)), None)
            if index is not None:
                self.pairs[new], start = olds[index], index + 1
                for field in BLOCK_FIELDS:
                    self._match(getattr(olds[index], field, []), getattr(new, field, []))

    def _is_same(self, old: ast.AST, new: ast.AST) -> bool:
        if type(old) is not type(new):
            return False
        names = dict(self._names)
        olds, news = list(header_nodes(old)), list(header_nodes(new))
        if len(olds) != len(news) or not all(self._fit(a, b, names) for a, b in zip(olds, news, strict=True)):
            return False
        self._names = names
        return True

    def _fit(self, old: ast.AST, new: ast.AST, names: dict[str, str]) -> bool:
        if not (isinstance(old, ast.Name) and isinstance(new, ast.Name)):
            return _leaves(old) == _leaves(new)
        if old.id in self._old_variables and new.id in self._home.variables:
            is_swapped = new.id != old.id and new.id in self._old_variables and old.id in self._home.variables
            return (
                not is_swapped and names.setdefault(old.id, new.id) == new.id and len({*names.values()}) == len(names)
            )
        was, now = self._origin.file.old_names.resolve(old.id), self._home.file.names.resolve(new.id)
        return old.id == new.id and {path.rpartition(".")[2] for path in was} == {p.rpartition(".")[2] for p in now}


def _leaves(node: ast.AST) -> list[object]:
    """Its kind and plain fields, and how many parts it has."""
    values = (value for _, value in ast.iter_fields(node))
    return [type(node), *(len(v) if isinstance(v, list) else isinstance(v, ast.AST) or repr(v) for v in values)]
