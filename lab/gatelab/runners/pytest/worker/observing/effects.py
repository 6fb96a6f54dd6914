"""What a call does besides returning: its calls on the tests' stand-ins, its printing, and the files it writes."""

from __future__ import annotations

import builtins
import os
import re
import sys
from contextlib import suppress
from io import FileIO
from random import getstate
from types import FrameType, TracebackType
from typing import Any

from .. import slot
from .frames import arguments_of, drops_result, operation_at
from .owners import LIBRARY, OWNERS, PROJECT, TESTS, is_mock, owner_of_frame
from .views import View, view_of, without_accidents

_MOST_CALLS, _MOST_FILES = 40, 8
_PRINTING = ("echo", "secho", "print")  # of click, typer and rich
_LOGGING = re.compile(r"(^|[._])(log|logger|logging|warnings?|print)($|[._(])|^mock\.(debug|info|error|exception)$")
_NO_OUTPUT = re.compile(r"/__pycache__/|\.(log|pyc|lock|tmp)$|^/dev/")
listening: list[Effects] = []  # one for each call that is under way


class Effects:
    def __init__(self) -> None:
        self.calls: list[dict[str, Any]] = []
        self.printed: list[str] = []
        self.paths: dict[str, None] = {}
        self.is_random = False
        self._generator = getstate()

    def seen(self) -> dict[str, Any]:
        found = {
            "calls": self.calls,
            "printed": without_accidents("".join(self.printed)),
            "files": dict(filter(None, map(_file_view, list(self.paths)[:_MOST_FILES]))),
            "is_random": self.is_random or getstate() != self._generator,
        }
        return {key: value for key, value in found.items() if value}


def install() -> None:
    plain_print = builtins.print

    def noting_print(*values: object, **options: Any) -> None:
        is_output = options.get("file") in (None, sys.stdout) and owner_of_frame(sys._getframe(1)) == PROJECT
        for effects in listening if is_output else ():
            effects.printed.append((options.get("sep") or " ").join(map(str, values)) + "\n")
        plain_print(*values, **options)

    builtins.print = noting_print
    sys.addaudithook(_note_write)


def note_call(frame: FrameType) -> None:
    """Of a frame that is not the project's, while some call is under way."""
    code, caller = frame.f_code, frame.f_back
    if code.co_filename.endswith("/random.py"):
        for effects in listening:
            effects.is_random = True
    if code.co_name in _PRINTING and OWNERS[code.co_filename] == LIBRARY and owner_of_frame(caller) == PROJECT:
        given = frame.f_locals
        texts = [text for text in (given.get("message"), *given.get("objects", ())) if isinstance(text, str)]
        for effects in () if given.get("err") or given.get("file") else listening:
            effects.printed.append(" ".join(texts) + "\n")
    is_stand_in = code.co_name == "__call__" or (OWNERS[code.co_filename] == TESTS and code.co_name[:2] != "__")
    if not is_stand_in or caller is None or OWNERS[caller.f_code.co_filename] != PROJECT or _is_resumed(frame):
        return
    with suppress(Exception):
        positional, keywords = arguments_of(frame)
        receiver, name = positional.pop("self", None), code.co_name
        if is_mock(receiver):
            name = receiver._extract_mock_name()
            positional = {f"argument {index}": value for index, value in enumerate(positional.values(), 1)}
        elif OWNERS[code.co_filename] != TESTS:
            return
        elif receiver is not None:
            name = f"{type(receiver).__name__}.{name}"
        if _LOGGING.search(re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()) or name.endswith("__"):
            return
        call = {
            "callee": name,
            "positional": {key: view_of(value) for key, value in positional.items()},
            "keywords": {key: view_of(value) for key, value in keywords.items()},
            "is_command": drops_result(caller.f_code, caller.f_lasti),
        }
        for effects in listening:
            if len(effects.calls) < _MOST_CALLS and (call["is_command"] or call not in effects.calls):
                effects.calls.append(call)


def failure_of(error: BaseException, trace: TracebackType) -> dict[str, Any]:
    while trace.tb_next:
        trace = trace.tb_next
    is_own = owner_of_frame(trace.tb_frame) == PROJECT and not isinstance(error, AssertionError)
    message = view_of(error.args[0]) if len(error.args) == 1 else view_of(error.args)
    return {
        "classes": [kind.__name__ for kind in type(error).__mro__],
        "module": type(error).__module__,
        "message": message if isinstance(message, str) and error.args else "",
        "fields": view_of(error),
        # From a `raise` of the project's, rather than a crash on an input that it was not made for.
        "is_deliberate": is_own and operation_at(trace.tb_frame.f_code, trace.tb_lasti) == "RAISE_VARARGS",
    }


def _is_resumed(frame: FrameType) -> bool:
    code, offset = frame.f_code, frame.f_lasti
    if operation_at(code, max(offset, 0)) == "RESUME":
        return bool(code.co_code[offset + 1] & 3)
    return offset >= 0


def _note_write(event: str, args: tuple[Any, ...]) -> None:
    if listening and (event == "os.rename" or (event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR))):
        target = args[1] if event == "os.rename" else args[0]
        if isinstance(target, (str, os.PathLike)) and not _NO_OUTPUT.search(path := os.path.abspath(target)):
            for effects in listening if not path.startswith(f"{slot.ROOT}/state") else ():
                effects.paths[path] = None


def _file_view(path: str) -> tuple[str, View] | None:
    """None for one that is gone again, or is no text: archives hold the time at which they were made."""
    try:
        if not os.path.isfile(path):
            return None
        with FileIO(path) as file:
            return without_accidents(path).replace(slot.TREE, ""), view_of(file.read(1 << 16).decode())
    except (OSError, ValueError):
        return None
