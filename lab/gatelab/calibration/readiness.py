"""Whether the gate is ready to block, and what is missing."""

import math
from collections.abc import Iterable, Sequence
from enum import StrEnum

import polars as pl
from msgspec import Struct, structs

from gatelab.calibration import rates
from gatelab.calibration.bounds import Rate, size_needed
from gatelab.calibration.evaluation import Evaluation
from gatelab.calibration.sampling import Basis, basis_of
from gatelab.calibration.window import Window
from gatelab.model.outcomes import Code, Verdict
from gatelab.model.promotion import Promotion
from gatelab.model.records import Fault
from gatelab.model.wording import percent, plural


class Readiness(StrEnum):
    READY = "ready"
    NOT_READY = "not-ready"  # a critical miss or a bound proves that a criterion fails
    NOT_ENOUGH_EVIDENCE = "not-enough-evidence"


class Criterion(Struct, frozen=True, rename="camel"):
    name: str
    needs: str
    status: Readiness
    figure: str = ""  # for those that are not rates
    rate: Rate | None = None
    higher_is_better: bool = False
    next_step: str = ""


def overall(criteria: Iterable[Criterion]) -> Readiness:
    statuses = {criterion.status for criterion in criteria}
    order = (Readiness.NOT_READY, Readiness.NOT_ENOUGH_EVIDENCE)
    return next((status for status in order if status in statuses), Readiness.READY)


def criteria_to_block(evaluation: Evaluation, window: Window, code: Code | None = None) -> list[Criterion]:
    """For the whole gate, or for blocking on one code alone."""
    needs, basis = evaluation.policy.promotion, basis_of(evaluation, window.heads)
    tasks = _among(evaluation.tasks, window.heads)
    return [
        _days(window, needs),
        _false_positives(rates.false_positive_rate(_among(tasks, basis.heads), code=code), basis, needs, tasks.height),
        _critical_misses(evaluation),
        *(_detection(evaluation, fault) for fault in Fault if code in (None, fault.code)),
        _at_most("Unmeasured", rates.verdict_rate(tasks, Verdict.UNMEASURED), needs.max_unmeasured_rate),
        _at_most("Sent to review", rates.verdict_rate(tasks, Verdict.REVIEW), needs.max_review_rate),
    ]


def criterion_to_warn(evaluation: Evaluation) -> Criterion:
    history, needs = evaluation.history, evaluation.policy.promotion
    if basis_of(evaluation, [task.head for task in history.tasks]).kind == "every-task":
        compared = evaluation.tasks.filter(pl.col("label").is_not_null()).height
    else:
        compared = sum(history.is_labelled_since_drawn(task, needs.label_sources) for task in history.tasks)
    missing, unreplayed = needs.min_tasks_for_warn - compared, needs.min_tasks_for_warn - len(history.tasks)
    step = f"Label {plural(missing, 'more sampled task')} with `gatelab review`."
    if unreplayed > 0:
        step = f"Replay {plural(unreplayed, 'more task')}. {step}"
    figure = plural(compared, "task")
    return _criterion(
        "Sampled and labelled", plural(needs.min_tasks_for_warn, "task"), missing <= 0, False, step, figure
    )


def _criterion(
    name: str,
    needs: str,
    is_met: bool,
    is_disproved: bool,
    step: str,
    figure: str | Rate,
    higher_is_better: bool = False,
) -> Criterion:
    status = Readiness.NOT_READY if is_disproved else Readiness.READY if is_met else Readiness.NOT_ENOUGH_EVIDENCE
    text, rate = (figure, None) if isinstance(figure, str) else ("", figure)
    return Criterion(name, needs, status, text, rate, higher_is_better, "" if status is Readiness.READY else step)


