"""Tries other inputs and other orders of calls on two versions, from the calls that the tests make."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from sys import maxsize
from typing import NamedTuple

import msgspec
from msgspec import structs

from gatelab.runners.pytest.messages import TestKey
from gatelab.witnesses.clues import Clues, clues_in
from gatelab.witnesses.comparing import REPEATS_IF_RANDOM, Pairing, Recording
from gatelab.witnesses.contrasts import Aspect, Contrast
from gatelab.witnesses.observations import Attempt, Observation, Scene, Written
from gatelab.witnesses.reach import Reach
from gatelab.witnesses.spreading import in_turn
from gatelab.witnesses.versions import Version
from gatelab.witnesses.wording import Witness

_FEWEST_ATTEMPTS, _MOST_OTHERS = 60, 8
_SLOW_SECONDS, _ATTEMPTS_IF_SLOW = 0.03, 12
_FEWEST_TO_GO_ON = 5  # a scene that gave no more attempts than these has nothing to vary, or is too slow
_MOST_SUSPECTS, _MOST_CONFIRMED, _MOST_SCENES_CONFIRMED, _SHRINKING_ROUNDS = 60, 4, 3, 4
_decode = msgspec.json.Decoder(list[Observation]).decode


class Stage(NamedTuple):
    """A scene, and the test that leads to it."""

    test: TestKey
    scene: Scene


Attempts = dict[Stage, list[Attempt]]


class _Finding(NamedTuple):
    steps: list[Observation]  # on the expected version, up to the one that differs
    actual: Observation
    contrast: Contrast


@dataclass
class Search:
    recording: Recording
    stages: Sequence[Stage]
    clues: Clues
    steered_files: Collection[str]

    def explore(self, version: Version, attempts: int, turn: int = 0, leads: Attempts | None = None) -> Attempts:
        """About so many scripts, steered by this version's branches, and by those that led somewhere new before."""
        share = max(_FEWEST_ATTEMPTS, attempts // max(1, len(self.stages)))
        stages = [stage for stage in self.stages if not leads or len(leads.get(stage, ())) > _FEWEST_TO_GO_ON]
        plays = {}
        for stage in stages:
            earlier = leads[stage] if leads else []
            plays[stage] = {
                "given": [each.script for each in earlier if each.is_lead],
                "near_tried": earlier[-1].near_tried if earlier else 0,
                "others": self._others(stage.scene),
                "attempts": min(share, self._affordable(stage)),
                "clues": self.clues._asdict(),
                "steered_files": self.steered_files,
            }
        return _play(version, "explore", plays, turn)

    def repeat(self, version: Version, chosen: Attempts) -> Attempts:
        return _play(version, "repeat", {stage: {"given": [a.script for a in chosen[stage]]} for stage in chosen})

    def by_turns(self, pairing: Pairing, budgets: Sequence[int]) -> tuple[Witness | None, int]:
        """Each version explores in turn, and the other repeats it. Also gives the number of scripts compared."""
        versions, count = (pairing.version, self.recording.head), 0
        chosen: Attempts = {}
        for turn, attempts in enumerate(budgets):
            if turn and not chosen:
                break
            chosen = self.explore(versions[turn % 2], attempts, turn, chosen)
            repeated = self.repeat(versions[1 - turn % 2], chosen)
            count += sum(bool(each.outcome) for each in chain(*repeated.values()))
            if witness := self.witness_among(pairing, chosen, repeated, by_head=turn % 2 == 0):
                return witness, count
        return None, count

    def witness_among(self, pairing: Pairing, chosen: Attempts, repeated: Attempts, by_head: bool) -> Witness | None:
        """`by_head` says which version made the repeats."""
        confirmations = 0
        for stage in chain(chosen, chosen):  # a confirmation that fails has learned what is noise
            suspects = self._suspects(pairing, stage, chosen[stage], repeated[stage], by_head)
            if suspects and confirmations < _MOST_SCENES_CONFIRMED:
                confirmations += 1
                if witness := self._confirmed(pairing, stage, self._shrunk(pairing, stage, suspects), suspects):
                    return witness
        return None

    def _suspects(
        self, pairing: Pairing, stage: Stage, chosen: list[Attempt], repeated: list[Attempt], by_head: bool
    ) -> list[str]:
        pairs = zip(repeated, chosen, strict=False) if by_head else zip(chosen, repeated, strict=False)
        differing = (own.script for own, pair in zip(chosen, pairs, strict=False) if _finding(pairing, stage, *pair))
        return list(islice(differing, _MOST_SUSPECTS))

    def _shrunk(self, pairing: Pairing, stage: Stage, suspects: list[str]) -> list[str]:
        """The plainest first."""
        for _ in range(_SHRINKING_ROUNDS):
            at_head = _play(self.recording.head, "shrink", {stage: {"given": suspects}})
            elsewhere = self.repeat(pairing.version, at_head)
            plainer = self._suspects(pairing, stage, at_head[stage], elsewhere[stage], by_head=False) or suspects
            if plainer[0] in suspects:
                return plainer
            suspects = plainer
        return suspects

    def _confirmed(self, pairing: Pairing, stage: Stage, shrunk: list[str], found: list[str]) -> Witness | None:
        """Each by itself, and on both versions twice over, so that neither chance nor an earlier call is the cause."""
        scripts = {stage: {"given": list(dict.fromkeys([*shrunk[: _MOST_CONFIRMED - 1], found[0]]))}}
        earlier: list[list[Attempt]] = []
        witness = None
        for seed in range(1, 2 + REPEATS_IF_RANDOM):
            versions = pairing.version, self.recording.head if earlier else pairing.version.control()
            elsewhere, at_head = (_play(version, "confirm", scripts, seed=seed)[stage] for version in versions)
            for first, second in zip(chain(*earlier), chain(elsewhere, at_head), strict=False):
                for pair in zip(_steps(stage, first), _steps(stage, second), strict=False):
                    pairing.noise.learn(*pair)
            findings = ((a.written, _finding(pairing, stage, a, b)) for a, b in zip(at_head, elsewhere, strict=False))
            witness = next((_as_witness(stage, written, each) for written, each in findings if each), None)
            if witness is None or (earlier and not (witness.actual.is_random or witness.steps[-1].is_random)):
                break
            earlier = [elsewhere, at_head]
        return witness

    def _affordable(self, stage: Stage) -> int:
        """An attempt repeats a call of the test's, so it may take as long as the test."""
        run = self.recording.head.engine.baseline.runs[stage.test]
        return _ATTEMPTS_IF_SLOW if run.seconds - run.setup_seconds > _SLOW_SECONDS else maxsize

    def _others(self, scene: Scene) -> list[str]:
        """What else the tests pass to the same function, each style of calling first."""
        alike = [
            each for report in self.recording.reports.values() for each in report.scenes if each.callee == scene.callee
        ]
        return [each.script for each in in_turn(alike, lambda each: each.style)[:_MOST_OTHERS]]


def search_around(reach: Reach, recording: Recording, tests: Sequence[TestKey], most: int) -> Search:
    """From each function in turn, and for each, every style of calling and every way through the sites once."""

    def likeliest_first(stage: Stage) -> tuple[bool, bool, bool, int]:
        scene = stage.scene
        is_near = any(site.path in reach.paths for site in reach.baseline.plan.resolve(scene.marks))
        return not is_near, not scene.stands_alone, scene.is_threaded, len(scene.script)

    stages = (Stage(test, scene) for test, report in recording.of(tests).items() for scene in report.scenes)
    distinct: dict[object, Stage] = {}
    for stage in sorted(stages, key=likeliest_first):
        if not reach.sites or reach.sites & reach.baseline.plan.resolve(stage.scene.marks):
            distinct.setdefault((stage.scene.callee, stage.scene.style, stage.scene.marks), stage)
    spread = in_turn(in_turn(distinct.values(), lambda each: each.scene.style), lambda each: each.scene.callee)
    return Search(recording, spread[:most], clues_in(reach.code()), reach.paths)


def _play(version: Version, purpose: str, plays: Mapping[Stage, Mapping[str, object]], seed: int = 0) -> Attempts:
    by_test: dict[TestKey, list[Stage]] = {}
    for stage in (stage for stage, play in plays.items() if play["given"] or purpose == "explore"):
        by_test.setdefault(stage.test, []).append(stage)
    requests = {
        test: [{**structs.asdict(each.scene), **plays[each], "purpose": purpose, "seed": seed} for each in stages]
        for test, stages in by_test.items()
    }
    reports = version.observe(list(requests), seed, requests) if requests else {}
    played = {
        stage: each for test in reports for stage, each in zip(by_test[test], reports[test].attempts, strict=True)
    }
    return {stage: played.get(stage, []) for stage in plays}


def _finding(pairing: Pairing, stage: Stage, at_head: Attempt, elsewhere: Attempt) -> _Finding | None:
    if at_head.outcome == elsewhere.outcome:
        return None
    sides = _steps(stage, at_head), _steps(stage, elsewhere)
    steps, actual = pairing.in_order(*sides)
    for index, pair in enumerate(zip(*sides, strict=False)):
        failure = steps[index].raised
        if failure and not failure.is_deliberate:
            return None  # a crash says only that the input is not one that the code was made for
        for contrast in pairing.telling(*pair):
            if _matters(contrast, steps[index]):
                return _Finding(steps[: index + 1], actual[index], contrast)
    return None


def _matters(contrast: Contrast, expected: Observation) -> bool:
    """Nobody cares that `max` and `if` disagree on nan, or which of two complaints about a bad input comes first."""
    if expected.is_far_fetched:
        return contrast.aspect is Aspect.OUTCOME and not expected.raised
    is_prose = contrast.aspect is Aspect.ERROR_FIELD and " " in str(contrast.expected)
    return contrast.aspect is not Aspect.MESSAGE and not is_prose


def _steps(stage: Stage, attempt: Attempt) -> list[Observation]:
    steps = _decode(attempt.outcome) if attempt.outcome else []
    return [structs.replace(step, is_by_framework=stage.scene.is_by_framework) for step in steps]


def _as_witness(stage: Stage, written: Written, found: _Finding) -> Witness:
    written = structs.replace(written, calls=written.calls[: len(found.steps)])
    return Witness(written, stage.scene.place, tuple(found.steps), found.actual, found.contrast)
