"""Rates with one-sided 95% bounds (Clopper-Pearson), which are exact for one look at independent tasks."""

from collections.abc import Iterable

from msgspec import Struct
from scipy.special import bdtr, betaincinv

CONFIDENCE = 0.95


class Rate(Struct, frozen=True):
    count: int
    of: int
    lower: float | None  # None with no data
    upper: float | None
    share: float | None
    tasks: int | None = None  # if set, each of this many tasks weighs one, and the share is not `count / of`


def rate(count: int, of: int) -> Rate:
    return Rate(count, of, *_bounds(count, of), count / of if of else None)


def mean_over_tasks(tasks: Iterable[tuple[int, int]]) -> Rate:
    """The trials of one task are not independent, so each task weighs one. The bounds are approximate."""
    counted = sorted((count, of) for count, of in tasks if of)
    shares, size = sum(count / of for count, of in counted), len(counted)
    totals = sum(count for count, _ in counted), sum(of for _, of in counted)
    return Rate(*totals, *_bounds(shares, size), round(shares / size, 12) if size else None, size)


def pooled_over_tasks(tasks: Iterable[tuple[int, int]]) -> Rate:
    """Each mutant weighs one. The bounds are approximate: they take the sample to be only as large as its tasks."""
    counted = [(count, of) for count, of in tasks if of]
    count, of = sum(count for count, _ in counted), sum(of for _, of in counted)
    return Rate(count, of, *_bounds(count / of * len(counted), len(counted)), count / of) if of else rate(0, 0)


def paired_p_value(only_first: int, only_second: int) -> float:
    """McNemar's exact test, two-sided."""
    total = only_first + only_second
    return min(1.0, 2 * float(bdtr(min(only_first, only_second), total, 0.5))) if total else 1.0


def _bounds(count: float, of: int) -> tuple[float | None, float | None]:
    if not of:
        return None, None
    lower = float(betaincinv(count, of - count + 1, 1 - CONFIDENCE)) if count > 0 else 0.0
    upper = float(betaincinv(count + 1, of - count, CONFIDENCE)) if count < of else 1.0
    return lower, upper
