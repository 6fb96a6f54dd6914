"""Reads tests to see whether they assert, and what they do with the value of a call."""

import ast
import re
from collections.abc import Iterator, Sequence
from enum import IntEnum

from gatelab.claims.scenario_tests import scenario_tests
from gatelab.languages.python.checks import is_always_true
from gatelab.languages.python.source import (
    Function,
    SourceFile,
    first_line,
    header_nodes,
    last_name,
    names_bound,
    names_read,
    parameters,
    statements,
)
from gatelab.languages.python.test_files import TestFiles
from gatelab.runners.interface import Case

_CHECKER = re.compile(r"_?(assert|check|verify|expect|validate|should)\w*")
_CERTAIN_CHECKER = re.compile(r"assert\w*|fail|raises|warns|deprecated_call|fnmatch_lines|re_match_lines")
_TRUTH_CHECKERS = {"assertTrue", "assertFalse", "assertIsNotNone", "assert_"}


class Use(IntEnum):
    DROPPED = 0
    TRUTH = 1
    CHECKED = 2


class Oracles:
    def __init__(self, files: TestFiles) -> None:
        self._files = files
        self._is_ours: dict[str, bool] = {}
        self._asserting: dict[ast.AST, bool] = {}

    def asserts(self, test: Case) -> bool:
        scenarios, symbol = scenario_tests(self._files), test.symbol
        if symbol in scenarios.scenarios and scenarios.runs(symbol):
            steps = scenarios.functions_of(symbol)
            return any(self._function_asserts(self._files.functions(path)[name], path) for path, name in steps)
        function = self._files.functions(symbol.path).get(symbol.name)
        if function is None:
            return True  # a doctest, or one made at run time: only running it can tell
        helpers = (f for name in test.fixtures for f in self._helpers(name, test.path) if _has_teardown(f))
        return any(self._function_asserts(each, symbol.path) for each in (function, *helpers))

    def use_of_call(self, stack: Sequence[tuple[str, int]]) -> Use:
        """The stack's frames are in test files, innermost first."""
        for path, line in stack:
            source = self._files.source(path)
            statement = source.statement_at(line) if source else None
            if source is None or statement is None:
                break
            if not isinstance(statement, ast.Return):
                return self._use(source, statement, set())
            if fixture := _target_fixture(source.functions_around(statement)):
                return self._use_by_steps(fixture)
        return Use.CHECKED

    def _use_by_steps(self, fixture: str) -> Use:
        """A Gherkin step hands its value to the later steps that ask for it."""
        uses = (
            self._later_use(source, function, {fixture}, set())
            for path in self._files.holding(fixture)
            if (source := self._files.source(path))
            for function in self._files.functions(path).values()
            if any(argument.arg == fixture for argument in parameters(function))
        )
        return max(uses, default=Use.CHECKED)

    def _use(self, source: SourceFile, statement: ast.AST, seen: set[ast.AST]) -> Use:
        seen.add(statement)
        blocks = [node for node in source.ancestors(statement) if isinstance(node, ast.With | ast.Try)]
        if any(self._expects_exception(block, source.path) for block in blocks):
            return Use.CHECKED
        if any(self._checks_its_warnings(source, block, seen) for block in blocks):
            return Use.CHECKED
        if isinstance(statement, ast.Assert):
            return _use_in_assertion(statement.test)
        if isinstance(statement, ast.Expr):
            call = statement.value
            if not isinstance(call, ast.Call) or not self._is_check(call, source.path):
                return Use.DROPPED
            return _use_in_assertion(call.args[0]) if last_name(call) in _TRUTH_CHECKERS and call.args else Use.CHECKED
        if isinstance(statement, ast.Assign | ast.AnnAssign) and source.functions_around(statement):
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            if not any(isinstance(target, ast.Attribute | ast.Subscript) for target in targets):
                return self._later_use(source, statement, names_bound(statement), seen)
        return Use.CHECKED

    def _later_use(self, source: SourceFile, statement: ast.stmt, names: set[str], seen: set[ast.AST]) -> Use:
        around = [statement] if isinstance(statement, Function) else source.functions_around(statement)
        scope = next(iter(around), source.tree)
        later = (node for node in statements(scope) if node not in seen and node is not scope)
        readers = [n for n in later if first_line(n) > statement.lineno and names & names_read(header_nodes(n))]
        return max((self._use(source, reader, seen) for reader in readers), default=Use.DROPPED)

    def _checks_its_warnings(self, source: SourceFile, block: ast.With | ast.Try, seen: set[ast.AST]) -> bool:
        """`with catch_warnings(record=True) as caught`, and then a check of `caught`."""
        recorders = (item for item in getattr(block, "items", ()) if last_name(item.context_expr) == "catch_warnings")
        names = {item.optional_vars.id for item in recorders if isinstance(item.optional_vars, ast.Name)}
        return bool(names and self._later_use(source, block, names, set(seen)))

    def _expects_exception(self, block: ast.With | ast.Try, path: str) -> bool:
        if isinstance(block, ast.Try):
            return any(self._function_asserts(part, path) for part in (*block.handlers, *block.orelse))
        return any(_CERTAIN_CHECKER.fullmatch(last_name(item.context_expr)) for item in block.items)

    def _function_asserts(self, function: ast.AST, path: str) -> bool:
        if function not in self._asserting:
            self._asserting[function] = False  # ends recursion
            self._asserting[function] = any(self._is_assertion(node, path) for node in ast.walk(function))
        return self._asserting[function]

    def _is_assertion(self, node: ast.AST, path: str) -> bool:
        if isinstance(node, ast.Assert):
            return not is_always_true(node.test)
        if isinstance(node, ast.Raise):
            return node.exc is not None and last_name(node.exc) == "AssertionError"
        return isinstance(node, ast.Call) and self._is_check(node, path)

    def _is_check(self, call: ast.Call, path: str) -> bool:
        name = last_name(call.func)
        if name in _TRUTH_CHECKERS and call.args and isinstance(call.args[0], ast.Constant):
            return False
        if (
            name == "assertEqual"
            and len(call.args) > 1
            and is_always_true(ast.Compare(call.args[0], [ast.Eq()], call.args[1:2]))
        ):
            return False
        if helpers := list(self._helpers(name, path)):
            return any(self._function_asserts(helper, path) for helper in helpers)
        return bool(_CERTAIN_CHECKER.fullmatch(name) or (_CHECKER.fullmatch(name) and self._is_foreign(name)))

    def _is_foreign(self, name: str) -> bool:
        """A function called `validate` may be the code under test."""
        if name not in self._is_ours:
            self._is_ours[name] = bool(self._files.git.grep(self._files.commit or "", rf"def {name}\("))
        return not self._is_ours[name]

    def _helpers(self, name: str, path: str) -> Iterator[Function]:
        for other in dict.fromkeys([path, *self._files.holding(f"def {name}(")]):
            if found := [f for f in self._files.functions(other).values() if f.name == name]:
                yield from found
                return


