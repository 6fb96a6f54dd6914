"""The user's repository, which is only ever read."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from gatelab.git.plumbing import SUBMODULE_MODE, Git, GitError, Promisor, as_text, git_output, require_git, run_git
from gatelab.git.trunk import find_trunk
from gatelab.model.errors import UsageError

_NOT_PROJECT_FILES = (".venv", "venv", ".tox", ".nox", "node_modules", "__pycache__", ".*_cache", "mutants")


@dataclass(frozen=True)
class Repository:
    folder: Path  # the one that the user named
    top: Path | None  # of the work tree; None in a bare clone
    git_dir: Path | None  # None for a plain folder
    common_dir: Path | None
    object_format: str = "sha1"

    @classmethod
    def open(cls, folder: Path, allow_plain_folder: bool = False) -> "Repository":
        if not folder.is_dir():
            raise UsageError(f"{folder} is not a folder.")
        folder = folder.resolve()
        require_git()
        queries = ("--git-dir", "--git-common-dir", "--show-object-format", "--is-inside-work-tree", "--show-cdup")
        try:
            git_dir, common_dir, object_format, has_tree, *up = git_output(folder, "rev-parse", *queries).splitlines()
        except GitError as error:
            if allow_plain_folder:
                return cls(folder, folder, None, None)
            raise UsageError(f"{folder} is not a usable git repository: {str(error).splitlines()[0]}") from error
        top = (folder / "".join(up)).resolve() if has_tree == "true" else None
        return cls(folder, top, (folder / git_dir).resolve(), (folder / common_dir).resolve(), object_format)

    @property
    def prefix(self) -> str:
        """The named folder within the repository: empty, or ending in a slash."""
        return "" if self.top in (None, self.folder) else f"{self.folder.relative_to(self.top or '')}/"

    @property
    def default_store(self) -> Path:
        return (self.common_dir or self.folder) / "gatelab" / "lab.duckdb"

    def find(self, revision: str) -> str | None:
        try:
            query = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
            return git_output(self.folder, *query)
        except GitError:
            return None

    def resolve(self, revision: str) -> str:
        if commit := self.find(revision):
            return commit
        if revision == "HEAD":
            raise UsageError(f"{self.folder} has no commits.")
        is_shallow = self.common_dir and (self.common_dir / "shallow").exists()
        hint = " The clone is shallow: try `git fetch --unshallow`." if is_shallow else ""
        raise UsageError(f"{revision!r} is not a commit in {self.folder}.{hint}")

    def trunk(self) -> str | None:
        return find_trunk(self.folder) if self.git_dir else None

    @property
    def promisor(self) -> str | None:
        """In a partial clone, the remote that holds the objects which were left out."""
        settings = git_output(self.folder, "config", "--list") if self.git_dir else ""
        found = re.search(r"^(?:remote\.(.+)\.promisor=true|extensions\.partialclone=(.+))$", settings, re.MULTILINE)
        return found and (found[1] or found[2])

    def user_name(self) -> str:
        return git_output(self.folder, "config", "--default", "", "user.name")

    def scratch(self, folder: Path, fetched: Path | None = None) -> Git:
        """`fetched` is a folder for the objects that a partial clone lacks."""
        git = Git.create(folder, self.common_dir, self.object_format)
        borrowed = list(self._submodule_objects()) if self.git_dir else []
        if fetched and (remote := self.promisor):
            git = replace(git, promisor=Promisor(self.folder, remote, fetched, folder / "objects"))
            borrowed.append(fetched)
        if self.git_dir:  # versions are derived from tags
            tags = run_git(self.folder, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
            (folder / "packed-refs").write_bytes(tags)
            with (folder / "objects/info/alternates").open("ab") as alternates:
                alternates.writelines(bytes(objects) + b"\n" for objects in borrowed)
        return git

    def _submodule_objects(self) -> Iterator[Path]:
        """Of every submodule that the clone has fetched, at any time."""
        for home in {self.git_dir, self.common_dir}:
            for parent, folders, _ in os.walk(f"{home}/modules"):
                if "objects" in folders and "refs" in folders:
                    yield Path(parent, "objects")
                    folders[:] = {"modules"}.intersection(folders)
        if self.top and (self.top / ".gitmodules").is_file():  # one that was added in place has its own `.git`
            paths = re.findall(r"^\s*path\s*=\s*(.*\S)", as_text((self.top / ".gitmodules").read_bytes()), re.M)
            yield from filter(Path.is_dir, (self.top / path / ".git/objects" for path in paths))

    def snapshot(self, git: Git, leave_out: Iterable[Path] = ()) -> str:
        """The tree that `git add --all` would stage. Its objects go to the scratch directory."""
        if self.top is None:
            raise UsageError(f"{self.folder} is a bare repository, so it has no working tree.")
        index = git.folder / f"snapshot-index-{len(self.top.parts)}"  # a submodule needs another
        index.unlink(missing_ok=True)
        env = {"GIT_INDEX_FILE": str(index), "GIT_OBJECT_DIRECTORY": str(git.folder / "objects")}
        if self.git_dir is None:
            (git.folder / "info/exclude").write_text("\n".join(_NOT_PROJECT_FILES))
            git.run("add", "--all", tree=self.top, env=env)
            return git.line("write-tree", env=env)

        def run(*args: str, stdin: bytes = b"") -> bytes:
            options = ("-c", "core.splitIndex=false", "-c", "core.fsmonitor=false", "-c", "core.safecrlf=false")
            return run_git(self.top or self.folder, *options, *args, stdin=stdin, env=env)

        if (self.git_dir / "index").exists():
            shutil.copy2(self.git_dir / "index", index)
            # These two marks would hide an edit.
            rows = [row for row in run("ls-files", "-v", "-z").split(b"\0") if row[:1] in (b"h", b"s", b"S")]
            if hidden := [row[2:] + b"\0" for row in rows if (self.top / as_text(row[2:])).exists()]:
                for option in ("--no-assume-unchanged", "--no-skip-worktree"):
                    run("update-index", option, "-z", "--stdin", stdin=b"".join(hidden))
        inside = [path.resolve() for path in leave_out if path.resolve().is_relative_to(self.top)]
        untracked = run("ls-files", "--others", "--exclude-standard", "-z").split(b"\0")[:-1]
        wanted = [
            name + b"\0"
            for name in untracked
            if not name.endswith(b"/")  # a repository of its own
            and not _is_tool_output(as_text(name))
            and not any((self.top / as_text(name)).is_relative_to(path) for path in inside)
        ]
        run("add", "--update")
        run("update-index", "--add", "--replace", "-z", "--stdin", stdin=b"".join(wanted))
        staged = as_text(run("ls-files", "--stage", "-z")).split("\0") if (self.top / ".gitmodules").exists() else []
        for name in (row.partition("\t")[2] for row in staged if row.startswith(SUBMODULE_MODE)):
            if commit := self._uncommitted_in(self.top / name, git):
                run("update-index", "--cacheinfo", f"{SUBMODULE_MODE},{commit},{name}")
        return as_text(run("write-tree")).strip()

    @staticmethod
    def _uncommitted_in(submodule: Path, git: Git) -> str | None:
        """Its edits as a commit, which `git add` in the outer repository would leave out."""
        if not (submodule / ".git").exists() or not (head := (inner := Repository.open(submodule)).find("HEAD")):
            return None
        tree = inner.snapshot(git)
        return None if tree == git.tree_of(head) else git.commit_tree(tree, [head], "Uncommitted changes")

    def ignored_files(self, git: Git, folders: list[str]) -> list[str]:
        """Files under the folders that the work tree has and git ignores, such as a generated `_version.py`."""
        if self.top is None or not folders:
            return []
        query = ("ls-files", "--others", "--ignored", "--exclude-standard", "-z", "--", *folders)
        listing = run_git(self.top, *query) if self.git_dir else git.run(*query, tree=self.top)
        names = as_text(listing).split("\0")[:-1]
        return [name for name in names if not _is_tool_output(name) and (self.top / name).is_file()]


def _is_tool_output(path: str) -> bool:
    folders = path.split("/")[:-1]
    return any(name in ("__pycache__", ".venv", ".tox", "node_modules") for name in folders)
