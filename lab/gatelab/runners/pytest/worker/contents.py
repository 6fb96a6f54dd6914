"""The objects that the project's modules and wide fixtures hold, walked without running any of their code."""

from __future__ import annotations

import sys
from binascii import crc32
from collections import deque
from contextlib import suppress
from contextvars import copy_context
from enum import Enum
from gc import get_referents
from itertools import islice
from logging import Logger
from operator import is_
from threading import local
from types import CellType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

from . import hidden_state, slot

PROCESS, LIBRARIES, FIXTURE = "", "<libraries>", "::"
_CONTAINERS = (dict, list, tuple, set, frozenset, deque, SimpleNamespace, local, CellType, staticmethod, classmethod)
_PLAIN = {type(None), bool, int, float, complex, bytes}
_PLAIN_MODULES = ("datetime", "decimal", "fractions", "pathlib", "uuid")
# What these hold changes in every test, or is watched elsewhere.
_UNWATCHED = {
    *("pytest", "_pytest", "pluggy", "hypothesis", "sys", "builtins", "importlib", "_frozen_importlib", "os"),
    *("typing", "abc", "_abc", "re", "weakref", "threading", "asyncio", "selectors", "linecache", "tempfile", "gc"),
}
_BOOKKEEPING = ("__", "@", "pytestmark", "_class_cleanups", "_classSetupFailed", "tearDown_exceptions", "_hypothesis")
_MOST_OBJECTS, _MOST_LIBRARY_OBJECTS = 20_000, 300  # of one place, the nearest first


class _Place:
    def __init__(self) -> None:
        self.held: list[Any] = []  # it keeps them alive, so that comparing by identity is sound
        self.own: set[int] = set()
        self.holders: list[object] = []
        self.referents: list[object] = []  # of the holders: one call shows whether a walk could find anything new
        self.opaque: list[object] = []
        self.readings: list[object] = []

    def digest(self) -> int:
        """Another process's can be compared with it."""
        text = repr((list(map(_summary, self.held)), self.readings)).replace(slot.ROOT, "")
        return crc32(text.encode(errors="replace"))


class Contents:
    """A place is a module's path, FIXTURE and a fixture's name, LIBRARIES, or PROCESS for context variables."""

    def __init__(self, test_files: set[str]) -> None:
        self._test_files = test_files
        self._roots: dict[str, Any] = {}
        self._places: dict[str, _Place] = {}
        self._credited: set[int] = set()  # an object belongs to the first module that was found to hold it
        self._libraries: dict[int, object] = {}  # the modules that the project's modules name
        self._module_count = 0
        self._is_open: dict[type, bool] = {}
        for name in self._names():
            self._walk(name)

    def add_fixture(self, name: str, value: object) -> None:
        self._roots[FIXTURE + name] = value
        self._walk(FIXTURE + name)

    def drop_fixture(self, name: str) -> dict[str, int]:
        """Just before its tear-down, with what changed in it."""
        changes = self._changes_in([FIXTURE + name] if FIXTURE + name in self._roots else [])
        self._roots.pop(FIXTURE + name, None)
        self._places.pop(FIXTURE + name, None)
        return changes

    def changes(self) -> dict[str, int]:
        """The places that changed since the last call, each with its digest."""
        return self._changes_in(self._names())

    def digests(self) -> dict[str, int]:
        return {name: place.digest() for name, place in self._places.items()}

    def _changes_in(self, names: list[str]) -> dict[str, int]:
        changes = {}
        for name in names:
            old = self._places.get(name)
            is_as_it_was = (
                old is not None
                and name != PROCESS
                and _are_same(get_referents(*old.holders), old.referents)
                and list(map(hidden_state.read, old.opaque)) == old.readings
            )
            new = old if old and is_as_it_was else self._walk(name)
            is_same = old is new or (old is not None and _are_same(old.held, new.held) and old.readings == new.readings)
            if hidden_state.UNKNOWN in new.readings:
                changes[name] = hidden_state.unlike_any_other()
            elif not is_same:
                changes[name] = new.digest()
        return changes

    def _names(self) -> list[str]:
        count = len(sys.modules)
        for module in list(islice(reversed(sys.modules.values()), max(count - self._module_count, 0))):
            if path := _path_in_tree(module):
                self._roots[path] = module
        self._module_count = count
        # What a test file shares with other code is credited to that code.
        return [*sorted(self._roots, key=self._test_files.__contains__), PROCESS, LIBRARIES]

    def _walk(self, name: str) -> _Place:
        is_fixture = name.startswith(FIXTURE)
        if name in self._places and not is_fixture:
            self._credited -= self._places[name].own
        place = self._places[name] = _Place()
        if name == PROCESS:
            place.held = list(copy_context().values())
        elif name == LIBRARIES:
            for module in list(self._libraries.values()):
                members = _members(module, place, "_")
                place.held += [member for member in members if not issubclass(type(member), ModuleType)]
        else:
            place.held = [self._roots[name]] if is_fixture else _members(self._roots[name], place)
        self._reach(place, set() if is_fixture else self._credited)
        place.referents, place.readings = get_referents(*place.holders), list(map(hidden_state.read, place.opaque))
        return place

    def _reach(self, place: _Place, seen: set[int]) -> None:
        held, opened = place.held, 0
        for each in held:
            kind = type(each)
            if kind in _PLAIN or id(each) in seen or len(held) > _MOST_OBJECTS:
                continue
            if kind is str and not each.startswith(slot.ROOT):
                continue
            seen.add(id(each))
            place.own.add(id(each))
            if hidden_state.has_any(each):
                place.opaque.append(each)
            elif kind is FunctionType:
                if each.__code__.co_filename.startswith(slot.TREE):
                    held += (each.__closure__, each.__defaults__, each.__kwdefaults__, *_members(each, place))
            elif issubclass(kind, type):
                held += _members(each, place) if _is_ours(each) else ()
            elif issubclass(kind, ModuleType):
                if not _path_in_tree(each) and _is_watched(_namespace(each).get("__name__")):
                    self._libraries[id(each)] = each
            elif issubclass(kind, Logger):  # each holds all the others, and remembers which levels were asked about
                place.holders.append(vars(each))
                held += (each.level, each.disabled, each.propagate, each.handlers, each.filters)
            elif self._can_be_opened(kind):
                _open(each, place)
            elif opened < _MOST_LIBRARY_OBJECTS and _is_watched(kind.__module__) and not _is_plain(kind):
                opened += 1
                _open(each, place)

    def _can_be_opened(self, kind: type) -> bool:
        if kind not in self._is_open:
            self._is_open[kind] = issubclass(kind, _CONTAINERS) or _is_ours(kind)
        return self._is_open[kind]


