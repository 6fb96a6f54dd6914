"""A preflight: what gatelab finds in a project, and what is missing."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date
from typing import Literal

from msgspec import Struct

from gatelab.claims.contract import contract_at
from gatelab.evidence.budget import budget_seconds
from gatelab.git.command_layout import CommandLayout
from gatelab.git.commits import is_shallow_boundary
from gatelab.git.layout import Role
from gatelab.git.plumbing import GitError
from gatelab.model.claim import Claim
from gatelab.model.errors import GatelabError, Unmeasurable
from gatelab.model.outcomes import Result
from gatelab.model.settings import Settings
from gatelab.model.wording import plural
from gatelab.runners.confinement import ANYWHERE, CANNOT_CONFINE, can_confine, has_landlock
from gatelab.runners.interface import Order, Results
from gatelab.runners.project import Project
from gatelab.runners.runner import Runner
from gatelab.store.store import Store
from gatelab.workflows.newer_python import unparsed_files
from gatelab.workflows.progress import Progress, silent
from gatelab.workflows.workspace import Workspace

_BUDGETS_FOR_A_LARGE_TASK = 10  # as on real histories, with old tests, undone pieces and witnesses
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
    files.waivers()  # these two raise if their file is wrong
    files.approvals()
    project = replace(workspace.project(files.settings(), head, python), is_fresh=True)
    layout = project.layout(head)
    yield from _about_the_history(workspace, head)
    yield from _about_the_source(project, head)
    contract = contract_at(workspace.git, workspace.snapshot() if repository.top else head, layout)
    yield Observation("claims", "ok", _about_claims(contract.active.values()))
    yield from (Observation("claims", "note", f"no claim was found in {path}") for path in contract.empty_files)
    yield Observation("policy", "ok", f"{policy.version}, in {policy.mode} mode")
    yield _about_the_store(workspace)
    yield _about_the_guard(project, isinstance(layout, CommandLayout))
    progress("Building the environment", 0, 0)
    yield from _try_the_tests(project, head)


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


def _try_the_tests(project: Project, head: str) -> Iterator[Observation]:
    started = time.monotonic()
    try:
        with Runner(project) as runner, runner.open(Order(head, date.today())) as bench:
            results, summary, lacking, is_shared = bench.results, bench.summary(), bench.lacking, bench.uses_the_machine
    except Unmeasurable as error:
        yield Observation(error.obstacle, "problem", str(error), error.log)
        return
    python = f"Python {summary.python}, " if summary.python else ""
    yield Observation("environment", "ok", python + summary.environment)
    yield from _about_the_results(results, time.monotonic() - started, project.settings)
    if lacking:
        yield Observation("history", "problem", lacking)
    if is_shared:
        yield Observation("jobs", "note", "the tests use a fixed path or port, so tasks run one at a time")
    if summary.not_measured:
        yield Observation("limits", "note", f"not measured: {', '.join(summary.not_measured)}")


def _about_the_results(results: Results, elapsed: float, settings: Settings) -> Iterator[Observation]:
    cases = sorted(results.cases.values(), key=lambda case: -case.seconds)
    seconds = sum(case.seconds for case in cases) or elapsed  # a test command may not time its tests
    counts = Counter(case.result for case in results.cases.values())
    tally = ", ".join(f"{count} {result}" for result, count in counts.items()) or "none"
    yield Observation("tests", "ok" if counts[Result.PASSED] else "problem", f"{tally} in {seconds:.1f} s")
    others = Counter((case.result, case.detail) for case in cases if case.result not in (Result.PASSED, Result.XFAILED))
    for (result, detail), count in others.most_common(5):
        hint = "" if result.is_red else " (if they should run, see `setup`, `env` and `services` in gatelab.toml)"
        yield Observation("tests", "note", f"{count} {result}, and so no evidence: {detail}{hint}")
    for case in results.problems.values():
        if not case.needs_runner:
            yield Observation("collection", "problem" if case.result.is_red else "note", f"{case.path}: {case.detail}")
    if slowest := [f"{case.id} ({case.seconds:.2f} s)" for case in cases[:_SLOWEST_NAMED] if case.seconds]:
        yield Observation("slowest", "ok", ", ".join(slowest))
    large = _BUDGETS_FOR_A_LARGE_TASK * budget_seconds(seconds, settings)
    yield Observation("cost", "ok", f"from {seconds:.1f} s for a small task to about {large:.0f} s for a large one")
