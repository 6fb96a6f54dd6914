"""Finds where tests cite claims: in markers, docstrings, names and comments."""

import ast
import io
import re
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain

from gatelab.claims.acceptance_claim import evidence_kind
from gatelab.claims.contract import Contract
from gatelab.claims.reference import Reference
from gatelab.claims.scenario_tests import scenario_tests
from gatelab.git.spec_files import FormatName
from gatelab.languages.python.source import (
    Definition,
    Function,
    SourceFile,
    first_line,
    last_line,
    last_name,
    names_bound,
)
from gatelab.languages.python.test_files import (
    REQUIREMENT_MARKERS,
    Symbol,
    TestFiles,
    functions_in,
    is_requirement_marker,
    is_test_name,
)

Scope = Definition | ast.Module
# The keywords of a project's own decorator.
_SPEC_KEYWORD = re.compile(r"(feature|spec)(_id)?")
_CLAIM_KEYWORD = re.compile(r"(scenario|req|requirement|criterion)(_id)?")


@dataclass(frozen=True)
class Citation:
    test: Symbol
    reference: Reference
    line: int
    is_marker: bool = False  # pytest knows best which cases of the test a marker is on
    kind: str = ""
    is_inherited: bool = False  # from the prose or name of its class or module
    is_blanket: bool = False  # one of several on a module or class: it says what the tests are about, and links none
    # These help to settle an id that fits several specs.
    written_at: int = 0  # the line of the reference itself, where that differs
    scope: str = ""  # the function or class that holds it
    surroundings: tuple[str, ...] = field(default=(), repr=False)  # the prose of each scope, innermost first


def citations_in(files: TestFiles, contract: Contract, paths: list[str] | None = None) -> list[Citation]:
    if not contract.current:
        return []
    citations = [
        citation
        for path in (files.contents if paths is None else paths)
        if (source := files.source(path))
        for citation in _citations_of(source, contract)
    ]
    if FormatName.GHERKIN not in contract.formats:
        return citations
    of_function, scenarios = scenario_tests(files).of_function, scenario_tests(files).scenarios
    own = [citation for citation in _in_scenarios(files, contract) if paths is None or citation.test.path in paths]
    for index, citation in enumerate(citations):
        if test := of_function.get(citation.test):
            citations[index] = replace(citation, test=test, line=scenarios[test].line, written_at=0)
    return citations + own


def _names_several(contract: Contract, citations: list[Citation]) -> bool:
    """Whether no one claim fits them all."""
    fitting = [set(names) for citation in citations if (names := contract.candidates(citation.reference))]
    return bool(fitting) and not set.intersection(*fitting)


@lru_cache(maxsize=128)
def _citations_of(source: SourceFile, contract: Contract) -> list[Citation]:
    return list(_Scanner(source, contract).citations(dict(functions_in(source.tree))))


def _in_scenarios(files: TestFiles, contract: Contract) -> Iterator[Citation]:
    """A scenario is the test of its own claim, and its tags may cite others."""
    claims = {(c.path, c.line): c for c in contract.current.values() if c.format == FormatName.GHERKIN}
    for test, scenario in scenario_tests(files).scenarios.items():
        if claim := claims.get((test.path, scenario.line)):
            yield Citation(test, Reference(claim.spec, claim.id, claim.revision), scenario.line)
        for reference in dict.fromkeys(contract.mentioned_in(scenario.notes)):
            if any(contract.current[name].format != FormatName.GHERKIN for name in contract.candidates(reference)):
                yield Citation(test, reference, scenario.line, scope=test.name, surroundings=(scenario.notes,))


