"""The worker's life: one pytest start-up with two points from which the controller can fork it.

The first is before any conftest, so a fork there imports the project afresh. The second is after
collection, so a fork there is ready to run tests.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import os
import signal
import sys
from collections.abc import Iterator
from typing import Any

gc.disable()  # start-up makes no garbage worth the pauses
sys.dont_write_bytecode = False  # the guard keeps bytecode out of the user's environment

import pytest  # noqa: E402
from _pytest.reports import CollectReport  # noqa: E402

from . import contacts, libraries, limits, neutral, patterns, probes, slot, startup, swap  # noqa: E402
from .channel import Channel  # noqa: E402
from .describe import describe_error, describe_tests, file_of, relative  # noqa: E402
from .runner import Runner  # noqa: E402
from .snapshot import can_fork  # noqa: E402


class Server:
    """A pytest plugin."""

    def __init__(self, channel: Channel, runner: Runner) -> None:
        self._channel, self._runner = channel, runner
        self._files: list[str] | None = None
        self._will_swap = self._is_brief = False
        self._marks_by_file: dict[str, list[int]] = {}
        self._problems: list[dict[str, str]] = []
        self._functions: list[str] | None = None
        self._cases: dict[str, list[int]] | None = None
        self._collecting = ""
        self._deselected = 0
        self._preloaded = 0  # modules
        self._variables: dict[str, str] = {}

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any, args: list[str]) -> Iterator[None]:
        neutral.before_conftests(early_config, args)
        files = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
        has_project_code = any(str(file).startswith(slot.TREE) for file in files)
        self._channel.send({"can_fork": can_fork() and not has_project_code})
        self._preloaded = len(sys.modules)
        request = self._channel.serve({"preload": _preload, "import_ahead": self._import_ahead}, until="collect")
        self._files, self._will_swap, self._is_brief = request["files"], request["will_swap"], request["is_brief"]
        self._functions, self._cases = request["functions"], request["cases"]
        if request["pause_before"]:
            probes.uncached = slot.TREE + request["pause_before"]
            startup.before_reading(probes.uncached, self._pause)
        signal.setitimer(signal.ITIMER_PROF, request["cpu_limit"])
        # Only now, so that none of the project's modules can stand in for one that pytest needs.
        sys.path[:0] = request["roots"]
        os.environ["PYTHONPATH"] = os.pathsep.join(request["roots"])
        self._variables = dict(os.environ)
        importlib.invalidate_caches()
        startup.reload()
        if not self._is_brief:
            contacts.start()
        gc.freeze()
        gc.enable()
        yield

    def _import_ahead(self, **arguments: list[str]) -> None:
        self._channel.send(libraries.import_ahead(**arguments))
        gc.freeze()

    def _pause(self, may_fork: bool) -> None:
        signal.setitimer(signal.ITIMER_PROF, 0)
        self._channel.send({"can_fork": may_fork and can_fork()})
        request = self._channel.serve({}, until="resume")
        self._functions, self._cases = request["functions"], request["cases"]
        signal.setitimer(signal.ITIMER_PROF, request["cpu_limit"])

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, name: str, obj: object) -> list[Any] | None:
        is_unwanted = self._functions is not None and name not in self._functions and not isinstance(obj, type)
        return [] if is_unwanted else None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_generate_tests(self, metafunc: Any) -> Iterator[None]:
        """Making an item costs more than running most, so only the wanted rows of a table become one."""
        yield
        wanted = (self._cases or {}).get(f"{metafunc.definition.parent.nodeid}::{metafunc.definition.name}")
        if wanted and len(metafunc._calls) >= wanted[-1]:
            metafunc._calls = [metafunc._calls[case - 1] for case in wanted]

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: Any) -> None:
        neutral.on_configure(config)
        config.addinivalue_line("markers", "claim(*ids, kind): the claims that a test is evidence for")

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> CollectReport | None:
        is_file = isinstance(collector, pytest.File) and not isinstance(collector, pytest.Package)
        if is_file and self._files is not None and file_of(collector) not in self._files:
            return CollectReport(collector.nodeid, "passed", None, [])
        if self._is_brief:  # formatting an error costs more than the rest of the session
            collector.repr_failure = lambda *args, **kwargs: "failed"
        return None

    def pytest_collectstart(self, collector: Any) -> None:
        """Code that one test file runs as it is imported concerns that file alone."""
        if self._will_swap and isinstance(collector, pytest.File):
            self._credit_marks()
            self._collecting = file_of(collector)

    def _credit_marks(self) -> None:
        is_local = probes.imported <= {slot.TREE + self._collecting}
        self._marks_by_file.setdefault(self._collecting if is_local else "", []).extend(probes.take())
        probes.imported.clear()

    def pytest_exception_interact(self, node: Any, call: Any, report: Any) -> None:
        if isinstance(report, CollectReport):
            detail = describe_error(call.excinfo.value)[1]
            self._problems.append({"path": file_of(node), "result": "error", "detail": detail})
            print(report.longreprtext, flush=True)

    def pytest_collectreport(self, report: Any) -> None:
        if report.skipped:
            path, _, reason = report.longrepr
            self._problems.append({"path": path.replace(slot.TREE, ""), "result": "skipped", "detail": reason})

    def pytest_deselected(self, items: list[Any]) -> None:
        self._deselected += len(items)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> None:
        startup.reached_reading()
        self._credit_marks()
        neutral.after_collection(session.config, session.items)
        runner = self._runner
        runner.prepare(session, self._will_swap)
        tests = describe_tests(session.items, self._is_brief)
        for test in tests if self._cases else ():
            wanted = (self._cases or {}).get(test["family"], [])
            test["case"] = wanted[test["case"] - 1] if test["case"] <= len(wanted) else test["case"]
        collected = {
            "tests": tests,
            "problems": self._problems,
            "deselected": self._deselected,
            "marks_by_file": self._marks_by_file,
            "marked_modules": [relative(path) for path in probes.modules],
            "libraries": [] if self._is_brief else libraries.imported_since(self._preloaded),
            "variables": sorted({name for name, _ in self._variables.items() ^ os.environ.items()}),
            "contacts": [] if self._is_brief else [*contacts.take(), *contacts.of_libraries()],
            "state": runner.state.digests() if runner.state else {},
            "can_fork": can_fork(),
            "has_native_threads": os.path.isdir("/proc/self/task") and len(os.listdir("/proc/self/task")) > 1,
        }
        if self._will_swap:
            swap.index_live_functions()
        gc.freeze()  # collections in a fork would copy every page
        _discard_output()
        signal.setitimer(signal.ITIMER_PROF, 0)
        self._channel.send(collected)
        self._channel.serve(
            {
                "run": runner.run,
                "set_up": runner.set_up,
                "state": runner.report_state,
                "libraries": lambda: self._channel.send(contacts.of_libraries()),
                "observe": runner.observe,
                "preload": _preload,
                "import_ahead": self._import_ahead,
            }
        )


def _preload(modules: list[str]) -> None:
    for name in modules:
        with contextlib.suppress(Exception):
            importlib.import_module(name)
    patterns.compile_remembered()


def _discard_output() -> None:
    sys.stdout.flush()
    null = os.open(os.devnull, os.O_WRONLY)
    os.dup2(null, 1)
    os.dup2(null, 2)
    os.close(null)


def main() -> None:
    descriptor, lifeline, memory_limit = map(int, sys.argv[1:4])
    limits.apply(memory_limit)
    sys.argv[:4] = ["pytest"]
    runner = Runner(channel := Channel(descriptor, lifeline))
    status = pytest.main(sys.argv[1:], plugins=[Server(channel, runner), runner])
    sys.stdout.flush()
    os._exit(int(status) or 1)  # only a failed start gets here
