"""A scene is one call that a test makes, from which others are tried: in a fork, with its arguments in place."""

from __future__ import annotations

import builtins
import gc
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice
from math import inf
from random import Random
from types import FrameType, FunctionType
from typing import Any

from .. import slot
from .owners import LIBRARY, owner_of_class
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
    """Calls that share their first argument, or the object that a constructor or a factory made, form one script."""
    public = [watch for watch in watches if watch.call and not watch.seen["is_inner"] and not watch.seen["is_internal"]]
    used = {id(_subject_of(watch)) for watch in public}
    groups: dict[int, list[Watch]] = {}
    for watch in public:
        subject = watch.result if _is_maker(watch) and id(watch.result) in used else _subject_of(watch)
        group = groups.setdefault(id(watch if subject is None else subject), [])
        (group if len(group) < _MOST_STEPS else groups.setdefault(id(watch), [])).append(watch)
    for first, *later in groups.values():
        sequence = _sequence(first, later)
        if sequence is None or _is_maker(first):
            yield _scene(first, Script(None, (_step_of(first),)), first.marks)
        if sequence:
            yield _scene(first, sequence, first.marks.union(*(watch.marks for watch in later)))


def play(request: dict[str, Any], values: dict[str, Any], frame: FrameType) -> Iterator[Attempt]:
    """In a confined fork."""
    recorded, given = unpacked(request["script"]), [unpacked(text) for text in request["given"]]
    held = dict(values)
    if CALLEE in recorded.held() and CALLEE not in held:
        held[CALLEE] = _closure_of(frame)
    steered = {slot.TREE + path for path in request.get("steered_files", ())}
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
        self._count, self._near_tried = request["attempts"], request["near_tried"]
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
                    attempt = {"script": script.packed(), "outcome": done.outcome, "near_tried": self._near_tried}
                    yield {**attempt, "is_lead": self._follow(script, done)}
                elif script is self._recorded:
                    return  # even the test's own call can't be made here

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
        near = islice(self._variation.near(self._recorded), self._near_tried, None)
        while True:
            for script in islice(near, 3):
                self._near_tried += 1
                yield script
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
        "is_threaded": first.is_threaded,
        "marks": sorted(marks),
    }


def _subject_of(watch: Watch) -> object:
    assert watch.call
    first = next(iter(watch.call.values.values()), None)
    is_plain = is_immutable(first) and watch.call.step.form == CALL
    return None if is_plain or watch.call.instance is not None else first


def _is_maker(watch: Watch) -> bool:
    """A constructor or a factory."""
    assert watch.call
    is_named = type(watch.call.step.target) is Built and not watch.seen["awaited"]
    return is_named and _subject_of(watch) is None and owner_of_class(type(watch.result)) != LIBRARY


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
    if _is_maker(first):
        subject, members, instance = opening.target._replace(fields=opening.fields), later, first.result
    elif _subject_of(first) is not None and (later or opening.form != CALL):
        subject, members, instance = opening.arguments[0].term, [first, *later], _subject_of(first)
    else:
        return None
    name = subject.variable if type(subject) is Held else type(instance).__name__.lower()
    name = f"the_{name}" if hasattr(builtins, name) and type(subject) is not Held else name
    steps = []
    for watch in members:
        assert watch.call
        step = _step_of(watch)
        held = [term for term in walk([step.target, *(each.term for each in step.arguments[1:])]) if type(term) is Held]
        is_in_place = all(watch.call.values.get(t.parameter) is first.call.values.get(t.parameter, t) for t in held)
        if watch is first or (is_in_place and _subject_of(watch) is instance):
            receiver = step.arguments[0]._replace(term=Held(SUBJECT, name))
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
