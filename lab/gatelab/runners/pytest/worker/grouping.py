"""Finds tests that can share one set-up and tear-down, which cost far more than a quick test does."""

from __future__ import annotations

from typing import Any

import pytest

from . import slot

_INERT_MARKS = {"parametrize", "claim"}
_PER_TEST_HOOKS = ("protocol", "setup", "call", "teardown", "makereport")


class Grouping:
    def __init__(self, config: Any) -> None:
        hooks = (getattr(config.hook, f"pytest_runtest_{name}") for name in _PER_TEST_HOOKS)
        codes = (getattr(each.function, "__code__", None) for hook in hooks for each in hook.get_hookimpls())
        self._has_own_hooks = any(code is None or code.co_filename.startswith(slot.TREE) for code in codes)
        self._needs: dict[tuple[Any, str], frozenset[str] | None] = {}

    def end_of_group(self, items: list[Any], start: int) -> int:
        """The position after the last item that can run on the set-up of the one at `start`."""
        first, end = items[start], start + 1
        needs = None if self._has_own_hooks else self._shared_fixtures(first)
        while needs is not None and end < len(items) and items[end].parent is first.parent:
            if self._shared_fixtures(items[end]) != needs:
                break
            end += 1
        return end

    def _shared_fixtures(self, item: Any) -> frozenset[str] | None:
        """None if the item needs a set-up of its own."""
        if type(item) is not pytest.Function or getattr(getattr(item, "callspec", None), "marks", None):
            return None
        family = item.parent, item.originalname
        if family not in self._needs:
            self._needs[family] = _wide_fixtures_of(item)
        return self._needs[family]


def call_on_set_up_of(first: Any, item: Any) -> None:
    own = item.funcargs
    item.funcargs = {**first.funcargs, **parameters_of(item)}
    try:
        pytest.Function.runtest(item)
    finally:
        item.funcargs = own


def _wide_fixtures_of(item: Any) -> frozenset[str] | None:
    info, parameters = item._fixtureinfo, parameters_of(item)
    if "request" in info.argnames or any(mark.name not in _INERT_MARKS for mark in item.iter_markers()):
        return None
    wide = set()
    for name in set(item.fixturenames) - {"request"}:
        definition = info.name2fixturedefs.get(name, [None])[-1]
        if definition is None:
            return None
        if name not in parameters and definition.scope != "function":
            wide.add(name)
        elif definition.scope != "function" or definition.func.__name__ != "get_direct_param_fixture_func":
            return None
    return frozenset(wide)


def parameters_of(item: Any) -> dict[str, Any]:
    return dict(getattr(getattr(item, "callspec", None), "params", ()))
