"""Runs outside programs with a bare environment, a time limit and a process group of their own."""

import os
import re
import select
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from gatelab.model.errors import Unmeasurable
from gatelab.model.outcomes import Obstacle
from gatelab.runners import confinement

_PASSED_ON = (
    *("PATH", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "TZ", "USER", "LOGNAME"),
    *("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE"),
)
_SECRET = re.compile(r"TOKEN|PASSWORD|USERNAME|KEY|SECRET|AUTH|NETRC|XDG_|://[^/]*@", re.IGNORECASE)
_LOG_BYTES = 20_000
# Nothing is written to this shell's input. It closes if gatelab is killed, and the whole group then ends.
_SUPERVISOR = """
exec 3<&0 </dev/null
(read _ <&3; kill -KILL 0) >/dev/null 2>&1 &
(ulimit -c 0; [ -z "$0" ] || ulimit -d "$0" 2>/dev/null; exec "$@" 3<&-)
status=$?
{ kill $!; wait $!; } 2>/dev/null
exit $status
"""


def bare_environment() -> dict[str, str]:
    """The few variables that replayed code may see. None of them holds a secret."""
    return {name: os.environ[name] for name in _PASSED_ON if name in os.environ}


def without_secrets(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if not _SECRET.search(f"{name}={value}")}


def kill_group(pid: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)


def tail(log: IO[bytes]) -> str:
    size = os.fstat(log.fileno()).st_size
    return os.pread(log.fileno(), _LOG_BYTES, max(0, size - _LOG_BYTES)).decode(errors="replace")


def run_logged(
    command: Sequence[str | Path],
    folder: Path,
    env: Mapping[str, str],
    timeout: float,
    memory_mb: int | None = None,
    writable: Sequence[str] | None = None,
) -> tuple[int | None, str]:
    """The exit status, or None if time ran out; and the end of the output, which is all that is kept of it."""
    supervised = ["/bin/sh", "-c", _SUPERVISOR, str(memory_mb << 10) if memory_mb else "", *command]
    deadline, log, pipe = time.monotonic() + timeout, b"", subprocess.PIPE
    streams = {"stdin": pipe, "stdout": pipe, "stderr": subprocess.STDOUT}
    with confinement.start(supervised, writable, cwd=folder, env=env, start_new_session=True, **streams) as process:
        assert process.stdout
        output = select.poll()
        output.register(process.stdout, select.POLLIN)
        try:
            while process.returncode is None and time.monotonic() < deadline:
                process.poll()  # first, so that its last words are still read
                if output.poll(50):
                    if not (data := os.read(process.stdout.fileno(), 1 << 20)):
                        process.wait(max(deadline - time.monotonic(), 0))
                    log = (log + data)[-_LOG_BYTES:]
        except subprocess.TimeoutExpired:
            pass
        finally:
            kill_group(process.pid)
        return process.returncode, log.decode(errors="replace")


def run_or_give_up(
    command: Sequence[str | Path],
    folder: Path,
    env: Mapping[str, str],
    timeout: float,
    obstacle: Obstacle,
    what: str,
    writable: Sequence[str] | None = None,
) -> str:
    status, log = run_logged(command, folder, env, timeout, writable=writable)
    if status is None:
        raise Unmeasurable(obstacle, f"{what} took over {timeout:g} s", log)
    if status:
        raise Unmeasurable(obstacle, f"{what} failed: {gist(log) or f'exit status {status}'}", log)
    return log


def gist(log: str) -> str:
    """The line of a log that most likely names the cause."""
    lines = [line.strip(" \t×╰─▶│") for line in log.splitlines() if line.strip()]  # noqa: RUF001
    for marks in (("Error:", "Exception:"), ("Because",), ("cause:", "Caused by:"), ("error:", "ERROR:", "Failed")):
        if causes := [line for line in lines if any(mark in line for mark in marks)]:
            return causes[-1].removeprefix("E ").removeprefix("cause:").strip()[:300]
    return lines[-1][:300] if lines else ""
