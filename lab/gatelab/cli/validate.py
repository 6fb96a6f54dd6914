from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from gatelab.cli.common import HERE, Json, Python, Repo, StoreFile, print_json


def validate(
    spec_dir: Annotated[Path | None, Argument(metavar="[SPEC_DIR]", help="Default: every ledger.")] = None,
    python: Python = None,
    repo: Repo = HERE,
    store: StoreFile = None,
    json: Json = False,
) -> None:
    """Check ARC and Loom ledgers, by their own rules and by gatelab's."""
    from gatelab.model.validation import Standing
    from gatelab.workflows import validate as workflow
    from gatelab.workflows.workspace import open_workspace

    with open_workspace(repo, store) as workspace:
        validations = workflow.validate(workspace, spec_dir, python)
    print_json({"schema": "gatelab-validate.v1", "ledgers": validations})
    if any(each.standing is Standing.FAILED for validation in validations for each in validation.validators):
        raise Exit(1)
