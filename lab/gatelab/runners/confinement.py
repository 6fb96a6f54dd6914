"""Starts programs that the kernel keeps from writing outside some folders."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

from gatelab.runners.pytest.worker import landlock

ANYWHERE = "/"
CANNOT_CONFINE = 'this system cannot confine altered code; `writable = ["/"]` in gatelab.toml runs it unconfined'


def has_landlock() -> bool:
    return landlock.version() > 0


def can_confine() -> bool:
    return has_landlock() or _has_seatbelt()


def start(command: Sequence[str | Path], writable: Sequence[str] | None, **options: Any) -> "subprocess.Popen[bytes]":
    """As `subprocess.Popen`. None may write anywhere; anything else needs `can_confine`."""
    if writable is None or ANYWHERE in writable:
        return subprocess.Popen(command, **options)
    if not has_landlock():
        return subprocess.Popen([*_in_seatbelt(writable), *command], **options)

    def confined() -> "subprocess.Popen[bytes]":
        landlock.confine(writable, all_threads=False)
        return subprocess.Popen(command, **options)

    with ThreadPoolExecutor(1) as thread:  # the limit ends with this thread, and stays with its child
        return thread.submit(confined).result()


def _in_seatbelt(writable: Sequence[str]) -> list[str]:
    """macOS's sandbox."""
    allowed = " ".join(f"(subpath {json.dumps(path, ensure_ascii=False)})" for path in ("/dev", *writable))
    profile = f"(version 1) (allow default) (deny file-write*) (allow file-write* {allowed})"
    return [shutil.which("sandbox-exec") or "", "-p", profile]


@cache
def _has_seatbelt() -> bool:
    """It is trusted only after it has let one write through and stopped another."""
    if not shutil.which("sandbox-exec"):
        return False
    with tempfile.TemporaryDirectory() as name:
        (inside := Path(name).resolve() / "inside").mkdir()
        command = [*_in_seatbelt([str(inside)]), "/bin/sh", "-c", "touch inside/allowed; touch forbidden"]
        subprocess.run(command, cwd=name, capture_output=True)
        return (inside / "allowed").exists() and not Path(name, "forbidden").exists()
