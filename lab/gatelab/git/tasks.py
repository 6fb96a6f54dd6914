"""Cuts the first-parent line into tasks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from gatelab.git.commits import Commit, first_parent_line
from gatelab.git.layout import Layout
from gatelab.git.phases import may_have_tree
from gatelab.git.plumbing import Git, since
from gatelab.git.repository import Repository
from gatelab.git.series import belongs_with, builds_one_node, could_join
from gatelab.model.errors import UsageError
from gatelab.model.task import Task

DEFAULT_TASK_COUNT = 30


@dataclass(frozen=True)
class Selection:
    last: int | None = None
    range: str | None = None
    since: datetime | None = None


def resolve_range(repository: Repository, text: str) -> tuple[str, str]:
    start, dots, end = text.partition("..")
    if not dots or not start or end.startswith("."):
        raise UsageError(f"The range {text!r} is not of the form A..B.")
    return repository.resolve(start), repository.resolve(end or "HEAD")


def select_tasks(repository: Repository, git: Git, layout: Layout, selection: Selection) -> list[Task]:
    """Oldest first. A range or date gives every task in it; a count gives those that could alter a test's result."""
    stop, tip = resolve_range(repository, selection.range) if selection.range else (None, repository.resolve("HEAD"))
    last = selection.last or (None if selection.range or selection.since else DEFAULT_TASK_COUNT)
    tasks = []
    for group in _groups(repository, git, layout, first_parent_line(git, tip, stop)):
        if selection.since and group[-1].committed_at < selection.since:
            continue  # clocks are not always in order, so read on
        if last and not any(layout.may_affect_tests(path) for commit in group for path in commit.paths):
            continue
        tasks.append(task_of(git, group))
        if len(tasks) == last:
            break
    if not tasks:
        where = f"in {selection.range}" if selection.range else f"in {repository.folder}"
        when = f" since {selection.since:%Y-%m-%d}" if selection.since else ""
        raise UsageError(f"No merged task{' that changes source or tests' if last else ''} {where}{when}.")
    return tasks[::-1]


def task_of(git: Git, group: list[Commit]) -> Task:
    first, head = group[0], group[-1]
    base = first.parents[0] if first.parents else None
    commits = [commit.id for commit in group]
    if any(len(commit.parents) > 1 for commit in group):
        commits = git.line("rev-list", "--topo-order", "--reverse", *since(base, head.id)).split()
    return Task(base, head.id, tuple(commits), first.title, first.author, head.committed_at)


def _groups(repository: Repository, git: Git, layout: Layout, line: Iterable[Commit]) -> Iterator[list[Commit]]:
    """Newest group first; within a group, oldest commit first."""
    joined: dict[str, str] = {}
    for text in layout.settings.join:
        start, end = resolve_range(repository, text)
        joined |= dict.fromkeys(git.line("rev-list", "--first-parent", end, f"^{start}").split(), text)
    alone = set(map(repository.resolve, layout.settings.split))
    has_tree = may_have_tree(layout.paths)

    def as_declared(earlier: Commit, later: Commit) -> bool | None:
        if {earlier.id, later.id} & {*joined, *alone}:
            return earlier.id in joined and joined[earlier.id] == joined.get(later.id)
        return builds_one_node(earlier, later, has_tree)

    def may_join(earlier: Commit, later: Commit) -> bool:
        declared = as_declared(earlier, later)
        return could_join(earlier, later) if declared is None else declared

    def split(batch: list[Commit]) -> Iterator[list[Commit]]:
        groups: list[list[Commit]] = []
        for commit in batch:
            if groups and (as_declared(groups[-1][-1], commit) or belongs_with(git, layout, groups[-1], commit)):
                groups[-1].append(commit)
            else:
                groups.append([commit])
        return reversed(groups)

    batch: list[Commit] = []
    for commit in line:
        if batch and not may_join(commit, batch[0]):
            yield from split(batch)
            batch = []
        batch.insert(0, commit)
    yield from split(batch)
