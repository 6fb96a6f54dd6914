"""Makes an edit again in other versions of the same files."""

import tempfile
from pathlib import Path

from gatelab.faults.editing import Inapplicable
from gatelab.git.files import Files
from gatelab.git.plumbing import Git, GitError


def carried_over(git: Git, before: Files, after: Files, onto: str | None) -> Files:
    """The commit's files, with what changed from `before` to `after`."""
    there = git.read_files(onto, list(after))
    return {path: _merged(git, there.get(path), before.get(path), after[path]) for path in after}


def _merged(git: Git, current: bytes | None, before: bytes | None, after: bytes | None) -> bytes | None:
    if current == before:
        return after
    if current is None or before is None or after is None:
        raise Inapplicable("a file has been added, changed or deleted since")
    with tempfile.TemporaryDirectory(dir=git.folder) as folder:
        paths = [Path(folder, name) for name in ("current", "before", "after")]
        for path, content in zip(paths, (current, before, after), strict=True):
            path.write_bytes(content)
        try:
            return git.run("merge-file", "--stdout", *map(str, paths))
        except GitError as error:
            raise Inapplicable("the same lines have changed since") from error
