"""A run's scratch folder, which is removed at the end, or by the next run if this one is killed."""

import fcntl
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "gatelab-scratch-"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    parent = Path(tempfile.gettempdir()).resolve()
    _remove_abandoned(parent)
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
    try:
        with (folder / "lock.new").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            (folder / "lock.new").rename(folder / "lock")
            # pytest looks upwards for its configuration, and must not find a stranger's.
            (folder / "pytest.ini").touch()
            yield folder
    finally:
        _remove(folder)


def _remove_abandoned(parent: Path) -> None:
    for path in parent.glob(f"{_PREFIX}*/lock"):
        with suppress(OSError), path.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if path.stat().st_uid == os.getuid():
                _remove(path.parent)


def _remove(folder: Path) -> None:
    for entry in folder.glob("*/"):  # the lock goes last, so that an interrupted removal is finished later
        shutil.rmtree(entry, ignore_errors=True)
        for parent, names, _ in os.walk(entry):  # what is left, a test has made read-only
            for path in (Path(parent, name) for name in names if not Path(parent, name).is_symlink()):
                with suppress(OSError):
                    path.chmod(stat.S_IRWXU)
    shutil.rmtree(folder, ignore_errors=True)
