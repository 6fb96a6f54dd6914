"""Symbolic values, and the record of one path through a block."""

import ast
from collections.abc import Hashable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from gatelab.languages.python.source import last_name


class Unprovable(Exception):
    """The code does something that has no normal form, or has too many paths."""


class Kind(Enum):
    UNKNOWN = auto()
    INT = auto()
    STR = auto()
    FLOAT = auto()
    WORDS = auto()  # a list of strings that nothing has had the chance to change
    NOT_A_TUPLE = auto()

    @property
    def is_scalar(self) -> bool:
        return self in (Kind.INT, Kind.STR, Kind.FLOAT)


SCALARS = {"int": Kind.INT, "bool": Kind.INT, "str": Kind.STR, "float": Kind.FLOAT}
_NO_TUPLES = {"None", "bytes", "list", "dict", "set", "List", "Dict", "Set", "Path", "Decimal", "date", "datetime"}


@dataclass(eq=False)
class Value:
    """Two values with equal parts are the same object, or can't be told apart. Parts may hold other values."""

    parts: tuple[Any, ...]
    kind: Kind = Kind.UNKNOWN
    is_exact: bool = False  # of that very type, and not of a subclass such as an enum
    born_in: "Path | None" = None  # for a new list or the like, which equal parts do not identify
    may_be_unbound: bool = False
    closure: Any = None  # the definition and the frame of a local function
    number: int | None = None

    @property
    def is_constant(self) -> bool:
        return bool(self.parts[0] == "constant")

    @property
    def literal(self) -> Any:
        return self.parts[2]


def constant(literal: object) -> Value:
    kind = SCALARS.get(type(literal).__name__, Kind.NOT_A_TUPLE)
    return Value(("constant", repr(literal), literal), kind, is_exact=not isinstance(literal, bool))


def kind_of(hint: ast.expr | None) -> Kind:
    match hint:
        case ast.BinOp(left, ast.BitOr(), right):
            return Kind.UNKNOWN if Kind.UNKNOWN in (kind_of(left), kind_of(right)) else Kind.NOT_A_TUPLE
        case ast.Subscript(_, inner) if last_name(hint) == "Optional":
            return Kind.UNKNOWN if kind_of(inner) is Kind.UNKNOWN else Kind.NOT_A_TUPLE
        case ast.Name(name) if name in SCALARS:
            return SCALARS[name]
    return Kind.NOT_A_TUPLE if hint and (last_name(hint) or ast.unparse(hint)) in _NO_TUPLES else Kind.UNKNOWN


@dataclass(eq=False)
class Path:
    depth: int
    choices: list[bool]  # the outcome of each test so far, and of those that are prescribed
    settled: dict[int, bool]  # truths that can't change
    recent: dict[int, bool] = field(default_factory=dict)  # truths that hold until the next effect
    events: list[Hashable] = field(default_factory=list)
    births: int = 0
    tests: int = 0


class Numbering:
    """Gives equal values of both sides one number, so that comparing costs nothing."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}

    def of(self, value: Value) -> int:
        if value.number is None:
            key = self.plain(value.parts)
            if path := value.born_in:  # numbered when first used: where it was made can't be observed
                path.births += 1
                key = "new", path.depth, path.births, key
            value.number = self._numbers.setdefault(key, len(self._numbers))
        return value.number

    def plain(self, part: object) -> Hashable:
        if isinstance(part, Value):
            return "value", self.of(part)
        return tuple(map(self.plain, part)) if isinstance(part, tuple | list) else part
