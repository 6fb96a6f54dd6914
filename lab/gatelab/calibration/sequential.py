"""A bound on the false-positive rate that holds however often a team looks at it.

Imagine betting against a supposed rate, at stakes that would be fair if it were true: every good task that the gate
leaves alone wins, and every false alarm loses. Ville's inequality gives a fair game a chance of at most 1 in 20 of ever
reaching 20 times its stake, whenever it is stopped. So a rate against which the bets have won that much is ruled out.

Most passes have no label, so the share of them that is good is unknown. The labels of the random draw are a second fair
bet, against each value of that share, and a rate is ruled out only if it is ruled out for every value.
"""

from bisect import bisect_left

import numpy as np
from msgspec import Struct, structs

from gatelab.calibration.bounds import CONFIDENCE
from gatelab.model.promotion import Promotion

# The stake is split between bets that keep these parts of their money at a false alarm. The one that keeps nothing gets
# as much as it needs to win on 59 clean tasks, as a single look would.
_KEPT = np.array([1e-300, 0.15, 0.3, 0.5, 0.7, 0.85])[:, None, None]
_STAKES = np.array([0.96, 0.013, 0.014, 0.008, 0.003, 0.002])[:, None, None]
_PASSES_PER_LABEL = np.array([0, 1, 3, 5, 10])[None, :, None]  # and evenly between these weights for a drawn label
_GOOD_SHARES = np.linspace(0, 1, 401)[None, None, :]
LEAST_DRAWN = 20  # passes; with fewer labels, the bound needs many more tasks
_WAITS: list[int] = [*range(300), *range(300, 5001, 20)]  # numbers of tasks that a forecast tries
_STEPS = 100_000  # in which a bound is found


class Tally(Struct, frozen=True):
    """The measured tasks of a window. Those that were flagged or held all have labels; passes may not."""

    false_alarms: float
    harmless_alerts: float  # good tasks whose findings would not have blocked them
    passes: float
    drawn_good: float  # of the passes
    drawn_other: float

    @property
    def good_share(self) -> float:
        """Of the passes."""
        drawn = self.drawn_good + self.drawn_other
        return self.drawn_good / drawn if drawn else 1

    @property
    def good_tasks(self) -> float:
        """An estimate, unless every pass was drawn."""
        return self.false_alarms + self.harmless_alerts + self.passes * self.good_share


def rules_out(tally: Tally, rate: float) -> bool:
    """Whether the false-positive rate is shown to be under this one."""
    win = rate / max(1 - rate, 1 / _STEPS) * (1 - _KEPT)
    label_win = (1 + win) ** _PASSES_PER_LABEL
    log_money = (
        np.log(_STAKES / _PASSES_PER_LABEL.size)
        + tally.false_alarms * np.log(_KEPT)
        + tally.harmless_alerts * np.log1p(win)
        + tally.passes * np.log1p(win * _GOOD_SHARES)
        + tally.drawn_good * np.log(label_win)
        - (tally.drawn_good + tally.drawn_other) * np.log1p((label_win - 1) * _GOOD_SHARES)
    )
    money = np.exp(log_money.clip(-50, 50)).sum(axis=(0, 1))
    return bool(money.min() >= 1 / (1 - CONFIDENCE))


def upper_bound(tally: Tally) -> float:
    return bisect_left(range(_STEPS), True, key=lambda step: rules_out(tally, step / _STEPS)) / _STEPS


def labels_needed(tally: Tally, limit: float) -> int | None:
    """How many more passes must be drawn, if they prove like the others. None if even all of them would not do."""
    drawn = round(tally.drawn_good + tally.drawn_other)
    left = round(tally.passes) - drawn
    tried = [*(more for more in _WAITS if more < left), left]
    return next((more for more in tried if rules_out(_with_drawn(tally, drawn + more, tally.good_share), limit)), None)


def tasks_needed(tally: Tally, model: Tally, model_tasks: int, needs: Promotion) -> int | None:
    """How many more tasks a window needs, if they are like the model's. None if no likely number would do."""
    limit = needs.max_false_positive_rate
    if model.false_alarms >= limit * model.good_tasks:
        return None
    for more in _WAITS:
        scale = more / model_tasks
        grown = structs.replace(
            tally,
            false_alarms=tally.false_alarms + round(model.false_alarms * scale),
            harmless_alerts=tally.harmless_alerts + model.harmless_alerts * scale,
            passes=tally.passes + model.passes * scale,
        )
        drawn = max(tally.drawn_good + tally.drawn_other, min(LEAST_DRAWN, grown.passes), grown.passes / 3)
        grown = _with_drawn(grown, drawn, model.good_share)
        if rules_out(grown, limit) if needs.judge_on == "bound" else grown.false_alarms < limit * grown.good_tasks:
            return more
    return None


def _with_drawn(tally: Tally, drawn: float, good_share: float) -> Tally:
    return structs.replace(tally, drawn_good=drawn * good_share, drawn_other=drawn * (1 - good_share))
