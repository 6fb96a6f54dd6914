"""Keeps writes inside the scratch slot, and altered code off the network. It guards against accidents only.

Python's audit events say what was tried, so that a blocked write is never taken for a test's verdict. They do not
show what a program or a C extension does, so altered code is also confined by the kernel, where that can be done.
"""

from __future__ import annotations

import os
import sys
from os import fsdecode, readlink
from os.path import basename, dirname, join, realpath
from typing import Any

from . import slot

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_DISPOSABLE = tuple(join(slot.ROOT, name, "") for name in ("tmp", "cache", "state"))
_RESTORED = (slot.TREE, join(slot.ROOT, "home", ""))

# Audit event: for each path that it changes, the argument's position and that of its directory handle.
_TARGETS: dict[str, tuple[tuple[int, int | None], ...]] = {
    "os.remove": ((0, 1),),
    "os.rmdir": ((0, 1),),
    "os.mkdir": ((0, 2),),
    "os.rename": ((0, 2), (1, 3)),
    "os.link": ((1, 3),),
    "os.symlink": ((1, 2),),
    "os.truncate": ((0, None),),
    "os.chmod": ((0, 2),),
    "os.chown": ((0, 3),),
    "os.utime": ((0, 3),),
    "shutil.rmtree": ((0, None),),
    "sqlite3.connect": ((0, None),),
}
_FOLLOWS_LINKS = {"open", "os.truncate", "os.chmod", "os.chown", "os.utime", "sqlite3.connect"}
# Audit event: the position of the command line.
_COMMANDS = {"subprocess.Popen": 1, "os.system": 0, "os.exec": 1, "os.posix_spawn": 1}
_SOCKETS = ("socket.bind", "socket.connect", "socket.sendto", "socket.getaddrinfo")
EVENTS = frozenset({"open", *_SOCKETS, *_TARGETS, *_COMMANDS})
_OWN_PYTHON = join(slot.ROOT, "venv", "bin", "python")
_LOWEST_CHOSEN_PORT = 32768  # from here up, the kernel picks them
_PROGRAMS = ("/usr/", "/bin/", "/sbin/", "/dev/", "/proc/")

_blocked: list[str] = []
_noted: set[str] = set()
_rules: dict[str, Any] = {}
_strict = _is_confined = _is_sealed = False
_allowed: tuple[str, ...] = ()
_protected: tuple[str, ...] = ()


def reload() -> None:
    """Unaltered code may write anywhere but the protected folders. Altered code may repeat just that."""
    global _rules, _strict, _allowed, _protected
    is_first, _rules = not _rules, slot.load("guard")
    _strict, _allowed, _protected = _rules["is_strict"], _rules["written"] + _rules["writable"], _rules["protected"]
    if _rules["services"] and (_strict or not is_first):
        slot.note("services", "")
    if _strict and _rules["has_landlock"] and not _is_confined and "/" not in _rules["writable"]:
        _confine()


def _confine() -> None:
    global _is_confined, _is_sealed
    from . import landlock

    if not landlock.version():  # this Python has no ctypes
        return
    # To let a file be made again, the kernel must open the whole folder that holds it.
    beside = [_nearest_folder(path) for path in _rules["written"] if path.startswith("/")]
    log = [path for path in ("/proc/self/fd/1", "/proc/self/fd/2") if os.path.isfile(path)]
    landlock.confine([slot.ROOT, *_rules["writable"], *beside, *log], all_threads=True)
    threading = sys.modules.get("threading")
    has_free_threads = landlock.version() < 8 and threading is not None and threading.active_count() > 1
    _is_confined, _is_sealed = True, not beside and not has_free_threads


def _nearest_folder(path: str) -> str:
    parent = dirname(path.rstrip("/"))
    return parent if os.path.isdir(parent) or not parent else _nearest_folder(parent)


def blocked_count() -> int:
    return len(_blocked)


def check(event: str, args: tuple[Any, ...]) -> None:
    if event == "open":
        if args[2] & _WRITING:
            _check_path(event, args[0], None)
    elif event in _COMMANDS:
        _check_command(args[_COMMANDS[event]])
    elif event == "socket.bind":
        if isinstance(args[1], tuple) and args[1][1]:  # a fixed port is shared with other jobs, as a file is
            slot.note("outside", f"port {args[1][1]}")
    elif event.startswith("socket."):
        address = args if event == "socket.getaddrinfo" else args[1]
        if isinstance(address, tuple):
            _check_host(str(address[0] or "localhost"))
        if event == "socket.connect":
            _check_server(address)
    elif event != "sqlite3.connect" or not str(args[0]).startswith((":memory:", "file:")):
        for path, handle in _TARGETS[event]:
            _check_path(event, args[path], None if handle is None else args[handle])


