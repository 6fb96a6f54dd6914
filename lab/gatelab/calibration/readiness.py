"""Whether the gate is ready to block, and what is missing."""

import math
from collections.abc import Iterable
from datetime import date
from enum import StrEnum

import polars as pl
from msgspec import Struct

from gatelab.calibration import rates
from gatelab.calibration.bounds import Rate
from gatelab.calibration.evaluation import Evaluation
from gatelab.calibration.sampling import Basis, basis_of
from gatelab.calibration.sequential import labels_needed, tasks_needed
from gatelab.calibration.window import Window, back_tested
from gatelab.model.outcomes import Code, Verdict
from gatelab.model.promotion import Promotion
from gatelab.model.records import Fault
from gatelab.model.wording import percent, plural

_MISSES_NAMED = 5


class Readiness(StrEnum):
    READY = "ready"
    NOT_READY = "not-ready"  # a critical miss or a bound proves that a criterion fails
    NOT_ENOUGH_EVIDENCE = "not-enough-evidence"


class Topic(StrEnum):
    SAMPLE = "sample"
    WINDOW = "window"
    FALSE_POSITIVES = "false-positives"
    CRITICAL_MISSES = "critical-misses"
    DETECTION = "detection"
    COVERAGE = "coverage"  # how many tasks the gate leaves undecided


class Criterion(Struct, frozen=True, rename="camel"):
    name: str
    topic: Topic
    needs: str
    status: Readiness
    figure: str = ""  # in place of a rate, or after it
    rate: Rate | None = None
    higher_is_better: bool = False
    next_step: str = ""
    calls_for_tuning: bool = False  # more evidence is unlikely to meet it
    fault: Fault | None = None
    verdict: Verdict | None = None  # of the tasks that it counts
    heads: tuple[str, ...] = ()  # the false positives or critical misses that it counts

    @property
    def shows_lower_bound(self) -> bool:
        """The bound that matters is the one that could meet it, or the one that has disproved it."""
        return self.higher_is_better != (self.status is Readiness.NOT_READY)


class WindowReadiness(Struct, frozen=True, rename="camel"):
    readiness: Readiness
    start: date | None
    days: int
    tasks: int
    label_basis: str
    criteria: list[Criterion]

    def unmet(self, *topics: Topic) -> list[Criterion]:
        return [c for c in self.criteria if c.status is not Readiness.READY and (c.topic in topics or not topics)]

    @property
    def failures(self) -> list[str]:
        return [criterion.name for criterion in self.criteria if criterion.status is Readiness.NOT_READY]

    @property
    def false_positive_rate(self) -> Rate:
        return next(each.rate for each in self.criteria if each.rate and each.topic is Topic.FALSE_POSITIVES)


def _overall(criteria: Iterable[Criterion]) -> Readiness:
    statuses = {criterion.status for criterion in criteria}
    order = (Readiness.NOT_READY, Readiness.NOT_ENOUGH_EVIDENCE)
    return next((status for status in order if status in statuses), Readiness.READY)


def readiness_on(evaluation: Evaluation, window: Window, basis: Basis, code: Code | None = None) -> WindowReadiness:
    """For the whole gate, or for blocking on one code alone."""
    needs, tasks = evaluation.policy.promotion, rates.among(evaluation.tasks, window.heads)
    faults = [fault for fault in Fault if fault.is_required and code in (None, fault.code)]
    criteria = [
        _days(window, needs),
        _false_positives(basis, needs, window.is_observed, code),
        _critical_misses(evaluation),
        *(_detection(evaluation, fault) for fault in sorted(faults, key=lambda fault: fault.is_bookkeeping)),
        _at_most("Unmeasured", tasks, Verdict.UNMEASURED, needs.max_unmeasured_rate),
        _at_most("Sent to review", tasks, Verdict.REVIEW, needs.max_review_rate),
    ]
    start = window.start.date() if window.start else None
    return WindowReadiness(_overall(criteria), start, math.floor(window.days), len(window.heads), basis.kind, criteria)


def criterion_to_warn(evaluation: Evaluation) -> Criterion:
    history, needs = evaluation.history, evaluation.policy.promotion
    if basis_of(evaluation, back_tested(history)).kind == "every-task":
        compared = evaluation.tasks.filter(pl.col("label").is_not_null()).height
    else:
        compared = sum(history.is_labelled_since_drawn(task, needs.label_sources) for task in history.tasks)
    missing, unreplayed = needs.min_tasks_for_warn - compared, needs.min_tasks_for_warn - len(history.tasks)
    step = f"Label {plural(missing, 'more sampled task')} with `gatelab review`." if missing > 0 else ""
    if unreplayed > 0:
        step = f"Replay {plural(unreplayed, 'more task')}. {step}"
    wanted, figure = plural(needs.min_tasks_for_warn, "task"), plural(compared, "task")
    return Criterion("Sampled and labelled", Topic.SAMPLE, wanted, _status(missing <= 0), figure, next_step=step)


def _status(is_met: bool, is_disproved: bool = False) -> Readiness:
    return Readiness.NOT_READY if is_disproved else Readiness.READY if is_met else Readiness.NOT_ENOUGH_EVIDENCE


