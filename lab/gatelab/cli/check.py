import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from gatelab.cli.common import HERE, Fresh, Jobs, Json, Python, Repo, StoreFile, print_json, write_output
from gatelab.cli.progress import progress_display
from gatelab.model.outcomes import Obstacle

if TYPE_CHECKING:
    from gatelab.workflows.check import Check
    from gatelab.workflows.workspace import Workspace

Base = Annotated[str | None, Option(metavar="REF", help="What the change merges into. Default: the main branch.")]


def check(
    base: Base = None,
    spec: Annotated[list[str] | None, Option(metavar="ID", help="Owe every claim of this spec.")] = None,
    receipt: Annotated[
        Path | None, Option(metavar="FILE", help="Present a recorded run in place of a new one.")
    ] = None,
    write_receipt: Annotated[Path | None, Option(metavar="FILE", help="Record this run.")] = None,
    sarif: Annotated[Path | None, Option(metavar="FILE", help="Write SARIF 2.1.0.")] = None,
    markdown: Annotated[Path | None, Option(metavar="FILE", help="Write a summary for a pull request.")] = None,
    prov: Annotated[Path | None, Option(metavar="FILE", help="Write the evidence graph as PROV-JSON.")] = None,
    mutation_report: Annotated[Path | None, Option(metavar="FILE", help="Write a mutation-testing report.")] = None,
    annotate: Annotated[bool, Option("--annotate", help="Mark the findings' lines, in GitHub Actions.")] = False,
    python: Python = None,
    jobs: Jobs = None,
    fresh: Fresh = False,
    repo: Repo = HERE,
    store: StoreFile = None,
    json: Json = False,
) -> None:
    """Judge the working tree, uncommitted and untracked changes included."""
    from gatelab.gate.enforcement import explain
    from gatelab.report.documents import tasks_document
    from gatelab.workflows import check as workflow
    from gatelab.workflows.workspace import open_workspace

    asked = {"receipt": write_receipt, "sarif": sarif, "markdown": markdown, "prov": prov, "mutants": mutation_report}
    outputs = {kind: path for kind, path in asked.items() if path}
    with open_workspace(repo, store) as workspace:
        with progress_display() as progress:
            result = workflow.check(
                workspace, base, spec or (), receipt, outputs.values(), python, jobs, fresh, progress
            )
        for kind, path in outputs.items():
            if kind != "receipt" or (result.evidence.key and not result.evidence.failure):
                write_output(path, _text_of(kind, result, workspace))
            else:
                print(f"{path} was not written, because no run was made.", file=sys.stderr)
    for name in result.ignored_files:
        print(f"{name} was read from the base: a change can't set its own rules.", file=sys.stderr)
    policy, judgement = result.policy, result.judgement
    if json:
        document = tasks_document("gatelab-check.v1", policy, [(result.evidence, judgement)])
        print_json({**document, "mode": policy.mode, "blocked": result.is_blocked, "why": explain(judgement, policy)})
    else:
        from gatelab.report import terminal

        terminal.show_judgement(result.evidence, judgement)
        terminal.say(f"\n{explain(judgement, policy)}", "bold")
        if result.how_to_clear:
            terminal.say(result.how_to_clear)
    if annotate:
        from gatelab.report.pull_request import annotations

        for line in annotations(judgement, policy):
            print(line, file=sys.stderr if json else sys.stdout)
    if result.is_blocked:
        raise Exit(1)
    if (failure := result.evidence.failure) and not judgement.cleared_by:
        print(f"gatelab: {failure.reason}", file=sys.stderr)
        raise Exit(2 if failure.obstacle is Obstacle.CLAIMS else 3)


def _text_of(kind: str, result: "Check", workspace: "Workspace") -> str:
    from gatelab.languages.python.source import SourceFile
    from gatelab.report.documents import as_json
    from gatelab.report.mutation_report import report_of_task
    from gatelab.report.provenance import prov_json
    from gatelab.report.pull_request import summary
    from gatelab.report.sarif import sarif
    from gatelab.workflows.receipts import receipt_text

    evidence, judgement, policy = result.evidence, result.judgement, result.policy
    match kind:
        case "receipt":
            return receipt_text(evidence)
        case "sarif":
            return as_json(sarif(judgement, policy.mode, result.is_blocked))
        case "markdown":
            return summary(evidence, judgement, policy, result.how_to_clear)
        case "prov":
            return prov_json(evidence, result.attestations)
    paths = sorted({mutant.path for claim in evidence.claims for mutant in claim.mutants})
    contents = workspace.git.read_files(evidence.task.head, paths)
    texts = {path: SourceFile(path, data).text for path, data in contents.items()}
    return as_json(report_of_task(evidence, policy, texts))
