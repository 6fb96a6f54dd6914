"""Where tests leave a question open, looks for an input that settles it."""

import ast
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from gatelab.languages.python.align import Splice
from gatelab.languages.python.mutants.generate import Mutation
from gatelab.languages.python.pieces import Piece, Pieces
from gatelab.languages.python.source import (
    Edit,
    Variant,
    block_children,
    files_of,
    header_nodes,
    names_read,
)
from gatelab.languages.python.test_files import TestFiles
from gatelab.languages.task_diff import TaskDiff
from gatelab.model.change import ChangeKind
from gatelab.model.evidence import Leftover
from gatelab.model.outcomes import MutantOutcome, Result
from gatelab.model.witness import Comparison, Difference
from gatelab.runners.interface import Effort
from gatelab.runners.pytest.engine.engine import Engine
from gatelab.runners.pytest.messages import TestKey
from gatelab.witnesses.comparing import Pairing, Recording, compare_under_tests
from gatelab.witnesses.contrasts import Other
from gatelab.witnesses.reach import Reach, function_of
from gatelab.witnesses.search import search_around
from gatelab.witnesses.survivors import SurvivorSearch
from gatelab.witnesses.versions import Version

_MOST_TESTS = 300
_MOST_LEFTOVERS, _MOST_APART = 12, 4
_AROUND_AN_EDIT = "before this edit", "after it"


class _Budget(NamedTuple):
    seconds: float  # of tests to watch, which makes them several times slower
    scenes: int = 0
    turns: tuple[int, ...] = ()  # attempts in each


_FOR_A_CHANGE, _FOR_A_STATEMENT, _NO_SEARCH = (
    _Budget(1.5, 10, (150, 450, 600)),
    _Budget(0.3, 4, (100, 100)),
    _Budget(1.5),
)


