"""A scene is one call that a test makes, from which others are tried: in a fork, with its arguments in place."""

from __future__ import annotations

import gc
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice
from math import inf
from random import Random
from types import FrameType, FunctionType
from typing import Any

from .. import slot
from .performing import Performance, Performer
from .scripts import CALL, CALLEE, SUBJECT, Script, Step, unpacked
from .shrinking import Shrinker
from .terms import Built, Held, walk
from .varying import Clues, Variation
from .views import is_immutable
from .watching import Watch

_MOST_STEPS = 10
_LINES_PER_ATTEMPT = 500  # on average. It keeps slow calls, and those that need a fork, to fewer attempts.
_MOST_REPEATS = 200  # after so many scripts in a row that were tried before, there is nothing left to vary
_BEST_KEPT, _MOST_PLAINER = 4, 80
Attempt = dict[str, Any]


def scenes_in(watches: list[Watch]) -> Iterator[dict[str, Any]]:
    """Calls that share their first argument, or the object that a constructor made, form one script."""
    groups: dict[int, list[Watch]] = {}
    for watch in watches:
        if watch.call and not watch.seen["is_inner"] and not watch.seen["is_internal"]:
            subject = _subject_of(watch)
            group = groups.setdefault(id(watch if subject is None else subject), [])
            (group if len(group) < _MOST_STEPS else groups.setdefault(id(watch), [])).append(watch)
    for first, *later in groups.values():
        assert first.call
        single = Script(None, (_step_of(first),))
        sequence = _sequence(first, later)
        if sequence is None or first.call.instance is not None:
            yield _scene(first, single, first.marks)
        if sequence:
            yield _scene(first, sequence, first.marks.union(*(watch.marks for watch in later)))


def play(request: dict[str, Any], values: dict[str, Any], frame: FrameType) -> Iterator[Attempt]:
    """In a confined fork."""
    recorded, given = unpacked(request["script"]), [unpacked(text) for text in request["given"]]
    held = dict(values)
    if CALLEE in recorded.held() and CALLEE not in held:
        held[CALLEE] = _closure_of(frame)
    steered = {slot.TREE + path for path in request["steered_files"]} if request["attempts"] else set()
    performer = Performer(held, steered)
    if request["purpose"] == "explore":
        others = [unpacked(text) for text in request["others"]]
        variation = Variation([recorded, *others], held, Clues(**request["clues"]), request["seed"])
        yield from _Exploration(performer, variation, recorded, request).attempts(given)
    elif request["purpose"] == "repeat":
        yield from ({"outcome": performer.perform(script).outcome} for script in given)
    elif request["purpose"] == "shrink":
        shrinker = Shrinker(recorded, held)
        best = sorted(given, key=shrinker.rank)[:_BEST_KEPT]
        plainer = {repr(script): script for script in islice(shrinker.plainer(best[0]), _MOST_PLAINER)}
        texts = dict(zip(map(repr, given), request["given"]))
        for script in sorted([*best, *plainer.values()], key=shrinker.rank):
            yield {"script": texts.get(repr(script)) or script.packed(), "outcome": performer.perform(script).outcome}
    else:
        # A plain call may differ only after the recorded one, which leaves something behind.
        after = [recorded._replace(steps=recorded.steps + each.steps) for each in given if each.subject is None]
        for script in (*given, *after):
            yield {"outcome": performer.perform(script, alone=True).outcome, "written": script.written()}


