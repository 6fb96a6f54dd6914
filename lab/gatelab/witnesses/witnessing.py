"""Where tests leave a question open, looks for an input that settles it."""

import ast
from collections.abc import Collection, Sequence

from gatelab.languages.python.align import Splice
from gatelab.languages.python.mutants.generate import Mutation
from gatelab.languages.python.pieces import Piece, Pieces
from gatelab.languages.python.source import Edit, Function, Site, block_children, names_read
from gatelab.languages.python.test_files import TestFiles
from gatelab.languages.task_diff import TaskDiff
from gatelab.model.change import ChangeKind
from gatelab.model.evidence import Leftover
from gatelab.model.outcomes import Result
from gatelab.model.witness import Comparison, Difference
from gatelab.runners.pytest.engine.engine import Engine
from gatelab.runners.pytest.messages import TestKey
from gatelab.witnesses.search import WitnessSearch

_MOST_SURVIVORS_TRIED, _ENOUGH_WITNESSES = 12, 3
_MOST_LEFTOVERS = 12


class Witnessing:
    def __init__(self, engine: Engine, diff: TaskDiff, pieces: Pieces, test_files: TestFiles) -> None:
        self._engine, self._diff, self._pieces, self._test_files = engine, diff, pieces, test_files
        self._passing = set(engine.baseline.with_result(Result.PASSED))

    def of_change(self, pieces: Collection[Piece]) -> Comparison:
        """An input on which base and head differ, for a change that should keep behaviour."""
        base = self._pieces.undo_hunks({piece.part for piece in pieces})
        search = self._search(pieces, self._passing)
        found = search.against_base(base, True, self._objects_fit_base())
        difference = Difference(found.as_difference("at base", "at head"), found.as_test()) if found else None
        return Comparison(difference, len(search.recorded))

    def of_survivors(self, survivors: Sequence[tuple[Piece, Mutation]]) -> dict[Mutation, Difference]:
        """The test that would kill each, for the first few that have one."""
        search = self._search({piece for piece, _ in survivors}, self._passing)
        tests: dict[Mutation, Difference] = {}
        # One mutant of each statement before a second of any.
        ranks = [sum(piece is other for other, _ in survivors[:index]) for index, (piece, _) in enumerate(survivors)]
        for index in sorted(range(len(survivors)), key=ranks.__getitem__)[:_MOST_SURVIVORS_TRIED]:
            mutation = survivors[index][1]
            if len(tests) < _ENOUGH_WITNESSES and search.recorded and (found := search.against_mutant(mutation.edit)):
                tests[mutation] = Difference(found.as_difference("as written", "with the mutant"), found.as_test())
        return tests

    def of_leftovers(self, attributed: set[int], claims_tests: set[TestKey]) -> list[Leftover]:
        """Changes beside claimed code that only older tests run: the old path through a reworked function."""
        pieces, older = self._pieces, self._passing - claims_tests
        reworked = {_function_of(pieces.all[index]) for index in attributed} - {None}
        candidates = [
            piece
            for index, piece in enumerate(pieces.all)
            if index not in attributed and piece.kind in (ChangeKind.STATEMENT, ChangeKind.BRANCH, ChangeKind.CALL)
            if _function_of(piece) in reworked and piece.site and older & self._engine.baseline.may_run(piece.site)
        ]
        return [self._leftover(piece, older) for piece in candidates] if len(candidates) <= _MOST_LEFTOVERS else []

    def _leftover(self, piece: Piece, older: set[TestKey]) -> Leftover:
        index, search = self._pieces.index[piece], self._search([piece], older)
        undone = _without(piece)
        if undone is None:
            return Leftover(index)
        if not self._engine.judge(undone, older).outcome.is_detected:
            if piece.counterpart is None:
                return Leftover(index)
            found = search.against_base(undone, True, True)
            return Leftover(
                index, found is None, witness=found.as_difference("before this edit", "after it") if found else ""
            )
        # They need it. On their inputs, which the claim is not about, it must do what base did.
        found = search.against_base(self._pieces.undo_hunks(self._parts_around(piece)), False, self._objects_fit_base())
        witness = found.as_difference("at base", "at head") if found else ""
        return Leftover(
            index, not found, is_needed=not found and bool(search.recorded or _is_private(piece)), witness=witness
        )

    def _parts_around(self, piece: Piece) -> set[Splice]:
        return {
            p.part for p in self._pieces.all if isinstance(p.part, Splice) and _function_of(p) is _function_of(piece)
        }

    def _search(self, pieces: Collection[Piece], tests: set[TestKey]) -> WitnessSearch:
        sites = {site for piece in pieces for site in self._sites_near(piece, len(pieces) == 1)}
        splices = [*dict.fromkeys(p.part for p in self._pieces.all if p in pieces and isinstance(p.part, Splice))]
        code = [node for splice in splices for node in (*splice.after, *splice.before)]
        code += dict.fromkeys(filter(None, map(_function_of, (p for p in self._pieces.all if p in pieces))))
        used = names_read(node for tree in code for node in ast.walk(tree))
        files = dict.fromkeys(p.file for p in self._pieces.all if p in pieces and p.file)
        code += [
            n
            for file in files
            for n in file.after.tree.body
            if isinstance(n, ast.Assign) and used & {*map(ast.unparse, n.targets)}
        ]
        return WitnessSearch(self._engine, sites, tests, list(self._test_files.contents), code)

    def _sites_near(self, piece: Piece, is_alone: bool) -> Collection[Site]:
        """Calls that miss the piece itself may reach it once varied."""
        function, planned = _function_of(piece), self._engine.baseline.plan.sites
        if piece.site and is_alone and piece.site in self._engine.baseline.tests_by_site:
            return [piece.site]
        return piece.file.after.sites_within(function) if piece.file and function else planned

    def _objects_fit_base(self) -> bool:
        """An object that head's code built means something else to base, if the task changed its attributes."""
        nodes = (n for file in self._diff.sources for s in file.splices for n in s.walk(s.before + s.after))
        is_reshaped = any(isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) for node in nodes)
        return not is_reshaped and not any(file.has_renames for file in self._diff.sources)


def _function_of(piece: Piece) -> Function | None:
    """The outermost."""
    if piece.file is None or not isinstance(piece.part, Splice):
        return None
    around = piece.file.functions_of(piece.part)
    if not around and piece.node:
        source = piece.file.after
        holder = piece.node if piece.node in source.parents else source.statement_at(getattr(piece.node, "lineno", 0))
        around = [node for node in (holder, *source.ancestors(holder)) if isinstance(node, Function)] if holder else []
    return around[-1] if around else None


def _is_private(piece: Piece) -> bool:
    function = _function_of(piece)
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
