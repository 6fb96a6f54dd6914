"""Reports, comparisons and trials in the terminal."""

from collections.abc import Sequence

from gatelab.calibration.comparison import Comparison, Shift, SweepPoint
from gatelab.calibration.evaluation import trials_frame
from gatelab.calibration.pooling import PooledReport
from gatelab.calibration.rates import FAULT_KINDS
from gatelab.calibration.readiness import Readiness
from gatelab.calibration.summary import Summary, detections_in
from gatelab.model import wording
from gatelab.model.outcomes import Verdict
from gatelab.model.records import Trial
from gatelab.report.pages import bounded, figure
from gatelab.report.pooled import overview_columns
from gatelab.report.terminal import cell, console, say, table, verdict_cell

_STATUS = {
    Readiness.READY: ("met", "green"),
    Readiness.NOT_READY: ("fails", "red"),
    Readiness.NOT_ENOUGH_EVIDENCE: ("open", "yellow"),
}
_MOST_ROWS = 200


def show_summary(summary: Summary) -> None:
    say(f"{summary.headline}, under policy {summary.policy_version}", "bold")
    say(summary.why)
    back_test, live = (each.readiness.replace("-", " ") for each in (summary.back_test, summary.live))
    say(f"Back-test: {back_test}. Live: {live}.")
    say(f"Alert rate {figure(summary.alert_rate)}. Kill rate {figure(summary.kill_rate)}.\n")
    rows = table(f"criterion ({summary.window})", "", "figure", "95% bound", "needs")
    for each in (*summary.criteria, summary.step_to_warn):
        name = f"{each.name} (to warn)" if each is summary.step_to_warn else each.name
        name = f"{name} (bookkeeping)" if each.fault and each.fault.is_bookkeeping else name
        shown, bound = (figure(each.rate), bounded(each.rate, each.shows_lower_bound)) if each.rate else ("", "")
        rows.add_row(
            name, cell(*_STATUS[each.status]), ", ".join(filter(None, (shown, each.figure))), bound, each.needs
        )
    console().print(rows)
    say()
    for notice in summary.notices:
        say(notice, "yellow")
    say("The route to block", "bold")
    for number, step in enumerate(summary.route, 1):
        if step.is_done:
            say(f"{number}. {step.title}: done", "dim")
        else:
            say(f"{number}. {step.title}: {', then '.join(step.commands)}")
            if step.detail:
                say(f"   {step.detail}", "yellow")
    say(f"\n{summary.forecast.text}")


def show_pooled(report: PooledReport) -> None:
    columns = overview_columns(report)
    rows = table("", *(wording.printable(name) for name, _ in columns))
    for heading in columns[0][1]:
        rows.add_row(heading, *(cell(cells[heading]) for _, cells in columns))
    console().print(rows)
    for name, summary in report.repositories.items():
        for notice in summary.notices:
            say(f"{name}: {notice}", "yellow")


def show_trials(trials: Sequence[Trial]) -> None:
    detections = detections_in(trials_frame(trials))
    for kind, faults in FAULT_KINDS.items():
        rows = table(f"{kind} faults", "caught (each task weighs one)", "approximate 95% bound", "reported as")
        for fault in faults:
            variants = {name: each for name, each in detections.by_variant.items() if name.startswith(f"{fault}/")}
            reported = ", ".join(f"{code} {count}" for code, count in detections.matrix[fault].items() if count)
            if variants:
                rate = detections.by_fault[fault]
                rows.add_row(cell(fault, "bold"), figure(rate), bounded(rate, is_lower=True), reported)
            for name, each in variants.items():
                rows.add_row(f"  {name.partition('/')[2]}", figure(each), bounded(each, is_lower=True))
        if rows.row_count:
            console().print(rows, "")
    controls = table("control", "added a finding")
    for name, rate in detections.controls.items():
        controls.add_row(name, figure(rate))
    if controls.row_count:
        console().print(controls, "")
    for trial in trials:
        if trial.is_a_mistake or len(trials) == 1:
            reported = ", ".join(trial.reported) or "nothing"
            say(
                f"{trial.head[:7]} {trial.name}: {trial.note}; reported {reported}", "red" if trial.is_a_mistake else ""
            )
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
    headings = (f"only under {wording.printable(version)}" for version in comparison.policies)
    rows = table("", *headings, "paired exact p")
    for name, shift in _shifts(comparison).items():
        rows.add_row(f"{name}, pooled" if comparison.repositories else name, *_shift_cells(shift))
        for repository, part in comparison.repositories.items():
            if own := _shifts(part).get(name):
                rows.add_row(f"  {wording.printable(repository)}", *_shift_cells(own), style="dim")
    console().print("", rows)
    for repository, part in comparison.repositories.items():
        say(f"{repository}: {len(part.changed)} of {part.tasks} verdicts change.")
    if not comparison.false_alarms:
        say("No task is labelled, so false alarms can't be told from true findings; see `gatelab review`.")
    if comparison.not_gathered:
        say(f"For {wording.plural(comparison.not_gathered, 'task')}, a policy needs evidence that was never gathered.")
    for version, heads in comparison.too_few_mutants.items():
        if heads:
            say(
                f"{version} needs more mutants than were sampled: it passes {wording.plural(len(heads), 'task')}, such "
                f"as {heads[-1][:7]}, on a sample too small to show its kill rate. Raise `max_mutants` and replay."
            )


def _shifts(comparison: Comparison) -> dict[str, Shift]:
    return {
        "alerts": comparison.alerts,
        **{f"false alarms ({source} labels)": shift for source, shift in comparison.false_alarms.items()},
        **{f"true findings ({source} labels)": shift for source, shift in comparison.true_findings.items()},
        "injected faults caught": comparison.faults_caught,
        "bookkeeping faults caught": comparison.bookkeeping_caught,
    }


def _shift_cells(shift: Shift) -> tuple[str, ...]:
    return str(shift.lost), str(shift.gained), f"{shift.p_value:.3g}"


def show_sweep(setting: str, points: Sequence[SweepPoint]) -> None:
    rows = table(setting, "tasks", "alert rate", "false-positive rate", "bad let through", "faults caught")
    for point in sorted(points, key=lambda point: point.half != "older"):
        rates = figure(point.alert_rate), figure(point.false_positive_rate)
        rows.add_row(
            f"{point.value:g}", point.half, *rates, str(point.bad_tasks_let_through), figure(point.faults_caught)
        )
    console().print(rows)
