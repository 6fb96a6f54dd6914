"""The store's tables as plain rows, from JSON files or from any SQLite version."""

import json
from collections.abc import Mapping
from contextlib import closing, suppress

from gatelab.inputs.documents import MAX_DEPTH, decode
from gatelab.model.errors import UsageError

Row = Mapping[str, object]
Tables = dict[str, list[Row]]

MAX_DATABASE_BYTES = 64 << 20
# Each table that is read, with the column that names a row.
KEYS = {
    "requirements": "req_id",
    "interfaces": "interface_id",
    "tests": "test_id",
    "call_edges": "",
    "node_states": "req_id",
    "implementations": "req_id",
}
_JSON_COLUMNS = {"scenario", "scenarios", "children_ids", "dependencies", "req_ids", "interface_ids"}
_JSON_COLUMNS |= {"callers", "callees"}


def json_rows(path: str, data: bytes, key_column: str) -> list[Row]:
    try:
        table = parse_json(decode(path, data).strip() or "{}")
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}:{error.lineno}: not valid JSON: {error.msg}.") from error
    except ValueError as error:
        raise UsageError(f"{path}:1: {error}.") from error
    if not isinstance(table, dict) or not all(isinstance(row, dict) for row in table.values()):
        raise UsageError(f"{path}:1: a table of the store is one object, from each row's key to the row.")
    return [{key_column: key, **row} for key, row in table.items()]


def sqlite_tables(path: str, data: bytes) -> Tables:
    """Read from memory, so that the file is never locked or changed."""
    import sqlite3

    if len(data) > MAX_DATABASE_BYTES:
        raise UsageError(f"{path}: the file is over the limit of {MAX_DATABASE_BYTES >> 20} MiB.")
    if not data:
        return {}
    try:
        with closing(sqlite3.connect(":memory:")) as database:
            # Bytes 18 and 19 may ask for a write-ahead log, which a database in memory can't have.
            database.deserialize(data[:18] + b"\1\1" + data[20:])
            database.row_factory = sqlite3.Row
            database.text_factory = lambda value: value.decode(errors="replace")
            present = {row[0] for row in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
            tables = {name: [*map(dict, database.execute(f"SELECT * FROM {name}"))] for name in KEYS if name in present}
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise UsageError(f"{path}: not a readable SQLite database: {error}.") from error
    return {name: [_with_lists(row) for row in rows] for name, rows in tables.items()}


def parse_json(text: str) -> object:
    """Raises ValueError."""
    too_deep = ValueError(f"over the limit of {MAX_DEPTH} levels of nesting")
    try:
        level = [value := json.loads(text)]
    except RecursionError:
        raise too_deep from None
    for _ in range(MAX_DEPTH):
        containers = (
            each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list)
        )
        if not (level := [item for container in containers for item in container]):
            return value
    raise too_deep


def _with_lists(row: dict[str, object]) -> Row:
    for column in _JSON_COLUMNS.intersection(row):
        with suppress(ValueError):  # a bare id
            row[column] = parse_json(str(row[column] or "[]"))
    return row
