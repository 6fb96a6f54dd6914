"""Finds where tests cite claims: in markers, docstrings, names and comments."""

import ast
import io
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass

from gatelab.claims.acceptance_claim import evidence_kind
from gatelab.claims.contract import Contract, Reference
from gatelab.history.source import (
    Definition,
    Function,
    SourceFile,
    first_line,
    last_line,
    last_name,
    names_bound,
)
from gatelab.history.test_files import Symbol, TestFiles, is_test_name


@dataclass(frozen=True)
class Citation:
    test: Symbol
    reference: Reference
    line: int
    is_marker: bool = False  # pytest knows best which cases of the test a marker is on
    kind: str = ""
    is_from_ledger: bool = False


def citations_in(files: TestFiles, contract: Contract, paths: list[str] | None = None) -> list[Citation]:
    if not contract.current:
        return []
    return [
        citation
        for path in (files.contents if paths is None else paths)
        if (source := files.source(path))
        for citation in _in_file(source, files.functions(path), contract)
    ]


def _in_file(source: SourceFile, functions: dict[str, Function], contract: Contract) -> Iterator[Citation]:
    comments = _comments(source)
    tables = {name: node for node in source.tree.body if isinstance(node, ast.Assign) for name in names_bound(node)}
    for name, function in functions.items():
        if not is_test_name(name):
            continue
        test = Symbol(source.path, name)
        for scope in (function, *source.ancestors(function)):
            if not isinstance(scope, Definition | ast.Module):
                continue
            line = getattr(scope, "lineno", 1)
            for node in _marker_holders(scope, tables):
                for call in (n for n in ast.walk(node) if isinstance(n, ast.Call) and last_name(n.func) == "claim"):
                    kind = next((_text(k.value, tables) for k in call.keywords if k.arg == "kind"), "")
                    for text in filter(None, (_text(argument, tables) for argument in call.args)):
                        yield Citation(test, Reference.parse(text), call.lineno, True, evidence_kind(kind))
            prose = [
                ast.get_docstring(scope) or "",
                *(comments.get(n, "") for n in _comment_lines(source, scope)),
            ]
            written = [*contract.mentioned_in("\n".join(prose))]
            named = contract.mentioned_in_name(getattr(scope, "name", ""))
            for reference in dict.fromkeys([*written, *named]):
                yield Citation(test, reference, line)


def _marker_holders(scope: Definition | ast.Module, tables: dict[str, ast.Assign]) -> list[ast.AST]:
    holders: list[ast.AST] = list(getattr(scope, "decorator_list", ()))
    if not isinstance(scope, Function):
        holders += [node for node in scope.body if "pytestmark" in names_bound(node)]
    used = {node.id for holder in holders for node in ast.walk(holder) if isinstance(node, ast.Name)}
    return holders + [tables[name] for name in sorted(used & tables.keys() - {"pytestmark"})]


def _text(node: ast.expr, tables: dict[str, ast.Assign]) -> str:
    value = tables[node.id].value if isinstance(node, ast.Name) and node.id in tables else node
    return value.value if isinstance(value, ast.Constant) and isinstance(value.value, str) else ""


def _comment_lines(source: SourceFile, scope: Definition | ast.Module) -> range:
    """A function's own lines, or a class's or module's heading, with the comments directly above."""
    if isinstance(scope, ast.Module):
        is_heading = scope.body and not isinstance(scope.body[0], Definition)
        return range(1, first_line(scope.body[0]) if is_heading else 1)
    start = first_line(scope)
    while start > 1 and source.lines[start - 2].lstrip().startswith("#"):
        start -= 1
    return range(start, (last_line(scope) if isinstance(scope, Function) else scope.lineno) + 1)


def _comments(source: SourceFile) -> dict[int, str]:
    if "#" not in source.text:
        return {}
    tokens = tokenize.generate_tokens(io.StringIO(source.text, newline=None).readline)
    return {token.start[0]: token.string for token in tokens if token.type == tokenize.COMMENT}
