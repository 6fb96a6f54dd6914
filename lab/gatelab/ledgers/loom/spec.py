"""One spec's folder in the working tree. Loom hashes the bytes on disk, and its logs are seldom in git."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from gatelab.git.plumbing import GitError, as_text, run_git
from gatelab.inputs.documents import decode, read_file
from gatelab.ledgers.loom.entries import (
    REQUIREMENT_ID,
    REQUIREMENTS,
    TRACEABILITY,
    Entry,
    Fields,
    read_entries,
    read_object,
)
from gatelab.ledgers.loom.tasks import TASK_FILE, LoomTask, is_done, read_states, read_task
from gatelab.model.errors import UsageError
from gatelab.model.validation import Problem, Standing

STATE = "pipeline.state.json"
NOTE = Standing.PASSED  # the standing of a warning
Problems = Iterator[Problem]


class Folder:
    """Nothing that a ledger names can leave the repository, by `..`, an absolute path or a link."""

    def __init__(self, top: Path, folder: Path, work_tree: Path | None = None) -> None:
        self.top, self.folder = top, folder
        self._work_tree = work_tree or top  # the user's, where `top` is a copy of an earlier commit
        self._ignored: dict[Path, bool] = {}

    def locate(self, name: str, base: Path | None = None) -> Path | None:
        if not name or "\0" in name or len(name) > 4096:
            return None
        path = Path(os.path.realpath((base or self.folder) / name.replace("\\", "/")))
        return path if path.is_relative_to(self.top) and ".git" not in path.relative_to(self.top).parts else None

    def shown(self, name: str | Path = "") -> str:
        """As a path in the repository."""
        return os.path.relpath(self.folder / name, self.top)

    def has(self, name: str) -> bool:
        path = self.locate(name)
        return path is not None and (os.path.isdir if name.endswith("/") else os.path.exists)(path)

    def data(self, name: str) -> bytes | None:
        path = self.locate(name)
        return read_file(path) if path and os.path.isfile(path) else None

    def text(self, name: str) -> str:
        """Loom reads past bytes that are not UTF-8, and real reports hold some."""
        return decode(self.shown(name), as_text(self.data(name) or b"").encode())

    def json(self, name: str) -> Fields:
        return {} if (data := self.data(name)) is None else read_object(self.shown(name), data)

    def names(self, folder: str, pattern: str) -> list[str]:
        path = self.locate(folder)
        return sorted(f"{folder}/{each.relative_to(path)}" for each in path.glob(pattern)) if path else []

    def is_ignored(self, path: Path) -> bool:
        if path not in self._ignored:
            try:
                query = ("check-ignore", "--quiet", "--no-index", f"./{self.shown(path)}")
                run_git(self._work_tree, *query, env={"GIT_LITERAL_PATHSPECS": "0"})
                self._ignored[path] = True
            except GitError:
                self._ignored[path] = False
        return self._ignored[path]

    def problem(self, name: str, message: str, line: int = 0, standing: Standing = Standing.FAILED) -> Problem:
        return Problem(message, self.shown(name), line, standing)

    def absence(self, name: str, what: str, *places: Path | None, line: int = 0) -> Problems:
        """A problem in the file `name`, unless what it refers to is at one of the places."""
        inside = [place for place in places if place]
        if any(map(os.path.exists, inside)):
            return
        if any(map(self.is_ignored, inside)):
            yield self.problem(name, f"{what} is not here, and git ignores it", line, Standing.UNAVAILABLE)
        else:
            yield self.problem(name, f"{what} is not {'found' if inside else 'in the repository'}", line)

    def missing(self, *names: str) -> Problems:
        for name in names:
            if not self.has(name):
                yield from self.absence("", name, self.locate(name))

    def matches(self, name: str, pattern: re.Pattern[str]) -> Iterator[tuple[int, re.Match[str]]]:
        """The first match in each line, with the line's number."""
        lines = enumerate(self.text(name).split("\n"), 1)
        return ((number, found) for number, line in lines if (found := pattern.search(line)))


class Spec(Folder):
    def __init__(self, top: Path, folder: Path, root: Path, work_tree: Path | None = None) -> None:
        super().__init__(top, folder, work_tree)
        self.root = root  # of the project

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Spec) and self.shown() == other.shown()

    def __hash__(self) -> int:
        return hash(self.shown())

    @property
    def is_ledger(self) -> bool:
        return any(map(self.has, (STATE, REQUIREMENTS, TRACEABILITY, "tasks/T1.md")))

    @cached_property
    def ids(self) -> dict[str, None]:
        """The requirements that `spec.md` mentions, in order."""
        return dict.fromkeys(REQUIREMENT_ID.findall(self.text("spec.md")))

    @cached_property
    def requirements(self) -> list[Entry]:
        return self._entries(REQUIREMENTS)

    @cached_property
    def traces(self) -> list[Entry]:
        return self._entries(TRACEABILITY)

    @cached_property
    def behaviors(self) -> dict[str, Entry]:
        return {behavior.id: behavior for entry in self.requirements for behavior in entry.behaviors}

    @cached_property
    def tasks(self) -> list[LoomTask]:
        names = [name for name in self.names("tasks", "*") if TASK_FILE.fullmatch(os.path.basename(name))]
        return [read_task(os.path.basename(name), self.text(name)) for name in sorted(names, key=len)]

    @cached_property
    def states(self) -> dict[str, str]:
        return read_states(self.data(name) or b"" for name in self.names("task-states", "*.state.json"))

    def readable(self, part: Literal["requirements", "behaviors", "traces", "tasks"]) -> Any:
        """Empty if its file can't be read, which the validators report."""
        with suppress(UsageError):
            return getattr(self, part)
        return []

    def owes(self, trace: Entry) -> bool:
        """Whether its tasks are done. Once a report claims the whole, a task's state excuses nothing."""
        return self.has("test-report.md") or is_done(trace.tasks, self.states, is_reported=False)

    def _entries(self, name: str) -> list[Entry]:
        return [] if (data := self.data(name)) is None else read_entries(self.shown(name), data)
