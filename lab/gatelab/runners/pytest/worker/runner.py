"""Runs collected tests through pytest's own protocol, any number of times, and reports each result."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from signal import setitimer
from time import CLOCK_MONOTONIC, CLOCK_PROCESS_CPUTIME_ID, clock_gettime
from typing import Any, NamedTuple

import pytest

from . import contacts, guard, libraries, patterns, probes
from .calls import CallWatcher
from .channel import Channel
from .describe import describe_error, file_of, frames_in_tree
from .grouping import Grouping, call_on_own_set_up, call_on_set_up_of, parameters_of
from .rewrites import Rewrites
from .snapshot import Snapshot
from .state_watch import StateWatch
from .swap import Refused, Swap, index_live_functions

_PASSED = {"type": "TestRun", "result": "passed"}
_MOST_LOOKS = 8
_ADMITS_FAILURE = ("failed", "error", "passed-on-retry")


class _Order(NamedTuple):
    """What the controller asks of one run."""

    tests: list[int]
    cpu_limits: list[float]
    stop_at_failure: bool
    may_fail: list[int]
    keep_fixtures: bool
    trace: bool
    test_files: list[str]
    swap: dict[str, Any] | None
    may_group: bool
    watch_state: bool


class Runner:
    """A pytest plugin."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._reports: list[Any] = []
        self._error: tuple[str, str] | None = None
        self._frames: list[tuple[str, int]] = []
        self._marks: list[int] = []
        self._shared_marks: list[int] = []
        self._is_tracing = False
        self._last_swap: tuple[Any, Swap] | None = None
        self._active: Swap | None = None
        self._watcher: CallWatcher | None = None
        self.state: StateWatch | None = None
        self._watching: StateWatch | None = None
        self._rewrites: Rewrites | None = None
        self._contacts_of: dict[str, set[str]] = {}  # each wide fixture
        self._set_ups = 0  # of the current test
        self._first_rows: dict[Any, list[tuple[Any, Any]]] = {}
        self._position = 0  # among the tests asked for
        self._module_count = 0  # when the run began

    def prepare(self, session: Any, will_swap: bool) -> None:
        self._session, self._grouping = session, Grouping(session.config)
        if will_swap:
            self.state = StateWatch({file_of(item) for item in session.items})

    def run(self, **arguments: Any) -> None:
        order = _Order(**arguments)
        probes.take()
        if not self._begin(order):
            return
        items = [self._session.items[index] for index in order.tests]
        state = self._watching = self.state if order.watch_state else None
        if state:
            state.start()
        if items and order.keep_fixtures:
            self._session._setupstate.teardown_exact(items[0])
        self._position, looks = 0, _gaps_in(order.tests) if state and not order.keep_fixtures else []
        while (start := self._position) < len(items):
            item, end = items[start], self._grouping.end_of_group(items, start) if order.may_group else start + 1
            if end > start + 1:
                item.runtest = partial(self._call_group, items[start:end], order.cpu_limits[start:end])
            # pytest tears down whatever the next node does not descend from.
            following = items[end] if end < len(items) else item.parent if order.keep_fixtures else None
            setitimer(signal.ITIMER_PROF, order.cpu_limits[start])
            if self._watcher:
                self._watcher.start()
            report = self._run_one(item, following)
            self._channel.send(report)
            self._position += 1
            is_red = report["result"] in ("failed", "error")
            if order.stop_at_failure and is_red and order.tests[self._position - 1] not in order.may_fail:
                break
            if state:
                state.after_tests(order.tests[start : self._position])
                is_mid_table = getattr(following, "originalname", None) == getattr(item, "originalname", "")
                if order.trace and not is_mid_table:
                    state.look_if_there_is_time()
                elif looks and self._position >= looks[0]:
                    looks = [position for position in looks if position > self._position]
                    state.look()
        self._finish()

    def set_up(self, test: int, cpu_limit: float, folder: str) -> None:
        """Sets a test's fixtures up, and waits. Each fork can then run one test that has the same set-up."""
        items, orders = self._session.items, []
        first, snapshot = items[test], Snapshot(self._session.config, folder)

        def wait_then_call() -> None:
            for timer in (signal.ITIMER_PROF, signal.ITIMER_REAL):
                setitimer(timer, 0)
            made = {*contacts.take(), *contacts.of_libraries()}
            is_safe = made.isdisjoint((contacts.THE_WORLD, contacts.ANY_FILE)) and snapshot.take()
            marks = self._marks + self._shared_marks + probes.take()
            index_live_functions()  # those that the set-up made
            tests = self._grouping.sharing_set_up(items, first)
            self._channel.send({"can_fork": is_safe, "marks": marks, "tests": tests})
            orders.append(order := _Order(**self._channel.serve({}, until="run")))
            if is_safe:
                snapshot.restore()
            if not self._begin(order):
                os._exit(0)
            if order.tests:
                setitimer(signal.ITIMER_PROF, order.cpu_limits[0])
                if self._watcher:
                    self._watcher.start()
                item = items[order.tests[0]]
                if item is first:
                    type(first).runtest(first)
                else:
                    call_on_set_up_of(first, item)

        guard.reload()
        probes.take()
        contacts.take()
        self._is_tracing, self._watching, first.runtest = True, self.state, wait_then_call
        if self.state:
            self.state.start()
        setitimer(signal.ITIMER_PROF, cpu_limit)
        report = self._run_one(first, None)
        if not orders:
            self._channel.send({"can_fork": False, "marks": [], "tests": [test]})
        else:
            for _ in orders[0].tests:
                self._channel.send(report)
            if self.state:
                self.state.after_tests(orders[0].tests)
            self._finish()

    def _begin(self, order: _Order) -> bool:
        """False if the swap is refused, and that has been reported."""
        try:
            if order.swap and (self._last_swap is None or self._last_swap[0] != order.swap):
                self._last_swap = order.swap, Swap(**order.swap)
                probes.take()  # compiling it looks like a copy of the code
        except Refused:
            self._channel.send({"type": "Finished", "refused": True})
            return False
        guard.reload()
        self._is_tracing, self._module_count = order.trace, len(sys.modules)
        if order.trace and self._rewrites is None:
            self._rewrites = Rewrites()
            self._session.config.pluginmanager.register(self._rewrites)
        self._watcher = CallWatcher(order.test_files) if order.test_files else None
        self._active = self._last_swap[1] if order.swap and self._last_swap else None
        if self._active:
            self._active.apply()
        return True

    def _finish(self) -> None:
        setitimer(signal.ITIMER_PROF, 0)
        if self._active:
            self._active.restore()
        self._channel.send(
            {"type": "Finished", "marks": probes.take(), "imported": libraries.imported_since(self._module_count)}
        )

    def report_state(self, is_baseline: bool) -> None:
        if is_baseline:
            patterns.remember()
        self._channel.send(self.state.take() if self.state else [])

    def observe(self, name: str, arguments: dict[str, Any]) -> None:
        from .observing import commands

        self._channel.send(getattr(commands, name)(self._session, **arguments))

    def _call_group(self, items: list[Any], cpu_limits: list[float]) -> None:
        """Stands in for the first item's call. Whatever pytest then reports is about the last one called."""
        first = items[0]
        type(first).runtest(first)
        can_share = not self._grouping.needs_own_set_up(first)
        for item, cpu_limit in zip(items[1:], cpu_limits[1:]):
            if getattr(first, "_excinfo", None) or not all(report.passed for report in self._reports):
                return  # a TestCase or a subtest has failed, and raised nothing
            can_share = can_share and not self._grouping.needs_own_set_up(item)
            if not can_share:
                self._session._setupstate.teardown_exact(first.parent)
            self._channel.send(_PASSED)
            self._position += 1
            setitimer(signal.ITIMER_PROF, cpu_limit)
            self._restore_row(item)
            try:
                if can_share:
                    call_on_set_up_of(first, item)
                else:
                    call_on_own_set_up(item)
            finally:
                _forget_instance(item)

    def _run_one(self, item: Any, following: Any) -> dict[str, Any]:
        self._reports, self._error, self._marks, self._shared_marks = [], None, [], []
        self._set_ups = 0
        # Formatting a traceback costs more than most tests.
        item.repr_failure = item._repr_failure_py = lambda *args, **kwargs: "failed"
        self._restore_row(item)
        doctest = getattr(item, "dtest", None)
        doctest_globals = dict(doctest.globs) if doctest else {}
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
        if self._watcher:
            report.update(self._watcher.stop())
        if self._rewrites and (raised := self._rewrites.take(item)) and report["result"] not in _ADMITS_FAILURE:
            report["hidden_failure"] = raised
        if self._is_tracing:
            report["marks"] = self._marks + self._shared_marks + probes.take()
            report["cpu_seconds"] = clock_gettime(CLOCK_PROCESS_CPUTIME_ID) - cpu_started
            report["setup_seconds"] = sum(
                min(r.duration, report["seconds"]) for r in self._reports if r and r.when != "call"
            )
            shared = (self._contacts_of.get(name, ()) for name in getattr(item, "fixturenames", ()))
            report["contacts"] = sorted(set(contacts.take()).union(*shared))
            report["shared_marks"] = self._shared_marks
            report["failed_at"] = self._frames if self._error else []
        # Undo what running an item leaves on it, so that it can run again.
        item.__dict__.pop("_excinfo", None)
        item.__dict__.pop("runtest", None)
        item._report_sections.clear()
        _forget_instance(item)
        if doctest:
            doctest.globs.update(doctest_globals)
        for name in ("last_type", "last_value", "last_traceback", "last_exc"):
            sys.__dict__.pop(name, None)
        return report

    def _restore_row(self, item: Any) -> None:
        """A test that edits its own parameters gets them back for its next run."""
        if item not in self._first_rows:
            values = parameters_of(item).values()
            self._first_rows[item] = [(value, value.copy()) for value in values if type(value) in (list, dict)]
            return
        for value, first in self._first_rows[item]:
            value.clear()
            refill = value.extend if isinstance(value, list) else value.update
            refill(first)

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
        was_retried = self._set_ups > 1 or any(report.outcome == "rerun" for report in reports)
        return {"result": "passed-on-retry" if was_retried else "passed"}

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self) -> None:
        self._set_ups += 1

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
            self._contacts_of.setdefault(fixturedef.argname, set()).update(contacts.so_far())
        if self._watching and fixturedef.scope != "function" and fixturedef.cached_result:
            self._watching.contents.add_fixture(fixturedef.argname, fixturedef.cached_result[0])
            fixturedef.addfinalizer(partial(self._watching.before_tear_down, fixturedef.argname))


def _gaps_in(tests: list[int]) -> list[int]:
    """Where other tests would have run, and could have seen state. Two runs of one sequence must look at the same."""
    gaps = [position for position in range(1, len(tests)) if tests[position] > tests[position - 1] + 1]
    return gaps[:: len(gaps) // _MOST_LOOKS + 1]


def _forget_instance(item: Any) -> None:
    if item.__dict__.pop("_instance", None) is not None:
        item._obj = None
