"""Options and output that the commands share."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Option

from gatelab.model.errors import UsageError
from gatelab.model.wording import printable

Repo = Annotated[Path, Option("--repo", metavar="DIR", help="The repository, or a project's folder in it.")]
StoreFile = Annotated[
    Path | None,
    Option("--store", metavar="FILE", help="The DuckDB store. Default: gatelab/lab.duckdb in the git directory."),
]
Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
Python = Annotated[
    str | None,
    Option("--python", metavar="EXE", help="Run tests in this environment, and leave it unchanged."),
]
Jobs = Annotated[int | None, Option("--jobs", "-j", metavar="N", help="Workers. Default: one for each core.")]
Cluster = Annotated[str | None, Option("--cluster", metavar="ADDRESS", help="Run tasks on this dask scheduler.")]
PolicyFile = Annotated[Path | None, Option("--policy", metavar="FILE", help="Default: gatelab-policy.toml.")]
Fresh = Annotated[bool, Option("--fresh", help="Run the tests even if the store has the evidence.")]
By = Annotated[str | None, Option("--by", metavar="NAME", help="Default: git's user.name.")]
Seed = Annotated[int, Option("--seed", metavar="N", min=0, max=2**62)]
HERE = Path()


def print_json(document: object) -> None:
    from gatelab.report.documents import as_json

    sys.stdout.buffer.write(as_json(document).encode())


def print_result(as_json: bool, command: str, text: str, **fields: object) -> None:
    """For commands whose result is a line."""
    print_json({"schema": f"gatelab-{command}.v1", **fields}) if as_json else print(printable(text))


def write_output(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="")
    except OSError as error:
        raise UsageError(f"{path} can't be written: {error.strerror}.") from error


@contextmanager
def progress_display() -> Iterator[Callable[[str, int, int], None]]:
    """On standard error: a bar in a terminal, and an occasional line in a log."""
    if not sys.stderr.isatty():
        yield _LogProgress()
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, speed_estimate_period=600) as bar:
        line = bar.add_task("Reading", total=None)
        yield lambda what, done, total: bar.update(line, description=what, completed=done, total=total or None)


class _LogProgress:
    _SECONDS_BETWEEN_LINES = 5

    def __init__(self) -> None:
        self._what, self._started, self._printed = "", 0.0, 0.0

    def __call__(self, what: str, done: int, total: int) -> None:
        now = time.monotonic()
        if what != self._what:
            self._what, self._started, self._printed = what, now, now
        if done and (done == total or now - self._printed > self._SECONDS_BETWEEN_LINES):
            self._printed = now
            left = f", about {(now - self._started) / done * (total - done):.0f} s left" if done < total else ""
            print(f"{what}: {done} of {total}{left}", file=sys.stderr)
