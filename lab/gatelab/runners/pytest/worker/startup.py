"""Run by a .pth file as any Python process starts in the slot: the worker, or one that a test spawns."""

from __future__ import annotations

import os
import site
import sys
from typing import Any, Callable

from . import guard, origins, probes, slot

_OWN_PROGRAMS = os.path.join(slot.ROOT, "venv", "bin")
_EVENTS = guard.EVENTS | {"exec", "subprocess.Popen", "os.listdir"}
_started = False
_waiting: list[tuple[str, Callable[[bool], None]]] = []


def start(shared_site_packages: list[str]) -> None:
    global _started
    if _started:
        return
    _started = True
    reload()
    probes.install()
    sys.addaudithook(_audit)
    for folder in shared_site_packages:
        site.addsitedir(folder)


def reload() -> None:
    guard.reload()
    origins.reload()
    probes.reload()


def before_reading(path: str, action: Callable[[bool], None]) -> None:
    """Act once, at the last moment at which the file's content can't have had any effect."""
    _waiting.append((os.path.basename(path), action))


def reached_reading(can_fork: bool = True) -> None:
    if _waiting:
        _waiting.pop()[1](can_fork)


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if event not in _EVENTS:
        return
    if _waiting and event == "open" and str(args[0]).endswith(_waiting[0][0]):
        reached_reading()
    if event in ("open", "os.listdir"):
        origins.check_read(args[0])
    if event == "exec":
        if getattr(args[0], "co_name", "") == "<module>":
            origins.check(args[0].co_filename)
            probes.saw_module_run(args[0])
    elif event == "subprocess.Popen":
        if any(word in str(args[1]) for word in ("python", ".py", "/bin/sh", _OWN_PROGRAMS)):
            reached_reading(can_fork=False)  # a fork would share the new process's pipes
        if _is_foreign_python(os.fsdecode(args[0] or ""), args[1]):
            probes.saw_foreign_python()
        guard.check(event, args)
    elif event != "os.listdir":
        guard.check(event, args)


def _is_foreign_python(program: str, arguments: Any) -> bool:
    """Whether a child process could run the project's code without this start-up hook."""
    import shutil

    path = shutil.which(program) or program
    if path.startswith(_OWN_PROGRAMS):
        return "-S" in arguments
    return os.path.exists(os.path.join(os.path.dirname(path), "activate")) or "python" in os.path.basename(path)
