"""Finds the parts of a statement whose mutants say nothing about its tests: logging, wording and the like."""

import ast
from collections.abc import Iterator

from gatelab.languages.python.source import (
    PROSE_KEYWORDS,
    SourceFile,
    dotted,
    last_name,
    names_bound,
    names_read,
    statements,
)
from gatelab.model.change import is_logger_call

_LOG_METHODS = {"debug", "info", "warning", "warn", "error", "exception", "critical", "log"}
_METADATA = {
    "__all__",
    "__version__",
    "__author__",
    "__slots__",
    "__doc__",
    "__lazy_modules__",
    "TYPE_CHECKING",
}
_TYPING_CALLS = {"TypeVar", "ParamSpec", "NewType", "getLogger"}


def noisy_spans(source: SourceFile, statement: ast.stmt, nodes: list[ast.AST]) -> Iterator[tuple[int, int]]:
    if _is_bookkeeping(source, statement):
        yield source.span(statement)
    if isinstance(statement, ast.Assert) and statement.msg:
        yield source.span(statement.msg)
    for node in nodes:
        if isinstance(node, ast.keyword) and node.arg in PROSE_KEYWORDS:
            yield source.span(node)
        elif isinstance(node, ast.Call):
            name = last_name(node)
            if name in _TYPING_CALLS or (name in _LOG_METHODS and is_logger_call(dotted(node))):
                yield source.span(node)
            elif name == "cast" and node.args:
                yield source.span(node.args[0])
            elif name == "warn" or _is_exception(statement, node):
                messages = [a for a in [*node.args, *(k.value for k in node.keywords)] if _is_message(a)]
                yield from map(source.span, messages)


def _is_exception(statement: ast.stmt, call: ast.Call) -> bool:
    return getattr(statement, "exc", None) is call or last_name(call).endswith(("Error", "Exception", "Warning"))


def _is_message(node: ast.expr) -> bool:
    """Prose has spaces; a code such as "too-large" does not."""
    if isinstance(node, ast.Name):
        return node.id.lower().rpartition("_")[2] in ("msg", "message", "errmsg")
    parts = (part.value for part in ast.walk(node) if isinstance(part, ast.Constant))
    return isinstance(node, ast.JoinedStr) or any(isinstance(text, str) and " " in text for text in parts)


def _is_bookkeeping(source: SourceFile, statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign) or statement.value is None:
        return False
    names = names_bound(statement)
    if names & _METADATA:
        return True
    functions = source.functions_around(statement)
    if not functions or not _is_message(statement.value):
        return False
    # A message that is built in one statement and raised in another.
    simple = (node for node in statements(functions[0]) if not hasattr(node, "body"))
    readers = [node for node in simple if names & names_read(ast.walk(node))]
    return bool(readers) and all(isinstance(node, ast.Raise) or "warn(" in ast.unparse(node) for node in readers)
