"""Editable builds of the repository's own packages."""

import json
import os
import posixpath
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from email.message import Message
from email.parser import Parser
from pathlib import Path
from urllib.parse import unquote

from gatelab.git.plumbing import Git, GitError, as_text
from gatelab.model.errors import Unmeasurable
from gatelab.runners.attachments import fill_submodules
from gatelab.runners.cache import cached_folder
from gatelab.runners.processes import without_secrets
from gatelab.runners.project import Project
from gatelab.runners.pytest.environments.declared import BINARIES, COMPILED
from gatelab.runners.pytest.environments.interpreter import Interpreter
from gatelab.runners.pytest.environments.members import BUILD_FILES
from gatelab.runners.pytest.environments.uv import config_folder, dated, run_uv, users_variables
from gatelab.runners.room import require_room

_SLOT_MARK = b"@GATELAB_SLOT@"


@dataclass(frozen=True)
class Build:
    """What an editable install adds to a slot: generated files, metadata and scripts."""

    folder: Path

    @property
    def failure(self) -> str:
        return (self.folder / "failure").read_text() if (self.folder / "failure").exists() else ""

    @property
    def is_empty(self) -> bool:
        return not (self.folder / "files").exists()

    def metadata(self) -> Iterator[tuple[str, Message]]:
        """Each package's, with its folder."""
        for info in self.folder.glob("files/venv/lib/*/site-packages/*.dist-info"):
            address = unquote(json.loads((info / "direct_url.json").read_bytes())["url"])
            folder = f"{address}/".partition(f"{_SLOT_MARK.decode()}/tree/")[2]
            yield folder, Parser().parsestr(as_text((info / "METADATA").read_bytes()), headersonly=True)

    def copy_to(self, slot: Path, binaries_only: bool = False) -> None:
        for path in (path for path in self.folder.glob("files/**/*") if path.is_file()):
            target = slot / path.relative_to(self.folder / "files")
            if binaries_only and path.name.endswith(BINARIES):
                target.unlink(missing_ok=True)  # a running process may have it mapped
            if not target.exists():
                _copy_replacing(path, target, _SLOT_MARK, os.fsencode(slot))


def check_out(project: Project, commit: str, tree: Path) -> Git:
    tree.mkdir()
    git = project.git.borrower(tree / ".git")
    git.run("checkout", "--quiet", "--detach", commit, tree=tree)
    fill_submodules(git, tree, project.git.submodules(commit))
    return git


def editable_build(
    project: Project, commit: str, folders: Sequence[str], python: Interpreter, as_of: date | None
) -> Build:
    """Built once for all the commits that have the same packaging files, version lines and compiled sources."""
    files = project.git.files(commit)
    inputs = {
        path: blob
        for path, blob in files.items()
        if posixpath.basename(path) in BUILD_FILES
        or path.endswith(COMPILED)
        or re.search(r"(^|/)(VERSION|version\.txt|req[^/]*(/[^/]*)?\.(txt|in)|hatch_build\.py|build\.py)$", path)
    }
    versions = project.git.grep(commit, r"^(__version__|VERSION)\b.*=")
    inner = (path.removeprefix(folder) for folder in folders for path in files if path.startswith(folder))
    packages = sorted(path for path in inner if path.endswith("/__init__.py") and path.count("/") <= 2)

    def fill(folder: Path) -> None:
        with tempfile.TemporaryDirectory(dir=project.scratch) as name:
            _build(project, commit, folders, python, as_of, Path(name), folder)

    inputs |= project.git.submodules(commit)
    key = folders, inputs, versions, packages, python.base, python.version, as_of
    return Build(cached_folder("builds", key, fill))


def _build(
    project: Project,
    commit: str,
    folders: Sequence[str],
    python: Interpreter,
    as_of: date | None,
    slot: Path,
    result: Path,
) -> None:
    tree, timeout = slot / "tree", project.settings.setup_timeout
    git = check_out(project, commit, tree)
    cache = run_uv(["cache", "dir"], slot, users_variables(), timeout, "finding uv's cache").strip()
    # Build hooks are the project's code, so they are handed no credential.
    env = without_secrets(users_variables()) | {"HOME": str(slot), "UV_CACHE_DIR": cache}
    (slot / ".config").mkdir()
    (slot / ".config/uv").symlink_to(config_folder() / "uv")
    try:
        git.run("describe", "--tags")
    except GitError:
        env |= {"SETUPTOOLS_SCM_PRETEND_VERSION": "0.0.0", "PDM_BUILD_SCM_VERSION": "0.0.0"}
    run_uv(["venv", "--python", python.base, "venv"], slot, env, timeout, "making an environment")
    empty, failures = set(slot.glob("venv/**/*")), []
    install = ["pip", "install", "--python", f"{slot}/venv/bin/python", "--no-deps", *dated(as_of)]
    attempts = [folders]
    for attempt in attempts:
        try:
            editables = [f"--editable={tree / folder}" for folder in attempt]
            run_uv([*install, *editables], tree / project.prefix, env, timeout, "building the project")
        except Unmeasurable as error:
            if "build backend returned an error" not in error.log.lower():
                raise  # the network may be back next time, so don't remember this
            require_room(slot, error.log)
            if len(attempt) > 1:  # one member that can't be built must not cost the others
                attempts += [[folder] for folder in attempt]
            else:
                failures.append(f"{error}\n{error.log}")
    if failures:
        (result / "failure").write_text("\n".join(failures))
    if len(failures) == len(folders):
        return
    generated = [tree / name for name in as_text(git.run("ls-files", "--others", "-z", tree=tree)).split("\0")]
    for path in [*generated, *set(slot.glob("venv/**/*")) - empty]:
        if path.is_file() and not any(part == "__pycache__" or part.endswith(".egg-info") for part in path.parts):
            _copy_replacing(path, result / "files" / path.relative_to(slot), os.fsencode(slot), _SLOT_MARK)


def _copy_replacing(source: Path, target: Path, old: bytes, new: bytes) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    data = source.read_bytes()
    target.write_bytes(data if b"\0" in data else data.replace(old, new))
    shutil.copymode(source, target)
