"""Gathers what the report's page shows besides its figures."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import PurePosixPath

from gatelab.git.plumbing import GitError, as_text, run_git
from gatelab.ledgers.arc.outline import Outline
from gatelab.report.promotion import Subject, report_files
from gatelab.report.task_views import Sources
from gatelab.store.store import Store
from gatelab.workflows.calibrate import Report
from gatelab.workflows.labelling import planned
from gatelab.workflows.workspace import Workspace


def report_files_of(name: str, workspace: Workspace, report: Report, trees: Sequence[Outline]) -> dict[str, str]:
    newest, work = report.evaluation.history.tasks[-1].head, planned(report.evaluation)
    is_here = workspace.repository.find(newest) is not None

    @lru_cache(maxsize=8)
    def file_at(commit: str, path: str) -> str:
        if not is_here or PurePosixPath(path).name.startswith(".env"):  # it may hold secrets
            return ""
        try:
            return as_text(workspace.git.run("cat-file", "blob", f"{commit}:{path}"))
        except GitError:  # the task deleted it, or the clone is shallow
            return ""

    to_label = [task.head for task in work.unlabelled()]
    subject = Subject(name, _branch(workspace, newest) if is_here else "", trees, to_label, work.sample.seed)
    sources = Sources(Store(workspace.store_path).evidence, file_at)
    return report_files(subject, report.evaluation, report.summary, sources)


def _branch(workspace: Workspace, commit: str) -> str:
    """One that holds the commit: the current branch if it does."""
    query = ("for-each-ref", "--format=%(HEAD)%(refname:short)", "--contains", commit, "refs/heads", "refs/remotes")
    names = as_text(run_git(workspace.repository.folder, *query)).splitlines()
    return min(names, key=lambda name: not name.startswith("*"), default="")[1:]
