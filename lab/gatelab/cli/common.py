"""Options and output that the commands share."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from gatelab.cli.progress import progress_display as progress_display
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
Fresh = Annotated[bool, Option("--fresh", help="Run the tests even if earlier results could be reused.")]
By = Annotated[str | None, Option("--by", metavar="NAME", help="Default: git's user.name.")]
Seed = Annotated[int, Option("--seed", metavar="N", min=0, max=2**62)]
HERE = Path()


def print_json(document: object) -> None:
    from gatelab.report.documents import as_json

    sys.stdout.buffer.write(as_json(document).encode())


def print_result(as_json: bool, command: str, text: str, **fields: object) -> None:
    """For commands whose result is a line."""
    if as_json:
        print_json({"schema": f"gatelab-{command}.v1", **fields})
    else:
        print(printable(text))


def write_output(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="")
    except OSError as error:
        raise UsageError(f"{path} can't be written: {error.strerror}.") from error
