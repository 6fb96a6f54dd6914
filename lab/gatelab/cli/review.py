import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from gatelab.cli.common import HERE, By, Json, Repo, StoreFile, print_result, write_output
from gatelab.model.errors import UsageError

if TYPE_CHECKING:
    from gatelab.model.records import LabelValue
    from gatelab.workflows.labelling import Worklist
    from gatelab.workflows.workspace import Workspace

_DIFF_LINES = 150


def review(
    export: Annotated[Path | None, Option(metavar="FILE", help="Write the tasks to label as CSV.")] = None,
    import_: Annotated[
        Path | None, Option("--import", metavar="FILE", help="Read labels from CSV, all or none.")
    ] = None,
    sample: Annotated[int | None, Option(metavar="N", help="How many to draw. Default: as many as needed.")] = None,
    seed: Annotated[int | None, Option(metavar="N", min=0, max=2**62, help="Default: the last draw's, or 0.")] = None,
    blind: Annotated[bool, Option("--blind", help="Hide each verdict until the label is given.")] = False,
    findings: Annotated[bool, Option("--findings", help="Label each finding too.")] = False,
    by: By = None,
    repo: Repo = HERE,
    store: StoreFile = None,
    json: Json = False,
) -> None:
    """Label every task that was flagged or held, and a random draw of the rest."""
    from gatelab.workflows import human_records, labelling
    from gatelab.workflows.workspace import open_workspace

    with open_workspace(repo, store) as workspace:
        if import_:
            read, new = labelling.import_sheet(workspace, import_, by)
            if not export:
                return print_result(json, "review", f"Imported {read} labels, {new} of them new.", labels=read, new=new)
        if export and labelling.holds_unsaved_labels(workspace, export):
            raise UsageError(f"{export} holds labels that are not in the store; import it, or name another file.")
        work = labelling.worklist(workspace, sample, seed)
        if export:
            write_output(export, labelling.sheet(work, blind, findings))
        if export or json:
            text = f"Wrote {len(work.sampled)} sampled and {len(work.queued)} more flagged or held tasks to {export}."
            queue = [task.head for task in work.queued]
            return print_result(json, "review", text, seed=work.sample.seed, sample=work.sample.heads, queue=queue)
        _label_by_keystroke(workspace, work, human_records.author(workspace, by), blind, findings)
    return None


def _label_by_keystroke(workspace: "Workspace", work: "Worklist", by: str, is_blind: bool, with_findings: bool) -> None:
    from gatelab.model.records import Label, LabelValue
    from gatelab.report import terminal
    from gatelab.store.store import Store

    store, tasks = Store(workspace.store_path), work.unlabelled()
    for number, task in enumerate(tasks, 1):
        ((_, evidence),) = store.evidence([task.evidence_id])
        judgement = work.evaluation.judgements[task.head]
        terminal.console().rule(f"{number} of {len(tasks)}")
        terminal.show_task(evidence, workspace.patch_of(task.task), _DIFF_LINES)
        if not is_blind:
            terminal.show_judgement(evidence, judgement, show_all=with_findings)
        value = _ask("Should this have been merged?", [v for v in LabelValue if not v.is_for_findings])
        if value is None:
            continue
        store.add([Label(task.head, None, value, by, "human", "", datetime.now(UTC))])
        if is_blind:
            terminal.show_judgement(evidence, judgement, show_all=with_findings)
        if with_findings:
            for finding in judgement.findings:
                question = f"{finding.code} at {finding.path}:{finding.line}?"
                if answer := _ask(question, [LabelValue.RIGHT, LabelValue.WRONG]):
                    store.add([Label(task.head, finding.id, answer, by, "human", "", datetime.now(UTC))])
    terminal.say("No task is left to label." if not tasks else "Done. `gatelab report` shows the rates.")


def _ask(question: str, values: "list[LabelValue]") -> "LabelValue | None":
    from gatelab.report.terminal import say

    by_key = {value[0]: value for value in values}
    say(f"\n{question} " + " ".join(f"[{word[0]}]{word[1:]}" for word in (*values, "skip", "quit")), "bold")
    while True:
        key = (typer.getchar() if sys.stdin.isatty() else sys.stdin.read(1)).lower()
        if key in ("q", ""):
            raise typer.Exit
        if key == "s" or key in by_key:
            return by_key.get(key)
