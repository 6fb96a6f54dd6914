"""The promotion report's figures. Every format is drawn from this one record."""

from collections.abc import Sequence
from datetime import datetime

import polars as pl
from msgspec import Struct

from gatelab.calibration import rates
from gatelab.calibration.bounds import Rate
from gatelab.calibration.evaluation import SOURCES, Evaluation
from gatelab.calibration.readiness import Criterion, Readiness, criteria_to_block, criterion_to_warn, overall
from gatelab.calibration.sampling import basis_of
from gatelab.calibration.window import back_tested, observed
from gatelab.gate.enforcement import in_force
from gatelab.model.judgement import Waiver
from gatelab.model.outcomes import Code, Mode, Verdict
from gatelab.model.records import Fault
from gatelab.model.task import Task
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


class Detections(Struct, frozen=True, rename="camel"):
    by_fault: dict[str, Rate]
    by_variant: dict[str, Rate]
    matrix: dict[str, dict[str, int]]
    controls: dict[str, Rate]  # that added a finding


class Summary(Struct, frozen=True, rename="camel", kw_only=True):
    schema: str = "gatelab-report.v1"
    policy_version: str
    policy_digest: str
    mode: Mode
    readiness: Readiness
    critical_misses: int
    false_positive_rate: Rate
    window: str  # observed or back-tested
    label_basis: str
    earlier_draws: int
    criteria: list[Criterion]
    step_to_warn: Criterion
    unmet_for_block: list[Criterion]  # `promote` needs an observed window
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
    waivers_in_force: list[Waiver]
    expired_waivers: list[Waiver]


def summarise(evaluation: Evaluation, unreplayed: Sequence[Task], now: datetime) -> Summary:
    history, policy, tasks = evaluation.history, evaluation.policy, evaluation.tasks
    live = observed(history, policy, unreplayed, now)
    window = live if live.heads and live.days >= policy.promotion.min_warn_days else back_tested(history)
    criteria, to_warn = criteria_to_block(evaluation, window), criterion_to_warn(evaluation)
    unmet = [each for each in criteria_to_block(evaluation, live) if each.status is not Readiness.READY]
    basis = basis_of(evaluation, window.heads)
    kills = [judgement.kills for judgement in evaluation.judgements.values()]
    return Summary(
        policy_version=policy.version,
        policy_digest=policy.digest,
        mode=policy.mode,
        readiness=overall(criteria),
        critical_misses=len(rates.critical_misses(tasks)),
        false_positive_rate=_false_positive_rate(criteria),
        window="observed" if window.is_observed else "back-tested",
        label_basis=basis.kind,
        earlier_draws=basis.earlier_draws,
        criteria=criteria,
        step_to_warn=to_warn,
        unmet_for_block=unmet,
        next_steps=_next_steps(policy.mode, criteria, to_warn, unmet),
        notices=_notices(evaluation, basis.earlier_draws),
        by_code={code: _for_code(tasks, code, criteria_to_block(evaluation, window, code)) for code in Code},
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
        waivers_in_force=[waiver for waiver in history.waivers if in_force(waiver, now)],
        expired_waivers=[waiver for waiver in history.waivers if not in_force(waiver, now)],
    )


def detections_in(trials: pl.DataFrame) -> Detections:
    variants = trials.select("fault", "variant").unique(maintain_order=True).rows()
    return Detections(
        by_fault={fault: rates.detection_rate(trials, fault)[0] for fault in Fault},
        by_variant={f"{f}/{v}": rates.detection_rate(trials, Fault(f), v)[0] for f, v in variants if f},
        matrix=rates.fault_matrix(trials),
        controls={control: rates.control_alarm_rate(trials, control) for fault, control in variants if not fault},
    )


def _false_positive_rate(criteria: list[Criterion]) -> Rate:
    return next(each.rate for each in criteria if each.rate and each.name == "False-positive rate")


def _for_code(tasks: pl.DataFrame, code: Code, criteria: list[Criterion]) -> CodeReadiness:
    alerts = int(tasks["codes"].list.contains(code.value).sum())
    missing = [each.name for each in criteria if each.status is not Readiness.READY]
    return CodeReadiness(overall(criteria), alerts, _false_positive_rate(criteria), missing)


def _for_source(evaluation: Evaluation, source: str) -> SourceRates:
    column, tasks = f"{source}_label", evaluation.tasks
    return SourceRates(
        counts=source == "history" or source in evaluation.policy.promotion.label_sources,
        labelled_by=sorted({label.by for label in evaluation.history.labels if label.source == source}),
        tasks=int(tasks[column].is_not_null().sum()),
        false_positive_rate=rates.false_positive_rate(tasks, column),
        false_alarm_share=rates.false_alarm_share(evaluation.findings, column),
        critical_misses=rates.critical_misses(tasks, column),
    )


def _next_steps(mode: Mode, criteria: list[Criterion], to_warn: Criterion, unmet: list[Criterion]) -> list[str]:
    ranked = sorted(criteria, key=lambda criterion: criterion.status is not Readiness.NOT_READY)
    steps = [criterion.next_step for criterion in ranked]
    if mode is Mode.SHADOW:
        steps.append(to_warn.next_step or "`gatelab promote` can move the gate to warn.")
    elif mode is Mode.WARN:
        steps.append(unmet[0].next_step if unmet else "`gatelab promote` can move the gate to block.")
    return [step for step in dict.fromkeys(steps) if step]


def _notices(evaluation: Evaluation, earlier_draws: int) -> list[str]:
    steps, mode = evaluation.history.steps, evaluation.policy.mode
    notices = []
    if mode is not (steps[-1].to_mode if steps else Mode.SHADOW):
        notices.append(f"The mode was set to {mode} without `gatelab promote`.")
    elif mode is Mode.BLOCK and steps[-1].policy_digest != evaluation.policy.digest:
        notices.append(f"This policy blocks without `gatelab promote`, which was for {steps[-1].policy_version}.")
    if earlier_draws:
        notices.append(
            f"{plural(earlier_draws, 'earlier sample')} had been drawn. Drawing until the bound passes biases it."
        )
    return notices
