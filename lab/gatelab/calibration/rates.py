"""The rates, from an evaluation's tables."""

from collections.abc import Collection

import polars as pl

from gatelab.calibration.bounds import Rate, mean_over_tasks, pooled_over_tasks, rate
from gatelab.model.outcomes import Code, Verdict
from gatelab.model.records import Fault, TrialOutcome

IS_JUDGED = ~pl.col("verdict").is_in([Verdict.SKIP.value, Verdict.UNMEASURED.value])
IS_LET_THROUGH = pl.col("verdict").is_in([Verdict.PASS.value, Verdict.SKIP.value])
FAULT_KINDS = {
    "independent": [fault for fault in Fault if fault.code is None],  # made without regard to the gate's rules
    "targeted": [fault for fault in Fault if fault.code and not fault.is_bookkeeping],  # each has its rule
    "bookkeeping": [fault for fault in Fault if fault.is_bookkeeping],
}
BEHAVIOURAL_FAULTS = [fault for fault in Fault if not fault.is_bookkeeping]
IS_GOOD = pl.col("label") == "good"
IS_CAUGHT = pl.col("outcome").eq_missing(TrialOutcome.CAUGHT.value)
_HAS_FINDING = pl.col("reported").list.len() > 0
IS_APPLICABLE = pl.col("outcome").ne_missing(TrialOutcome.INAPPLICABLE.value)


def among(rows: pl.DataFrame, heads: Collection[str]) -> pl.DataFrame:
    return rows.filter(pl.col("head").is_in(list(heads)))


def is_fault(faults: Collection[Fault]) -> pl.Expr:
    return pl.col("fault").is_in([fault.value for fault in faults])


def is_alarm(code: Code | None) -> pl.Expr:
    """For the whole gate, or for blocking on one code alone."""
    return pl.col("codes").list.contains(code.value) if code else pl.col("alarm")


def verdict_rate(tasks: pl.DataFrame, verdict: Verdict) -> Rate:
    return _share(tasks.filter(pl.col("verdict") != Verdict.SKIP.value), pl.col("verdict") == verdict.value)


def false_positive_rate(tasks: pl.DataFrame, label: str = "label", code: Code | None = None) -> Rate:
    return _share(_good(tasks, label), is_alarm(code))


def false_positives(tasks: pl.DataFrame, label: str) -> list[str]:
    return _good(tasks, label).filter(pl.col("alarm"))["head"].to_list()


def false_positive_rate_over_time(tasks: pl.DataFrame, label: str) -> pl.DataFrame:
    """Cumulative, at each good task."""
    return _good(tasks, label).select("merged_at", count=pl.col("alarm").cum_sum(), of=pl.int_range(1, pl.len() + 1))


def false_alarm_share(findings: pl.DataFrame, label: str) -> Rate:
    return _share(findings.filter(pl.col(label).is_not_null()), pl.col(label) == "wrong")


def critical_misses(tasks: pl.DataFrame, label: str = "label") -> list[str]:
    return tasks.filter(IS_LET_THROUGH, pl.col(label) == "critical")["head"].to_list()


def detection_rate(trials: pl.DataFrame, faults: Collection[Fault], variant: str | None = None) -> Rate:
    chosen = trials.filter(is_fault(faults), variant is None or pl.col("variant") == variant)
    return _share_by_task(chosen, IS_CAUGHT)


def control_alarm_rate(trials: pl.DataFrame, control: str) -> Rate:
    return _share_by_task(trials.filter(pl.col("fault").is_null(), pl.col("variant") == control), _HAS_FINDING)


def fault_matrix(trials: pl.DataFrame) -> dict[str, dict[str, int]]:
    """For each fault made, how often each code was reported; "none" counts trials with no finding."""
    made = trials.filter(IS_APPLICABLE, pl.col("fault").is_not_null())
    codes = pl.when(_HAS_FINDING).then("reported").otherwise(pl.lit(["none"]))
    counts = made.select("fault", code=codes).explode("code").group_by("fault", "code").len()
    matrix = {fault.value: dict.fromkeys([*map(str, Code), "none"], 0) for fault in Fault}
    for fault, code, count in counts.iter_rows():
        matrix[fault][code] = count
    return matrix


def kill_rate(tasks: pl.DataFrame) -> Rate:
    return pooled_over_tasks(tasks.select("mutants_detected", "mutants").iter_rows())


def kill_rates_by(kills: pl.DataFrame, column: str) -> dict[str, Rate]:
    """The weakest first."""
    by_task = kills.group_by(column, "head").agg(pl.col("detected", "of").sum()).sort("head")
    groups = by_task.group_by(column).agg("detected", "of").iter_rows()
    rates = {name: pooled_over_tasks(zip(detected, of, strict=True)) for name, detected, of in groups}
    return dict(sorted(rates.items(), key=lambda pair: (pair[1].share or 0, pair[0])))


def _good(tasks: pl.DataFrame, label: str) -> pl.DataFrame:
    return tasks.filter(IS_JUDGED, pl.col(label) == "good")


def _share_by_task(trials: pl.DataFrame, condition: pl.Expr) -> Rate:
    by_task = trials.filter(IS_APPLICABLE).group_by("head").agg(condition.sum(), pl.len())
    return mean_over_tasks((count, tried) for _, count, tried in by_task.iter_rows())


def _share(rows: pl.DataFrame, condition: pl.Expr) -> Rate:
    return rate(rows.filter(condition).height, rows.height)
