"""Has uv resolve a commit's dependencies from the project's own files, and install those that are not in the tree."""

import posixpath
import re
import tempfile
import tomllib
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from gatelab.model.errors import Unmeasurable
from gatelab.model.outcomes import Obstacle
from gatelab.runners.cache import cached_folder
from gatelab.runners.project import Project
from gatelab.runners.pytest.environments.builds import check_out
from gatelab.runners.pytest.environments.declared import Declared
from gatelab.runners.pytest.environments.interpreter import Interpreter, describe
from gatelab.runners.pytest.environments.manifests import ARCHIVES, PUBLIC_INDEX, as_static, name_in
from gatelab.runners.pytest.environments.requirements import Choice
from gatelab.runners.pytest.environments.uv import dated, run_uv, users_indexes, users_variables

_LOCK = "pylock.gatelab.toml"
_NAMES_AN_INDEX = re.compile(r"^\s*(-i\b|--(extra-)?index-url|--no-index)", re.MULTILINE)


class Resolution(msgspec.Struct):
    packages: list[dict[str, Any]]  # as in pylock.toml, with paths relative to the project's folder
    folders: list[str]  # of the dependencies that are in the tree


@dataclass
class Installer:
    project: Project
    commit: str
    declared: Declared
    choice: Choice
    python: Interpreter
    as_of: date | None

    def __post_init__(self) -> None:
        declared = self.declared
        self._manifests = {member.folder: as_static(member.manifest) for member in declared.members}
        names_an_index = any(member.uv.keys() & {"index", "index-url"} for member in declared.members)
        names_an_index |= any(map(_NAMES_AN_INDEX.search, [*declared.texts.values(), *self.choice.lines]))
        is_for_uv = declared.lock or any(path.endswith("uv.toml") for path in declared.texts)
        self._env = users_variables(pip_index=not names_an_index and not is_for_uv)

    def shared_environment(self) -> tuple[Interpreter, Resolution]:
        """Resolved once for the same declarations, and installed once for the same resolution."""
        with ExitStack() as self._cleanup:
            return self._environment()

    def _environment(self) -> tuple[Interpreter, Resolution]:
        declared, files = self.declared, self.project.git.files(self.commit)
        archives = {path: blob for path, blob in files.items() if path.endswith(ARCHIVES)}
        indexes = users_indexes(), self._env.get("UV_INDEX_URL"), self._env.get("UV_EXTRA_INDEX_URL")
        asked = declared.folder, self._manifests, declared.texts, declared.pins, self.choice, self.as_of
        python = self.python.base, self.python.version
        resolved = cached_folder("resolutions", (asked, archives, indexes, python), self._resolve) / "resolution.json"
        resolution = msgspec.json.decode(resolved.read_bytes(), type=Resolution)
        # A lock file holds only what the project declares, so the rest is installed over it.
        on_top = (self.choice.lines, declared.requirements_files, indexes, self.as_of) if declared.lock else None
        key = resolution.packages, archives if b'"path"' in resolved.read_bytes() else None, on_top, python
        folder = cached_folder("environments", key, lambda folder: self._install(resolution, folder))
        return describe(str(folder / "venv/bin/python")), resolution

    @cached_property
    def _tree(self) -> Path:
        tree = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(dir=self.project.scratch))) / "tree"
        check_out(self.project, self.commit, tree)
        for folder, manifest in self._manifests.items():
            _write_toml(tree / folder / "pyproject.toml", manifest)
        return tree

    @property
    def _folder(self) -> Path:
        return self._tree / self.declared.folder

    def _uv(self, what: str, *arguments: str | Path) -> None:
        try:
            run_uv(arguments, self._folder, self._env, self.project.settings.setup_timeout, what)
        except Unmeasurable as error:
            reason, log = (text.replace(f"{self._tree}/", "") for text in (str(error), error.log))
            raise Unmeasurable(error.obstacle, reason, log) from None

    def _listed(self, name: str, lines: list[str]) -> Path:
        """A requirements file, in the folder that its paths are relative to."""
        path = self._folder / f"gatelab-{name}.txt"
        path.unlink(missing_ok=True)
        path.write_text("\n".join(lines))
        return path

    def _resolve(self, result: Path) -> None:
        lock = self._folder / _LOCK
        lock.unlink(missing_ok=True)
        if self.declared.lock.endswith("pylock.toml"):
            lock = self._tree / self.declared.lock
        else:
            command = self._export() if self.declared.lock else self._compile()
            options = ("--quiet", "--python", self.python.base, "--format", "pylock.toml", "--output-file", lock)
            self._uv("resolving dependencies", *command, *options)
        resolution = Resolution([], [])
        for package in tomllib.loads(lock.read_text()).get("packages", []):
            if "directory" in package:
                resolution.folders.append(self._inside_the_tree(package))
            elif package["name"] not in self.choice.left_out:
                resolution.packages.append(package)
        text = msgspec.json.encode(resolution).replace(bytes(self._folder) + b"/", b"")
        (result / "resolution.json").write_bytes(text)

    def _inside_the_tree(self, package: dict[str, Any]) -> str:
        path = (self._folder / package["directory"]["path"]).resolve()
        if not path.is_relative_to(self._tree):
            raise Unmeasurable(
                Obstacle.ENVIRONMENT,
                f"{package['name']} comes from {path}, outside the repository, so its version at this commit is not "
                "known; name an environment that has it with --python",
            )
        return f"{path.relative_to(self._tree)}/".removeprefix("./")

    def _export(self) -> list[str]:
        """As `uv run` would, unless that would look for a package on another index than the lock names."""
        declared, choice = self.declared, self.choice
        registries = set(
            re.findall(r'^source = \{ registry = "(\w+://.*?)/?"', declared.texts.get(declared.lock, ""), re.M)
        )
        configured = f"{PUBLIC_INDEX} {self._manifests} {users_indexes()}"
        configured += "".join(text for path, text in declared.texts.items() if path.endswith("uv.toml"))
        command = ["export", *(f"--extra={name}" for name in sorted(set().union(*choice.extras.values())))]
        command += [f"--group={name}" for name in sorted(set().union(*choice.groups.values()))]
        if len(declared.tested) > 1:
            command.append("--all-packages")
        if not all(registry.partition("://")[2] in configured for registry in registries):
            return [*command, "--frozen"]
        return command if declared.lock in declared.texts else [*command, *dated(self.as_of)]

    def _compile(self) -> list[str | Path]:
        choice, lines, groups = self.choice, [], []
        for member in self.declared.tested:
            folder = posixpath.relpath(member.folder or ".", self.declared.folder or ".")
            extras = choice.extras[member.folder]
            lines.append(f"-e ./{folder}[{','.join(extras)}]" if extras else f"-e ./{folder}")
            groups += [f"--group={folder}/pyproject.toml:{name}" for name in choice.groups[member.folder]]
        pins = self._listed("pins", [] if self.as_of else self.declared.pins)
        files = self._listed("wanted", [*lines, *choice.lines]), "--excludes", self._listed("unwanted", choice.left_out)
        return ["pip", "compile", *files, "--constraints", pins, *groups, *dated(self.as_of)]

    def _install(self, resolution: Resolution, result: Path) -> None:
        what, python = "installing dependencies", ("--python", result / "venv/bin/python")
        self._uv("making an environment", "venv", "--no-project", "--python", self.python.base, result / "venv")
        lock = {"lock-version": "1.0", "created-by": "gatelab", "packages": resolution.packages}
        _write_toml(self._folder / _LOCK, _without_times(lock))
        self._uv(what, "pip", "install", *python, "--requirements", _LOCK)
        if self.declared.lock:
            installed = {package["name"] for package in resolution.packages}
            local = [manifest["project"]["name"] for manifest in self._manifests.values() if "project" in manifest]
            lines = [line for line in self.choice.lines if line not in installed and not _is_a_copy_of_the_lock(line)]
            if lines:
                unwanted = self._listed("unwanted", [*map(name_in, local), *self.choice.left_out])
                files = "--requirements", self._listed("wanted", lines), "--excludes", unwanted
                self._uv(what, "pip", "install", *python, *files, *dated(self.as_of))


def _is_a_copy_of_the_lock(line: str) -> bool:
    """Beside a lock file, this one is an export of it, and would install the project itself."""
    return line == "-r requirements.txt"


def _without_times(value: Any) -> Any:
    """They were TOML's own type, and JSON made text of them."""
    if isinstance(value, dict):
        return {key: _without_times(each) for key, each in value.items() if key != "upload-time"}
    return list(map(_without_times, value)) if isinstance(value, list) else value


def _write_toml(path: Path, document: dict[str, Any]) -> None:
    path.unlink(missing_ok=True)  # it may be a link
    path.write_bytes(msgspec.toml.encode(document))
