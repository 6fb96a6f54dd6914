"""Notices project code that comes from anywhere but the scratch tree."""

from __future__ import annotations

import os
import sys

from . import slot

_STANDARD_LIBRARY = os.path.dirname(os.__file__)
_importable: frozenset[str] = frozenset()  # source files, relative to their import root
_checkout = ""
_environment: tuple[str, ...] = ()


def reload() -> None:
    global _importable, _checkout, _environment
    importable, _checkout, _environment = slot.load("origins")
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
