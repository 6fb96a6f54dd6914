"""Notes what tests depend on besides their code: the files that they read, programs, and other processes."""

from __future__ import annotations

import os
import sys
from os import fsdecode
from os.path import abspath, basename
from typing import Any

from . import audit, slot
from .contents import file_of_module

ANY_FILE = "*"  # of the tree: a folder was listed, or a program was started
THE_WORLD = "?"  # what can't be read again later: a server, git's history, a file that was written outside
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_NO_FILES = ("/dev/", "/proc/", "/sys/", f"{slot.ROOT}/")
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + "/"
# They connect from C, which raises no audit event.
_SILENT_CLIENTS = ("psycopg", "psycopg2", "MySQLdb", "pyodbc", "oracledb", "pymssql", "grpc", "pycurl", "zmq")
_LOADERS = ("importlib", "_frozen_importlib", "_pytest", __package__)

_found: set[str] = set()


def start() -> None:
    audit.listen("open", _on_open)
    audit.listen("sqlite3.connect", _on_database)
    for event in ("os.listdir", "os.scandir"):
        audit.listen(event, _on_listing)
    for event in ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn"):
        audit.listen(event, _on_program)
    for event in ("socket.connect", "socket.sendto", "socket.getaddrinfo"):
        audit.listen(event, lambda *_: _found.add(THE_WORLD))


def so_far() -> set[str]:
    return _found


def take() -> list[str]:
    """Since the last call. Paths in the tree are relative to it."""
    found = sorted(_found)
    _found.clear()
    return found


def of_libraries() -> list[str]:
    """The files of the modules that have been imported from outside the slot."""
    found = [file for file in map(file_of_module, list(sys.modules.values())) if _is_outside(file)]
    return [*found, THE_WORLD] if any(name in sys.modules for name in _SILENT_CLIENTS) else found


def _is_outside(path: str) -> bool:
    is_standard = path.startswith(_STANDARD_LIBRARY) and "-packages/" not in path
    return path.startswith("/") and not path.startswith(_NO_FILES) and not is_standard


def _on_open(given: Any, _: object, flags: int) -> None:
    if isinstance(given, int) or _is_by_a_loader():
        return
    path = abspath(fsdecode(given))
    if path.startswith(slot.TREE):
        _found.add(path[len(slot.TREE) :])
    elif _is_outside(path):
        _found.add(THE_WORLD if flags & _WRITING else path)


def _on_database(given: Any) -> None:
    name = fsdecode(given).removeprefix("file:").partition("?")[0]
    if name and _is_outside(abspath(name)):
        _found.add(THE_WORLD)


def _on_listing(given: Any) -> None:
    if isinstance(given, int) or _is_by_a_loader():
        return
    path = abspath(fsdecode(given or "."))
    if f"{path}/".startswith(slot.TREE):
        _found.add(ANY_FILE)
    elif _is_outside(f"{path}/"):
        _found.add(path)


def _on_program(*args: object) -> None:
    words = str(args[:2]).replace("'", " ").split()
    _found.add(THE_WORLD if "git" in map(basename, words) else ANY_FILE)


def _is_by_a_loader() -> bool:
    """Importing and collecting read every test file, which makes no test depend on another's."""
    frame: Any = sys._getframe(3)  # past the listener and the hook
    while frame.f_back and str(frame.f_globals.get("__name__")).startswith("pathlib"):
        frame = frame.f_back
    return str(frame.f_globals.get("__name__")).startswith(_LOADERS) and "resources" not in frame.f_code.co_filename
