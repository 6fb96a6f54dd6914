"""What the controller can ask for. Each takes the pytest session first, and returns plain data."""

from __future__ import annotations

import random
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any

import pytest

from . import effects, owners
from .confinement import in_fork
from .scenes import play, scenes_in
from .watching import Watch, Watcher

_NAME = "gatelab-observer"


def watch(session: Any, test_files: list[str], **options: Any) -> None:
    """The tests that run from now on."""
    owners.set_test_files(test_files)
    effects.install()
    session.config.pluginmanager.register(_Observer(**options), _NAME)


def report(session: Any) -> list[dict[str, Any]]:
    """For each test that was watched, in order."""
    reports: list[dict[str, Any]] = session.config.pluginmanager.get_plugin(_NAME).reports
    return reports


class _Observer:
    """A pytest plugin."""

    def __init__(
        self, inner: list[list[str]], seed: int, finds_scenes: bool, plays: list[list[dict[str, Any]]]
    ) -> None:
        """`plays` has, for each test in order, what to try at its calls."""
        self._inner, self._seed, self._finds_scenes, self._plays = inner, seed, finds_scenes, plays
        self._watcher = Watcher(inner, self._at_call)
        self._requests: list[dict[str, Any]] = []
        self._attempts: list[list[Any]] = []
        self.reports: list[dict[str, Any]] = []

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self) -> Iterator[None]:
        self._watcher, self._requests = Watcher(self._inner, self._at_call), self._plays[len(self.reports)]
        self._attempts = [[] for _ in self._requests]
        random.seed(self._seed)
        yield
        watches = self._watcher.watches
        calls = [{**each.seen, "marks": sorted(each.marks)} for each in watches if "after" in each.seen]
        scenes = list(scenes_in(watches)) if self._finds_scenes else []
        self.reports.append({"calls": [] if self._requests else calls, "scenes": scenes, "attempts": self._attempts})

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
        """A wider fixture's calls would count for whichever test came first."""
        with self._watcher.switched(fixturedef.scope == "function"):
            yield

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Iterator[None]:
        with self._watcher.switched(True):
            yield

    def _at_call(self, call: Watch, frame: FrameType) -> None:
        assert call.call
        values = call.call.values
        for index, request in enumerate(self._requests):
            if (request["name"], request["number"]) == (call.seen["name"], call.seen["number"]):
                # This is inside a trace function, where Python would otherwise trace nothing.
                self._attempts[index] = sys.call_tracing(_play_in_fork, (request, values, frame))


def _play_in_fork(request: dict[str, Any], values: dict[str, Any], frame: FrameType) -> list[Any]:
    tracer = sys.gettrace()
    sys.settrace(None)
    try:
        return in_fork(lambda: play(request, values, frame), is_first=True)
    finally:
        sys.settrace(tracer)
