"""Reads state that no reference leads to: in a database connection, a buffer, or a temporary folder."""

from __future__ import annotations

import os
import sys
from _socket import socket
from array import array
from binascii import crc32
from functools import cache
from io import BytesIO, FileIO, StringIO
from itertools import count, islice
from os import getpid, walk
from pathlib import PurePath
from types import MethodDescriptorType
from typing import Any

from . import slot

UNKNOWN = "unknown"  # the state is in another process
_READABLE = (socket, BytesIO, StringIO, bytearray, array, count)
_MOST_FILES = 200

temporary = f"{slot.ROOT}/tmp/"  # where tests make their files


def has_any(value: Any) -> bool:
    kind: Any = type(value)
    if kind is str or issubclass(kind, PurePath):
        return str(value).startswith(temporary)
    return _is_opaque(kind)


def read(value: Any) -> object:
    """Equal for equal state."""
    try:
        return _read(value)
    except Exception:
        return "closed" if _is_closed(value) else UNKNOWN


def unlike_any_other() -> int:
    """In place of a digest of what can't be read, so that no two processes count as leaving the same."""
    return getpid()


@cache
def _is_opaque(kind: type) -> bool:
    """A connection that is written in Python is not: the socket or the native one inside it is."""
    members = {name: member for base in kind.__mro__ for name, member in vars(base).items()}
    is_connection = "cursor" in members and isinstance(members.get("commit"), MethodDescriptorType)
    is_known = f"{kind.__module__}.{kind.__name__}" in ("numpy.ndarray", "decimal.Context") or kind.__name__ == "PGconn"
    is_transport = {"is_closing", "get_extra_info"} <= members.keys()
    return is_connection or is_known or is_transport or issubclass(kind, _READABLE)


def _read(value: Any) -> object:
    kind = type(value)
    if kind is str or issubclass(kind, PurePath):
        return _read_files(str(value))
    if issubclass(kind, socket):
        return UNKNOWN if value.getpeername() else ""  # a pair has no name, and both its ends are here
    if issubclass(kind, (BytesIO, StringIO)):
        return value.getvalue()
    if kind.__module__ == "decimal":
        return value.prec, value.rounding, repr(value.traps)
    if kind is count:
        return repr(value)
    if issubclass(kind, getattr(sys.modules.get("sqlite3"), "Connection", ())):
        return crc32(value.serialize()) if value.total_changes else 0
    return crc32(memoryview(value).tobytes())


def _read_files(top: str) -> object:
    below = (os.path.join(folder, name) for folder, _, names in walk(top) for name in names)
    paths = sorted(islice(below, _MOST_FILES + 1)) if os.path.isdir(top) else [top]
    if len(paths) > _MOST_FILES:
        return UNKNOWN
    digests = []
    for path in filter(os.path.isfile, paths):
        with FileIO(path) as file:
            digests.append((path, crc32(file.read())))
    return digests


def _is_closed(value: Any) -> bool:
    """A socket without a peer counts too."""
    if issubclass(type(value), socket):
        return True
    try:
        getattr(value, "total_changes", None)  # how sqlite3 shows it
        return bool(value.is_closing() if hasattr(value, "is_closing") else getattr(value, "closed", False))
    except Exception:
        return True
