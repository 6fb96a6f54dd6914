"""The mutation engine alone, on the working tree."""

import ast
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import Struct

from gatelab.git.command_layout import CommandLayout
from gatelab.git.layout import Layout, Role
from gatelab.languages.python.mutants.generate import Mutation, Operators
from gatelab.languages.python.mutants.results import MutationRun
from gatelab.languages.python.source import Edit, SourceFile, statements
from gatelab.model.errors import UsageError
from gatelab.model.evidence import Detection
from gatelab.model.outcomes import MutantOutcome
from gatelab.runners.kept import Stamps, keep, key_of, read_kept, stamps_of
from gatelab.runners.processes import bare_environment
from gatelab.runners.project import Project
from gatelab.workflows.progress import Progress, silent
from gatelab.workflows.workspace import Workspace, job_count


class _KeptMutant(Struct, array_like=True):
    path: str
    statement: int  # its position among the file's
    start: int
    end: int
    text: str
    operator: str
    is_counterexample: bool
    is_noise: bool
    detection: Detection


class _KeptRun(Struct):
    outside: Stamps
    mutants: list[_KeptMutant]
    is_subset: bool


def mutate(
    workspace: Workspace,
    paths: Sequence[Path] = (),
    diff: str | None = None,
    operators: Operators = Operators.ALL,
    python: str | None = None,
    jobs: int | None = None,
    audit: int = 0,
    progress: Progress = silent,
    fresh: bool = False,
) -> MutationRun:
    jobs, head = job_count(jobs), workspace.snapshot()
    project = replace(workspace.project(workspace.current_files().settings(), head, python), is_fresh=fresh)
    targets = _targets(workspace, project, head, paths, diff)
    if not targets:
        return MutationRun([])
    key = key_of(
        "mutate",
        project.git.files(head),
        {source.path: [getattr(node, "lineno", 0) for node in nodes] for source, nodes in targets.items()},
        (operators, bool(diff), project.config_digest, project.interpreter, project.generated_files),
        bare_environment(),
    )
    run = None if fresh else _recall(key, targets)
    if run is None or (audit and run.is_subset):
        from gatelab.workflows.mutation_run import run_mutants

        progress("Running the tests", 0, 0)
        run, outside = run_mutants(project, head, targets, operators, bool(diff) and not audit, jobs, progress)
        if outside is not None and not (project.settings.setup or project.settings.services):
            _keep(key, run, targets, outside)
    if audit:
        from gatelab.workflows import mutation_run

        return mutation_run.audit(project, head, run, audit, progress)
    return run


def _recall(key: str, sources: Iterable[SourceFile]) -> MutationRun | None:
    kept = read_kept(key, _KeptRun)
    if kept is None or stamps_of(kept.outside) != kept.outside:
        return None
    files, results = {source.path: (source, _statements_of(source)) for source in sources}, []
    for each in kept.mutants:
        source, anchors = files[each.path]
        edit = Edit(source, each.start, each.end, each.text, anchors[each.statement])
        results.append((Mutation(edit, each.operator, each.is_counterexample, each.is_noise), each.detection))
    return MutationRun(results, is_subset=kept.is_subset)


def _keep(key: str, run: MutationRun, sources: Iterable[SourceFile], outside: Stamps) -> None:
    """An error that names no test is the harness's, and may not happen again."""
    if any(found.outcome is MutantOutcome.ERROR and not found.test for _, found in run.results):
        return
    positions = {node: position for source in sources for position, node in enumerate(_statements_of(source))}
    mutants = []
    for mutation, found in run.results:
        edit, kind = mutation.edit, (mutation.operator, mutation.is_counterexample, mutation.is_noise)
        place = edit.source.path, positions[edit.anchor], edit.start, edit.end
        mutants.append(_KeptMutant(*place, edit.text, *kind, found))
    keep(key, _KeptRun(outside, mutants, run.is_subset))


def _statements_of(source: SourceFile) -> list[ast.stmt]:
    return [node for node in source.parents if isinstance(node, ast.stmt)]


def _targets(
    workspace: Workspace, project: Project, head: str, paths: Sequence[Path], diff: str | None
) -> dict[SourceFile, list[ast.AST]]:
    layout = project.layout(head)
    if isinstance(layout, CommandLayout):
        raise UsageError("`mutate` needs Python and pytest. For this project, `replay` and `check` undo hunks instead.")
    sources = layout.with_role(Role.SOURCE)
    chosen = [name for path in paths for name in _sources_under(workspace, layout, path)] if paths else sources
    if not chosen:
        raise UsageError(f"{workspace.repository.folder} has no Python source.")
    if diff is None:
        contents = project.git.read_files(head, sorted(set(chosen)))
        files = [SourceFile(name, data) for name, data in contents.items()]
        return {source: list(statements(source.tree))[1:] for source in files}
    from gatelab.languages.task_diff import TaskDiff  # slow to import

    base = workspace.merge_base(diff, head)
    changed = TaskDiff(project.git, base, head, project.settings, project.prefix).sources
    targets = {file.after: file.changed_statements() for file in changed if file.path in chosen}
    return {source: nodes for source, nodes in targets.items() if nodes}


def _sources_under(workspace: Workspace, layout: Layout, path: Path) -> list[str]:
    repository = workspace.repository
    place = next((p.resolve() for p in (repository.folder / path, path) if p.exists()), None)
    if place is None:
        raise UsageError(f"{path} does not exist.")
    if repository.top is None or not place.is_relative_to(repository.top):
        raise UsageError(f"{path} is outside {repository.top}.")
    name = place.relative_to(repository.top).as_posix()
    if name in layout.paths and name.endswith(".py"):
        return [name]
    found = [source for source in layout.with_role(Role.SOURCE) if name == "." or source.startswith(f"{name}/")]
    if not found:
        raise UsageError(f"{path} holds no Python source that git would track.")
    return found
