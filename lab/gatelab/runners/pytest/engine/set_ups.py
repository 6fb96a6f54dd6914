"""Keeps sessions that wait with a slow test's fixtures set up, so that running the test costs only a fork."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from gatelab.languages.python.source import Site
from gatelab.model.outcomes import Result
from gatelab.runners.pytest.baseline import Baseline
from gatelab.runners.pytest.messages import THE_WORLD, TestKey
from gatelab.runners.pytest.session import Limit, Session
from gatelab.runners.pytest.worker_process import WorkerEnded

_SLOW_SECONDS = 0.02
_MOST_WAITING = 6


@dataclass(eq=False)
class _Waiting:
    session: Session
    folder: Path
    tests: set[TestKey]
    sites: set[Site]  # that the set-up ran


class SetUps:
    def __init__(
        self, baseline: Baseline, clean_session: Callable[[], Session], limit: Callable[[TestKey], Limit], folder: Path
    ) -> None:
        self._baseline, self._clean_session, self._limit, self._folder = baseline, clean_session, limit, folder
        self._waiting: list[_Waiting] = []  # the last used comes last
        self._unfit: set[tuple[str, ...]] = set()  # by their fixtures
        self.is_on = True

    def suits(self, key: TestKey) -> bool:
        """As far as is known before trying."""
        run = self._baseline.runs[key]
        is_slow = run.result is Result.PASSED and run.setup_seconds >= _SLOW_SECONDS and THE_WORLD not in run.contacts
        return self.is_on and is_slow and self._baseline.tests[key].fixtures not in self._unfit

    @contextmanager
    def fork_for(self, key: TestKey, is_altered: Callable[[Site], bool]) -> Iterator[Session | None]:
        """A session that can run this one test. None if that is not safe, or if the set-up runs altered code."""
        waiting = self._find(key) if self.suits(key) else None
        fork = None
        if waiting and not any(map(is_altered, waiting.sites)):
            try:
                fork = waiting.session.fork()
            except WorkerEnded:
                self.reject(key)
        try:
            yield fork
        finally:
            if fork:
                fork.close()

    def reject(self, key: TestKey) -> None:
        """The unaltered code did not pass this test in such a fork."""
        self._unfit.add(self._baseline.tests[key].fixtures)
        for waiting in [each for each in self._waiting if key in each.tests]:
            self._end(waiting)

    def close(self) -> None:
        for waiting in list(self._waiting):
            self._end(waiting)

    def _find(self, key: TestKey) -> _Waiting | None:
        if waiting := next((each for each in self._waiting if key in each.tests), None):
            self._waiting.remove(waiting)
            self._waiting.append(waiting)
            return waiting
        if len(self._waiting) >= _MOST_WAITING:
            self._end(self._waiting[0])
        waiting = _Waiting(self._clean_session(), self._folder / f"set-up-{uuid4().hex[:8]}", {key}, set())
        self._waiting.append(waiting)
        with suppress(WorkerEnded):
            reply = waiting.session.set_up(key, self._limit(key), waiting.folder)
            if reply.can_fork:
                waiting.tests = {waiting.session.collected.tests[position].key for position in reply.tests}
                waiting.sites = self._baseline.plan.resolve(reply.marks)
                return waiting
        self.reject(key)
        return None

    def _end(self, waiting: _Waiting) -> None:
        self._waiting.remove(waiting)
        with waiting.session:
            waiting.session.run([], self._limit)  # its fixtures are torn down
        shutil.rmtree(waiting.folder, ignore_errors=True)
