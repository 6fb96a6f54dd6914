import sys
from datetime import UTC, datetime
from typing import Annotated

from typer import Exit, Option

from gatelab.cli.common import HERE, Cluster, Fresh, Jobs, Json, PolicyFile, Python, Repo, StoreFile, print_json
from gatelab.cli.progress import progress_display
from gatelab.model.errors import UsageError
from gatelab.model.outcomes import Verdict
from gatelab.model.wording import plural


def replay(
    last: Annotated[int | None, Option(metavar="N", help="The last N tasks that change source. Default: 30.")] = None,
    range_: Annotated[str | None, Option("--range", metavar="A..B", help="Every task after A, up to B.")] = None,
    since: Annotated[str | None, Option(metavar="DATE", help="Every task merged since, as 2027-01-31.")] = None,
    policy: PolicyFile = None,
    python: Python = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    fresh: Fresh = False,
    regressions: Annotated[
        bool, Option(help="Label tasks that were reverted, or that a later fix shows broken.")
    ] = True,
    repo: Repo = HERE,
    store: StoreFile = None,
    json: Json = False,
) -> None:
    """Run merged tasks through the gate in shadow mode, and store the verdicts."""
    from gatelab.git.tasks import Selection
    from gatelab.report import terminal
    from gatelab.report.documents import tasks_document
    from gatelab.workflows import replay as workflow
    from gatelab.workflows.workspace import open_workspace

    selection = Selection(last, range_, _parse_date(since) if since is not None else None)
    exit_code = 0
    with open_workspace(repo, store) as workspace, progress_display() as progress:
        try:
            result = workflow.replay(
                workspace, selection, workspace.policy(policy), python, jobs, fresh, regressions, cluster, progress
            )
        except workflow.ReplayInterrupted as interrupted:
            result, exit_code = interrupted.replay, interrupted.exit_code
    pairs = [(each.evidence, each.judgement) for each in result.tasks]
    if json:
        found = [{"head": label.commit, "reason": label.reason} for label in result.regressions]
        document = tasks_document("gatelab-replay.v1", result.policy, pairs)
        print_json({**document, "reused": result.reused, "regressions": found, "partial": result.is_partial})
    elif len(pairs) == 1:
        terminal.show_judgement(*pairs[0])
    elif pairs or not result.is_partial:
        terminal.show_replay([judgement for _, judgement in pairs], result.policy.version)
        for label in result.regressions:
            terminal.say(f"History shows that {label.commit[:7]} was a regression: {label.reason}", "yellow")
        terminal.say("Next: `gatelab show TASK` for one task, `gatelab inject`, `gatelab review`, `gatelab report`.")
    if result.is_partial:
        print(f"Interrupted with {plural(len(pairs), 'task')} done. Run the same command to go on.", file=sys.stderr)
        raise Exit(exit_code)
    if {judgement.verdict for _, judgement in pairs} - {Verdict.SKIP} == {Verdict.UNMEASURED}:
        raise Exit(3)


def _parse_date(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text.strip().replace("/", "-"))
    except ValueError:
        raise UsageError(f"--since: {text!r} is not a date such as 2027-01-31.") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
