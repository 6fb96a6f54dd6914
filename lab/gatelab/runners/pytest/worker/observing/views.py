"""What a caller can see of a value, as plain data that another process can compare.

A view is a `repr`, or `<Name>` for what can't be seen into, or `[kind, size, {accessor: view}]`.
"""

from __future__ import annotations

import datetime
import enum
import io
import re
from binascii import crc32
from collections import deque
from collections.abc import Iterable, Iterator, KeysView, Mapping, Sequence, Set, ValuesView
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import PurePath
from types import FunctionType, MemberDescriptorType, SimpleNamespace
from typing import Any

from .. import slot
from .owners import LIBRARY, TESTS, is_mock, is_private, owner_of_class

View = Any
UNSEEN = "<...>"
MOST_ITEMS = 60
_MOST_NODES, _DEEPEST, _LONGEST = 400, 7, 3000
_SHOWN_BY_REPR = {"Decimal", "Fraction", "UUID", "complex", "range"}
_ACCIDENTS = re.compile(rf"(?<= at )0x[0-9a-f]+|(?<= id=')\d+|{re.escape(slot.ROOT)}/tmp(/pytest)?/[\w.-]+")
_HOUSEKEEPING = re.compile(r"(^|_)(log|logger|cached?|memo|lock)($|_)")
_RESPONSE_FIELDS = ("status_code", "body", "content", "data", "media_type")


def view_of(value: object, may_run_code: bool = False) -> View:
    """Properties and the project's own containers are read only with `may_run_code`, since that can change them."""
    return _Viewer(may_run_code).view(value, 0)


def as_python_takes(name: str, result: object) -> object:
    """Of some special methods' results it uses only the truth, or nothing."""
    if name.endswith(("__exit__", "__aexit__", "__contains__")):
        return bool(result)
    return None if name.endswith(("__setitem__", "__delitem__", "__setattr__", "__delattr__", "=")) else result


def without_accidents(text: str) -> str:
    """Addresses and the names of temporary folders differ between runs of the same code."""
    text = _ACCIDENTS.sub("...", text)
    if len(text) > _LONGEST:
        return f"{text[:_LONGEST]}... ({crc32(text.encode(errors='replace')):x})"
    return text


def is_immutable(value: object) -> bool:
    return value is None or isinstance(value, (int, float, str, bytes, type, FunctionType, PurePath, enum.Enum))


class _Viewer:
    def __init__(self, may_run_code: bool) -> None:
        self._may_run_code, self._nodes_left = may_run_code, _MOST_NODES

    def view(self, value: Any, depth: int) -> View:
        self._nodes_left -= 1
        if self._nodes_left < 0 or depth > _DEEPEST:
            return UNSEEN
        try:
            return _scalar(value) or self._structure(value, depth + 1)
        except Exception:
            return UNSEEN

    def _structure(self, value: Any, depth: int) -> View:
        kind: Any = type(value)
        if kind in (list, tuple):
            return self._sequence(kind.__name__, value, depth)
        if is_mock(value) or is_private(kind.__name__) or _is_fake(kind):
            return f"<{kind.__name__}>"
        if isinstance(value, (list, tuple, deque, KeysView, ValuesView)):
            return self._sequence("tuple" if isinstance(value, tuple) else "list", value, depth)
        if isinstance(value, dict) or (self._may_run_code and isinstance(value, Mapping)):
            items = sorted(((self._key(key), item) for key, item in islice(value.items(), 1000)), key=lambda p: p[0])
            return self._node("dict", len(value), ((f"[{key}]", item) for key, item in items), depth)
        if isinstance(value, (set, frozenset)) or (self._may_run_code and isinstance(value, Set)):
            return ["set", len(value), {key: key for key in sorted(map(self._key, value))[:MOST_ITEMS]}]
        if isinstance(value, enum.Enum):
            return self._node(kind.__name__, 0, [(".name", value.name)], depth)
        if isinstance(value, (io.StringIO, io.BytesIO)):
            return self._node(kind.__name__, 0, [(".getvalue()", value.getvalue())], depth)
        if kind.__module__ == "sqlite3" and kind.__name__ == "Connection":
            return self._node("Connection", 0, _tables(value), depth)
        if kind.__module__.partition(".")[0] in ("numpy", "pandas"):
            method = "to_dict" if hasattr(value, "to_dict") else "tolist"
            is_small = value.size < 10_000
            return self._node(kind.__name__, 0, [(f".{method}()", getattr(value, method)())] if is_small else [], depth)
        if self._may_run_code and isinstance(value, Sequence):
            return self._sequence("list", value, depth)
        if isinstance(value, (Iterator, type)) or not _has_readable_fields(value):
            return f"<{kind.__name__}>"
        return self._node(kind.__name__, 0, ((f".{name}", item) for name, item in self._fields(value)), depth)

    def _sequence(self, kind: str, items: Any, depth: int) -> View:
        return self._node(kind, len(items), ((f"[{index}]", item) for index, item in enumerate(items)), depth)

    def _node(self, kind: str, size: int, children: Iterable[tuple[str, object]], depth: int) -> View:
        return [kind, size, {label: self.view(child, depth) for label, child in islice(children, MOST_ITEMS)}]

    def _key(self, key: object) -> str:
        if type(key) is tuple:
            return f"({''.join(f'{self._key(item)}, ' for item in key)})"
        if isinstance(key, (bool, float)) and key in (0, 1):
            return repr(int(key))
        return _scalar(key) or (str(key) if isinstance(key, enum.Enum) else UNSEEN)

    def _fields(self, value: Any) -> Iterator[tuple[str, object]]:
        stored, kind = getattr(value, "__dict__", {}), value.__class__
        names = {*stored, *_attributes(kind, self._may_run_code)}
        if "status_code" in names and not _is_record(kind) and not isinstance(value, BaseException):
            names &= set(_RESPONSE_FIELDS)
        for name in sorted(names):
            if not name.startswith("_") and not _HOUSEKEEPING.search(name):
                with suppress(Exception):
                    yield name, stored[name] if name in stored else getattr(value, name)


