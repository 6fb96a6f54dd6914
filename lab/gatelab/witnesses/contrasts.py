"""Decides which differences between two observations of a call a caller could really see."""

import re
from collections.abc import Iterator
from decimal import Decimal
from enum import Enum, auto
from itertools import groupby
from math import isclose
from typing import NamedTuple

from gatelab.witnesses.observations import Failure, Observation, OutgoingCall, View

ABSENT = "absent"
_UNSEEN = "<...>"  # too deep or too large for the worker to look at
_CONTAINERS = ("list", "tuple", "dict", "set", "iterator")
_WORDING = re.compile(r"(message|msg|detail|error|reason|description|hint|help|warning)s?\W*$", re.IGNORECASE)
_NUMBER = re.compile(r"(?:Decimal\(')?(-?\d[\d.]*(?:[eE][-+]?\d+)?)(?:'\))?")
_FLOAT = re.compile(r"-?\d+[.e]")


class Other(Enum):
    """What the real code is compared with."""

    BASE = auto()  # its classes may be shaped differently, and its messages count
    MUTANT = auto()  # its wording does not count
    ITSELF = auto()  # every difference counts, since it shows what varies from run to run


class Aspect(Enum):
    INPUT = auto()
    OUTCOME = auto()  # whether it raises, and what
    MESSAGE = auto()
    ERROR_FIELD = auto()
    RESULT = auto()
    ARGUMENT = auto()
    CALLS = auto()
    PRINTED = auto()
    FILE = auto()


class Contrast(NamedTuple):
    aspect: Aspect
    path: tuple[str, ...]  # accessors; for an argument, a callee or a file, its name comes first
    expected: View
    actual: View


class Noise:
    """The places at which a function's calls differ between runs of one version: clocks, ids, random draws."""

    def __init__(self) -> None:
        self._places: set[tuple[str, Aspect, tuple[str, ...]]] = set()

    def learn(self, first: Observation, second: Observation) -> None:
        self._places |= {(first.name, c.aspect, c.path) for c in contrasts(first, second, Other.ITSELF)}

    def covers(self, name: str, contrast: Contrast) -> bool:
        prefixes = (contrast.path[:length] for length in range(len(contrast.path) + 1))
        is_erratic = (name, Aspect.OUTCOME, ()) in self._places
        return is_erratic or any((name, contrast.aspect, prefix) in self._places for prefix in prefixes)


def contrasts(expected: Observation, actual: Observation, other: Other) -> list[Contrast]:
    """The most telling first."""
    is_serialised = expected.is_by_framework and other is Other.BASE
    views = _Views(other, is_serialised)
    found = [
        contrast
        for name in expected.before.keys() & actual.before.keys()
        for contrast in views.compare(Aspect.INPUT, (name,), expected.before[name], actual.before[name])
    ]
    found += _of_outcome(expected, actual, views)
    states = [{**each.before, **each.after} for each in (expected, actual)]
    for name in (name for name in {**expected.after, **actual.after} if all(name in state for state in states)):
        found += views.compare(Aspect.ARGUMENT, (name,), states[0][name], states[1][name])
    found += _of_calls(expected.calls, actual.calls, views)
    printed = [each.printed for each in (expected, actual)]
    compared = [re.findall(r"\d+", text) for text in printed] if other is Other.MUTANT else printed
    if compared[0] != compared[1]:
        found.append(Contrast(Aspect.PRINTED, (), *map(repr, printed)))
    for path in {**expected.files, **actual.files}:
        found += views.compare(Aspect.FILE, (path,), expected.files.get(path, ABSENT), actual.files.get(path, ABSENT))
    return found


def is_opaque(view: View) -> bool:
    return view is None or (isinstance(view, str) and view.startswith("<"))


def _of_outcome(expected: Observation, actual: Observation, views: "_Views") -> Iterator[Contrast]:
    old, new = expected.raised, actual.raised
    if not old and not new:
        yield from views.compare(Aspect.RESULT, (), expected.result, actual.result)
    elif not old or not new:
        statuses = {_status_of(each.raised.fields if each.raised else each.result) for each in (expected, actual)}
        is_same_response = views.is_serialised and len(statuses) == 1 and None not in statuses
        has_ended = (expected.result if new else actual.result) is not None
        if has_ended and not is_same_response:
            yield Contrast(Aspect.OUTCOME, (), expected.result, actual.result)
    elif not _is_caught_alike(old, new, views.other):
        yield Contrast(Aspect.OUTCOME, (), None, None)
    elif views.other is Other.ITSELF or (old.is_deliberate and new.is_deliberate):
        is_wording = views.other is Other.MUTANT and " " in old.message
        if old.message != new.message and not is_wording and not (is_opaque(old.message) or is_opaque(new.message)):
            yield Contrast(Aspect.MESSAGE, (), old.message, new.message)
        yield from views.compare(Aspect.ERROR_FIELD, (), old.fields, new.fields)


