"""Runs outside programs with a bare environment, a time limit and a process group of their own."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from gatelab.model.errors import Unmeasurable
from gatelab.model.outcomes import Obstacle

_PASSED_ON = (
    *("PATH", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "TZ", "USER", "LOGNAME"),
    *("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE"),
)
_LOG_BYTES = 20_000


def bare_environment() -> dict[str, str]:
    """The few variables that replayed code may see. None of them holds a secret."""
    return {name: os.environ[name] for name in _PASSED_ON if name in os.environ}


def kill_group(pid: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)


def tail(log: IO[bytes]) -> str:
    size = os.fstat(log.fileno()).st_size
    return os.pread(log.fileno(), _LOG_BYTES, max(0, size - _LOG_BYTES)).decode(errors="replace")


def run_logged(
    command: Sequence[str | Path], folder: Path, env: Mapping[str, str], timeout: float
) -> tuple[int | None, str]:
    """The exit status, or None if time ran out; and the end of the output."""
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
        )
        try:
            return process.wait(timeout), tail(log)
        except subprocess.TimeoutExpired:
            return None, tail(log)
        finally:
            kill_group(process.pid)
            process.wait()


def run_or_give_up(
    command: Sequence[str | Path], folder: Path, env: Mapping[str, str], timeout: float, obstacle: Obstacle, what: str
) -> str:
    status, log = run_logged(command, folder, env, timeout)
    if status is None:
        raise Unmeasurable(obstacle, f"{what} took over {timeout:g} s", log)
    if status:
        raise Unmeasurable(obstacle, f"{what} failed: {gist(log) or f'exit status {status}'}", log)
    return log


def gist(log: str) -> str:
    """The line of a log that most likely names the cause."""
    lines = [line.strip(" \t×╰─▶│") for line in log.splitlines() if line.strip()]  # noqa: RUF001
    for marks in (("Error:", "Exception:"), ("Because",), ("error:", "ERROR:", "Failed")):
        if causes := [line for line in lines if any(mark in line for mark in marks)]:
            return causes[-1].removeprefix("E ").strip()[:300]
    return lines[-1][:300] if lines else ""
