"""Makes environments and editable builds with uv."""

import os
import re
import shutil
import tempfile
from dataclasses import dataclass
from datetime import date, timedelta
from email.parser import Parser
from pathlib import Path

from gatelab.git.plumbing import GitError, as_text
from gatelab.model.errors import Unmeasurable
from gatelab.model.outcomes import Obstacle
from gatelab.runners.attachments import fill_submodules
from gatelab.runners.cache import cached_folder
from gatelab.runners.processes import bare_environment, run_or_give_up, without_secrets
from gatelab.runners.project import Project
from gatelab.runners.pytest.environments.declared import BINARIES, BUILD_FILES, COMPILED
from gatelab.runners.pytest.environments.interpreter import Interpreter, describe
from gatelab.runners.room import require_room

_NETWORK_VARIABLE = re.compile(r"UV_.*|(HTTPS?|ALL|NO)_PROXY|NETRC|SSH_AUTH_SOCK|XDG_.*_HOME", re.IGNORECASE)
_OVERRIDES_OUR_CHOICE = re.compile(r"UV_(PYTHON|SYSTEM_PYTHON|PROJECT.*|EXCLUDE_NEWER|PUBLISH.*)")
_SLOT_MARK = b"@GATELAB_SLOT@"


@dataclass(frozen=True)
class Build:
    """What an editable install adds to a slot: generated files, metadata and scripts."""

    folder: Path

    @property
    def failure(self) -> str:
        return (self.folder / "failure").read_text() if (self.folder / "failure").exists() else ""

    def metadata(self) -> tuple[str, list[str]]:
        """The distribution's name and requirements."""
        path = next(self.folder.glob("files/venv/lib/*/site-packages/*.dist-info/METADATA"), None)
        fields = Parser().parsestr(as_text(path.read_bytes()) if path else "", headersonly=True)
        return fields.get("Name", ""), fields.get_all("Requires-Dist", [])

    def copy_to(self, slot: Path, binaries_only: bool = False) -> None:
        for path in (path for path in self.folder.glob("files/**/*") if path.is_file()):
            target = slot / path.relative_to(self.folder / "files")
            if binaries_only and path.name.endswith(BINARIES):
                target.unlink(missing_ok=True)  # a running process may have it mapped
            if not target.exists():
                _copy_replacing(path, target, _SLOT_MARK, os.fsencode(slot))


def shared_environment(
    python: Interpreter, requirements: list[str], pins: list[str], as_of: date | None, timeout: float
) -> Interpreter:
    def fill(folder: Path) -> None:
        (folder / "requirements.txt").write_text("\n".join(requirements))
        (folder / "pins.txt").write_text("\n".join(pins))
        env = {**_network_environment(), "HOME": str(Path.home())}
        _uv(["venv", "--python", python.base, "venv"], folder, env, timeout, "making an environment")
        install = [
            "pip",
            "install",
            "--python",
            "venv/bin/python",
            "-r",
            "requirements.txt",
            "-c",
            "pins.txt",
        ]
        _uv([*install, *_dated(as_of)], folder, env, timeout, "installing dependencies")

    key = python.base, python.version, requirements, pins, as_of
    return describe(str(cached_folder("environments", key, fill) / "venv/bin/python"))


def editable_build(project: Project, commit: str, python: Interpreter, as_of: date | None) -> Build:
    """Built once for all the commits that have the same packaging files, version lines and compiled sources."""
    files = project.git.files(commit)
    inputs = {
        path: blob
        for path, blob in files.items()
        if path.removeprefix(project.prefix) in BUILD_FILES
        or path.endswith(COMPILED)
        or re.search(r"(^|/)(VERSION|version\.txt|req[^/]*(/[^/]*)?\.(txt|in)|hatch_build\.py|build\.py)$", path)
    }
    versions = project.git.grep(commit, r"^(__version__|VERSION)\b.*=")
    packages = sorted(path for path in files if path.endswith("/__init__.py") and path.count("/") <= 2)

    def fill(folder: Path) -> None:
        with tempfile.TemporaryDirectory(dir=project.scratch) as name:
            _build(project, commit, python, as_of, Path(name), folder)

    key = (
        project.prefix,
        {**inputs, **project.git.submodules(commit)},
        versions,
        packages,
        python.base,
        python.version,
        as_of,
    )
    return Build(cached_folder("builds", key, fill))


def _build(project: Project, commit: str, python: Interpreter, as_of: date | None, slot: Path, result: Path) -> None:
    tree, timeout = slot / "tree", project.settings.setup_timeout
    tree.mkdir()
    git = project.git.borrower(tree / ".git")
    git.run("checkout", "--quiet", "--detach", commit, tree=tree)
    fill_submodules(git, tree, project.git.submodules(commit))
    network = _network_environment()
    cache = _uv(["cache", "dir"], slot, {**network, "HOME": str(Path.home())}, timeout, "finding uv's cache").strip()
    # Build hooks are the project's code, so they see no credential.
    env = without_secrets(network)
    env |= {"HOME": str(slot), "UV_CACHE_DIR": cache}
    try:
        git.run("describe", "--tags")
    except GitError:
        env |= {"SETUPTOOLS_SCM_PRETEND_VERSION": "0.0.0", "PDM_BUILD_SCM_VERSION": "0.0.0"}
    _uv(["venv", "--python", python.base, "venv"], slot, env, timeout, "making an environment")
    empty = set(slot.glob("venv/**/*"))
    install = ["pip", "install", "--python", "venv/bin/python", "--no-deps", "-e", str(tree / project.prefix)]
    try:
        _uv([*install, *_dated(as_of)], slot, env, timeout, "building the project")
    except Unmeasurable as error:
        if "build backend returned an error" not in error.log.lower():
            raise  # the network may be back next time, so don't remember this
        require_room(slot, error.log)
        (result / "failure").write_text(f"{error}\n{error.log}")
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


def _dated(as_of: date | None) -> list[str]:
    return ["--exclude-newer", f"{as_of + timedelta(days=1)}T00:00:00Z"] if as_of else []


def _network_environment() -> dict[str, str]:
    names = (name for name in os.environ if _NETWORK_VARIABLE.fullmatch(name))
    passed = {name: os.environ[name] for name in names if not _OVERRIDES_OUR_CHOICE.fullmatch(name)}
    return {**bare_environment(), **passed, "UV_PYTHON_DOWNLOADS": "never", "NO_COLOR": "1"}


def _uv(arguments: list[str], folder: Path, env: dict[str, str], timeout: float, what: str) -> str:
    from uv import find_uv_bin

    return run_or_give_up([find_uv_bin(), *arguments], folder, env, timeout, Obstacle.ENVIRONMENT, what)
