"""Commits as records."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from gatelab.git.plumbing import Git, as_text, since

_PAGE = 200


@dataclass(frozen=True)
class Commit:
    id: str
    parents: tuple[str, ...]
    author: str
    committer: str
    authored_at: datetime
    committed_at: datetime
    message: str
    paths: tuple[str, ...]  # changed against the first parent

    @property
    def title(self) -> str:
        return self.message.partition("\n")[0].strip()


def read_commits(git: Git, *revisions: str) -> list[Commit]:
    """Newest first."""
    output = git.run(
        *("log", "-z", "--raw", "--no-renames", "--diff-merges=first-parent", "--root"),
        "--format=%H%x00%P%x00%an%x00%cn%x00%at%x00%ct%x00%B",
        *revisions,
        "--",
    )
    fields = as_text(output).split("\0")[:-1]
    commits, position = [], 0
    while position < len(fields):
        commit, parents, author, committer, authored, committed, message = fields[position : position + 7]
        position += 7
        paths = []
        while position < len(fields) and fields[position].lstrip("\n").startswith(":"):
            paths.append(fields[position + 1])
            position += 2
        times = _time(authored), _time(committed)
        commits.append(Commit(commit, tuple(parents.split()), author, committer, *times, message, tuple(paths)))
    return commits


def _time(seconds: str) -> datetime:
    return datetime.fromtimestamp(int(seconds or 0), UTC)


def first_parent_line(git: Git, tip: str, stop: str | None) -> Iterator[Commit]:
    """Newest first, read a page at a time."""
    start: str | None = tip
    while start:
        page = read_commits(git, "--first-parent", f"-{_PAGE}", *since(stop, start))
        yield from page
        start = page[-1].parents[0] if len(page) == _PAGE and page[-1].parents else None


def is_shallow_boundary(git: Git, commit: str) -> bool:
    shallow = git.folder / "shallow"
    return (
        shallow.exists()
        and commit in shallow.read_text().split()
        and b"\nparent " in git.read([commit])[0].partition(b"\n\n")[0]
    )
