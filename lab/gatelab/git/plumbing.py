"""Git plumbing. gatelab works in a git directory of its own, which borrows the user's objects."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from gatelab.git.files import Files
from gatelab.model.errors import GatelabError

REGULAR_MODES = ("100644", "100755")
LINK_MODE, SUBMODULE_MODE, ABSENT_MODE = "120000", "160000", "000000"
_SIGNATURE = {"NAME": "gatelab", "EMAIL": "gatelab@example.invalid", "DATE": "@946684800 +0000"}
_IDENTITY = {f"GIT_{role}_{part}": value for role in ("AUTHOR", "COMMITTER") for part, value in _SIGNATURE.items()}
OLDEST_GIT = (2, 32)
_OBJECT_ID = re.compile(r"\b[0-9a-f]{40,64}\b")
_MOST_FETCHES = 250  # for one command
_TRANSPORT_VARIABLE = re.compile(r"GIT_(SSH.*|SSL_.*|ASKPASS|PROXY_.*|HTTP_.*|ALLOW_PROTOCOL)")
# Only GNU's regular expressions know these, and macOS has others.
_IN_POSIX = {r"\b": "", r"\s": "[[:space:]]", r"\S": "[^[:space:]]", r"\w": "[[:alnum:]_]", r"\d": "[0-9]"}


class GitError(GatelabError):
    pass


def run_git(folder: Path, *args: str, stdin: bytes = b"", env: Mapping[str, str] = {}) -> bytes:
    # A hook that calls gatelab has set GIT_DIR and GIT_INDEX_FILE for its own repository.
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith("GIT_CONFIG")}
    try:
        done = subprocess.run(
            ["git", "-C", folder, *args],
            input=stdin,
            capture_output=True,
            env={**inherited, "GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1", "LC_ALL": "C", **env},
        )
    except FileNotFoundError as error:
        raise GatelabError("git is not installed, or not on PATH.") from error
    if done.returncode:
        raise GitError(as_text(done.stderr).strip() or f"git {args[0]} exited with {done.returncode}")
    return done.stdout


def git_output(folder: Path, *args: str) -> str:
    return as_text(run_git(folder, *args)).strip()


def since(base: str | None, head: str) -> list[str]:
    """As git's arguments, the commits that lead to head and not to base."""
    return [head, f"^{base}"] if base else [head]


