"""Finds the Loom specs in a working tree, runs the tests that they cite, and checks each."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gatelab.inputs.documents import decode, read_file
from gatelab.ledgers.loom.cited_tests import Outcomes, cited_paths
from gatelab.ledgers.loom.evaluators import allowed_prefixes
from gatelab.ledgers.loom.ownership import changes_for_specs
from gatelab.ledgers.loom.spec import Folder, Spec
from gatelab.ledgers.loom.validation import Surroundings, validate_spec, validate_workflow
from gatelab.ledgers.loom.workflow import WORKFLOW, Workflow, progress_of, read_workflow
from gatelab.model.errors import UsageError
from gatelab.model.validation import Validation
from gatelab.workflows.workspace import Workspace


@dataclass(frozen=True)
class LoomOptions:
    runs_tests: bool = True
    python: str | None = None
    base: str | None = None  # where the unmerged work begins
    architecture: Path | None = None  # rules for that evaluator


def validate_loom(workspace: Workspace, commit: str, folder: Path, options: LoomOptions) -> list[Validation]:
    """Of the specs in or below the folder, and of their projects' workflows."""
    repository, top = workspace.repository, workspace.repository.top or workspace.repository.folder
    projects = {root: Folder(top, root) for root in _roots(workspace, commit, top, folder)}
    specs = _specs(top, projects, folder)
    chosen = [spec for spec in specs if spec.folder.is_relative_to(folder)]
    wanted = {spec.root for spec in chosen} | {root for root in projects if (root / WORKFLOW).is_relative_to(folder)}
    workflows = {root: read_workflow(projects[root]) for root in sorted(wanted)}
    validations = [validate_workflow(projects[root], each) for root, each in workflows.items() if each]
    if not chosen:
        return validations
    head = repository.find("HEAD")
    base = workspace.merge_base(workspace.trunk(options.base), commit) if head or options.base else None
    is_open = {spec: spec.folder == folder or not _is_finished(spec, workflows.get(spec.root)) for spec in specs}
    changes = changes_for_specs(workspace.git, base, commit, is_open)
    allowed = _allowed(options.architecture) if options.architecture else ()
    around = Surroundings(workspace.git, head, commit, changes, _run_tests(workspace, commit, chosen, options), allowed)
    return [*validations, *(validate_spec(spec, workflows[spec.root], around) for spec in chosen)]


def _roots(workspace: Workspace, commit: str, top: Path, folder: Path) -> list[Path]:
    """The folders that may hold a `specs/`."""
    marked = [top / path for path in workspace.git.files(commit) if f"/{path}".endswith(f"/{WORKFLOW}")]
    above = [each.parent for each in (folder, folder.parent) if each.name == "specs"]
    roots = {workspace.repository.folder, *above, *(path.parent.parent for path in marked)}
    return sorted(root for root in roots if root.is_relative_to(top))


def _specs(top: Path, projects: dict[Path, Folder], folder: Path) -> list[Spec]:
    roots = {
        path: root
        for root in projects
        for name in projects[root].names("specs", "*")
        if (path := projects[root].locate(name))
    }
    roots.setdefault(folder, max((root for root in projects if folder.is_relative_to(root)), default=top))
    projects.setdefault(roots[folder], Folder(top, roots[folder]))
    return [spec for spec in (Spec(top, path, root) for path, root in roots.items()) if spec.is_ledger]


def _is_finished(spec: Spec, workflow: Workflow | None) -> bool:
    with suppress(UsageError):
        return progress_of(spec, workflow).is_finished
    return False


def _allowed(path: Path) -> tuple[str, ...]:
    if prefixes := allowed_prefixes(decode(str(path), read_file(path))):
        return prefixes
    raise UsageError(f"{path}: there is no line such as `allow: src/, test/`.")


def _run_tests(workspace: Workspace, commit: str, specs: list[Spec], options: LoomOptions) -> Outcomes:
    paths = sorted({path for spec in specs for path in cited_paths(spec)})
    return Outcomes(not_run=dict.fromkeys(paths, "--no-tests"))
