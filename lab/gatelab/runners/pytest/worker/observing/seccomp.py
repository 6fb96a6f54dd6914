"""Has Linux end this process if it connects or starts a program. Code written in C raises no audit event for that."""

from __future__ import annotations

import os
import struct
import sys
from contextlib import suppress

# The numbers of `connect`, `execve` and `execveat`.
_CALLS = {"x86_64": (42, 59, 322), "aarch64": (203, 221, 281)}
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ALLOW, _KILL = 0x7FFF0000, 0x80000000
_SET_NO_NEW_PRIVILEGES, _SET_SECCOMP, _FILTER = 38, 22, 2


def forbid_connections_and_programs() -> None:
    """Does nothing on other systems, where the audit hook is the only guard."""
    calls = _CALLS.get(os.uname().machine)
    if sys.platform != "linux" or calls is None or sys.maxsize < 2**32:
        return
    tests = [(_JUMP_IF_EQUAL, len(calls) - index, 0, number) for index, number in enumerate(calls)]
    program = [(_LOAD, 0, 0, 0), *tests, (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _KILL)]
    with suppress(ImportError):
        import ctypes

        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in program))
        prctl, zero = ctypes.CDLL(None).prctl, ctypes.c_ulong(0)
        prctl(_SET_NO_NEW_PRIVILEGES, ctypes.c_ulong(1), zero, zero, zero)
        prctl(_SET_SECCOMP, ctypes.c_ulong(_FILTER), struct.pack("HP", len(program), ctypes.addressof(code)))
