"""Records which statements and branches run, by compiling a marker into each one of interest.

Unlike a trace function this costs nothing outside the marked code, leaves debuggers and coverage tools
alone, and works in threads. The marks are in a shared file mapping, so subprocesses set them too.
"""

from __future__ import annotations

import builtins
import mmap
import os
import sys
from binascii import crc32
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any

from . import audit, slot

MARKS = "__gatelab_marks__"
MARK_IF = "__gatelab_mark_if__"

marks: Any = bytearray(1)
imported: set[str] = set()  # files of the tree that have run since this was last cleared
uncached = ""  # a file that is about to be altered, so that its bytecode is not worth writing
modules: dict[str, CodeType] = {}  # path: the marked code that was imported
# path: checksum, the mark for "ran without markers", and {(kind, line, column): mark}
_plan: dict[str, tuple[int, int, dict[tuple[str, int, int], int]]] = {}
_is_compiling = False
_plain_get_code = SourceFileLoader.get_code


def install() -> None:
    SourceFileLoader.get_code = _get_code  # type: ignore[method-assign,assignment]
    setattr(builtins, MARK_IF, _mark_if)


def reload() -> None:
    global _plan, marks
    _plan = slot.load("probes")
    if _plan:
        audit.listen("compile", _watch_copies)
    descriptor = os.open(f"{slot.ROOT}/state/marks", os.O_RDWR)
    marks = mmap.mmap(descriptor, 0)
    os.close(descriptor)
    setattr(builtins, MARKS, marks)


def take() -> list[int]:
    """The marks set since the last call."""
    found = []
    position = marks.find(b"\1", 0)
    while position >= 0:
        found.append(position)
        marks[position] = 0
        position = marks.find(b"\1", position)
    return found


def saw_module_run(code: CodeType) -> None:
    """A script, or a module under another loader, runs without markers: any of its lines may have run."""
    path = _real(code.co_filename)
    if path.startswith(slot.TREE):
        imported.add(path)
    if path in _plan and modules.get(path) is not code:
        marks[_plan[path][1]] = 1


def saw_foreign_python() -> None:
    for _, unmarked, _ in _plan.values():
        marks[unmarked] = 1


def _watch_copies(source: object, filename: object) -> None:
    """A decorator may compile a function again from its file's text, and that copy has no markers."""
    if _is_compiling or not isinstance(source, bytes) or b"def " not in source:
        return
    read = getattr(sys.modules.get("linecache"), "cache", {})  # where `inspect` keeps a file's lines
    heads = {line.strip() for line in source.decode(errors="replace").splitlines() if "def " in line}
    for path, (_, unmarked, _) in _plan.items():
        lines = read[path][2] if len(read.get(path, ())) > 2 else ()
        if path == filename or (lines and heads <= {line.strip() for line in lines}):
            marks[unmarked] = 1


def _real(given: str) -> str:
    path = os.path.abspath(given)
    return os.path.realpath(path) if path.startswith(slot.TREE) else path


def _mark_if(mark: int, value: object) -> object:
    if value is True:
        marks[mark] = 1
    return value


def _get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
    global _is_compiling
    given = loader.get_filename(name)
    path = _real(given)
    # A loader that compiles in its own way, as a type checker's does, is left to it.
    if path not in _plan or type(loader).source_to_code is not SourceFileLoader.source_to_code:
        # Bytecode kept under a link's name would outlive a mutant of its target.
        if path == uncached or path in _plan or os.path.basename(path) != os.path.basename(given):
            return loader.source_to_code(loader.get_data(path), given)
        return _plain_get_code(loader, name)
    from .instrument import instrument

    checksum, _, sites = _plan[path]
    source = loader.get_data(path)
    _is_compiling = True
    try:
        # Another checksum means that a mutant is on disk.
        tree = instrument(source, given, sites) if crc32(source) == checksum else source
        code: CodeType = compile(tree, given, "exec", dont_inherit=True)
    finally:
        _is_compiling = False
    modules[path] = code
    return code
