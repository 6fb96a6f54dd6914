"""A preflight: what gatelab finds in a project, and what is missing."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date
from typing import Literal

from msgspec import Struct

from gatelab.claims.contract import contract_at
from gatelab.git.command_layout import CommandLayout
from gatelab.git.layout import Role
from gatelab.git.plumbing import GitError
from gatelab.model.claim import Claim
from gatelab.model.errors import Unmeasurable
from gatelab.model.outcomes import Result
from gatelab.model.wording import plural
from gatelab.runners.project import Project
from gatelab.runners.pytest.baseline import Baseline
from gatelab.runners.pytest.establishing import establish_baseline
from gatelab.runners.pytest.probe_plan import NO_PROBES
from gatelab.runners.pytest.suite import Suite
from gatelab.workflows.workspace import Workspace


class Observation(Struct, frozen=True):
    topic: str
    status: Literal["ok", "note", "problem"]
    text: str
    log: str = ""


def examine(workspace: Workspace, python: str | None) -> Iterator[Observation]:
    """Of the newest commit, with the working tree's settings."""
    repository, files = workspace.repository, workspace.current_files()
    head, policy = repository.resolve("HEAD"), files.policy()
    files.waivers(), files.approvals()
    project = workspace.project(files.settings(), head, python)
    layout = project.layout(head)
    commits = plural(int(workspace.git.line("rev-list", "--first-parent", "--count", head)), "first-parent commit")
    if (workspace.git.folder / "shallow").exists():
        yield Observation("history", "note", f"{commits}, in a shallow clone; `git fetch --unshallow` brings the rest")
    else:
        yield Observation("history", "ok", commits)
    yield from _about_older_objects(workspace)
    sources, roots = layout.with_role(Role.SOURCE), ", ".join(root or "./" for root in layout.import_roots)
    is_for_a_command = isinstance(layout, CommandLayout)
    if is_for_a_command:
        product = layout.with_role(Role.DATA)
        yield Observation("source", "ok" if product else "problem", f"{plural(len(product), 'file')}, compared as text")
    elif sources:
        yield Observation("source", "ok", f"{plural(len(sources), 'Python file')}, imported from {roots}")
    else:
        yield Observation("source", "problem", "no Python source was found; set `source` in gatelab.toml")
    claims = contract_at(workspace.git, workspace.snapshot() if repository.top else head, layout).active
    yield Observation("claims", "ok", _about_claims(claims.values()))
    yield Observation("policy", "ok", f"{policy.version}, in {policy.mode} mode")
    yield Observation("store", "ok", str(workspace.store_path))
    yield from _try_the_command(project, head) if is_for_a_command else _try_the_tests(project, head)


def _about_older_objects(workspace: Workspace) -> Iterator[Observation]:
    if not workspace.git.promisor:
        return
    try:
        workspace.git.promisor.require_an_answer()
        yield Observation("history", "note", "this is a partial clone, so older files are fetched from its remote")
    except GitError as error:
        yield Observation("history", "problem", str(error))


def _about_claims(claims: Iterable[Claim]) -> str:
    by_format = Counter(claim.format or "acceptance-claim.v1" for claim in claims)
    counts = ", ".join(f"{count} active in {name}" for name, count in by_format.items())
    return counts or "none declared, so each task gets an inferred one"


def _try_the_command(project: Project, head: str) -> Iterator[Observation]:
    from gatelab.evidence.commands.measuring import not_measured
    from gatelab.runners.command.runner import CommandRunner

    with CommandRunner(project) as runner:
        try:
            runner.load(head)
            yield Observation("environment", "ok", runner.description)
            yield from (Observation("environment", "note", remark) for remark in runner.remarks)
            run = runner.run_unaltered(None)
        except Unmeasurable as error:
            yield Observation(error.obstacle, "problem", str(error), error.log)
            return
    yield from _about_results([(case.result, case.detail) for case in run.cases.values() if case.title], run.seconds)
    for case in (case for case in run.cases.values() if not case.title and case.path not in runner.packages.not_run):
        yield Observation("collection", "problem" if case.result.is_red else "note", f"{case.path}: {case.detail}")
    yield Observation("limits", "note", f"not measured: {', '.join(not_measured(runner))}")


def _try_the_tests(project: Project, head: str) -> Iterator[Observation]:
    with Suite(project) as suite:
        try:
            baseline, session = establish_baseline(suite, head, date.today(), NO_PROBES, lambda test: True)
            if session:
                session.close()
            assert suite.loaded
            environment = suite.loaded[1]
            text = f"Python {environment.interpreter.version_text}, {environment.description}"
            yield Observation("environment", "ok", text)
            if environment.variables:
                yield Observation("variables", "ok", f"from tox: {', '.join(environment.variables)}")
            if environment.build_failure:
                summary, _, log = environment.build_failure.partition("\n")
                yield Observation("build", "note", f"{summary}; the tests run on the tree as it is", log)
            baseline.require_a_passing_test()
            yield from _about_the_run(baseline)
            if suite.slot.written_outside:
                shared = min(suite.slot.written_outside)
                yield Observation("jobs", "note", f"the tests use {shared}, so tasks run one at a time")
        except Unmeasurable as error:
            yield Observation(error.obstacle, "problem", str(error), error.log)


def _about_the_run(baseline: Baseline) -> Iterator[Observation]:
    runs = baseline.runs.values()
    yield from _about_results([(run.result, run.detail) for run in runs], sum(run.seconds for run in runs))
    for problem in baseline.collected.problems:
        yield Observation(
            "collection", "problem" if problem.result is Result.ERROR else "note", f"{problem.path}: {problem.detail}"
        )
    if not baseline.collected.can_fork:
        yield Observation("speed", "note", "importing the tests starts a thread, so each mutant needs a fresh import")


def _about_results(results: list[tuple[Result, str]], seconds: float) -> Iterator[Observation]:
    counts = Counter(result for result, _ in results)
    summary = ", ".join(f"{count} {result}" for result, count in counts.items()) or "none"
    yield Observation("tests", "ok" if counts[Result.PASSED] else "problem", f"{summary} in {seconds:.1f} s")
    others = Counter(each for each in results if each[0] not in (Result.PASSED, Result.XFAILED))
    for (result, detail), count in others.most_common(5):
        hint = " (if they should run, see `setup`, `env` and `requirements` in gatelab.toml)" * (not result.is_red)
        yield Observation("tests", "note", f"{count} {result}, and so no evidence: {detail}{hint}")
