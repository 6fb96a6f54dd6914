"""Reports, comparisons and trials in the terminal."""

from collections.abc import Sequence

from gatelab.calibration.bounds import Rate
from gatelab.calibration.comparison import Comparison, Shift, SweepPoint
from gatelab.calibration.evaluation import trials_frame
from gatelab.calibration.readiness import Readiness
from gatelab.calibration.summary import Summary, detections_in
from gatelab.model import wording
from gatelab.model.outcomes import Verdict
from gatelab.model.records import Trial
from gatelab.report.pages import bounded
from gatelab.report.terminal import cell, console, say, table, verdict_cell

_STATUS = {
    Readiness.READY: ("met", "green"),
    Readiness.NOT_READY: ("fails", "red"),
    Readiness.NOT_ENOUGH_EVIDENCE: ("open", "yellow"),
}
_MOST_ROWS = 200


def show_summary(summary: Summary) -> None:
    readiness = summary.readiness.replace("-", " ")
    say(
        f"Readiness to block under policy {summary.policy_version}: {readiness}",
        f"bold {_STATUS[summary.readiness][1]}",
    )
    say(f"Alert rate {_rate(summary.alert_rate)}. Kill rate {_rate(summary.kill_rate)}.\n")
    rows = table("criterion", "", "figure", "95% bound", "needs")
    for each in (*summary.criteria, summary.step_to_warn):
        name = each.name + " (to warn)" * (each is summary.step_to_warn)
        figure, bound = (_rate(each.rate), bounded(each.rate, each.higher_is_better)) if each.rate else ("", "")
        rows.add_row(name, cell(*_STATUS[each.status]), f"{figure} {each.figure}".strip(), bound, each.needs)
    console().print(rows)
    say()
    for notice in summary.notices:
        say(notice, "yellow")
    for number, step in enumerate(summary.next_steps, 1):
        say(f"{number}. {step}")


def show_trials(trials: Sequence[Trial]) -> None:
    detections = detections_in(trials_frame(trials))
    rows = table("fault", "caught", "95% bound, by task", "reported as")
    for fault, rate in detections.by_fault.items():
        variants = {name: each for name, each in detections.by_variant.items() if name.startswith(f"{fault}/")}
        reported = ", ".join(f"{code} {count}" for code, count in detections.matrix[fault].items() if count)
        if variants:
            rows.add_row(cell(fault, "bold"), _rate(rate), bounded(rate, higher_is_better=True), reported)
        for name, each in variants.items():
            rows.add_row(f"  {name.partition('/')[2]}", _rate(each), bounded(each, higher_is_better=True))
    controls = table("control", "added a finding")
    for name, rate in detections.controls.items():
        controls.add_row(name, _rate(rate))
    for filled in (shown for shown in (rows, controls) if shown.row_count):
        console().print(filled, "")
    for trial in (trial for trial in trials if trial.is_a_mistake or len(trials) == 1):
        reported = ", ".join(trial.reported) or "nothing"
        say(f"{trial.head[:7]} {trial.name}: {trial.note}; reported {reported}", "red" * trial.is_a_mistake)
        say(trial.patch if len(trials) == 1 else f"  {trial.command}", "dim")


def show_comparison(comparison: Comparison) -> None:
    first, second = comparison.policies
    say(f"From {first} to {second}, {len(comparison.changed)} of {comparison.tasks} verdicts change.", "bold")
    rows = table("task", "from", "to", "label", "title")
    for each in comparison.changed[-_MOST_ROWS:]:
        verdicts = (verdict_cell(Verdict(verdict)) for verdict in (each.before, each.after))
        rows.add_row(each.head[:7], *verdicts, each.label or "", cell(each.title[:70]))
    if rows.row_count:
        console().print(rows)
    if len(comparison.changed) > _MOST_ROWS:
        say(f"These are the newest {_MOST_ROWS}; --json has all.")
    shifts: dict[str, Shift] = {
        "alerts": comparison.alerts,
        **{f"false alarms ({source} labels)": shift for source, shift in comparison.false_alarms.items()},
        **{f"true findings ({source} labels)": shift for source, shift in comparison.true_findings.items()},
        "injected faults caught": comparison.faults_caught,
    }
    rows = table(
        "", f"only under {wording.printable(first)}", f"only under {wording.printable(second)}", "paired exact p"
    )
    for name, shift in shifts.items():
        rows.add_row(name, str(shift.lost), str(shift.gained), f"{shift.p_value:.3g}")
    console().print("", rows)
    if not comparison.false_alarms:
        say("No task is labelled, so false alarms can't be told from true findings; see `gatelab review`.")
    if comparison.not_gathered:
        say(f"For {wording.plural(comparison.not_gathered, 'task')}, a policy needs evidence that was never gathered.")


def show_sweep(setting: str, points: Sequence[SweepPoint]) -> None:
    rows = table(setting, "tasks", "alert rate", "false-positive rate", "bad let through", "faults caught")
    for point in sorted(points, key=lambda point: point.half != "older"):
        rates = _rate(point.alert_rate), _rate(point.false_positive_rate)
        rows.add_row(
            f"{point.value:g}", point.half, *rates, str(point.bad_tasks_let_through), _rate(point.faults_caught)
        )
    console().print(rows)


def _rate(rate: Rate) -> str:
    return wording.rate(rate.count, rate.of)
