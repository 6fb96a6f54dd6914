"""Says which tests must run together, so that each gives the result that it has in the suite's own order."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from enum import IntEnum

from gatelab.model.outcomes import Cause
from gatelab.runners.pytest.baseline import Baseline
from gatelab.runners.pytest.messages import TestKey

_QUICK_TESTS_SECONDS = 0.5
_QUICK_SUITE_SECONDS = 2
_Experiment = Callable[[Sequence[TestKey]], bool]  # on the unaltered code


class Needs(IntEnum):
    """Which earlier tests those of one file can't pass without."""

    NONE = 0
    THE_FILE = 1
    THE_SUITE = 2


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
        self._needs: dict[str, Needs] = {}
        self._tried: set[TestKey] = set()
        self.is_quick = self._seconds(self._runnable) < _QUICK_SUITE_SECONDS

    def needed_by(self, tests: Collection[TestKey]) -> list[TestKey]:
        """These tests, and the earlier ones that they are known to fail or skip without."""
        chosen, last_in_file = set(tests), dict[str, int]()
        for key in tests if any(self._needs.values()) else ():
            path = self._baseline.tests[key].path
            last_in_file[path] = max(last_in_file.get(path, 0), self._order[key])
        for path, last in last_in_file.items():
            if needs := self._needs.get(path):
                chosen.update(self._before(last, self._in_file[path] if needs is Needs.THE_FILE else self._runnable))
        return self._in_order(chosen)

    def leading_to(self, tests: Collection[TestKey], reach: Sequence[TestKey]) -> list[TestKey]:
        """As `needed_by`, with those that leave state for them. Any of `reach` runs altered code, and so may."""
        chosen = {*self.needed_by(tests), *self.worth_watching(reach, tests)}
        for leavers, seeing in self._leavers:
            chosen.update(self._before(self._last(seeing.intersection(tests)), leavers))
        return self._in_order(chosen)

    def worth_watching(self, reach: Sequence[TestKey], tests: Collection[TestKey]) -> list[TestKey]:
        """The other tests that run altered code before some of `tests`. If slow, only those known to leave state."""
        earlier = [key for key in self._before(self._last(tests), reach) if key not in tests]
        is_quick = self._seconds(earlier) < _QUICK_TESTS_SECONDS
        return [key for key in earlier if is_quick or key in self._baseline.left_by]

    def following(self, reach: Sequence[TestKey], tests: Collection[TestKey], places: set[str]) -> set[TestKey]:
        """Those of `tests` that do not run the altered code, but come after it and may depend on what it did."""
        cases, first = self._baseline.tests, self._order[reach[0]]
        later = {key for key in tests if self._order[key] > first}.difference(reach)
        near = {cases[key].path for key in reach}
        found = later & self._baseline.may_see(places)
        for path in sorted({cases[key].path for key in later - found}):
            if not self._needs.get(path) and (path in near or self.is_quick):
                self._try_apart(path, later - found)
            if self._needs.get(path, Needs.NONE) >= (Needs.THE_FILE if path in near else Needs.THE_SUITE):
                found |= later.intersection(self._in_file[path])
        return found

    def widen(self, key: TestKey) -> bool:
        """The unaltered code did not pass this test. False if no more tests can be put before it."""
        if key not in self._order:
            return False
        path = self._baseline.tests[key].path
        needs = self._needs.get(path, Needs.NONE)
        self._needs[path] = Needs(min(needs + 1, Needs.THE_SUITE))
        return needs is not Needs.THE_SUITE

    def stands_alone(self, key: TestKey) -> bool:
        """As far as is known."""
        return not self._needs.get(self._baseline.tests[key].path)

    def _try_apart(self, path: str, tests: set[TestKey]) -> None:
        """This finds a reliance on state that can't be watched, such as a database server's."""
        untried = [key for key in self._in_file[path] if key in tests and key not in self._tried]
        self._tried.update(untried)
        if untried and not self._pass_apart(untried):
            self._needs[path] = Needs.THE_FILE if self._pass_in_order(self._in_file[path]) else Needs.THE_SUITE

    def _before(self, position: int, tests: Iterable[TestKey]) -> list[TestKey]:
        return [key for key in tests if self._order[key] < position]

    def _last(self, tests: Iterable[TestKey]) -> int:
        return max(map(self._order.__getitem__, tests), default=0)

    def _in_order(self, tests: Iterable[TestKey]) -> list[TestKey]:
        return sorted(tests, key=self._order.__getitem__)

    def _seconds(self, tests: Iterable[TestKey]) -> float:
        return sum(self._baseline.runs[key].seconds for key in tests)
