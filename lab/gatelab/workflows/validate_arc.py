"""Finds the ARC projects in a working tree, and checks each."""

from gatelab.git.phases import built_steps
from gatelab.ledgers.arc.project import DATABASES, ArcProject, candidate_folders, read_project
from gatelab.ledgers.arc.tables import MAX_DATABASE_BYTES
from gatelab.ledgers.arc.validation import validate_project
from gatelab.model.errors import UsageError
from gatelab.model.validation import Validation
from gatelab.workflows.workspace import Workspace


def validate_arc(workspace: Workspace, commit: str, folder: str | None) -> list[Validation]:
    projects = arc_projects(workspace, commit, folder)
    built = built_steps(workspace.git, commit) if projects else []
    return [validate_project(project, built, workspace.git.files(commit)) for project in projects]


def arc_projects(workspace: Workspace, commit: str, folder: str | None = None) -> list[ArcProject]:
    """Those in or below the folder, or the one whose ledgers it holds."""
    within = workspace.repository.prefix if folder is None else f"{folder.rstrip('/')}/".removeprefix("./").lstrip("/")
    chosen = [
        each
        for each in candidate_folders(workspace.git.files(commit))
        if each.startswith(within) or within.startswith((f"{each}requirements/", f"{each}.arc/"))
    ]
    projects = (
        read_project(workspace.git, commit, each, _databases_on_disk(workspace, each)) for each in chosen or [within]
    )
    return [project for project in projects if project]


def _databases_on_disk(workspace: Workspace, folder: str) -> dict[str, bytes]:
    """ARC's own `.gitignore` keeps them out of git."""
    top, found = workspace.repository.top, {}
    for name in (folder + name for name in DATABASES):
        if top and (top / name).is_file() and (top / name).resolve().is_relative_to(top):
            try:
                with (top / name).open("rb") as file:
                    found[name] = file.read(MAX_DATABASE_BYTES + 1)
            except OSError as error:
                raise UsageError(f"{name}: {error.strerror}.") from error
    return found
