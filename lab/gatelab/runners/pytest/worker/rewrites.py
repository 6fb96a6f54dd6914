"""Notices a test that raised, and that a conftest or a plugin then reported as something other than failed."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import pytest

from .describe import describe_error

_NO_FAILURES = ("Skipped", "XFailed", "SkipTest")


class Rewrites:
    """A pytest plugin. Its hooks are the innermost, so they see an error before any other can hide it."""

    def __init__(self) -> None:
        self._raised: BaseException | None = None

    def take(self, item: Any) -> str:
        """What the test raised, unless it is marked as expected to."""
        raised, self._raised = self._raised, None
        is_expected = item.get_closest_marker("xfail") or any(
            getattr(owner, "__unittest_expecting_failure__", False)
            for owner in (getattr(item, "cls", None), getattr(item, "function", None))
        )
        return describe_error(raised)[1] if raised is not None and not is_expected else ""

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_pyfunc_call(self) -> Generator[None, Any, None]:
        self._note((yield).excinfo)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Generator[None, Any, None]:
        self._note((yield).excinfo)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        yield  # by now pytest has added what a `unittest` test raised
        self._note(call.excinfo and (call.excinfo.type, call.excinfo.value))

    def _note(self, error: Any) -> None:
        if error and self._raised is None and not any(kind.__name__ in _NO_FAILURES for kind in error[0].__mro__):
            self._raised = error[1]
