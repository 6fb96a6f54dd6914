"""The promotion report's files."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

from gatelab.calibration import rates
from gatelab.calibration.evaluation import SOURCES, Evaluation
from gatelab.calibration.summary import Summary
from gatelab.gate.judge import Hearing
from gatelab.ledgers.arc.outline import Outline
from gatelab.model.evidence import Evidence
from gatelab.model.judgement import Judgement
from gatelab.model.outcomes import Verdict
from gatelab.model.records import Fault
from gatelab.report import plots
from gatelab.report.documents import as_json
from gatelab.report.pages import render
from gatelab.report.standing import hunk_standings

MOST_TASKS_SHOWN = 300
MOST_NODES_SHOWN = 500
_URGENCY = [Verdict.FLAG, Verdict.REVIEW, Verdict.UNMEASURED, Verdict.PASS, Verdict.SKIP]


@dataclass(frozen=True)
class TaskView:
    judgement: Judgement
    labels: dict[str, str]  # by source
    case: Hearing
    standings: dict[str, str]  # by hunk


def report_files(
    name: str,
    evaluation: Evaluation,
    summary: Summary,
    load: Callable[[Collection[str]], Iterable[tuple[str, Evidence]]],
    trees: Sequence[Outline] = (),
) -> dict[str, str]:
    """Each file's text, by its name."""
    policy = evaluation.policy
    columns = ("label", *(f"{source}_label" for source in SOURCES))
    curves = {column: rates.false_positive_rate_over_time(evaluation.tasks, column) for column in columns}
    column = next((column for column, points in curves.items() if points.height > 1), None)
    operators = summary.kill_rates["operator"]
    values = {
        "name": name,
        "summary": summary,
        "policy": policy,
        "task_count": evaluation.tasks.height,
        "trees": trees,
        "most_nodes": MOST_NODES_SHOWN,
        "mistakes": [trial for trial in evaluation.scored_trials if trial.is_a_mistake],
    }
    page = render(
        "report.html",
        **values,
        expected={fault: fault.code for fault in Fault},
        tasks=_task_views(evaluation, summary, load),
        curve=column
        and plots.inline(plots.false_positives_over_time(curves[column], policy.promotion.max_false_positive_rate), ""),
        curve_source=(column or "").removesuffix("label").rstrip("_"),
        operator_plot=operators
        and plots.inline(plots.rates_against(operators, policy.min_kill_rate, "Mutants detected", "Operator"), ""),
    )
    return {"report.html": page, "report.md": render("report.md", **values), "report.json": as_json(summary)}


def _task_views(
    evaluation: Evaluation, summary: Summary, load: Callable[[Collection[str]], Iterable[tuple[str, Evidence]]]
) -> list[TaskView]:
    """Newest first. Past the limit, critical misses come before flags, and flags before the rest."""
    history, judgements = evaluation.history, evaluation.judgements
    misses = {head for source in summary.by_source.values() for head in source.critical_misses}
    newest_first = history.tasks[::-1]
    ranked = sorted(newest_first, key=lambda t: (t.head not in misses, _URGENCY.index(judgements[t.head].verdict)))
    evidence = dict(load({task.evidence_id for task in ranked[:MOST_TASKS_SHOWN]}))
    views = []
    for task in (task for task in newest_first if task.evidence_id in evidence):
        labels = {s: f"{label.label} ({label.by})" for s in SOURCES if (label := history.label_of(task, [s]))}
        case = Hearing(evidence[task.evidence_id], evaluation.policy, history.attestations)
        views.append(TaskView(judgements[task.head], labels, case, hunk_standings(case)))
    return views
