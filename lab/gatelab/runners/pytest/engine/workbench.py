"""What the engine's paths share: clean sessions, time limits, likely killers, and what counts as a kill."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence

from gatelab.model.evidence import Detection
from gatelab.model.outcomes import Cause, MutantOutcome, Result
from gatelab.runners.pytest.baseline import Baseline
from gatelab.runners.pytest.messages import TestKey, TestRun
from gatelab.runners.pytest.session import Limit, Runs, Session
from gatelab.runners.pytest.suite import Suite
from gatelab.runners.room import require_room

FORK_SECONDS = 0.012  # about what a fork costs
HINTS = 4
SURVIVED = Detection(MutantOutcome.SURVIVED)
Places = Sequence[Hashable]  # where a variant is: its statement, function and file


class Workbench:
    def __init__(self, suite: Suite, baseline: Baseline, parent: Session | None) -> None:
        self.suite, self.baseline, self._parent = suite, baseline, parent
        self.order = {key: position for position, key in enumerate(baseline.runs)}
        self.seconds = {key: run.seconds for key, run in baseline.runs.items()}
        self.can_fork = baseline.collected.can_fork and suite.project.settings.isolation == "fork"
        self.may_group = True  # until unaltered code fails that way
        self._batch: Session | None = None
        self._kept_files = suite.slot.temporary_files() - {"pytest"}
        # Run alone, a test may pay for a fixture or an import that another paid for in the baseline.
        self._spare_cpu = 3 * max((run.cpu_seconds for run in baseline.runs.values()), default=0)
        self._spare_clock = 3 * max((run.setup_seconds for run in baseline.runs.values()), default=0)
        self._killers: dict[Hashable, list[TestKey]] = defaultdict(list)
        self._controls: dict[Hashable, list[tuple[Sequence[TestKey], bool]]] = defaultdict(list)
        suite.slot.tidy(self._kept_files)
        suite.slot.set_strict(True)
        suite.preload(baseline.collected.libraries)
        if parent:
            parent.preload()

    def clean_session(self) -> Session:
        """Collected with the baseline's probes; no test has run in it."""
        slot = self.suite.slot
        slot.set_probes(self.baseline.plan)
        if not self.can_fork:
            return self.suite.collect(self.baseline.plan, self.baseline.scope)
        if self._parent is None or not self._parent.is_alive:
            self._parent = self.suite.collect(self.baseline.plan, self.baseline.scope)
            self._kept_files = slot.temporary_files()
        return self._parent.fork()

    def batch_session(self) -> Session:
        if self._batch is None or not self._batch.is_alive:
            self._batch = self.clean_session()
        return self._batch

    def end_batch(self) -> None:
        if self._batch:
            self._batch.close()
        self._batch = None

    def tidy(self) -> None:
        if self.suite.slot.needs_tidying(self._kept_files):
            self.end_batch()  # its fixtures may use those files
            self.suite.slot.tidy(self._kept_files)

    def close(self) -> None:
        self.end_batch()
        self.suite.forget_paused()
        if self._parent:
            self._parent.close()
        self.suite.slot.set_strict(False)

    def settle(
        self, runs: Runs, path: Hashable, control: Callable[[Sequence[TestKey]], Runs], places: Places
    ) -> Detection | None:
        """None if the unaltered code fails these tests too."""
        blocked = self.suite.slot.take_notes()
        if runs.failure is None:
            return SURVIVED
        if blocked:
            return Detection(MutantOutcome.ERROR, detail=f"it tried to reach {blocked[0]}, outside the scratch folders")
        require_room(self.suite.slot.root, runs.failure[1].detail)
        ran = list(runs.by_test)
        prefix = [key for key in ran[: ran.index(runs.failure[0]) + 1] if key in self.order]
        known = self._controls[path, self.may_group]
        passed = next((ok for tests, ok in known if (tests[: len(prefix)] if ok else tests) == prefix), None)
        if passed is None:
            self.tidy()
            passed = control(prefix).failure is None
            known.append((prefix, passed))
        return self.detected(*runs.failure, places) if passed else None

    def detected(self, key: TestKey, run: TestRun, places: Places) -> Detection:
        test = self.baseline.tests.get(key)
        for place in places if test else ():
            self._killers[place] = [*dict.fromkeys([key, *self._killers[place]])][:HINTS]
        outcome = MutantOutcome.TIMEOUT if run.cause is Cause.TIMEOUT else MutantOutcome.KILLED
        return Detection(outcome, test.id if test else key[0], run.cause, run.detail)

    def hints(self, places: Places, among: Collection[TestKey]) -> list[TestKey]:
        """Tests that killed a neighbouring mutant."""
        return [*dict.fromkeys(key for place in places for key in self._killers[place] if key in among)][:HINTS]

    def in_order(self, tests: Iterable[TestKey]) -> list[TestKey]:
        return sorted(tests, key=self.order.__getitem__)

    def limit(self, key: TestKey) -> Limit:
        run = self.baseline.runs.get(key) or TestRun(Result.NOT_RUN)
        cpu = 1 + 10 * run.cpu_seconds + self._spare_cpu
        return Limit(cpu, 4 + cpu + 3 * run.seconds + self._spare_clock)

    def batch_limit(self, key: TestKey) -> Limit:
        cpu = 0.1 + 10 * self.seconds[key] + self._spare_cpu
        return Limit(cpu, 0.2 + cpu + self._spare_clock)

    @property
    def collection_limit(self) -> Limit:
        cpu = 1 + 10 * self.baseline.seconds_to_collect
        return Limit(cpu, 5 + 3 * cpu)
