"""Notes the state that each test leaves behind for later ones."""

from __future__ import annotations

import locale
import logging
import os
import sys
from binascii import crc32
from collections.abc import Iterable
from os import getcwd, listdir, stat
from time import CLOCK_MONOTONIC, clock_gettime
from types import ModuleType

from . import hidden_state, slot
from .contents import PROCESS, Contents

# Looking may take this long, and after that this share of the tests' time.
_FREE_SECONDS, _SHARE = 0.05, 0.05


class StateWatch:
    def __init__(self, test_files: set[str]) -> None:
        self.contents = Contents(test_files)
        self._found: list[tuple[list[int], dict[str, int]]] = []
        self._tests: list[int] = []
        self._torn_down: dict[str, int] = {}
        self._settings = self._files = ""
        self._started = self._spent = 0.0

    def start(self) -> None:
        if not self._started:
            self._settings, self._files = _process_state()
            self._started = clock_gettime(CLOCK_MONOTONIC)

    def before_tear_down(self, fixture: str) -> None:
        """Other tests would have seen the fixture as it is now, had they been run too."""
        self._torn_down.update(self.contents.drop_fixture(fixture))

    def after_tests(self, tests: Iterable[int]) -> None:
        self._tests += tests

    def look_if_there_is_time(self) -> None:
        now = clock_gettime(CLOCK_MONOTONIC)
        if self._spent < _FREE_SECONDS + _SHARE * (now - self._started):
            self.look()
            self._spent += clock_gettime(CLOCK_MONOTONIC) - now

    def take(self) -> list[tuple[list[int], dict[str, int]]]:
        """Each group of tests between two looks that changed something, with a digest of each changed place."""
        if self._tests:
            self.look()
        return self._found

    def digests(self) -> dict[str, int]:
        """Of every place, as it was at the last look."""
        digests = self.contents.digests()
        return {**digests, PROCESS: _with_settings(digests[PROCESS], _process_state()[0])}

    def look(self) -> None:
        changes, (settings, files) = {**self._torn_down, **self.contents.changes()}, _process_state()
        if files != self._files:
            changes[PROCESS] = hidden_state.unlike_any_other()
        elif settings != self._settings:
            changes[PROCESS] = _with_settings(changes.get(PROCESS, 0), settings)
        if changes:
            self._found.append((self._tests, changes))
        self._tests, self._torn_down, self._settings, self._files = [], {}, settings, files


def _with_settings(digest: int, settings: str) -> int:
    return crc32(settings.replace(slot.ROOT, "").encode(errors="replace"), digest)


def _was_imported(module: object) -> bool:
    return type(module) is ModuleType and module.__dict__.get("__spec__") is not None


def _process_state() -> tuple[str, str]:
    """The guard notes each write to the tree, so the notes grow when a test leaves a file."""
    try:
        files = (
            sorted(set(listdir(hidden_state.temporary)) - {"pytest", "cache"}),
            stat(f"{slot.ROOT}/state/notes").st_size,
        )
        variables = sorted(pair for pair in os.environ.items() if pair[0] != "PYTEST_CURRENT_TEST")
        stand_ins = sorted(name for name, module in list(sys.modules.items()) if not _was_imported(module))
        levels = logging.root.manager.disable, logging.root.level, sys.getrecursionlimit()
        return repr((variables, getcwd(), sys.path, stand_ins, levels, locale.setlocale(locale.LC_ALL))), repr(files)
    except OSError:
        return "", ""