@cache
def require_git() -> None:
    version = git_output(Path("/"), "version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
        raise GatelabError("This is {}, and gatelab needs {}.{} or later.".format(version, *OLDEST_GIT))


def as_text(data: bytes) -> str:
    return data.decode(errors="replace")


@dataclass(frozen=True)
class FileChange:
    path: str
    old_path: str
    old_blob: str | None
    blob: str | None
    mode: str
    old_mode: str

    @property
    def is_regular(self) -> bool:
        return all(mode in (*REGULAR_MODES, ABSENT_MODE) for mode in (self.mode, self.old_mode))


@dataclass(frozen=True)
class Promisor:
    """Fetches what a partial clone left out, with the user's own git settings, into a folder of gatelab's."""

    clone: Path
    remote: str
    objects: Path
    known_objects: Path

    def fetch(self, names: list[str]) -> None:
        quietly = ("--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--recurse-submodules=no")
        command = ("-c", "fetch.negotiationAlgorithm=noop", "fetch", *quietly, "--filter=blob:none", "--stdin")
        self._run(*command, "--", self.remote, stdin="\n".join(names).encode())

    def require_an_answer(self) -> None:
        self._run("ls-remote", "--", self.remote, "HEAD")

    def _run(self, *args: str, stdin: bytes = b"") -> None:
        env = {name: value for name, value in os.environ.items() if _TRANSPORT_VARIABLE.fullmatch(name)}
        env |= {
            "GIT_OBJECT_DIRECTORY": str(self.objects),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": str(self.known_objects),
            "GIT_TERMINAL_PROMPT": "0",
        }
        try:
            run_git(self.clone, *args, stdin=stdin, env=env)
        except GitError as error:
            cause = re.sub(r"//[^/\s]*@", "//", str(error).splitlines()[0])
            raise GitError(f"this is a partial clone, and {self.remote} did not send the rest: {cause}") from error


@dataclass(frozen=True)
class Git:
    """A scratch git directory. The user's configuration, hooks and filters don't apply in it."""

    folder: Path
    promisor: Promisor | None = None

    @classmethod
    def create(cls, folder: Path, borrow_from: Path | None = None, object_format: str = "sha1") -> "Git":
        for name in ("objects/info", "refs", "info"):
            (folder / name).mkdir(parents=True)
        (folder / "HEAD").write_text("ref: refs/heads/main\n")
        (folder / "config").write_text(
            "[core]\nrepositoryformatversion = 1\nbare = false\nexcludesFile = /dev/null\n"
            f"attributesFile = /dev/null\n[gc]\nauto = 0\n[extensions]\nobjectformat = {object_format}\n"
        )
        (folder / "info/attributes").write_text("*.py -text -ident\n")  # markers are placed by the blob's bytes
        if borrow_from:
            (folder / "lfs").symlink_to(borrow_from / "lfs")
            (folder / "objects/info/alternates").write_bytes(os.fsencode(borrow_from / "objects") + b"\n")
            if (borrow_from / "shallow").exists():
                shutil.copy(borrow_from / "shallow", folder)
        return cls(folder)

    def borrower(self, folder: Path) -> "Git":
        """Another scratch directory with this one's objects and tags."""
        other = Git.create(folder, self.folder)
        for name in ("config", "packed-refs"):
            if (self.folder / name).exists():
                shutil.copy(self.folder / name, folder)
        return Git(other.folder, self.promisor)

    def run(self, *args: str, stdin: bytes = b"", tree: Path | None = None, env: Mapping[str, str] = {}) -> bytes:
        for _ in range(_MOST_FETCHES if self.promisor else 0):
            try:
                return self._run(*args, stdin=stdin, tree=tree, env=env)
            except GitError as error:
                if not self._fetch_absent(_OBJECT_ID.findall(str(error))):
                    raise
        return self._run(*args, stdin=stdin, tree=tree, env=env)

    def complete(self, commit: str) -> None:
        """In a partial clone, fetches all of a commit's files at once."""
        while self.promisor:
            listing = self.line("rev-list", "--objects", "--no-walk", "--missing=print", commit, "--")
            if not self._fetch_absent(re.findall(r"^\?(\w+)", listing, re.MULTILINE)):
                return

    def _fetch_absent(self, names: list[str]) -> bool:
        """Whether that brought anything."""

        def absent() -> list[str]:
            listing = as_text(self._run("cat-file", "--batch-check", stdin="\n".join(names).encode()))
            return re.findall(r"^(\w+) missing$", listing, re.MULTILINE)

        if not self.promisor or not (wanted := absent()):
            return False
        self.promisor.fetch(wanted)
        return absent() != wanted

    def _run(self, *args: str, stdin: bytes = b"", tree: Path | None = None, env: Mapping[str, str] = {}) -> bytes:
        settings = {
            "GIT_DIR": str(self.folder),
            "GIT_WORK_TREE": str(tree or self.folder),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_COUNT": "0",
            "GIT_CONFIG_PARAMETERS": "",
        }
        return run_git(tree or self.folder, *args, stdin=stdin, env={**settings, **_IDENTITY, **env})

    def line(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] = {}) -> str:
        return as_text(self.run(*args, stdin=stdin, env=env)).strip()

    def tree_of(self, commit: str | None) -> str:
        return self.line("rev-parse", f"{commit}^{{tree}}") if commit else self.line("mktree")

    def files(self, commit: str | None) -> Mapping[str, str]:
        """Each regular file's blob, by path."""
        return _list_tree(self, commit)[0] if commit else {}

    def submodules(self, commit: str) -> Mapping[str, str]:
        """Each one's commit, by path."""
        return _list_tree(self, commit)[1]

    def read(self, blobs: list[str]) -> list[bytes]:
        if not blobs:
            return []
        self._fetch_absent(blobs)
        output = self.run("cat-file", "--batch", stdin="".join(f"{blob}\n" for blob in blobs).encode())
        contents, position = [], 0
        for blob in blobs:
            start = output.index(b"\n", position) + 1
            size = output[position:start].split()[-1]
            if not size.isdigit():
                raise GitError(f"git lacks object {blob}")
            position = start + int(size) + 1
            contents.append(output[start : position - 1])
        return contents

    def read_files(self, commit: str | None, paths: list[str]) -> dict[str, bytes]:
        """Those of the paths that exist at the commit."""
        files = self.files(commit)
        present = [path for path in paths if path in files]
        return dict(zip(present, self.read([files[path] for path in present]), strict=True))

    def read_file(self, commit: str | None, path: str) -> bytes | None:
        return self.read_files(commit, [path]).get(path)

    def restoring(self, commit: str | None, paths: list[str]) -> Files:
        """What to write over another tree, to have these paths as the commit has them."""
        return {**dict.fromkeys(paths), **self.read_files(commit, paths)}

    def grep(self, commit: str, *patterns: str) -> list[tuple[str, str]]:
        """The path and text of each line in a Python file that matches.

        A pattern is an extended regular expression. Outside brackets it may use the escapes of `_IN_POSIX`.
        """
        self.complete(commit)
        portable = (re.sub(r"\\.", lambda escape: _IN_POSIX.get(escape[0], escape[0]), each) for each in patterns)
        expressions = [part for pattern in portable for part in ("-e", pattern)]
        try:
            output = self.run("grep", "-zIE", *expressions, commit, "--", "*.py", env={"GIT_LITERAL_PATHSPECS": "0"})
        except GitError:  # no match
            return []
        rows = (line.partition("\0") for line in as_text(output).split("\n") if line)
        exact = re.compile("|".join(patterns))
        return [(place.removeprefix(f"{commit}:"), text) for place, _, text in rows if exact.search(text)]

    def changes(self, base: str | None, head: str) -> list[FileChange]:
        for commit in filter(None, (base, head)):
            self.complete(commit)
        output = self.run("diff-tree", "-r", "-z", "--raw", "-M", base or self.tree_of(None), head)
        fields = iter(as_text(output).split("\0")[:-1])
        changes = []
        for header in fields:
            old_mode, mode, old_blob, blob, status = header[1:].split()
            old_path = next(fields)
            path = next(fields) if status[0] == "R" else old_path
            sides = (None if status == "A" else old_blob), (None if status == "D" else blob)
            changes.append(FileChange(path, old_path, *sides, mode, old_mode))
        return changes

    def patch(self, base: str, head: str) -> str:
        return as_text(self.run("diff-tree", "-p", "--binary", "-M", base, head))

    def tree_with(self, commit: str | None, files: Files) -> str:
        """A commit's tree, with the given files written or deleted."""
        index = {"GIT_INDEX_FILE": str(self.folder / f"index-{os.getpid()}")}
        self.run("read-tree", commit or "--empty", env=index)
        listing = as_text(self.run("ls-files", "--stage", "-z", "--", *files, env=index)) if files else ""
        modes = {row.partition("\t")[2]: row[:6] for row in listing.split("\0")}
        rows = []
        for path, content in files.items():
            blob = self.line("hash-object", "-w", "--stdin", stdin=content or b"")
            rows.append(f"{'0' if content is None else modes.get(path, '100644')} {blob}\t{path}\0")
        self.run("update-index", "-z", "--index-info", stdin="".join(rows).encode(), env=index)
        return self.line("write-tree", env=index)

    def commit_tree(self, tree: str, parents: list[str], message: str, env: Mapping[str, str] = {}) -> str:
        options = [part for parent in parents for part in ("-p", parent)]
        return self.line("commit-tree", tree, *options, stdin=message.encode(), env=env)


@lru_cache(maxsize=8)
def _list_tree(git: Git, commit: str) -> tuple[Mapping[str, str], Mapping[str, str]]:
    git.complete(commit)
    rows = [row.partition("\t") for row in as_text(git.run("ls-tree", "-r", "-z", commit)).split("\0") if row]
    files, submodules = (
        {path: entry.rpartition(" ")[2] for entry, _, path in rows if entry.startswith(modes)}
        for modes in (REGULAR_MODES, SUBMODULE_MODE)
    )
    return files, submodules
