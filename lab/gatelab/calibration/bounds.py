"""Rates with exact one-sided 95% bounds (Clopper-Pearson)."""

from collections.abc import Iterable

from msgspec import Struct
from scipy.special import bdtr, betaincinv

CONFIDENCE = 0.95
_MOST_TASKS_ASKED_FOR = 100_000


class Rate(Struct, frozen=True):
    count: int
    of: int
    lower: float | None  # None with no data
    upper: float | None

    @property
    def share(self) -> float | None:
        return self.count / self.of if self.of else None


def rate(count: int, of: int) -> Rate:
    return Rate(count, of, *_bounds(count, of))


def rate_by_task(tasks: Iterable[tuple[int, int]]) -> Rate:
    """Trials or mutants of one task are not independent, so for the bounds each task weighs as one."""
    counted = [(count, of) for count, of in tasks if of]
    shares = sum(count / of for count, of in counted)
    pooled = rate(sum(count for count, _ in counted), sum(of for _, of in counted))
    if pooled.share is None:
        return pooled
    lower, upper = _bounds(shares, len(counted))
    return Rate(pooled.count, pooled.of, min(lower or 0, pooled.share), max(upper or 0, pooled.share))


def size_needed(count: int, limit: float) -> int | None:
    """The least denominator at which this count has its upper bound under the limit."""
    low, high = count, _MOST_TASKS_ASKED_FOR
    if (rate(count, high).upper or 1) >= limit:
        return None
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if (rate(count, middle).upper or 1) < limit else (middle, high)
    return high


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
