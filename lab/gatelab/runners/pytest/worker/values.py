"""Values as Python expressions, so that two processes can be given the very same input and be compared."""

from __future__ import annotations

import base64
import datetime
import decimal
import enum
import fractions
import pickle
import sys
from typing import Any

from . import slot

_LONGEST = 2000
_SCALARS = (type(None), bool, int, float, complex, str, bytes, decimal.Decimal, fractions.Fraction, datetime.timedelta)
_NAMESPACE = {
    "datetime": datetime,
    "Decimal": decimal.Decimal,
    "Fraction": fractions.Fraction,
    "nan": float("nan"),
    "inf": float("inf"),
    "unpickle": lambda text: pickle.loads(base64.b64decode(text)),
}


class Opaque(Exception):
    """The value is not plain data."""


def evaluate(expression: str) -> Any:
    return eval(expression, dict(_NAMESPACE))


def as_argument(value: object) -> dict[str, str]:
    """Raises if it can't be rebuilt, as with a generator or an open file."""
    try:
        expression = shown = _literal(value)
    except Opaque:
        expression, shown = f"unpickle({base64.b64encode(pickle.dumps(value, 4))!r})", repr(value)[:200]
    if len(expression) > 10 * _LONGEST or slot.ROOT in expression + shown:
        raise Opaque
    shown = f"<{type(value).__name__}>" if " at 0x" in shown else shown
    return {"expression": expression, "shown": shown.encode(errors="replace").decode(), "kind": type(value).__name__}


def comparable(value: Any, sees_objects: bool, depth: int = 0) -> Any:
    """Equal values give equal results: 1 and 1.0, or sets in another order. Rounding error is no difference."""

    def inner(item: object) -> Any:
        return comparable(item, sees_objects, depth + 1)

    kind = type(value)
    if depth > 8:
        raise Opaque
    if kind in (bool, int, float):
        return str(int(value)) if kind is not float or (value.is_integer() and abs(value) < 2**53) else f"{value:.10g}"
    if kind in _SCALARS or isinstance(value, (datetime.date, datetime.time, enum.Enum)):
        return ascii(value)
    if kind in (list, tuple):
        return [kind.__name__, *map(inner, value)]
    if kind in (set, frozenset, dict):
        return [
            "dict" if kind is dict else "set",
            *sorted(map(inner, value.items() if kind is dict else value), key=repr),
        ]
    if sees_objects and str(getattr(sys.modules.get(kind.__module__), "__file__", "")).startswith(slot.TREE):
        public = {name: getattr(value, name) for name in dir(value) if not name.startswith("_")}
        return [kind.__name__, inner({name: item for name, item in public.items() if not callable(item)})]
    raise Opaque


def _literal(value: Any) -> str:
    kind = type(value)
    if kind in (list, tuple, set, frozenset, dict):
        for item in value.items() if kind is dict else value:
            _literal(item)
    elif kind in (datetime.date, datetime.datetime, datetime.time):
        if not isinstance(getattr(value, "tzinfo", None), (type(None), datetime.timezone)):
            raise Opaque
    elif kind not in _SCALARS:
        raise Opaque
    return repr(value)
