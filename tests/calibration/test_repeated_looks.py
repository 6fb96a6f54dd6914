"""A team that looks again and again is told `ready` at a true rate of 5% in at most one run of twenty."""

from functools import cache
from itertools import count
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatelab.calibration.bounds import rate
from gatelab.calibration.sequential import Tally, labels_needed, rules_out, upper_bound

LIMIT = 0.05


@cache
def is_ready(*counts):
    tally = Tally(*counts)
    return tally.false_alarms < LIMIT * tally.good_tasks and rules_out(tally, LIMIT)


def with_every_label(false_alarms, clean):
    return is_ready(false_alarms, 0, clean, clean, 0)


def by_a_single_look(false_alarms, clean):
    return rate(false_alarms, false_alarms + clean).upper < LIMIT


def chance_of_ready(test, tasks):
    """Exactly, with a look after every task."""
    chances, stopped = {0: 1.0}, 0
    for seen in range(1, tasks + 1):
        chances = {k: chances.get(k, 0) * (1 - LIMIT) + chances.get(k - 1, 0) * LIMIT for k in range(len(chances) + 1)}
        for false_alarms in count():
            if not test(false_alarms, seen - false_alarms):
                break
            stopped, chances[false_alarms] = stopped + chances[false_alarms], 0
    return stopped


def test_the_exact_chance_of_a_false_ready():
    assert chance_of_ready(by_a_single_look, 500) == pytest.approx(0.18, abs=0.01)
    assert 0.048 < chance_of_ready(with_every_label, 1000) <= 0.05


def team_gets_ready(random, true_rate, good_share, tasks):
    """It labels every flagged task and a quarter of the passes. When nearly there, it labels on, looking as it goes."""
    false_alarms, labelled, unlabelled = 0, [], []
    for _ in range(tasks // 20):
        for _ in range(20):
            is_good = random.random() < good_share
            if is_good and random.random() < true_rate:
                false_alarms += 1
            else:
                (labelled if random.random() < 0.25 else unlabelled).append(is_good)
        passes = len(labelled) + len(unlabelled)
        while with_every_label(false_alarms, passes):
            if is_ready(false_alarms, 0, passes, sum(labelled), len(labelled) - sum(labelled)):
                return True
            if not unlabelled:
                break
            labelled, unlabelled = labelled + unlabelled[:5], unlabelled[5:]
    return False


@pytest.mark.parametrize("good_share", [0.95, 0.8, 0.5])
def test_a_simulated_team_that_samples_and_keeps_looking(good_share):
    random, runs = Random(0), 2000
    assert sum(team_gets_ready(random, LIMIT, good_share, 500) for _ in range(runs)) <= 0.05 * runs


def test_a_good_gate_does_get_ready():
    random = Random(0)
    assert sum(team_gets_ready(random, 0.01, 0.9, 500) for _ in range(100)) >= 85


def test_a_third_of_the_labels_is_enough():
    assert labels_needed(Tally(0, 0, 60, 0, 0), LIMIT) <= 59 / 3
    assert labels_needed(Tally(0, 0, 58, 0, 0), LIMIT) is None
    assert upper_bound(Tally(0, 0, 30, 30, 0)) == pytest.approx(0.095, abs=1e-3)


@given(st.integers(0, 8), st.integers(1, 400), st.floats(0, 1), st.floats(0, 1))
def test_the_bound_is_above_the_estimate_and_a_false_alarm_never_lowers_it(false_alarms, passes, drawn, good):
    labels = round(passes * drawn * good), round(passes * drawn * (1 - good))
    tally = Tally(false_alarms, 0, passes, *labels)
    assert (
        false_alarms / (tally.good_tasks or 1)
        <= upper_bound(tally)
        <= upper_bound(Tally(false_alarms + 1, 0, passes, *labels))
    )
