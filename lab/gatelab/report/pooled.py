"""The report on several repositories."""

from gatelab.calibration.pooling import Overview, PooledReport
from gatelab.report.documents import as_json
from gatelab.report.pages import bounded, figure, render


def pooled_files(report: PooledReport) -> dict[str, str]:
    """Each file's text, by its name."""
    pages = {
        f"report.{end}": render(f"pooled.{end}", report=report, columns=overview_columns(report))
        for end in ("html", "md")
    }
    return pages | {"report.json": as_json(report)}


def overview_columns(report: PooledReport) -> list[tuple[str, dict[str, str]]]:
    """Each repository's cells by their heading, and then the pooled ones."""
    columns = []
    for name, summary in report.repositories.items():
        cells = _cells(report.overviews[name], summary.headline, summary.policy_version, summary.back_test.label_basis)
        columns.append((name, cells))
    bases = {summary.back_test.label_basis for summary in report.repositories.values()}
    basis = next(each for each in ("hand-picked", "sample", "every-task") if each in bases)
    return [*columns, ("Pooled", _cells(report.pooled, "not pooled", "", basis))]


def _cells(overview: Overview, headline: str, policy: str, basis: str) -> dict[str, str]:
    rate = overview.false_positive_rate
    remark = {"sample": "estimated", "hand-picked": "labels incomplete"}.get(basis) if rate.of else ""
    return {
        "Readiness": headline,
        "Policy": policy,
        "Tasks": f"{overview.tasks:,}",
        "Flagged": figure(overview.alert_rate),
        "Sent to review": figure(overview.review_rate),
        "Unmeasured": figure(overview.unmeasured_rate),
        "False-positive rate": ", ".join(filter(None, (figure(rate), remark, bounded(rate)))),
        "Critical misses": "no data" if overview.critical_misses is None else str(overview.critical_misses),
        **{f"Caught: {kind} faults": figure(caught) for kind, caught in overview.faults_caught.items()},
        "Kill rate": figure(overview.kill_rate),
    }
