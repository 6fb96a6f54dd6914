"""Opens the store for a moment. In DuckDB a reader blocks the writer, so no connection is kept."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from gatelab.model.errors import GatelabError, UsageError
from gatelab.version import __version__

FORMAT = 1
_PATIENCE_SECONDS = 60
_CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "storage_compatibility_version": "v1.4.0",
    "autoinstall_known_extensions": False,
    "python_enable_replacements": False,
    "memory_limit": "400MB",
}
Connection = duckdb.DuckDBPyConnection
_DAMAGE = (duckdb.SerializationException, duckdb.InternalException)
_FAILURES = (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException, OSError)
_SIGN_OF_DAMAGE = re.compile(r"(IO Error: .*)?(Corrupt database|not a valid DuckDB|Could not read|replaying WAL)")


@contextmanager
def connect(path: Path, write: bool) -> Iterator[Connection]:
    """Writing is one transaction."""
    try:
        if write and not exists(path):
            _create(path)
        with _open(path, write) as connection:
            _check_format(path, connection)
            connection.begin()
            yield connection
            connection.commit()
    except (duckdb.Error, OSError) as error:
        cause = str(error).partition("\n")[0]
        if isinstance(error, _DAMAGE) or _SIGN_OF_DAMAGE.match(cause):
            raise GatelabError(
                f"The store {path} is damaged ({cause}). Move it aside, with {path.name}.wal if there is one. Then "
                "`gatelab import` restores your last export, labels included, and `gatelab replay` recomputes verdicts."
            ) from error
        if isinstance(error, _FAILURES):
            raise GatelabError(f"The store {path} can't be used: {cause}") from error
        raise


def exists(path: Path) -> bool:
    if path.is_dir():
        raise UsageError(f"--store: {path} is a folder; name a file.")
    return path.exists() and path.stat().st_size > 0


def _create(path: Path) -> None:
    """Made aside and moved into place, so that a crash or a rival leaves no half-made store."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"--store: {path.parent} can't be made: {error.strerror}.") from error
    from filelock import FileLock

    draft, lock = (path.with_name(f".{path.name}.{suffix}") for suffix in ("new", "lock"))
    with FileLock(lock):
        if not exists(path):
            for abandoned in (draft, Path(f"{draft}.wal")):
                abandoned.unlink(missing_ok=True)
            with duckdb.connect(draft, config=_CONFIG) as connection:
                connection.begin()
                connection.execute(Path(__file__).with_name("schema.sql").read_text())
                connection.execute("INSERT INTO store_format VALUES (?, ?)", [FORMAT, __version__])
                connection.commit()
                connection.execute("CHECKPOINT")  # closing would pass over a full disk in silence
            draft.replace(path)
        lock.unlink(missing_ok=True)  # whoever takes it next finds the store


def _open(path: Path, write: bool) -> Connection:
    with path.open("rb") as file:  # DuckDB would also open a CSV or SQLite file, and write to neither
        if file.read(12)[8:] != b"DUCK":
            raise UsageError(f"{path} is not a gatelab store.")
    deadline, pause = time.monotonic() + _PATIENCE_SECONDS, 0.01
    while True:
        try:
            return duckdb.connect(path, read_only=not write, config=_CONFIG)
        except (duckdb.IOException, duckdb.ConnectionException) as error:
            is_busy = isinstance(error, duckdb.ConnectionException) or "lock" in str(error)
            if not is_busy:
                raise
            if time.monotonic() > deadline:
                raise GatelabError(
                    f"Another program has held {path} open for {_PATIENCE_SECONDS} s; close it."
                ) from error
            time.sleep(pause := min(pause * 2, 0.5))


def _check_format(path: Path, connection: Connection) -> None:
    try:
        ((number, written_by),) = connection.execute(
            "SELECT * FROM store_format ORDER BY number DESC LIMIT 1"
        ).fetchall()
    except (duckdb.CatalogException, ValueError) as error:
        raise UsageError(f"{path} is not a gatelab store.") from error
    if number != FORMAT:
        raise UsageError(
            f"{path} has store format {number}, written by gatelab {written_by}; gatelab {__version__} reads format "
            f"{FORMAT}. Upgrade gatelab, or recompute into another --store."
        )
