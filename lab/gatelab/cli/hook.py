import sys
from typing import Annotated

from typer import Argument, Exit

from gatelab.cli.check import Base
from gatelab.cli.common import HERE, Jobs, Python, Repo, StoreFile, print_json
from gatelab.model.agents import Agent
from gatelab.model.wording import printable


def hook(
    agent: Annotated[
        Agent | None, Argument(help="The coding agent that wants to stop. Without one: git, before a commit.")
    ] = None,
    base: Base = None,
    python: Python = None,
    jobs: Jobs = None,
    repo: Repo = HERE,
    store: StoreFile = None,
) -> None:
    """Run a hook that `init` installed: say what the three weightiest findings are, and what clears each."""
    from gatelab.workflows import hooks
    from gatelab.workflows.check import Check, check
    from gatelab.workflows.workspace import open_workspace

    try:
        with open_workspace(repo, store) as workspace:

            def run_check(head: str | None) -> Check:
                return check(workspace, base, python=python, jobs=jobs, head=head)

            if agent:
                reply = hooks.before_stop(workspace, run_check, sys.stdin.buffer.read())
            else:
                reply = hooks.before_commit(workspace, run_check)
    except Exception as error:  # gatelab's own trouble must hold up neither a commit nor an agent
        reply = hooks.Reply(f"gatelab could not check this change: {error}", holds_back=False)
    text = printable(reply.text)
    if agent:
        print_json(agent.answer(text, reply.holds_back))
    elif text:
        print(text, file=sys.stderr)
        raise Exit(1 if reply.holds_back else 0)
