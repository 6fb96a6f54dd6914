"""Imports a project's libraries ahead of it, so that each fresh import of the project costs only its own files."""

from __future__ import annotations

import importlib
import os
import sys
from contextlib import suppress
from typing import Any

from . import slot
from .contents import file_of_module
from .snapshot import can_fork


def imported_since(count: int) -> list[str]:
    """The modules from outside the tree, without any stand-in that the project put in their place."""
    found = list(sys.modules.items())[count:] if len(sys.modules) > count else []
    return [name for name, module in found if not file_of_module(module).startswith(slot.TREE) and _is_real(module)]


def import_ahead(modules: list[str], variables: list[str], roots: list[str]) -> str | None:
    """None if all went as it would have later. Otherwise the package that did not, and this process is spoilt.

    `variables` are those that the project sets while it is imported.
    """
    read: set[str] = set()
    environment: Any = type(os.environ)
    usual, expected, path = environment.__getitem__, {*sys.modules, *modules}, list(sys.path)

    def noting(self: object, name: str) -> Any:
        read.add(name)
        return usual(self, name)

    environment.__getitem__ = noting
    sys.path[:0] = roots  # a library that looks for the project must find it
    try:
        for name in (name for name in modules if name not in sys.modules):
            before, is_sound = len(sys.modules), False
            with suppress(Exception):
                importlib.import_module(name)
                is_sound = can_fork() and read.isdisjoint(variables)
            new = list(sys.modules.items())[before:]
            if not is_sound or any(each not in expected and _is_real(module) for each, module in new):
                return name.partition(".")[0]
    finally:
        environment.__getitem__ = usual
        sys.path[:] = [*path, *(entry for entry in sys.path if entry not in path and entry not in roots)]
    return None


def _is_real(module: object) -> bool:
    return (
        issubclass(type(module), type(sys)) and object.__getattribute__(module, "__dict__").get("__spec__") is not None
    )
