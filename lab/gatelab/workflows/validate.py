"""Finds a project's ledgers, and has each checked."""

from pathlib import Path

from gatelab.model.errors import UsageError
from gatelab.model.validation import Validation
from gatelab.workflows.validate_arc import validate_arc
from gatelab.workflows.validate_loom import LoomOptions, validate_loom
from gatelab.workflows.workspace import Workspace


def validate(workspace: Workspace, spec_dir: Path | None, options: LoomOptions) -> list[Validation]:
    """Of the working tree."""
    repository, commit = workspace.repository, workspace.snapshot()
    top = repository.top or repository.folder
    folder = _folder(repository.folder, top, spec_dir) if spec_dir else repository.folder
    validations = [
        *validate_arc(workspace, commit, folder.relative_to(top).as_posix() if spec_dir else None),
        *validate_loom(workspace, commit, folder, options),
    ]
    if not validations:
        raise UsageError(f"{spec_dir or folder} holds no ARC or Loom ledger.")
    return validations


def _folder(project: Path, top: Path, given: Path) -> Path:
    """From the project's folder, or else from here."""
    folders = [path.resolve() for path in (project / given, given) if path.is_dir()]
    if not folders:
        raise UsageError(f"{given} is not a folder.")
    if not folders[0].is_relative_to(top):
        raise UsageError(f"{given} is outside the repository {top}; name its repository with --repo.")
    return folders[0]
