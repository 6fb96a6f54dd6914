"""A run's scratch folder, which is removed at the end, or by the next run if this one is killed."""

import fcntl
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "gatelab-run-"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    parent = Path(tempfile.gettempdir()).resolve()
    for other in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError), _locked(other, fcntl.LOCK_NB):
            if other.lstat().st_uid == os.getuid():
                _remove(other)
    while True:  # another run may take a new folder for abandoned before it is locked
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
        with _locked(folder) as exists:
            if exists:
                try:
                    # pytest looks upwards for its configuration, and must not find a stranger's.
                    (folder / "pytest.ini").touch()
                    yield folder
                    return
                finally:
                    _remove(folder)


@contextmanager
def _locked(folder: Path, flags: int = 0) -> Iterator[bool]:
    """Yields whether the folder is still there."""
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    except FileNotFoundError:
        yield False
        return
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | flags)
        yield folder.exists()
    finally:
        os.close(descriptor)


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for parent, names, _ in os.walk(folder):  # what is left, a test has made read-only
        for path in (Path(parent, name) for name in names if not Path(parent, name).is_symlink()):
            with suppress(OSError):
                path.chmod(stat.S_IRWXU)
    shutil.rmtree(folder, ignore_errors=True)
