"""Says which tests must run together, so that each gives the result that it has in the suite's own order."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

from gatelab.model.outcomes import Cause
from gatelab.runners.interface import QUICK_SUITE_SECONDS
from gatelab.runners.pytest.baseline import Baseline
from gatelab.runners.pytest.messages import TestKey

_NOT_WORTH_SPARING_SECONDS = 0.15
_SECONDS_TO_TRY_EVERY_FILE = 2
_MOST_GUESSES = 3
_Experiment = Callable[[Sequence[TestKey]], bool]  # on the unaltered code


class Steps:
    def __init__(self, baseline: Baseline, pass_in_order: _Experiment, pass_apart: _Experiment) -> None:
        self._baseline, self._pass_in_order, self._pass_apart = baseline, pass_in_order, pass_apart
        self._order = {key: position for position, key in enumerate(baseline.runs)}
        self._runnable = [key for key, run in baseline.runs.items() if run.cause not in (Cause.TIMEOUT, Cause.CRASH)]
        self._in_file: dict[str, list[TestKey]] = defaultdict(list)
        leavers: dict[frozenset[str], list[TestKey]] = defaultdict(list)
        for key in self._runnable:
            self._in_file[baseline.tests[key].path].append(key)
            if key in baseline.left_by:
                leavers[baseline.left_by[key]].append(key)
        self._leavers = [(keys, baseline.may_see(set(places))) for places, keys in leavers.items()]
        self._needs: dict[str, set[TestKey]] = {}  # the tests that those of a file can't pass without
        self._guesses: dict[str, Iterator[set[TestKey]]] = {}
        self._tried: set[TestKey] = set()
        self._tries_every_file = self._seconds(self._runnable) < _SECONDS_TO_TRY_EVERY_FILE
        self._may_spare = self.has_spared = False

    @contextmanager
    def sparing(self, may_spare: bool) -> Iterator[None]:
        """For one variant. Afterwards, `has_spared` says whether any test was left out."""
        self._may_spare, self.has_spared = may_spare, False
        try:
            yield
        finally:
            self._may_spare = False

    def affords(self, tests: Iterable[TestKey]) -> bool:
        """Whether to run tests that only state could tie to the variant."""
        if self._may_spare and self._seconds(tests) > _NOT_WORTH_SPARING_SECONDS:
            self.has_spared = True
            return False
        return True

    def needed_by(self, tests: Collection[TestKey]) -> list[TestKey]:
        """These tests, and the earlier ones that they are known to fail or skip without."""
        chosen, last_in_file = set(tests), dict[str, int]()
        for key in tests if self._needs else ():
            path = self._baseline.tests[key].path
            last_in_file[path] = max(last_in_file.get(path, 0), self._order[key])
        for path, last in last_in_file.items():
            chosen.update(self._before(last, self._needs.get(path, ())))
        return self._in_order(chosen)

    def leading_to(self, tests: Collection[TestKey], reach: Sequence[TestKey]) -> list[TestKey]:
        """As `needed_by`, with those that leave state for them. Any of `reach` runs altered code, and so may."""
        chosen, earlier = {*self.needed_by(tests), *self.worth_watching(reach, tests)}, set[TestKey]()
        for leavers, seeing in self._leavers:
            earlier.update(self._before(self._last(seeing.intersection(tests)), leavers))
        return self._in_order(chosen | earlier if self.affords(earlier - chosen) else chosen)

    def worth_watching(self, reach: Sequence[TestKey], tests: Collection[TestKey]) -> list[TestKey]:
        """The other tests that run altered code before some of `tests`. If slow, only those known to leave state."""
        earlier = [key for key in self._before(self._last(tests), reach) if key not in tests]
        is_quick = self._seconds(earlier) < QUICK_SUITE_SECONDS
        watched = [key for key in earlier if is_quick or key in self._baseline.left_by]
        return watched if self.affords(watched) else []

    def later(self, reach: Sequence[TestKey], tests: Collection[TestKey]) -> set[TestKey]:
        """Those of `tests` that do not run the altered code, but come after it."""
        first = self._order[reach[0]]
        return {key for key in tests if self._order[key] > first}.difference(reach)

    def following(self, reach: Sequence[TestKey], tests: Collection[TestKey], places: set[str]) -> set[TestKey]:
        """Those `later` tests that may depend on what the altered code did, given the places where it left state."""
        cases, later = self._baseline.tests, self.later(reach, tests)
        near = {cases[key].path for key in reach}
        found = later & self._baseline.may_see(places)
        for path in sorted({cases[key].path for key in later - found}):
            if path not in self._needs and (path in near or self._tries_every_file):
                self._try_apart(path, later - found)
            if path in self._needs and (places or not self._needs[path].isdisjoint(reach)):
                found |= later.intersection(self._in_file[path])
        return found

    def widen(self, key: TestKey) -> bool:
        """The unaltered code did not pass this test. False if no more tests can be put before it."""
        if key not in self._order:
            return False
        path = self._baseline.tests[key].path
        if guess := next(self._guesses.setdefault(path, self._guess_needs(path)), None):
            self._needs[path] = guess
        return bool(guess)

    def _guess_needs(self, path: str) -> Iterator[set[TestKey]]:
        """Its own file, then that and a few tests that were seen to leave state, and then the whole suite."""
        own = set(self._in_file[path])
        yield own
        earlier = (self._before(self._last(own), keys) for keys, _ in self._leavers)
        few = (keys for keys in earlier if not own.issuperset(keys) and self._seconds(keys) < QUICK_SUITE_SECONDS)
        yield from map(own.union, islice(few, _MOST_GUESSES))
        yield set(self._runnable)

    def stands_alone(self, key: TestKey) -> bool:
        """As far as is known."""
        return self._baseline.tests[key].path not in self._needs

    def _try_apart(self, path: str, tests: set[TestKey]) -> None:
        """This finds a reliance on state that can't be watched, such as a database server's."""
        untried = [key for key in self._in_file[path] if key in tests and key not in self._tried]
        self._tried.update(untried)
        if untried and not self._pass_apart(untried):
            while self.widen(untried[0]) and len(self._needs[path]) < len(self._runnable):
                if self._pass_in_order(self.needed_by(self._in_file[path])):
                    break

    def _before(self, position: int, tests: Iterable[TestKey]) -> list[TestKey]:
        return [key for key in tests if self._order[key] < position]

    def _last(self, tests: Iterable[TestKey]) -> int:
        return max(map(self._order.__getitem__, tests), default=0)

    def _in_order(self, tests: Iterable[TestKey]) -> list[TestKey]:
        return sorted(tests, key=self._order.__getitem__)

    def _seconds(self, tests: Iterable[TestKey]) -> float:
        return sum(self._baseline.runs[key].seconds for key in tests)
