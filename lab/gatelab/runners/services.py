"""What the tests need running, such as a database. Each scratch checkout has instances of its own."""

import fcntl
import os
import pwd
import secrets
import shlex
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from gatelab.model.errors import Unmeasurable
from gatelab.model.outcomes import Obstacle
from gatelab.model.settings import Service
from gatelab.runners.cache import cache_root
from gatelab.runners.processes import gist, run_logged, run_or_give_up, tail

_PORTS = range(20_000, 30_000)  # below those that kernels hand to outgoing connections
_STOP_SECONDS = 30
# It is told the service's process group, and then waits for its input to close, as it does if gatelab is killed.
# It is nobody's child, so that it outlives whatever ends a job's process tree.
_UNDERTAKER = """
exec 3<&0
(
  read group <&3; read _ <&3
  cd "$1"; [ -z "$0" ] || /bin/sh -c "$0"
  kill -INT -$group; kill -TERM -$group
  tries=0
  while [ $((tries += 1)) -lt 200 ] && kill -0 -$group; do sleep 0.05; done
  kill -KILL -$group
  cd /; rm -rf "$1"
) 2>/dev/null &
"""


class Instance:
    """Its port, folder and name stay the same when it is started again, as running tests hold them."""

    def __init__(self, name: str, service: Service, timeout: float) -> None:
        self._name, self._service, self._timeout = name, service, timeout
        self._port, self._reservation = _reserve_a_port()
        identity = f"gatelab_{secrets.token_hex(6)}"
        self._folder = Path(tempfile.gettempdir()).resolve() / identity  # short, as it may hold a socket
        self._values = {"{port}": str(self._port), "{dir}": str(self._folder), "{id}": identity}
        self._running = ExitStack()

    @property
    def variables(self) -> dict[str, str]:
        return {name: self._filled(str(value), str) for name, value in self._service.env.items()}

    @property
    def places(self) -> tuple[str, ...]:
        """Where it listens, as the worker's guard names such places."""
        return f"port {self._port}/", f"socket {self._folder}/"

    def start(self, folder: Path, variables: Mapping[str, str]) -> None:
        self.stop()
        account = self._account()
        self._folder.mkdir(mode=0o700)
        self._running.callback(shutil.rmtree, self._folder, ignore_errors=True)
        if account:
            os.chown(self._folder, account["user"], account["group"])
            folder, variables = self._folder, {**variables, "HOME": str(self._folder), "TMPDIR": str(self._folder)}
        options = {"env": variables, "start_new_session": True, **account}
        log = self._running.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        command = ["/bin/sh", "-c", _UNDERTAKER, self._filled(self._service.stop), str(self._folder)]
        undertaker = subprocess.Popen(command, cwd="/", stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        server = subprocess.Popen(self._shell(self._service.start), cwd=folder, **streams, **options)
        self._running.callback(_stop, undertaker, server)
        assert undertaker.stdin
        os.write(undertaker.stdin.fileno(), b"%d\n" % server.pid)
        deadline = time.monotonic() + self._timeout
        while not self._is_ready(server, folder, variables):
            if server.returncode or time.monotonic() > deadline:
                output = tail(log)
                self.stop()
                how = "did not start" if server.returncode > 0 else f"was not ready in {self._timeout:g} s"
                raise Unmeasurable(Obstacle.SETUP, f"the service {self._name} {how}: {gist(output)}", output)
            time.sleep(0.03)

    def reset(self, folder: Path, variables: Mapping[str, str]) -> bool:
        """Undoes what tests did to it. Returns whether it had to start anew."""
        if self._service.reset is None:
            self.start(folder, variables)
        elif self._service.reset:
            what = f"resetting the service {self._name}"
            run_or_give_up(self._shell(self._service.reset), folder, variables, self._timeout, Obstacle.SETUP, what)
        return self._service.reset is None

    def stop(self) -> None:
        self._running.close()

    def close(self) -> None:
        self.stop()
        self._reservation.close()

    def _is_ready(self, server: "subprocess.Popen[bytes]", folder: Path, variables: Mapping[str, str]) -> bool:
        if server.poll():
            return False
        if self._service.ready:
            return run_logged(self._shell(self._service.ready), folder, variables, _STOP_SECONDS)[0] == 0
        if "{port}" not in self._service.start:
            return server.returncode == 0
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", self._port)) == 0

    def _account(self) -> dict[str, Any]:
        if not self._service.user or os.geteuid():
            return {}
        try:
            entry = pwd.getpwnam(self._service.user)
        except KeyError:
            raise Unmeasurable(Obstacle.SETUP, f"the service {self._name} names an unknown `user`") from None
        return {"user": entry.pw_uid, "group": entry.pw_gid, "extra_groups": []}

    def _shell(self, script: str) -> list[str]:
        return ["/bin/sh", "-c", self._filled(script)]

    def _filled(self, text: str, quote: Callable[[str], str] = shlex.quote) -> str:
        for placeholder, value in self._values.items():
            text = text.replace(placeholder, quote(value))
        return text


def _stop(undertaker: "subprocess.Popen[bytes]", server: "subprocess.Popen[bytes]") -> None:
    assert undertaker.stdin
    undertaker.stdin.close()
    undertaker.stdin = None
    with suppress(subprocess.TimeoutExpired):
        server.wait(_STOP_SECONDS)  # until it is waited for, its group looks alive
        undertaker.communicate(timeout=_STOP_SECONDS)


def _reserve_a_port() -> tuple[int, ExitStack]:
    """A free one. The lock keeps other jobs off it until the service has it, and while that restarts."""
    (folder := cache_root() / "ports").mkdir(parents=True, exist_ok=True)
    for _ in range(100):
        port = secrets.choice(_PORTS)
        with suppress(OSError), ExitStack() as stack, socket.socket() as trial:
            lock = folder / str(port)
            fcntl.flock(stack.enter_context(lock.open("w")), fcntl.LOCK_EX | fcntl.LOCK_NB)
            stack.callback(lock.unlink, missing_ok=True)
            trial.bind(("127.0.0.1", port))
            return port, stack.pop_all()
    raise Unmeasurable(Obstacle.SETUP, "no port is free for a service")
