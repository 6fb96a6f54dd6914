"""Trees that no commit has: one side's tests on another side's source."""

import json
import tomllib
from contextlib import suppress
from pathlib import PurePosixPath

from gatelab.git.files import Files
from gatelab.git.layout import PYTEST_FILES
from gatelab.git.plumbing import Git, as_text
from gatelab.languages.task_diff import TaskDiff

_RUNNER_SETTINGS = ("vitest.config", "vite.config", "vitest.workspace", "vitest.setup", "jest.config", ".mocharc")


def commit_with(git: Git, commit: str, files: Files) -> str:
    return git.commit_tree(git.tree_with(commit, files), [commit], "Crossed") if files else commit


def old_test_files(diff: TaskDiff) -> Files:
    """What to write over head to get base's tests back, with all that they read."""
    changes = [change for change in diff.changes if diff.layout.is_for_tests(change.path) and change.is_regular]
    return {change.path: None for change in changes} | diff.git.read_files(diff.base, [c.old_path for c in changes])


def old_test_settings(diff: TaskDiff) -> Files:
    """The same for the runner's settings. Head's dependencies stay, where one file holds both."""
    files: dict[str, bytes | None] = {}
    for path in {path for change in diff.changes for path in (change.path, change.old_path)}:
        name = PurePosixPath(path).name
        if name in (*PYTEST_FILES, "package.json") or name.startswith(_RUNNER_SETTINGS):
            old, new = (diff.git.read_files(commit, [path]).get(path) for commit in (diff.base, diff.head))
            with suppress(ValueError, AttributeError):  # running the tests reports a file that does not parse
                if (crossed := _crossed(name, old, new)) != new:
                    files[path] = crossed
    return files


def _crossed(name: str, old: bytes | None, new: bytes | None) -> bytes | None:
    if name == "pyproject.toml" and new:
        was, now = (tomllib.loads(as_text(side or b"")).get("tool", {}).get("pytest") for side in (old, new))
        return new if was == now else _with_pytest_table(new, was)
    if name == "package.json" and old and new:
        was, now = json.loads(old), json.loads(new)
        scripts = {key: script for key, script in was.get("scripts", {}).items() if key.startswith("test")}
        is_same = scripts.items() <= now.get("scripts", {}).items()
        return new if is_same else json.dumps({**now, "scripts": now.get("scripts", {}) | scripts}).encode()
    if name in ("tox.ini", "setup.cfg") and _pytest_section(old) == _pytest_section(new):
        return new
    return old


def _with_pytest_table(data: bytes, table: object) -> bytes:
    import tomlkit

    document = tomllib.loads(as_text(data))
    tools = {name: value for name, value in document.get("tool", {}).items() if name != "pytest"}
    return tomlkit.dumps({**document, "tool": tools | {"pytest": table} if table else tools}).encode()


def _pytest_section(data: bytes | None) -> list[bytes]:
    return [
        section for section in (b"\n" + (data or b"")).split(b"\n[") if section.startswith((b"pytest", b"tool:pytest"))
    ]
