"""Forks in which inputs that no test chose can start no process, reach no network, and run for no more than a while."""

from __future__ import annotations

import _posixsubprocess
import os
import pickle
import signal
import stat
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from os import _exit, close, fork, kill, pipe, read, waitpid, write
from select import select
from typing import Any, Callable

from .. import guard
from .seccomp import forbid_connections_and_programs

# Counts of lines end nearly every call. These are for a wait, and for a loop inside C.
_CPU_SECONDS, _CLOCK_SECONDS, _SILENT_SECONDS = 0.3, 2.0, 10.0
_FORBIDDEN = (
    "socket.bind",
    "socket.connect",
    "socket.get",
    "socket.send",
    "subprocess.",
    "os.system",
    "os.exec",
    "os.fork",
    "os.posix_spawn",
    "os.spawn",
    "os.kill",
    "signal.pthread_kill",
    "webbrowser.",
)
_is_own_act = False
_stops = 0


class Stopped(BaseException):
    """Passes through the project's `except Exception`."""


def in_fork(work: Callable[[], Iterable[Any]], is_first: bool = False) -> list[Any]:
    """What the work yielded before it ended or fell silent."""
    reading, writing = pipe()
    with _own_act():
        child = fork()
    if not child:
        try:
            close(reading)
            if is_first:
                _confine(writing)
            for item in work():
                data = memoryview(pickle.dumps(item))
                while data:
                    data = data[write(writing, data) :]
        finally:
            _exit(0)
    close(writing)
    received = BytesIO()
    while select([reading], [], [], _SILENT_SECONDS)[0] and (chunk := read(reading, 1 << 16)):
        received.write(chunk)
    close(reading)
    with _own_act(), suppress(OSError):
        kill(child, signal.SIGKILL)
        waitpid(child, 0)
    received.seek(0)
    items = []
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            items.append(pickle.load(received))
    return items


class TimedOut(Stopped):
    pass


@contextmanager
def within_limits() -> Iterator[None]:
    """Raises `Stopped` if the code met a limit or a guard, even if it caught that."""
    before = _stops, guard.blocked_count()
    signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS, _CPU_SECONDS)
    signal.setitimer(signal.ITIMER_REAL, _CLOCK_SECONDS, _CLOCK_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)
    if before != (_stops, guard.blocked_count()):
        raise Stopped


@contextmanager
def _own_act() -> Iterator[None]:
    global _is_own_act
    _is_own_act = True
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about forking beside threads
            yield
    finally:
        _is_own_act = False


def _confine(kept: int) -> None:
    guard.reload()
    warnings.simplefilter("ignore")
    _hang_up(kept)
    forbid_connections_and_programs()
    for number in (signal.SIGALRM, signal.SIGPROF):
        signal.signal(number, _time_out)
    _posixsubprocess.fork_exec = _stop  # multiprocessing calls it with no audit event
    sys.addaudithook(lambda event, _: _stop() if event.startswith(_FORBIDDEN) and not _is_own_act else None)


def _hang_up(kept: int) -> None:
    """The test's open sockets and pipes lead to servers and programs, which must hear nothing from here."""
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in map(int, os.listdir("/dev/fd")):
        with suppress(OSError):
            mode = os.fstat(descriptor).st_mode
            if descriptor != kept and (stat.S_ISSOCK(mode) or stat.S_ISFIFO(mode)):
                os.dup2(null, descriptor)


def _stop(*_: object) -> Any:
    global _stops
    _stops += 1
    raise Stopped


def _time_out(*_: object) -> None:
    global _stops
    _stops += 1
    raise TimedOut
