from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs
from scipy import stats

import generated as made
from gatelab.calibration.bounds import mean_over_tasks, paired_p_value, pooled_over_tasks, rate
from gatelab.calibration.comparison import compare
from gatelab.calibration.sampling import draw
from gatelab.calibration.summary import summarise
from gatelab.gate.enforcement import in_force
from gatelab.model.blocking import Blocking
from gatelab.model.claim import Risk
from gatelab.model.evidence import Failure
from gatelab.model.judgement import Waiver
from gatelab.model.outcomes import Code, Mode, Obstacle
from gatelab.model.policy import DEFAULT_POLICY, Policy
from gatelab.model.promotion import Promotion
from gatelab.model.wording import percent

WARN = Policy("v1", Mode.WARN)
TASKS = [made.evidence(number) for number in range(120)]
few = settings(max_examples=8)


def summary(tasks, policy=DEFAULT_POLICY, labels=None, unreplayed=(), **records):
    labels = [made.label(each) for each in tasks] if labels is None else labels
    return summarise(made.evaluation(tasks, policy, labels=labels, **records), unreplayed, tasks[-1].task.merged_at)


def flagged(number):
    return made.evidence(number, survivors=5)


@given(st.integers(1, 2000).flatmap(lambda of: st.tuples(st.integers(0, of), st.just(of))))
def test_bounds_equal_scipys(counts):
    found = rate(*counts)
    assert found.upper == pytest.approx(stats.binomtest(*counts, alternative="less").proportion_ci(0.95).high, abs=1e-9)
    assert found.lower == pytest.approx(
        stats.binomtest(*counts, alternative="greater").proportion_ci(0.95).low, abs=1e-9
    )


@given(st.integers(0, 60), st.integers(1, 60))
def test_the_paired_test_equals_scipys(lost, gained):
    assert paired_p_value(lost, gained) == pytest.approx(stats.binomtest(lost, lost + gained).pvalue)


def test_known_figures():
    assert rate(0, 30).upper == pytest.approx(0.095, abs=5e-4)
    assert rate(0, 0).upper is None
    assert pooled_over_tasks([(100, 100)] * 3).lower == mean_over_tasks([(5, 5)] * 3).lower == rate(3, 3).lower
    assert [percent(share) for share in (0, 1e-5, 0.9999, 1)] == ["0%", "0.1%", "99.9%", "100%"]


@pytest.mark.claim("READY-1@1")
@pytest.mark.parametrize(
    ("count", "readiness"), [(30, "not-enough-evidence"), (58, "not-enough-evidence"), (59, "ready")]
)
def test_it_takes_59_clean_tasks(count, readiness):
    assert summary(TASKS[:count]).readiness == readiness


def test_the_report_says_how_many_more():
    assert summary(TASKS[:30]).criteria[1].next_step.startswith("The bound needs about 29 more measured tasks")


def test_each_task_weighs_one_in_detection():
    found = mean_over_tasks([(5, 5)] * 18 + [(0, 1)] * 2)
    assert (found.count, found.of, found.tasks, found.share) == (90, 92, 20, 0.9)
    assert found.lower == rate(18, 20).lower


@few
@given(st.integers(30, 110), st.integers(0, 10))
def test_readiness_follows_the_bounds(good, false):
    found = summary([*TASKS[:good], *map(flagged, range(good, good + false))])
    bounds = rate(false, good + false)
    assert found.false_positive_rate == bounds
    repeated = found.back_test.false_positive_rate.upper
    assert repeated >= bounds.upper
    assert found.readiness == (
        "ready" if repeated <= 0.05 else "not-ready" if bounds.lower > 0.05 else "not-enough-evidence"
    )


def test_a_policy_may_choose_the_point_estimate():
    assert summary(TASKS[:30], Policy("point", promotion=Promotion(judge_on="estimate"))).readiness == "ready"


@pytest.mark.claim("READY-1@1")
@few
@given(st.integers(0, 69), st.sampled_from(["human", "history"]))
def test_one_critical_miss_stops_promotion(index, source):
    labels = [
        *map(made.label, TASKS[:70]),
        made.label(TASKS[index], "critical", source, made.START + timedelta(days=301)),
    ]
    found = summary(TASKS[:70], WARN, labels, live=[made.live(each, WARN) for each in TASKS[:70]])
    assert (found.readiness, found.critical_misses) == ("not-ready", 1)
    assert found.unmet_for_block


