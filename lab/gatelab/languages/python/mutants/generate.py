"""The mutants of chosen statements."""

import ast
import random
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeVar

from gatelab.languages.python.mutants.counterexamples import COUNTEREXAMPLES, counterexamples_of
from gatelab.languages.python.mutants.equivalence import is_equivalent
from gatelab.languages.python.mutants.mutmut_scope import mutmut_reaches, mutmut_reaches_part
from gatelab.languages.python.mutants.noise import noisy_spans
from gatelab.languages.python.shape import is_type_checking_block, is_typing_only
from gatelab.languages.python.source import (
    Definition,
    Edit,
    Function,
    SourceFile,
    block_children,
    defaults_of,
    first_line,
    header_nodes,
    last_line,
    runs,
)

Item = TypeVar("Item")
_Part = ast.stmt | ast.expr


class Operators(StrEnum):
    ALL = "all"
    MUTMUT = "mutmut"


@dataclass(frozen=True, eq=False)
class Mutation:
    edit: Edit
    operator: str
    is_counterexample: bool
    is_noise: bool  # logging, wording, or provably equivalent

    @property
    def line(self) -> int:
        return self.edit.source.line_at(self.edit.start)


def mutations_in(
    source: SourceFile,
    chosen: Iterable[ast.AST],
    operators: Operators = Operators.ALL,
    skipped_lines: Collection[int] = (),
) -> list[Mutation]:
    """Nested statements are mutated only if they are chosen too."""
    mutations = []
    for node in chosen:
        statement = source.parents[node] if isinstance(node, ast.ExceptHandler | ast.match_case) else node
        if not isinstance(statement, ast.stmt) or not runs(statement) or _never_runs(source, statement):
            continue
        if operators is Operators.MUTMUT and not mutmut_reaches(source, statement):
            continue
        noise = list(noisy_spans(source, statement, list(header_nodes(node))))
        # mutmut and gatelab make some of the same mutants. One is kept, and counts as a counterexample.
        found: dict[object, Mutation] = {}
        for operator, start, end, text in _candidates(source, statement, node, operators):
            edit = _narrowed(Edit(source, start, end, text, statement))
            place = (edit.start, edit.end, edit.text) if operators is Operators.ALL else len(found)
            is_noise = any(low <= edit.start and edit.end <= high for low, high in noise) or _drops(edit, noise)
            lines = {source.line_at(start), *range(source.line_at(edit.start), source.line_at(edit.end - 1) + 1)}
            if edit.text != edit.original and lines.isdisjoint(skipped_lines):
                name = found[place].operator if place in found else operator
                found[place] = Mutation(edit, name, operator in COUNTEREXAMPLES, is_noise or is_equivalent(edit))
        mutations += sorted(found.values(), key=lambda mutation: mutation.edit.start)
    return mutations


def seeded_sample(items: list[Item], limit: int) -> list[Item]:
    """In their own order."""
    if len(items) <= limit:
        return items
    return [items[index] for index in sorted(random.Random(0).sample(range(len(items)), limit))]


def _candidates(
    source: SourceFile, statement: ast.stmt, node: ast.AST, operators: Operators
) -> Iterator[tuple[str, int, int, str]]:
    from gatelab.languages.python.mutants.mutmut_operators import mutations_of  # slow to import

    is_in_function = bool(source.functions_around(statement))
    for part in _parts(node):
        if operators is Operators.MUTMUT and not mutmut_reaches_part(statement, part):
            continue
        start, end = source.span(part)
        # In brackets an expression may span lines, whatever stood around it.
        opening, closing = ("[", "]") if isinstance(part, ast.expr) else ("", "")
        for operator, low, high, text in mutations_of(opening + source.text[start:end] + closing):
            is_sign_in_pattern = isinstance(node, ast.match_case) and part is not node.guard and operator == "operator"
            if not is_sign_in_pattern and (is_in_function or text != "return"):
                yield operator, start + low - len(opening), start + high - len(opening), text
    if isinstance(node, ast.Match) and len(node.cases) > 1:
        for case in node.cases:
            yield "match", *source.line_span(case), "\n" * (last_line(case) - first_line(case) + 1)
    if operators is Operators.ALL and node is statement and not isinstance(node, Definition):
        for operator, target, text in counterexamples_of(source, statement):
            yield operator, *source.span(target), text


def _parts(node: ast.AST) -> list[_Part]:
    """The pieces of a statement or clause that can be parsed by themselves."""
    if isinstance(node, Function):
        return [*node.decorator_list, *defaults_of(node).values()]
    if isinstance(node, ast.stmt) and not block_children(node):
        return [] if isinstance(node, ast.Import | ast.ImportFrom | ast.Pass) else [node]
    parts: list[_Part] = []
    pending = [child for child in ast.iter_child_nodes(node) if child not in block_children(node)]
    for child in pending:
        if isinstance(child, ast.expr):
            parts.append(child)
        elif isinstance(child, ast.MatchSingleton):
            parts.append(ast.copy_location(ast.Constant(child.value), child))
        else:
            pending += ast.iter_child_nodes(child)
    return parts


def _never_runs(source: SourceFile, statement: ast.stmt) -> bool:
    return is_typing_only(statement) or any(map(is_type_checking_block, source.ancestors(statement)))


_TOKEN = re.compile(
    r"""[rRbBuU]{0,2}(?:"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|\d[\w.]*|\w+|[-+*/<>=!&|^%]+|.""", re.S
)


def _narrowed(edit: Edit) -> Edit:
    """Without the tokens that both sides share at either end."""
    old, new = _TOKEN.findall(edit.original), _TOKEN.findall(edit.text)
    start, end = edit.start, edit.end
    while old and new and old[-1] == new[-1]:
        end -= len(old.pop())
        new.pop()
    shared = next((i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    start += sum(map(len, old[:shared]))
    return Edit(edit.source, start, end, "".join(new[shared:]), edit.anchor)


def _drops(edit: Edit, spans: list[tuple[int, int]]) -> bool:
    """Whether the edit removes one of these arguments, with its comma."""
    removed = edit.original.strip(", \t\r\n")
    return not edit.text.strip() and any(edit.source.text[low:high].endswith(removed) for low, high in spans)