class _Scanner:
    def __init__(self, source: SourceFile, contract: Contract) -> None:
        self._source, self._contract, self._comments = source, contract, _comments(source)
        self._tables = {n: node for node in source.tree.body if isinstance(node, ast.Assign) for n in names_bound(node)}
        self._scanned: dict[Scope, tuple[str, list[Citation]]] = {}

    def citations(self, functions: dict[str, Function]) -> Iterator[Citation]:
        for name, function in functions.items():
            if is_test_name(name):
                scopes = [s for s in (function, *self._source.ancestors(function)) if isinstance(s, Scope)]
                prose, found = zip(*map(self._scan, scopes), strict=True)
                for citation in chain.from_iterable(found):
                    yield replace(citation, test=Symbol(self._source.path, name), surroundings=prose)

    def _scan(self, scope: Scope) -> tuple[str, list[Citation]]:
        if scope not in self._scanned:
            source, contract, name = self._source, self._contract, getattr(scope, "name", "")
            blank = Citation(Symbol(source.path, ""), Reference(None, ""), getattr(scope, "lineno", 1), scope=name)
            docstring = (ast.get_docstring(scope, clean=False) or "").split("\n")
            start = scope.body[0].lineno
            lines = [(min(start + n, last_line(scope.body[0])), text) for n, text in enumerate(docstring)]
            near = [*lines, *((n, self._comments[n]) for n in _comment_lines(source, scope) if n in self._comments)]
            # Other tools' tags and banners often stand a blank line above what they are about.
            lines = [*((n, self._comments[n]) for n in _banner_lines(source, scope) if n in self._comments), *near]
            prose = "\n".join(text for _, text in lines)
            written = [
                *contract.written_ids_in("\n".join(text for _, text in near)),
                *contract.mentioned_in_name(name),
            ]
            found = dict.fromkeys(written, 0)
            for mention in contract.vocabulary.mentions(prose):
                found.setdefault(mention.reference, lines[prose.count("\n", 0, mention.start)][0])
            in_prose = [
                replace(blank, reference=reference, written_at=line, is_inherited=not isinstance(scope, Function))
                for reference, line in found.items()
            ]
            on_scope, on_cases = self._in_markers(scope, blank)
            on_scope += in_prose
            if not isinstance(scope, Function) and _names_several(contract, on_scope):
                on_scope = [replace(citation, is_blanket=True) for citation in on_scope]
            self._scanned[scope] = prose, [*on_scope, *on_cases]
        return self._scanned[scope]

    def _in_markers(self, scope: Scope, blank: Citation) -> tuple[list[Citation], list[Citation]]:
        """Those on the scope itself, and those on one `pytest.param` of it."""
        contract, on_scope, on_cases = self._contract, list[Citation](), list[Citation]()
        calls = [n for node in _marker_holders(scope, self._tables) for n in ast.walk(node) if isinstance(n, ast.Call)]
        in_cases = {node for call in calls if last_name(call.func) == "param" for node in ast.walk(call)}
        for call in calls:
            name, keywords = last_name(call.func), {k.arg or "": self._text(k.value) for k in call.keywords}
            is_marker = name == "claim" or is_requirement_marker(call)
            texts = list(map(self._text, call.args)) if name in ("claim", *REQUIREMENT_MARKERS) else []
            spec = next((text for key, text in keywords.items() if _SPEC_KEYWORD.fullmatch(key)), "")
            if spec and not texts:
                texts = [f"{spec}/{text}" for key, text in keywords.items() if _CLAIM_KEYWORD.fullmatch(key)]
                is_marker = False
            for reference in (reference for text in texts for reference in contract.cited_by(text)):
                # Other markers have other uses too.
                if name == "claim" or contract.candidates(reference) or (is_marker and contract.vocabulary):
                    kind = evidence_kind(keywords.get("kind", ""))
                    citation = replace(blank, reference=reference, line=call.lineno, is_marker=is_marker, kind=kind)
                    (on_cases if call in in_cases else on_scope).append(citation)
        return on_scope, on_cases

    def _text(self, node: ast.expr) -> str:
        value = self._tables[node.id].value if isinstance(node, ast.Name) and node.id in self._tables else node
        return value.value if isinstance(value, ast.Constant) and isinstance(value.value, str) else ""


def _marker_holders(scope: Scope, tables: dict[str, ast.Assign]) -> list[ast.AST]:
    holders: list[ast.AST] = list(getattr(scope, "decorator_list", ()))
    if not isinstance(scope, Function):
        holders += [node for node in scope.body if "pytestmark" in names_bound(node)]
    used = {node.id for holder in holders for node in ast.walk(holder) if isinstance(node, ast.Name)}
    return holders + [tables[name] for name in sorted(used & tables.keys() - {"pytestmark"})]


def _comment_lines(source: SourceFile, scope: Scope) -> range:
    """A function's own lines, or a class's or module's heading, with the comments directly above."""
    if isinstance(scope, ast.Module):
        is_heading = scope.body and not isinstance(scope.body[0], Definition)
        return range(1, first_line(scope.body[0]) if is_heading else 1)
    start = first_line(scope)
    while start > 1 and source.lines[start - 2].lstrip().startswith("#"):
        start -= 1
    return range(start, (last_line(scope) if isinstance(scope, Function) else scope.lineno) + 1)


def _banner_lines(source: SourceFile, scope: Scope) -> range:
    """Above those, as far as the code before. A comment that is indented further belongs to that code."""
    start = end = _comment_lines(source, scope).start
    opening = "" if isinstance(scope, ast.Module) else f"{source.indent_of(scope)}#"
    while start > 1 and (source.lines[start - 2].startswith(opening) or source.lines[start - 2].isspace()):
        start -= 1
    return range(start, end)


def _comments(source: SourceFile) -> dict[int, str]:
    if "#" not in source.text:
        return {}
    tokens = tokenize.generate_tokens(io.StringIO(source.text, newline=None).readline)
    return {token.start[0]: token.string for token in tokens if token.type == tokenize.COMMENT}