def _days(window: Window, needs: Promotion) -> Criterion:
    short = math.ceil(needs.min_warn_days - window.days)
    is_met = short <= 0 and bool(window.heads) and not window.unreplayed
    if is_met:
        step = ""
    elif not window.is_observed:
        step = f"Replay {plural(short, 'more day')} of history, with `gatelab replay --since`."
    elif window.unreplayed:
        lacking = plural(window.unreplayed, "merged task")
        step = f"Run `gatelab replay --since {window.start:%Y-%m-%d}`: the store lacks {lacking}."
    else:
        step = f"Run `gatelab check` in warn mode on every merge for {plural(max(short, 1), 'more day')}"
        step += f" ({window.broken_by})." if window.broken_by else "."
    figure = f"{plural(math.floor(window.days), 'day')}, {'observed live' if window.is_observed else 'back-tested'}"
    wanted = f"{plural(needs.min_warn_days, 'day')} in a row"
    return Criterion("Window", Topic.WINDOW, wanted, _status(is_met), figure, next_step=step)


def _false_positives(basis: Basis, needs: Promotion, is_live: bool, code: Code | None) -> Criterion:
    rate, limit, by_bound = basis.false_positive_rate(code), needs.max_false_positive_rate, needs.judge_on == "bound"
    figure, is_complete = rate.upper if by_bound else rate.share, basis.kind != "hand-picked"
    status = _status(is_complete and figure is not None and figure < limit, (rate.lower or 0) > limit)
    is_too_high = status is Readiness.NOT_READY or (is_complete and rate.count > 0 and (rate.share or 0) >= limit)
    if status is Readiness.READY or code:
        step = ""
    elif is_too_high:
        step = "Read the false positives, and let `gatelab tune` look for a policy with fewer."
    else:
        step = _evidence_wanted(basis, needs, is_live)
    remarks = {"every-task": "", "sample": "estimated from a draw", "hand-picked": "labels incomplete"}
    return Criterion(
        "False-positive rate",
        Topic.FALSE_POSITIVES,
        f"{'upper bound' if by_bound else 'estimate'} under {percent(limit)}",
        status,
        remarks[basis.kind] if rate.of else "",
        rate,
        next_step=step,
        calls_for_tuning=is_too_high,
        heads=tuple(basis.tasks.filter(rates.IS_GOOD, rates.is_alarm(code))["head"]),
    )


def _evidence_wanted(basis: Basis, needs: Promotion, is_live: bool) -> str:
    tally = basis.tally()
    if basis.waiting and basis.is_covered:
        return f"Label {plural(len(basis.waiting), 'more task')} with `gatelab review`."
    if basis.kind == "hand-picked":
        return "Label the flagged and held tasks, and a random draw of the passes, with `gatelab review`."
    if labels := labels_needed(tally, needs.max_false_positive_rate):
        return f"Label {plural(labels, 'more task')} with `gatelab review`, which will draw them."
    more = tasks_needed(tally, tally, basis.tasks.height, needs)
    wanted = f"about {plural(more, 'more measured task')}" if more else "more measured tasks"
    return f"The bound needs {wanted}: {'stay in warn mode' if is_live else 'replay more history'}, then label again."


def _critical_misses(evaluation: Evaluation) -> Criterion:
    """Over all history: a miss outside the window is still a miss of this policy."""
    misses, has_labels = rates.critical_misses(evaluation.tasks), evaluation.tasks["label"].is_not_null().any()
    if misses:
        rest = f" and {len(misses) - _MISSES_NAMED} more" if len(misses) > _MISSES_NAMED else ""
        step = (
            f"The gate let {', '.join(head[:7] for head in misses[:_MISSES_NAMED])}{rest} through; tighten the policy."
        )
    else:
        step = "" if has_labels else "Label tasks with `gatelab review`."
    return Criterion(
        "Critical misses",
        Topic.CRITICAL_MISSES,
        "none",
        _status(has_labels, bool(misses)),
        str(len(misses)) if has_labels else "no data",
        next_step=step,
        calls_for_tuning=bool(misses),
        heads=tuple(misses),
    )


def _detection(evaluation: Evaluation, fault: Fault) -> Criterion:
    needs, rate = evaluation.policy.promotion, rates.detection_rate(evaluation.trials, [fault])
    is_high = rate.share is not None and rate.share >= needs.min_detection_rate
    is_disproved = rate.upper is not None and rate.upper < needs.min_detection_rate
    status = _status(is_high and (rate.tasks or 0) >= needs.min_tasks_per_fault, is_disproved)
    if status is Readiness.READY:
        step = ""
    elif rate.of and not is_high:
        step = f"Read the {fault} trials that were not caught."
    elif evaluation.trials.is_empty():
        step = "No fault has been tried yet; run `gatelab inject`."
    else:
        step = f"Run `gatelab inject` on more history: each fault needs {plural(needs.min_tasks_per_fault, 'task')}."
    wanted = f"{percent(needs.min_detection_rate)}, on {plural(needs.min_tasks_per_fault, 'task')}"
    return Criterion(f"Caught: {fault}", Topic.DETECTION, wanted, status, "", rate, True, step, fault=fault)


def _at_most(name: str, tasks: pl.DataFrame, verdict: Verdict, limit: float) -> Criterion:
    rate = rates.verdict_rate(tasks, verdict)
    is_high = (rate.share or 0) > limit
    if is_high:
        step = f"Read why tasks are {name.lower()}, and remove the causes."
    else:
        step = "" if rate.of else "Replay more tasks."
    return Criterion(
        name,
        Topic.COVERAGE,
        f"at most {percent(limit)}",
        _status(rate.of > 0 and not is_high, (rate.lower or 0) > limit),
        rate=rate,
        next_step=step,
        calls_for_tuning=is_high and verdict is Verdict.REVIEW,
        verdict=verdict,
    )
