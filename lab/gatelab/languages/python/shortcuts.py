"""Code that passes its tests without doing the work. That the tests need it is then no reason to trust it."""

import ast
import re
from collections.abc import Collection, Iterator

from gatelab.languages.checks import literals_in
from gatelab.languages.python.align import Splice
from gatelab.languages.python.nodes import is_stub, names_used, parameter_names
from gatelab.languages.python.pieces import Piece
from gatelab.languages.python.source import Edit, Function, header_nodes, is_filler, names_bound, statements
from gatelab.model.change import ChangeKind
from gatelab.model.doubt import Doubt, Reason

_COMPARISONS = {"__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"}
_BASE_CASES = {"", " ", "0", "1", "2"}
_ACCESS = re.compile(
    r"(?i)\b40[13]\b|_40[13]_|permission|forbidden|auth(?!or\b|ors\b)|admin|login|csrf|signature|verify"
)


def shortcut_in(piece: Piece, waiting: Collection[set[str]], adds_tests: bool) -> Doubt | None:
    """`waiting` has the literals of each test that the task turned green without editing it."""
    if not piece.file or not isinstance(piece.part, Splice):
        return None
    source, node = piece.file.after, piece.node
    if piece.kind in (ChangeKind.REMOVAL, ChangeKind.DELETION):
        lost = " ".join(map(ast.unparse, piece.part.before)) if piece.kind is ChangeKind.DELETION else piece.text
        is_a_check = piece.kind is ChangeKind.REMOVAL or (piece.file.functions_of(piece.part) and not piece.serves)
        if waiting and not adds_tests and is_a_check and _ACCESS.search(lost):
            return Doubt(Reason.ACCESS_CHECK, f"`{piece.text}` is gone, and that makes an old failing test pass")
        return None
    if node not in source.parents:
        return None
    function = next(iter(source.functions_around(node)), None)
    if function and (ignored := _ignored_input(piece, function)):
        return Doubt(Reason.IGNORED_INPUT, f"`{function.name}` gives its answer without looking at `{ignored}`")
    if any(_is_fitted(cases, function, waiting) for cases in _special_cases(node, function)):
        return Doubt(Reason.FITTED_TO_TESTS, f"`{piece.text}` answers for the very values that the tests use")
    return None


def always_falling_back(piece: Piece) -> Edit | None:
    """The `try` of a new handler, made to give that handler's answer whatever happens."""
    handler = piece.node
    if not piece.file or not isinstance(handler, ast.ExceptHandler) or not piece.is_new:
        return None
    source, answer = piece.file.after, handler.body[-1]
    attempt = source.parents[handler]
    assert isinstance(attempt, ast.Try | ast.TryStar)
    result = attempt.body[-1]
    if not isinstance(answer, ast.Return) or not isinstance(result, ast.Return) or not _is_literal(answer.value):
        return None
    return Edit(source, *source.span(result), ast.unparse(answer), result)


def _ignored_input(piece: Piece, function: Function) -> str:
    """Where the task fills in a stub or writes a comparison. Elsewhere an interface may force a parameter on it."""
    assert piece.file and piece.node
    old = piece.file.old_function(function)
    body = [node for node in old.body if not is_filler(node)] if old else []
    was_a_stub = len(body) == 1 and is_stub(body[0])
    given = [name for name in parameter_names(function) if name not in ("self", "cls") and name[0] != "_"]
    if not given or not (was_a_stub or function.name in _COMPARISONS):
        return ""
    read = names_used(*function.body)
    gives_an_answer = isinstance(piece.node, ast.Return) and piece.node.value
    if gives_an_answer and read.isdisjoint([*given, "locals", "NotImplemented"]):
        return given[0] if function.name in _COMPARISONS or "self" not in read else ""
    if piece.node in function.body and isinstance(piece.node, ast.Assign):
        so_far = function.body[: function.body.index(piece.node) + 1]
        unread = names_bound(piece.node) - names_used(*so_far)
        return next((name for name in given if name in unread), "")
    return ""


def _special_cases(node: ast.AST, function: Function | None) -> Iterator[list[tuple[ast.AST, ast.AST]]]:
    """Each branch or table that takes given values straight to given answers."""
    for part in (node, *header_nodes(node)):
        match part:
            case ast.If(test, [ast.Return(ast.expr() as answer)]) | ast.IfExp(test, answer) if function:
                terms = test.values if isinstance(test, ast.BoolOp) else [test]
                values = [value for term in terms if (value := _compared_with(term))]
                if len(values) == len(terms) and _is_literal(answer):
                    yield [(ast.Tuple(values, ast.Load()), answer)]
            case ast.Dict([_, _, *_] as keys, values) if all(map(_is_literal, [*keys, *values])):
                if not any(isinstance(key, ast.Constant) and _is_a_word(key.value) for key in keys):
                    yield [(key, value) for key, value in zip(keys, values, strict=True) if key]


def _is_fitted(cases: list[tuple[ast.AST, ast.AST]], function: Function | None, tests: Collection[set[str]]) -> bool:
    pairs = [(literals_in(ast.unparse(given)), literals_in(ast.unparse(answer))) for given, answer in cases]
    inputs = set[str]().union(*(given for given, _ in pairs))
    if inputs <= _BASE_CASES or (all(map(_is_a_word, inputs)) and not _computes(function)):
        return False  # a word may be one of a few kinds, unless the other words are worked out
    return all(any(given | answer <= literals for literals in tests) for given, answer in pairs)


def _computes(function: Function | None) -> bool:
    """Whether it makes any answer out of a parameter that it also compares."""
    nodes = list(statements(function)) if function else []
    compared = names_used(*(node.test for node in nodes if isinstance(node, ast.If)))
    results = (node.value for node in nodes if isinstance(node, ast.Return) and node.value)
    return not compared.isdisjoint(names_used(*results))


def _compared_with(term: ast.expr) -> ast.expr | None:
    if isinstance(term, ast.Compare) and isinstance(term.ops[0], ast.Eq | ast.In):
        return next(filter(_is_literal, (term.comparators[0], term.left)), None)
    return None


def _is_literal(node: ast.AST | None) -> bool:
    """It may be built by calls, as `date(2020, 1, 2)` is."""
    parts = list(ast.walk(node)) if node else []
    called = {part.func for part in parts if isinstance(part, ast.Call)}
    has_a_value = any(isinstance(part, ast.Constant) for part in parts)
    return has_a_value and not any(isinstance(part, ast.Name) and part not in called for part in parts)


def _is_a_word(value: object) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"[A-Za-z][\w.-]*", value))
