import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from gatelab.cli.common import HERE, Json, Repo, StoreFile, print_json, write_output
from gatelab.model.errors import UsageError
from gatelab.model.wording import printable

if TYPE_CHECKING:
    from gatelab.workflows.calibrate import Report
    from gatelab.workflows.workspace import Workspace

_POLICY_HELP = "A file, a stored version, or default, strict or loose."


def report(
    out: Annotated[Path | None, Option(metavar="DIR", help="Default: report/ beside the store.")] = None,
    policy: Annotated[str | None, Option(metavar="FILE", help=_POLICY_HELP)] = None,
    repo: Repo = HERE,
    store: StoreFile = None,
    json: Json = False,
) -> None:
    """Write the promotion report: is the gate ready to block, and what is missing?"""
    from gatelab.workflows import calibrate
    from gatelab.workflows.workspace import open_workspace

    with open_workspace(repo, store) as workspace:
        result = calibrate.report(workspace, calibrate.policy_named(workspace, policy))
        publish(workspace, result, out or workspace.store_path.parent / "report", json)


def publish(workspace: "Workspace", result: "Report", folder: Path, as_json: bool) -> None:
    from gatelab.report.calibration_terminal import show_summary
    from gatelab.report.promotion import report_files
    from gatelab.store.store import Store
    from gatelab.workflows.requirement_trees import requirement_trees

    repository, load = workspace.repository, Store(workspace.store_path).evidence
    try:
        trees = requirement_trees(workspace, head) if (head := repository.find("HEAD")) else []
    except UsageError as error:  # readiness does not rest on the tree as it is today
        print(printable(f"The report leaves out the requirement tree. {error}"), file=sys.stderr)
        trees = []
    for name, text in report_files(repository.folder.name, result.evaluation, result.summary, load, trees).items():
        write_output(folder / name, text)
    print_json(result.summary) if as_json else show_summary(result.summary)
    print(f"\nReport: {folder / 'report.html'}", file=sys.stderr if as_json else sys.stdout)


def compare(
    first: Annotated[str, Argument(metavar="POLICY_A", help=_POLICY_HELP)],
    second: Annotated[str | None, Argument(metavar="POLICY_B")] = None,
    sweep: Annotated[str | None, Option(metavar="SETTING=A,B,...", help="Vary one threshold of POLICY_A.")] = None,
    repo: Repo = HERE,
    store: StoreFile = None,
    json: Json = False,
) -> None:
    """Judge the stored evidence under two policies, or over a range of one threshold. No test is run."""
    from gatelab.report import calibration_terminal as terminal
    from gatelab.workflows import calibrate
    from gatelab.workflows.workspace import open_workspace

    if (second is None) == (sweep is None):
        raise UsageError("Name two policies, or one and --sweep.")
    with open_workspace(repo, store) as workspace:
        policy = calibrate.policy_named(workspace, first)
        if sweep is None:
            comparison = calibrate.compare(workspace, policy, calibrate.policy_named(workspace, second))
            print_json(comparison) if json else terminal.show_comparison(comparison)
            return
        setting, _, listed = sweep.partition("=")
        try:
            values = [float(value) for value in (listed or "0.5,0.6,0.7,0.8,0.9,1").split(",")]
        except ValueError:
            raise UsageError(f"--sweep: {sweep!r} is not of the form min_kill_rate=0.7,0.8,0.9.") from None
        points = calibrate.sweep(workspace, policy, setting, values)
    document = {"schema": "gatelab-sweep.v1", "policyVersion": policy.version, "setting": setting, "points": points}
    print_json(document) if json else terminal.show_sweep(setting, points)
