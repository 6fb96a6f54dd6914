import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from gatelab.cli.common import (
    HERE,
    Fresh,
    Jobs,
    Json,
    Python,
    Repo,
    StoreFile,
    print_json,
    write_output,
)
from gatelab.cli.progress import progress_display


class OperatorSet(StrEnum):
    ALL = "all"
    MUTMUT = "mutmut"


def mutate(
    paths: Annotated[list[Path] | None, Argument(metavar="[PATH]...", help="Default: all the source.")] = None,
    diff: Annotated[str | None, Option(metavar="REF", help="Only the statements changed since REF.")] = None,
    operators: Annotated[
        OperatorSet, Option(help="`mutmut` keeps those that `mutmut run` would try.")
    ] = OperatorSet.ALL,
    mutation_report: Annotated[Path | None, Option(metavar="FILE", help="Write a mutation-testing report.")] = None,
    audit: Annotated[int, Option(metavar="N", min=0, help="Check N outcomes against plain pytest.")] = 0,
    python: Python = None,
    jobs: Jobs = None,
    fresh: Fresh = False,
    repo: Repo = HERE,
    store: StoreFile = None,
    json: Json = False,
) -> None:
    """Run the mutation engine alone, on the working tree."""
    from gatelab.languages.python.mutants.generate import Operators
    from gatelab.report import mutants
    from gatelab.report.documents import as_json
    from gatelab.workflows import mutate as workflow
    from gatelab.workflows.workspace import open_workspace

    with (
        open_workspace(repo, store, allow_plain_folder=diff is None) as workspace,
        progress_display() as progress,
    ):
        run = workflow.mutate(workspace, paths or (), diff, Operators(operators), python, jobs, audit, progress, fresh)
    if run.tests_left_out:
        left_out = run.tests_left_out
        print(
            f"{len(left_out)} tests or files fail without any mutant, and were left out: {left_out[0]}",
            file=sys.stderr,
        )
    if mutation_report:
        write_output(mutation_report, as_json(mutants.standard_report(run.results)))
    audited = {"checked": len(run.audited), "disagreements": mutants.mutant_rows([d[:2] for d in run.disagreements])}
    if json:
        print_json(
            {**mutants.mutate_document(run.results, run.tests_left_out), "subset": run.is_subset, "audit": audited}
        )
    else:
        mutants.show_mutants(run.results)
        if run.is_subset:
            print("The tests nearest the change killed every mutant, so the rest of the suite was not run.")
        if audit:
            print(f"Plain pytest disagrees on {len(run.disagreements)} of the {len(run.audited)} that were audited.")
    for mutation, detection, plain in run.disagreements:
        print(
            f"{mutation.edit.source.path}:{mutation.line}: {detection.outcome}; plain pytest: {plain}", file=sys.stderr
        )
    if run.disagreements:
        raise Exit(1)
