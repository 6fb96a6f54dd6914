from itertools import groupby
from textwrap import shorten
from typing import Annotated

from typer import Argument, Option

from gatelab.cli.common import HERE, Json, Repo, StoreFile, print_json


def link(
    spec: Annotated[str | None, Argument(metavar="[SPEC]", help="Default: every spec.")] = None,
    accept: Annotated[
        list[str] | None, Option("--accept", metavar="ID", help="Write these proposals into the tests: `ID,ID`.")
    ] = None,
    repo: Repo = HERE,
    store: StoreFile = None,
    json: Json = False,
) -> None:
    """Propose links between claims and tests, for a person to accept."""
    from gatelab.model.wording import plural, rate
    from gatelab.report.terminal import say
    from gatelab.workflows import link as workflow
    from gatelab.workflows.workspace import open_workspace

    with open_workspace(repo, store) as workspace:
        found = workflow.link(workspace, spec, [each for ids in accept or () for each in ids.replace(",", " ").split()])
    if json:
        return print_json(found)
    if found.written:
        for proposal in found.written:
            say(f"Linked {proposal.claim} to {proposal.path}::{proposal.test}")
        return say("Commit these apart from any change to the source.")
    for tracing in found.specs:
        say(f"{tracing.spec}: claims linked to a test: {rate(tracing.traced, tracing.claims)}", "bold")
        for path in tracing.empty_files:
            say(f"  No claim was found in {path}.")
        proposals = (each for each in found.proposals if each.claim.startswith(f"{tracing.spec}/"))
        for (claim, text), group in groupby(proposals, lambda each: (each.claim, each.text)):
            say(f"  {claim}: {shorten(text, 160)}")
            for each in group:
                say(f"    {each.id}  {each.path}::{each.test} ({'; '.join(each.reasons)})")
    for citation in found.ambiguous:
        say(f"{citation}. Write the one that is meant.")
    advice = " Each is a guess: read the test, then accept it with `gatelab link --accept ID,ID`."
    return say(f"{plural(len(found.proposals), 'proposal')}.{advice if found.proposals else ''}")
