"""A scratch checkout, with the home and temporary folder that its tests see. Each runner builds on it."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gatelab.git.files import Files, Link
from gatelab.git.plumbing import GitError
from gatelab.model.errors import Unmeasurable
from gatelab.model.outcomes import Obstacle
from gatelab.runners.attachments import fill_submodules, large_file_for, pointers_in
from gatelab.runners.confinement import ANYWHERE, can_confine
from gatelab.runners.processes import bare_environment, run_or_give_up
from gatelab.runners.project import Project
from gatelab.runners.services import Instance

ALLOW_IT = "`writable` in gatelab.toml can allow that"


def overwrite(path: Path, content: bytes) -> None:
    """Emptying a file first, or renaming over it, makes ext4 flush it, which costs as much as a fork."""
    with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
        file.write(content)
        file.truncate()


class Checkout:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.root = Path(tempfile.mkdtemp(prefix="slot-", dir=project.scratch))
        self.tree = self.root / "tree"
        for name in ("tree", "home", "tmp", "cache", "state"):
            (self.root / name).mkdir()
        self._git = project.git.borrower(self.root / "git")
        self._pristine = ""  # the tree as it is after set-up, generated files included
        self.variables: dict[str, str] = {}
        self.missing: dict[str, str] = {}  # a path that the commit only points to: how to get it
        self._services: list[Instance] = []
        self._set_up_writes_outside = False

    def close(self) -> None:
        while self._services:
            self._services.pop().close()
        shutil.rmtree(self.root, ignore_errors=True)

    @property
    def writable(self) -> list[str]:
        """Where altered code may write."""
        return [str(self.root), *(os.path.realpath(os.path.expanduser(p)) for p in self.project.settings.writable)]

    @property
    def project_folder(self) -> Path:
        return self.tree / self.project.prefix

    def read(self, names: Iterable[str]) -> Files:
        return {name: _content_of(self.tree / name) for name in names}

    def _write(self, name: str, content: bytes | None) -> None:
        path, content = self.tree / name, content and (large_file_for(self._git, content) or content)
        if not path.parent.resolve().is_relative_to(self.tree):  # a folder on the way has become a link
            return
        if content is None or isinstance(content, Link) or path.is_symlink():
            with suppress(FileNotFoundError, IsADirectoryError, NotADirectoryError):
                path.unlink()
        if content is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Link):
                path.symlink_to(os.fsdecode(content))
            else:
                overwrite(path, content)

    def _start_from(self, commit: str) -> None:
        self._restore(commit)
        overwrite(self.root / "git/HEAD", f"{commit}\n".encode())
        with self._using_git():
            self.missing = fill_submodules(self._git, self.tree, self.project.git.submodules(commit))
            for name, pointer in pointers_in(self._git, self.tree, self.project.git.files(commit)).items():
                if content := large_file_for(self._git, pointer):
                    self._write(name, content)
                else:
                    self.missing[name] = f"the Git LFS file {name} is not in this clone; run `git lfs fetch --all`"

    def _restore(self, revision: str) -> None:
        self.tree.mkdir(exist_ok=True)
        with self._using_git():
            self._git.run("read-tree", "-u", "--reset", revision, tree=self.tree)
            if self._pristine:
                self._git.run("clean", "-ffdxq", "-e", "__pycache__", tree=self.tree)
        self._pristine = self._pristine or revision
        overwrite(self.tree / ".git", b"gitdir: %b\n" % os.fsencode(self._git.folder))
        self._empty("home")

    def _remember_tree(self) -> None:
        everything = (".", ":(exclude,glob)**/__pycache__/**")
        self._git.run("add", "--all", "--force", "--", *everything, tree=self.tree, env={"GIT_LITERAL_PATHSPECS": "0"})
        self._pristine = self._git.line("write-tree")

    def _empty(self, name: str, keep: frozenset[str] = frozenset()) -> None:
        (self.root / name).mkdir(exist_ok=True)
        for entry in os.scandir(self.root / name):
            if entry.name in keep:
                continue
            if entry.is_dir(follow_symlinks=False):
                shutil.rmtree(entry, ignore_errors=True)
            else:
                Path(entry).unlink(missing_ok=True)

    def _start_services(self) -> None:
        for service in self._services:
            service.start(self.project_folder, self.variables)

    def _reset_services(self) -> bool:
        """Returns whether any started anew, and so lacks what set-up put in it."""
        are_new = [service.reset(self.project_folder, self.variables) for service in self._services]
        return any(are_new)

    def _run_set_up(self, is_altered: bool = False) -> None:
        """It may run the project's code, so it is confined like the tests."""
        if is_altered and self._set_up_writes_outside:
            raise Unmeasurable(Obstacle.SETUP, f"a set-up command writes outside the scratch folders; {ALLOW_IT}")
        settings = self.project.settings
        for command in settings.setup:
            shell, what = ["/bin/sh", "-c", command], f"the set-up command `{command}`"
            arguments = shell, self.project_folder, self.variables, settings.setup_timeout, Obstacle.SETUP, what
            is_confined = can_confine() and not self._set_up_writes_outside and ANYWHERE not in self.writable
            try:
                run_or_give_up(*arguments, self.writable if is_confined else None)
            except Unmeasurable:
                if is_altered or not is_confined:
                    raise
                run_or_give_up(*arguments)
                self._set_up_writes_outside = True

    def _set_variables(self, own: dict[str, str], programs: Iterable[Path]) -> None:
        """The allow-list, then the runner's own, then the project's settings."""
        bare, settings = bare_environment(), self.project.settings
        self._services = self._services or [
            Instance(name, service, settings.test_timeout) for name, service in settings.services.items()
        ]
        self.variables = {
            **bare,
            **own,
            "PATH": os.pathsep.join(map(str, [*programs, bare.get("PATH", "")])),
            "HOME": str(self.root / "home"),
            "TMPDIR": str(self.root / "tmp"),
            "PYTHONDONTWRITEBYTECODE": "1",
            **{name: str(value) for name, value in settings.env.items()},
            **{name: value for service in self._services for name, value in service.variables.items()},
        }

    @contextmanager
    def _using_git(self) -> Iterator[None]:
        try:
            yield
        except GitError as error:
            raise Unmeasurable(Obstacle.HISTORY, f"git could not check the tree out: {error}") from error


def _content_of(path: Path) -> bytes | None:
    if path.is_symlink():
        return Link(os.readlink(bytes(path)))
    return path.read_bytes() if path.is_file() else None
