"""The first path: one long-lived fork swaps a function's code and runs a few quick tests. It can only kill."""

from itertools import accumulate, takewhile

from gatelab.model.evidence import Detection
from gatelab.runners.pytest.engine.swaps import Swap
from gatelab.runners.pytest.engine.workbench import FORK_SECONDS, Places, Workbench
from gatelab.runners.pytest.messages import TestKey, TestRun


class InBatch:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._unfit: set[TestKey] = set()  # they can't be run twice in one process

    def judge(self, swap: Swap, path: str, covering: list[TestKey], places: Places) -> Detection | None:
        bench = self._bench
        is_imported = path in bench.baseline.collected.marked_modules
        if not (bench.may_keep_sessions and is_imported and (chosen := self._affordable(covering, places))):
            return None
        batch = bench.batch_session()

        def failure(tests: list[TestKey], swap: Swap | None) -> tuple[TestKey, TestRun] | None:
            return batch.run(
                tests, bench.batch_limit, stop_at_failure=True, keep_fixtures=True, swap=swap, may_group=bench.may_group
            ).failure

        first = failure(chosen, swap)
        if first is None:
            return None
        # Fail, pass, fail: so the mutant is the cause, and not what an earlier one left behind.
        killer = first[0]
        if batch.is_alive and failure([killer], None):
            self._unfit.add(killer)
        elif batch.is_alive and failure([killer], swap) and batch.is_alive and not bench.suite.slot.take_notes():
            return bench.detected(*first, places, chosen)
        bench.end_batch()
        return None

    def _affordable(self, covering: list[TestKey], places: Places) -> list[TestKey]:
        """A batch spends on one mutant at most what a fork would cost."""
        seconds, stands_alone = self._bench.seconds, self._bench.steps.stands_alone
        fit = [key for key in covering if key not in self._unfit and seconds[key] < FORK_SECONDS and stands_alone(key)]
        ranked = self._bench.likeliest_first(fit, places)
        costs = accumulate(map(seconds.__getitem__, ranked))
        return ranked[: sum(1 for _ in takewhile(lambda cost: cost < FORK_SECONDS, costs))]
