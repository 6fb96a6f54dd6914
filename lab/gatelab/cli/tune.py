import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from gatelab.cli.common import HERE, Json, Repo, StoreFile, print_json, write_output
from gatelab.cli.report import POLICY_HELP


def tune(
    out: Annotated[Path | None, Option(metavar="FILE", help="Default: tuned-policy.toml beside the store.")] = None,
    policy: Annotated[str | None, Option(metavar="FILE", help=f"Where the search starts. {POLICY_HELP}")] = None,
    repo: Repo = HERE,
    store: StoreFile = None,
    json: Json = False,
) -> None:
    """Find the policy that would have been wrong least often on your labelled tasks. No test is run."""
    from gatelab.report import plots
    from gatelab.report.tuning import policy_text, show_tuning
    from gatelab.workflows import calibrate
    from gatelab.workflows.workspace import open_workspace

    with open_workspace(repo, store) as workspace:
        tuning = calibrate.tune(workspace, calibrate.policy_named(workspace, policy))
        out = out or workspace.store_path.parent / "tuned-policy.toml"
        plot = workspace.store_path.parent / "report" / "frontier.svg"
    if not calibrate.is_file_of(out, tuning.policy):
        write_output(out, policy_text(tuning))
    write_output(plot, plots.as_svg(plots.frontier(tuning)))
    if json:
        print_json(tuning)
    else:
        show_tuning(tuning)
    print(f"\nPolicy: {out}\nPlot: {plot}", file=sys.stderr if json else sys.stdout)
