"""The places in a script at which one value can stand for another, down to the numbers within a string."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, Callable, NamedTuple

from .hints import NO_HINT, Hint, Parameter, parameters_of
from .scripts import CALL, METHOD, Argument, Script, Step
from .terms import Built, Held, Term, build, resolve

_TOKEN = re.compile(r"((?:(?<![\w.])-)?\d+|[^\W\d_]+)")
_MOST_ITEMS = 12
Put = Callable[[Term], Script]


class Place(NamedTuple):
    path: tuple[object, ...]
    term: Term
    hint: Hint
    put: Put  # gives the script with another term here
    is_token: bool = False  # a number or a word within a string
    is_absent: bool = False  # an optional argument that the script leaves out; the term is its default


@lru_cache(maxsize=4096)
def tokens_of(text: str) -> tuple[str, ...]:
    """Numbers and words at the odd positions, and what separates them at the even ones."""
    return tuple(_TOKEN.split(text))


def is_number(token: str) -> bool:
    return token.isascii() and token.lstrip("-").isdigit() and len(token) < 40


def places_in(script: Script, held: dict[str, Any]) -> list[Place]:
    subject = script.subject
    found = list(_within(("subject",), subject, NO_HINT, lambda new: script._replace(subject=new))) if subject else []
    for index, step in enumerate(script.steps):
        parameters = _parameters_of_step(step, subject, held)
        for position, argument in enumerate(step.arguments):
            hint = _hint_at(parameters, position, argument.parameter if argument.is_keyword else "")
            put = partial(_with_argument, script, index, position, argument)
            found += _within((step.name, argument.parameter), argument.term, hint, put)
        given = {argument.parameter for argument in step.arguments}
        for parameter in parameters:
            if parameter.is_optional and parameter.name not in given and not parameter.name.startswith("_"):
                put = partial(_with_argument, script, index, len(step.arguments), Argument(parameter.name, True, None))
                found.append(Place((step.name, parameter.name), parameter.default, parameter.hint, put, False, True))
    return found


def replaced(items: Sequence[Any], index: int, *new: Any) -> Any:
    return type(items)([*items[:index], *new, *items[index + 1 :]])  # type: ignore[call-arg]


def _with_argument(script: Script, index: int, position: int, argument: Argument, term: Term) -> Script:
    step = script.steps[index]
    arguments = replaced(step.arguments, position, argument._replace(term=term))
    return script._replace(steps=replaced(script.steps, index, step._replace(arguments=arguments)))


def _parameters_of_step(step: Step, subject: Term, held: dict[str, Any]) -> list[Parameter]:
    with suppress(Exception):
        if step.form == CALL:
            return parameters_of(build(step.target, held))
        if step.form == METHOD:
            kind = resolve(subject.module, subject.name) if type(subject) is Built else type(build(subject, held))
            return parameters_of(inspect.getattr_static(kind, step.target))
    return []


def _hint_at(parameters: list[Parameter], position: int, keyword: str) -> Hint:
    matching = [each for each in parameters if each.name == keyword] if keyword else parameters[position : position + 1]
    return matching[0].hint if matching else NO_HINT


def _within(path: tuple[object, ...], term: Term, hint: Hint, put: Put) -> Iterator[Place]:
    kind = type(term)
    if kind is Held:
        return
    yield Place(path, term, hint, put)

    def put_item(index: int, new: Term) -> Script:
        return put(replaced(term, index, new))

    def put_value(key: Term, new: Term) -> Script:
        return put({**term, key: new})

    def put_field(index: int, new: Term) -> Script:
        return put(term._replace(fields=replaced(term.fields, index, (term.fields[index][0], new))))

    def put_token(index: int, new: Term) -> Script:
        old = tokens_of(term)[index]
        text = str(new).zfill(len(old)) if old.startswith("0") and type(new) is int else str(new)
        whole = "".join(replaced(tokens_of(term), index, text))
        return put(whole if hint.admits(whole) else term)

    if kind in (list, tuple):
        for index, item in enumerate(term[:_MOST_ITEMS]):
            label = index if kind is tuple else "item"
            yield from _within((*path, label), item, hint.of_items(index), partial(put_item, index))
    elif kind is dict:
        for key, item in list(term.items())[:_MOST_ITEMS]:
            yield from _within((*path, key), item, hint.of_items(1), partial(put_value, key))
    elif kind is Built and term.fields is not None and term.name != "UUID":
        parameters = _parameters_of_class(term)
        for index, (keyword, item) in enumerate(term.fields):
            inner = _hint_at(parameters, index, keyword)
            places = _within((*path, keyword or index), item, inner, partial(put_field, index))
            yield from (place for place in places if term.name != "Decimal" or place.is_token)
    elif kind is str and (len(tokens := tokens_of(term)) > 3 or term != "".join(tokens[1:2]) or is_number(term)):
        for index in range(1, min(len(tokens), 4 * _MOST_ITEMS), 2):
            token = int(tokens[index]) if is_number(tokens[index]) else tokens[index]
            yield Place((*path, "token"), token, NO_HINT, partial(put_token, index), is_token=True)


def _parameters_of_class(term: Built) -> list[Parameter]:
    try:
        return parameters_of(resolve(term.module, term.name))
    except Exception:  # this version of the code has no such class
        return []
