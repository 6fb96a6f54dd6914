"""Compares what two versions do in the calls that the tests themselves make."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from gatelab.runners.pytest.messages import TestKey
from gatelab.witnesses.contrasts import Aspect, Contrast, Noise, Other, contrasts
from gatelab.witnesses.observations import Observation, Report
from gatelab.witnesses.versions import Version
from gatelab.witnesses.wording import Witness

_MOST_CONFIRMED = 3
REPEATS_IF_RANDOM = 6  # a coin comes up the same way a few times by chance
Side = TypeVar("Side")
Reports = Mapping[TestKey, Report]


@dataclass
class Recording:
    """Head under its tests. Each test is watched once, however many versions head is compared with."""

    head: Version
    reports: dict[TestKey, Report] = field(default_factory=dict)
    _asked: set[TestKey] = field(default_factory=set)

    def of(self, tests: Sequence[TestKey]) -> dict[TestKey, Report]:
        if missing := [key for key in tests if key not in self._asked]:
            self._asked.update(missing)
            self.reports |= self.head.observe(missing, finds_scenes=True)
        return {key: self.reports[key] for key in tests if key in self.reports}


@dataclass(frozen=True)
class Pairing:
    """Head and another version."""

    recording: Recording
    version: Version
    other: Other
    inner: str = ""  # the function whose calls count even where the project makes them
    noise: Noise = field(default_factory=Noise)

    def telling(self, at_head: Observation, elsewhere: Observation) -> list[Contrast]:
        expected, actual = self.in_order(at_head, elsewhere)
        found = [c for c in contrasts(expected, actual, self.other) if not self.noise.covers(at_head.name, c)]
        return [] if any(contrast.aspect is Aspect.INPUT for contrast in found) else found

    def in_order(self, at_head: Side, elsewhere: Side) -> tuple[Side, Side]:
        """The expected one first."""
        return (elsewhere, at_head) if self.other is Other.BASE else (at_head, elsewhere)


def compare_under_tests(pairing: Pairing, tests: Sequence[TestKey]) -> tuple[Witness | None, int]:
    """Also gives the number of calls that were compared and reached changed code."""
    at_head = pairing.recording.of(tests)
    if not any(report.calls for report in at_head.values()):
        return None, 0
    elsewhere = pairing.version.observe(list(at_head))
    compared = [call for _, call, _ in _pairs(at_head, elsewhere) if _counts(pairing, call)]
    count = sum(bool(call.marks) for call in compared)
    if found := _witnesses(pairing, at_head, elsewhere):
        suspects = [key for key in at_head if key in found]
        _learn(pairing, at_head, pairing.version.control().observe(suspects, seed=1))
    for _ in range(_MOST_CONFIRMED if found else 0):
        found = {key: each for key, each in _witnesses(pairing, at_head, elsewhere).items() if key in found}
        if not found:
            break
        key = min(found, key=lambda key: _plainest_first(found[key]))
        if witness := _confirmed(pairing, key, elsewhere, found.pop(key)):
            return witness, count
    return None, count


def _confirmed(pairing: Pairing, key: TestKey, elsewhere: Reports, witness: Witness) -> Witness | None:
    """By itself, and with head run last, so that neither an earlier test nor the passing of time is the cause."""
    is_random = witness.actual.is_random or witness.steps[-1].is_random
    for seed in range(2, 2 + (REPEATS_IF_RANDOM if is_random else 1)):
        again = pairing.version.observe([key], seed)
        head_again = pairing.recording.head.observe([key], seed)
        _learn(pairing, elsewhere, again)
        _learn(pairing, pairing.recording.reports, head_again)
        if not (found := _witnesses(pairing, head_again, again)):
            return None
    return found[key]


def _witnesses(pairing: Pairing, at_head: Reports, elsewhere: Reports) -> dict[TestKey, Witness]:
    """The first of each test, since its later calls start from what that one left."""
    found: dict[TestKey, Witness] = {}
    for key, call, counterpart in _pairs(at_head, elsewhere):
        if key not in found and _counts(pairing, call) and (seen := pairing.telling(call, counterpart)):
            expected, actual = pairing.in_order(call, counterpart)
            found[key] = Witness(expected.written, expected.place, (expected,), actual, seen[0])
    return found


def _counts(pairing: Pairing, call: Observation) -> bool:
    if call.is_inner:
        return not call.is_internal and call.name.rpartition(".")[2] == pairing.inner
    return not call.is_internal or (pairing.other is Other.MUTANT and not call.is_by_framework)


def _learn(pairing: Pairing, first: Reports, second: Reports) -> None:
    for _, call, again in _pairs(first, second):
        pairing.noise.learn(call, again)


def _pairs(first: Reports, second: Reports) -> Iterator[tuple[TestKey, Observation, Observation]]:
    for key in (key for key in first if key in second):
        by_turn = {(call.name, call.number): call for call in second[key].calls}
        for call in first[key].calls:
            if counterpart := by_turn.get((call.name, call.number)):
                yield key, call, counterpart


def _plainest_first(witness: Witness) -> tuple[bool, int, int]:
    return not witness.written.stands_alone, witness.contrast.aspect.value, len(witness.written.calls[0])
