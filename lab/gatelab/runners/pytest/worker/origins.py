"""Notices project code that comes from anywhere but the scratch tree, and reads of what the clone lacks."""

from __future__ import annotations

import os
import sys

from . import slot

_STANDARD_LIBRARY = os.path.dirname(os.__file__)
_importable: frozenset[str] = frozenset()  # source files, relative to their import root
_checkout = ""
_environment: tuple[str, ...] = ()
_missing: tuple[str, ...] = ()  # submodules, ending in a slash, and large files


def reload() -> None:
    global _importable, _checkout, _environment, _missing
    importable, _checkout, _environment, _missing = slot.load("origins")
    _importable = frozenset(importable)


def check(path: str) -> None:
    if path.startswith((slot.ROOT, "<")):
        return
    is_in_checkout = path.startswith(_checkout) and not path.startswith(_environment)
    if is_in_checkout or any(
        entry != _STANDARD_LIBRARY and path.startswith(entry) and path[len(entry) + 1 :] in _importable
        for entry in map(str, sys.path)
    ):
        slot.note("foreign", path)


def check_read(given: object) -> None:
    if _missing and isinstance(given, (str, os.PathLike)):
        path = os.path.abspath(given)[len(slot.TREE) :]
        for name in _missing:
            if f"{path}/".startswith(name) or path == name:
                slot.note("missing", name)
