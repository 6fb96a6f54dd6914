from typing import Annotated

from typer import Argument

from gatelab.cli.common import HERE, Json, PolicyFile, Repo, StoreFile, print_json

_LISTED = 20


def show(
    task: Annotated[str, Argument(metavar="TASK", help="Any commit of a replayed task.")],
    policy: PolicyFile = None,
    repo: Repo = HERE,
    store: StoreFile = None,
    json: Json = False,
) -> None:
    """Show one replayed task's findings, or its log if it was unmeasured."""
    from gatelab.gate.judge import judge
    from gatelab.model.judgement import Attestation
    from gatelab.report.documents import tasks_document
    from gatelab.report.terminal import show_judgement
    from gatelab.store.store import Store
    from gatelab.workflows.stored import find_task, require_tasks
    from gatelab.workflows.workspace import open_workspace

    with open_workspace(repo, store) as workspace, (lab := Store(workspace.store_path)).reading():
        verdict = find_task(require_tasks(lab), workspace.repository.find(task) or task)
        rules = workspace.policy(policy)
        ((_, evidence),) = lab.evidence([verdict.evidence_id])
        judgement = judge(evidence, rules, lab.read(Attestation), workspace.current_files().waivers())
    if json:
        print_json(tasks_document("gatelab-show.v1", rules, [(evidence, judgement)]))
    else:
        show_judgement(evidence, judgement)


def trace(
    query: Annotated[
        str | None,
        Argument(metavar="[CLAIM | FILE:LINE | NODE | INTERFACE]", help="Default: ARC's whole requirement tree."),
    ] = None,
    repo: Repo = HERE,
    store: StoreFile = None,
    json: Json = False,
) -> None:
    """Follow a claim to its tests, runs and hunks, a line to its claim, or a requirement to what built it."""
    from gatelab.report.terminal import say
    from gatelab.report.tree_terminal import show_tree
    from gatelab.workflows import trace as workflow
    from gatelab.workflows.workspace import open_workspace

    with open_workspace(repo, store) as workspace:
        found = workflow.trace(workspace, query)
    if json:
        print_json(found)
        return
    for outline in found.trees:
        show_tree(outline, in_full=query is not None)
    if (claim := found.claim) and not found.trees:
        place = f"at {claim.path}:{claim.line}"
        if not found.is_declared:
            place = f"was {place}, and is no longer declared"
        say(f"{claim.identity} ({claim.status}, {claim.risk} risk) {place}", "bold")
        say(f"  {claim.text}")
        say("\n".join(f"  cited by {test}" for test in found.cited_by) or "  No test cites it.")
    for run in found.runs[:5]:
        if run.standing:
            say(f"{query}: {run.standing}", "bold")
        tree = "this very tree" if run.is_current else "an earlier tree"
        say(f"\nRun of {run.head[:7]} ({tree}): {run.verdict}. {run.title}")
        for test in run.tests[:_LISTED]:
            say(f"  test {test.id}: {test.result}")
        for hunk in run.hunks[:_LISTED]:
            means = ", ".join(sorted({edge.means for edge in run.edges if edge.target.name == hunk.id}))
            say(f"  hunk {hunk.path}:{hunk.line} {hunk.symbol}" + (f" ({means})" if means else ""))
    if not found.runs and (found.claim or not found.trees):
        say("No stored run bears on it. Run `gatelab check`, or replay the task that brought it.")
