"""Credits marks to the call, in a test file, that led to them."""

from __future__ import annotations

import sys
from types import FrameType
from typing import Any

from . import probes, slot


class CallWatcher:
    def __init__(self, test_files: list[str]) -> None:
        self._test_files = {slot.TREE + path: path for path in test_files}
        self._calls: dict[tuple[tuple[tuple[str, int], ...], bool], set[int]] = {}

    def start(self) -> None:
        sys.setprofile(self._on_event)

    def stop(self) -> dict[str, Any]:
        sys.setprofile(None)
        calls, self._calls = self._calls, {}
        described = [{"stack": key[0], "is_boolean": key[1], "marks": sorted(marks)} for key, marks in calls.items()]
        return {"calls": described}

    def _on_event(self, frame: FrameType, event: str, value: object) -> None:
        caller = frame.f_back
        if event != "return" or caller is None or caller.f_code.co_filename not in self._test_files:
            return
        marks = probes.take()
        if not marks:
            return
        stack = []
        while caller is not None:
            if caller.f_code.co_filename in self._test_files:
                stack.append((self._test_files[caller.f_code.co_filename], caller.f_lineno))
            caller = caller.f_back
        self._calls.setdefault((tuple(stack), isinstance(value, bool)), set()).update(marks)
