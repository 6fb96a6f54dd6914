"""A finished ledger describes the project as it was then. Later work is no fault of it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from gatelab.git.plumbing import Git
from gatelab.ledgers.loom.spec import STATE, Spec


def finishing_commit(git: Git, spec: Spec, base: str, snapshot: str) -> str | None:
    """The merged commit that last changed a finished spec's state. None while that state is not yet merged."""
    path = spec.shown(STATE)
    if path not in git.files(base) or git.files(base)[path] != git.files(snapshot).get(path):
        return None
    return git.line("rev-list", "-1", "--first-parent", base, "--", path)


@contextmanager
def as_finished(git: Git, commit: str, specs: list[Spec], scratch: Path) -> Iterator[list[Spec]]:
    """The ledgers as they are now, so that later edits and ignored logs count, in the project as it was."""
    with TemporaryDirectory(dir=scratch) as temporary:
        top, index = Path(temporary, "tree").resolve(), {"GIT_INDEX_FILE": f"{temporary}/index"}
        top.mkdir()
        git.complete(commit)
        git.run("read-tree", "--reset", "-u", commit, tree=top, env=index)
        for spec in specs:
            shutil.rmtree(top / spec.shown())
            shutil.copytree(spec.folder, top / spec.shown(), symlinks=True)
        yield [Spec(top, top / spec.shown(), (top / spec.shown(spec.root)).resolve(), spec.top) for spec in specs]
