"""JSON lines to and from the controller, and the forks that each get a channel of their own."""

from __future__ import annotations

import fcntl
import os
import signal
from _socket import CMSG_SPACE
from _socket import socket as raw_socket
from array import array
from json import JSONDecoder, JSONEncoder
from os import _exit, close, waitpid
from typing import Any, Callable

_encode = JSONEncoder().encode
_decode = JSONDecoder().decode


class Channel:
    def __init__(self, descriptor: int, lifeline: int) -> None:
        self._attach(descriptor, lifeline)

    def _attach(self, descriptor: int, lifeline: int) -> None:
        self._socket = raw_socket(fileno=descriptor)
        self._socket.setblocking(True)
        self._received = b""
        self._passed = array("i")
        os.set_inheritable(descriptor, False)
        os.set_inheritable(lifeline, False)
        # Nothing is ever written to the lifeline. If the controller dies, it closes, and the kernel
        # signals this whole process group.
        if hasattr(fcntl, "F_SETSIG"):  # elsewhere, the controller starts a watchdog
            fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
            fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
        self._pid = os.getpid()

    def send(self, message: object) -> None:
        if os.getpid() != self._pid:
            _exit(0)  # a test forked, and its child came back into our loop
        self._socket.sendall(_encode(message).encode() + b"\n")

    def serve(self, handlers: dict[str, Callable[..., None]], until: str = "") -> dict[str, Any]:
        """Obey commands, and return the arguments of the one named `until`, maybe in a forked child."""
        handlers = {"fork": self._fork, "reap": self._reap, **handlers}
        while True:
            name, arguments = self._receive()
            if name == until:
                return arguments
            handlers[name](**arguments)

    def _receive(self) -> tuple[str, dict[str, Any]]:
        while b"\n" not in self._received:
            data, extras, _, _ = self._socket.recvmsg(1 << 16, CMSG_SPACE(8))
            if not data:
                _exit(0)
            for _, _, descriptors in extras:
                self._passed = array("i", descriptors)
            self._received += data
        line, _, self._received = self._received.partition(b"\n")
        name, arguments = _decode(line.decode())
        return name, arguments

    def _fork(self, ended: list[int]) -> None:
        descriptor, lifeline = self._passed
        for pid in ended:
            waitpid(pid, 0)
        pid = os.fork()
        if pid:
            os.setpgid(pid, pid)
            close(descriptor)
            close(lifeline)
            self.send(pid)
        else:
            os.setpgid(0, 0)
            self._socket.close()
            self._attach(descriptor, lifeline)

    def _reap(self, pid: int) -> None:
        self.send(os.waitstatus_to_exitcode(waitpid(pid, 0)[1]))
