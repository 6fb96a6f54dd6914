"""Lets each fork of a process begin from the moment at which a test's fixtures were set up."""

from __future__ import annotations

import os
import random
import shutil
import stat
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import hidden_state, slot

_MOST_BYTES, _MOST_FILES = 16 << 20, 200


def can_fork() -> bool:
    return hasattr(os, "fork") and threading.active_count() == 1


class Snapshot:
    """Make it before the set-up. Temporary files then go to its folder, from which they can be put back."""

    def __init__(self, config: Any, folder: str) -> None:
        self._temporary, self._links = Path(folder, "tmp"), Path(folder, "links")
        self._temporary.mkdir(parents=True)
        self._links.mkdir()
        tempfile.tempdir = os.environ["TMPDIR"] = str(self._temporary)
        hidden_state.temporary = f"{self._temporary}/"
        if factory := getattr(config, "_tmp_path_factory", None):
            factory._given_basetemp = self._temporary / "pytest"
        self._descriptors, self._shared = _open_descriptors(), _shared_things()

    def take(self) -> bool:
        """False if forks would share what can't be put back: a thread, a program, a socket or another file."""
        if not can_fork() or _shared_things() != self._shared:
            return False
        entries = {path: path.lstat() for path in sorted(self._temporary.rglob("*"))}
        files = {path: status for path, status in entries.items() if stat.S_ISREG(status.st_mode)}
        self._folders = {path: status.st_mode for path, status in entries.items() if stat.S_ISDIR(status.st_mode)}
        self._symlinks = {path: os.readlink(path) for path in entries if path.is_symlink()}
        opened = {number: file for number, file in _open_descriptors().items() if self._descriptors.get(number) != file}
        if (
            len(entries) > min(_MOST_FILES, len(files) + len(self._folders) + len(self._symlinks))
            or sum(status.st_size for status in files.values()) > _MOST_BYTES
            or not set(opened.values()) <= {(status.st_dev, status.st_ino) for status in files.values()}
        ):
            return False
        self._files = [(path, path.read_bytes(), status) for path, status in files.items()]
        for number, path in enumerate(files):  # an open descriptor must find the very same file
            os.link(path, self._links / str(number))
        self._offsets = {number: os.lseek(number, 0, os.SEEK_CUR) for number in opened}
        self._folder, self._random = os.getcwd(), random.getstate()
        return True

    def restore(self) -> None:
        """In a fork, undo what the fork before it did."""
        if self._folders or self._files or os.listdir(self._temporary):
            shutil.rmtree(self._temporary)
            self._temporary.mkdir()
        for path, mode in self._folders.items():
            path.mkdir(mode)
        for path, target in self._symlinks.items():
            path.symlink_to(target)
        for number, (path, content, status) in enumerate(self._files):
            os.link(self._links / str(number), path)
            path.chmod(stat.S_IRUSR | stat.S_IWUSR)
            with path.open("r+b") as file:
                file.write(content)
                file.truncate()
            path.chmod(status.st_mode)
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        for number, offset in self._offsets.items():
            os.lseek(number, offset, os.SEEK_SET)
        os.chdir(self._folder)
        random.setstate(self._random)  # a fork seeds it anew


def _open_descriptors() -> dict[int, tuple[int, int]]:
    found = {}
    for number in map(int, os.listdir("/dev/fd")):
        with suppress(OSError):  # the one that listed them
            status = os.fstat(number)
            found[number] = status.st_dev, status.st_ino
    return found


def _shared_things() -> object:
    """Child processes, native threads, and the files that the guard has noted."""
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        threads = len(os.listdir("/proc/self/task")) if os.path.isdir("/proc/self/task") else 1
        return threads, os.stat(f"{slot.ROOT}/state/notes").st_size
    return object()
