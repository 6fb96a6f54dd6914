"""Submodules and Git LFS files, which a commit only points to. They come from the user's clone, never the network."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from gatelab.git.files import Link
from gatelab.git.plumbing import Git, GitError, as_text

_POINTER = re.compile(rb"version https://git-lfs\.github\.com/spec/v1\r?\noid sha256:([0-9a-f]{64})\s")
_MOST_POINTER_BYTES = 1024
_MOST_COPIED_BYTES = 100 << 20


def fill_submodules(git: Git, tree: Path, submodules: Mapping[str, str], prefix: str = "") -> dict[str, str]:
    """Makes their files ordinary ones of the checkout. Returns what is missing, and how to get it."""
    missing = {}
    for name, inner in submodules.items():
        path = prefix + name
        try:
            git.tree_of(inner)
        except GitError:
            missing[f"{path}/"] = f"the submodule {path} is not in this clone; run `git submodule update --init`"
            continue
        git.run("update-index", "--force-remove", "--", path, tree=tree)
        git.run("read-tree", "-u", f"--prefix={path}/", inner, tree=tree)
        missing |= fill_submodules(git, tree, git.submodules(inner), f"{path}/")
    return missing


def pointers_in(git: Git, tree: Path, files: Iterable[str]) -> dict[str, bytes]:
    attributes = [path for path in files if path.endswith(".gitattributes")]
    if not any(b"filter=lfs" in (tree / path).read_bytes() for path in attributes):
        return {}
    listing = git.run("ls-files", "-z", "--", ":(attr:filter=lfs)", tree=tree, env={"GIT_LITERAL_PATHSPECS": "0"})
    paths = (name for name in as_text(listing).split("\0") if (tree / name).is_file())
    small = {name: (tree / name).read_bytes() for name in paths if (tree / name).stat().st_size < _MOST_POINTER_BYTES}
    return {name: content for name, content in small.items() if _POINTER.match(content)}


def large_file_for(git: Git, content: bytes) -> bytes | None:
    """What a pointer stands for, if it is one and the clone has that."""
    if pointer := _POINTER.match(content):
        name = pointer[1].decode()
        if (path := git.folder / "lfs/objects" / name[:2] / name[2:4] / name).is_file():
            return Link(bytes(path.resolve())) if path.stat().st_size > _MOST_COPIED_BYTES else path.read_bytes()
    return None
