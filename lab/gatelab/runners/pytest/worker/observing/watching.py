"""Watches the calls that enter the project from outside while a test runs, in any thread."""

from __future__ import annotations

import gc
import inspect
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import Any, Callable

from .. import probes, slot
from . import effects
from .frames import LiveCall, operation_at, place_of_caller, read_call
from .owners import LIBRARY, OWNERS, PROJECT, TESTS, is_private, owner_of_frame
from .scripts import Script
from .views import MOST_ITEMS, View, as_python_takes, is_immutable, view_of

_MOST_CALLS = 80  # in one test
_STANDARD_LIBRARY = inspect.__file__.rpartition("/")[0]
_YIELDING = inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR
_SUSPENDING = _YIELDING | inspect.CO_COROUTINE
# Their results are for the interpreter, and any consistent answer will do.
_PLUMBING = {"__hash__", "__del__", "__new__", "__getstate__", "__setstate__", "__reduce__", "__reduce_ex__", "__get__"}
# The parameters of middleware. The routes inside it are what callers see.
_PASSING_ON = {"call_next", "get_response", "start_response", "receive"}


class Watch:
    """The trace function of one call's frame."""

    def __init__(self, watcher: Watcher, frame: FrameType, call: LiveCall | None, is_inner: bool) -> None:
        self.watcher, self.call, self.code, self.is_inner = watcher, call, frame.f_code, is_inner
        self.is_by_framework = _is_framework(frame.f_back)
        self.is_threaded = threading.active_count() > 1
        self.seen: dict[str, Any] = {}
        self.result: object = None
        self.handed: set[str] = set()  # parameters that a framework filled with another call's result
        self.marks: set[int] = set()
        self.effects = effects.Effects()
        self._failure: tuple[dict[str, Any], int] | None = None
        self._yields: list[View] = []

    def __call__(self, frame: FrameType, event: str, value: Any) -> Watch:
        if event == "exception":
            if (
                self.call
                and value[2]
                and not (self.code.co_flags & _SUSPENDING and value[0] in (StopIteration, StopAsyncIteration))
            ):
                error = value[1] if isinstance(value[1], BaseException) else value[0]()
                self._failure = effects.failure_of(error, value[2]), frame.f_lasti
        elif event == "return":
            self._leave(frame, value)
        return self

    def _leave(self, frame: FrameType, value: Any) -> None:
        flags, operation = self.code.co_flags, operation_at(self.code, frame.f_lasti)
        has_returned = operation.startswith("RETURN")
        is_at_yield = (
            operation in ("YIELD_VALUE", "RESUME") or operation_at(self.code, frame.f_lasti + 2) == "YIELD_FROM"
        )
        was_thrown_into = self._failure is not None and self._failure[1] == frame.f_lasti and value is None
        is_paused = bool(flags & _SUSPENDING) and is_at_yield and not has_returned and not was_thrown_into
        is_wrapped = type(value).__name__ == "async_generator_wrapped_value"
        if is_paused and not (is_wrapped or flags & inspect.CO_GENERATOR):
            return  # it awaits, and is still under way
        self.watcher.leave(self)
        if self.call is None:
            return
        if is_paused:
            self.result = gc.get_referents(value)[0] if is_wrapped else value
            if len(self._yields) < MOST_ITEMS:
                self._yields.append(view_of(self.result))
        elif not has_returned and self._failure and "GeneratorExit" not in self._failure[0]["classes"]:
            self.seen["raised"] = self._failure[0]
        elif has_returned and not flags & _YIELDING:
            self.result = value if self.call.instance is None else self.call.instance
            self.seen["result"] = view_of(as_python_takes(self.call.step.name, self.result))
        if flags & _YIELDING:
            self.seen["result"] = ["iterator", len(self._yields), {f"[{n}]": v for n, v in enumerate(self._yields)}]
        if not is_paused or len(self._yields) < MOST_ITEMS:
            after = {
                name: view_of(self.call.values[name]) for name in self.seen["before"] if name in self.seen["mutable"]
            }
            self.seen["after"] = {name: view for name, view in after.items() if view != self.seen["before"][name]}
            self.seen.update(self.effects.seen())


