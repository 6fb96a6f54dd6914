"""The controller's handle on one worker process and its process group."""

import fcntl
import os
import select
import signal
import socket
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO, Any

import msgspec

from gatelab.model.outcomes import Cause
from gatelab.runners.processes import kill_group
from gatelab.runners.pytest.slot import Slot

_START = "import sys; del sys.path[0]; from _gatelab_worker.server import main; main()"
_MOST_EXTENSIONS = 5
_REAPING_SECONDS = 5
_decoder = cache(msgspec.json.Decoder)


class WorkerEnded(Exception):
    def __init__(self, cause: Cause, detail: str) -> None:
        super().__init__(detail)
        self.cause = cause


class WorkerProcess:
    def __init__(self) -> None:
        self._socket, self._far_socket = socket.socketpair()
        self._far_lifeline, self._lifeline = os.pipe()
        self._poll = select.poll()
        self._poll.register(self._socket, select.POLLIN)
        self._received = bytearray()
        self._pid = 0
        self._parent: WorkerProcess | subprocess.Popen[bytes] | None = None
        self._ended_children: list[int] = []
        self._watchdog: subprocess.Popen[bytes] | None = None
        self._is_idle = False  # it has forked, and been asked for nothing since
        self.is_alive = True

    @classmethod
    def spawn(cls, slot: Slot, pytest_args: Sequence[str], log: IO[bytes]) -> "WorkerProcess":
        worker = cls()
        handles = worker._far_socket.fileno(), worker._far_lifeline
        memory_limit = slot.project.settings.memory_limit_mb << 20
        worker._parent = subprocess.Popen(
            [slot.python, "-c", _START, *map(str, (*handles, memory_limit)), *pytest_args],
            cwd=slot.project_folder,
            env=slot.variables,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=handles,
            start_new_session=True,
        )
        worker._started(worker._parent.pid)
        if slot.is_strict:
            slot.ends_of_confined.append(worker.close)
        return worker

    def fork(self) -> "WorkerProcess":
        child = WorkerProcess()
        child._parent = self
        # The newest may still be exiting, and waiting for it would cost as much as the fork.
        ended, self._ended_children = self._ended_children[:-1], self._ended_children[-1:]
        message = msgspec.json.encode(["fork", {"ended": ended}]) + b"\n"
        with suppress(OSError):  # reported by the receive
            socket.send_fds(self._socket, [message], [child._far_socket.fileno(), child._far_lifeline])
        child._started(self.receive(int, 60))
        self._is_idle = True
        return child

    def send(self, command: str, **arguments: object) -> None:
        self._is_idle &= command in ("reap", "preload")
        with suppress(OSError):  # reported by the next receive
            self._socket.sendall(msgspec.json.encode([command, arguments]) + b"\n")

    def receive(self, kind: Any, timeout: float, is_strict: bool = False) -> Any:
        """A process that is only waiting for a core gets longer, since it has a limit on processor time."""
        if not self.is_alive:
            raise WorkerEnded(Cause.CRASH, "the process has ended")
        deadline, extensions = time.monotonic() + timeout, 0 if is_strict else _MOST_EXTENSIONS
        while (end := self._received.find(b"\n")) < 0:
            if not self._poll.poll(max(0, deadline - time.monotonic()) * 1000):
                if extensions and _is_runnable(self._pid):
                    deadline, extensions = time.monotonic() + timeout, extensions - 1
                    continue
                self.close()
                raise WorkerEnded(Cause.TIMEOUT, f"no result within {timeout:.1f} s")
            try:
                data = self._socket.recv(1 << 18)
            except ConnectionError:
                data = b""
            if not data:
                raise self._death()
            self._received += data
        message = _decoder(kind).decode(self._received[:end])
        del self._received[: end + 1]
        return message

    def close(self) -> None:
        if not self.is_alive:
            return
        self._reap_children()
        if not self.is_alive:
            return
        self._release()
        if isinstance(self._parent, WorkerProcess):
            self._parent._ended_children.append(self._pid)
        elif self._parent:
            self._parent.wait()

    def __enter__(self) -> "WorkerProcess":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _started(self, pid: int) -> None:
        self._pid = pid
        self._far_socket.close()
        if not hasattr(fcntl, "F_SETSIG"):  # the kernel can't be asked to end the worker when its lifeline closes
            command = ["/bin/sh", "-c", f"read _; kill -KILL -{pid}"]
            self._watchdog = subprocess.Popen(command, stdin=self._far_lifeline, start_new_session=True)
        os.close(self._far_lifeline)

    def _reap_children(self) -> None:
        """Processor time counts towards gatelab's own only for the processes that are waited for."""
        ended, self._ended_children = self._ended_children, []
        with suppress(WorkerEnded):
            for pid in ended if self._is_idle else ():
                self.send("reap", pid=pid)
                self.receive(int, _REAPING_SECONDS, is_strict=True)

    def _release(self) -> None:
        self.is_alive = False
        kill_group(self._pid)
        if self._watchdog:
            self._watchdog.kill()
            self._watchdog.wait()
        self._socket.close()
        os.close(self._lifeline)

    def _death(self) -> WorkerEnded:
        self._release()
        status = -signal.SIGKILL.value
        if isinstance(self._parent, subprocess.Popen):
            status = self._parent.wait()
        elif self._parent and self._parent.is_alive:
            self._parent.send("reap", pid=self._pid)
            status = self._parent.receive(int, 60)
        if status == -signal.SIGPROF:
            return WorkerEnded(Cause.TIMEOUT, "the limit on processor time ran out")
        how = f"signal {signal.strsignal(-status)}" if status < 0 else f"exit status {status}"
        return WorkerEnded(Cause.CRASH, f"the process ended with {how}")


def _is_runnable(pid: int) -> bool:
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_bytes().rpartition(b")")[2].split()[0] == b"R"
