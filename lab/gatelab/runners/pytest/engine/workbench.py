"""What the engine's paths share: clean sessions, time limits, likely killers, and what counts as a kill."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import Any

from gatelab.model.evidence import Detection
from gatelab.model.outcomes import Cause, MutantOutcome, Result
from gatelab.runners.pytest.baseline import Baseline
from gatelab.runners.pytest.engine.set_ups import SetUps
from gatelab.runners.pytest.engine.steps import Steps
from gatelab.runners.pytest.messages import TestKey, TestRun
from gatelab.runners.pytest.session import Limit, Runs, Session
from gatelab.runners.pytest.suite import Suite
from gatelab.runners.pytest.warm_start import WarmStart
from gatelab.runners.room import require_room

FORK_SECONDS = 0.012  # about what a fork costs
HINTS = 4
SURVIVED = Detection(MutantOutcome.SURVIVED)
Places = Sequence[Hashable]  # where a variant is: its statement, function and file
# Runs a sequence of tests on the altered code or the unaltered, and goes on past a failure of those named second.
Run = Callable[[Sequence[TestKey], Collection[TestKey], bool], Runs]


class Workbench:
    def __init__(self, suite: Suite, baseline: Baseline, parent: Session | None) -> None:
        self.suite, self.baseline, self._parent = suite, baseline, parent
        self.order = {key: position for position, key in enumerate(baseline.runs)}
        self.seconds = {key: run.seconds for key, run in baseline.runs.items()}
        self.can_fork = baseline.collected.can_fork and suite.project.settings.isolation == "fork"
        self.may_group = True  # until unaltered code fails that way
        self._batch: Session | None = None
        self._warm = WarmStart(suite.slot, baseline.collected, suite.late_imports, is_worth_it=False)
        self._kept_files = suite.slot.temporary_files() - {"pytest"}
        # Run alone, a test may pay for a fixture or an import that another paid for in the baseline.
        self._spare_cpu = 3 * max((run.cpu_seconds for run in baseline.runs.values()), default=0)
        self._spare_clock = 3 * max((run.setup_seconds for run in baseline.runs.values()), default=0)
        self._killers: dict[Hashable, list[TestKey]] = defaultdict(list)
        self._controls: dict[Hashable, list[tuple[list[TestKey], set[TestKey]]]] = defaultdict(list)
        self._kills = Counter[TestKey]()
        self._pass_after_set_up: set[TestKey] = set()
        self.last_kill: tuple[TestKey, list[TestKey]] = (("", 0), [])  # the test, and all that its run needed
        self.steps = Steps(baseline, self._pass_as_usual, self._pass_apart)
        self.set_ups = SetUps(baseline, self.clean_session, self.limit, suite.slot.root / "cache")
        # Services are reset between runs, which a process that lives on would not expect.
        self.may_keep_sessions = self.set_ups.is_on = self.can_fork and not suite.project.settings.services
        suite.slot.tidy(self._kept_files)
        suite.slot.set_strict(True)
        suite.preload(baseline.collected, baseline.seconds_to_collect)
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
            self._warm.close()
        return self._parent.fork(self._warm)

    @property
    def has_batch(self) -> bool:
        return bool(self._batch and self._batch.is_alive)

    def batch_session(self) -> Session:
        if self._batch is None or not self.has_batch:
            self._batch = self.clean_session()
        return self._batch

    def end_batch(self) -> None:
        if self._batch:
            self._batch.close()
        self._batch = None

    def is_untidy(self) -> bool:
        return self.suite.slot.needs_tidying(self._kept_files)

    def tidy(self) -> None:
        if self.is_untidy():
            self.end_batch()  # its fixtures may use those files
            self.suite.slot.tidy(self._kept_files)

    def close(self) -> None:
        self.end_batch()
        self.set_ups.close()
        self.baseline.memory.save()
        self.suite.forget_paused()
        self._warm.close()
        if self._parent:
            self._parent.close()
        self.suite.slot.set_strict(False)

    def run_unaltered(self, sequence: Sequence[TestKey]) -> Runs:
        with self.clean_session() as session:
            return session.run(sequence, self.limit, may_group=self.may_group)

    def try_first(self, tests: Sequence[TestKey], run: Run, path: Hashable, places: Places) -> Detection | None:
        """A few tests by themselves. That can only kill."""
        self.tidy()
        runs = run(tests, (), True)
        if self.suite.slot.take_notes() or runs.failure is None:
            return None
        is_killed = self._is_the_cause(runs, runs.failure[0], run, path)
        return self.detected(*runs.failure, places, tests) if is_killed else None

    def decide(
        self,
        tests: Collection[TestKey],
        reach: Sequence[TestKey],
        run: Run,
        path: Hashable,
        places: Places,
        first: Sequence[TestKey] = (),
        may_grow: bool = True,
    ) -> Detection | None:
        """Runs the tests, after all that they need. None if the unaltered code does no better by this path.

        `first` is a sequence to begin with. Without `may_grow`, None may also mean that `steps` now names more tests.
        """
        sequence, counted = list(first) or self.steps.leading_to(tests, reach), set(tests)
        while True:
            self.tidy()
            others = {key for key in sequence if key not in counted}
            runs = run(sequence, others, True)
            blocked = self.suite.slot.take_notes()
            results = [(key, each) for key, each in runs.by_test.items() if key not in others]
            failure = next((pair for pair in results if pair[1].result.is_red), None)
            ended_by = [k for k, each in runs.by_test.items() if each.cause in (Cause.CRASH, Cause.TIMEOUT)]
            if ended_by and not failure:  # the kill is another test's, and these have yet to run
                sequence.remove(ended_by[0])
                continue
            odd = failure or next((pair for pair in results if self._has_lapsed(*pair)), None)
            if odd is None:
                return SURVIVED
            if blocked:
                detail = f"it tried to reach {blocked[0]}, outside the scratch folders"
                return Detection(MutantOutcome.ERROR, detail=detail)
            key, result = odd
            if self._is_the_cause(runs, key, run, path):
                if failure:
                    return self.detected(key, result, places, sequence)
                detail = f"it makes the test {result.result}: {result.detail}".removesuffix(": ")
                return Detection(MutantOutcome.ERROR, self.baseline.tests[key].id, detail=detail)
            tried = sequence
            while sequence == tried and self.steps.widen(key):
                sequence = self.in_order({*tried, *self.steps.leading_to(tests, reach)})
            if sequence == tried or not may_grow:
                return None

    def _is_the_cause(self, runs: Runs, key: TestKey, run: Run, path: Hashable) -> bool:
        """Whether the unaltered code gives that test its usual result, after the same tests and by the same path."""
        require_room(self.suite.slot.root, runs.by_test[key].detail)
        ran = list(runs.by_test)
        prefix = [each for each in ran[: ran.index(key) + 1] if each in self.order]
        known = self._controls[path, self.may_group]
        unusual = next((found for tests, found in known if tests[: len(prefix)] == prefix), None)
        if unusual is None:
            self.tidy()
            unusual = self._unusual(prefix, run(prefix, prefix[:-1], False))
            known.append((prefix, unusual))
        return key not in unusual and all(each in self.order for each in unusual)

    def run_after_set_up(self, key: TestKey, **options: Any) -> TestRun | None:
        """On the unaltered code. None if it can't be run that way, or does not pass so."""
        self.tidy()
        with self.set_ups.fork_for(key, lambda site: bool(options)) as fork:
            run = fork.run([key], self.limit, **options).by_test[key] if fork else None
        if run and run.result is not Result.PASSED:
            self.set_ups.reject(key)
            return None
        if run:
            self._pass_after_set_up.add(key)
        return run

    def passes_after_set_up(self, key: TestKey) -> bool:
        return key in self._pass_after_set_up or bool(self.set_ups.suits(key) and self.run_after_set_up(key))

    def _pass_apart(self, tests: Sequence[TestKey]) -> bool:
        """Each alone where that is cheap, and the rest backwards."""
        rest = [key for key in tests if not self.passes_after_set_up(key)]
        return not rest or self._pass_as_usual(rest[::-1])

    def _pass_as_usual(self, sequence: Sequence[TestKey]) -> bool:
        self.tidy()
        unusual = self._unusual(sequence, self.run_unaltered(sequence))
        return all(self.baseline.runs[key].result is not Result.PASSED for key in unusual)

    def _unusual(self, sequence: Sequence[TestKey], runs: Runs) -> set[TestKey]:
        odd = {key for key, run in runs.by_test.items() if run.result.is_red or self._has_lapsed(key, run)}
        return odd | set(sequence).difference(runs.by_test)

    def _has_lapsed(self, key: TestKey, run: TestRun) -> bool:
        """It passed in the baseline, and now checks nothing."""
        usual = self.baseline.runs.get(key)
        return bool(usual and usual.result is Result.PASSED and run.result in (Result.SKIPPED, Result.XFAILED))

    def detected(self, key: TestKey, run: TestRun, places: Places, sequence: Sequence[TestKey]) -> Detection:
        test = self.baseline.tests.get(key)
        self.last_kill = key, list(sequence[: sequence.index(key) + 1] if key in sequence else sequence)
        self._kills[key] += 1
        for place in places if test else ():
            self._killers[place] = [*dict.fromkeys([key, *self._killers[place]])][:HINTS]
        outcome = MutantOutcome.TIMEOUT if run.cause is Cause.TIMEOUT else MutantOutcome.KILLED
        return Detection(outcome, test.id if test else key[0], run.cause, run.detail)

    def hints(self, places: Places, among: Collection[TestKey]) -> list[TestKey]:
        """Tests that killed a neighbouring mutant."""
        return [*dict.fromkeys(key for place in places for key in self._killers[place] if key in among)][:HINTS]

    def likeliest_first(self, tests: Sequence[TestKey], places: Places) -> list[TestKey]:
        """A neighbour's killers, then one case of each test function before a second of any, by kills a second."""
        seen = Counter[str]()

        def rank(key: TestKey) -> tuple[int, float]:
            seen[key[0]] += 1
            return seen[key[0]], max(self.seconds[key], FORK_SECONDS / 10) / (1 + self._kills[key])

        return [*dict.fromkeys([*self.hints(places, set(tests)), *sorted(tests, key=rank)])]

    def cost(self, tests: Iterable[TestKey]) -> float:
        return sum(map(self.seconds.__getitem__, tests))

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
