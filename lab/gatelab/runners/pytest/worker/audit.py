"""One audit hook for all who listen, since Python calls each hook for every event."""

from __future__ import annotations

import sys
from typing import Any, Callable

_listeners: dict[str, Callable[..., None]] = {}


def listen(event: str, listener: Callable[..., None]) -> None:
    if not _listeners:
        sys.addaudithook(_hear)
    _listeners[event] = listener


def _hear(event: str, args: tuple[Any, ...]) -> None:
    if event in _listeners:
        _listeners[event](*args)