def _days(window: Window, needs: Promotion) -> Criterion:
    short = math.ceil(needs.min_warn_days - window.days)
    if not window.is_observed:
        step = f"Replay {plural(short, 'more day')} of history, with `gatelab replay --since`."
    elif window.unreplayed:
        lacking = plural(window.unreplayed, "merged task")
        step = f"Run `gatelab replay --since {window.start:%Y-%m-%d}`: the store lacks {lacking}."
    else:
        step = f"Run `gatelab check` in warn mode on every merge for {plural(max(short, 1), 'more day')}"
        step += f" ({window.broken_by})." if window.broken_by else "."
    figure = f"{plural(math.floor(window.days), 'day')}, {'observed live' if window.is_observed else 'back-tested'}"
    is_met = short <= 0 and bool(window.heads) and not window.unreplayed
    return _criterion("Window", f"{plural(needs.min_warn_days, 'day')} in a row", is_met, False, step, figure)


def _false_positives(rate: Rate, basis: Basis, needs: Promotion, task_count: int) -> Criterion:
    limit, by_bound = needs.max_false_positive_rate, needs.judge_on == "bound"
    figure = rate.upper if by_bound else rate.share
    is_disproved = rate.lower is not None and rate.lower > limit
    wanted = max((size_needed(rate.count, limit) or 0) if by_bound else math.floor(rate.count / (limit or 1)) + 1, 1)
    short = wanted - rate.of
    if is_disproved:
        step = "Read the false alarms, and try another policy with `gatelab compare`."
    elif basis.kind == "hand-picked" and basis.has_sample:
        step = f"Label the {plural(basis.unlabelled, 'task')} left in the sample with `gatelab review`."
    elif short <= 0:
        step = f"These labels were hand-picked. Label a random sample with `gatelab review --sample {wanted}`."
    elif basis.kind == "every-task" or task_count < wanted:
        step = f"Label {plural(short, 'more task')} that prove good and pass; replay more history to have enough."
    else:
        size = len(basis.heads) + short if basis.kind == "sample" else wanted
        step = f"Label {plural(short, 'more task')} that prove good and pass: `gatelab review --sample {size}`."
    is_met = figure is not None and figure < limit and basis.kind != "hand-picked"
    needs_text = f"{'upper bound' if by_bound else 'estimate'} under {percent(limit)}"
    return _criterion("False-positive rate", needs_text, is_met, is_disproved, step, rate)


def _critical_misses(evaluation: Evaluation) -> Criterion:
    """Over all history: a miss outside the window is still a miss of this policy."""
    misses = rates.critical_misses(evaluation.tasks)
    has_labels = evaluation.tasks["label"].is_not_null().any()
    step = f"The gate let {', '.join(head[:7] for head in misses[:5])} through; tighten the policy." * bool(misses)
    figure = str(len(misses)) if has_labels else "no data"
    return _criterion("Critical misses", "none", has_labels, bool(misses), step, figure)


def _detection(evaluation: Evaluation, fault: Fault) -> Criterion:
    needs = evaluation.policy.promotion
    rate, task_count = rates.detection_rate(evaluation.trials, fault)
    is_high = rate.share is not None and rate.share >= needs.min_detection_rate
    short = needs.min_tasks_per_fault - task_count
    is_disproved = rate.upper is not None and rate.upper < needs.min_detection_rate
    if rate.share is not None and not is_high:
        step = f"Read the {fault} trials that were not caught."
    else:
        step = "Run `gatelab inject`" + (" after replaying more tasks that pass." if task_count else ".")
    needs_text = f"{percent(needs.min_detection_rate)}, on {plural(needs.min_tasks_per_fault, 'task')}"
    criterion = _criterion(f"Caught: {fault}", needs_text, is_high and short <= 0, is_disproved, step, rate, True)
    return structs.replace(criterion, figure=f"on {plural(task_count, 'task')}" * bool(task_count))


def _at_most(name: str, rate: Rate, limit: float) -> Criterion:
    is_met = rate.share is not None and rate.share <= limit
    step = "Replay more tasks." if rate.share is None else f"Read why tasks are {name.lower()}, and remove the causes."
    return _criterion(name, f"at most {percent(limit)}", is_met, (rate.lower or 0) > limit, step, rate)


def _among(tasks: pl.DataFrame, heads: Sequence[str]) -> pl.DataFrame:
    return tasks.filter(pl.col("head").is_in(list(heads)))
