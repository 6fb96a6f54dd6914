from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gatelab.cli.common import HERE, Json, Repo, StoreFile, print_result
from gatelab.cli.progress import progress_display
from gatelab.model.errors import UsageError


def export(
    folder: Annotated[Path, Argument(metavar="DIR")], repo: Repo = HERE, store: StoreFile = None, json: Json = False
) -> None:
    """Write the whole store as Parquet files."""
    from gatelab.store.transfer import export_store

    rows = export_store(_store_path(repo, store), folder)
    print_result(json, "export", f"Exported {_counts(rows)} to {folder}.", rows=rows)


def import_(
    folders: Annotated[list[Path] | None, Argument(metavar="[DIR]...")] = None,
    github: Annotated[bool, Option("--github", help="Download the CI runs' verdicts, with `gh`.")] = False,
    repo: Repo = HERE,
    store: StoreFile = None,
    json: Json = False,
) -> None:
    """Add every export under the folders, or every CI run's verdict, to the store. Importing twice changes nothing."""
    from gatelab.store.transfer import import_exports
    from gatelab.workflows.ci_runs import import_from_github

    if github == bool(folders):
        raise UsageError("Name the folders that hold exports, or give --github; one of the two.")
    if folders:
        rows, skipped = import_exports(_store_path(repo, store), folders), []
    else:
        with progress_display() as progress:
            gathered = import_from_github(repo, _store_path(repo, store), progress)
        rows, skipped = dict(gathered.rows), gathered.skipped
    text = "\n".join([*(f"Skipped {each}" for each in skipped), f"Added {_counts(rows)}."])
    print_result(json, "import", text, rows=rows, skipped=skipped)


def _store_path(repo: Path, store: Path | None) -> Path:
    from gatelab.git.repository import Repository

    return store or Repository.open(repo).default_store


def _counts(rows: dict[str, int]) -> str:
    return ", ".join(f"{count} {table}" for table, count in rows.items() if count) or "nothing"
