"""Finds tests that can share one set-up and tear-down, which cost far more than a quick test does."""

from __future__ import annotations

from typing import Any

import pytest

from . import slot

_INERT_MARKS = {"parametrize", "claim"}
# Their fixtures ask for `request`, but give every test the same.
_IMPARTIAL_MODULES = ("_pytest.tmpdir", "_pytest.logging", "_pytest.capture", "_pytest.legacypath")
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

    def sharing_set_up(self, items: list[Any], first: Any) -> list[int]:
        """The positions of the items whose own set-up would be the same as that of `first`."""
        needs = None if self._has_own_hooks else _fixtures_of(first)
        return [
            position
            for position, item in enumerate(items)
            if item is first or (needs is not None and item.parent is first.parent and _fixtures_of(item) == needs)
        ]

    def _shared_fixtures(self, item: Any) -> frozenset[str] | None:
        """None if the item needs a set-up of its own."""
        if not _is_plain(item):
            return None
        family = item.parent, item.originalname
        if family not in self._needs:
            fixtures = _fixtures_of(item, wide_only=True)
            self._needs[family] = None if fixtures is None else frozenset(fixtures)
        return self._needs[family]


def call_on_set_up_of(first: Any, item: Any) -> None:
    own = item.funcargs
    item.funcargs = {**first.funcargs, **parameters_of(item)}
    try:
        pytest.Function.runtest(item)
    finally:
        item.funcargs = own


def _is_plain(item: Any) -> bool:
    return type(item) is pytest.Function and not getattr(getattr(item, "callspec", None), "marks", None)


def _fixtures_of(item: Any, wide_only: bool = False) -> list[str] | None:
    """In order. None if its set-up may depend on which test it is for."""
    if not _is_plain(item):
        return None
    info, parameters = item._fixtureinfo, parameters_of(item)
    if "request" in info.argnames or any(mark.name not in _INERT_MARKS for mark in item.iter_markers()):
        return None
    names = []
    for name in (name for name in item.fixturenames if name != "request"):
        definitions = info.name2fixturedefs.get(name, [None])
        if (definition := definitions[-1]) is None:
            return None
        if name in parameters:
            if definition.scope != "function" or definition.func.__name__ != "get_direct_param_fixture_func":
                return None
        elif definition.scope == "function" and (wide_only or any(_is_partial(d, parameters) for d in definitions)):
            return None
        else:
            names.append(name)
    return names


def _is_partial(definition: Any, parameters: dict[str, Any]) -> bool:
    knows_the_test = "request" in definition.argnames and definition.func.__module__ not in _IMPARTIAL_MODULES
    is_method = hasattr(definition.func, "__self__")
    return knows_the_test or is_method or not parameters.keys().isdisjoint(definition.argnames)


def parameters_of(item: Any) -> dict[str, Any]:
    return dict(getattr(getattr(item, "callspec", None), "params", ()))