class _Exploration:
    """Keeps each script that takes a new way through the changed files, and varies those further."""

    def __init__(self, performer: Performer, variation: Variation, recorded: Script, request: dict[str, Any]) -> None:
        self._performer, self._variation, self._recorded = performer, variation, recorded
        self._count, self._starts_near = request["attempts"], request["starts_near"]
        self._random = Random(request["seed"])
        self._kept = [recorded]
        self._features: set[tuple[int, ...]] = set()
        self._gaps: dict[tuple[int, int], float] = {}
        self._tried: dict[str, dict[tuple[int, int], float]] = {}  # with the gaps that each left
        self._leads: deque[Iterator[Script]] = deque()

    def attempts(self, given: list[Script]) -> Iterator[Attempt]:
        lines_left, count, repeats = self._count * _LINES_PER_ATTEMPT, self._count, 0
        for script in chain([self._recorded], given[: count // 4], self._proposals()):
            if count <= 0 or lines_left <= 0 or repeats > _MOST_REPEATS:
                return
            repeats += 1
            if (text := repr(script)) not in self._tried:
                done = self._performer.perform(script)
                self._tried[text] = done.gaps
                lines_left, count, repeats = lines_left - done.cost, count - 1, 0
                if done.outcome:
                    yield {"script": script.packed(), "outcome": done.outcome, "is_lead": self._follow(script, done)}

    def _follow(self, script: Script, done: Performance) -> bool:
        nearer = {place: abs(gap) for place, gap in done.gaps.items() if abs(gap) < self._gaps.get(place, inf) / 2}
        if done.has_crashed or (done.features <= self._features and not nearer):
            return False
        self._gaps.update(nearer)
        self._features |= done.features
        self._kept.append(script)
        self._leads.append(self._variation.closing(script, done.texts, lambda each: self._tried.get(repr(each), {})))
        return True

    def _proposals(self) -> Iterator[Script]:
        near = self._variation.near(self._recorded) if self._starts_near else iter(())
        while True:
            yield from islice(near, 3)
            if self._leads and (lead := next(self._leads[0], None)):
                self._leads.rotate(-1)
                yield lead
            elif self._leads:
                self._leads.popleft()
            yield self._variation.at_random(self._random.choice([self._recorded, self._random.choice(self._kept)]))


def _scene(first: Watch, script: Script, marks: set[int]) -> dict[str, Any]:
    kinds = [[(each.parameter, type(each.term).__name__) for each in step.arguments] for step in script.steps]
    return {
        "name": first.seen["name"],
        "number": first.seen["number"],
        "callee": f"{first.code.co_filename}:{first.seen['name']}",
        "place": first.seen["place"],
        "is_by_framework": first.is_by_framework,
        "script": script.packed(),
        "style": str(sorted({str(pair) for pair in zip((step.name for step in script.steps), kinds)})),
        "stands_alone": not script.held(),
        "marks": sorted(marks),
    }


def _subject_of(watch: Watch) -> object:
    assert watch.call
    first = next(iter(watch.call.values.values()), None)
    if watch.call.instance is not None:
        return watch.call.instance
    return None if is_immutable(first) and watch.call.step.form == CALL else first


def _step_of(watch: Watch) -> Step:
    """What a framework handed over from another of the project's functions is not the caller's to choose."""
    assert watch.call
    arguments = (
        each._replace(term=Held(each.parameter, each.parameter)) if each.parameter in watch.handed else each
        for each in watch.call.step.arguments
    )
    return watch.call.step._replace(arguments=tuple(arguments))


def _sequence(first: Watch, later: list[Watch]) -> Script | None:
    assert first.call
    opening = _step_of(first)
    if first.call.instance is None:
        if opening.form == CALL and not later:
            return None
        subject, members = opening.arguments[0].term, [first, *later]
    elif type(opening.target) is Built and later:
        subject, members = opening.target._replace(fields=opening.fields), later
    else:
        return None
    variable = subject.variable if type(subject) is Held else type(_subject_of(first)).__name__.lower() + "_"
    variable = variable[:-1] if type(subject) is Built else variable
    steps = []
    for watch in members:
        assert watch.call
        step = _step_of(watch)
        held = [term for term in walk([step.target, *(each.term for each in step.arguments[1:])]) if type(term) is Held]
        is_in_place = all(watch.call.values.get(t.parameter) is first.call.values.get(t.parameter, t) for t in held)
        if watch is first or (is_in_place and watch.call.instance is None):
            receiver = step.arguments[0]._replace(term=Held(SUBJECT, variable))
            steps.append(step._replace(arguments=(receiver, *step.arguments[1:])))
    return Script(subject, tuple(steps)) if steps else None


def _closure_of(frame: FrameType) -> FunctionType:
    """A frame does not say which function it runs."""
    code, local = frame.f_code, frame.f_locals
    gc.unfreeze()
    return next(
        function
        for function in gc.get_referrers(code)
        if type(function) is FunctionType
        and all(cell.cell_contents is local[name] for name, cell in zip(code.co_freevars, function.__closure__ or ()))
    )
