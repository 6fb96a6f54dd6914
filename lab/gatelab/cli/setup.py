from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from gatelab.cli.common import HERE, Jobs, Json, Python, Repo, StoreFile, print_json
from gatelab.cli.progress import progress_display


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="For the repository and its report.")] = Path("gatelab-demo"),
    jobs: Jobs = None,
    repo: Annotated[Path, Option(hidden=True)] = HERE,
    store: StoreFile = None,
    json: Json = False,
) -> None:
    """Build a scripted history, replay it, inject faults and write a report. Needs no network."""
    from gatelab.cli.report import publish
    from gatelab.report import terminal
    from gatelab.workflows import calibrate
    from gatelab.workflows.demo import PROJECT, run_demo
    from gatelab.workflows.workspace import open_workspace

    with progress_display() as progress:
        replayed = run_demo(out, store, jobs, progress)
    if not json:
        terminal.show_replay([each.judgement for each in replayed.tasks], replayed.policy.version)
        terminal.say("\nThe labels behind these rates are scripted.")
    with open_workspace(out / PROJECT, store) as workspace:
        publish(workspace, calibrate.report(workspace, replayed.policy), out, json)


def doctor(python: Python = None, repo: Repo = HERE, store: StoreFile = None, json: Json = False) -> None:
    """Build the environment and run the tests once, and say what was found and what is missing."""
    from gatelab.report.terminal import say
    from gatelab.workflows.doctor import examine
    from gatelab.workflows.workspace import open_workspace

    with open_workspace(repo, store) as workspace, progress_display() as progress:
        observations = list(examine(workspace, python, progress))
    if json:
        print_json({"schema": "gatelab-doctor.v1", "observations": observations})
    else:
        for each in observations:
            say(f"{each.status:8}{each.topic:13}{each.text}", {"problem": "red", "note": "yellow"}.get(each.status, ""))
            for line in each.log.strip().splitlines()[-15:]:
                say(f"    {line}", "dim")
    if any(each.status == "problem" for each in observations):
        raise Exit(3)


def scenario(
    files: Annotated[
        list[Path] | None, Argument(metavar="[FILE]...", help="Default: those that ship with gatelab.")
    ] = None,
    python: Python = None,
    jobs: Jobs = None,
    repo: Annotated[Path, Option(hidden=True)] = HERE,
    store: Annotated[Path | None, Option(hidden=True)] = None,
    json: Json = False,
) -> None:
    """Replay small histories written as data, and compare the verdicts with those expected."""
    from gatelab.report.terminal import say
    from gatelab.scenarios.scenario import BUNDLED
    from gatelab.workflows.scenarios import run_scenario

    results = {}
    for path in (each for given in files or [BUNDLED] for each in (sorted(given.rglob("*.yaml")) or [given])):
        results[str(path)] = surprises = run_scenario(path, python, jobs)
        if not json:
            say("\n  ".join([f"{'FAIL' if surprises else 'ok  '} {path.name}", *surprises]), "red" if surprises else "")
    if json:
        print_json({"schema": "gatelab-scenario.v1", "surprises": results})
    if any(results.values()):
        raise Exit(1)
