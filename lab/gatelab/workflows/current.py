"""The project as it is now, and its claims and tests under its present settings."""

from gatelab.claims.contract import Contract, contract_at
from gatelab.languages.python.test_files import TestFiles
from gatelab.workflows.workspace import Workspace


def current_commit(workspace: Workspace) -> str:
    """The working tree, or the newest commit of a bare clone."""
    return workspace.snapshot() if workspace.repository.top else workspace.repository.resolve("HEAD")


def test_files_in(workspace: Workspace, commit: str) -> TestFiles:
    project = workspace.project(workspace.current_files().settings(), commit, None)
    return TestFiles(workspace.git, commit, project.layout(commit))


def contract_in(workspace: Workspace, commit: str) -> Contract:
    return contract_at(workspace.git, commit, test_files_in(workspace, commit).layout)
