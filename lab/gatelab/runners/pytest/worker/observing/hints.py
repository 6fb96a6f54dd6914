"""What type hints and declared limits say that a caller may pass."""

from __future__ import annotations

import ast
import collections.abc
import enum
import inspect
import operator
import re
import sys
import typing
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from .owners import LIBRARY, owner_of_class
from .terms import Built, Term, reference_to

_BOUNDS = {"ge": operator.ge, "gt": operator.gt, "le": operator.le, "lt": operator.lt}
_SIZES = {"min_length": operator.ge, "max_length": operator.le}
_DATE = (("", 2024), ("", 2), ("", 29))
_EXAMPLES: dict[str, list[Term]] = {
    "NoneType": [None],
    "bool": [True, False],
    "int": [1, 0],
    "float": [1.5, 0.0],
    "str": ["a", ""],
    "bytes": [b"a", b""],
    "Decimal": [Built("decimal", "Decimal", (("", "1.5"),))],
    "Fraction": [Built("fractions", "Fraction", (("", 3), ("", 2)))],
    "date": [Built("datetime", "date", _DATE)],
    "datetime": [Built("datetime", "datetime", (*_DATE, ("", 12), ("", 0), ("", 0)))],
    "timedelta": [Built("datetime", "timedelta", (("days", 0), ("seconds", 1)))],
}
_LISTS = (list, collections.abc.Sequence, collections.abc.Iterable, collections.abc.Collection)


class Hint(NamedTuple):
    members: tuple[Any, ...] = ()  # of a union; none where nothing is known
    limits: tuple[Any, ...] = ()  # such as pydantic's `Field(ge=0)`

    def names(self, kind: Any) -> bool:
        return any(member is kind or get_origin(member) is kind for member in self.members)

    def of_items(self, index: int = 0) -> Hint:
        """For a mapping, 0 is the keys' and 1 the values'."""
        for member in self.members:
            arguments = get_args(member)
            if arguments and get_origin(member) is not Literal:
                is_uniform = len(arguments) == 1 or arguments[-1] is Ellipsis
                return hint_of(arguments[0] if is_uniform else arguments[min(index, len(arguments) - 1)], {})
        return NO_HINT

    @property
    def has_any_length(self) -> bool:
        return any(get_origin(member) in _LISTS or get_args(member)[-1:] == (Ellipsis,) for member in self.members)

    def admits(self, term: Term) -> bool:
        if term is None:
            return True  # it is only ever offered where a hint or a test has it
        choices = [value for member in self.members if get_origin(member) is Literal for value in get_args(member)]
        if choices and type(term) is not Built and term not in choices and not self.names(type(term)):
            return False
        return all(_is_within(limit, term) for limit in self.limits)

    def examples(self, depth: int = 0) -> list[Term]:
        return [example for member in self.members for example in _examples(member, depth)] if depth < 3 else []


NO_HINT = Hint()


class Parameter(NamedTuple):
    name: str
    hint: Hint
    default: Any
    is_optional: bool  # and can be given by keyword


def parameters_of(function: Any) -> list[Parameter]:
    try:
        return _parameters_of(function)
    except Exception:
        return []


def hint_of(annotation: Any, namespace: dict[str, Any]) -> Hint:
    if isinstance(annotation, (str, typing.ForwardRef)):
        return _hint_in_text(annotation if isinstance(annotation, str) else annotation.__forward_arg__, namespace)
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        inner = hint_of(arguments[0], namespace)
        return inner._replace(limits=(*inner.limits, *arguments[1:]))
    if origin is Union or type(annotation).__name__ == "UnionType":
        return _joined([hint_of(argument, namespace) for argument in arguments])
    if annotation in (inspect.Parameter.empty, Any, object):
        return NO_HINT
    return Hint((type(None) if annotation is None else annotation,))


@cache
def _parameters_of(function: Any) -> list[Parameter]:
    namespace = vars(sys.modules[function.__module__])
    found = []
    for parameter in inspect.signature(function).parameters.values():
        hint, default = hint_of(parameter.annotation, namespace), parameter.default
        if hasattr(default, "metadata"):  # `limit: int = Query(10, le=100)`
            hint = hint._replace(limits=(*hint.limits, default))
        is_optional = default is not parameter.empty and parameter.kind is not parameter.POSITIONAL_ONLY
        found.append(Parameter(parameter.name, hint, default, is_optional))
    return found


def _hint_in_text(text: str, namespace: dict[str, Any]) -> Hint:
    """Member by member, since one may name what is imported only for type checkers."""
    with suppress(Exception):
        node = ast.parse(text, mode="eval").body
        if isinstance(node, ast.BinOp):
            return _joined([_hint_in_text(ast.unparse(side), namespace) for side in (node.left, node.right)])
        return hint_of(eval(text, {**vars(typing), **namespace}), namespace)
    return Hint((text,))


def _joined(hints: list[Hint]) -> Hint:
    return Hint(tuple(m for hint in hints for m in hint.members), tuple(m for hint in hints for m in hint.limits))


def _is_within(limit: Any, term: Term) -> bool:
    if not all(_is_within(inner, term) for inner in getattr(limit, "metadata", None) or ()):
        return False
    if type(term) is Built and term.name == "Decimal" and term.fields:
        with suppress(ValueError):
            term = float(term.fields[0][1])
    if type(term) in (int, float):
        tests, value = _BOUNDS, term
    elif type(term) in (str, bytes, list, tuple, set, dict):
        tests, value = _SIZES, len(term)
    else:
        return True
    pattern = getattr(limit, "pattern", None)
    if isinstance(term, str) and isinstance(pattern, str) and not re.search(pattern, term):
        return False
    return all(test(value, bound) for name, test in tests.items() if (bound := getattr(limit, name, None)) is not None)


def _examples(member: Any, depth: int) -> list[Term]:
    origin, hint = get_origin(member) or member, Hint((member,))
    if origin is Literal:
        return [value for value in get_args(member) if not isinstance(value, enum.Enum)]
    if origin in _LISTS:
        return [[], *([item] for item in hint.of_items().examples(depth + 1)[:2])]
    if origin in (dict, collections.abc.Mapping):
        keys, values = (hint.of_items(index).examples(depth + 1)[:1] for index in (0, 1))
        return [{}, *({key: value} for key, value in zip(keys, values) if type(key) in (int, str))]
    if not isinstance(origin, type) or (reference := reference_to(origin)) is None:
        return []
    if issubclass(origin, enum.Enum):
        return [reference_to(origin, each.name) for each in origin]
    if owner_of_class(origin) == LIBRARY:
        return _EXAMPLES.get(origin.__name__, [])
    required = [each for each in parameters_of(origin) if not each.is_optional]
    options = [[term for term in each.hint.examples(depth + 1) if each.hint.admits(term)] for each in required]
    if not required or not all(options):
        return []
    return [reference._replace(fields=tuple((each.name, terms[0]) for each, terms in zip(required, options)))]
