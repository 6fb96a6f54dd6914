"""Two policies on the same evidence, and one threshold over a range of values."""

from collections.abc import Sequence

import polars as pl
from msgspec import Struct, field

from gatelab.calibration import rates
from gatelab.calibration.bounds import Rate, paired_p_value
from gatelab.calibration.evaluation import SOURCES, Evaluation
from gatelab.model.outcomes import Verdict
from gatelab.model.records import TrialOutcome

_IS_STOPPED = ~pl.col("verdict").is_in([Verdict.PASS.value, Verdict.SKIP.value])
_IS_CAUGHT = pl.col("outcome").eq_missing(TrialOutcome.CAUGHT.value)


class ChangedVerdict(Struct, frozen=True):
    head: str
    title: str
    before: str = field(name="from")
    after: str = field(name="to")
    label: str | None
    reason: str


class Shift(Struct, frozen=True, rename="camel"):
    """What holds under only the first policy, and under only the second."""

    lost: int
    gained: int
    p_value: float


class Comparison(Struct, frozen=True, rename="camel", kw_only=True):
    schema: str = "gatelab-compare.v1"
    policies: tuple[str, str]
    tasks: int
    changed: list[ChangedVerdict]
    alerts: Shift
    false_alarms: dict[str, Shift]  # on good tasks, by the labels' source
    true_findings: dict[str, Shift]  # on bad and critical ones
    faults_caught: Shift  # the test is by task
    not_gathered: int  # tasks for which a policy needs evidence that the store lacks


class SweepPoint(Struct, frozen=True, rename="camel"):
    value: float
    half: str  # older or newer
    alert_rate: Rate
    false_positive_rate: Rate
    bad_tasks_let_through: int
    faults_caught: Rate


def compare(first: Evaluation, second: Evaluation) -> Comparison:
    a, b = first.tasks, second.tasks
    pairs = zip(a.iter_rows(named=True), b.iter_rows(named=True), strict=True)
    is_flagged = pl.col("verdict") == Verdict.FLAG.value
    labelled = [source for source in SOURCES if a[f"{source}_label"].is_not_null().any()]
    return Comparison(
        policies=(first.policy.version, second.policy.version),
        tasks=a.height,
        changed=[
            ChangedVerdict(x["head"], x["title"], x["verdict"], y["verdict"], x["label"], y["reason"])
            for x, y in pairs
            if x["verdict"] != y["verdict"]
        ],
        alerts=_shift(a, b, is_flagged),
        false_alarms={s: _shift(a, b, pl.col("alarm") & (pl.col(f"{s}_label") == "good")) for s in labelled},
        true_findings={s: _shift(a, b, is_flagged & pl.col(f"{s}_label").is_in(["bad", "critical"])) for s in labelled},
        faults_caught=_shift(first.trials, second.trials, _IS_CAUGHT),
        not_gathered=int(((a["obstacle"] == "not-gathered") | (b["obstacle"] == "not-gathered")).sum()),
    )


def sweep(values: Sequence[float], evaluations: Sequence[Evaluation]) -> list[SweepPoint]:
    """A value that suits only the older half has been fitted to it."""
    points = []
    for value, evaluation in zip(values, evaluations, strict=True):
        middle = evaluation.tasks.height // 2
        for half, tasks in (("older", evaluation.tasks[:middle]), ("newer", evaluation.tasks[middle:])):
            trials = evaluation.trials.filter(pl.col("head").is_in(tasks["head"].to_list()))
            points.append(
                SweepPoint(
                    value,
                    half,
                    rates.verdict_rate(tasks, Verdict.FLAG),
                    rates.false_positive_rate(tasks),
                    tasks.filter(~_IS_STOPPED, pl.col("label").is_in(["bad", "critical"])).height,
                    rates.detection_rate(trials)[0],
                )
            )
    return points


def _shift(first: pl.DataFrame, second: pl.DataFrame, condition: pl.Expr) -> Shift:
    """The rows of the two tables pair up."""
    a, b = (frame.select(condition.fill_null(False).cast(pl.Int64)).to_series() for frame in (first, second))
    rows = pl.DataFrame({"head": first["head"], "difference": b - a})
    by_task = rows.group_by("head").sum()["difference"]
    p_value = paired_p_value(int((by_task < 0).sum()), int((by_task > 0).sum()))
    return Shift(int((rows["difference"] < 0).sum()), int((rows["difference"] > 0).sum()), p_value)
