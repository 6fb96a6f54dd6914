"""Moves a command to a newer Python when the project's source needs that to be parsed."""

import os
import subprocess
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from symtable import symtable
from typing import NoReturn

import msgspec

import gatelab
from gatelab.model.errors import GatelabError, Unmeasurable
from gatelab.model.restart import Restart
from gatelab.runners.cache import cached_folder
from gatelab.runners.project import Project
from gatelab.runners.pytest.environments.declared import read_declared
from gatelab.runners.pytest.environments.interpreter import (
    MINORS,
    Interpreter,
    allowed_interpreters,
    choose_interpreter,
)
from gatelab.runners.pytest.environments.uv import run_uv, users_variables

_COUNT_PARSED = """
import ast, sys
parsed = 0
for source in sys.stdin.buffer.read().split(b"\\0"):
    try:
        parsed += bool(ast.parse(source))
    except (SyntaxError, ValueError, RecursionError):
        pass
print(parsed)
"""


def require_a_parser(project: Project, commit: str) -> None:
    if not Restart.is_handled or not (sources := [*unparsed_files(project, commit).values()]):
        return
    best, most = None, 0
    for interpreter in _newer_interpreters(project, commit):
        command = [interpreter.base, "-I", "-c", _COUNT_PARSED]
        parsed = int(subprocess.run(command, input=b"\0".join(sources), capture_output=True).stdout or 0)
        if parsed > most:
            best, most = interpreter, parsed
        if parsed == len(sources):
            break
    if best:
        raise Restart(partial(_restart_on, best))


def _restart_on(interpreter: Interpreter) -> NoReturn:
    """The same gatelab, with the same versions of its libraries."""
    home, libraries = Path(gatelab.__file__).parent, sorted(_libraries())

    def fill(folder: Path) -> None:
        print(
            f"The source needs Python {interpreter.version_text}; installing gatelab's libraries for it.",
            file=sys.stderr,
        )
        for arguments in (
            ["venv", "--python", interpreter.base, "venv"],
            ["pip", "install", "--python", "venv", *libraries],
        ):
            run_uv(arguments, folder, users_variables(), 900, "installing them")
        (folder / "venv/lib" / interpreter.library / "site-packages/gatelab").symlink_to(home)

    try:
        python = (
            cached_folder("hosts", (interpreter.base, interpreter.version, str(home), libraries), fill)
            / "venv/bin/python"
        )
    except Unmeasurable as error:
        raise GatelabError(f"{error}. Install gatelab on Python {interpreter.version_text} instead.") from error
    sys.stdout.flush()
    os.execv(python, [str(python), "-I", "-m", "gatelab", *sys.argv[1:]])


def unparsed_files(project: Project, commit: str) -> dict[str, bytes]:
    """The Python files that this interpreter can't parse. Those that it can are remembered."""
    files = project.git.files(commit)
    blobs = {blob for path, blob in files.items() if path.startswith(project.prefix) and path.endswith(".py")}
    memory = cached_folder("parsed", (sys.version, str(project.checkout), project.prefix), Path.touch) / "blobs.json"
    known: set[str] = set()
    with suppress(OSError, msgspec.DecodeError):  # another run may be writing it
        known = msgspec.json.decode(memory.read_bytes(), type=set[str])
    unknown = sorted(blobs - known)
    failed = {
        blob: source for blob, source in zip(unknown, project.git.read(unknown), strict=True) if not _parses(source)
    }
    if len(failed) < len(unknown):
        memory.write_bytes(msgspec.json.encode(blobs - failed.keys()))
    return {path: failed[blob].replace(b"\0", b"?") for path, blob in files.items() if blob in failed}


def _parses(source: bytes) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            symtable(source, "", "exec")  # type: ignore[arg-type]  # twice as quick as making a syntax tree
    except (SyntaxError, ValueError, RecursionError):
        return False
    return True


def _newer_interpreters(project: Project, commit: str) -> Iterator[Interpreter]:
    """Only those that the tests may run on: syntax that is too new for the project is a mistake in it."""
    own = sys.version_info.minor
    with suppress(Unmeasurable):  # the task will say so
        declared = read_declared(project.git, commit, project.prefix)
        if project.interpreter or declared.python_version:
            only = project.interpreter or choose_interpreter(declared.requires_python, None, declared.python_version)
            yield from [only] if only.version[1] > own else []
            return
        for minor in (minor for minor in MINORS if minor > own):
            if found := next(allowed_interpreters(declared.requires_python, minor), None):
                yield found


def _libraries() -> Iterator[str]:
    from importlib import metadata

    from packaging.requirements import Requirement

    for requirement in map(Requirement, metadata.requires("gatelab") or ()):
        if not requirement.marker or requirement.marker.evaluate({"extra": "cluster"}):
            with suppress(metadata.PackageNotFoundError):
                yield f"{requirement.name}=={metadata.version(requirement.name)}"
