"""Runs the mutants of `mutate`. It is slow to import, so a result that was kept does without it."""

import ast
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date

from gatelab.languages.python.mutants.generate import Mutation, Operators, mutations_in, seeded_sample
from gatelab.languages.python.mutants.results import MutationRun
from gatelab.languages.python.source import Function, SourceFile, entry_of, runs
from gatelab.languages.python.test_files import TestFiles
from gatelab.model.evidence import Detection
from gatelab.model.outcomes import Result
from gatelab.runners.interface import Effort
from gatelab.runners.kept import Stamps
from gatelab.runners.project import Project
from gatelab.runners.pytest.engine.audit import Auditor
from gatelab.runners.pytest.engine.engine import Engine
from gatelab.runners.pytest.engine.pool import judge_all
from gatelab.runners.pytest.establishing import establish_baseline
from gatelab.runners.pytest.probe_plan import NO_PROBES, ProbePlan
from gatelab.runners.pytest.session import EVERYTHING, Scope
from gatelab.runners.pytest.suite import Suite
from gatelab.workflows.progress import Progress

Targets = dict[SourceFile, list[ast.AST]]


def run_mutants(
    project: Project, head: str, targets: Targets, operators: Operators, may_narrow: bool, jobs: int, progress: Progress
) -> tuple[MutationRun, Stamps | None]:
    """Also gives the files outside the tree that the results depend on, or None if they might not repeat."""
    plan, found = _plan(targets), dict[Mutation, Detection]()
    outside: Stamps | None = {}
    with ThreadPoolExecutor(1) as background, Suite(project) as suite:
        generated = background.submit(_generate, targets, operators)
        # A kill by any test is final, so a small diff may never need the rest of the suite.
        nearest = _nearest_tests(project, head, targets) if may_narrow else None
        for scope in [nearest, EVERYTHING] if nearest else [EVERYTHING]:
            baseline, parent = establish_baseline(suite, head, date.today(), plan, lambda test: False, scope)
            with Engine(suite, baseline, parent) as engine:
                if scope is EVERYTHING:
                    baseline.require_a_passing_test()
                # A mutant can fail a test before it skips, or make a strict expected failure pass.
                green = set(baseline.with_result(Result.PASSED, Result.XFAILED, Result.SKIPPED))
                mutations = generated.result()
                left = [m for m in mutations if m not in found or not found[m].outcome.is_detected]
                work = [(mutation.edit, green, Effort.FULL) for mutation in left]
                found |= zip(left, judge_all(engine, work, jobs, progress), strict=True)
            memory = baseline.memory
            is_repeatable = not baseline.errors and not suite.slot.missing and memory.is_repeatable
            outside = outside | memory.outside if is_repeatable and outside is not None else None
            if all(detection.outcome.is_detected for detection in found.values()):
                break
    unused = baseline.with_result(Result.FAILED, Result.ERROR, Result.PASSED_ON_RETRY)
    left_out = (*baseline.errors, *(baseline.tests[key].id for key in unused))
    return MutationRun([(m, found[m]) for m in mutations], left_out, scope is not EVERYTHING), outside


def audit(project: Project, head: str, run: MutationRun, size: int, progress: Progress) -> MutationRun:
    """Half of the sample is undetected mutants, where an error would hide. Reused outcomes are sampled like any."""
    sample = seeded_sample([pair for pair in run.results if not pair[1].outcome.is_detected], (size + 1) // 2)
    sample += seeded_sample([pair for pair in run.results if pair not in sample], size - len(sample))
    audited = []
    with Suite(replace(project, is_fresh=True)) as suite:
        baseline, parent = establish_baseline(suite, head, date.today(), NO_PROBES, lambda test: False)
        if parent:
            parent.close()
        auditor = Auditor(suite, baseline)
        for mutation, detection in sample:
            audited.append((mutation, detection, auditor.outcome(mutation.edit.files())))
            progress("Auditing", len(audited), len(sample))
    return replace(run, audited=audited)


def _nearest_tests(project: Project, head: str, targets: Targets) -> Scope | None:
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


def _generate(targets: Targets, operators: Operators) -> list[Mutation]:
    from gatelab.languages.python.mutants.mutmut_operators import lines_marked_no_mutate as marked  # slow to import

    return [
        mutation
        for source, chosen in targets.items()
        for mutation in mutations_in(source, chosen, operators, marked(source.path, source.text))
    ]


def _plan(targets: Targets) -> ProbePlan:
    sites = {}
    for source, chosen in targets.items():
        owners = [node if isinstance(node, ast.stmt) else source.parents[node] for node in chosen]
        entries = [entry_of(node) for node in chosen if isinstance(node, Function)]
        sites[source] = [source.site(n) for n in (*owners, *entries) if isinstance(n, ast.stmt) and runs(n)]
    return ProbePlan(sites)
