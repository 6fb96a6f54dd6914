"""Runs tests under observation, on head or on another version of it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property

from gatelab.git.files import Files
from gatelab.languages.python.source import Edit, Variant, files_of
from gatelab.model.outcomes import Result
from gatelab.runners.pytest.engine.engine import Engine
from gatelab.runners.pytest.engine.swaps import swap_request
from gatelab.runners.pytest.messages import TestKey
from gatelab.runners.pytest.session import Limit, Scope, Session
from gatelab.runners.pytest.suite import CouldNotCollect
from gatelab.runners.pytest.worker_process import WorkerEnded
from gatelab.witnesses.observations import Report

Plays = Mapping[TestKey, Sequence[Mapping[str, object]]]
_NO_PLAYS: Plays = {}
_SECONDS_FOR_A_PLAY = 60  # far more than its counts allow


@dataclass
class Version:
    engine: Engine
    test_files: Sequence[str]
    inner: Sequence[tuple[str, str]] = ()  # path and name of functions to watch even where the project calls them
    variant: Variant | None = None  # None is head
    may_swap: bool = True
    files: set[str] = field(default_factory=set)  # of tests. The engine can reuse a start-up while they stay the same.

    def observe(
        self, tests: Sequence[TestKey], seed: int = 0, plays: Plays = _NO_PLAYS, finds_scenes: bool = False
    ) -> dict[TestKey, Report]:
        """Of the tests that pass. One that fails has not made the calls that it was written to make."""
        swap = self._swap()
        try:
            with self._session(tests, is_fresh=self.variant is not None and swap is None) as session:
                collected = {test.key for test in session.collected.tests}
                present = [key for key in tests if key in collected]
                options = {"inner": self.inner, "seed": seed, "finds_scenes": finds_scenes}
                requests = [plays.get(key, []) for key in present]
                session.observe("watch", None, 60, test_files=self.test_files, plays=requests, **options)
                runs = session.run(present, lambda key: self._limit(key, len(plays.get(key, []))), swap=swap)
                reports: list[Report] = session.observe("report", list[Report], 60)
        except (CouldNotCollect, WorkerEnded):
            return {}
        finally:
            self.engine.suite.slot.take_notes()
        if runs.swap_refused:
            self.may_swap = False
            return self.observe(tests, seed, plays, finds_scenes)
        pairs = zip(runs.by_test.items(), reports, strict=False)
        return {key: report for (key, run), report in pairs if plays or run.result is Result.PASSED}

    def control(self) -> "Version":
        """Head, started in the same way as this version, so that what an import makes up is made up again."""
        if self.variant is None or self._swap():
            return replace(self, variant=None)
        unaltered: Files = self.engine.suite.slot.read(files_of(self.variant))
        return replace(self, variant=unaltered)

    @contextmanager
    def _session(self, tests: Sequence[TestKey], is_fresh: bool) -> Iterator[Session]:
        self.engine.suite.slot.set_strict(True)
        if is_fresh and self.variant is not None:
            self.files.update(self.engine.baseline.tests[key].path for key in tests)
            with self.engine.fresh_session(files_of(self.variant), Scope.of_files(self.files)) as session:
                yield session
        else:
            with self.engine.clean_session() as session:
                yield session

    def _swap(self) -> Mapping[str, object] | None:
        """An edit inside a function that no import runs needs no fresh import."""
        edit, baseline = self.variant, self.engine.baseline
        if not isinstance(edit, Edit) or not self.may_swap:
            return None
        functions, site = edit.source.functions_around(edit.anchor), edit.source.site(edit.anchor)
        is_imported = edit.source.path in baseline.collected.marked_modules
        if not functions or not is_imported or baseline.runs_at_import(site):
            return None
        return swap_request(edit, functions[-1], self.engine.suite.slot.tree)

    @cached_property
    def _longest_set_up(self) -> float:
        """Run by itself, a test may pay for a fixture that another paid for in the baseline."""
        return max(run.setup_seconds for run in self.engine.baseline.runs.values())

    def _limit(self, key: TestKey, plays: int) -> Limit:
        runs = self.engine.baseline.runs
        cpu = 5 + 30 * runs[key].cpu_seconds + 3 * self._longest_set_up
        return Limit(cpu, 10 + cpu + 3 * runs[key].seconds + plays * _SECONDS_FOR_A_PLAY)
