"""Spreads a limited amount of work over groups."""

from collections.abc import Callable, Hashable, Iterable
from itertools import chain, zip_longest
from typing import TypeVar

Item = TypeVar("Item")


def in_turn(items: Iterable[Item], group_of: Callable[[Item], Hashable]) -> list[Item]:
    """The first of each group, then the second of each, and so on."""
    groups: dict[Hashable, list[Item]] = {}
    for item in items:
        groups.setdefault(group_of(item), []).append(item)
    return [item for item in chain.from_iterable(zip_longest(*groups.values())) if item is not None]
