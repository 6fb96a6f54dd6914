"""Lets the work inside a task say how far it is, to whoever shows progress."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count

# Called with what is being done, how many are finished, and how many there are.
Progress = Callable[[str, int, int], None]

_listener: ContextVar[Progress | None] = ContextVar("listener", default=None)


@contextmanager
def reporting_stages_to(progress: Progress) -> Iterator[None]:
    token = _listener.set(progress)
    try:
        yield
    finally:
        _listener.reset(token)


def begin_stage(name: str, total: int = 0) -> Callable[[], None]:
    """Call the result, from any thread, each time that one of the total is finished."""
    listener, done = _listener.get() or (lambda *_: None), count(1)
    listener(name, 0, total)
    return lambda: listener(name, next(done), total)
