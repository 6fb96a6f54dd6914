"""A pytest session that has collected its tests and waits to run them."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from gatelab.model.outcomes import Result
from gatelab.runners.pytest.messages import (
    THE_WORLD,
    Collected,
    Finished,
    SetUp,
    TestKey,
    TestRun,
)
from gatelab.runners.pytest.warm_start import WarmStart
from gatelab.runners.pytest.worker_process import WorkerEnded, WorkerProcess


class Limit(NamedTuple):
    """Processor time stops a loop however busy the machine is. Clock time stops a wait."""

    cpu: float
    clock: float


class Scope(NamedTuple):
    """What to collect. None is everything."""

    files: frozenset[str] | None = None
    functions: frozenset[str] | None = None
    cases: Mapping[str, Sequence[int]] | None = None  # of each family, in ascending order

    @classmethod
    def of_files(cls, files: Iterable[str] | None) -> "Scope":
        """Any module may bind a feature file's scenarios."""
        paths = None if files is None else frozenset(files)
        return cls(None if paths and any(path.endswith(".feature") for path in paths) else paths)


EVERYTHING = Scope()


@dataclass(frozen=True)
class Runs:
    by_test: dict[TestKey, TestRun]  # in order; short if the process ended or a failure stopped it
    marks: tuple[int, ...] = ()  # that no traced test took
    swap_refused: bool = False

    @property
    def failure(self) -> tuple[TestKey, TestRun] | None:
        return next(((key, run) for key, run in self.by_test.items() if run.result.is_red), None)


# Tests that left state for later ones, in order, with a digest of each place that they changed. A place is a module's
# path, `::` and a wide fixture's name, `<libraries>`, or "" for the process and its files.
StateLeft = list[tuple[list[TestKey], dict[str, int]]]


class Session:
    def __init__(
        self,
        process: WorkerProcess,
        collected: Collected,
        late_imports: Counter[str],
        positions: dict[TestKey, int] | None = None,
    ) -> None:
        self._process, self._late_imports = process, late_imports
        self.collected = collected
        self._positions = positions or {test.key: index for index, test in enumerate(collected.tests)}

    @property
    def is_alive(self) -> bool:
        return self._process.is_alive

    def fork(self, warm: WarmStart | None = None) -> "Session":
        parent = (warm and warm.from_start(self._process)) or self._process
        return Session(parent.fork(), self.collected, self._late_imports, self._positions)

    def run(
        self,
        tests: Sequence[TestKey],
        limit: Callable[[TestKey], Limit],
        *,
        stop_at_failure: bool = False,
        keep_fixtures: bool = False,
        trace: bool = False,
        watch_calls_from: Sequence[str] = (),
        swap: Mapping[str, object] | None = None,
        may_group: bool = False,
        watch_state: bool = False,
        may_fail: Collection[TestKey] = (),
        on_result: Callable[[], None] = lambda: None,
    ) -> Runs:
        """Tests that this session did not collect are left out. A failure among `may_fail` stops nothing."""
        present = [key for key in tests if key in self._positions]
        limits = [limit(key) for key in present]
        self._process.send(
            "run",
            tests=[self._positions[key] for key in present],
            cpu_limits=[each.cpu for each in limits],
            stop_at_failure=stop_at_failure,
            keep_fixtures=keep_fixtures,
            trace=trace,
            test_files=watch_calls_from,
            swap=swap,
            may_group=may_group,
            watch_state=watch_state,
            may_fail=[self._positions[key] for key in may_fail if key in self._positions],
        )
        runs: list[TestRun] = []
        finished = Finished()
        try:
            while True:
                timeout = limits[len(runs)].clock if len(runs) < len(limits) else 60
                message = self._process.receive(TestRun | Finished, timeout)
                if isinstance(message, Finished):
                    finished = message
                    self._late_imports.update(finished.imported)
                    break
                runs.append(message)
                on_result()
        except WorkerEnded as ended:
            runs.append(TestRun(Result.FAILED, cause=ended.cause, detail=str(ended)))
        return Runs(dict(zip(present, runs, strict=False)), finished.marks, finished.refused)

    def set_up(self, test: TestKey, limit: Limit, folder: Path) -> SetUp:
        """From now on, each fork runs one test, and keeps its temporary files in that folder."""
        self._process.send("set_up", test=self._positions[test], cpu_limit=limit.cpu, folder=str(folder))
        found: SetUp = self._process.receive(SetUp, limit.clock)
        return found

    def libraries(self) -> list[str]:
        """The files of those imported so far."""
        try:
            self._process.send("libraries")
            return list(self._process.receive(list[str], 60))
        except WorkerEnded:
            return [THE_WORLD]

    def state_left(self, is_baseline: bool = False) -> StateLeft:
        """Of the runs that watched for it. If the process has ended, any test may have left anything."""
        keys = list(self._positions)
        try:
            self._process.send("state", is_baseline=is_baseline)
            groups = self._process.receive(list[tuple[list[int], dict[str, int]]], 60)
        except WorkerEnded:
            return [(keys, {"": 0})]
        return [([keys[test] for test in tests], places) for tests, places in groups]

    def observe(self, command: str, reply: Any, timeout: float, **arguments: object) -> Any:
        """Calls a function of the worker's `observing.commands`, and decodes what it returns as `reply`."""
        self._process.send("observe", name=command, arguments=arguments)
        return self._process.receive(reply, timeout)

    def preload(self) -> None:
        self._process.send("preload", modules=[])

    def close(self) -> None:
        self._process.close()

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
