"""The Python projects of one repository: a workspace's members, and libraries that are named by their path."""

import ast
import configparser
import posixpath
import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from gatelab.git.plumbing import Git, as_text
from gatelab.model.errors import Unmeasurable
from gatelab.model.outcomes import Obstacle
from gatelab.runners.pytest.environments import manifests
from gatelab.runners.pytest.environments.tox import parse_ini

BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_NOT_A_MEMBER = re.compile(r"(^|/)(\.[^/]*|docs?|examples?|samples|templates?|fixtures|test[^/]*|node_modules)/")
_BY_PATH = re.compile(r"(?:\{root:uri\}/|\$\{PROJECT_ROOT\}/|^(?:-e|--editable)[ =]\s*(?:file:)?|^(?=\.))([^\s;#\[]+)")


@dataclass
class Member:
    folder: str  # empty, or ending in a slash
    document: dict[str, Any]  # all of its pyproject.toml
    manifest: manifests.Manifest
    is_package: bool  # it can be built
    tests_require: list[str]

    @property
    def name(self) -> str:
        return manifests.name_in(self.manifest["project"].get("name", ""))

    @property
    def uv(self) -> dict[str, Any]:
        table: dict[str, Any] = self.manifest["tool"]["uv"]
        return table


@contextmanager
def reading(path: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, AttributeError, LookupError, RecursionError, configparser.Error) as error:
        raise Unmeasurable(Obstacle.ENVIRONMENT, f"{path} can't be read: {error}") from error


class Members:
    def __init__(self, git: Git, commit: str) -> None:
        self._git, self._commit = git, commit
        paths = [path for path in git.files(commit) if posixpath.basename(path) in BUILD_FILES]
        self._texts = self.read(paths)
        self.folders = sorted({path.removesuffix(posixpath.basename(path)) for path in paths})
        self._known: dict[str, Member] = {}

    def read(self, paths: Iterable[str]) -> dict[str, str]:
        contents = self._git.read_files(self._commit, list(paths))
        return {path: as_text(data).removeprefix("\ufeff") for path, data in contents.items()}

    def __getitem__(self, folder: str) -> Member:
        if folder not in self._known:
            self._known[folder] = self._read_member(folder)
        return self._known[folder]

    def workspace_around(self, folder: str) -> list[str]:
        """The root of the uv workspace that the folder is in, then its members."""
        for root in (each for each in reversed(self.folders) if folder.startswith(each)):
            if "workspace" in self._texts.get(f"{root}pyproject.toml", "") and "workspace" in self[root].uv:
                with reading(f"{root}pyproject.toml"):
                    included, excluded = (self[root].uv["workspace"].get(key, ()) for key in ("members", "exclude"))
                    inside = [
                        f for f in self.folders if _matches(f, root, included) and not _matches(f, root, excluded)
                    ]
                return list(dict.fromkeys([root, *inside])) if folder in (root, *inside) else []
        return []

    def beneath(self, folder: str) -> list[str]:
        """The outermost projects in a folder, but for samples and fixtures."""
        inner = [each for each in self.folders if each != folder and each.startswith(folder)]
        inner = [each for each in inner if not _NOT_A_MEMBER.search(each.removeprefix(folder))]
        found = []
        for each in (each for each in inner if not any(each != other and each.startswith(other) for other in inner)):
            with suppress(Unmeasurable):  # a template, perhaps
                if self[each].is_package:
                    found.append(each)
        return found

    def named_by_path(self, folder: str, lines: Iterable[str]) -> list[str]:
        """The projects that a member's sources, its requirements or these lines lead to."""
        member = self[folder]
        with reading(f"{folder}pyproject.toml"):
            paths = [source["path"] for source in manifests.path_sources(member.manifest)]
            lines = [*lines, *manifests.requirements_in(member.manifest)]
            paths += [found[1] for line in lines if (found := _BY_PATH.search(line.strip()))]
            return [each for each in (folder_at(folder, path) for path in paths) if each in self.folders]

    def _read_member(self, folder: str) -> Member:
        with reading(f"{folder}pyproject.toml"):
            document = tomllib.loads(self._texts.get(f"{folder}pyproject.toml", ""))
            poetry, lock = document.get("tool", {}).get("poetry", {}), f"{folder}poetry.lock"
        with reading(lock):
            locked = tomllib.loads(self.read([lock]).get(lock, "")).get("package", []) if poetry else []
        with reading(f"{folder}pyproject.toml"):
            member = Member(folder, document, manifests.from_pyproject(document, locked), False, [])
            manifests.requirements_in(member.manifest)
            member.is_package = bool(member.name or "build-system" in document)
            may_be_built = poetry.get("package-mode", True) and member.uv.get("package", True)
        with reading(f"{folder}setup.cfg"):
            config = parse_ini(self._texts.get(f"{folder}setup.cfg", ""))
            options = {k: v for name in ("metadata", "options") if name in config for k, v in config[name].items()}
        with reading(f"{folder}setup.py"):
            _add_setup_options(member, options | _literal_keywords(self._texts.get(f"{folder}setup.py", "")))
        member.is_package |= "options" in config or f"{folder}setup.py" in self._texts
        member.is_package &= bool(may_be_built)
        return member


def folder_at(folder: str, path: str) -> str:
    return f"{posixpath.normpath(posixpath.join(folder, path))}/".removeprefix("./")


def _matches(folder: str, root: str, globs: Iterable[str]) -> bool:
    patterns = (folder_at(root, glob) for glob in globs)
    return any(fnmatchcase(folder, p) and ("**" in p or p.count("/") == folder.count("/")) for p in patterns)


def _literal_keywords(setup_py: str) -> dict[str, Any]:
    found = {}
    with suppress(SyntaxError):
        nodes = list(ast.walk(ast.parse(setup_py)))
        variables = {ast.unparse(node.targets[0]): node.value for node in nodes if isinstance(node, ast.Assign)}
        calls = (node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("setup"))
        for keyword in (keyword for call in calls for keyword in call.keywords):
            with suppress(ValueError, TypeError):
                found[keyword.arg or ""] = ast.literal_eval(variables.get(ast.unparse(keyword.value), keyword.value))
    return found


def _add_setup_options(member: Member, options: dict[str, Any]) -> None:
    """A build tells most of this better. These are for when it fails, or are no part of its metadata."""

    def lines(key: str) -> list[str]:
        value = options.get(key, ())
        given = (line.strip() for line in (value.splitlines() if isinstance(value, str) else value))
        return [line for line in given if line and not line.startswith(("#", "file:"))]

    member.tests_require, project = lines("tests_require"), member.manifest["project"]
    if "python_requires" in options:
        project.setdefault("requires-python", str(options["python_requires"]))
    if options and "name" not in project:
        project |= {"name": str(options.get("name", manifests.UNNAMED)), "dynamic": ["dependencies"]}
        project["dependencies"] = lines("install_requires")