def _open(value: Any, place: _Place) -> None:
    if type(value) is not tuple:
        with suppress(Exception):
            _namespace(value)  # Python makes it on first use, which would look like a change
        place.holders.append(value)
    place.held += get_referents(value)
    place.held += dict.keys(value) if issubclass(type(value), dict) else ()


def _members(owner: object, place: _Place, hidden: str | tuple[str, ...] = _BOOKKEEPING) -> list[Any]:
    is_class = issubclass(type(owner), type)
    namespace = vars(owner) if is_class else _namespace(owner)
    place.holders += get_referents(namespace) if is_class else [namespace]
    return [value for name, value in list(namespace.items()) if not str(name).startswith(hidden)]


def _summary(value: Any) -> object:
    kind = type(value)
    if kind is str:
        return value
    if _is_plain(kind):
        return hex(value) if kind is int else repr(value)
    if kind in (list, tuple, dict, set):
        return len(value)
    return value.__qualname__ if kind is FunctionType or issubclass(kind, type) else kind.__qualname__


def _is_plain(kind: type) -> bool:
    return kind in _PLAIN or issubclass(kind, Enum) or str(kind.__module__).startswith(_PLAIN_MODULES)


def _is_watched(module_name: object) -> bool:
    """A pool of connections may keep them in a queue."""
    return module_name == "asyncio.queues" or str(module_name).partition(".")[0] not in _UNWATCHED


def _is_ours(kind: type) -> bool:
    return bool(_path_in_tree(sys.modules.get(str(vars(kind).get("__module__")))))


def _namespace(owner: object) -> Any:
    """Read so that a lazy module or a proxy is not woken."""
    return object.__getattribute__(owner, "__dict__")


def file_of_module(module: object) -> str:
    return str(_namespace(module).get("__file__")) if issubclass(type(module), ModuleType) else ""


def _path_in_tree(module: object) -> str:
    file = file_of_module(module)
    return file[len(slot.TREE) :] if file.startswith(slot.TREE) else ""


def _are_same(first: list[Any], second: list[Any]) -> bool:
    return len(first) == len(second) and all(map(is_, first, second))
