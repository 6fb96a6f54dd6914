"""The parts of one statement that can hide behaviour of their own."""

import ast
from collections.abc import Hashable, Iterator

from gatelab.languages.python.align import Splice
from gatelab.languages.python.shape import shape
from gatelab.languages.python.source import Edit, SourceFile, placed_nodes

_Display = ast.Dict | ast.List | ast.Set | ast.Tuple


def new_branches(statement: ast.AST, splice: Splice) -> Iterator[tuple[ast.expr, str, str]]:
    """Each new arm or alternative, the kind of marker that shows it was taken, and its condition."""
    nodes = placed_nodes(statement)
    branching = [
        n for n in nodes if isinstance(n, ast.IfExp) or (isinstance(n, ast.BoolOp) and isinstance(n.op, ast.Or))
    ]
    known = {shape(node) for node in splice.walk(splice.before) if isinstance(node, ast.expr)} if branching else set()
    tests = [node.test for node in (statement, *nodes) if isinstance(node, ast.If | ast.While | ast.IfExp)]
    for test in tests:  # in these only truth matters, so a marker may take it
        match test:
            case ast.BoolOp(_, values):
                tests += values
            case ast.UnaryOp(ast.Not(), operand):
                tests.append(operand)
    for node in (node for node in branching if shape(node) not in known):
        if isinstance(node, ast.IfExp):
            condition = ast.unparse(node.test)
            arms = ((node.body, condition), (node.orelse, f"not ({condition})"))
            yield from ((arm, "arm", when) for arm, when in arms if shape(arm) not in known)
        elif isinstance(node, ast.BoolOp):
            for value in (value for value in node.values if shape(value) not in known):
                if node in tests or _is_boolean(value):
                    yield value, "truthy" if node in tests else "true", ast.unparse(value)


def added_entries(source: SourceFile, old: ast.AST, new: ast.stmt) -> Iterator[tuple[ast.expr, str, Edit]]:
    """Entries that a table gained, or whose value changed, each with the edit that undoes it."""
    in_function = bool(source.functions_around(new))
    for before, after in zip(_tables(old, in_function), _tables(new, in_function), strict=False):
        if not (isinstance(before, _Display) and isinstance(after, _Display)):
            continue
        was, now = _entries(before), _entries(after)
        is_extension = was.keys() <= now.keys() or isinstance(after, ast.Dict | ast.Set)
        if not is_extension or was.keys().isdisjoint(now):
            continue
        for key, entry in now.items():
            if key not in was or shape(list(was[key])) != shape(list(entry)):
                kept = [was.get(key) if other is entry else other for other in now.values()]
                text = ast.unparse(_rebuilt(after, [other for other in kept if other]))
                yield entry[0], ": ".join(map(ast.unparse, entry)), Edit(source, *source.span(after), text, new)


def _entries(display: _Display) -> dict[Hashable, tuple[ast.expr, ...]]:
    if isinstance(display, ast.Dict):
        pairs = list(zip(display.keys, display.values, strict=True))
        return {shape(key): (key, value) for key, value in pairs if key} if all(display.keys) else {}
    entries: dict[Hashable, tuple[ast.expr, ...]] = {shape(element): (element,) for element in display.elts}
    return entries if len(entries) == len(display.elts) else {}


def _rebuilt(display: _Display, entries: list[tuple[ast.expr, ...]]) -> ast.expr:
    if isinstance(display, ast.Dict):
        return ast.Dict([key for key, _ in entries], [value for _, value in entries])
    elements = [element for (element,) in entries]
    return ast.Set(elements) if isinstance(display, ast.Set) else type(display)(elements, ast.Load())


def _tables(statement: ast.AST, in_function: bool) -> list[ast.expr | None]:
    if in_function:  # here a display is a table only when membership is tested
        return [c for node in placed_nodes(statement) if isinstance(node, ast.Compare) for c in node.comparators]
    value = getattr(statement, "value", None)
    if isinstance(value, ast.Call) and len(value.args) == 1:  # as in frozenset({...})
        return [value.args[0]]
    return [value]


def _is_boolean(node: ast.expr) -> bool:
    return isinstance(node, ast.Compare) or (isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not))