class Watcher:
    _current: Watcher

    def __init__(self, inner: list[list[str]], at_call: Callable[[Watch, FrameType], None]) -> None:
        """`inner` has the path and name of functions that are watched even when the project itself calls them."""
        self._inner = {(slot.TREE + path, name) for path, name in inner}
        self._at_call = at_call
        self._under_way: list[Watch] = []
        self._counts: Counter[str] = Counter()
        self.watches: list[Watch] = []
        self._is_on = False

    @contextmanager
    def switched(self, is_on: bool) -> Iterator[None]:
        was_on = self._is_on
        self._switch(is_on)
        try:
            yield
        finally:
            self._switch(was_on)

    def _switch(self, is_on: bool) -> None:
        """A thread keeps the trace function that it started with, and may outlive the test."""
        self._is_on, Watcher._current = is_on, self
        threading.settrace(Watcher._in_thread)
        sys.settrace(self._on_call if is_on else None)
        effects.listening[:] = [each.effects for each in self._under_way if is_on]

    @staticmethod
    def _in_thread(frame: FrameType, event: str, value: object) -> Any:
        return Watcher._current._on_call(frame, event, value) if Watcher._current._is_on else None

    def leave(self, watch: Watch) -> None:
        self._credit_marks()
        if watch in self._under_way:
            self._under_way.remove(watch)
        effects.listening[:] = [each.effects for each in self._under_way]

    def _enter(self, watch: Watch) -> Watch:
        if watch not in self._under_way:
            self._credit_marks()
            self._under_way.append(watch)
            effects.listening.append(watch.effects)
        return watch

    def _credit_marks(self) -> None:
        marks = probes.take()
        for watch in self._under_way:
            watch.marks.update(marks)

    def _on_call(self, frame: FrameType, _event: str, _value: object) -> Any:
        code = frame.f_code
        if OWNERS[code.co_filename] != PROJECT:
            if self._under_way:
                effects.note_call(frame)
            return None
        if isinstance(frame.f_trace, Watch):
            return self._enter(frame.f_trace) if frame.f_trace.watcher is self else None
        if len(self.watches) >= _MOST_CALLS:
            if not self._under_way and threading.current_thread() is threading.main_thread():
                sys.settrace(None)
            return None
        is_entry = self._is_entry(frame)
        if not is_entry and (code.co_filename, code.co_name) not in self._inner:
            return None
        frame.f_trace_lines = False
        return self._enter(self._watch(frame, not is_entry))

    def _is_entry(self, frame: FrameType) -> bool:
        caller = owner_of_frame(frame.f_back)
        if caller == PROJECT or _passes_on(frame.f_code):
            return False
        if caller != TESTS and any(watch.code is not frame.f_code for watch in self._under_way):
            return False  # a task or a thread that the project started
        above = frame.f_back
        while above and (owner_of_frame(above) != PROJECT or _passes_on(above.f_code)):
            above = above.f_back
        return above is None

    def _watch(self, frame: FrameType, is_inner: bool) -> Watch:
        name = frame.f_code.co_name
        try:
            call = None if name.startswith("<") or name in _PLUMBING else read_call(frame)
        except Exception:  # such as a generator that began before the test did
            call = None
        watch = Watch(self, frame, call, is_inner)
        if call is None:
            return watch
        for earlier in self.watches if watch.is_by_framework else ():
            if earlier.is_by_framework and earlier.result is not None and not isinstance(earlier.result, bool):
                handed = {parameter for parameter, value in call.values.items() if value is earlier.result}
                watch.handed |= handed
                earlier.seen["is_internal"] |= bool(handed)
        values = {name: value for name, value in call.values.items() if name not in watch.handed}
        self._counts[call.step.name] += 1
        watch.seen = {
            "name": call.step.name,
            "number": self._counts[call.step.name],
            "place": place_of_caller(frame),
            "written": Script(None, (call.step,)).written(),
            "before": {name: view_of(value) for name, value in values.items()},
            "mutable": {name: _source(call, name) for name, value in values.items() if not is_immutable(value)},
            "awaited": bool(frame.f_code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR)),
            "is_inner": is_inner,
            "is_by_framework": watch.is_by_framework,
            "is_internal": any(map(is_private, call.step.name.split("."))),
        }
        self.watches.append(watch)
        self._at_call(watch, frame)
        return watch


def _source(call: LiveCall, parameter: str) -> str:
    """The test's name for the argument, if it has one."""
    term = next((each.term for each in call.step.arguments if each.parameter == parameter), None)
    return getattr(term, "variable", "")


def _is_framework(frame: FrameType | None) -> bool:
    is_plain = frame is None or frame.f_code.co_filename.startswith(_STANDARD_LIBRARY)
    return owner_of_frame(frame) == LIBRARY and (
        not is_plain or "-packages/" in str(frame and frame.f_code.co_filename)
    )


def _passes_on(code: CodeType) -> bool:
    return not _PASSING_ON.isdisjoint(code.co_varnames[: code.co_argcount])
