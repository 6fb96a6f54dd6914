"""Runs collected tests through pytest's own protocol, any number of times, and reports each result."""

from __future__ import annotations

import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from signal import setitimer
from time import CLOCK_MONOTONIC, CLOCK_PROCESS_CPUTIME_ID, clock_gettime
from typing import Any

import pytest

from . import guard, probes
from .calls import CallWatcher
from .channel import Channel
from .describe import describe_error, frames_in_tree
from .swap import Refused, Swap


class Runner:
    """A pytest plugin."""

    def __init__(self, channel: Channel, session: Any) -> None:
        self._channel = channel
        self._session = session
        self._reports: list[Any] = []
        self._error: tuple[str, str] | None = None
        self._frames: list[tuple[str, int]] = []
        self._marks: list[int] = []
        self._shared_marks: list[int] = []
        self._is_tracing = False
        self._last_swap: tuple[Any, Swap] | None = None

    def run(
        self,
        tests: list[int],
        cpu_limits: list[float],
        stop_at_failure: bool,
        keep_fixtures: bool,
        trace: bool,
        test_files: list[str],
        record: bool,
        swap: dict[str, Any] | None,
    ) -> None:
        try:
            if swap and (self._last_swap is None or self._last_swap[0] != swap):
                self._last_swap = swap, Swap(**swap)
        except Refused:
            self._channel.send({"type": "Finished", "refused": True})
            return
        active = self._last_swap[1] if swap and self._last_swap else None
        guard.reload()
        self._is_tracing = trace
        watcher: Any = CallWatcher(test_files) if test_files else None
        if record:
            from .recording import CallRecorder

            watcher = CallRecorder(test_files)
        items = [self._session.items[index] for index in tests]
        probes.take()
        if active:
            active.apply()
        for position, item in enumerate(items):
            # pytest tears down whatever the next node does not descend from.
            following = items[position + 1] if position + 1 < len(items) else None
            if position == 0 and keep_fixtures:
                self._session._setupstate.teardown_exact(item)
            setitimer(signal.ITIMER_PROF, cpu_limits[position])
            report = self._run_one(item, following or (item.parent if keep_fixtures else None), watcher)
            self._channel.send(report)
            if stop_at_failure and report["result"] in ("failed", "error"):
                break
        setitimer(signal.ITIMER_PROF, 0)
        if active:
            active.restore()
        self._channel.send({"type": "Finished", "marks": probes.take()})

    def replay(self, calls: list[dict[str, Any]], sees_objects: bool) -> None:
        from .replaying import replay

        self._channel.send(replay(calls, sees_objects))

    def _run_one(self, item: Any, following: Any, watcher: Any) -> dict[str, Any]:
        self._reports, self._error, self._marks, self._shared_marks = [], None, [], []
        # Formatting a traceback costs more than most tests.
        item.repr_failure = item._repr_failure_py = lambda *args, **kwargs: "failed"
        doctest = getattr(item, "dtest", None)
        doctest_globals = dict(doctest.globs) if doctest else {}
        if watcher:
            watcher.start()
        started, cpu_started = clock_gettime(CLOCK_MONOTONIC), clock_gettime(CLOCK_PROCESS_CPUTIME_ID)
        try:
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        except BaseException as error:  # pytest lets `pytest.exit` and KeyboardInterrupt through
            self._error = describe_error(error)
            self._reports.append(None)
            with suppress(Exception):
                self._session._setupstate.teardown_exact(following)
        report: dict[str, Any] = {
            "type": "TestRun",
            "seconds": clock_gettime(CLOCK_MONOTONIC) - started,
            **self._outcome(),
        }
        if watcher:
            report.update(watcher.stop())
        if self._is_tracing:
            report["marks"] = self._marks + self._shared_marks + probes.take()
            report["cpu_seconds"] = clock_gettime(CLOCK_PROCESS_CPUTIME_ID) - cpu_started
            report["setup_seconds"] = sum(
                min(r.duration, report["seconds"]) for r in self._reports if r and r.when != "call"
            )
            report["shared_marks"] = self._shared_marks
            report["failed_at"] = self._frames if self._error else []
        # Undo what running an item leaves on it, so that it can run again.
        item.__dict__.pop("_excinfo", None)
        item._report_sections.clear()
        if item.__dict__.pop("_instance", None) is not None:
            item._obj = None
        if doctest:
            doctest.globs.update(doctest_globals)
        for name in ("last_type", "last_value", "last_traceback", "last_exc"):
            sys.__dict__.pop(name, None)
        return report

    def _outcome(self) -> dict[str, str]:
        reports = self._reports
        failures = [report for report in reports if report is None or report.failed]
        if failures or not reports:
            cause, detail = self._error or ("assertion", "the test was reported as failed")
            is_in_call = failures and (failures[0] is None or failures[0].when == "call")
            return {"result": "failed" if is_in_call else "error", "cause": cause, "detail": detail}
        for report in reports:
            if hasattr(report, "wasxfail"):
                return {"result": "xfailed"}
            if report.skipped and not hasattr(report, "context"):  # a skipped subtest leaves the others
                reason = report.longrepr[-1] if isinstance(report.longrepr, tuple) else "Skipped"
                return {"result": "skipped", "detail": str(reason)[:300].encode(errors="replace").decode()}
        was_retried = self._error is not None or any(report.outcome == "rerun" for report in reports)
        return {"result": "passed-on-retry" if was_retried else "passed"}

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._reports.append(report)

    def pytest_exception_interact(self, call: Any) -> None:
        if self._error is None:
            self._error = describe_error(call.excinfo.value)
            self._frames = frames_in_tree(call.excinfo.tb) if self._is_tracing else []

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
        """What a wider fixture runs is also seen by the tests that come after its first user."""
        is_shared = self._is_tracing and fixturedef.scope != "function"
        if is_shared:
            self._marks += probes.take()
        yield
        if is_shared:
            self._shared_marks += probes.take()
