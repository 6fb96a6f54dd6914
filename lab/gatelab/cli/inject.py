from typing import Annotated

from typer import Option

from gatelab.cli.common import HERE, Cluster, Fresh, Jobs, Json, PolicyFile, Python, Repo, Seed, StoreFile, print_json
from gatelab.cli.progress import progress_display


def inject(
    seed: Seed = 0,
    only: Annotated[list[str] | None, Option(metavar="NAME", help="A fault, `control`, or `fault/variant`.")] = None,
    task: Annotated[list[str] | None, Option(metavar="COMMIT", help="Only this replayed task.")] = None,
    last: Annotated[int | None, Option(metavar="N", min=1, help="Only the last N green tasks.")] = None,
    every_variant: Annotated[
        bool, Option("--every-variant", help="Rather than one of each fault, drawn for each task.")
    ] = False,
    policy: PolicyFile = None,
    python: Python = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    fresh: Fresh = False,
    repo: Repo = HERE,
    store: StoreFile = None,
    json: Json = False,
) -> None:
    """Make faults, and harmless edits, in copies of the replayed tasks that are green; the gate judges them blind."""
    from gatelab.report.documents import trials_document
    from gatelab.workflows import inject as workflow
    from gatelab.workflows.workspace import open_workspace

    with open_workspace(repo, store) as workspace, progress_display() as progress:
        result = workflow.inject(
            workspace, seed, only or (), task or (), last, policy, python, jobs, fresh, cluster, progress, every_variant
        )
    if json:
        print_json(trials_document(result.policy, result.trials))
    else:
        from gatelab.report.calibration_terminal import show_trials

        show_trials(result.trials)
