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
from gatelab.model.change import LARGE_TASK_STATEMENTS, Change, ChangeKind
from gatelab.model.evidence import Mutant
from gatelab.model.judgement import FEWEST_FOR_A_RATE, KillCount
from gatelab.model.outcomes import MutantOutcome
from gatelab.model.settings import Settings
from gatelab.runners.interface import Bench, TestKey

_ENOUGH_WITNESSES = 4
# Above these, no shipped policy asks for a witness.
_LOW, _LOW_IF_LARGE, _LOW_FOR_A_FUNCTION = 0.9, 0.6, 0.5


@dataclass(frozen=True)
class Tried:
    """One claim's mutants."""

    target: Target
    mutants: Mapping[Alteration, Mutant]
    unchecked: Collection[int]  # pieces that only unchecked calls reach
    tells_apart: bool  # if not, that is the finding, and its survivors need no explaining


def follow_up(
    bench: Bench,
    inspection: Inspection,
    reading: Reading,
    tried: Sequence[Tried],
    settings: Settings,
    jobs: int,
) -> dict[Alteration, Mutant]:
    """Every mutant that was tried, with what more was learned."""
    found = {alteration: mutant for each in tried for alteration, mutant in each.mutants.items()}
    if bench.most_experiments:
        return found
    proved = {piece for each in tried if each.tells_apart for piece in each.target.pieces}
    changes, hunks = reading.analysis.changes, reading.diff.hunk_of.values()
    statements = sum(changes[piece].kind is ChangeKind.STATEMENT for piece in proved)
    is_large = statements >= LARGE_TASK_STATEMENTS and any(hunk.infrastructure == "tests" for hunk in hunks)
    is_high_risk = any(each.target.is_high_risk for each in tried)
    is_thorough = settings.follow_up_all or not (is_large or is_slow(bench))
    floor = 1 if is_thorough else _LOW_IF_LARGE if is_large and not is_high_risk else _LOW

    def older_tests(piece: int | None) -> set[TestKey]:
        return bench.results.passing.difference(*(each.target.tests for each in tried if piece in each.target.pieces))

    missed = _leaving_a_rate_low(tried, found, changes, floor)
    if not is_slow(bench) and (reach := bench.reach):  # the rate that is reported should count older kills
        cheap = (each for each in found if each.site and not reach.runs_at_import(each.site))
        missed += [each for each in cheap if _is_alive(found[each]) and each not in missed]
    kills = bench.judge_all([(each.variant, older_tests(found[each].change)) for each in missed], jobs)
    found |= {each: structs.replace(found[each], older=kill) for each, kill in zip(missed, kills, strict=True)}
    telling = [each for each in tried if each.tells_apart]
    missed = _leaving_a_rate_low(telling, found, changes, floor)
    if is_thorough and not missed:  # a policy may count only the claim's own kills
        missed = [each for group in telling for each in group.mutants if not found[each].own.outcome.is_detected]
    survivors = [
        (found[each].change or 0, each) for each in missed if found[each].own.outcome is MutantOutcome.SURVIVED
    ]
    enough = _ENOUGH_WITNESSES if is_thorough else 1
    shown = inspection.explain(survivors, enough) if survivors else {}
    examined = {*shown, *(missed if len(shown) < enough else ())}
    for alteration, mutant in found.items():
        if difference := shown.get(alteration):
            found[alteration] = structs.replace(mutant, witness=difference.test, difference=difference.text)
        elif alteration not in examined and _is_alive(mutant) and any(alteration in each.mutants for each in telling):
            found[alteration] = structs.replace(mutant, is_unexamined=True)
    return found


def _leaving_a_rate_low(
    tried: Sequence[Tried], found: Mapping[Alteration, Mutant], changes: Sequence[Change], floor: float
) -> list[Alteration]:
    """The survivors of a claim, a function or unchecked code whose rate is low, the lowest first."""
    groups: dict[tuple[Hashable, ...], list[Alteration]] = defaultdict(list)
    for each in tried:
        for alteration, mutant in each.mutants.items():
            groups[None if floor == _LOW_IF_LARGE else each.target, "claim"].append(alteration)
            groups[each.target, mutant.path, changes[mutant.change or 0].symbol].append(alteration)
            if mutant.change in each.unchecked:
                groups[each.target, "unchecked"].append(alteration)
    low: list[tuple[float, list[Alteration]]] = []
    for name, members in ((name, [*dict.fromkeys(members)]) for name, members in groups.items()):
        alive = [each for each in members if _is_alive(found[each])]
        rate, is_a_function = KillCount(len(members) - len(alive), len(members)), len(name) > 2
        if is_a_function and rate.of < FEWEST_FOR_A_RATE:
            continue
        if rate.is_under(min(floor, _LOW_FOR_A_FUNCTION) if is_a_function else floor):
            low.append((rate.detected / rate.of, alive))
    return [*dict.fromkeys(each for _, alive in sorted(low, key=lambda pair: pair[0]) for each in alive)]


def _is_alive(mutant: Mutant) -> bool:
    return not any(each and each.outcome.is_detected for each in (mutant.own, mutant.older))
