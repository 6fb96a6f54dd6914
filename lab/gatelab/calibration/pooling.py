"""Several repositories side by side. Readiness is never pooled: each repository earns its own."""

from collections.abc import Mapping

import polars as pl
from msgspec import Struct

from gatelab.calibration import rates
from gatelab.calibration.bounds import Rate, rate
from gatelab.calibration.evaluation import Evaluation
from gatelab.calibration.summary import Summary, detections_in
from gatelab.model.outcomes import Verdict


class Overview(Struct, frozen=True, rename="camel"):
    tasks: int
    alert_rate: Rate
    review_rate: Rate
    unmeasured_rate: Rate
    false_positive_rate: Rate
    critical_misses: int | None  # None with no label
    faults_caught: dict[str, Rate]  # by kind
    kill_rate: Rate


class PooledReport(Struct, frozen=True, rename="camel", kw_only=True):
    schema: str = "gatelab-pooled-report.v1"
    pooled: Overview
    overviews: dict[str, Overview]
    repositories: dict[str, Summary]


def pool(reports: Mapping[str, tuple[Evaluation, Summary]]) -> PooledReport:
    overviews = {
        name: _overview(evaluation.tasks, evaluation.trials, summary.back_test.false_positive_rate)
        for name, (evaluation, summary) in reports.items()
    }
    evaluations = [evaluation for evaluation, _ in reports.values()]
    false_positives = [overview.false_positive_rate for overview in overviews.values()]
    total = rate(sum(each.count for each in false_positives), sum(each.of for each in false_positives))
    pooled = _overview(
        pl.concat(each.tasks for each in evaluations),
        pl.concat(each.trials for each in evaluations),
        Rate(total.count, total.of, None, None, total.share),  # it adds up estimates, so it has no bound
    )
    return PooledReport(
        pooled=pooled, overviews=overviews, repositories={name: summary for name, (_, summary) in reports.items()}
    )


def _overview(tasks: pl.DataFrame, trials: pl.DataFrame, false_positive_rate: Rate) -> Overview:
    return Overview(
        tasks.height,
        rates.verdict_rate(tasks, Verdict.FLAG),
        rates.verdict_rate(tasks, Verdict.REVIEW),
        rates.verdict_rate(tasks, Verdict.UNMEASURED),
        false_positive_rate,
        len(rates.critical_misses(tasks)) if tasks["label"].count() else None,
        detections_in(trials).by_kind,
        rates.kill_rate(tasks),
    )
