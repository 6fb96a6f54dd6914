"""Makes calls outside any test, on inputs that no test chose, so with tighter guards."""

from __future__ import annotations

import dis
import importlib
import signal
import sys
import warnings
from functools import reduce
from time import process_time
from typing import Any

from . import guard, slot
from .values import comparable, evaluate

_CPU_SECONDS, _CLOCK_SECONDS = 0.2, 1.0
_MOST_STOPS, _ALL_CPU_SECONDS = 3, 1.0  # after either, the remaining calls are not made
_SIDE_EFFECTS = (
    "socket.",
    "subprocess.",
    "os.system",
    "os.exec",
    "os.fork",
    "os.posix_spawn",
    "os.kill",
    "webbrowser.",
)


class _Stopped(BaseException):
    """Passes through the project's `except Exception`."""


def replay(calls: list[dict[str, Any]], sees_objects: bool) -> list[dict[str, Any]]:
    """Each call is made twice, and its outcome is unknown unless both agree."""
    guard.reload()
    warnings.simplefilter("ignore")
    functions = [_resolve(call["module"], call["function"]) for call in calls]
    for number in (signal.SIGALRM, signal.SIGPROF):
        signal.signal(number, _stop)
    sys.addaudithook(lambda event, _: _stop() if event.startswith(_SIDE_EFFECTS) else None)
    outcomes, stops, started = [], 0, process_time()
    for call, function in zip(calls, functions):
        try:
            can_run = function is not None and stops < _MOST_STOPS and process_time() - started < _ALL_CPU_SECONDS
            first, second = (_outcome(function, call["arguments"], sees_objects) if can_run else {} for _ in range(2))
            outcomes.append(first if first == second else {})
        except _Stopped:
            stops += 1
            outcomes.append({})
        except Exception:  # the input can't be rebuilt here, or the result is not plain data
            outcomes.append({})
    return outcomes


def _stop(*_: object) -> None:
    raise _Stopped


def _resolve(module: str, name: str) -> Any:
    try:
        return reduce(getattr, name.split("."), importlib.import_module(module))
    except Exception:
        return None


def _outcome(function: Any, arguments: list[list[str]], sees_objects: bool) -> dict[str, Any]:
    values = [(prefix, evaluate(expression)) for prefix, expression in arguments]
    positional = [item for prefix, value in values if prefix in ("", "*") for item in (value if prefix else [value])]
    named = {prefix[:-1]: value for prefix, value in values if prefix.endswith("=")}
    named.update(*(value for prefix, value in values if prefix == "**"))
    blocked = guard.blocked_count()
    signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS)
    signal.setitimer(signal.ITIMER_REAL, _CLOCK_SECONDS)
    try:
        try:
            result = function(*positional, **named)
        except (Exception, SystemExit) as error:
            if guard.blocked_count() != blocked or isinstance(error, (MemoryError, RecursionError, OSError)):
                return {}
            return {
                "raised": type(error).__name__,
                "shown": ascii(str(error))[:200],
                "is_deliberate": _is_deliberate(error),
            }
        state = _state_of([*positional, *named.values()]) if sees_objects else None
        shown = repr(result).encode(errors="replace").decode()
        shown = f"<{type(result).__name__}>" if " at 0x" in shown else shown[:200]
        return {"value": repr(comparable(result, sees_objects)), "shown": shown, "state": state}
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)


def _state_of(arguments: list[object]) -> str | None:
    try:
        return repr(comparable(arguments, sees_objects=True))
    except Exception:
        return None


def _is_deliberate(error: BaseException) -> bool:
    """From a `raise` of the project's own, rather than a crash on an input that it was not made for."""
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    if trace is None or not trace.tb_frame.f_code.co_filename.startswith(slot.TREE):
        return False
    return dis.opname[trace.tb_frame.f_code.co_code[trace.tb_lasti]] == "RAISE_VARARGS"
