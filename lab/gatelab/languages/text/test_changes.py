"""Which tests a task added, edited or deleted, in a project that a command tests."""

from functools import lru_cache
from pathlib import PurePosixPath

from gatelab.git.command_layout import is_code
from gatelab.git.layout import Role
from gatelab.git.plumbing import Git, as_text
from gatelab.languages.javascript.syntax import MAX_BYTES, parse
from gatelab.languages.javascript.tests import outline_of_script
from gatelab.languages.python.test_changes import TestChanges
from gatelab.languages.python.test_files import Symbol
from gatelab.languages.task_diff import TaskDiff
from gatelab.languages.text.outline import Declared, Outline, words_in
from gatelab.languages.text.plain_tests import outline_of_text


def outline_at(git: Git, commit: str | None, path: str) -> Outline:
    blob = git.files(commit).get(path)
    return _outline(git, blob, PurePosixPath(path).suffix) if blob and is_code(path) else Outline()


@lru_cache(maxsize=1000)
def _outline(git: Git, blob: str, suffix: str) -> Outline:
    (data,) = git.read([blob])
    tree = parse(suffix, data)
    return outline_of_script(tree) if tree else outline_of_text(as_text(data) if len(data) <= MAX_BYTES else "")


def changed_text_tests(diff: TaskDiff) -> TestChanges:
    changes = TestChanges()
    new: dict[Symbol, Declared] = {}
    gone: dict[Symbol, Declared] = {}
    shared: set[str] = set()  # the names of changed files that hold no test
    for change in (change for change in diff.changes if diff.layout.role(change.path) is Role.TEST_DATA):
        before, after = outline_at(diff.git, diff.base, change.old_path), outline_at(diff.git, diff.head, change.path)
        if not after.tests and change.blob:
            shared.add(PurePosixPath(change.path).name.partition(".")[0])
        gone |= {Symbol(change.old_path, name): test for name, test in before.tests.items() if name not in after.tests}
        tables, helpers = _changed_support(before, after)
        for name, test in after.tests.items():
            symbol, old = Symbol(change.path, name), before.tests.get(name)
            if old is None:
                new[symbol] = test
                continue
            if change.path != change.old_path:
                changes.renamed[symbol] = Symbol(change.old_path, name)
            if test.words & tables or test.content != old.content:
                changes.edited.add(symbol)
                if {*test.checks} == {*old.checks} and not test.words & tables:
                    changes.retouched.add(symbol)
            elif helpers is None or test.words & helpers:
                changes.helped.add(symbol)
    by_content = {test.content: symbol for symbol, test in gone.items()}
    for symbol, test in new.items():
        if twin := by_content.pop(test.content, None):  # it only has a new name or place
            changes.renamed[symbol] = twin
        else:
            changes.added.add(symbol)
    changes.deleted = gone.keys() - changes.renamed.values()
    old_files = {c.old_path for c in diff.changes if c.old_blob and diff.layout.role(c.path) is Role.TEST_DATA}
    changes.reworked = old_files if all(outline_at(diff.git, diff.base, path).tests for path in old_files) else None
    changes.helped |= _readers(diff, shared - {""}) - changes.added - changes.edited
    return changes


def _changed_support(before: Outline, after: Outline) -> tuple[set[str], set[str] | None]:
    """The names of changed tables, and of changed helpers. None stands for a hook, which reaches every test."""
    changed = [each for key, each in after.support.items() if key not in before.support]
    changed += [each for key, each in before.support.items() if key not in after.support and not each.names]
    tables = {name for each in changed if each.is_table for name in each.names}
    helpers = {name for each in changed for name in each.names}
    while more := {name for each in after.support.values() if each.words & helpers for name in each.names} - helpers:
        helpers |= more
    reaches_all = any(
        not each.names and (each in changed or each.words & helpers) for each in (*changed, *after.support.values())
    )
    return tables, None if reaches_all else helpers


def _readers(diff: TaskDiff, names: set[str]) -> set[Symbol]:
    """The tests of every file that names a changed helper, fixture or snapshot."""
    paths = [path for path in diff.layout.with_role(Role.TEST_DATA) if is_code(path)] if names else []
    wanted = [words_in(name) for name in names]
    files = (
        (path, words_in(f"{path} {as_text(data)}")) for path, data in diff.git.read_files(diff.head, paths).items()
    )
    return {
        Symbol(path, name)
        for path, words in files
        if any(each <= words for each in wanted)
        for name in outline_at(diff.git, diff.head, path).tests
    }
