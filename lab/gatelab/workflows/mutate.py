"""The mutation engine alone, on the working tree."""

import ast
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from gatelab.git.command_layout import CommandLayout
from gatelab.git.layout import Layout, Role
from gatelab.languages.python.mutants.generate import Mutation, Operators, mutations_in, seeded_sample
from gatelab.languages.python.source import Function, SourceFile, entry_of, runs, statements
from gatelab.languages.python.test_files import TestFiles
from gatelab.languages.task_diff import TaskDiff
from gatelab.model.errors import UsageError
from gatelab.model.evidence import Detection
from gatelab.model.outcomes import MutantOutcome, Result
from gatelab.runners.project import Project
from gatelab.runners.pytest.engine.audit import Auditor
from gatelab.runners.pytest.engine.engine import Engine
from gatelab.runners.pytest.engine.pool import judge_all
from gatelab.runners.pytest.establishing import establish_baseline
from gatelab.runners.pytest.probe_plan import ProbePlan
from gatelab.runners.pytest.session import EVERYTHING, Scope
from gatelab.runners.pytest.suite import Suite
from gatelab.workflows.progress import Progress, silent
from gatelab.workflows.workspace import Workspace, job_count

_Targets = dict[SourceFile, list[ast.AST]]


@dataclass(frozen=True)
class MutationRun:
    results: list[tuple[Mutation, Detection]]
    tests_left_out: tuple[str, ...] = ()  # red or flaky without any mutant
    is_subset: bool = False  # the nearest tests killed every mutant, so no others were run
    audited: Sequence[tuple[Mutation, Detection, MutantOutcome]] = ()  # each with plain pytest's outcome

    @property
    def disagreements(self) -> list[tuple[Mutation, Detection, MutantOutcome]]:
        return [each for each in self.audited if each[1].outcome.is_detected != each[2].is_detected]


def mutate(
    workspace: Workspace,
    paths: Sequence[Path] = (),
    diff: str | None = None,
    operators: Operators = Operators.ALL,
    python: str | None = None,
    jobs: int | None = None,
    audit: int = 0,
    progress: Progress = silent,
) -> MutationRun:
    jobs, head = job_count(jobs), workspace.snapshot()
    project = workspace.project(workspace.current_files().settings(), head, python)
    targets = _targets(workspace, project, head, paths, diff)
    if not targets:
        return MutationRun([])
    progress("Running the tests", 0, 0)
    plan, found = _plan(targets), dict[Mutation, Detection]()
    with ThreadPoolExecutor(1) as background, Suite(project) as suite:
        generated = background.submit(_generate, targets, operators)
        # A kill by any test is final, so a small diff may never need the rest of the suite.
        nearest = _nearest_tests(project, head, targets) if diff and not audit else None
        for scope in [nearest, EVERYTHING] if nearest else [EVERYTHING]:
            baseline, parent = establish_baseline(suite, head, date.today(), plan, lambda test: False, scope)
            with Engine(suite, baseline, parent) as engine:
                if scope is EVERYTHING:
                    baseline.require_a_passing_test()
                # A mutant can fail a test before it skips, or make a strict expected failure pass.
                green = set(baseline.with_result(Result.PASSED, Result.XFAILED, Result.SKIPPED))
                mutations = generated.result()
                left = [m for m in mutations if m not in found or not found[m].outcome.is_detected]
                work = [(mutation.edit, green) for mutation in left]
                found |= zip(left, judge_all(engine, work, jobs, progress), strict=True)
            if all(detection.outcome.is_detected for detection in found.values()):
                break
        results = [(mutation, found[mutation]) for mutation in mutations]
        audited = _audit(Auditor(suite, baseline), results, audit, progress) if audit else []
    unused = baseline.with_result(Result.FAILED, Result.ERROR, Result.PASSED_ON_RETRY)
    left_out = (*baseline.errors, *(baseline.tests[key].id for key in unused))
    return MutationRun(results, left_out, scope is not EVERYTHING, audited)


def _nearest_tests(project: Project, head: str, targets: _Targets) -> Scope | None:
    """The test functions that name a changed function or class."""
    names = {part for source, nodes in targets.items() for node in nodes for part in source.symbol(node).split(".")}
    names = {name for name in names if name and not name.startswith("__")}
    files = TestFiles(project.git, head, project.layout(head))
    paths = {path for name in names for path in files.holding(name)}
    near = [
        (source.path, function.name)
        for source in filter(None, map(files.source, paths))
        for function in files.functions(source.path).values()
        if names.intersection(re.findall(r"\w+", source.text[slice(*source.line_span(function))]))
    ]
    return Scope(frozenset(path for path, _ in near), frozenset(name for _, name in near)) if near else None


def _audit(
    auditor: Auditor, results: list[tuple[Mutation, Detection]], size: int, progress: Progress
) -> list[tuple[Mutation, Detection, MutantOutcome]]:
    """Half of the sample is undetected mutants, where an error would hide."""
    sample = seeded_sample([pair for pair in results if not pair[1].outcome.is_detected], (size + 1) // 2)
    sample += seeded_sample([pair for pair in results if pair not in sample], size - len(sample))
    audited = []
    for mutation, detection in sample:
        audited.append((mutation, detection, auditor.outcome(mutation.edit.files())))
        progress("Auditing", len(audited), len(sample))
    return audited


def _generate(targets: _Targets, operators: Operators) -> list[Mutation]:
    from gatelab.languages.python.mutants.mutmut_operators import lines_marked_no_mutate as marked  # slow to import

    return [
        mutation
        for source, chosen in targets.items()
        for mutation in mutations_in(source, chosen, operators, marked(source.path, source.text))
    ]


def _plan(targets: _Targets) -> ProbePlan:
    sites = {}
    for source, chosen in targets.items():
        owners = [node if isinstance(node, ast.stmt) else source.parents[node] for node in chosen]
        entries = [entry_of(node) for node in chosen if isinstance(node, Function)]
        sites[source] = [source.site(n) for n in (*owners, *entries) if isinstance(n, ast.stmt) and runs(n)]
    return ProbePlan(sites)


def _targets(workspace: Workspace, project: Project, head: str, paths: Sequence[Path], diff: str | None) -> _Targets:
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
