"""Which tasks need a label, and what the labels so far can show.

Only a task that was flagged or held can be a false alarm, so all of those need one. The passes only make up the
denominator, so a random draw of them is enough. Hand-picked passes would bias it.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

import polars as pl
from msgspec import Struct, structs

from gatelab.calibration import rates
from gatelab.calibration.bounds import Rate, rate
from gatelab.calibration.evaluation import Evaluation
from gatelab.calibration.sequential import LEAST_DRAWN, Tally, labels_needed, upper_bound
from gatelab.calibration.window import Window
from gatelab.model.digest import digest
from gatelab.model.outcomes import Code, Verdict
from gatelab.model.records import Sample

DEFAULT_SAMPLE_SIZE = 30
_IS_PASS = pl.col("verdict") == Verdict.PASS.value


class Basis(Struct, frozen=True):
    """What a window's false-positive rate rests on."""

    kind: Literal["every-task", "sample", "hand-picked"]
    tasks: pl.DataFrame  # measured and not skipped
    drawn: list[str]  # passes whose labels stand for the rest
    waiting: list[str]  # for a label
    is_covered: bool  # each pass has had its chance to be drawn

    def tally(self, code: Code | None = None) -> Tally:
        good_alerts = self.tasks.filter(~_IS_PASS, rates.IS_GOOD)
        false_alarms = good_alerts.filter(rates.is_alarm(code)).height
        drawn_good = rates.among(self.tasks, self.drawn).filter(rates.IS_GOOD).height
        passes = self.tasks.filter(_IS_PASS).height
        return Tally(false_alarms, good_alerts.height - false_alarms, passes, drawn_good, len(self.drawn) - drawn_good)

    def false_positive_rate(self, code: Code | None) -> Rate:
        """Its upper bound survives repeated looks, and waits until the labels are complete."""
        tally = self.tally(code)
        count = round(tally.false_alarms)
        if self.kind == "hand-picked":
            found = rates.false_positive_rate(self.tasks, code=code)
        else:
            found = rate(count, round(tally.good_tasks))
        # The lower bound takes every unlabelled task for a good one, so that no later label can undo it.
        may_be_good = self.tasks.filter(rates.IS_GOOD | pl.col("label").is_null()).height
        upper = upper_bound(tally) if found.of and self.kind != "hand-picked" else None
        return structs.replace(found, lower=rate(count, may_be_good).lower if found.of else None, upper=upper)


def basis_of(evaluation: Evaluation, window: Window) -> Basis:
    history, sources = evaluation.history, evaluation.policy.promotion.label_sources
    tasks = rates.among(evaluation.tasks, window.heads).filter(rates.IS_JUDGED)
    passes, unlabelled = tasks.filter(_IS_PASS)["head"].to_list(), tasks.filter(pl.col("label").is_null())
    if unlabelled.is_empty():
        return Basis("every-task", tasks, passes, [], True)
    drawn = [head for head in passes if history.is_labelled_since_drawn(history.by_head[head], sources)]
    waiting = unlabelled.filter(~_IS_PASS)["head"].to_list()
    waiting += sorted({head for head in passes if history.is_in_newest_draw.get(head)}.difference(drawn))
    is_covered = all(head in history.is_in_newest_draw for head in passes)
    is_complete = is_covered and not waiting and bool(drawn)
    return Basis("sample" if is_complete else "hand-picked", tasks, drawn, waiting, is_covered)


def draw(population: Sequence[str], size: int, seed: int, at: datetime) -> Sample:
    """A larger draw with the same seed holds the smaller one."""
    return Sample(seed, size, tuple(_shuffled(population, seed)[:size]), tuple(population), at)


def next_draw(evaluation: Evaluation, window: Window, size: int | None, seed: int | None, at: datetime) -> Sample:
    """The newest draw, unless another is called for. With no size given, it holds the passes that the rate needs."""
    history, needs = evaluation.history, evaluation.policy.promotion
    last, basis = history.samples[-1] if history.samples else None, basis_of(evaluation, window)
    seed = seed if seed is not None else last.seed if last else 0
    usual = max(DEFAULT_SAMPLE_SIZE, needs.min_tasks_for_warn)
    if size is None and last and last.size < usual and not set(last.heads).isdisjoint(basis.waiting):
        size = last.size  # a small batch is finished first
    sample = draw(window.heads, size or max(usual, last.size if last else 0), seed, at)
    if size is None:
        passes = _shuffled(basis.tasks.filter(_IS_PASS)["head"].to_list(), seed)
        more = labels_needed(basis.tally(), needs.max_false_positive_rate) if basis.kind == "sample" else None
        unused = [head for head in passes if head not in set(basis.drawn)]
        # The step to warn is behind a live window, so there only the passes matter.
        heads = [] if window.is_observed and sample.size == usual else list(sample.heads)
        heads += passes[:LEAST_DRAWN] + unused[: more or 0]
        if last and (last.seed, last.population) == (seed, window.heads):
            heads += last.heads
        sample = structs.replace(sample, heads=tuple(_shuffled(list(set(heads)), seed)))
    return last if last and structs.replace(sample, at=last.at) == last else sample


def alerts_in(evaluation: Evaluation, window: Window) -> list[str]:
    """The tasks that were flagged or held, newest first."""
    return rates.among(evaluation.tasks, window.heads).filter(rates.IS_JUDGED, ~_IS_PASS)["head"].to_list()[::-1]


def _shuffled(heads: Sequence[str], seed: int) -> list[str]:
    return sorted(heads, key=lambda head: digest(seed, head))
