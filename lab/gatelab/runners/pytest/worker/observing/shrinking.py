"""Makes a witness plainer: more like what the tests pass, and then smaller."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain, zip_longest
from typing import Any

from .places import Place, is_number, places_in, replaced
from .scripts import Script
from .terms import Built, Term

_CLASSES = ((r"\d+", "0"), (r"[a-z]+", "a"), (r"[A-Z]+", "A"))


class Shrinker:
    def __init__(self, recorded: Script, held: dict[str, Any]) -> None:
        self._held = held
        self._recorded: dict[tuple[object, ...], list[Term]] = {}
        for place in self._given(recorded):
            self._recorded.setdefault(place.path, []).append(place.term)

    def rank(self, script: Script) -> tuple[int, int, int, float]:
        """Lower is plainer."""
        places = self._given(script)
        oddity = sum(self._oddity(place) for place in places)
        length = len(str(script.written()))
        size = sum(abs(place.term) for place in places if type(place.term) in (int, float) and place.term == place.term)
        return oddity, len(script.steps), length, size

    def plainer(self, script: Script) -> Iterator[Script]:
        rank = self.rank(script)
        rows = [map(place.put, self._smaller(place)) for place in self._given(script)]
        options = filter(None, chain(_shorter(script), chain.from_iterable(zip_longest(*rows))))
        return (option for option in options if self.rank(option) < rank)

    def _given(self, script: Script) -> list[Place]:
        return [place for place in places_in(script, self._held) if not place.is_absent]

    def _oddity(self, place: Place) -> int:
        forms = {_form(term) for term in self._recorded.get(place.path, ())}
        if _form(place.term) in forms or (not forms and type(place.term) is not str):
            return 0
        return 1 if place.term == 0 else 3

    def _smaller(self, place: Place) -> list[Term]:
        term, kind = place.term, type(place.term)
        options = self._recorded.get(place.path, [])[:3]
        if kind in (int, float) and term - term == 0:
            nearer = [term - int(term / 2**power) for power in range(1, 8)]
            options += map(kind, (1, 2, 3, 0, abs(term), int(term / 10), int(term), *nearer, term - 1, term - 2))
        elif kind in (str, list):
            half = len(term) // 2
            options += [term[:half], term[half:], *(term[:n] + term[n + 1 :] for n in range(min(len(term), 20)))]
        return [option for option in options if place.hint.admits(option) and not (place.is_token and option == "")]


def _shorter(script: Script) -> Iterator[Script]:
    steps = script.steps
    halves = [steps[: len(steps) // 2], steps[len(steps) // 2 :]]
    for fewer in (*halves, *(replaced(steps, index) for index in range(len(steps)))):
        if fewer:
            yield script._replace(steps=fewer)
    for index, step in enumerate(steps):
        for position in (position for position, argument in enumerate(step.arguments) if argument.is_keyword):
            shorter = step._replace(arguments=replaced(step.arguments, position))
            yield script._replace(steps=replaced(steps, index, shorter))


def _form(term: Term) -> object:
    """What a value has in common with others that a caller would think alike."""
    kind = type(term)
    if kind in (int, float):
        return kind, term > 0, term < 0
    if kind is str:
        if is_number(term):
            return "0"
        for pattern, letter in _CLASSES:
            term = re.sub(pattern, letter, term)
        return term
    return term.name.partition(".")[0] if kind is Built else (kind, bool(term))
