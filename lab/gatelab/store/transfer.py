"""Moves a store's rows to and from Parquet files."""

import glob
from collections.abc import Mapping, Sequence
from pathlib import Path

import duckdb

from gatelab.model.errors import UsageError
from gatelab.store.connection import FORMAT, connect, exists
from gatelab.store.store import TABLES, require_one_policy_a_version

_MANIFEST = "store_format"
_EVERY_ROW = dict.fromkeys(TABLES.values(), "SELECT * FROM exported")
_CHECKS_ONLY = {
    "policies": "SELECT * FROM exported",
    "evidence": "SELECT * REPLACE (NULL AS reuse_key) FROM exported",
    "verdicts": "SELECT * FROM exported WHERE is_live",
}


def export_store(store: Path, folder: Path) -> dict[str, int]:
    """Returns the number of rows in each table."""
    if not exists(store):
        raise UsageError(f"{store} does not exist, so there is nothing to export.")
    if folder.exists() and (not folder.is_dir() or any(folder.glob("*.parquet"))):
        raise UsageError(f"{folder} already holds an export, or is a file; name a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    with connect(store, write=False) as connection:
        for table in (*TABLES.values(), _MANIFEST):  # the manifest comes last, and so marks a whole export
            connection.table(table).write_parquet(str(folder / f"{table}.parquet"), compression="zstd")
        return {table: connection.table(table).shape[0] for table in TABLES.values()}


def import_exports(store: Path, folders: Sequence[Path]) -> dict[str, int]:
    """Every export under the folders, whole or not at all. Returns the number of new rows in each table."""
    return _import(store, folders, _EVERY_ROW)


def import_checks(store: Path, folder: Path) -> dict[str, int]:
    """Of a CI job, which ran the change's own code: no label or attestation is taken, and no evidence saves a run."""
    return _import(store, [folder], _CHECKS_ONLY)


def _import(store: Path, folders: Sequence[Path], queries: Mapping[str, str]) -> dict[str, int]:
    exports = []
    for folder in folders:
        found = sorted(folder.rglob(f"{_MANIFEST}.parquet"))
        if not found:
            raise UsageError(f"{folder} holds no whole export: there is no {_MANIFEST}.parquet in it.")
        exports += [manifest.parent for manifest in found]
    added = dict.fromkeys(queries, 0)
    with connect(store, write=True) as connection:
        for export in exports:
            path = export / f"{_MANIFEST}.parquet"
            try:
                ((number,),) = connection.execute(
                    "SELECT max(number) FROM read_parquet(?)", [_literal(path)]
                ).fetchall()
                if number != FORMAT:
                    raise UsageError(f"{export} has store format {number}; this gatelab reads format {FORMAT}.")
                for table in added:
                    path = export / f"{table}.parquet"
                    new = f"FROM read_parquet(?, hive_partitioning = false) WHERE id NOT IN (SELECT id FROM {table})"
                    insert = f"INSERT INTO {table} BY NAME WITH exported AS ({new}) {queries[table]}"
                    added[table] += connection.execute(insert, [_literal(path)]).fetchall()[0][0]
            except duckdb.Error as error:
                raise UsageError(f"{path} can't be imported: {str(error).splitlines()[0]}") from error
        require_one_policy_a_version(connection)
    return added


def _literal(path: Path) -> str:
    """DuckDB reads a path as a pattern."""
    return glob.escape(str(path.resolve()))
