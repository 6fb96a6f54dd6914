"""Establishes which changes a claim's tests exercise: by seeing them run, or by undoing them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from random import Random

from msgspec import structs

from gatelab.evidence.undoing import Undoing
from gatelab.languages.analysis import Analysis
from gatelab.model.change import Change, ChangeKind, with_supporters
from gatelab.model.doubt import Doubt, Reason
from gatelab.model.evidence import Detection, Exercise, Means
from gatelab.model.outcomes import MutantOutcome
from gatelab.runners.interface import Bench, Case, TestKey

_TESTS_NAMED = 10
_NOT_IN_THE_SAMPLE = Detection(MutantOutcome.ERROR, detail="it was not in the sample that was undone")


@dataclass(frozen=True)
class Attribution:
    exercises: tuple[Exercise, ...] = ()
    undone: tuple[tuple[int, Detection], ...] = ()  # what the tests made of each piece's absence

    def needed(self, changes: Sequence[Change]) -> set[int]:
        """Running a call is not enough."""
        found = (
            e.change
            for e in self.exercises
            if e.means != Means.EXECUTED or changes[e.change].kind is not ChangeKind.CALL
        )
        return with_supporters(changes, set(found))


def seen_to_run(bench: Bench, analysis: Analysis, tests: set[TestKey]) -> list[Exercise]:
    sites = {index: site for index in range(len(analysis.changes)) if (site := analysis.site_of(index))}
    ran, cases = bench.reach.run_by(tests, sites.values()) if bench.reach and tests else {}, bench.results.cases
    return [
        Exercise(index, Means.EXECUTED, tuple(cases[key].id for key in ran[site][:_TESTS_NAMED]))
        for index, site in sites.items()
        if site in ran
    ]


def attribute(
    bench: Bench, analysis: Analysis, tests: set[TestKey], seen: Sequence[Exercise], undoing: Undoing, settled: set[int]
) -> Attribution:
    """Adds experiments to what the tests were `seen` to run. None is made on a piece that is `settled`."""
    changes, unseen = analysis.changes, set(range(len(analysis.changes))) - settled - {each.change for each in seen}
    found = [*seen, *_run_unseen(bench, analysis, tests, sorted(unseen), undoing)]
    executed = {exercise.change for exercise in found}
    attributed, undone = {index for index in executed if changes[index].kind is not ChangeKind.CALL}, []
    # A piece that a needed one can't run without needs no experiment, so those go last.
    for index in sorted(Random(0).sample(range(len(changes)), len(changes)), key=lambda i: len(changes[i].serves)):
        is_unreached = changes[index].kind is ChangeKind.CALL and index not in executed
        if index in settled or not analysis.group_of(index) or is_unreached or _serves_any(index, changes, attributed):
            continue
        detection = undoing.judge(index, tests) or _NOT_IN_THE_SAMPLE
        if changes[index].kind is ChangeKind.REMOVAL and re.match("NameError|UnboundLocalError", detection.detail):
            detection = Detection(MutantOutcome.ERROR, detail=detection.detail)
        undone.append((index, detection))
        if detection.outcome.is_detected:
            found.append(Exercise(index, Means.REVERTED, (detection.test,)))
            attributed.add(index)
    return Attribution(tuple(sorted(found, key=lambda exercise: exercise.change)), tuple(undone))


def observed_changes(bench: Bench, analysis: Analysis, attributions: Iterable[Attribution]) -> list[Change]:
    """With what the experiments added: whether any test runs each, and where undoing it showed nothing."""
    changes, reach = list(analysis.changes), bench.reach
    for index, change in enumerate(changes if reach else ()):
        site = analysis.site_of(index)
        is_run = site is None or bool(reach and (reach.may_run(site) or reach.runs_at_import(site)))
        changes[index] = structs.replace(change, run_by_suite=is_run)
    errors = {i: found for each in attributions for i, found in each.undone if found.outcome is MutantOutcome.ERROR}
    for index, found in errors.items():
        change, is_left_out = changes[index], found is _NOT_IN_THE_SAMPLE
        why = found.detail if is_left_out else f"undoing it shows nothing, as the tests only say: {found.detail}"
        serves = tuple(sorted({*change.serves, *analysis.users(index, found.detail)}))
        changes[index] = structs.replace(change, serves=serves, doubts=(Doubt(Reason.NOT_SHOWN, why), *change.doubts))
    return changes


def removal_exercises(analysis: Analysis, base: Bench | None, removed: Sequence[Case]) -> Iterator[Exercise]:
    """A deleted test can't vouch for new behaviour, only for the loss of old."""
    reach = base.reach if base else None
    for index in filter(analysis.takes_away, range(len(analysis.changes)) if removed else ()):
        ran = {key for site in analysis.sites_at_base(index) for key in reach.may_run(site)} if reach else None
        lost = analysis.names_lost(index)
        noticing = [c.id for c in removed if ran is None or c.key in ran or lost & set(re.findall(r"\w+", c.detail))]
        if noticing:
            yield Exercise(index, Means.DELETED_TEST, tuple(noticing[:_TESTS_NAMED]))


def _run_unseen(
    bench: Bench, analysis: Analysis, tests: set[TestKey], pieces: Iterable[int], undoing: Undoing
) -> Iterator[Exercise]:
    for index in pieces:
        site, reach, noticed = analysis.site_of(index), bench.reach, None
        if not site or not reach:
            continue
        if reach.is_out_of_sight(site, tests):
            tripwire = analysis.tripwire(index)
            noticed = bench.judge(tripwire, tests) if tripwire else None
        elif reach.runs_at_import(site) or reach.may_build_on(site, tests):
            noticed = undoing.judge(index, tests)
        if noticed and noticed.outcome.is_detected:
            yield Exercise(index, Means.EXECUTED, (noticed.test,))


def _serves_any(index: int, changes: Sequence[Change], attributed: set[int]) -> bool:
    seen, reached = set[int](), set(changes[index].serves)
    while reached and attributed.isdisjoint(reached):
        seen |= reached
        reached = {further for other in reached for further in changes[other].serves} - seen
    return bool(reached)