def _check_command(given: Any) -> None:
    """Where the kernel does not hold programs to the scratch folders, altered code may start only known ones."""
    words = [fsdecode(word) for word in ([given] if isinstance(given, (str, bytes, os.PathLike)) else given)]
    if words and words[0].startswith(_OWN_PYTHON) and "-S" not in words:
        return  # it has this guard too
    # Temporary files have new names in every run.
    parts = ["<scratch>" if slot.ROOT in part else part for word in words for part in word.split()]
    command = " ".join(parts)
    if not _strict:
        if command not in _noted:
            _noted.add(command)
            slot.note("command", command)
    elif command not in _rules["commands"] and "/" not in _rules["writable"]:
        # The kernel's refusal can't be seen from here, and would look like the failure that the test is there for.
        paths = (part.strip("'\"<>;") for part in parts[1:])
        new = [p for p in paths if p.startswith("/") and not f"{p}/".startswith(_PROGRAMS + _allowed) and _is_new(p)]
        if new or not _is_sealed or _is_a_new_program(command):
            _block(new[0] if new else command, "gatelab blocked a command that the unaltered tests do not run")
        slot.note("dirty", command)


def _is_a_new_program(command: str) -> bool:
    """One that the tests never start may do harm that is no write, such as a push."""
    from shutil import which

    def program(line: str) -> str:
        return line.removeprefix("/bin/sh -c ").partition(" ")[0]

    return bool(which(program(command))) and program(command) not in map(program, _rules["commands"])


def _is_new(path: str) -> bool:
    return os.path.isdir(dirname(path)) and dirname(path) != "/" and not any(path in c for c in _rules["commands"])


def _check_host(host: str) -> None:
    """A mutant can slip past a mock. It may reach other machines only if the unaltered tests do."""
    if _is_this_machine(host):
        return
    if not _strict:
        slot.note("network", host)
    elif not _rules["uses_network"]:
        _block(host, "gatelab blocked a connection that the unaltered tests do not make")


def _is_this_machine(host: str) -> bool:
    return host in ("localhost", "::1", "::", "0.0.0.0", os.uname().nodename) or host.startswith("127.")


def _check_server(address: Any) -> None:
    """One at a fixed place on this machine may be the user's own database, and is shared by all jobs."""
    if isinstance(address, tuple):
        place = f"port {address[1]}"
        is_fixed = _is_this_machine(str(address[0] or "localhost")) and address[1] < _LOWEST_CHOSEN_PORT
    else:
        place = f"socket {realpath(fsdecode(address))}" if address[:1] in ("/", b"/") else ""
        is_fixed = bool(place) and slot.ROOT not in place
    if not is_fixed or f"{place}/".startswith(_rules["services"]):
        return
    if not _strict:
        slot.note("outside", place)
    elif f"{place}/" not in _allowed:
        _block(place, "gatelab blocked a connection that the unaltered tests do not make")


def _block(target: str, message: str) -> None:
    _blocked.append(target)
    slot.note("blocked", target)
    raise PermissionError(13, message, target)


def _check_path(event: str, raw: Any, handle: int | None) -> None:
    if not isinstance(raw, (str, bytes, os.PathLike)) or not raw:
        return
    path = fsdecode(raw)
    if path.startswith(_DISPOSABLE[2]) or (path.startswith("/dev/") and ".." not in path):
        return
    if handle is not None and handle >= 0:
        try:
            path = join(readlink(f"/proc/self/fd/{handle}"), path)
        except OSError:
            return  # without /proc, the `shutil.rmtree` event has checked the folder
    if event in _FOLLOWS_LINKS or basename(path) in ("", ".", ".."):
        path = realpath(path)
    else:
        path = join(realpath(dirname(path)), basename(path))
    folder = path + "/"
    if folder.startswith(_DISPOSABLE) or (event == "os.mkdir" and os.path.isdir(path)):
        return
    if "/__pycache__/" in folder:
        if folder.startswith(_protected) and not folder.startswith(slot.ROOT):
            raise PermissionError(13, "gatelab leaves this folder unchanged", path)
    elif folder.startswith(_RESTORED):
        slot.note("dirty", path)
    elif folder.startswith(_protected) or (_strict and not folder.startswith(_allowed)):
        _block(path, "gatelab blocked a write outside its scratch folders")
    elif not _strict and not os.path.isdir(path):
        slot.note("outside", path)