def test_model_labels_are_shown_apart_and_count_only_if_admitted():
    labels = [made.label(each, source="model") for each in TASKS[:59]]
    found = summary(TASKS[:59], labels=labels)
    assert (found.readiness, found.false_positive_rate.of, found.by_source["model"].false_positive_rate.of) == (
        "not-enough-evidence",
        0,
        59,
    )
    assert (
        summary(TASKS[:59], Policy("models", promotion=Promotion(label_sources=frozenset({"model"}))), labels).readiness
        == "ready"
    )


def test_only_a_sample_drawn_before_labelling_can_show_readiness():
    sample = draw([each.task.head for each in TASKS], 60, 1, made.START)
    labels = [made.label(each) for each in TASKS if each.task.head in sample.heads]
    assert summary(TASKS, labels=labels).readiness == "not-enough-evidence"
    assert (
        summary(TASKS, labels=labels, samples=[structs.replace(sample, at=labels[0].at + timedelta(1))]).readiness
        == "not-enough-evidence"
    )
    assert summary(TASKS, labels=labels[1:], samples=[sample]).readiness == "not-enough-evidence"
    found = summary(TASKS, labels=labels, samples=[draw(sample.population, 30, 1, made.START), sample])
    assert (found.readiness, found.label_basis, found.earlier_draws) == ("ready", "sample", 1)


def test_a_back_test_can_be_ready_and_only_an_observed_window_promotes():
    assert [each.name for each in summary(TASKS[:70], WARN).unmet_for_block][:1] == ["Window"]
    found = summary(TASKS[:70], WARN, live=[made.live(each, WARN) for each in TASKS[:70]])
    assert (found.window, found.unmet_for_block) == ("observed", [])
    assert found.notices == ["The mode was set to warn without `gatelab promote`."]


@pytest.mark.claim("READY-2@1")
@few
@given(st.integers(42, 69), st.sampled_from(["gap", "policy", "shadow", "unreplayed"]))
def test_a_gap_or_a_changed_policy_in_the_last_14_days_stops_promotion(index, kind):
    checks = [made.live(each, WARN) for each in TASKS[:70]]
    others = {
        "gap": [],
        "policy": [made.live(TASKS[index], Policy("v0", Mode.WARN))],
        "shadow": [made.live(TASKS[index], Policy("v1"))],
    }
    checks[index : index + 1] = others.get(kind, [checks[index]])
    found = summary(TASKS[:70], WARN, live=checks, unreplayed=[TASKS[index].task] * (kind == "unreplayed"))
    assert found.unmet_for_block[0].name == "Window"


@pytest.mark.claim("READY-3@1")
@given(st.floats(0, 400), st.floats(-5, 400))
def test_a_waiver_never_outlives_seven_days(written_days, age):
    waiver = Waiver("owner", "why", made.START, made.START + timedelta(written_days), Code.WEAK_ORACLE)
    at = made.START + timedelta(age)
    assert in_force(waiver, at) == (made.START <= at < waiver.expires and at - made.START < timedelta(7))


def test_each_fault_needs_twenty_tasks():
    assert summary(TASKS[:59], tried=19).readiness == "not-enough-evidence"


@pytest.mark.parametrize(("count", "readiness"), [(6, "ready"), (9, "not-enough-evidence"), (30, "not-ready")])
def test_too_many_unmeasured_tasks(count, readiness):
    broken = [structs.replace(each, failure=Failure(Obstacle.TESTS, "no")) for each in TASKS[59 : 59 + count]]
    assert summary([*TASKS[:59], *broken]).readiness == readiness


