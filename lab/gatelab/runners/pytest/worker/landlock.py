"""Landlock: Linux's way for a process to give up, for good, its right to write outside some folders.

The limit holds for C extensions too, and passes to every program that the process starts.
"""

from __future__ import annotations

import os
import struct
import sys
from collections.abc import Iterable
from functools import cache
from os import close, fstat
from os import open as open_descriptor
from stat import S_ISDIR
from typing import Any

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # the same on every architecture
_ASK_VERSION, _PATH_BENEATH, _NO_NEW_PRIVILEGES, _ALL_THREADS = 1, 1, 38, 8
_WRITE_FILE, _TRUNCATE = 1 << 1, 1 << 14
_CHANGE_FOLDER = sum(1 << bit for bit in range(4, 14))  # remove, make and move every kind of entry
_TOO_MANY_LAYERS = 7  # E2BIG
DEVICES = tuple(f"/dev/{name}" for name in ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm"))


@cache
def version() -> int:
    """0 if it can't be used. Version 1 is no use, as it forbids moving a file between two allowed folders."""
    try:
        found = _call(_CREATE_RULESET, None, 0, _ASK_VERSION) if sys.platform == "linux" else 0
    except (ImportError, OSError):
        return 0
    return found if found > 1 else 0


def confine(writable: Iterable[str], all_threads: bool) -> None:
    """Without `all_threads`, or before version 8, only the calling thread and what it starts."""
    on_files = _WRITE_FILE | (_TRUNCATE if version() > 2 else 0)
    on_folders = on_files | _CHANGE_FOLDER
    ruleset = _call(_CREATE_RULESET, struct.pack("Q", on_folders), 8, 0)
    try:
        for path in (*DEVICES, *writable):
            try:
                place = open_descriptor(path, os.O_PATH)
            except OSError:
                continue
            rights = on_folders if S_ISDIR(fstat(place).st_mode) else on_files
            _call(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, place), 0)
            close(place)
        _call(_NO_NEW_PRIVILEGES, 1, 0, 0, 0, function="prctl")
        _call(_RESTRICT_SELF, ruleset, _ALL_THREADS if all_threads and version() > 7 else 0)
    except OSError as error:
        if error.errno != _TOO_MANY_LAYERS:  # then its ancestors have confined it already
            raise
    finally:
        close(ruleset)


@cache
def _libc() -> tuple[Any, Any]:
    import ctypes

    return ctypes, ctypes.CDLL(None, use_errno=True)


def _call(*arguments: int | bytes | None, function: str = "syscall") -> int:
    ctypes, libc = _libc()
    result: int = getattr(libc, function)(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), "Landlock refused")
    return result
