"""The promotion report's files."""

import base64
import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from importlib.resources import files

from markupsafe import Markup

from gatelab.calibration import rates
from gatelab.calibration.evaluation import Evaluation
from gatelab.calibration.history import SOURCES
from gatelab.calibration.summary import Summary
from gatelab.ledgers.arc.outline import Outline
from gatelab.model.wording import percent, plural
from gatelab.report import listings, plots
from gatelab.report.documents import as_json
from gatelab.report.pages import render
from gatelab.report.task_views import Sources, task_views

_MOST_NODES_SHOWN = 500


@dataclass(frozen=True)
class Subject:
    """What the report says of the repository, besides its figures."""

    name: str
    branch: str = ""
    trees: Sequence[Outline] = ()
    to_label: Collection[str] = ()  # heads
    seed: int = 0  # of the draw that those hold


def report_files(subject: Subject, evaluation: Evaluation, summary: Summary, sources: Sources) -> dict[str, str]:
    """Each file's text, by its name."""
    values = {
        "subject": subject,
        "summary": summary,
        "policy": evaluation.policy,
        "history": evaluation.history,
        "most_nodes": _MOST_NODES_SHOWN,
        "fault_kinds": rates.FAULT_KINDS,
        "mistakes": [trial for trial in evaluation.scored_trials if trial.is_a_mistake],
    }
    script = files("gatelab.report").joinpath("templates/report.js").read_text("utf-8")
    page = render(
        "report.html",
        **values,
        tasks=task_views(evaluation, summary, subject.to_label, sources),
        of_patch=listings.of_patch,
        script=Markup(script),
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        curve=_curve(evaluation),
        operator_plot=_operator_plot(summary, evaluation.policy.min_kill_rate),
    )
    return {"report.html": page, "report.md": render("report.md", **values), "report.json": as_json(summary)}


def _curve(evaluation: Evaluation) -> tuple[Markup, str] | None:
    """With the source of its labels, if the policy does not count that."""
    limit = evaluation.policy.promotion.max_false_positive_rate
    for source, column in (("", "label"), *((source, f"{source}_label") for source in SOURCES)):
        points = rates.false_positive_rate_over_time(evaluation.tasks, column)
        if points["merged_at"].n_unique() > 1:
            day, count, of = points.row(-1)
            description = (
                f"A line plot of false positives over time. By {day:%Y-%m-%d}, the gate had stopped {count} of "
                f"{plural(of, 'labelled good task')}. The limit is {percent(limit)}."
            )
            return plots.inline(plots.false_positives_over_time(points, limit), description), source
    return None


def _operator_plot(summary: Summary, required: float) -> Markup | None:
    operators = {name: rate for name, rate in summary.kill_rates["operator"].items() if rate.of}
    if not operators:
        return None
    under = [name for name, rate in operators.items() if (rate.share or 0) < required]
    description = f"A bar plot of the kill rate by operator. Under {percent(required)}: {', '.join(under) or 'none'}."
    return plots.inline(plots.rates_against(operators, required, "Mutants detected", "Operator"), description)