def test_flagged_tasks_all_need_a_label_and_stand_only_for_themselves():
    tasks = [*TASKS[:98], flagged(98), flagged(99)]
    sample = draw([each.task.head for each in tasks[:98]], 20, 0, made.START)
    labels = [made.label(each) for each in tasks if each.task.head in sample.heads]
    waiting = summary(tasks, labels=[*labels, made.label(tasks[98], "bad")], samples=[sample])
    assert waiting.readiness == "not-enough-evidence"
    assert waiting.criteria[1].next_step == "Label 1 more task with `gatelab review`."
    assert (
        summary(tasks, labels=[*labels, *(made.label(t, "bad") for t in tasks[98:])], samples=[sample]).readiness
        == "ready"
    )
    wrong = summary(tasks, labels=[*labels, *map(made.label, tasks[98:])], samples=[sample])
    assert (wrong.false_positive_rate.count, wrong.false_positive_rate.of) == (2, 100)
    assert wrong.criteria[1].heads == (tasks[98].task.head, tasks[99].task.head)


def test_labelling_the_flagged_tasks_first_proves_nothing_against_the_gate():
    tasks = [*TASKS[:97], *map(flagged, range(97, 100))]
    assert summary(tasks, labels=[made.label(each) for each in tasks[97:]]).readiness == "not-enough-evidence"


def test_a_back_test_is_never_headed_ready_and_its_next_step_is_warn():
    found = summary(TASKS[:70])
    assert (found.back_test.readiness, found.live.readiness) == ("ready", "not-enough-evidence")
    assert found.headline == "The back-test passes; blocking needs a live trial"
    assert found.next_steps == ["`gatelab promote` can move the gate to warn."]
    assert [step.is_done for step in found.route] == [True] * 4 + [False] * 4


def test_the_forecast_follows_the_pace_and_comes_true():
    checks = [made.live(each, WARN) for each in TASKS]
    early = summary(TASKS[:50], WARN, live=checks[40:50])
    assert (early.forecast.tasks_per_week, early.forecast.tasks_needed) == (14, 49)
    assert early.forecast.ready_on == early.as_of + timedelta(days=25)
    then = summary(TASKS[:100], WARN, live=checks[40:100])
    assert (then.headline, then.as_of) == ("Ready to block", early.forecast.ready_on)


def test_the_route_starts_with_the_doctor_while_too_many_tasks_are_unmeasured():
    found = summary([*TASKS[:59], *(structs.replace(t, failure=Failure(Obstacle.TESTS, "no")) for t in TASKS[59:68])])
    assert (found.route[0].is_done, found.route[0].commands[0], found.forecast.ready_on) == (
        False,
        "gatelab doctor",
        None,
    )


def test_no_date_is_forecast_for_a_gate_that_errs_too_often():
    found = summary([*TASKS[:47], *map(flagged, range(47, 50))])
    assert (found.forecast.ready_on, found.route[3].is_done) == (None, False)
    assert "6% of good tasks" in found.forecast.text


@pytest.mark.parametrize(("risk", "count"), [(Risk.NORMAL, 0), (Risk.HIGH, 1)])
def test_a_review_is_a_false_positive_only_where_it_would_block(risk, count):
    held = structs.replace(made.evidence(5, risk=risk), open_questions=("Why?",), has_high_risk_claims=True)
    assert summary([*TASKS[:5], held]).false_positive_rate.count == count


def test_readiness_by_code_and_a_policy_narrowed_to_the_ready_ones():
    tasks = [*TASKS[:60], *map(flagged, range(60, 75))]
    by_code = summary(tasks).by_code
    assert (by_code["WEAK_ORACLE"].readiness, by_code["UNJUSTIFIED_DIFF"].readiness) == ("not-ready", "ready")
    assert (
        summary(tasks, Policy("narrow", blocking=Blocking(codes=frozenset(Code) - {Code.WEAK_ORACLE}))).readiness
        == "ready"
    )


def test_comparison_weighs_false_alarms_against_true_findings_and_faults():
    tasks = [*TASKS[:3], *map(flagged, range(3, 10))]
    labels = [*map(made.label, tasks[:9]), made.label(tasks[9], "bad")]
    policies = DEFAULT_POLICY, Policy("off", disabled_checks=frozenset({Code.WEAK_ORACLE}))
    found = compare(*(made.evaluation(tasks, policy, labels=labels) for policy in policies))
    assert [(each.before, each.after) for each in found.changed] == [("flag", "pass")] * 7
    assert (found.false_alarms["human"].lost, found.true_findings["human"].lost, found.faults_caught.lost) == (6, 1, 3)
    assert found.false_alarms["human"].p_value == pytest.approx(2 / 2**6)
