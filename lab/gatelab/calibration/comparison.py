"""Two policies on the same evidence, and one threshold over a range of values."""

from collections.abc import Mapping, Sequence

import polars as pl
from msgspec import Struct, field, structs

from gatelab.calibration import rates
from gatelab.calibration.bounds import Rate, paired_p_value, rate
from gatelab.calibration.evaluation import Evaluation
from gatelab.calibration.history import SOURCES
from gatelab.model.outcomes import Verdict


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
    bookkeeping_caught: Shift  # these faults are left out of the line above
    not_gathered: int  # tasks for which a policy needs evidence that the store lacks
    too_few_mutants: dict[str, list[str]]  # by policy: tasks whose sample is too small to show its kill rate
    repositories: dict[str, "Comparison"] = {}  # with several stores; the figures above are then pooled


class SweepPoint(Struct, frozen=True, rename="camel"):
    value: float
    half: str  # older or newer
    alert_rate: Rate
    false_positive_rate: Rate
    bad_tasks_let_through: int
    faults_caught: Rate


def compare_several(evaluations: Mapping[str, Sequence[Evaluation]]) -> Comparison:
    """Given each repository under the first policy and under the second."""
    firsts, seconds = zip(*evaluations.values(), strict=True)
    repositories = {name: compare(*pair) for name, pair in evaluations.items() if len(evaluations) > 1}
    return structs.replace(_compare(firsts, seconds), repositories=repositories)


def compare(first: Evaluation, second: Evaluation) -> Comparison:
    return _compare([first], [second])


def _compare(firsts: Sequence[Evaluation], seconds: Sequence[Evaluation]) -> Comparison:
    a, b = (pl.concat(each.tasks for each in side) for side in (firsts, seconds))
    trials_a, trials_b = (pl.concat(each.trials for each in side) for side in (firsts, seconds))
    is_bookkeeping = rates.is_fault(rates.FAULT_KINDS["bookkeeping"])
    pairs = zip(a.iter_rows(named=True), b.iter_rows(named=True), strict=True)
    is_flagged = pl.col("verdict") == Verdict.FLAG.value
    labelled = [source for source in SOURCES if a[f"{source}_label"].is_not_null().any()]
    return Comparison(
        policies=(firsts[0].policy.version, seconds[0].policy.version),
        tasks=a.height,
        changed=[
            ChangedVerdict(x["head"], x["title"], x["verdict"], y["verdict"], x["label"], y["reason"])
            for x, y in pairs
            if x["verdict"] != y["verdict"]
        ],
        alerts=_shift(a, b, is_flagged),
        false_alarms={s: _shift(a, b, pl.col("alarm") & (pl.col(f"{s}_label") == "good")) for s in labelled},
        true_findings={s: _shift(a, b, is_flagged & pl.col(f"{s}_label").is_in(["bad", "critical"])) for s in labelled},
        faults_caught=_shift(trials_a, trials_b, rates.IS_CAUGHT & ~is_bookkeeping),
        bookkeeping_caught=_shift(trials_a, trials_b, rates.IS_CAUGHT & is_bookkeeping),
        not_gathered=int(((a["obstacle"] == "not-gathered") | (b["obstacle"] == "not-gathered")).sum()),
        too_few_mutants={
            side[0].policy.version: [head for each in side for head in _with_too_few_mutants(each)]
            for side in (firsts, seconds)
        },
    )


def sweep(values: Sequence[float], stores: Sequence[Sequence[Evaluation]]) -> list[SweepPoint]:
    """Given each store under each value. A value that suits only the older half has been fitted to it."""
    points = []
    for value, evaluations in zip(values, zip(*stores, strict=True), strict=True):
        older = pl.concat(each.tasks[: each.tasks.height // 2] for each in evaluations)
        newer = pl.concat(each.tasks[each.tasks.height // 2 :] for each in evaluations)
        for half, tasks in (("older", older), ("newer", newer)):
            trials = rates.among(pl.concat(each.trials for each in evaluations), tasks["head"].to_list())
            points.append(
                SweepPoint(
                    value,
                    half,
                    rates.verdict_rate(tasks, Verdict.FLAG),
                    rates.false_positive_rate(tasks),
                    tasks.filter(rates.IS_LET_THROUGH, pl.col("label").is_in(["bad", "critical"])).height,
                    rates.detection_rate(trials, rates.BEHAVIOURAL_FAULTS),
                )
            )
    return points


def _with_too_few_mutants(evaluation: Evaluation) -> list[str]:
    """Those that pass on a sample that a kill rate under the policy's could well have given."""
    required = evaluation.policy.min_kill_rate
    return [
        task.head
        for task in evaluation.history.tasks
        if (judgement := evaluation.judgements[task.head]).verdict is Verdict.PASS
        if (kills := judgement.kills).not_sampled and kills.detected < required * (kills.of + kills.not_sampled)
        if (rate(kills.detected, kills.of).lower or 0) < required
    ]


def _shift(first: pl.DataFrame, second: pl.DataFrame, condition: pl.Expr) -> Shift:
    """The rows of the two tables pair up."""
    a, b = (frame.select(condition.fill_null(False).cast(pl.Int64)).to_series() for frame in (first, second))
    rows = pl.DataFrame({"head": first["head"], "difference": b - a})
    by_task = rows.group_by("head").sum()["difference"]
    p_value = paired_p_value(int((by_task < 0).sum()), int((by_task > 0).sum()))
    return Shift(int((rows["difference"] < 0).sum()), int((rows["difference"] > 0).sum()), p_value)
