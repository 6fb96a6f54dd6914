"""Results that are kept from one command to the next, one file for each key, in the user's cache folder."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from functools import cache
from pathlib import Path
from typing import TypeVar

import msgspec

from gatelab.model.digest import digest
from gatelab.runners.cache import cache_root

Record = TypeVar("Record")
Stamps = dict[str, tuple[int, int, int] | None]  # of each file: its inode, when it was last written, and its size
_MOST_FILES = 200


def key_of(*parts: object) -> str:
    """No other version of gatelab has the same keys. Nor has another day, since a test may read the calendar."""
    return digest(_own_digest(), date.today(), parts)


def read_kept(key: str, kind: type[Record]) -> Record | None:
    """A file that is missing or damaged is the same as no result."""
    try:
        return msgspec.msgpack.decode(_path(key).read_bytes(), type=kind)
    except (OSError, msgspec.DecodeError, UnicodeError):
        return None


def keep(key: str, record: object) -> None:
    """If it can't be written, the next command only takes longer."""
    path = _path(key)
    with suppress(OSError, UnicodeError):
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        content = msgspec.msgpack.encode(record)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
            draft.write(content)
        os.replace(draft.name, path)
        for old in sorted(path.parent.iterdir(), key=os.path.getmtime)[:-_MOST_FILES]:
            old.unlink()


def stamps_of(paths: Iterable[str]) -> Stamps:
    stamps: Stamps = {}
    for path in paths:
        try:
            status = os.stat(path)
            stamps[path] = status.st_ino, status.st_mtime_ns, status.st_size
        except (OSError, ValueError):
            stamps[path] = None
    return stamps


def files_under(folder: Path | str) -> Iterator[os.DirEntry[str]]:
    for entry in os.scandir(folder):
        if entry.name in ("__pycache__", ".git"):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from files_under(entry.path)
        else:
            yield entry


@cache
def _own_digest() -> str:
    return digest(stamps_of(entry.path for entry in files_under(Path(__file__).parents[1])))


def _path(key: str) -> Path:
    return cache_root() / "runs" / key[:32]
