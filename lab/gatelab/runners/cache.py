"""Folders that are costly to make and shared between commits, runs and processes."""

import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from gatelab.model.digest import digest

_KEPT = 32  # of each kind
_IN_USE_SECONDS = 6 * 3600


def cache_root() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("GATELAB_CACHE") or user_cache_path("gatelab")).resolve()


def cached_folder(kind: str, key: object, fill: Callable[[Path], None]) -> Path:
    folder = cache_root() / kind / digest(key)[:20]
    stamp = folder / ".complete"
    if not stamp.exists():
        from filelock import FileLock

        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not stamp.exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                try:
                    fill(folder)
                except BaseException:
                    shutil.rmtree(folder, ignore_errors=True)
                    raise
                stamp.touch()
                _evict(folder.parent)
    stamp.touch()
    return folder


def _evict(parent: Path) -> None:
    stamps = sorted(((stamp.stat().st_mtime, stamp) for stamp in parent.glob("*/.complete")), reverse=True)
    for used_at, stamp in stamps[_KEPT:]:
        if time.time() - used_at > _IN_USE_SECONDS:
            stamp.unlink(missing_ok=True)
            shutil.rmtree(stamp.parent, ignore_errors=True)
            stamp.parent.with_suffix(".lock").unlink(missing_ok=True)
