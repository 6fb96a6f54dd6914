"""Finds and describes Python interpreters."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import cache
from pathlib import Path

import msgspec

from gatelab.model.errors import Unmeasurable, UsageError
from gatelab.model.outcomes import Obstacle
from gatelab.runners.processes import bare_environment

_OLDEST = (3, 9)
MINORS = range(_OLDEST[1], 20)
_QUERY = """
import json, os, site, sys, sysconfig
own = ([site.getusersitepackages()] if site.ENABLE_USER_SITE else []) + site.getsitepackages()
beneath = [p for p in sys.path if p.endswith("site-packages")]  # of an environment that this one is laid over
sites = [p for p in dict.fromkeys(own + beneath) if os.path.isdir(p)]
print(json.dumps(dict(
    executable=sys.executable, base=os.path.realpath(getattr(sys, "_base_executable", sys.executable)),
    version=sys.version_info[:3], prefix=sys.prefix, site_packages=sites, path=sys.path[1:],
    library=os.path.basename(sysconfig.get_path("stdlib")),
    distributions=sorted(n for p in sites for n in os.listdir(p) if n.endswith((".dist-info", ".egg-info"))),
)))
"""


class Interpreter(msgspec.Struct, frozen=True):
    executable: str
    base: str  # the executable that a virtual environment was made from
    version: tuple[int, int, int]
    prefix: str
    site_packages: tuple[str, ...]
    path: tuple[str, ...]
    library: str  # the folder's name under lib/, such as python3.12
    distributions: tuple[str, ...]

    @property
    def version_text(self) -> str:
        return ".".join(map(str, self.version))


@cache
def describe(executable: str) -> Interpreter:
    command = [executable, "-B", "-c", _QUERY]
    env = {**bare_environment(), "HOME": str(Path.home())}
    done = subprocess.run(command, capture_output=True, check=True, cwd="/", env=env, timeout=60)
    return msgspec.json.decode(done.stdout.strip().rpartition(b"\n")[2], type=Interpreter)


def users_interpreter(name: str) -> Interpreter:
    """From `--python`: an executable, or a virtual environment's folder."""
    given = os.path.expanduser(name)
    executable = shutil.which(os.path.join(given, "bin", "python") if os.path.isdir(given) else given)
    if not executable:
        raise UsageError(f"--python: {name} is not an executable.")
    try:
        interpreter = describe.__wrapped__(os.path.abspath(executable))
    except (OSError, subprocess.SubprocessError, msgspec.DecodeError) as error:
        raise UsageError(f"--python: {name} does not run as a Python interpreter.") from error
    if interpreter.version < _OLDEST:
        raise UsageError(f"--python: {name} is Python {interpreter.version_text}; tests need 3.9 or later.")
    return interpreter


def choose_interpreter(requires_python: str, as_of: date | None, preferred: str = "") -> Interpreter:
    """The preferred version, or else gatelab's own, or else the oldest, of those that the project allows.

    For a date, the newest that was in common use by then comes before gatelab's own.
    """
    own = sys.version_info.minor
    # 3.9 came out in October 2020, and one more each October. Wheels follow by the new year.
    current = [minor for minor in reversed(MINORS) if as_of and 2012 + minor <= as_of.year]
    usual = [own] if as_of is None or own in current else []
    version = re.search(r"(?<![\d.])3\.(\d+)(\.\d+)?", preferred)
    for minor in [*([int(version[1])] if version else []), *usual, *current, *MINORS]:
        first = None
        for found in allowed_interpreters(requires_python, minor):
            if not (version and version[2]) or found.version_text == version[0]:
                return found
            first = first or found
        if first:
            return first
    raise Unmeasurable(
        Obstacle.ENVIRONMENT,
        f"the project needs Python {requires_python}, and no such interpreter (3.9 or later) is installed; "
        "add one with `uv python install`",
    )


def allowed_interpreters(requires_python: str, minor: int) -> Iterator[Interpreter]:
    """The installed ones of a minor version. Each is started only when it is needed."""
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    try:
        allowed = SpecifierSet(requires_python)
    except InvalidSpecifier:
        allowed = SpecifierSet()
    if minor in MINORS and any(f"3.{minor}.{patch}" in allowed for patch in range(30)):
        for path in _executables(minor):
            found = None
            with suppress(OSError, subprocess.SubprocessError, msgspec.DecodeError):
                found = describe(os.path.realpath(path))
            if found and found.version[1] == minor and found.version_text in allowed:
                yield found


def _executables(minor: int) -> Iterator[str | Path]:
    if minor == sys.version_info.minor:
        yield getattr(sys, "_base_executable", sys.executable)
    data_home = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    for folder in (
        Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv") / "versions",
        Path(os.environ.get("UV_PYTHON_INSTALL_DIR") or data_home / "uv/python"),
    ):
        yield from sorted(folder.glob(f"*/bin/python3.{minor}"))
    folders = (folder for folder in os.get_exec_path() if "shims" not in folder)
    yield from filter(None, (shutil.which(f"python3.{minor}", path=folder) for folder in folders))