class Witnessing:
    def __init__(self, engine: Engine, diff: TaskDiff, pieces: Pieces, test_files: TestFiles) -> None:
        self._engine, self._pieces = engine, pieces
        self._head = Version(engine, sorted(test_files.contents))
        self._recording = Recording(self._head)
        self._passing = set(engine.baseline.with_result(Result.PASSED))

    def of_change(self, pieces: Collection[Piece]) -> Comparison:
        """An input on which base and head differ, for a change that should keep behaviour."""
        base = self._pieces.undo_hunks({piece.part for piece in pieces})
        return self._against_base(base, pieces, self._passing, _FOR_A_CHANGE)

    def of_survivors(self, survivors: Sequence[tuple[Piece, Mutation]], enough: int) -> dict[Mutation, Difference]:
        """Those that are shown to differ: one of each function, taking the functions in turn."""
        search = SurvivorSearch(self._head, survivors, self._pieces, self._passing)
        edits = [(each.edit.source.path, each.edit.start, each.edit.end, each.edit.text) for _, each in survivors]
        question = edits, self._head.test_files, [piece.text for piece, _ in survivors], enough
        found = self._engine.remembered(question, search.tests, list[Difference | None], lambda: search.run(enough))
        return {mutation: each for (_, mutation), each in zip(survivors, found, strict=True) if each}

    def of_leftovers(self, attributed: set[int], claims_tests: set[TestKey]) -> list[Leftover]:
        """Changes that only older tests run: the old path through a reworked function, and edits of other ones."""
        pieces, older = self._pieces, self._passing - claims_tests
        reworked = {function_of(pieces.all[index]) for index in attributed} - {None}
        candidates = [
            piece
            for index, piece in enumerate(pieces.all)
            if index not in attributed and piece.kind in (ChangeKind.STATEMENT, ChangeKind.BRANCH, ChangeKind.CALL)
            if piece.site and older & self._engine.baseline.may_run(piece.site)
        ]
        beside = [piece for piece in candidates if function_of(piece) in reworked]
        found = [self._leftover(piece, older) for piece in beside] if len(beside) <= _MOST_LEFTOVERS else []
        # Away from the claims' code, finding no difference excuses nothing.
        apart = [piece for piece in candidates if piece not in beside and piece.counterpart][:_MOST_APART]
        return found + [each for piece in apart if (each := self._leftover(piece, older)).witness or each.is_needed]

    def of_tweaks(self, executed: Collection[int], claims_tests: set[TestKey]) -> Iterator[tuple[int, str]]:
        """Old statements with another operator or constant, which no test needs and which are shown to differ."""
        pieces = self._pieces.all
        tweaks = [(i, undone) for i in sorted(executed) if _is_a_tweak(pieces[i]) and (undone := _without(pieces[i]))]
        for index, undone in tweaks[:_MOST_LEFTOVERS]:
            if self._engine.judge(undone, claims_tests, Effort.APART).outcome is not MutantOutcome.SURVIVED:
                continue
            found = self._against_base(undone, [pieces[index]], self._passing, _FOR_A_STATEMENT, _AROUND_AN_EDIT)
            if found.difference and not self._engine.judge(undone, self._passing).outcome.is_detected:
                yield index, found.difference.text

    def _leftover(self, piece: Piece, older: set[TestKey]) -> Leftover:
        index, undone = self._pieces.index[piece], _without(piece)
        if undone is None:
            return Leftover(index)
        if not self._engine.judge(undone, older, Effort.APART).outcome.is_detected:
            if piece.counterpart is None:
                return Leftover(index)
            found = self._against_base(undone, [piece], older, _FOR_A_STATEMENT, _AROUND_AN_EDIT).difference
            return Leftover(index, found is None, witness=found.text if found else "")
        # They need it. On their inputs, which the claim is not about, it must do what base did.
        compared = self._against_base(self._pieces.undo_hunks(self._parts_around(piece)), [piece], older, _NO_SEARCH)
        if compared.difference:
            return Leftover(index, witness=compared.difference.text)
        return Leftover(index, True, is_needed=bool(compared.calls or _is_private(piece)))

    def _parts_around(self, piece: Piece) -> set[Splice]:
        return {p.part for p in self._pieces.all if isinstance(p.part, Splice) and function_of(p) is function_of(piece)}

    def _against_base(
        self,
        base: Variant,
        pieces: Collection[Piece],
        among: set[TestKey],
        budget: _Budget,
        sides: tuple[str, str] = ("at base", "at head"),
    ) -> Comparison:
        reach = Reach(self._engine.baseline, [piece for piece in self._pieces.all if piece in pieces])
        tests = reach.tests(among, _MOST_TESTS, budget.seconds)

        def compare() -> Comparison:
            pairing = Pairing(self._recording, replace(self._head, variant=base), Other.BASE)
            found, calls = compare_under_tests(pairing, tests)
            if budget.turns and not found:
                found, more = search_around(reach, self._recording, tests, budget.scenes).by_turns(
                    pairing, budget.turns
                )
                calls += more
            return Comparison(found.as_difference(*sides) if found else None, calls)

        question = sorted(files_of(base).items()), self._head.test_files, [each.text for each in reach.pieces], budget
        return self._engine.remembered(question, tests, Comparison, compare)


def _is_a_tweak(piece: Piece) -> bool:
    """It brings in no name, so it is no part of the wiring of something new."""
    new, old = piece.node, piece.counterpart
    if piece.kind is not ChangeKind.STATEMENT or piece.is_carried or not new or not old or type(new) is not type(old):
        return False
    is_simple = isinstance(new, ast.stmt) and (not block_children(new) or isinstance(new, ast.If | ast.While))
    return is_simple and names_read(header_nodes(new)) <= names_read(header_nodes(old))


def _is_private(piece: Piece) -> bool:
    function = function_of(piece)
    return function is not None and function.name.startswith("_")


def _without(piece: Piece) -> Edit | None:
    """The piece as base had it, or gone if it is new."""
    assert piece.file and piece.node
    source, node, old = piece.file.after, piece.node, piece.counterpart
    anchor = node if isinstance(node, ast.stmt) else source.statement_at(getattr(node, "lineno", 0))
    if anchor is None or not isinstance(node, ast.stmt | ast.expr) or source.segment(anchor).startswith("elif"):
        return None
    if isinstance(node, ast.expr):
        other = next((n for n in ast.walk(anchor) if isinstance(n, ast.IfExp) and node in (n.body, n.orelse)), None)
        text = ast.unparse(other.orelse if node is other.body else other.body) if other else "False"
        return Edit(source, *source.span(node), f"({text})", anchor)
    if isinstance(old, ast.If | ast.While) and isinstance(node, ast.If | ast.While):
        return Edit(source, *source.span(node.test), f"({ast.unparse(old.test)})", anchor)
    text = ast.unparse(old) if old and not block_children(old) else "pass"
    return Edit(source, *source.span(node), text, anchor)
