"""A preflight: what gatelab finds in a project, and what is missing."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date
from typing import Literal

from msgspec import Struct

from gatelab.claims.contract import contract_at
from gatelab.git.command_layout import CommandLayout
from gatelab.git.commits import is_shallow_boundary
from gatelab.git.layout import Role
from gatelab.git.plumbing import GitError
from gatelab.model.claim import Claim
from gatelab.model.errors import GatelabError, Unmeasurable
from gatelab.model.outcomes import Result
from gatelab.model.wording import plural
from gatelab.runners.confinement import ANYWHERE, CANNOT_CONFINE, can_confine, has_landlock
from gatelab.runners.project import Project
from gatelab.runners.pytest.baseline import Baseline
from gatelab.runners.pytest.establishing import establish_baseline
from gatelab.runners.pytest.probe_plan import NO_PROBES
from gatelab.runners.pytest.suite import Suite
from gatelab.store.store import Store
from gatelab.workflows.newer_python import unparsed_files
from gatelab.workflows.progress import Progress, silent
from gatelab.workflows.workspace import Workspace

_SLOWEST_NAMED = 3


class Observation(Struct, frozen=True):
    topic: str
    status: Literal["ok", "note", "problem"]
    text: str
    log: str = ""


def examine(workspace: Workspace, python: str | None, progress: Progress = silent) -> Iterator[Observation]:
    """Of the newest commit, with the working tree's settings."""
    repository, files = workspace.repository, workspace.current_files()
    head, policy = repository.resolve("HEAD"), files.policy()
    files.waivers(), files.approvals()
    project = replace(workspace.project(files.settings(), head, python), is_fresh=True)
    layout = project.layout(head)
    yield from _about_the_history(workspace, head)
    yield from _about_the_source(project, head)
    contract = contract_at(workspace.git, workspace.snapshot() if repository.top else head, layout)
    yield Observation("claims", "ok", _about_claims(contract.active.values()))
    yield from (Observation("claims", "note", f"no claim was found in {path}") for path in contract.empty_files)
    yield Observation("policy", "ok", f"{policy.version}, in {policy.mode} mode")
    yield _about_the_store(workspace)
    is_for_a_command = isinstance(layout, CommandLayout)
    yield _about_the_guard(project, is_for_a_command)
    progress("Building the environment and running the tests", 0, 0)
    yield from _try_the_command(project, head) if is_for_a_command else _try_the_tests(project, head)


def _about_the_history(workspace: Workspace, head: str) -> Iterator[Observation]:
    git = workspace.git
    commits = plural(int(git.line("rev-list", "--first-parent", "--count", head)), "first-parent commit")
    if is_shallow_boundary(git, head):
        yield Observation("history", "problem", "the clone has no commit to compare with; run `git fetch --unshallow`")
    elif (git.folder / "shallow").exists():
        yield Observation("history", "note", f"{commits}, in a shallow clone; `git fetch --unshallow` brings the rest")
    else:
        yield Observation("history", "ok", commits)
    if git.promisor:
        try:
            git.promisor.require_an_answer()
            yield Observation("history", "note", "this is a partial clone, so older files are fetched from its remote")
        except GitError as error:
            yield Observation("history", "problem", str(error))
    if trunk := workspace.repository.trunk():
        yield Observation("trunk", "ok", f"`check` compares with {trunk}")
    else:
        yield Observation("trunk", "note", "none was found, so `check` needs --base")


def _about_the_source(project: Project, head: str) -> Iterator[Observation]:
    layout = project.layout(head)
    if isinstance(layout, CommandLayout):
        product = layout.with_role(Role.DATA)
        yield Observation("source", "ok" if product else "problem", f"{plural(len(product), 'file')}, compared as text")
        return
    if not (sources := layout.with_role(Role.SOURCE)):
        yield Observation("source", "problem", "no Python source was found; set `source` in gatelab.toml")
        return
    roots = ", ".join(root or "./" for root in layout.import_roots)
    yield Observation("source", "ok", f"{plural(len(sources), 'Python file')}, imported from {roots}")
    if unparsed := sorted(unparsed_files(project, head).keys() & sources):
        text = f"{plural(len(unparsed), 'file')} can't be parsed, so a task that changes one is unmeasured"
        yield Observation("source", "problem", f"{text}; if the syntax is new, install its Python", "\n".join(unparsed))


def _about_the_store(workspace: Workspace) -> Observation:
    try:
        Store(workspace.store_path).policies()
    except GatelabError as error:
        return Observation("store", "problem", str(error))
    return Observation("store", "ok", str(workspace.store_path))


def _about_the_guard(project: Project, is_for_a_command: bool) -> Observation:
    if ANYWHERE in project.settings.writable:
        return Observation("guard", "note", "`writable` lets altered code write anywhere")
    if can_confine() if is_for_a_command else has_landlock():
        return Observation("guard", "ok", "the kernel keeps altered code inside the scratch folders")
    if is_for_a_command:
        return Observation("guard", "problem", CANNOT_CONFINE)
    return Observation("guard", "note", "without Landlock, altered code may start only the commands that the tests do")


def _about_claims(claims: Iterable[Claim]) -> str:
    by_format = Counter(claim.format or "acceptance-claim.v1" for claim in claims)
    counts = ", ".join(f"{count} active in {name}" for name, count in by_format.items())
    return counts or "none declared, so each task gets an inferred one"


def _try_the_command(project: Project, head: str) -> Iterator[Observation]:
    from gatelab.runners.command.bench import not_measured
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
    most = project.settings.max_reverts
    yield _about_the_cost(run.seconds, f"each change that is undone, up to {most}, runs the task's tests again")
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
                yield Observation("variables", "ok", f"from the project's files: {', '.join(environment.variables)}")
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
    slowest = sorted(baseline.runs, key=lambda key: -baseline.runs[key].seconds)[:_SLOWEST_NAMED]
    named = (f"{baseline.tests[key].id} ({baseline.runs[key].seconds:.2f} s)" for key in slowest)
    yield Observation("slowest", "ok", ", ".join(named))
    seconds = baseline.seconds_to_collect + sum(run.seconds for run in runs)
    yield _about_the_cost(seconds, "each mutant runs only tests that reach it")
    for problem in baseline.collected.problems:
        yield Observation(
            "collection", "problem" if problem.result is Result.ERROR else "note", f"{problem.path}: {problem.detail}"
        )
    if not baseline.collected.can_fork:
        yield Observation("speed", "note", "importing the tests starts a thread, so each mutant needs a fresh import")


def _about_the_cost(seconds: float, besides: str) -> Observation:
    return Observation(
        "cost", "ok", f"about {2 * seconds:.1f} s a task to run the tests before and after it; {besides}"
    )


def _about_results(results: list[tuple[Result, str]], seconds: float) -> Iterator[Observation]:
    counts = Counter(result for result, _ in results)
    summary = ", ".join(f"{count} {result}" for result, count in counts.items()) or "none"
    yield Observation("tests", "ok" if counts[Result.PASSED] else "problem", f"{summary} in {seconds:.1f} s")
    others = Counter(each for each in results if each[0] not in (Result.PASSED, Result.XFAILED))
    for (result, detail), count in others.most_common(5):
        hint = "" if result.is_red else " (if they should run, see `setup`, `env` and `services` in gatelab.toml)"
        yield Observation("tests", "note", f"{count} {result}, and so no evidence: {detail}{hint}")
