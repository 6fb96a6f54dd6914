from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from gatelab.cli.common import HERE, Json, Python, Repo, StoreFile, print_json


def validate(
    spec_dir: Annotated[Path | None, Argument(metavar="[SPEC_DIR]", help="Default: every ledger.")] = None,
    no_tests: Annotated[bool, Option("--no-tests", help="Don't run the tests that Loom ledgers cite.")] = False,
    base: Annotated[
        str | None, Option(metavar="REF", help="Where unmerged work begins. Default: the main branch.")
    ] = None,
    architecture: Annotated[
        Path | None, Option(metavar="FILE", help="Rules for Loom's architecture evaluator: `allow: src/, test/`.")
    ] = None,
    everything: Annotated[bool, Option("--all", help="Print every problem and warning.")] = False,
    python: Python = None,
    repo: Repo = HERE,
    store: StoreFile = None,
    json: Json = False,
) -> None:
    """Check ARC and Loom ledgers, by their own rules and by gatelab's."""
    from gatelab.model.validation import Standing, worst
    from gatelab.report.validations import show_validations
    from gatelab.workflows import validate as workflow
    from gatelab.workflows.validate_loom import LoomOptions
    from gatelab.workflows.workspace import open_workspace

    with open_workspace(repo, store) as workspace:
        validations = workflow.validate(workspace, spec_dir, LoomOptions(not no_tests, python, base, architecture))
    standing = worst([validation.standing for validation in validations])
    if json:
        print_json({"schema": "gatelab-validate.v1", "standing": standing, "ledgers": validations})
    else:
        show_validations(validations, everything)
    if standing is Standing.FAILED:
        raise Exit(1)
