"""Keeps writes inside the scratch slot, and altered code off the network. It guards against accidents only."""

from __future__ import annotations

import os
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
EVENTS = frozenset({"open", "socket.bind", "socket.connect", "socket.sendto", "socket.getaddrinfo", *_TARGETS})

_blocked: list[str] = []
_strict = _uses_network = False
_allowed: tuple[str, ...] = ()
_protected: tuple[str, ...] = ()


def reload() -> None:
    """Unaltered code may write anywhere but the protected folders. Altered code may repeat just that."""
    global _strict, _uses_network, _allowed, _protected
    _strict, _uses_network, _allowed, _protected = slot.load("guard")


def blocked_count() -> int:
    return len(_blocked)


def check(event: str, args: tuple[Any, ...]) -> None:
    if event == "open":
        if args[2] & _WRITING:
            _check_path(event, args[0], None)
    elif event == "socket.bind":
        if isinstance(args[1], tuple) and args[1][1]:  # a fixed port is shared with other jobs, as a file is
            slot.note("outside", f"port {args[1][1]}")
    elif event.startswith("socket."):
        address = args if event == "socket.getaddrinfo" else args[1]
        if isinstance(address, tuple):
            _check_host(str(address[0] or "localhost"))
    elif event != "sqlite3.connect" or not str(args[0]).startswith((":memory:", "file:")):
        for path, handle in _TARGETS[event]:
            _check_path(event, args[path], None if handle is None else args[handle])


def _check_host(host: str) -> None:
    """A mutant can slip past a mock. It may reach other machines only if the unaltered tests do."""
    if host in ("localhost", "::1", "::", "0.0.0.0", os.uname().nodename) or host.startswith("127."):
        return
    if not _strict:
        slot.note("network", host)
    elif not _uses_network:
        _block(host, "gatelab blocked a connection that the unaltered tests do not make")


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
