"""Which changes were made for a spec, and whether they stay within what its tasks own."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from gatelab.git.commits import read_commits
from gatelab.git.plumbing import Git
from gatelab.ledgers.loom.spec import NOTE, Problems, Spec
from gatelab.ledgers.loom.tasks import LoomTask
from gatelab.model.validation import Problem, Standing


@dataclass(frozen=True)
class SpecChange:
    name: str
    paths: tuple[str, ...]
    specs: tuple[Spec, ...]  # that it was made for
    is_certain: bool = True  # or else it only fell in their time


def is_bookkeeping(spec: Spec, path: str) -> bool:
    folders = (spec.folder, spec.root / "specs", spec.root / ".loom")
    return path.startswith(tuple(f"{spec.shown(folder)}/" for folder in folders))


def owner_test(spec: Spec, tasks: Iterable[LoomTask]) -> Callable[[str], bool]:
    """An entry of `owns` is a file, a folder or a glob."""
    root = spec.shown(spec.root)
    owned = {os.path.normpath(f"{root}/" + name.replace("\\", "/")) for task in tasks for name in task.listed("owns")}
    globs = {form for name in owned if "*" in name for form in (name, name.replace("**/", ""))}
    folders = tuple("" if name == "." else f"{name}/" for name in owned)
    return lambda path: f"{path}/".startswith(folders) or any(fnmatchcase(path, glob) for glob in globs)


def changes_for_specs(git: Git, base: str, head: str, is_open: Mapping[Spec, bool], named: Path) -> list[SpecChange]:
    """The commits up to `base`, then the rest as one change. A change is a spec's if it edits the spec's folder.

    Unmerged work that edits no spec's folder is taken to be for the spec that was named, or else for those still open.
    """
    paths = tuple(dict.fromkeys(path for each in git.changes(base, head) for path in (each.old_path, each.path)))
    chosen = [spec for spec in is_open if spec.folder == named]
    specs = [*_edited(is_open, paths), *chosen] or [spec for spec in is_open if is_open[spec]]
    return [*_merged(git, base, is_open), SpecChange(f"since {base[:7]}", paths, tuple(specs))]


def _merged(git: Git, base: str, is_open: Mapping[Spec, bool]) -> Iterator[SpecChange]:
    """While a spec is under way, a commit that edits a file which it owns is its own too."""
    touching = git.line("rev-list", "--first-parent", base, "--", *(spec.shown() for spec in is_open)).split()
    commits = read_commits(git, "--first-parent", base, "--not", f"{touching[-1]}^@")[::-1] if touching else []
    edited = [_edited(is_open, commit.paths) for commit in commits]
    spans = {}
    for spec in is_open:
        if own := [index for index, specs in enumerate(edited) if spec in specs]:
            spans[spec] = range(own[0], len(commits) if is_open[spec] else own[-1])
    tests = {spec: owner_test(spec, spec.readable("tasks")) for spec in spans}
    for index, commit in enumerate(commits):
        under_way = [spec for spec in spans if index in spans[spec]]
        specs = edited[index] or [spec for spec in under_way if any(map(tests[spec], commit.paths))]
        if commit.parents:  # a first commit brings the whole project
            candidates = specs or [spec for spec in under_way if is_open[spec]]
            yield SpecChange(f"in {commit.id[:7]}", commit.paths, tuple(candidates), is_certain=bool(specs))


def _edited(specs: Iterable[Spec], paths: tuple[str, ...]) -> list[Spec]:
    folders = {spec: f"{spec.shown()}/" for spec in specs}
    return [spec for spec, folder in folders.items() if any(path.startswith(folder) for path in paths)]


def changed_for(spec: Spec, changes: list[SpecChange]) -> set[str]:
    own = [change for change in changes if change.is_certain and spec in change.specs]
    return {path for each in own for path in each.paths if not is_bookkeeping(spec, path)}


def check_ownership(spec: Spec, changes: list[SpecChange]) -> Problems:
    if not changed_for(spec, changes):
        yield spec.problem("", "No change outside the ledger was found for this spec", standing=NOTE)
    for change in changes:
        if spec not in change.specs:
            continue
        tests = [owner_test(each, each.readable("tasks")) for each in change.specs]
        # A light flow has no tasks, so what it shares a change with can't be told apart from its own work.
        light = next((each for each in change.specs if not each.readable("tasks")), None)
        doubt = "" if change.is_certain else "; it may be unrelated"
        if light:
            doubt = f"; it may be the work of {light.shown()}"
        for path in change.paths:
            if not is_bookkeeping(spec, path) and not any(owns(path) for owns in tests):
                standing = Standing.UNAVAILABLE if doubt else Standing.FAILED
                yield Problem(f"No task owns this, and it changed {change.name}{doubt}", path, standing=standing)
