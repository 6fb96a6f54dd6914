from typing import Annotated

from typer import Option

from gatelab.cli.common import HERE, Json, Repo, StoreFile, print_result
from gatelab.model.agents import Agent


def init(
    source: Annotated[
        str | None,
        Option(metavar="REQUIREMENT", help="Where CI installs gatelab from. Default: where this copy came from."),
    ] = None,
    pre_commit: Annotated[bool, Option("--pre-commit", help="Check each commit before it is made.")] = False,
    stop_hook: Annotated[
        list[Agent] | None, Option(case_sensitive=False, help="Check this coding agent's work before it stops.")
    ] = None,
    agents_md: Annotated[bool, Option("--agents-md", help="Tell coding agents about the gate in AGENTS.md.")] = False,
    repo: Repo = HERE,
    store: StoreFile = None,
    json: Json = False,
) -> None:
    """Write a starter claim, a policy and a GitHub Actions workflow, and install hooks if asked."""
    from gatelab.git.repository import Repository
    from gatelab.workflows.init import set_up

    done = set_up(Repository.open(repo), source, pre_commit, stop_hook or (), agents_md)
    lines = [*(f"Wrote {path}" for path in done.written), *(f"Kept  {path}" for path in done.kept), *done.to_do]
    print_result(json, "init", "\n".join(lines), written=[str(path) for path in done.written], toDo=done.to_do)
