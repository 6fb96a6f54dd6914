"""Spares a large task from trying each undone change by itself, and once for every claim."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import partial

from gatelab.languages.python.file_diff import FileDiff
from gatelab.languages.python.pieces import Piece, Pieces
from gatelab.languages.python.revert import Part
from gatelab.languages.python.source import Variant
from gatelab.model.evidence import Detection
from gatelab.model.outcomes import MutantOutcome
from gatelab.runners.pytest.engine.engine import Engine
from gatelab.runners.pytest.engine.on_import import COLLECTION
from gatelab.runners.pytest.messages import TestKey

_UNNOTICED = (MutantOutcome.SURVIVED, MutantOutcome.UNCOVERED)
_CROWDED = 3  # claims with tests in one file
_MANY = 6  # hunks in one file


class Screen:
    """What no claim's test in a file notices, no one claim's tests there do."""

    def __init__(self, engine: Engine, pieces: Pieces, tests_of_claims: Iterable[set[TestKey]]) -> None:
        self._engine, self._tests = engine, engine.baseline.tests
        self._pieces = pieces
        self._parts_of: dict[FileDiff | None, set[Part]] = defaultdict(set)
        for piece in pieces.all:
            self._parts_of[piece.file].add(piece.part)
        self._in_file: dict[str, set[TestKey]] = defaultdict(set)
        self._claims = Counter[str]()
        for tests in tests_of_claims:
            self._claims.update({self._tests[key].path for key in tests})
            for key in tests:
                self._in_file[self._tests[key].path].add(key)
        self._variants: dict[Hashable, Variant] = {}
        self._known: dict[tuple[Hashable, frozenset[TestKey]], Detection] = {}

    def without_hunk(self, piece: Piece, tests: set[TestKey]) -> Detection:
        """Tests that pass without any of a file's hunks need none of them."""
        undo, parts = self._pieces.undo_hunks, self._parts_of[piece.file]
        if len(parts) >= _MANY and (found := self.judge(piece.file, partial(undo, parts), tests)).outcome in _UNNOTICED:
            return found
        return self.judge(piece.part, partial(undo, [piece.part]), tests)

    def judge(self, name: Hashable, make: Callable[[], Variant], tests: set[TestKey]) -> Detection:
        """`name` stands for the variant, which is made only if it has to be run."""
        ids, left = {self._tests[key].id for key in tests}, set(tests)
        for path in sorted({self._tests[key].path for key in tests}):
            if self._claims[path] >= _CROWDED:
                found = self._once(name, make, self._in_file[path])
                # A file that can no longer be imported fails every test in it.
                if found.outcome.is_detected and found.test in (*ids, COLLECTION):
                    return found
                if found.outcome in _UNNOTICED:
                    left -= self._in_file[path]
        return self._once(name, make, left) if left else Detection(MutantOutcome.SURVIVED)

    def _once(self, name: Hashable, make: Callable[[], Variant], tests: set[TestKey]) -> Detection:
        key = name, frozenset(tests)
        if key not in self._known:
            if name not in self._variants:
                self._variants[name] = make()
            self._known[key] = self._engine.judge(self._variants[name], tests)
        return self._known[key]
