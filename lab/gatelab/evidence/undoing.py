"""Undoes pieces, and spares a large task from trying each by itself, once for every claim."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable
from math import inf

from gatelab.evidence.budget import budget_seconds, is_slow, suite_seconds
from gatelab.evidence.combining import combined
from gatelab.evidence.reading import Reading
from gatelab.git.files import NO_FILES
from gatelab.languages.python.source import Variant, files_of
from gatelab.model.change import ChangeKind, is_logger_call
from gatelab.model.evidence import Detection
from gatelab.model.outcomes import Cause, MutantOutcome
from gatelab.model.settings import Settings
from gatelab.runners.interface import COLLECTION, Bench, Effort, TestKey

_UNNOTICED = (MutantOutcome.SURVIVED, MutantOutcome.UNCOVERED)
_WITH_THEIR_HUNK = (ChangeKind.DEFINITION, ChangeKind.IMPORT_TIME, ChangeKind.DELETION, ChangeKind.STATEMENT)
_CROWDED = 3  # claims with tests in one file
_MANY = 6  # hunks in one file
_Key = tuple[frozenset[Hashable], str]


class Undoing:
    def __init__(
        self, bench: Bench, reading: Reading, tests_of_claims: Iterable[set[TestKey]], settings: Settings
    ) -> None:
        self._bench, self._cases = bench, bench.results.cases
        self._analysis, self._diff = reading.analysis, reading.diff
        self._in_source: dict[str, list[int]] = defaultdict(list)
        for index, change in enumerate(self._analysis.changes):
            if change.kind in _WITH_THEIR_HUNK:
                self._in_source[change.path].append(index)
        self._in_file: dict[str, set[TestKey]] = defaultdict(set)
        self._claims = Counter[str]()
        for tests in tests_of_claims:
            self._claims.update({self._cases[key].path for key in tests})
            for key in tests:
                self._in_file[self._cases[key].path].add(key)
        self._variants: dict[_Key, Variant] = {}
        self._known: dict[tuple[_Key, frozenset[TestKey]], Detection] = {}
        # For experiments that no test notices, which cost the most.
        self._seconds_left = budget_seconds(suite_seconds(bench), settings) if is_slow(bench) and bench.reach else inf
        self._effort = Effort.APART
        self.tried: set[Hashable] = set()
        self.left_out: set[int] = set()
        self._provisional: dict[_Key, set[int]] = {}  # the pieces of each such survivor

    def judge(self, piece: int, tests: set[TestKey]) -> Detection | None:
        """None if the runner's share of experiments is spent, or the budget is and the piece is a minor one."""
        group, most = self._name_of(piece), self._bench.most_experiments
        change = self._analysis.changes[piece]
        if self._seconds_left < inf and is_logger_call(change.callee):
            return None
        is_over_budget = self._seconds_left < 0 and change.gap
        if group not in self.tried and (is_over_budget or (most and len(self.tried) >= most)):
            self.left_out.add(piece)
            return None
        self.tried.add(group)
        # Tests that pass without any of a file's hunks need none of them.
        neighbours = self._in_source[self._analysis.changes[piece].path]
        is_among_many = piece in neighbours and len(set(map(self._name_of, neighbours))) >= _MANY
        if is_among_many and (found := self._screened(neighbours, "", tests)).outcome in _UNNOTICED:
            return found
        found = self._screened([piece], "", tests)
        if (
            found.cause is Cause.MISSING_NAME
            and (again := self._screened([piece], found.detail, tests)).outcome.is_detected
        ):
            return again
        return found

    def order_matters(self, attributed: set[int], tests: set[TestKey]) -> bool:
        """Whether the tests, in the suite's own order, notice the loss of all that they did not need by themselves.

        If so, every later experiment is made in that order.
        """
        doubtful = [files_of(self._variants[n]) for n, pieces in self._provisional.items() if pieces - attributed]
        originals = self._diff.git.read_files(self._diff.head, sorted({path for each in doubtful for path in each}))
        together = combined(originals, doubtful) or next(iter(doubtful), NO_FILES)
        if not together or self._bench.judge(together, tests).outcome in _UNNOTICED:
            return False
        self._effort = Effort.FULL
        self._known = {key: found for key, found in self._known.items() if not found.is_provisional}
        return True

    def _name_of(self, piece: int) -> Hashable:
        return self._analysis.group_of(piece) or self._analysis.changes[piece].hunk

    def _screened(self, pieces: Collection[int], after: str, tests: set[TestKey]) -> Detection:
        """What no claim's test in a file notices, no one claim's tests there do."""
        ids, left = {self._cases[key].id for key in tests}, set(tests)
        for path in sorted({self._cases[key].path for key in tests}):
            if self._claims[path] >= _CROWDED:
                found = self._once(pieces, after, self._in_file[path])
                # A file that can no longer be imported fails every test in it.
                if found.outcome.is_detected and found.test in (*ids, COLLECTION):
                    return found
                if found.outcome in _UNNOTICED:
                    left -= self._in_file[path]
        return self._once(pieces, after, left) if left else Detection(MutantOutcome.SURVIVED)

    def _once(self, pieces: Collection[int], after: str, tests: set[TestKey]) -> Detection:
        name = frozenset(map(self._name_of, pieces)), after
        if (key := (name, frozenset(tests))) not in self._known:
            if name not in self._variants:
                self._variants[name] = self._analysis.undo(pieces, after)
            self._known[key] = self._bench.judge(self._variants[name], tests, self._effort)
            if self._known[key].is_provisional:
                self._provisional[name] = set(pieces)
            if self._known[key].outcome is MutantOutcome.SURVIVED:
                self._seconds_left -= sum(self._cases[test].seconds for test in tests)
        return self._known[key]
