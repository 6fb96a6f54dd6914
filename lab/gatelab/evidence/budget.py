"""How many mutants a task can afford, and which."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Sequence
from random import Random
from statistics import fmean
from typing import TypeVar

from gatelab.model.settings import Settings
from gatelab.runners.interface import QUICK_SUITE_SECONDS, Bench, TestKey

Item = TypeVar("Item")
_LEAST_SECONDS = 3  # a quicker suite has the budget of one this long
_OVERHEAD_SECONDS, _TESTS_FOR_A_MUTANT = 0.04, 2
_FEWEST = 24
_WHOLE_SHARES, _FEWEST_IN_A_SHARE = 2, 8


def suite_seconds(bench: Bench) -> float:
    return sum(case.seconds for case in bench.results.cases.values())


def is_slow(bench: Bench) -> bool:
    return suite_seconds(bench) > QUICK_SUITE_SECONDS


def budget_seconds(suite: float, settings: Settings) -> float:
    return settings.budget * max(_LEAST_SECONDS, suite)


def affordable(bench: Bench, tests: Collection[TestKey], settings: Settings) -> int:
    """In whole dozens, so that a slightly busier machine draws the same sample."""
    cases = bench.results.cases
    seconds = budget_seconds(suite_seconds(bench), settings)
    each = _OVERHEAD_SECONDS + _TESTS_FOR_A_MUTANT * fmean([cases[key].seconds for key in tests] or [0])
    return bench.most_experiments or min(settings.max_mutants, max(_FEWEST, int(seconds / each) // 12 * 12))


def spread(items: Sequence[Item], group_of: Callable[[Item], Hashable]) -> list[Item]:
    """In a seeded order that takes one of each group before a second of any, groups in the order given."""
    order = {group: position for position, group in enumerate(dict.fromkeys(map(group_of, items)))}
    seen = Counter[Hashable]()

    def rank(item: Item) -> tuple[int, int]:
        seen[group := group_of(item)] += 1
        return seen[group], order[group]

    return sorted(Random(0).sample(items, len(items)), key=rank)


def share_of(most: int, claims: int) -> int:
    """Each claim's sample, so that a task with very many costs about what one with a few does."""
    return min(most, max(_FEWEST_IN_A_SHARE, _WHOLE_SHARES * most // max(claims, 1)))