def _is_caught_alike(old: Failure, new: Failure, other: Other) -> bool:
    return old.classes[0] in (new.classes if other is Other.BASE else new.classes[:1])


def _status_of(view: View) -> View:
    return view[2].get(".status_code") if isinstance(view, list) else None


def _of_calls(expected: list[OutgoingCall], actual: list[OutgoingCall], views: "_Views") -> Iterator[Contrast]:
    """How often and in which order code asks a question is its own affair. The commands that it gives are not."""
    old, new = (
        {callee: list(group) for callee, group in groupby(sorted(calls, key=_callee), _callee)}
        for calls in (expected, actual)
    )
    if views.other is Other.BASE and old.keys() - new.keys() and new.keys() - old.keys():
        return  # it uses the collaborator in another way, and a stand-in can't tell whether that comes to the same
    for callee in {**old, **new}:
        sides = old.get(callee, []), new.get(callee, [])
        if len(sides[0]) != len(sides[1]):
            if all(call.is_command for call in (*sides[0], *sides[1])):
                yield Contrast(Aspect.CALLS, (callee,), str(len(sides[0])), str(len(sides[1])))
        elif views.other is Other.ITSELF or not all(call in sides[1] for call in sides[0]):
            for first, second in zip(*sides, strict=True):
                arguments = [{**call.positional, **call.keywords} for call in (first, second)]
                if views.other is not Other.BASE or len(first.positional) == len(second.positional):
                    for name in {**arguments[0], **arguments[1]}:
                        pair = (each.get(name, ABSENT) for each in arguments)
                        yield from views.compare(Aspect.CALLS, (callee, name), *pair)


def _callee(call: OutgoingCall) -> str:
    return call.callee


class _Views(NamedTuple):
    other: Other
    is_serialised: bool  # by a framework, after which a model and a dictionary are the same

    def compare(self, aspect: Aspect, path: tuple[str, ...], old: View, new: View) -> Iterator[Contrast]:
        if old == new:
            return
        here = Contrast(aspect, path, old, new)
        if is_opaque(old) or is_opaque(new):
            is_unknown = any(view in (None, _UNSEEN) for view in (old, new))
            if not is_unknown and any(view in ("None", ABSENT) for view in (old, new)):
                yield here
        elif isinstance(old, str) and isinstance(new, str):
            if not self._are_alike(path, old, new):
                yield here
        elif isinstance(old, str) or isinstance(new, str):
            if not self.is_serialised or "None" in (old, new):
                yield here
        elif old[0] != new[0] and (old[0] in _CONTAINERS or new[0] in _CONTAINERS or self.other is not Other.BASE):
            if not self.is_serialised:
                yield here
        else:
            if old[1] != new[1] or (old[0] in _CONTAINERS and old[2].keys() != new[2].keys()):
                yield here
            may_be_reshaped = self.other is Other.BASE or old[0] in _CONTAINERS
            for label in {**old[2], **new[2]}:
                if not may_be_reshaped or (label in old[2] and label in new[2]):
                    yield from self.compare(
                        aspect, (*path, label), old[2].get(label, ABSENT), new[2].get(label, ABSENT)
                    )

    def _are_alike(self, path: tuple[str, ...], old: str, new: str) -> bool:
        """As `==` has it, but for rounding error."""
        if self.other is Other.MUTANT and path and _WORDING.search(path[-1]) and " " in old and new[0] in "'\"":
            return True
        numbers = [_number(old), _number(new)]
        if numbers[0] is None or numbers[1] is None:
            return False
        is_exact = not any(_FLOAT.match(text) for text in (old, new))
        return numbers[0] == numbers[1] if is_exact else isclose(numbers[0], numbers[1], rel_tol=1e-9, abs_tol=1e-9)


def _number(text: str) -> Decimal | None:
    found = _NUMBER.fullmatch({"True": "1", "False": "0"}.get(text, text))
    return Decimal(found[1]) if found else None
