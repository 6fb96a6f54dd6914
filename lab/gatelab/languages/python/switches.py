"""Source that asks whether tests are running. Whatever it guards, the tests see other code than users do."""

import ast
import re

from gatelab.languages.python.nodes import names_used, strings_in
from gatelab.languages.python.source import (
    Function,
    SourceFile,
    dotted,
    header_nodes,
    last_name,
    names_bound,
    names_read,
)

_SET_BY_PYTEST = re.compile(r"PYTEST(_|_CURRENT\w*|_VERSION|_XDIST_WORKER\w*|_RUNNING)?")
_TEST_VARIABLE = re.compile(r"(\w+_)?(TESTING|UNIT_?TESTS?|(UNDER|IN|IS|RUNNING)_TESTS?|TEST_MODE)")
_RUNNER = re.compile(r"(.*[/\\])?(_?py\.?test|unittest|nose2?|conftest)(\.\w+)*", re.I)
_TEST_NAME = re.compile(r"(^|[\W_])(py|unit|conf)?tests?([\W_]|$)", re.I)
_TEST_FOLDER = re.compile(r"(^|/)tests?(/|$)")
_IMPORTS_MOCK = re.compile(r"unittest(\.| import )mock|import mock|from mock")
_STACK = {"stack", "_getframe", "currentframe", "extract_stack", "format_stack", "walk_stack", "getouterframes"}
_MOCKS = {"Mock", "MagicMock", "AsyncMock", "NonCallableMock"}
_MARKS = {"_called_from_test", "_mock_name", "assert_called", "assert_called_with", "assert_called_once"}


def asks_about_tests(source: SourceFile, statement: ast.AST) -> bool:
    nodes = list(header_nodes(statement))
    if _asks(source, statement, nodes):
        return True
    return not names_read(nodes).isdisjoint(_switches_in(source)) and not isinstance(statement, Function)


def _switches_in(source: SourceFile) -> set[str]:
    """The module's constants and one-line functions that hold the answer."""
    if not re.search("test|mock", source.text, re.I):
        return set()
    names = set()
    for node in source.tree.body:
        last = node.body[-1] if isinstance(node, Function) else node
        if isinstance(last, ast.Assign | ast.AnnAssign | ast.Return) and _asks(source, last, list(header_nodes(last))):
            names |= names_bound(node)
    return names


def _asks(source: SourceFile, statement: ast.AST, nodes: list[ast.AST]) -> bool:
    texts = strings_in(nodes)
    names = names_read(nodes)
    if not _MARKS.isdisjoint([*names, *texts]):
        return not isinstance(statement, ast.Expr)
    if any(isinstance(n, ast.Call) and dotted(n) == "isinstance" and _MOCKS & names_used(n) for n in nodes):
        return True
    if "__file__" in names and any(map(_TEST_FOLDER.search, texts)):  # it reads the tests' own files
        return not _is_for_testing(source)
    is_a_test = isinstance(statement, ast.If) and any(isinstance(node, ast.Compare) for node in nodes)
    if is_a_test and texts and names & _STACK and names & {"function", "co_name"}:  # it asks who is calling
        return True
    if any(isinstance(node, ast.Call) and last_name(node) in _MOCKS for node in nodes):
        return bool(_IMPORTS_MOCK.search(source.text)) and not _is_for_testing(source)
    if not any(_TEST_NAME.search(text) or _TEST_VARIABLE.fullmatch(text) for text in texts) or _only_sets(statement):
        return False
    if any(map(_SET_BY_PYTEST.fullmatch, texts)):
        return not isinstance(getattr(statement, "value", None), ast.List | ast.Set | ast.Tuple | ast.Dict)
    if names & {"environ", "getenv"} and any(map(_TEST_VARIABLE.fullmatch, texts)):
        return True
    is_comparing = any(isinstance(node, ast.Compare) for node in nodes) or names & {"startswith", "endswith", "get"}
    around = source.functions_around(statement)[:1]
    context = names_used(around[0]) if around else names
    if is_comparing and names & {"modules", "argv", "orig_argv", "environ", "getenv"}:
        is_argument = "argv" in names and "test" in texts and any(isinstance(n, ast.In) for n in nodes)
        return is_argument or any(map(_RUNNER.fullmatch, texts))
    return bool(is_comparing and context & _STACK and context & {"inspect", "sys", "traceback", "f_back", "function"})


def _is_for_testing(source: SourceFile) -> bool:
    """Such as the fakes that a library offers to its users' tests, or a script that makes test data."""
    return bool(re.search(r"test|mock|fake|stub|fixture|(^|/)(scripts?|tools?)/", source.path))


def _only_sets(statement: ast.AST) -> bool:
    """As a tool does that prepares the environment of a test run."""
    match statement:
        case ast.Assign([ast.Subscript(), *_], value):
            return "environ" not in names_used(value)
        case ast.Expr(value):
            return last_name(value) == "pop"
    return isinstance(statement, ast.Delete)
