"""Reads from a frame which function was called, with what, and how it ended."""

from __future__ import annotations

import dis
import inspect
from collections.abc import Iterator
from functools import cache
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

from .. import slot
from .owners import PROJECT, owner_of_frame
from .scripts import CALL, CALLEE, GET, METHOD, SET, Argument, Step
from .terms import Built, Held, Term, reference_to, term_of

_AWAITING = {"LOAD_CONST", "SEND", "YIELD_VALUE", "YIELD_FROM", "RESUME", "END_SEND"}
_signature = cache(inspect.signature)


class LiveCall(NamedTuple):
    step: Step
    values: dict[str, Any]  # by parameter
    instance: object = None  # that a constructor is filling in


class _Callee(NamedTuple):
    name: str
    form: str
    target: Term
    function: Any  # None for a closure
    skips_first: bool = False  # `cls`, or a constructor's `self`


def arguments_of(frame: FrameType) -> tuple[dict[str, Any], dict[str, Any]]:
    """The positional ones and the keywords, each by name."""
    code, local = frame.f_code, frame.f_locals
    count, names = code.co_argcount + code.co_kwonlyargcount, code.co_varnames
    positional = {name: local[name] for name in names[: code.co_argcount]}
    keywords = {name: local[name] for name in names[code.co_argcount : count]}
    if code.co_flags & inspect.CO_VARARGS:
        positional.update({f"{names[count]}[{index}]": value for index, value in enumerate(local[names[count]])})
        count += 1
    if code.co_flags & inspect.CO_VARKEYWORDS:
        keywords.update(local[names[count]])
    return positional, keywords


def read_call(frame: FrameType) -> LiveCall:
    positional, keywords = arguments_of(frame)
    first = next(iter(positional.values()), None)
    callee = _callee_of(frame, first)
    given = [*((name, False, v) for name, v in positional.items()), *((name, True, v) for name, v in keywords.items())]
    if callee.function:
        given = list(_as_written(_signature(callee.function), list(positional.values()), keywords))
    given = given[1:] if callee.skips_first else given
    values = {name: value for name, _, value in given}
    arguments = []
    for name, is_keyword, value in given:
        unwritten = Held(name, "")
        term = term_of(value, unwritten)
        arguments.append(
            Argument(name, is_keyword, Held(name, variable_for(value, name, frame)) if term is unwritten else term)
        )
    is_constructor = callee.skips_first and not isinstance(first, type)
    if callee.skips_first and type(callee.target) is Held:
        values[CALLEE] = type(first) if is_constructor else getattr(first, frame.f_code.co_name)
    step = Step(callee.name, callee.form, callee.target, tuple(arguments))
    return LiveCall(step, values, first if is_constructor else None)


def variable_for(value: object, parameter: str, frame: FrameType) -> str:
    """What the caller calls the value."""
    local = frame.f_back.f_locals if frame.f_back and owner_of_frame(frame.f_back) != PROJECT else {}
    names = (name for name, other in local.items() if other is value and name.isidentifier() and name != "self")
    return next(names, type(value).__name__.lower().lstrip("_") if parameter == "self" else parameter)


def place_of_caller(frame: FrameType) -> str:
    caller = frame.f_back
    if caller is None or not caller.f_code.co_filename.startswith(slot.TREE):
        return ""
    return f"{caller.f_code.co_filename[len(slot.TREE) :]}:{caller.f_lineno}"


def operation_at(code: CodeType, offset: int) -> str:
    return dis.opname[code.co_code[offset]] if offset < len(code.co_code) else ""


@cache
def drops_result(code: CodeType, offset: int) -> bool:
    """Whether the call there is made only for its effect."""
    later = (each.opname for each in dis.get_instructions(code) if each.offset > offset)
    following = next(later, "")
    if following == "CALL":  # Python 3.11 makes some calls one instruction early
        following = next(later, "")
    if following == "GET_AWAITABLE":
        following = next((name for name in later if name not in _AWAITING and not name.startswith("JUMP_BACK")), "")
    return following == "POP_TOP"


def _as_written(
    signature: inspect.Signature, positional: list[Any], keywords: dict[str, Any]
) -> Iterator[tuple[str, bool, Any]]:
    """Defaults are left out, so that each version supplies its own."""
    bound = signature.bind(*positional, **keywords).arguments
    has_extras = any(signature.parameters[name].kind is inspect.Parameter.VAR_POSITIONAL for name in bound)
    for name, value in bound.items():
        parameter = signature.parameters[name]
        is_optional = parameter.default is not parameter.empty and not has_extras
        if parameter.kind is parameter.VAR_POSITIONAL:
            yield from ((f"{name}[{index}]", False, item) for index, item in enumerate(value))
        elif parameter.kind is parameter.VAR_KEYWORD:
            yield from ((key, True, item) for key, item in value.items())
        elif parameter.kind is parameter.KEYWORD_ONLY or (
            is_optional and parameter.kind is not parameter.POSITIONAL_ONLY
        ):
            if value is not parameter.default:
                yield name, True, value
        else:
            yield name, False, value


def _callee_of(frame: FrameType, first: object) -> _Callee:
    """A decorator's wrapper goes by the name of the function that it wraps."""
    code = frame.f_code
    free = (frame.f_locals.get(name) for name in code.co_freevars)
    names = [code.co_name, *(value.__name__ for value in free if type(value) is FunctionType)]
    owner = first if issubclass(type(first), type) else type(first)
    module = frame.f_globals.get("__name__", "")
    found = (_member(owner, name, code) or _global(module, frame.f_globals, name, code) for name in names)
    return next(filter(None, found), _Callee(code.co_name, CALL, Held(CALLEE, code.co_name), None))


@cache
def _member(owner: Any, name: str, code: CodeType) -> _Callee | None:
    member = inspect.getattr_static(owner, name, None)
    function = _holder_of(code, member)
    if function is None:
        return None
    label = f"{owner.__name__}.{name}"
    if name == "__init__":
        return _Callee(owner.__name__, CALL, reference_to(owner) or Held(CALLEE, owner.__name__), function, True)
    if isinstance(member, (classmethod, staticmethod)):
        target = reference_to(owner, name) or Held(CALLEE, label)
        return _Callee(label, CALL, target, function, isinstance(member, classmethod))
    if function is getattr(member, "fset", None):
        return _Callee(f"{label}=", SET, name, function)
    return _Callee(label, METHOD if callable(member) else GET, name, function)


def _global(module: str, namespace: dict[str, Any], name: str, code: CodeType) -> _Callee | None:
    if function := _holder_of(code, namespace.get(name)):
        return _Callee(name, CALL, Built(module, name), function)
    classes = (value for value in list(namespace.values()) if issubclass(type(value), type))
    static = (kind for kind in classes if type(vars(kind).get(name)) is staticmethod)
    return next(filter(None, (_member(kind, name, code) for kind in static)), None)


def _holder_of(code: CodeType, value: object, depth: int = 0) -> FunctionType | None:
    """The function with that code, among the descriptors and wrappers around it."""
    if type(value) is FunctionType and value.__code__ is code:
        return value
    if value is None or depth > 5:
        return None
    links = ("__func__", "fget", "fset", "func", "__wrapped__")
    inner = (getattr(value, link) for link in links if inspect.getattr_static(value, link, None) is not None)
    return next(filter(None, (_holder_of(code, each, depth + 1) for each in inner)), None)
