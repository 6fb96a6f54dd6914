"""Finds and describes Python interpreters."""

import os
import shutil
import subprocess
import sys
from datetime import date
from functools import cache
from pathlib import Path

import msgspec

from gatelab.model.errors import Unmeasurable, UsageError
from gatelab.model.outcomes import Obstacle
from gatelab.runners.processes import bare_environment

_OLDEST = (3, 9)
_QUERY = """
import json, os, site, sys, sysconfig
own = [site.getusersitepackages()] * bool(site.ENABLE_USER_SITE) + site.getsitepackages()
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


def choose_interpreter(requires_python: str, as_of: date | None) -> Interpreter:
    """gatelab's own where the project allows it. For a date, the newest that was in common use by then."""
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    try:
        allowed = SpecifierSet(requires_python)
    except InvalidSpecifier:
        allowed = SpecifierSet()

    def was_current(interpreter: Interpreter) -> bool:
        # 3.9 came out in October 2020, and one more each October. Wheels follow by the new year.
        return as_of is None or 2012 + interpreter.version[1] <= as_of.year

    own = describe(getattr(sys, "_base_executable", sys.executable))
    if own.version_text in allowed and was_current(own):
        return own
    candidates = [found for found in (own, *_installed()) if found.version_text in allowed]
    if not candidates:
        raise Unmeasurable(
            Obstacle.ENVIRONMENT,
            f"the project needs Python {requires_python}, and no such interpreter (3.9 or later) is installed; "
            "add one with `uv python install`",
        )
    current = [found for found in candidates if as_of and was_current(found)]
    return max(current, key=lambda found: found.version) if current else min(candidates, key=lambda f: f.version)


@cache
def _installed() -> list[Interpreter]:
    data_home = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    managers = (
        Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv") / "versions",
        Path(os.environ.get("UV_PYTHON_INSTALL_DIR") or data_home / "uv/python"),
    )
    paths = [str(path) for folder in managers for path in sorted(folder.glob("*/bin/python3"))]
    paths += filter(None, (shutil.which(f"python3.{minor}") for minor in range(_OLDEST[1], 20)))
    found = []
    for path in (path for path in paths if "shims" not in path):
        try:
            found.append(describe(describe(path).base))
        except (OSError, subprocess.SubprocessError, msgspec.DecodeError):
            continue
    return [interpreter for interpreter in found if interpreter.version >= _OLDEST]
