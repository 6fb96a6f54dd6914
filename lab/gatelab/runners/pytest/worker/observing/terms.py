"""Terms: values written down so that they can be varied, sent to another process, built there, and printed.

A term is plain data, in which `Built` stands for a constructor call and `Held` for a value that stays in place.
"""

from __future__ import annotations

import dataclasses
import datetime
import enum
import inspect
from collections.abc import Iterator, Mapping
from functools import cache, reduce
from importlib import import_module
from typing import Any, NamedTuple

from .. import slot
from .owners import LIBRARY, owner_of_class

Term = Any
COLLECTIONS = (list, tuple, set, frozenset)
_SCALARS = (type(None), bool, int, float, str, bytes)
_MOST_NODES, _LONGEST = 300, 2000


class Built(NamedTuple):
    module: str
    name: str
    fields: tuple[tuple[str, Term], ...] | None = None  # each with its keyword or ""; None if it is named, not called


class Held(NamedTuple):
    """An argument of the call at which the process forked: a connection, a file, a mock."""

    parameter: str
    variable: str  # what the test calls it


class _Unwritable(Exception):
    pass


def term_of(value: object, otherwise: Term) -> Term:
    try:
        return _term(value, iter(range(_MOST_NODES)))
    except Exception:
        return otherwise


def build(term: Term, held: Mapping[str, object]) -> Any:
    kind = type(term)
    if kind in COLLECTIONS:
        return kind(build(item, held) for item in term)
    if kind is dict:
        return {build(key, held): build(item, held) for key, item in term.items()}
    if kind is Held:
        return held[term.parameter]
    if kind is not Built:
        return term
    target = resolve(term.module, term.name)
    if term.fields is None:
        return target
    positional = [build(item, held) for keyword, item in term.fields if not keyword]
    return target(*positional, **{keyword: build(item, held) for keyword, item in term.fields if keyword})


@cache
def resolve(module: str, name: str) -> Any:
    return reduce(getattr, name.split("."), import_module(module))


def source_of(term: Term) -> str:
    kind: Any = type(term)
    if kind is Held:
        return str(term.variable)
    if kind is Built:
        return str(term.name) if term.fields is None else f"{term.name}({source_of_fields(term.fields)})"
    if kind is dict:
        return "{" + ", ".join(f"{source_of(key)}: {source_of(item)}" for key, item in term.items()) + "}"
    if kind is float and term - term != 0:
        return f"float('{term}')"
    if kind not in COLLECTIONS or not term:
        return repr(term)
    items = ", ".join(map(source_of, term) if kind in (list, tuple) else sorted(map(source_of, term)))
    if kind is tuple:
        return f"({items},)" if len(term) == 1 else f"({items})"
    return f"[{items}]" if kind is list else f"{{{items}}}" if kind is set else f"frozenset({{{items}}})"


def source_of_fields(fields: tuple[tuple[str, Term], ...]) -> str:
    return ", ".join(f"{keyword}={source_of(item)}" if keyword else source_of(item) for keyword, item in fields)


def walk(term: Term) -> Iterator[Term]:
    yield term
    kind = type(term)
    if kind is Built:
        inner = [item for _, item in term.fields or ()]
    else:
        inner = [*term, *term.values()] if kind is dict else term if kind in COLLECTIONS else []
    for item in inner:
        yield from walk(item)


def reference_to(kind: Any, member: str = "") -> Built | None:
    """None for a class that can't be imported by its name."""
    if "<locals>" in kind.__qualname__:
        return None
    module = "io" if kind.__module__ == "_io" else kind.__module__
    return Built(module, f"{kind.__qualname__}.{member}" if member else kind.__qualname__)


def _term(value: Any, budget: Iterator[int]) -> Term:
    kind = type(value)
    if next(budget, None) is None:
        raise _Unwritable
    if kind in _SCALARS:
        if kind in (str, bytes) and (len(value) > _LONGEST or slot.ROOT in str(value)):
            raise _Unwritable
        return value
    if kind in COLLECTIONS:
        return kind([_term(item, budget) for item in value])
    if kind is dict:
        return {_term(key, budget): _term(item, budget) for key, item in value.items()}
    if value is datetime.timezone.utc:
        return Built("datetime", "timezone.utc")
    is_member = isinstance(value, enum.Enum)
    reference = reference_to(kind, value.name if is_member else "")
    if reference is None:
        raise _Unwritable
    if is_member:
        return reference
    return reference._replace(fields=tuple((keyword, _term(item, budget)) for keyword, item in _arguments_for(value)))


def _arguments_for(value: Any) -> list[tuple[str, object]]:
    """With which its class would make it again."""
    kind: Any = type(value)
    name = f"{kind.__module__}.{kind.__name__}"
    if name in ("decimal.Decimal", "uuid.UUID"):
        return [("", str(value))]
    if name in ("_io.StringIO", "_io.BytesIO") and not value.tell():
        return [("", value.getvalue())]
    if name == "fractions.Fraction":
        return [("", value.numerator), ("", value.denominator)]
    if name == "datetime.timedelta":
        parts = [("days", value.days), ("seconds", value.seconds)]
        return [*parts, ("microseconds", value.microseconds)] if value.microseconds else list(parts)
    if name == "datetime.timezone":
        return [("", value.utcoffset(None))]
    if name in ("datetime.date", "datetime.datetime", "datetime.time"):
        units = [unit for unit in ("year", "month", "day", "hour", "minute", "second") if hasattr(value, unit)]
        extras = [extra for extra in ("microsecond", "tzinfo") if getattr(value, extra, None)]
        return [*(("", getattr(value, unit)) for unit in units), *((extra, getattr(value, extra)) for extra in extras)]
    names = _stored_parameters(kind)
    if names is None or not set(getattr(value, "__dict__", ())) <= set(names):
        raise _Unwritable
    return [(name, getattr(value, name)) for name in names]


@cache
def _stored_parameters(kind: Any) -> list[str] | None:
    """Those of a record whose constructor only checks and stores them."""
    if owner_of_class(kind) == LIBRARY:
        return None
    names = list(inspect.signature(kind).parameters)
    code = getattr(kind.__init__, "__code__", None)
    only_stores = code and set(code.co_names) == set(names) and all(c is None for c in code.co_consts)
    is_declared = dataclasses.is_dataclass(kind) or any(
        hasattr(kind, mark) for mark in ("_fields", "model_fields", "__attrs_attrs__")
    )
    return names if (is_declared or only_stores) and not any(name.startswith("_") for name in names) else None
