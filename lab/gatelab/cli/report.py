import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

from typer import Argument, Option

from gatelab.cli.common import HERE, Json, Repo, print_json, write_output
from gatelab.model.errors import UsageError
from gatelab.model.wording import printable

if TYPE_CHECKING:
    from gatelab.workflows.calibrate import Report
    from gatelab.workflows.workspace import Workspace

Figures = TypeVar("Figures")
POLICY_HELP = "A file, a stored version, or default, strict or loose."
StoreFiles = Annotated[
    list[Path] | None,
    Option("--store", metavar="FILE", help="The DuckDB store. Repeat it to see several repositories side by side."),
]


def report(
    out: Annotated[Path | None, Option(metavar="DIR", help="Default: report/ beside the store.")] = None,
    policy: Annotated[str | None, Option(metavar="FILE", help=POLICY_HELP)] = None,
    repo: Repo = HERE,
    store: StoreFiles = None,
    json: Json = False,
) -> None:
    """Write the promotion report: is the gate ready to block, and what is missing?"""
    from gatelab.workflows import calibrate
    from gatelab.workflows.workspace import open_workspace

    if store and len(store) > 1:
        return _report_on_several(repo, store, policy, out or store[0].parent / "pooled-report", json)
    with open_workspace(repo, store[0] if store else None) as workspace:
        result = calibrate.report(workspace, calibrate.policy_named(workspace, policy))
        return publish(workspace, result, out or workspace.store_path.parent / "report", json)


def publish(workspace: "Workspace", result: "Report", folder: Path, as_json: bool) -> None:
    from gatelab.report.calibration_terminal import show_summary

    _write_report(workspace.repository.folder.name, workspace, result, folder)
    _show(result.summary, show_summary, folder, as_json)


def _report_on_several(repo: Path, paths: list[Path], policy: str | None, folder: Path, as_json: bool) -> None:
    from gatelab.calibration.pooling import pool
    from gatelab.report.calibration_terminal import show_pooled
    from gatelab.report.pooled import pooled_files
    from gatelab.workflows.several_stores import open_stores

    results = {}
    with open_stores(repo, paths) as stores:
        for name, workspace in stores.by_name.items():
            result = stores.report(workspace, policy)
            _write_report(name, workspace, result, folder / name)
            results[name] = result.evaluation, result.summary
    pooled = pool(results)
    for name, text in pooled_files(pooled).items():
        write_output(folder / name, text)
    _show(pooled, show_pooled, folder, as_json)


def _show(figures: Figures, show: Callable[[Figures], None], folder: Path, as_json: bool) -> None:
    if as_json:
        print_json(figures)
    else:
        show(figures)
    print(printable(f"\nReport: {folder / 'report.html'}"), file=sys.stderr if as_json else sys.stdout)


def _write_report(name: str, workspace: "Workspace", result: "Report", folder: Path) -> None:
    from gatelab.workflows.report_page import report_files_of
    from gatelab.workflows.requirement_trees import requirement_trees

    repository = workspace.repository
    try:
        trees = requirement_trees(workspace, head) if (head := repository.find("HEAD")) else []
    except UsageError as error:  # readiness does not rest on the tree as it is today
        print(printable(f"The report leaves out the requirement tree. {error}"), file=sys.stderr)
        trees = []
    for file, text in report_files_of(name, workspace, result, trees).items():
        write_output(folder / file, text)


def compare(
    first: Annotated[str, Argument(metavar="POLICY_A", help=POLICY_HELP)],
    second: Annotated[str | None, Argument(metavar="POLICY_B")] = None,
    sweep: Annotated[str | None, Option(metavar="SETTING=A,B,...", help="Vary one threshold of POLICY_A.")] = None,
    repo: Repo = HERE,
    store: StoreFiles = None,
    json: Json = False,
) -> None:
    """Judge the stored evidence under two policies, or over a range of one threshold. No test is run."""
    from gatelab.report import calibration_terminal as terminal
    from gatelab.workflows import calibrate
    from gatelab.workflows.several_stores import open_stores

    if (second is None) == (sweep is None):
        raise UsageError("Name two policies, or one and --sweep.")
    with open_stores(repo, store or []) as stores:
        policy = stores.policy_named(first)
        if sweep is None:
            comparison = calibrate.compare(stores.by_name, policy, stores.policy_named(second))
            if json:
                print_json(comparison)
            else:
                terminal.show_comparison(comparison)
            return
        setting, _, listed = sweep.partition("=")
        try:
            values = [float(value) for value in (listed or "0.5,0.6,0.7,0.8,0.9,1").split(",")]
        except ValueError:
            raise UsageError(f"--sweep: {sweep!r} is not of the form min_kill_rate=0.7,0.8,0.9.") from None
        points = calibrate.sweep(list(stores.by_name.values()), policy, setting, values)
    if json:
        print_json(
            {"schema": "gatelab-sweep.v1", "policyVersion": policy.version, "setting": setting, "points": points}
        )
    else:
        terminal.show_sweep(setting, points)
