"""Follows up the mutants that a claim's tests miss: whether older tests kill them, and whether they really differ.

Both cost far more than a kill, so a slow suite or a large task spends them only on survivors that leave a rate low.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass

from msgspec import structs

from gatelab.evidence.budget import is_slow
from gatelab.evidence.inspection import Inspection
from gatelab.evidence.mutants import Target
from gatelab.evidence.reading import Reading
from gatelab.languages.analysis import Alteration
from gatelab.model.change import Change
from gatelab.model.evidence import Detection, Mutant
from gatelab.model.judgement import FEWEST_FOR_A_RATE, KillCount
from gatelab.model.outcomes import MutantOutcome
from gatelab.model.settings import Settings
from gatelab.model.thresholds import (
    MIN_FUNCTION_KILL_RATE,
    MIN_KILL_RATE,
    MIN_LARGE_KILL_RATE,
    VERY_LOW_KILL_RATE,
    is_large,
    statements_among,
)
from gatelab.model.witness import Difference
from gatelab.runners.interface import Bench, Effort

_ENOUGH_WITNESSES = 4


@dataclass(frozen=True)
class Tried:
    """One claim's mutants."""

    target: Target
    mutants: Mapping[Alteration, Mutant]
    unchecked: Collection[int]  # pieces that only unchecked calls reach
    tells_apart: bool  # if not, that is the finding, and its survivors need no explaining


class FollowUp:
    def __init__(
        self,
        bench: Bench,
        inspection: Inspection,
        reading: Reading,
        tried: Sequence[Tried],
        settings: Settings,
        jobs: int,
    ) -> None:
        self._bench, self._inspection, self._tried, self._jobs = bench, inspection, tried, jobs
        self._changes, self._telling = reading.analysis.changes, [each for each in tried if each.tells_apart]
        self._found = {alteration: mutant for each in tried for alteration, mutant in each.mutants.items()}
        proved = {piece for each in self._telling for piece in each.target.pieces}
        large = is_large(statements_among(self._changes, proved), reading.diff.hunk_of.values())
        self._is_thorough = settings.follow_up_all or not (large or is_slow(bench))
        self._effort = Effort.FULL if settings.follow_up_all else Effort.GLANCE
        self._enough = _ENOUGH_WITNESSES if self._is_thorough else 1
        is_lenient = large and not any(each.target.is_high_risk for each in tried)
        self._floor = 1 if self._is_thorough else MIN_LARGE_KILL_RATE if is_lenient else MIN_KILL_RATE

    def run(self) -> dict[Alteration, Mutant]:
        """Every mutant that was tried, with what more was learned."""
        found, reach = self._found, self._bench.reach
        if self._bench.most_experiments:
            return found
        missed = self._low(self._tried)
        if reach and not is_slow(self._bench):  # the rate that is reported should count older kills
            cheap = (each for each in found if each.site and not reach.runs_at_import(each.site))
            missed += [each for each in cheap if _is_alive(found[each]) and each not in missed]
        self._try_again(missed, self._effort)
        missed, shown = self._explained()
        # A finding may rest only on a survivor that has faced every test, in the suite's own order.
        very_low = _leaving_a_rate_low(self._telling, found, self._changes, VERY_LOW_KILL_RATE)
        grounds = [each for each in shown or very_low[:1] if _is_alive(found[each])]
        self._try_again(grounds, Effort.FULL)
        if not all(_is_alive(found[each]) for each in grounds):
            self._try_again(missed, Effort.FULL)
            missed, shown = self._explained()
        examined = {*shown, *(missed if len(shown) < self._enough else ())}
        for alteration, mutant in found.items():
            if difference := shown.get(alteration):
                found[alteration] = structs.replace(mutant, witness=difference.test, difference=difference.text)
            elif (
                alteration not in examined and _is_alive(mutant) and any(alteration in e.mutants for e in self._telling)
            ):
                found[alteration] = structs.replace(mutant, is_unexamined=True)
        return found

    def _low(self, tried: Sequence[Tried]) -> list[Alteration]:
        return _leaving_a_rate_low(tried, self._found, self._changes, self._floor)

    def _try_again(self, survivors: Sequence[Alteration], effort: Effort) -> None:
        """Against older tests, and at full effort against the claims' own too."""
        found, bench = self._found, self._bench
        own = {
            each: {
                key for group in self._tried if found[each].change in group.target.pieces for key in group.target.tests
            }
            for each in survivors
        }
        open_ = [each for each in survivors if effort is Effort.FULL and found[each].own.is_provisional]
        results = bench.judge_all([(each.variant, own[each], effort) for each in open_], self._jobs)
        found |= {each: structs.replace(found[each], own=new) for each, new in zip(open_, results, strict=True)}
        open_ = [each for each in survivors if _is_alive(found[each]) and _is_open(found[each].older)]
        results = bench.judge_all(
            [(each.variant, bench.results.passing - own[each], effort) for each in open_], self._jobs
        )
        found |= {each: structs.replace(found[each], older=new) for each, new in zip(open_, results, strict=True)}

    def _explained(self) -> tuple[list[Alteration], dict[Alteration, Difference]]:
        """The survivors that leave a rate low, and a few of them that are shown to differ."""
        found, missed = self._found, self._low(self._telling)
        if self._is_thorough and not missed:  # a policy may count only the claim's own kills
            missed = [m for each in self._telling for m in each.mutants if not found[m].own.outcome.is_detected]
        survivors = [(found[m].change or 0, m) for m in missed if found[m].own.outcome is MutantOutcome.SURVIVED]
        return missed, self._inspection.explain(survivors, self._enough) if survivors else {}


def _leaving_a_rate_low(
    tried: Sequence[Tried], found: Mapping[Alteration, Mutant], changes: Sequence[Change], floor: float
) -> list[Alteration]:
    """The survivors of a claim, a function or unchecked code whose rate is low, the lowest first."""
    groups: dict[tuple[Hashable, ...], list[Alteration]] = defaultdict(list)
    for each in tried:
        for alteration, mutant in each.mutants.items():
            groups[None if floor == MIN_LARGE_KILL_RATE else each.target, "claim"].append(alteration)
            groups[each.target, mutant.path, changes[mutant.change or 0].symbol].append(alteration)
            if mutant.change in each.unchecked:
                groups[each.target, "unchecked"].append(alteration)
    low: list[tuple[float, list[Alteration]]] = []
    for name, members in ((name, [*dict.fromkeys(members)]) for name, members in groups.items()):
        alive = [each for each in members if _is_alive(found[each])]
        rate, is_a_function = KillCount(len(members) - len(alive), len(members)), len(name) > 2
        if is_a_function and rate.of < FEWEST_FOR_A_RATE:
            continue
        if rate.is_under(min(floor, MIN_FUNCTION_KILL_RATE) if is_a_function else floor):
            low.append((rate.detected / rate.of, alive))
    return [*dict.fromkeys(each for _, alive in sorted(low, key=lambda pair: pair[0]) for each in alive)]


def _is_alive(mutant: Mutant) -> bool:
    return not any(each and each.outcome.is_detected for each in (mutant.own, mutant.older))


def _is_open(detection: Detection | None) -> bool:
    return detection is None or detection.is_provisional
