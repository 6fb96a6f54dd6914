"""Which changes were made for a spec, and whether they stay within what its tasks own."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase

from gatelab.history.commits import read_commits
from gatelab.history.git import Git
from gatelab.ledgers.loom.spec import NOTE, Problems, Spec
from gatelab.ledgers.loom.tasks import LoomTask
from gatelab.model.validation import Problem, Standing


@dataclass(frozen=True)
class Change:
    name: str
    paths: tuple[str, ...]
    specs: tuple[Spec, ...]  # that it was made for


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


def changes_for_specs(git: Git, base: str | None, head: str, is_open: Mapping[Spec, bool]) -> list[Change]:
    """The commits up to `base`, oldest first, then everything from there to `head` as one change.

    A change is a spec's if it edits the spec's folder. So is a commit that edits an owned file while the spec is under
    way. Unmerged work that edits no spec's folder is taken to be for those that are open.
    """
    if base is None:
        return []

    def edited(paths: tuple[str, ...]) -> list[Spec]:
        return [spec for spec, folder in folders.items() if any(path.startswith(folder) for path in paths)]

    folders = {spec: f"{spec.shown()}/" for spec in is_open}
    touching = git.line("rev-list", "--first-parent", base, "--", *folders.values()).split()
    commits = read_commits(git, "--first-parent", base, "--not", f"{touching[-1]}^@")[::-1] if touching else []
    made_for = [edited(commit.paths) for commit in commits]
    for spec in is_open:
        own, owns = (
            [index for index, specs in enumerate(made_for) if spec in specs],
            owner_test(spec, spec.readable("tasks")),
        )
        for index in range(own[0], len(commits) if is_open[spec] else own[-1]) if own else ():
            if not edited(commits[index].paths) and any(map(owns, commits[index].paths)):
                made_for[index].append(spec)
    changes = [
        Change(f"in {commit.id[:7]}", commit.paths, tuple(specs))
        for commit, specs in zip(commits, made_for, strict=True)
        if commit.parents  # a first commit brings the whole project
    ]
    paths = tuple(dict.fromkeys(path for each in git.changes(base, head) for path in (each.old_path, each.path)))
    specs = edited(paths) or [spec for spec in is_open if is_open[spec]]
    return [*changes, Change(f"since {base[:7]}", paths, tuple(specs))]


def changed_for(spec: Spec, changes: list[Change]) -> set[str]:
    return {path for each in changes if spec in each.specs for path in each.paths if not is_bookkeeping(spec, path)}


def check_ownership(spec: Spec, changes: list[Change]) -> Problems:
    if not changed_for(spec, changes):
        yield spec.problem("", "No change outside the ledger was found for this spec", standing=NOTE)
    for change in (change for change in changes if spec in change.specs):
        tests = [owner_test(each, each.readable("tasks")) for each in change.specs]
        # A light flow has no tasks, so what it shares a change with can't be told apart from its own work.
        light = next((each for each in change.specs if not each.readable("tasks")), None)
        doubt = f"; it may be the work of {light.shown()}" if light else ""
        for path in change.paths:
            if not is_bookkeeping(spec, path) and not any(owns(path) for owns in tests):
                standing = Standing.UNAVAILABLE if light else Standing.FAILED
                yield Problem(f"No task owns this, and it changed {change.name}{doubt}", path, standing=standing)
