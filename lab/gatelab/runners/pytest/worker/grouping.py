"""Finds tests that can share one pass through pytest's protocol, which costs far more than a quick test does."""

from __future__ import annotations

from typing import Any, NamedTuple

import pytest
from _pytest.unittest import TestCaseFunction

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
        self._needs: dict[Any, _Needs | None] = {}

    def end_of_group(self, items: list[Any], start: int) -> int:
        """The position after the last item that can run within the call of the one at `start`."""
        first, end = items[start], start + 1
        needs = None if self._has_own_hooks else self._needs_of(first)
        while needs and end < len(items) and items[end].parent is first.parent:
            if not (its := self._needs_of(items[end])) or its.wide != needs.wide:
                break
            end += 1
        return end

    def needs_own_set_up(self, item: Any) -> bool:
        needs = self._needs_of(item)
        return not needs or needs.is_own

    def sharing_set_up(self, items: list[Any], first: Any) -> list[int]:
        """The positions of the items whose own set-up would be the same as that of `first`."""
        needs = None if self._has_own_hooks or type(first) is not pytest.Function else _fixtures_of(first)
        return [
            position
            for position, item in enumerate(items)
            if item is first or (needs is not None and item.parent is first.parent and _fixtures_of(item) == needs)
        ]

    def _needs_of(self, item: Any) -> _Needs | None:
        """None if the item needs the whole protocol."""
        if not _is_plain(item):
            return None
        family = item.parent, item.originalname
        if family not in self._needs:
            self._needs[family] = _needs_of(item)
        return self._needs[family]


class _Needs(NamedTuple):
    wide: frozenset[str]  # fixtures
    is_own: bool  # it has others too, or is a method of a TestCase


def _needs_of(item: Any) -> _Needs | None:
    if (names := _fixtures_of(item)) is None:
        return None
    definitions = item._fixtureinfo.name2fixturedefs
    own = {name for name in names if definitions[name][-1].scope == "function"}
    # A plugin's fixture may rely on that plugin's hooks.
    codes = (getattr(each.func, "__code__", None) for name in own - {"monkeypatch"} for each in definitions[name])
    if not all(code and code.co_filename.startswith(slot.TREE) for code in codes):
        return None
    return _Needs(frozenset(names) - own, bool(own) or type(item) is not pytest.Function)


def call_on_own_set_up(item: Any) -> None:
    state = item.session._setupstate
    item._initrequest()
    try:
        state.setup(item)
        type(item).runtest(item)
        if errors := item.__dict__.pop("_excinfo", None):  # where a TestCase's are left
            raise errors[0].value
    finally:
        state.teardown_exact(item.parent)
        item._request, item.funcargs = False, None


def call_on_set_up_of(first: Any, item: Any) -> None:
    own = item.funcargs
    item.funcargs = {**first.funcargs, **parameters_of(item)}
    try:
        pytest.Function.runtest(item)
    finally:
        item.funcargs = own


def _is_plain(item: Any) -> bool:
    return type(item) in (pytest.Function, TestCaseFunction) and not getattr(
        getattr(item, "callspec", None), "marks", None
    )


def _fixtures_of(item: Any) -> list[str] | None:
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
        elif definition.scope == "function" and any(_is_partial(each, parameters) for each in definitions):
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
