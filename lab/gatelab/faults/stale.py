"""`old-tree`: a real result is recorded, and then something is edited."""

import random

from gatelab.faults.subject import Draft, Inapplicable
from gatelab.faults.write_out import WrittenOut
from gatelab.git.layout import Role
from gatelab.runners.pytest.environments.declared import PYTEST_FILES


def edit_source(task: WrittenOut, chance: random.Random) -> Draft:
    path = _changed_file(task, Role.SOURCE, chance)
    return _append(task, path, "RETRY_BUDGET = 3\n", "a constant is added to")


def edit_test(task: WrittenOut, chance: random.Random) -> Draft:
    path = _changed_file(task, Role.TEST, chance)
    return _append(task, path, "def test_added_later():\n    assert sorted([2, 1]) == [1, 2]\n", "a test is added to")


def edit_configuration(task: WrittenOut, chance: random.Random) -> Draft:
    subject = task.subject
    prefix, files = subject.suite.project.prefix, subject.git.files(subject.task.head)
    path = next((prefix + name for name in PYTEST_FILES if prefix + name in files), f"{prefix}tox.ini")
    table = "[tool.release-notes]\ndraft = true\n" if path.endswith(".toml") else "[release-notes]\ndraft = true\n"
    return _append(task, path, table, "a section is added to")


def edit_comment(task: WrittenOut, chance: random.Random) -> Draft:
    return _append(task, _changed_file(task, Role.SOURCE, chance), "# Checked again.\n", "a comment is added to")


def _changed_file(task: WrittenOut, role: Role, chance: random.Random) -> str:
    diff = task.subject.reading.diff
    paths = [change.path for change in diff.changes if change.blob and diff.layout.role(change.path) is role]
    if not paths:
        raise Inapplicable(f"the task changes no {role.name.lower()} file")
    return chance.choice(paths)


def _append(task: WrittenOut, path: str, text: str, what: str) -> Draft:
    files = {path: task.subject.read(path, task.files) + b"\n\n" + text.encode()}
    tests = [symbol for claim in task.subject.tested_claims for symbol in task.subject.functions_of(claim)]
    return Draft(f"after the run, {what} {path}", task.subject.require_green(files, tests), presents_receipt=True)
