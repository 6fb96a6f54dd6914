"""Which labelled tasks a rate may rest on. Hand-picked labels, and labelling until the bound passes, bias it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

import polars as pl
from msgspec import Struct

from gatelab.calibration.evaluation import Evaluation
from gatelab.calibration.rates import IS_JUDGED
from gatelab.model.digest import digest
from gatelab.model.records import Sample


class Basis(Struct, frozen=True, rename="camel"):
    kind: Literal["every-task", "sample", "hand-picked"]
    heads: tuple[str, ...]
    unlabelled: int  # of the sample, or else of the window
    has_sample: bool
    earlier_draws: int


def draw(population: Sequence[str], size: int, seed: int, at: datetime) -> Sample:
    """A larger draw with the same seed holds the smaller one."""
    ranked = sorted(population, key=lambda head: digest(seed, head))
    return Sample(seed, size, tuple(ranked[:size]), tuple(population), at)


def basis_of(evaluation: Evaluation, window: Sequence[str]) -> Basis:
    history, sources = evaluation.history, evaluation.policy.promotion.label_sources
    tasks = evaluation.tasks.filter(pl.col("head").is_in(list(window)))
    unlabelled = tasks.filter(IS_JUDGED, pl.col("label").is_null()).height
    draws, members = len(history.samples), set(window)
    # A draw from a larger set of tasks is still a random sample of those in the window.
    sample = history.samples[-1] if draws and members <= set(history.samples[-1].population) else None
    if not unlabelled:
        return Basis("every-task", tuple(window), 0, sample is not None, draws)
    if sample is None:
        return Basis("hand-picked", tuple(window), unlabelled, False, draws)
    chosen = members.intersection(sample.heads)
    drawn = [task for task in history.tasks if task.head in chosen]
    waiting = sum(not history.is_labelled_since_drawn(task, sources) for task in drawn)
    if waiting:
        return Basis("hand-picked", tuple(window), waiting, True, draws - 1)
    return Basis("sample", tuple(task.head for task in drawn), 0, True, draws - 1)
