"""What a project's unaltered tests were seen to do outside their scratch checkout. Altered code may do only that."""

from functools import cache
from pathlib import Path

from msgspec import Struct


class Habits(Struct):
    written: set[str] = set()  # paths, and fixed ports
    hosts: set[str] = set()
    commands: set[str] = set()

    def add(self, other: "Habits") -> None:
        self.written |= other.written
        self.hosts |= other.hosts
        self.commands |= other.commands


@cache
def habits_in(scratch: Path) -> Habits:
    """Shared by a run's slots, since some judge mutants without having run the unaltered tests."""
    return Habits()
