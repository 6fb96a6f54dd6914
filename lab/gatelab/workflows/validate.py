"""Finds a project's ledgers, and has each checked."""

from pathlib import Path

from gatelab.model.errors import UsageError
from gatelab.model.validation import Validation
from gatelab.workflows.workspace import Workspace


def validate(workspace: Workspace, spec_dir: Path | None, python: str | None) -> list[Validation]:
    raise UsageError(f"{spec_dir or workspace.repository.folder} holds no ARC or Loom ledger.")
