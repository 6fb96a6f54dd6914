"""The first path: one long-lived fork swaps a function's code and runs quick tests."""

from itertools import accumulate, takewhile

from gatelab.languages.python.source import Site
from gatelab.model.evidence import Detection
from gatelab.model.outcomes import Result
from gatelab.runners.pytest.engine.swaps import Swap
from gatelab.runners.pytest.engine.workbench import FORK_SECONDS, SURVIVED, Places, Workbench
from gatelab.runners.pytest.messages import TestKey
from gatelab.runners.pytest.probe_plan import unmarked
from gatelab.runners.pytest.session import Runs

# To settle a mutant. Beside slower tests a fork costs nothing, and a kill here runs its test three times.
_SECONDS_FOR_ALL, _SECONDS_FOR_EACH = 0.25, 0.02


class InBatch:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._unfit: set[TestKey] = set()  # they can't be run twice in one process

    def judge(self, swap: Swap, path: str, covering: list[TestKey], places: Places) -> Detection | None:
        """A few tests. That can only kill."""
        chosen = self._affordable(covering, places) if self._can_swap(path) else []
        return self._kill(self._run(chosen, swap), swap, places) if chosen else None

    def can_settle(self, path: str, covering: list[TestKey], reach: list[TestKey]) -> bool:
        """Whether these tests depend on nothing but the code in memory."""
        bench, baseline = self._bench, self._bench.baseline
        return (
            self._can_swap(path)
            and 0 < bench.cost(covering) < _SECONDS_FOR_ALL
            and all(bench.seconds[key] < _SECONDS_FOR_EACH for key in covering)
            and self._unfit.isdisjoint(covering)
            and not any(key in baseline.left_by or baseline.runs[key].contacts for key in covering)
            and bench.steps.leading_to(covering, reach) == covering
        )

    def settle(self, swap: Swap, site: Site, covering: list[TestKey], places: Places) -> Detection | None:
        """While no test or mutant has left any state in it, the batch is as good as a fresh fork."""
        bench, passed = self._bench, set[TestKey]()
        likeliest = self._affordable(covering, places)
        for tests in filter(None, (likeliest, [key for key in covering if key not in likeliest])):
            runs = self._run(tests, swap)
            if runs.failure:
                return self._kill(runs, swap, places)
            # The swapped code has no markers, so a mark means that a copy of the original ran.
            if bench.baseline.plan.resolve(runs.marks).isdisjoint((site, unmarked(site.path))):
                passed.update(key for key, run in runs.by_test.items() if run.result is Result.PASSED)
        if not passed.issuperset(covering):
            return None
        if bench.batch_session().state_left() or bench.is_untidy():
            bench.end_batch()
            return None
        return SURVIVED

    def _can_swap(self, path: str) -> bool:
        return self._bench.may_keep_sessions and path in self._bench.baseline.collected.marked_modules

    def _run(self, tests: list[TestKey], swap: Swap | None) -> Runs:
        bench = self._bench
        return bench.batch_session().run(
            tests,
            bench.batch_limit,
            stop_at_failure=True,
            keep_fixtures=True,
            swap=swap,
            may_group=bench.may_group,
            watch_state=True,
        )

    def _kill(self, runs: Runs, swap: Swap, places: Places) -> Detection | None:
        """Fail, pass, fail: so the mutant is the cause, and not what an earlier one left behind."""
        bench = self._bench
        if runs.failure is None:
            return None
        killer = runs.failure[0]

        def fails(swap: Swap | None) -> bool:
            return bench.has_batch and bool(self._run([killer], swap).failure)

        if fails(None):
            self._unfit.add(killer)
        elif fails(swap) and bench.has_batch and not bench.suite.slot.take_notes():
            return bench.detected(*runs.failure, places, list(runs.by_test))
        bench.end_batch()
        return None

    def _affordable(self, covering: list[TestKey], places: Places) -> list[TestKey]:
        """A batch spends on one mutant at most what a fork would cost."""
        seconds, stands_alone = self._bench.seconds, self._bench.steps.stands_alone
        fit = [key for key in covering if key not in self._unfit and seconds[key] < FORK_SECONDS and stands_alone(key)]
        ranked = self._bench.likeliest_first(fit, places)
        costs = accumulate(map(seconds.__getitem__, ranked))
        return ranked[: sum(1 for _ in takewhile(lambda cost: cost < FORK_SECONDS, costs))]
