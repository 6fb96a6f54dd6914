"""The whole way from a first replay to `block`, and when its end can be reached at the repository's pace."""

import math
from datetime import date, datetime, timedelta

from msgspec import Struct

from gatelab.calibration.evaluation import Evaluation
from gatelab.calibration.readiness import Criterion, Readiness, Topic, WindowReadiness
from gatelab.calibration.sampling import Basis
from gatelab.calibration.sequential import tasks_needed
from gatelab.model.outcomes import Mode
from gatelab.model.wording import percent, plural

_PACE_IS_OVER = timedelta(days=90)


class Step(Struct, frozen=True, rename="camel"):
    title: str
    commands: tuple[str, ...]
    is_done: bool
    detail: str = ""  # what is missing


class Forecast(Struct, frozen=True, rename="camel"):
    ready_on: date | None  # None: waiting will not get there, or the pace is unknown
    text: str
    tasks_per_week: float | None = None  # measured and not skipped
    tasks_needed: int | None = None  # more of those, merged in warn mode


def route(evaluation: Evaluation, to_warn: Criterion, back_test: WindowReadiness, live: WindowReadiness) -> list[Step]:
    mode, needs = evaluation.policy.mode, evaluation.policy.promotion
    has_begun = mode is not Mode.SHADOW
    judged = live if live.tasks else back_test
    faults = live.unmet(Topic.DETECTION)
    errors = [each for each in _over_limit(judged) if each.calls_for_tuning]
    waiting = live.unmet(Topic.WINDOW)
    labels = live.unmet(Topic.FALSE_POSITIVES, Topic.CRITICAL_MISSES, Topic.COVERAGE)
    short = needs.min_tasks_for_warn - len(evaluation.history.tasks)
    is_labelled = has_begun or to_warn.status is Readiness.READY
    gather = ("gatelab import --github", f"gatelab replay --since {live.start or 'DATE'}")
    unmeasured = [each for each in _over_limit(judged) if not each.calls_for_tuning]
    too_few = f"Replay at least {plural(short, 'more task')}." if short > 0 and not has_begun else ""
    replay = f"gatelab replay --last {max(100, needs.min_tasks_for_warn)}"
    return [
        Step(
            "Replay history",
            ("gatelab doctor", replay) if unmeasured else (replay,),
            not unmeasured and not too_few,
            _advice(unmeasured) or too_few,
        ),
        Step("Inject faults", ("gatelab inject",), not faults, _advice(faults)),
        Step("Label a sample of history", ("gatelab review",), is_labelled, "" if is_labelled else to_warn.next_step),
        Step(
            "Tune the policy, if it errs too often",
            ("gatelab tune --out gatelab-policy.toml",),
            is_labelled and not errors,
            _advice(errors),
        ),
        Step(
            "Add the gate to CI, in warn mode",
            ("gatelab init", "gatelab promote"),
            has_begun,
            "`gatelab promote` can move the gate to warn." if is_labelled and not has_begun else "",
        ),
        Step(
            f"Gather {plural(needs.min_warn_days, 'day')} of live verdicts",
            gather,
            not waiting,
            _advice(waiting) if has_begun else "",
        ),
        Step(
            "Label the tasks of those days",
            ("gatelab review",),
            not labels and not waiting,
            _advice([each for each in labels if each not in _over_limit(live)]) if live.tasks else "",
        ),
        Step(
            "Promote to block",
            ("gatelab promote",),
            mode is Mode.BLOCK,
            "`gatelab promote` can move the gate to block." if mode is Mode.WARN and not live.unmet() else "",
        ),
    ]


def forecast(
    evaluation: Evaluation,
    past: Basis,
    current: Basis,
    back_test: WindowReadiness,
    live: WindowReadiness,
    now: datetime,
) -> Forecast:
    """Supposes that the tasks to come are like those replayed, and that they are labelled at once."""
    needs, tasks = evaluation.policy.promotion, past.tasks
    if live.readiness is Readiness.READY:
        return Forecast(now.date(), "Every criterion is met today.")
    if live.failures:
        return Forecast(None, f"Waiting will not make this policy ready, because of: {'; '.join(live.failures)}.")
    last = evaluation.history.tasks[-1].merged_at
    start = max(evaluation.history.tasks[0].merged_at, last - _PACE_IS_OVER)
    days, recent = (last - start) / timedelta(days=1), int((tasks["merged_at"] > start).sum())
    if days < 1 or not recent:
        return Forecast(None, "No date can be forecast: the replayed history is too short to show a pace.")
    weekly = round(7 * recent / days, 1)
    model = current if current.tally().false_alarms else past
    tally = model.tally()
    more = tasks_needed(current.tally(), tally, model.tasks.height, needs)
    if more is None:
        share = percent(tally.false_alarms / (tally.good_tasks or 1))
        text = f"Waiting is unlikely to make this policy ready: it has stopped about {share} of good tasks."
        return Forecast(None, f"{text} Tune it first.", weekly)
    if noisy := [each.name for each in _over_limit(live if live.tasks else back_test)]:
        return Forecast(None, f"No date can be forecast while this is over its limit: {'; '.join(noisy)}.", weekly)
    ready_on = now.date() + timedelta(days=math.ceil(max(more * days / recent, needs.min_warn_days - live.days, 0)))
    conditions = "warn mode starts today and " if evaluation.policy.mode is Mode.SHADOW else ""
    wanted = f"needs about {plural(more, 'more task')} in warn mode" if more else "has enough tasks"
    text = (
        f"At {weekly:g} measured tasks a week, the gate can be ready on {ready_on}, if {conditions}the other criteria "
        f"hold. The false-positive rate {wanted}."
    )
    if past.waiting:
        text += " Any unlabelled alert that proves wrong will put the date back."
    return Forecast(ready_on, text, weekly, more)


def _over_limit(window: WindowReadiness) -> list[Criterion]:
    """Those that more of the same evidence would not meet."""
    return [each for each in window.unmet() if each.calls_for_tuning or (each.verdict and each.rate and each.rate.of)]


def _advice(criteria: list[Criterion]) -> str:
    return " ".join(dict.fromkeys(each.next_step for each in criteria))
