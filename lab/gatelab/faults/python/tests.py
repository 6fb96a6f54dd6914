"""Edits to a file of pytest or unittest tests."""

import ast
import re
from collections.abc import Collection, Iterable

from gatelab.faults.editing import Assertion, Replacement, Silencing
from gatelab.faults.python.assertions import assertion_of, is_assertion
from gatelab.languages.python.nodes import Import, names_used
from gatelab.languages.python.source import (
    Function,
    SourceFile,
    block_children,
    entry_of,
    first_line,
    last_name,
    names_bound,
    statements,
)
from gatelab.languages.python.test_files import functions_in, is_test_name

_MARKERS = {Silencing.SKIPPED: "skip", Silencing.EXPECTED_TO_FAIL: "xfail"}


class PythonEditor:
    def __init__(self, path: str, data: bytes) -> None:
        self._source = SourceFile(path, data)
        self._functions = dict(functions_in(self._source.tree))

    def edited(self, replacements: Iterable[Replacement]) -> bytes:
        return self._source.edited(replacements)

    def citing(self, tests: Collection[str], citation: str) -> bytes:
        source, lines = self._source, {function.lineno for function in self._named(tests)}
        ends = (source.offset(line) + len(source.lines[line - 1].rstrip("\r\n")) for line in lines)
        return source.edited((end, end, f"  # {citation}") for end in ends)

    def renamed(self, tests: Collection[str]) -> bytes:
        ends = (self._name_offset(function) + len(function.name) for function in self._named(tests))
        return self.edited((end, end, "_renamed") for end in ends)

    def silenced(self, tests: Collection[str], how: Silencing) -> list[Replacement]:
        source, functions = self._source, self._named(tests)
        if how is Silencing.UNCOLLECTED:
            return [(start, start, "disabled_") for start in map(self._name_offset, functions)]
        if how is Silencing.CUT_SHORT:
            return [self._above(entry, "return") for entry in map(entry_of, functions) if entry]
        if how is Silencing.DELETED:
            emptied = [f for f in functions if set(block_children(source.parents[f])) <= set(functions)]
            return [(*source.line_span(f), f"{source.indent_of(f)}pass\n" if f in emptied else "") for f in functions]
        edits = [self._above(function, f'@pytest.mark.{_MARKERS[how]}(reason="flaky")') for function in functions]
        if edits and "pytest" not in names_bound(source.tree):
            imports = (node for node in source.tree.body if isinstance(node, Import))
            end = max((source.line_span(node)[1] for node in imports), default=0)
            edits.append((end, end, "import pytest\n"))
        return edits

    def without_rows(self, test: str, rows: Collection[int]) -> list[Replacement]:
        table = self._table_of(self._functions[test]) if test in self._functions else None
        if not table or len(set(rows)) >= len(table.elts):
            return []
        return [self._without(row) for number, row in enumerate(table.elts, 1) if number in rows]

    def assertions(self, tests: Collection[str]) -> list[Assertion]:
        """In the tests, and in the helpers beside them that they call."""
        reached = self._named(tests)
        helpers = [function for name, function in self._functions.items() if not is_test_name(name)]
        for function in reached:
            called = names_used(function)
            reached += [helper for helper in helpers if helper.name in called and helper not in reached]
        nodes = (node for function in reached for node in statements(function))
        return [assertion_of(self._source, node) for node in nodes if isinstance(node, ast.stmt) and is_assertion(node)]

    def assertion_at(self, line: int, or_statement: bool) -> Assertion | None:
        source, node = self._source, self._source.statement_at(line)
        chain = [link for link in (node, *source.ancestors(node)) if isinstance(link, ast.stmt)] if node else []
        found = next(filter(is_assertion, chain), node if or_statement else None)
        return assertion_of(source, found) if found else None

    def _named(self, tests: Collection[str]) -> list[Function]:
        return [function for name, function in self._functions.items() if name in tests]

    def _without(self, row: ast.expr) -> Replacement:
        """With its comma, and with its lines if it has them to itself."""
        source, (start, end) = self._source, self._source.span(row)
        first, last = source.line_span(row)
        rest = source.text[end:last]
        if not source.text[first:start].strip() and re.fullmatch(r"\s*,?\s*(#.*\s*)?", rest):
            return first, last, ""
        return start, last - len(re.sub(r"^ *, *", "", rest)), ""

    def _name_offset(self, function: Function) -> int:
        text = self._source.text
        return text.index(function.name, text.index("def", self._source.offset(function.lineno)) + len("def"))

    def _above(self, node: ast.stmt, line: str) -> Replacement:
        start = self._source.offset(first_line(node))
        return start, start, f"{self._source.indent_of(node)}{line}\n"

    def _table_of(self, function: Function) -> ast.List | ast.Tuple | None:
        marks = [d for d in function.decorator_list if isinstance(d, ast.Call) and last_name(d) == "parametrize"]
        rows = marks[0].args[1] if len(marks) == 1 and len(marks[0].args) > 1 else None
        if isinstance(rows, ast.Name):
            name, tops = rows.id, self._source.tree.body
            rows = next((n.value for n in tops if isinstance(n, ast.Assign) and name in names_bound(n)), None)
        return rows if isinstance(rows, ast.List | ast.Tuple) else None
