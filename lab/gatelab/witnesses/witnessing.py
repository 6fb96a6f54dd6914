"""Where tests leave a question open, looks for an input that settles it."""

import ast
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import islice

from gatelab.languages.python.align import Splice
from gatelab.languages.python.mutants.generate import Mutation
from gatelab.languages.python.pieces import Piece, Pieces
from gatelab.languages.python.source import Edit, Function, Site, Variant, block_children, names_bound, names_read
from gatelab.languages.python.test_files import TestFiles
from gatelab.languages.task_diff import TaskDiff
from gatelab.model.change import ChangeKind
from gatelab.model.evidence import Leftover
from gatelab.model.outcomes import Result
from gatelab.model.witness import Comparison, Difference
from gatelab.runners.pytest.engine.engine import Engine
from gatelab.runners.pytest.messages import TestKey
from gatelab.witnesses.clues import clues_in
from gatelab.witnesses.comparing import Pairing, Recording, compare_under_tests
from gatelab.witnesses.contrasts import Other
from gatelab.witnesses.search import Attempts, Search, stages_of
from gatelab.witnesses.spreading import in_turn
from gatelab.witnesses.versions import Version
from gatelab.witnesses.wording import Witness

# Every budget is a count, so that evidence does not vary with the machine's load.
_TESTS_FOR_A_CHANGE, _SCENES_FOR_A_CHANGE = 300, 10
_TURNS_FOR_A_CHANGE, _TURNS_FOR_A_STATEMENT = (150, 450, 600), (100, 100)  # attempts in each
_TESTS_FOR_A_MUTANT, _SCENES_FOR_A_FUNCTION, _ATTEMPTS_FOR_A_FUNCTION = 20, 4, 240
_SURVIVORS_WATCHED, _SURVIVORS_SEARCHED = (10, 48), (6, 18)  # of one function, and in all
_ANYWHERE = Site("", "", 0, 0)  # what an import or an earlier test leaves behind may show in any test
_ENOUGH = 3  # witnesses for one function
_MOST_LEFTOVERS = 12


