from pathlib import Path
from typing import Annotated

from typer import Argument

from gatelab.cli.common import HERE, Json, Repo, StoreFile, print_result


def export(
    folder: Annotated[Path, Argument(metavar="DIR")], repo: Repo = HERE, store: StoreFile = None, json: Json = False
) -> None:
    """Write the whole store as Parquet files."""
    from gatelab.store.transfer import export_store

    rows = export_store(_store_path(repo, store), folder)
    print_result(json, "export", f"Exported {_counts(rows)} to {folder}.", rows=rows)


def import_(
    folders: Annotated[list[Path], Argument(metavar="DIR...")],
    repo: Repo = HERE,
    store: StoreFile = None,
    json: Json = False,
) -> None:
    """Add every export under the folders to the store. Importing twice changes nothing."""
    from gatelab.store.transfer import import_exports

    rows = import_exports(_store_path(repo, store), folders)
    print_result(json, "import", f"Added {_counts(rows)}.", rows=rows)


def _store_path(repo: Path, store: Path | None) -> Path:
    from gatelab.git.repository import Repository

    return store or Repository.open(repo).default_store


def _counts(rows: dict[str, int]) -> str:
    return ", ".join(f"{count} {table}" for table, count in rows.items() if count) or "nothing"
