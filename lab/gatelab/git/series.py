"""Decides which neighbouring commits are one piece of work, such as a rebased pull request."""

import builtins
import re
from collections.abc import Sequence
from datetime import timedelta
from functools import lru_cache

from gatelab.git.commits import Commit
from gatelab.git.layout import Layout, Role
from gatelab.git.phases import step_of
from gatelab.git.plumbing import Git

_PULL_REQUEST = re.compile(r"\([#!](\d+)\)\s*$|^(?:Merge pull request|PR|Pull request):? #(\d+)", re.IGNORECASE)
_ISSUE = re.compile(r"#\d+|\b[A-Z]{2,}-\d+\b")
_FIXUP = re.compile(r"(fixup|squash|amend)! (.*)")
_ONE_PUSH = timedelta(seconds=5)


def builds_one_node(earlier: Commit, later: Commit, has_tree: bool) -> bool | None:
    """None where neither is a phase commit of ARC, or where pull request numbers decide."""
    first, second = (step_of(commit.title, has_tree) for commit in (earlier, later))
    if not (first or second) or (_pull_request(earlier) and _pull_request(later)):
        return None
    return bool(first and second and first.node == second.node and len(later.parents) == 1)


def could_join(earlier: Commit, later: Commit) -> bool:
    """By what the commits say of themselves. Different pull request numbers never join."""
    if len(earlier.parents) != 1 or len(later.parents) != 1:
        return False
    numbers = _pull_request(earlier), _pull_request(later)
    if any(numbers):
        return numbers[0] == numbers[1]
    was_rebased = earlier.committed_at - earlier.authored_at > _ONE_PUSH
    is_one_push = was_rebased and abs(later.committed_at - earlier.committed_at) <= _ONE_PUSH
    return earlier.author == later.author and (is_one_push or bool(_FIXUP.match(later.title)))


def belongs_with(git: Git, layout: Layout, series: Sequence[Commit], commit: Commit) -> bool:
    """A maintainer may rebase a month of unrelated work at once, so the commits need a further tie."""
    if _pull_request(commit):
        return True
    if fixup := _FIXUP.match(commit.title):
        return any(other.title in (fixup[2], commit.title) for other in series)
    issues, own = {i for other in series for i in _ISSUE.findall(other.title)}, set(_ISSUE.findall(commit.title))
    if issues and own:
        return not issues.isdisjoint(own)
    if commit.author != commit.committer:  # someone applied a contributor's branch
        return True
    roles = [
        {layout.role(path) for each in side for path in each.paths} & {Role.SOURCE, Role.TEST}
        for side in (series, [commit])
    ]
    if roles in ([{Role.SOURCE}, {Role.TEST}], [{Role.TEST}, {Role.SOURCE}]):
        return not _names_in(git, series).isdisjoint(_names_in(git, [commit]))
    added = {line for other in series for line in _lines(git, other, "+")}
    return not added.isdisjoint(_lines(git, commit, "-"))


def _pull_request(commit: Commit) -> str:
    found = _PULL_REQUEST.search(commit.title)
    return found[1] or found[2] if found else ""


def _names_in(git: Git, commits: Sequence[Commit]) -> set[str]:
    """The modules and functions that a change is in or mentions."""
    text = "\n".join(_patch(git, commit) for commit in commits)
    modules = re.findall(r"^\+\+\+ b/(?:.*/)?(?:test_)?(\w+)\.py", text, re.MULTILINE)
    functions = re.findall(r"(?<![.\w])(\w{4,})\(", text)
    return {*modules, *functions} - set(dir(builtins))


def _lines(git: Git, commit: Commit, sign: str) -> set[str]:
    """Of Python, and long enough not to match by chance."""
    rows = (
        row[1:].strip()
        for row in _patch(git, commit).splitlines()
        if row.startswith(sign) and not row.startswith(sign * 3)
    )
    return {row for row in rows if len(row) > 11 and "__version__" not in row}


@lru_cache(maxsize=64)
def _patch(git: Git, commit: Commit) -> str:
    options = ("-p", "-U0", commit.parents[0], commit.id, "--", "*.py")
    return git.line("diff-tree", *options, env={"GIT_LITERAL_PATHSPECS": "0"})
