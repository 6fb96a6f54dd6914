"""One merged unit of work."""

from datetime import datetime

from msgspec import Struct


class Task(Struct, frozen=True):
    base: str | None  # None for a repository's first commit
    head: str
    commits: tuple[str, ...]  # oldest first
    title: str
    author: str
    merged_at: datetime
    is_live: bool = False  # judged before the merge; `merged_at` is then the time of the check
    # For a working tree, the head is a snapshot commit on top of this one, and is in no branch.
    uncommitted_on: str | None = None