class Witnessing:
    def __init__(self, engine: Engine, diff: TaskDiff, pieces: Pieces, test_files: TestFiles) -> None:
        self._engine, self._diff, self._pieces, self._test_files = engine, diff, pieces, test_files
        self._passing = set(engine.baseline.with_result(Result.PASSED))

    def of_change(self, pieces: Collection[Piece]) -> Comparison:
        """An input on which base and head differ, for a change that should keep behaviour."""
        base = self._pieces.undo_hunks({piece.part for piece in pieces})
        found, calls = self._against_base(base, pieces, self._passing, _TURNS_FOR_A_CHANGE)
        return Comparison(found.as_difference("at base", "at head") if found else None, calls)

    def of_survivors(self, survivors: Sequence[tuple[Piece, Mutation]]) -> dict[Mutation, Difference]:
        """Those that are shown to differ: up to three of each function, taking the functions in turn."""
        ordered = in_turn(in_turn(survivors, lambda each: each[0]), lambda each: _function_of(each[0]))
        homes = {(p.file.path, f.name) for p, _ in survivors if p.file and (f := _function_of(p))}
        recording = self._record(sorted(home for home in homes if not home[1].startswith("_")))

        def watched(piece: Piece, pairing: Pairing) -> Witness | None:
            tests = self._tests_of(self._sites_near([piece]), self._passing, _TESTS_FOR_A_MUTANT)
            return compare_under_tests(pairing, tests)[0]

        @cache
        def explored(function: Function | None) -> tuple[Search, Attempts]:
            pieces = {piece for piece, _ in ordered if _function_of(piece) is function}
            tests = self._tests_of(self._sites_near(pieces), self._passing, _TESTS_FOR_A_MUTANT)
            search = self._search(recording, pieces, tests, _SCENES_FOR_A_FUNCTION)
            return search, search.explore(recording.head, _ATTEMPTS_FOR_A_FUNCTION)

        def searched(piece: Piece, pairing: Pairing) -> Witness | None:
            search, at_head = explored(_function_of(piece))
            return search.witness_among(pairing, at_head, search.repeat(pairing.version, at_head), by_head=False)

        shown: dict[Mutation, Difference] = {}
        enough: Counter[Function | None] = Counter()
        for look, (most_each, most) in ((watched, _SURVIVORS_WATCHED), (searched, _SURVIVORS_SEARCHED)):
            tried: Counter[Function | None] = Counter()
            for piece, mutation in ordered:
                function = _function_of(piece)
                has_room = tried[function] < most_each and (tried.total() < most or not tried[function])
                if mutation not in shown and enough[function] < _ENOUGH and has_room:
                    tried[function] += 1
                    version = replace(recording.head, variant=mutation.edit)
                    if found := look(
                        piece, Pairing(recording, version, Other.MUTANT, function.name if function else "")
                    ):
                        shown[mutation] = found.as_difference("as written", "with the mutant")
                        enough[function] += 1
        return shown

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
        index, undone = self._pieces.index[piece], _without(piece)
        if undone is None:
            return Leftover(index)
        if not self._engine.judge(undone, older).outcome.is_detected:
            if piece.counterpart is None:
                return Leftover(index)
            found, _ = self._against_base(undone, [piece], older, _TURNS_FOR_A_STATEMENT)
            witness = found.as_difference("before this edit", "after it").text if found else ""
            return Leftover(index, found is None, witness=witness)
        # They need it. On their inputs, which the claim is not about, it must do what base did.
        found, calls = self._against_base(self._pieces.undo_hunks(self._parts_around(piece)), [piece], older, ())
        witness = found.as_difference("at base", "at head").text if found else ""
        return Leftover(index, not found, is_needed=not found and bool(calls or _is_private(piece)), witness=witness)

    def _parts_around(self, piece: Piece) -> set[Splice]:
        return {
            p.part for p in self._pieces.all if isinstance(p.part, Splice) and _function_of(p) is _function_of(piece)
        }

    def _against_base(
        self, base: Variant, pieces: Collection[Piece], among: set[TestKey], turns: Sequence[int]
    ) -> tuple[Witness | None, int]:
        recording, sites = self._recording, self._sites_near(pieces)
        tests = self._tests_of(sites, among, _TESTS_FOR_A_CHANGE)
        pairing = Pairing(recording, replace(recording.head, variant=base), Other.BASE)
        found, calls = compare_under_tests(pairing, tests)
        if found or not turns:
            return found, calls
        found, more = self._search(recording, pieces, tests, _SCENES_FOR_A_CHANGE).by_turns(pairing, turns)
        return found, calls + more

    @cached_property
    def _recording(self) -> Recording:
        return self._record([])

    def _record(self, inner: list[tuple[str, str]]) -> Recording:
        return Recording(Version(self._engine, list(self._test_files.contents), inner))

    def _tests_of(self, sites: Collection[Site], among: set[TestKey], most: int) -> list[TestKey]:
        """Those that reach the sites, taking each site and each family of tests in turn, in the suite's order."""
        baseline = self._engine.baseline
        reaching = [(site, key) for site in sorted(sites) for key in baseline.tests_by_site.get(site, ())]
        if not sites or any(map(baseline.runs_at_import, sites)):
            others = in_turn((key for key in baseline.runs if key in among), lambda key: key[0])
            reaching += [(_ANYWHERE, key) for key in others[: most // 5 if reaching else most]]
        by_family = in_turn((pair for pair in reaching if pair[1] in among), lambda pair: (pair[0], pair[1][0]))
        chosen = set(islice(dict.fromkeys(key for _, key in in_turn(by_family, lambda pair: pair[0])), most))
        return [key for key in baseline.runs if key in chosen]

    def _search(self, recording: Recording, pieces: Collection[Piece], tests: list[TestKey], scenes: int) -> Search:
        chosen = [piece for piece in self._pieces.all if piece in pieces]
        splices = dict.fromkeys(piece.part for piece in chosen if isinstance(piece.part, Splice))
        code = [node for splice in splices for node in (*splice.after, *splice.before)]
        code += dict.fromkeys(filter(None, map(_function_of, chosen)))
        used = names_read(node for tree in code for node in ast.walk(tree))
        files = dict.fromkeys(piece.file for piece in chosen if piece.file)
        tops = (node for file in files for node in file.after.tree.body)
        code += [node for node in tops if isinstance(node, ast.Assign | ast.AnnAssign) and used & names_bound(node)]
        paths = [file.path for file in files]
        return Search(
            recording, stages_of(recording, tests, self._sites_near(pieces), paths, scenes), clues_in(code), paths
        )

    def _sites_near(self, pieces: Collection[Piece]) -> set[Site]:
        """Calls that miss a piece may reach it once varied. None means that any call may matter."""
        baseline, sites = self._engine.baseline, set[Site]()
        for piece in pieces:
            function = _function_of(piece)
            if piece.site and len(pieces) == 1 and piece.site in baseline.tests_by_site:
                return {piece.site}
            sites.update(piece.file.after.sites_within(function) if piece.file and function else baseline.plan.sites)
        return sites if not sites.isdisjoint(baseline.tests_by_site) or all(map(_function_of, pieces)) else set()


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
