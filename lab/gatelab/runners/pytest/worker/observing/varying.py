"""Makes scripts that lie near a recorded one. Boundaries and the code's own constants find what random values don't."""

from __future__ import annotations

import enum
import string
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, zip_longest
from math import isfinite
from random import Random
from typing import Any, Callable, NamedTuple

from .places import Place, places_in, replaced, tokens_of
from .scripts import Script
from .terms import Built, Term, reference_to, resolve, source_of, term_of

_MOST_STEPS, _LONGEST = 16, 300
_ALPHABETS = (string.ascii_lowercase, string.ascii_uppercase, string.digits)
_UNWRITTEN = object()
GapsOf = Callable[[Script], dict[tuple[int, int], float]]


class Clues(NamedTuple):
    """From the text of the changed code, in both versions."""

    numbers: list[float]
    strings: list[str]
    optional_keys: list[str]  # that it looks up with `get` or `in`
    truncates: bool  # so that it expects fractions, though the tests pass whole numbers


class Variation:
    def __init__(self, recorded: Sequence[Script], held: dict[str, Any], clues: Clues, seed: int) -> None:
        self._held, self._clues, self._random = held, clues, Random(seed)
        self._whole = list(dict.fromkeys(int(n) + step for n in clues.numbers for step in (0, 1, -1)))
        self._lengths = [n for n in self._whole if 2 < n <= _LONGEST][:9]
        self._letters = "".join(text for text in clues.strings if len(text) == 1 or (text.isalnum() and len(text) < 13))
        self._seen: dict[tuple[object, ...], list[Term]] = {}
        for place in (place for script in recorded for place in places_in(script, held) if not place.is_absent):
            known = self._seen.setdefault(place.path, [])
            if len(known) < 8 and place.term not in known:
                known.append(place.term)

    def near(self, script: Script) -> Iterator[Script]:
        """Every script that is one edit away, with the likeliest edit of each place first."""
        rows = [map(place.put, self._alternatives(place)) for place in places_in(script, self._held)]
        return filter(None, chain.from_iterable(zip_longest(_reorderings(script), *rows)))

    def at_random(self, script: Script) -> Script:
        choose = self._random.choice
        for _ in range(choose((1, 1, 2, 2, 3, 4))):
            places = places_in(script, self._held)
            numbers = [place for place in places if type(place.term) in (int, float)]
            chance = self._random.random()
            if not places or chance < (0.3 if script.subject else 0.02):
                script = choose([script, *_reorderings(script)])
            elif len(numbers) > 1 and chance > 0.85:
                script = self._with_all_numbers_drawn(script)
            else:
                place = choose(numbers if numbers and chance > 0.45 else places)
                drawn = self._drawn(place, numbers) if self._random.random() < 0.65 else None
                is_usable = drawn is not None and place.hint.admits(drawn)
                options = [drawn] if is_usable else self._alternatives(place)
                script = place.put(choose(options)) if options else script
        return script

    def closing(self, script: Script, texts: Sequence[tuple[str, str]], gaps_of: GapsOf) -> Iterator[Script]:
        """Edits that bring the two sides of a comparison together. Each is tried before the next is asked for."""
        places = [place for place in places_in(script, self._held) if type(place.term) in (int, float, str)][:10]
        for place in places:
            value = place.term
            if type(value) is str:
                options = [new for pair in texts for old, new in (pair, pair[::-1]) if old == value]
            elif gaps_of(script) and isfinite(value) and place.hint.admits(value + 1):
                yield (probe := place.put(value + 1))
                here, there = gaps_of(script), gaps_of(probe)
                slopes = {key: there[key] - gap for key, gap in here.items() if there.get(key, gap) != gap}
                roots = [round(value - here[key] / slope, 9) for key, slope in slopes.items()]
                options = [type(value)(root) + step for root in roots for step in (0, 1, -1)]
            else:
                continue
            yield from (place.put(option) for option in options if place.hint.admits(option))

    def _with_all_numbers_drawn(self, script: Script) -> Script:
        top = self._random.choice((2, 3, 5, 10, 10, 30, 100, 1000))
        for index in range(12):
            numbers = [p for p in places_in(script, self._held) if type(p.term) is int and not p.is_absent]
            if index >= len(numbers):
                break
            drawn = self._random.randint(min(1, max(numbers[index].term, -top)), top)
            script = numbers[index].put(drawn) if numbers[index].hint.admits(drawn) else script
        return script

    def _drawn(self, place: Place, numbers: list[Place]) -> Term:
        term, random = place.term, self._random
        if type(term) is str:
            return self._drawn_text(term)
        if type(term) not in (int, float) or not isfinite(term):
            return None
        drawn = random.choice(
            (
                random.randint(0, 10),
                random.randint(1, 100),
                term + random.randint(-5, 5),
                int(10 ** random.uniform(0, random.choice((3, 3, 4, 6)))),
                random.choice(numbers).term + random.choice((0, 0, 1, -1)),
                random.choice(self._whole or [0]) * random.choice((1, 1, 2, 3, 10)),
            )
        )
        return round(drawn + random.choice((0.0, 0.5, random.random())), 3) if type(term) is float else int(drawn)

    def _drawn_text(self, text: str) -> str:
        random = self._random
        alike = "".join(letters for letters in _ALPHABETS if not set(letters).isdisjoint(text))
        alphabet = random.choice([text, text, self._letters, alike, text + self._letters]) or "ab"
        start = random.randint(0, len(text))
        end = random.randint(start, len(text))
        letter, word = random.choice(alphabet), random.choice(self._clues.strings or [text])
        return random.choice(
            (
                text[:start] + letter + text[start + 1 :],
                text[:start] + letter + text[start + 1 :],
                text[:start] + letter * random.choice((1, 1, 2, 3, 7)) + text[start:],
                text[:start] + text[start + 1 :],
                text[:start] + text[end:],
                text[:end] + text[start:],
                text[:start] + word + text[start:],
                "".join(random.sample(text, len(text))),
                "".join(random.choices(alphabet, k=random.choice((len(text), random.randint(1, 8))))),
            )
        )[:_LONGEST]

    def _alternatives(self, place: Place) -> list[Term]:
        term = term_of(place.term, _UNWRITTEN) if place.is_absent else place.term
        options = [*self._seen.get(place.path, ())[:3], *self._of_its_kind(term, place), *place.hint.examples()]
        known = {source_of(term)}
        distinct = []
        for option in options:
            if (text := source_of(option)) not in known and place.hint.admits(option):
                known.add(text)
                distinct.append(option)
        return distinct

    def _of_its_kind(self, term: Term, place: Place) -> list[Term]:
        kind = type(term)
        if kind is bool:
            return [not term]
        if kind in (int, float):
            return self._numbers(term, place)
        if kind is str:
            return self._texts(term, place.is_token)
        if kind is bytes:
            return [b"", term[:-1], term[1:], term * 2, term.upper()]
        if kind is list or (kind is tuple and place.hint.has_any_length):
            return [kind(items) for items in self._lists(list(term), place)]
        if kind in (set, frozenset):
            members = sorted(term, key=source_of)
            others = [new for old in members[:1] for new in self._of_its_kind(old, place._replace(is_token=True))[:4]]
            return [kind(), kind(members[1:]), *(term | {new} for new in others if type(new) in (int, str))]
        if kind is dict:
            return self._dictionaries(term)
        return self._records(term) if kind is Built else []

    def _numbers(self, number: float, place: Place) -> list[Term]:
        if not isfinite(number):
            return []
        whole = [*self._whole[:6], number + 1, number - 1, 0, 1, 2, *self._whole[6:], number + 2, number - 2, 3]
        whole += [number * 2, number // 2, -1, -number, 10, 100, 1000, number * 10]
        hint = place.hint
        is_open = self._clues.truncates and not hint.members and len(place.path) == 2  # an argument by itself
        if not (type(number) is float or hint.names(float) or is_open):
            return [int(n) for n in whole]
        fractions = [n + step for n in (number, *self._clues.numbers[:8]) for step in (0.5, 0.0, -0.001, 0.001)]
        extremes = [float("nan"), float("inf")] if hint.names(float) else []
        return [*map(type(number), whole), *(round(n, 9) for n in fractions), *extremes]

    def _texts(self, text: str, is_word: bool) -> list[Term]:
        constants = self._clues.strings
        edited = [*constants[:4], text[:-1], text[1:], text.upper(), text.lower(), text * 2, text[::-1], text[:1]]
        edited += [text.title(), *constants[4:], *(joined for c in constants[:8] for joined in (c + text, text + c))]
        edited += [((text or "a") * length)[:length] for length in self._lengths]
        if is_word:
            return [word for word in edited if word.isalnum()]
        tokens = tokens_of(text)
        fewer = ["".join(tokens[:-3] + tokens[-1:]), "".join(tokens[:1] + tokens[3:]), text + "".join(tokens[-3:])]
        spaced = [f" {text}", f"{text} ", text.replace(" ", "  ", 1)]
        return [*(fewer if len(tokens) > 3 else []), "", *edited, *spaced]

    def _lists(self, items: list[Term], place: Place) -> list[list[Term]]:
        if not items:
            return [[item] for item in self._seen.get((*place.path, "item"), ())]
        indexes = range(min(len(items), 6))
        return [
            [],
            items[:1],
            items[::-1],
            *(replaced(items, index, items[index], items[index]) for index in indexes),
            *(replaced(items, index) for index in indexes),
            [*items, items[0]],
            [*items[1:], items[0]],
            *((items * length)[:length] for length in (2 * len(items), *self._lengths) if length <= 120),
        ]

    def _dictionaries(self, table: dict[Term, Term]) -> list[Term]:
        """A record keeps the fields that the code requires. Any other table may gain and lose keys."""
        clues = self._clues
        is_record = any(key in clues.strings for key in table)
        droppable = [key for key in table if key in clues.optional_keys or not is_record][:6]
        fewer = [{key: item for key, item in table.items() if key != dropped} for dropped in droppable]
        if is_record or not table:
            return fewer
        key, item = next(iter(table.items()))
        more = [{**table, key * 2: item}] if type(key) in (int, str) else []
        return [{}, *fewer, *more, dict(reversed(table.items()))]

    def _records(self, record: Built) -> list[Term]:
        if record.name == "timedelta":
            units = [(unit, n) for n in (0, *self._whole) for unit in ("seconds", "days") if abs(n) < 10**6]
            return [record._replace(fields=(field,)) for field in units]
        with suppress(Exception):
            if record.fields is None and isinstance(member := resolve(record.module, record.name), enum.Enum):
                return [reference_to(type(member), other.name) for other in type(member)]
        return []


def _reorderings(script: Script) -> Iterator[Script]:
    """With one call repeated, dropped or moved."""
    steps = script.steps
    for index, step in enumerate(steps):
        options = [replaced(steps, index, step, step), (*steps, step), replaced(steps, index)]
        options += [(step, *replaced(steps, index)), (*replaced(steps, index), step)]
        if index:
            options.append((*steps[: index - 1], step, steps[index - 1], *steps[index + 1 :]))
        yield from (script._replace(steps=option) for option in options if 0 < len(option) <= _MOST_STEPS)
