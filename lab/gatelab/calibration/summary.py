"""The promotion report's figures. Every format is drawn from this one record."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime

import polars as pl
from msgspec import Struct

from gatelab.calibration import rates
from gatelab.calibration.bounds import Rate
from gatelab.calibration.evaluation import Evaluation
from gatelab.calibration.history import SOURCES
from gatelab.calibration.readiness import Criterion, Readiness, WindowReadiness, criterion_to_warn, readiness_on
from gatelab.calibration.route import Forecast, Step, forecast, route
from gatelab.calibration.sampling import basis_of
from gatelab.calibration.window import back_tested, observed
from gatelab.gate.enforcement import in_force
from gatelab.model.judgement import Waiver
from gatelab.model.outcomes import Code, Mode, Verdict
from gatelab.model.records import Fault
from gatelab.model.task import Task
from gatelab.model.tracing import SpecTracing
from gatelab.model.wording import plural


class CodeReadiness(Struct, frozen=True, rename="camel"):
    readiness: Readiness
    alerts: int
    false_positive_rate: Rate
    missing: list[str]


class SourceRates(Struct, frozen=True, rename="camel"):
    counts: bool  # towards readiness
    labelled_by: list[str]
    tasks: int
    false_positive_rate: Rate
    false_alarm_share: Rate
    critical_misses: list[str]
    false_positives: list[str]


class Detections(Struct, frozen=True, rename="camel"):
    by_kind: dict[str, Rate]  # never added up: bookkeeping would flatter the rest
    by_fault: dict[str, Rate]
    by_variant: dict[str, Rate]
    matrix: dict[str, dict[str, int]]
    controls: dict[str, Rate]  # that added a finding


class Summary(Struct, frozen=True, rename="camel", kw_only=True):
    schema: str = "gatelab-report.v1"
    policy_version: str
    policy_digest: str
    mode: Mode
    as_of: date
    headline: str
    why: str
    readiness: Readiness  # on the window named below
    critical_misses: int
    false_positive_rate: Rate
    window: str  # observed or back-tested
    label_basis: str
    earlier_draws: int
    criteria: list[Criterion]
    step_to_warn: Criterion
    unmet_for_block: list[Criterion]  # `promote` needs an observed window
    back_test: WindowReadiness
    live: WindowReadiness
    route: list[Step]
    forecast: Forecast
    next_steps: list[str]
    notices: list[str]
    by_code: dict[str, CodeReadiness]
    by_source: dict[str, SourceRates]
    verdicts: dict[str, int]
    alert_rate: Rate
    review_rate: Rate
    unmeasured_rate: Rate
    unmeasured_by_cause: dict[str, int]
    kill_rate: Rate
    kill_rates: dict[str, dict[str, Rate]]
    mutants_timed_out: int
    mutants_left_out: int
    mutants_not_sampled: int
    detections: Detections
    specs: list[SpecTracing]  # each as the newest task that worked on it left it
    waivers_in_force: list[Waiver]
    expired_waivers: list[Waiver]


def summarise(evaluation: Evaluation, unreplayed: Sequence[Task], now: datetime) -> Summary:
    history, policy, tasks = evaluation.history, evaluation.policy, evaluation.tasks
    past, current = back_tested(history), observed(history, policy, unreplayed, now)
    past_basis, current_basis = basis_of(evaluation, past), basis_of(evaluation, current)
    back_test, live = readiness_on(evaluation, past, past_basis), readiness_on(evaluation, current, current_basis)
    is_live = bool(current.heads) and current.days >= policy.promotion.min_warn_days
    window, basis, judged = (current, current_basis, live) if is_live else (past, past_basis, back_test)
    to_warn = criterion_to_warn(evaluation)
    steps = route(evaluation, to_warn, back_test, live)
    kills = [judgement.kills for judgement in evaluation.judgements.values()]
    plain_rate = rates.false_positive_rate(basis.tasks)
    return Summary(
        policy_version=policy.version,
        policy_digest=policy.digest,
        mode=policy.mode,
        as_of=now.date(),
        headline=_headline(judged, live),
        why=_why(policy.mode, judged, live),
        readiness=judged.readiness,
        critical_misses=len(rates.critical_misses(tasks)),
        false_positive_rate=judged.false_positive_rate if basis.kind == "sample" else plain_rate,
        window="observed" if is_live else "back-tested",
        label_basis=basis.kind,
        earlier_draws=max(len(history.samples) - 1, 0),
        criteria=judged.criteria,
        step_to_warn=to_warn,
        unmet_for_block=live.unmet(),
        back_test=back_test,
        live=live,
        route=steps,
        forecast=forecast(evaluation, past_basis, current_basis, back_test, live, now),
        next_steps=[step.detail for step in steps if step.detail and not step.is_done],
        notices=[*_label_notices(evaluation), *_mode_notices(evaluation)],
        by_code={code: _for_code(tasks, code, readiness_on(evaluation, window, basis, code)) for code in Code},
        by_source={source: _for_source(evaluation, source) for source in SOURCES},
        verdicts={verdict: int((tasks["verdict"] == verdict.value).sum()) for verdict in Verdict},
        alert_rate=rates.verdict_rate(tasks, Verdict.FLAG),
        review_rate=rates.verdict_rate(tasks, Verdict.REVIEW),
        unmeasured_rate=rates.verdict_rate(tasks, Verdict.UNMEASURED),
        unmeasured_by_cause=dict(sorted(tasks["obstacle"].drop_nulls().value_counts().iter_rows())),
        kill_rate=rates.kill_rate(tasks),
        kill_rates={column: rates.kill_rates_by(evaluation.kills, column) for column in ("claim", "risk", "operator")},
        mutants_timed_out=sum(each.timeouts for each in kills),
        mutants_left_out=sum(each.left_out for each in kills),
        mutants_not_sampled=sum(each.not_sampled for each in kills),
        detections=detections_in(evaluation.trials),
        specs=list({(s.spec, s.path): s for t in history.tasks for s in evaluation.tracing[t.head]}.values()),
        waivers_in_force=[waiver for waiver in history.waivers if in_force(waiver, now)],
        expired_waivers=[waiver for waiver in history.waivers if not in_force(waiver, now)],
    )


def detections_in(trials: pl.DataFrame) -> Detections:
    variants = trials.select("fault", "variant").unique(maintain_order=True).rows()
    return Detections(
        by_kind={kind: rates.detection_rate(trials, faults) for kind, faults in rates.FAULT_KINDS.items()},
        by_fault={fault: rates.detection_rate(trials, [fault]) for fault in Fault},
        by_variant={f"{f}/{v}": rates.detection_rate(trials, [Fault(f)], v) for f, v in variants if f},
        matrix=rates.fault_matrix(trials),
        controls={control: rates.control_alarm_rate(trials, control) for fault, control in variants if not fault},
    )


def _headline(judged: WindowReadiness, live: WindowReadiness) -> str:
    if live.readiness is Readiness.READY:
        return "Ready to block"
    if Readiness.NOT_READY in (judged.readiness, live.readiness):
        return "Not ready to block"
    if judged.readiness is Readiness.READY:
        return "The back-test passes; blocking needs a live trial"
    return "Not enough evidence to block"


def _why(mode: Mode, judged: WindowReadiness, live: WindowReadiness) -> str:
    if live.readiness is Readiness.READY:
        return f"Every criterion is met on {plural(live.tasks, 'task')} that the gate judged live."
    if failed := dict.fromkeys([*judged.failures, *live.failures]):
        return f"The evidence shows that this policy fails on: {'; '.join(failed)}."
    if mode is Mode.SHADOW:
        return "Only tasks judged live in warn mode count towards blocking, and the gate is still in shadow mode."
    if not live.tasks:
        return "Only tasks judged live in warn mode count towards blocking, and the store has no current run of those."
    unmet = "; ".join(criterion.name for criterion in live.unmet())
    return f"After {plural(live.days, 'day')} live, nothing is shown to fail, and these are still open: {unmet}."


def _for_code(tasks: pl.DataFrame, code: Code, found: WindowReadiness) -> CodeReadiness:
    alerts = tasks.filter(rates.is_alarm(code)).height
    return CodeReadiness(found.readiness, alerts, found.false_positive_rate, [each.name for each in found.unmet()])


def _for_source(evaluation: Evaluation, source: str) -> SourceRates:
    column, tasks = f"{source}_label", evaluation.tasks
    return SourceRates(
        counts=source == "history" or source in evaluation.policy.promotion.label_sources,
        labelled_by=sorted({label.by for label in evaluation.history.labels if label.source == source}),
        tasks=int(tasks[column].is_not_null().sum()),
        false_positive_rate=rates.false_positive_rate(tasks, column),
        false_alarm_share=rates.false_alarm_share(evaluation.findings, column),
        critical_misses=rates.critical_misses(tasks, column),
        false_positives=rates.false_positives(tasks, column),
    )


def _label_notices(evaluation: Evaluation) -> Iterator[str]:
    by_model, by_history = (evaluation.tasks[f"{source}_label"].count() for source in ("model", "history"))
    if by_model and "model" in evaluation.policy.promotion.label_sources:
        yield f"These figures rest on labels that are not human: a model labelled {plural(by_model, 'task')}."
    elif by_model:
        yield f"The labels of {plural(by_model, 'task')} are a model's, not human, so this policy does not count them."
    if by_history:
        yield f"History, not a person, labelled {plural(by_history, 'task')}, from a revert or a later fix."


def _mode_notices(evaluation: Evaluation) -> list[str]:
    steps, mode = evaluation.history.steps, evaluation.policy.mode
    if mode is not (steps[-1].to_mode if steps else Mode.SHADOW):
        return [f"The mode was set to {mode} without `gatelab promote`."]
    if mode is Mode.BLOCK and steps[-1].policy_digest != evaluation.policy.digest:
        return [f"This policy blocks without `gatelab promote`, which was for {steps[-1].policy_version}."]
    return []
