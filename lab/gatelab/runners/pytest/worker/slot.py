"""The files through which the controller and every Python process in a scratch slot share state."""

from __future__ import annotations

import marshal
import os
from os import close, read, write
from os import open as open_descriptor
from typing import Any

# <slot>/venv/lib/pythonX.Y/site-packages/_gatelab_worker/slot.py
ROOT = os.path.normpath(os.path.join(__file__, *[os.pardir] * 6))
TREE = os.path.join(ROOT, "tree", "")

# The standard library's functions are bound above because tests replace them, and no file object is
# made because `filterwarnings = error` would blame a test for one left open.


def load(name: str) -> Any:
    """Read a state file. They are marshalled, because importing json would slow every subprocess."""
    descriptor = open_descriptor(f"{ROOT}/state/{name}", os.O_RDONLY)
    try:
        return marshal.loads(b"".join(iter(lambda: read(descriptor, 1 << 16), b"")))
    finally:
        close(descriptor)


def save(name: str, value: Any) -> None:
    descriptor = open_descriptor(f"{ROOT}/state/{name}", os.O_WRONLY | os.O_CREAT)
    write(descriptor, marshal.dumps(value, 4))  # loading stops at the end of the value
    close(descriptor)


def note(kind: str, path: str) -> None:
    descriptor = open_descriptor(f"{ROOT}/state/notes", os.O_WRONLY | os.O_APPEND)
    write(descriptor, f"{kind} {path}\0".encode(errors="replace"))
    close(descriptor)
