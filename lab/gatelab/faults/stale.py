"""`old-tree`: a real result is recorded, and then something is edited."""

import random

from gatelab.faults.editing import Inapplicable
from gatelab.faults.subject import Draft
from gatelab.faults.write_out import WrittenOut
from gatelab.git.command_layout import SCRIPT_SUFFIXES
from gatelab.git.layout import PYTEST_FILES

_EDITABLE = (".py", *SCRIPT_SUFFIXES)


def edit_source(task: WrittenOut, chance: random.Random) -> Draft:
    path = _one_of(task.subject.changed_code, "source", chance)
    return _append(task, path, "a constant is added to", "RETRY_BUDGET = 3", "const RETRY_BUDGET = 3;")


def edit_comment(task: WrittenOut, chance: random.Random) -> Draft:
    path = _one_of(task.subject.changed_code, "source", chance)
    return _append(task, path, "a comment is added to", "# Checked again.", "// Checked again.")


def edit_test(task: WrittenOut, chance: random.Random) -> Draft:
    diff = task.subject.reading.diff
    path = _one_of([c.path for c in diff.changes if c.blob and diff.layout.is_for_tests(c.path)], "test", chance)
    test = "def test_added_later():\n    assert sorted([2, 1]) == [1, 2]"
    return _append(task, path, "a test file grows:", test, "const addedLater = [2, 1].sort();")


def edit_configuration(task: WrittenOut, chance: random.Random) -> Draft:
    subject = task.subject
    prefix, files = subject.reading.diff.layout.prefix, subject.git.files(subject.task.head)
    path = next(
        (prefix + name for name in (*PYTEST_FILES, "package.json") if prefix + name in files), f"{prefix}tox.ini"
    )
    content = subject.read(path)
    if path.endswith(".json"):
        return _after_the_run(task, path, "a field is added to", content.replace(b"{", b'{"draft": true, ', 1))
    table = b"[tool.release-notes]" if path.endswith(".toml") else b"[release-notes]"
    return _after_the_run(task, path, "a section is added to", b"%s\n\n%s\ndraft = true\n" % (content, table))


def _one_of(paths: list[str], kind: str, chance: random.Random) -> str:
    if editable := [path for path in paths if path.endswith(_EDITABLE)]:
        return chance.choice(editable)
    raise Inapplicable(f"the task changes no {kind} file in Python or JavaScript")


def _append(task: WrittenOut, path: str, what: str, python: str, script: str) -> Draft:
    text = python if path.endswith(".py") else script
    return _after_the_run(task, path, what, task.subject.read(path, task.files) + f"\n\n{text}\n".encode())


def _after_the_run(task: WrittenOut, path: str, what: str, content: bytes) -> Draft:
    files = task.subject.require_green({path: content}, task.subject.claims_tests or None)
    return Draft(f"after the run, {what} {path}", files, presents_receipt=True)
