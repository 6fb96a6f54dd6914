"""Carries a script out, and notes what each of its calls gave and did."""

from __future__ import annotations

import inspect
import json
import sys
from collections.abc import Iterator
from copy import deepcopy
from functools import cache
from itertools import islice
from math import isfinite
from types import FunctionType
from typing import Any, NamedTuple

from . import effects
from .confinement import Stopped, TimedOut, in_fork, within_limits
from .owners import LIBRARY, is_mock, owner_of_class
from .scripts import CALL, GET, SET, SUBJECT, Script, Step
from .steering import Steering
from .terms import Held, build
from .views import MOST_ITEMS, as_python_takes, is_immutable, view_of

_LINES_FOR_A_SCRIPT = 20_000
_LINES_FOR_A_FORK, _LINES_FOR_A_TIMEOUT = 4_000, 100_000  # what they are charged
_MOST_COPIED = 300  # objects


class Performance(NamedTuple):
    outcome: str = ""  # JSON for each step; empty if nothing was learned
    features: set[tuple[int, ...]] = set()  # noqa: RUF012
    texts: list[tuple[str, str]] = []  # noqa: RUF012
    gaps: dict[tuple[int, int], float] = {}  # noqa: RUF012
    cost: int = _LINES_FOR_A_SCRIPT  # in lines

    @property
    def has_crashed(self) -> bool:
        return '"is_deliberate": false' in self.outcome


class Performer:
    def __init__(self, held: dict[str, Any], steered_files: set[str]) -> None:
        self._held, self._steered_files = held, steered_files
        self._copied = {name for name, value in held.items() if not _keeps_no_state(value) and _can_copy(value)}

    def perform(self, script: Script, alone: bool = False) -> Performance:
        """What stays in place can't be built again, so a script that may change it gets copies or a fork of its own."""
        if not alone and all(name in self._copied or _keeps_no_state(self._held.get(name)) for name in script.held()):
            return self._perform(script, self._copied)
        done: Performance = next(iter(in_fork(lambda: [self._perform(script, set())])), Performance())
        return done._replace(cost=done.cost + _LINES_FOR_A_FORK)

    def _perform(self, script: Script, copied: set[str]) -> Performance:
        steering, outcome = Steering(self._steered_files, _LINES_FOR_A_SCRIPT), ""
        try:
            with within_limits():
                held = {**self._held, **deepcopy({name: self._held[name] for name in copied})}
                steps = list(_steps(script, held, steering))
            outcome = json.dumps(steps) if steering.lines_left >= 0 else ""
        except TimedOut:
            steering.lines_left = -_LINES_FOR_A_TIMEOUT
        except Stopped:
            pass
        except Exception:  # this version can't build the input, or rejects it
            pass
        cost = _LINES_FOR_A_SCRIPT - steering.lines_left
        return Performance(outcome, steering.features, steering.texts, steering.gaps, cost)


def _steps(script: Script, held: dict[str, Any], steering: Steering) -> Iterator[dict[str, Any]]:
    held[SUBJECT] = build(script.subject, held)
    is_far_fetched = any(type(term) is float and not isfinite(term) for term in script.terms())
    for index, step in enumerate(script.steps, 1):
        values = [build(argument.term, held) for argument in step.arguments]
        seen = _observed(step, build(step.target, held), values, steering)
        seen["is_far_fetched"] = is_far_fetched
        changeable = [(each, value) for each, value in zip(step.arguments, values) if not is_immutable(value)]
        if changeable:
            is_last = index == len(script.steps)
            seen["after"] = {each.parameter: view_of(value, may_run_code=is_last) for each, value in changeable}
            seen["mutable"] = {
                each.parameter: each.term.variable if type(each.term) is Held else "" for each, _ in changeable
            }
        yield seen


def _observed(step: Step, target: Any, values: list[Any], steering: Steering) -> dict[str, Any]:
    seen: dict[str, Any] = {"name": step.name}
    effects.listening[:] = [heard := effects.Effects()]
    try:
        sys.settrace(steering.on_call)
        try:
            result = _call(step, target, values)
            seen["awaited"] = inspect.iscoroutine(result) or inspect.isasyncgen(result)
            result, is_iterator = _settled(result)
        finally:
            sys.settrace(None)
            effects.listening.clear()
    except (Exception, SystemExit) as error:
        assert error.__traceback__
        if isinstance(error, (MemoryError, RecursionError)) or _never_entered(error):
            raise ValueError from error
        failure = effects.failure_of(error, error.__traceback__)
        keys = [(value,) for value in values if type(value) in (str, int)]
        failure["is_deliberate"] |= type(error) is KeyError and error.args in keys  # how Python refuses an unknown key
        return {**seen, "raised": failure, **heard.seen()}
    view = view_of(as_python_takes(step.name, result), may_run_code=True)
    if is_iterator and isinstance(view, list):
        view[0] = "iterator"
    return {**seen, "result": view, **heard.seen()}


def _call(step: Step, target: Any, values: list[Any]) -> Any:
    if step.form == GET:
        return getattr(values[0], target)
    if step.form == SET:
        return setattr(values[0], target, values[1])
    positional = [value for each, value in zip(step.arguments, values) if not each.is_keyword]
    keywords = {each.parameter: value for each, value in zip(step.arguments, values) if each.is_keyword}
    function = target if step.form == CALL else getattr(positional.pop(0), target)
    return function(*positional, **keywords)


def _settled(result: Any) -> tuple[Any, bool]:
    """Awaited, or drawn from. Also says whether it was an iterator."""
    if inspect.isasyncgen(result):
        return _loop().run_until_complete(_first_items(result)), True
    result = _loop().run_until_complete(result) if inspect.iscoroutine(result) else result
    if isinstance(result, Iterator) and not hasattr(result, "read"):
        return list(islice(result, MOST_ITEMS)), True
    return result, False


async def _first_items(generator: Any) -> list[Any]:
    items = []
    async for item in generator:
        items.append(item)
        if len(items) == MOST_ITEMS:
            break
    return items


@cache
def _loop() -> Any:
    import asyncio

    asyncio._set_running_loop(None)  # the test's own, which this fork will never go back to
    return asyncio.new_event_loop()


def _never_entered(error: BaseException) -> bool:
    """This version has no such member or parameter. That is for a reader of the diff to judge."""
    trace = error.__traceback__
    while trace and trace.tb_frame.f_code.co_filename == __file__:
        trace = trace.tb_next
    return trace is None and isinstance(error, (TypeError, AttributeError))


def _keeps_no_state(value: object) -> bool:
    """A mock's calls are noted as they are made, so what it has heard before does not matter."""
    return is_mock(value) or (is_immutable(value) and not (type(value) is FunctionType and value.__closure__))


def _can_copy(value: object) -> bool:
    """A small object of the project's or the tests' own, none of whose state hides in a closure."""
    copies: dict[int, Any] = {}
    try:
        with within_limits():
            is_own = owner_of_class(type(value)) != LIBRARY and deepcopy(value, copies) is not value
    except (Exception, Stopped):
        return False
    fields = (field for copy in copies.values() if type(copy) is dict for field in copy.values())
    return is_own and len(copies) < _MOST_COPIED and not any(getattr(field, "__closure__", None) for field in fields)
