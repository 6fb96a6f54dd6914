"""The objects that the project's modules and wide fixtures hold, walked without running any of their code."""

from __future__ import annotations

import sys
from collections import deque
from contextvars import copy_context
from enum import Enum
from gc import get_referents
from itertools import islice
from operator import is_
from threading import local
from types import CellType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

from . import slot

PROCESS, FIXTURE = "", "::"
_CONTAINERS = (dict, list, tuple, set, frozenset, deque, SimpleNamespace, local, CellType, staticmethod, classmethod)
_PLAIN = {type(None), bool, int, float, complex, str, bytes, bytearray}
_PLAIN_MODULES = ("datetime", "decimal", "fractions", "pathlib", "uuid")
_BOOKKEEPING = ("__", "@", "pytestmark", "_class_cleanups", "_classSetupFailed", "tearDown_exceptions", "_hypothesis")
_MOST_OBJECTS = 20_000  # of one place


class Contents:
    """A place is a module's path, FIXTURE and a fixture's name, or PROCESS for context variables."""

    def __init__(self, test_files: set[str]) -> None:
        self._test_files = test_files
        self._roots: dict[str, Any] = {}
        self._module_count = 0
        self._is_open: dict[type, bool] = {}
        self._held: dict[str, list[object]] = {}
        self._holders: list[object] = []
        self._last_glance: list[object] = []
        self._find_new_modules()
        self._walk()

    def add_fixture(self, name: str, value: object) -> None:
        if self._can_be_opened(type(value)):
            self._roots[FIXTURE + name] = value
            count = len(self._holders)
            self._held[FIXTURE + name] = self._reachable([value], set())
            self._last_glance += get_referents(*self._holders[count:])

    def changes(self) -> dict[str, int]:
        """Places that changed since the last call, each with a digest that another fork's can be compared with."""
        if not self._find_new_modules() and _are_same(self._glance(), self._last_glance):
            return {}
        before = self._held
        self._walk()
        changed = (place for place, now in self._held.items() if not _are_same(now, before.get(place, now)))
        return {place: hash(tuple(map(_summary, self._held[place]))) for place in changed}

    def _glance(self) -> list[object]:
        """One call that shows whether a walk could find anything new."""
        return [*copy_context().values(), *get_referents(*self._holders)]

    def _find_new_modules(self) -> bool:
        count, known = len(sys.modules), len(self._roots)
        for module in list(islice(reversed(sys.modules.values()), max(count - self._module_count, 0))):
            if path := _path_in_tree(module):
                self._roots[path] = module
        self._module_count = count
        return len(self._roots) > known

    def _walk(self) -> None:
        seen: set[int] = set()
        self._holders, self._held = [], {}
        # What a test file shares with other code is credited to that code.
        for place in sorted(self._roots, key=self._test_files.__contains__):
            root = self._roots[place]
            is_fixture = place.startswith(FIXTURE)
            self._held[place] = (
                self._reachable([root], set()) if is_fixture else self._reachable(self._members(root), seen)
            )
        self._held[PROCESS] = self._reachable(list(copy_context().values()), seen)
        self._last_glance = self._glance()

    def _reachable(self, objects: list[Any], seen: set[int]) -> list[object]:
        """The list keeps them alive, so that comparing by identity is sound."""
        for each in objects:
            kind = type(each)
            if kind in _PLAIN or id(each) in seen or len(objects) > _MOST_OBJECTS:
                continue
            seen.add(id(each))
            if kind is FunctionType:
                if each.__code__.co_filename.startswith(slot.TREE):
                    objects += (each.__closure__, each.__defaults__, each.__kwdefaults__, *self._members(each))
            elif issubclass(kind, type):
                objects += self._members(each) if _is_ours(each) else ()
            elif self._can_be_opened(kind):
                self._holders += [each] * (kind is not tuple)
                objects += get_referents(each)
                objects += dict.keys(each) if issubclass(kind, dict) else ()
        return objects

    def _members(self, owner: object) -> list[Any]:
        namespace = vars(owner)
        self._holders += get_referents(namespace) if isinstance(owner, type) else [namespace]
        return [value for name, value in list(namespace.items()) if not str(name).startswith(_BOOKKEEPING)]

    def _can_be_opened(self, kind: type) -> bool:
        if kind not in self._is_open:
            self._is_open[kind] = issubclass(kind, _CONTAINERS) or _is_ours(kind)
        return self._is_open[kind]


def _summary(value: Any) -> object:
    kind = type(value)
    if kind in _PLAIN or issubclass(kind, Enum) or str(kind.__module__).startswith(_PLAIN_MODULES):
        return hex(value) if kind is int else repr(value)
    if kind in (list, tuple, dict, set):
        return len(value)
    return value.__qualname__ if kind is FunctionType or issubclass(kind, type) else kind.__qualname__


def _is_ours(kind: type) -> bool:
    return bool(_path_in_tree(sys.modules.get(str(vars(kind).get("__module__")))))


def _path_in_tree(module: object) -> str:
    """Read so that a lazy module is not woken."""
    is_module = issubclass(type(module), ModuleType)
    file = str(object.__getattribute__(module, "__dict__").get("__file__")) if is_module else ""
    return file[len(slot.TREE) :] if file.startswith(slot.TREE) else ""


def _are_same(first: list[object], second: list[object]) -> bool:
    return len(first) == len(second) and all(map(is_, first, second))