def _scalar(value: Any) -> str:
    """Empty for anything else."""
    kind = type(value)
    if value is None or kind in (bool, int, float):
        return repr(value)
    if issubclass(kind, str):
        return repr(without_accidents(str.__str__(value)))
    if issubclass(kind, (bytes, bytearray)):
        rest = f"... ({crc32(value):x})" if len(value) > _LONGEST else ""
        return without_accidents(repr(bytes(value[:_LONGEST]))) + rest
    if issubclass(kind, (int, float)):
        return repr(int(value) if issubclass(kind, int) else float(value))
    is_time = issubclass(kind, (datetime.date, datetime.time, datetime.timedelta))
    if is_time or issubclass(kind, PurePath) or kind.__name__ in _SHOWN_BY_REPR:
        return without_accidents(ascii(value))
    return ""


def _tables(connection: Any) -> Iterator[tuple[str, object]]:
    cursor = connection.cursor()
    cursor.row_factory = None
    for (name,) in cursor.execute("select name from sqlite_master where type = 'table' order by 1").fetchall():
        query = f'select * from "{name}"'
        yield f".execute({query!r}).fetchall()", cursor.execute(query).fetchmany(MOST_ITEMS)
    cursor.close()


def _has_readable_fields(value: Any) -> bool:
    """A library's object keeps its workings in public attributes too, so only its records are read."""
    is_response = "status_code" in getattr(value, "__dict__", ())
    return is_response or isinstance(value, (BaseException, SimpleNamespace)) or _is_record(value.__class__)


@cache
def _is_record(kind: type) -> bool:
    marks = ("__dataclass_fields__", "__attrs_attrs__", "__pydantic_fields__", "__struct_fields__")
    return owner_of_class(kind) != LIBRARY or any(hasattr(kind, mark) for mark in marks)


@cache
def _is_fake(kind: type) -> bool:
    """A stand-in that the tests wrote. The calls that it gets are recorded, and its counters would only repeat them."""
    methods = (name for name, member in vars(kind).items() if isinstance(member, FunctionType))
    return owner_of_class(kind) == TESTS and any(
        name in ("__call__", "__enter__") or not name.startswith("__") for name in methods
    )


@cache
def _attributes(kind: type, with_properties: bool) -> list[str]:
    wanted = (MemberDescriptorType, property) if with_properties else MemberDescriptorType
    bases = (base for base in kind.__mro__ if owner_of_class(base) != LIBRARY)
    return [name for base in bases for name, member in vars(base).items() if isinstance(member, wanted)]