def _target_fixture(functions: list[Function]) -> str:
    calls = (each for function in functions[:1] for each in function.decorator_list if isinstance(each, ast.Call))
    names = (keyword.value for call in calls for keyword in call.keywords if keyword.arg == "target_fixture")
    return next((str(name.value) for name in names if isinstance(name, ast.Constant)), "")


def _has_teardown(fixture: Function) -> bool:
    return any(isinstance(node, ast.Yield) for node in ast.walk(fixture))


def _use_in_assertion(test: ast.expr) -> Use:
    if is_always_true(test):
        return Use.DROPPED
    match test:
        case ast.UnaryOp(ast.Not(), inner) | ast.Call(ast.Name("bool"), [inner]) | ast.Await(inner):
            return _use_in_assertion(inner)
        case ast.Compare(ast.Name() | ast.Call() | ast.Attribute(), [ast.IsNot()], [ast.Constant(None)]):
            return Use.TRUTH
        case ast.Call(ast.Name("isinstance" | "all" | "any" | "hasattr" | "callable" | "issubclass")):
            return Use.CHECKED
        case ast.Call(ast.Attribute(_, method)) if method in (
            "startswith",
            "endswith",
            "match",
            "search",
            "fullmatch",
        ):
            return Use.CHECKED
        case ast.Call(_, arguments) if any(isinstance(argument, ast.Call) for argument in arguments):
            return Use.CHECKED  # a predicate on the call, such as math.isclose
        case ast.Name() | ast.Call():
            return Use.TRUTH
    return Use.CHECKED
