"""Finds the Loom specs in a working tree, runs the tests that they cite, and checks each."""

from collections import defaultdict
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from gatelab.evidence.test_results import results_at
from gatelab.git.layout import Role
from gatelab.inputs.documents import read_text
from gatelab.ledgers.loom.cited_tests import Outcomes, cited_paths
from gatelab.ledgers.loom.evaluators import allowed_prefixes
from gatelab.ledgers.loom.finishing import as_finished, finishing_commit
from gatelab.ledgers.loom.ownership import changes_for_specs
from gatelab.ledgers.loom.spec import Folder, Spec
from gatelab.ledgers.loom.validation import Surroundings, validate_spec, validate_workflow
from gatelab.ledgers.loom.workflow import WORKFLOW, Workflow, progress_of, read_workflow
from gatelab.model.errors import Unmeasurable, UsageError
from gatelab.model.evidence import TestResult
from gatelab.model.outcomes import Result
from gatelab.model.validation import Validation
from gatelab.runners.command.cases import NO_CASE
from gatelab.workflows.workspace import Workspace

_TEST_ROLES = (Role.TEST, Role.TEST_DATA)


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
    trunk = options.base or repository.trunk() or "HEAD"
    base = workspace.merge_base(trunk, commit) if head or options.base else None
    is_open = {spec: not _is_finished(spec, workflows.get(spec.root)) for spec in specs}
    changes = changes_for_specs(workspace.git, base, commit, is_open, folder) if base else []
    allowed = _allowed(options.architecture) if options.architecture else ()
    groups: dict[tuple[Path, str | None], list[Spec]] = defaultdict(list)
    for spec in chosen:
        finished = finishing_commit(workspace.git, spec, base, commit) if base and not is_open[spec] else None
        groups[spec.root, finished].append(spec)
    judged = []
    for (root, finished), own in groups.items():
        project = replace(workspace, repository=replace(repository, folder=root))
        with as_finished(workspace.git, finished, own, workspace.scratch) if finished else nullcontext(own) as group:
            workflow = read_workflow(Folder(group[0].top, group[0].root)) or workflows[root]
            outcomes = _run_tests(project, finished or commit, group, options)
            around = Surroundings(workspace.git, head, finished or commit, changes, outcomes, allowed, bool(finished))
            judged += [validate_spec(spec, workflow, around) for spec in group]
    return validations + sorted(judged, key=lambda validation: validation.path)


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
    if prefixes := allowed_prefixes(read_text(path)):
        return prefixes
    raise UsageError(f"{path}: there is no line such as `allow: src/, test/`.")


def _run_tests(workspace: Workspace, commit: str, specs: list[Spec], options: LoomOptions) -> Outcomes:
    """Once, for all the specs of one project that are judged at that commit."""
    cited = sorted({path for spec in specs for path in cited_paths(spec)})
    if not (cited and options.runs_tests):
        return Outcomes(not_run=dict.fromkeys(cited, "--no-tests was given"))
    project = workspace.project(workspace.current_files().settings(), commit, options.python)
    layout = project.layout(commit)
    within = tuple(f"{path}/" for path in cited)
    tests = [path for path in layout.paths if f"{path}/".startswith(within) and layout.role(path) in _TEST_ROLES]
    tests += [path for path in cited if path.endswith(".py") and path in layout.paths and path not in tests]
    # A suite of Python tests does not run the files of other languages that lie among them.
    has_python_tests = bool(layout.with_role(Role.TEST))
    runnable = sorted(path for path in tests if path.endswith(".py") or not has_python_tests)
    try:
        results = results_at(project, commit, runnable)
    except Unmeasurable as error:
        return Outcomes(not_run=dict.fromkeys(cited, str(error).rstrip(".")))
    return _outcomes(results, project.prefix, tests, runnable)


def _outcomes(results: list[TestResult], prefix: str, tests: list[str], tried: list[str]) -> Outcomes:
    by_path: dict[str, list[tuple[str, Result]]] = {}
    not_run = dict.fromkeys(set(tests) - set(tried), "the project's test runner does not run it")
    unloaded = {}
    for each in results:
        if each.path:
            file, _, title = each.id.partition("::")
            if title:  # an inherited test has the path of its base class
                path = each.path if each.path.endswith(file) else prefix + file
                by_path.setdefault(path, []).append((title, each.result))
            elif each.result.is_red:
                unloaded[each.path] = each.detail
            elif each.detail != NO_CASE:
                not_run[each.path] = each.detail or each.result
    if not all(each.path for each in results):
        not_run |= dict.fromkeys(set(tried) - by_path.keys(), "the test command does not say which file a case is in")
    return Outcomes(by_path, not_run, unloaded)
