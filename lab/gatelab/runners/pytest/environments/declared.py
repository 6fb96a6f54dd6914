"""Reads what a commit declares about running its tests."""

import ast
import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from gatelab.git.plumbing import Git, as_text
from gatelab.model.errors import Unmeasurable
from gatelab.model.outcomes import Obstacle
from gatelab.runners.pytest.environments.conventions import collection_arguments, django_variables

PYTEST_FILES = (
    "pytest.toml",
    ".pytest.toml",
    "pytest.ini",
    ".pytest.ini",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
)
BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
COMPILED = (".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd", ".rs", "Cargo.toml", "CMakeLists.txt", "meson.build")
BINARIES = (".so", ".dylib")
_LOCK_FILES = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile.lock")
_REQUIREMENTS_FILE = re.compile(
    r"(?:(?P<folder>tests?|requirements|reqs)/)?(?P<name>[\w.-]*)\.(?:txt|pip)", re.IGNORECASE
)
_PLUGIN_BY_OPTION = {
    r"--cov\b": "pytest-cov",
    r"(?<![\w-])-n ?(auto|\d)|--numprocesses": "pytest-xdist",
    r"--benchmark-": "pytest-benchmark",
    r"--timeout\b": "pytest-timeout",
    r"--reruns\b": "pytest-rerunfailures",
    r"asyncio[_-]mode": "pytest-asyncio",
    r"DJANGO_SETTINGS_MODULE\s*=": "pytest-django",
}
MAIN = ""


@dataclass
class Declared:
    # Requirements by the name of their extra, group or file. Those under MAIN are always installed.
    groups: dict[str, list[str]] = field(default_factory=dict)
    wanted_groups: set[str] = field(default_factory=set)  # named by tox, hatch or a requirements file
    pins: list[str] = field(default_factory=list)
    requires_python: str = ""
    name: str = ""
    env: dict[str, str] = field(default_factory=dict)
    pytest_args: list[str] = field(default_factory=list)
    is_package: bool = False
    sources: list[str] = field(default_factory=list)  # the files that were read

    def add(self, group: str, requirements: Iterable[object]) -> None:
        known = self.groups.setdefault(group.lower(), [])
        known += [text.strip() for text in requirements if isinstance(text, str) and text.strip()]


def read_declared(git: Git, commit: str, prefix: str) -> Declared:
    return _Reader(git, commit, prefix).declared


class _Reader:
    def __init__(self, git: Git, commit: str, prefix: str) -> None:
        self.declared = Declared()
        self._git, self._commit, self._prefix = git, commit, prefix
        names = [path.removeprefix(prefix) for path in git.files(commit) if path.startswith(prefix)]
        lists = [m for m in map(_REQUIREMENTS_FILE.fullmatch, names) if m and "req" in m[0].lower()]
        known = [
            *PYTEST_FILES,
            "setup.py",
            "tox.toml",
            "Pipfile",
            *_LOCK_FILES,
            *(match[0] for match in lists),
        ]
        self._texts = self._read(known)
        readers = {
            "pyproject.toml": self._pyproject,
            "setup.cfg": self._setup_cfg,
            "setup.py": self._setup_py,
            "tox.ini": self._tox_ini,
            "tox.toml": lambda text: self._tox_table(tomllib.loads(text)),
            "Pipfile": self._pipfile,
            **dict.fromkeys(_LOCK_FILES, self._lock),
        }
        for name, reader in readers.items():
            if name in self._texts:
                try:
                    reader(self._texts[name])
                except (ValueError, TypeError, AttributeError, KeyError, RecursionError, configparser.Error) as error:
                    raise Unmeasurable(Obstacle.ENVIRONMENT, f"{prefix}{name} can't be read: {error}") from error
                self.declared.sources.append(name)
        for match in lists:
            group = re.sub(r"[._-]?req(uirement)?s[._-]?", "", match["name"].lower())
            group = "test" if (match["folder"] or "").startswith("test") else group
            is_main = group in ("base", "common", "main", "prod", "production")
            self.declared.add(MAIN if is_main else group, self._lines([f"-r {match[0]}"], ""))
            self.declared.sources.append(match[0])
        configuration = "\n".join(self._pytest_configuration())
        self.declared.add("plugins", (p for option, p in _PLUGIN_BY_OPTION.items() if re.search(option, configuration)))
        self.declared.wanted_groups.add("plugins")
        if not configuration:
            self.declared.pytest_args = collection_arguments(git, commit, prefix)
            if django := django_variables(git, commit, prefix):
                self.declared.env = django | self.declared.env
                self.declared.add("plugins", ["pytest-django"])

    def _read(self, names: list[str]) -> dict[str, str]:
        contents = self._git.read_files(self._commit, [posixpath.normpath(self._prefix + name) for name in names])
        return {
            posixpath.relpath(path, self._prefix or "."): as_text(data).removeprefix("\ufeff")
            for path, data in contents.items()
        }

    def _pytest_configuration(self) -> Iterator[str]:
        for name in PYTEST_FILES:
            yield from re.findall(r"^\[(?:tool[.:])?pytest.*?(?=^\[|\Z)", self._texts.get(name, ""), re.M | re.S)

    def _pyproject(self, text: str) -> None:
        declared, document = self.declared, tomllib.loads(text)
        project, tool = document.get("project", {}), document.get("tool", {})
        poetry = tool.get("poetry", {})
        declared.name = project.get("name") or poetry.get("name", "")
        declared.requires_python = project.get("requires-python") or _from_poetry(
            poetry.get("dependencies", {}).get("python", "*")
        )
        declared.is_package = bool(declared.name or "build-system" in document) and (
            poetry.get("package-mode", True) and tool.get("uv", {}).get("package", True)
        )
        declared.add(MAIN, project.get("dependencies", ()))
        declared.add("dev", tool.get("uv", {}).get("dev-dependencies", ()))
        for table in (
            project.get("optional-dependencies", {}),
            tool.get("pdm", {}).get("dev-dependencies", {}),
        ):
            for name, requirements in table.items():
                declared.add(name, requirements)
        for name, entries in document.get("dependency-groups", {}).items():
            # `.[name]` stands for another group.
            declared.add(name, (f".[{e['include-group']}]" if isinstance(e, dict) else e for e in entries))
        tables = {MAIN: poetry.get("dependencies", {}), "dev": poetry.get("dev-dependencies", {})}
        groups = [(name, group.get("dependencies", {})) for name, group in poetry.get("group", {}).items()]
        for name, table in [*tables.items(), *groups]:
            declared.add(name, _from_table(table))
        for name in ("default", "test", "hatch-test"):
            environment = tool.get("hatch", {}).get("envs", {}).get(name, {})
            declared.add("hatch", [*environment.get("dependencies", ()), *environment.get("extra-dependencies", ())])
            declared.wanted_groups |= {"hatch", *environment.get("features", ())}
        self._tox_ini(tool.get("tox", {}).get("legacy_tox_ini", ""))
        self._tox_table(tool.get("tox", {}))

    def _setup_cfg(self, text: str) -> None:
        config = _parse_ini(text)
        self.declared.requires_python = config.get("options", "python_requires", fallback=self.declared.requires_python)
        self.declared.is_package |= config.has_section("options")
        self.declared.add("test", self._lines(config.get("options", "tests_require", fallback="").splitlines(), ""))

    def _setup_py(self, text: str) -> None:
        """The build reports everything else. These are for when it fails, or are no part of its metadata."""
        self.declared.is_package = True
        with suppress(SyntaxError):
            nodes = list(ast.walk(ast.parse(text)))
            variables = {ast.unparse(n.targets[0]): n.value for n in nodes if isinstance(n, ast.Assign)}
            for keyword in (node for node in nodes if isinstance(node, ast.keyword)):
                with suppress(ValueError, TypeError):
                    value = ast.literal_eval(variables.get(ast.unparse(keyword.value), keyword.value))
                    if keyword.arg == "python_requires":
                        self.declared.requires_python = str(value)
                    elif keyword.arg in ("install_requires", "tests_require"):
                        group = "test" if keyword.arg == "tests_require" else MAIN
                        self.declared.add(group, value.splitlines() if isinstance(value, str) else value)

    def _tox_ini(self, text: str) -> None:
        config = _parse_ini(text)

        def values(key: str, section: str = "testenv") -> Iterator[str]:
            for line in config.get(section, key, fallback="").splitlines():
                factors, line = re.fullmatch(r"\s*(?:([\w!,{}.-]+):\s+)?(.*?)\s*", line).groups()  # type: ignore[union-attr]
                if reference := re.fullmatch(r"\{\[(.+)\](\w+)\}", line):
                    yield from values(reference[2], reference[1]) if reference[1] != section else ()
                elif line and (not factors or factors.startswith("!") or factors in ("test", "tests", "py")):
                    yield line

        pairs = (line.partition("=") for key in ("setenv", "set_env") for line in values(key))
        self._tox(
            deps=list(values("deps")),
            groups=re.findall(r"[\w.-]+", " ".join([*values("extras"), *values("dependency_groups")])),
            env={name.strip(): value.strip() for name, equals, value in pairs if equals},
        )

    def _tox_table(self, table: dict[str, Any]) -> None:
        base = table.get("env_run_base", {})
        groups = [*base.get("extras", ()), *base.get("dependency_groups", ())]
        self._tox(base.get("deps", []), groups, base.get("set_env", {}))

    def _tox(self, deps: list[Any], groups: list[Any], env: dict[str, Any]) -> None:
        def expand(value: object) -> str | None:
            text = re.sub(r"\{env:\w+:([^{}]*)\}", r"\1", re.sub(r"\{tox(inidir|_root)\}", ".", str(value)))
            return None if "{" in text else text

        self.declared.add("tox", self._lines(filter(None, map(expand, deps)), ""))
        self.declared.wanted_groups |= {"tox", *(group.lower() for group in groups if isinstance(group, str))}
        for name, value in env.items():
            if (expanded := expand(value)) is not None and not name.startswith("COVERAGE"):
                self.declared.env[name] = expanded

    def _pipfile(self, text: str) -> None:
        document = tomllib.loads(text)
        self.declared.add(MAIN, _from_table(document.get("packages", {})))
        self.declared.add("dev", _from_table(document.get("dev-packages", {})))

    def _lock(self, text: str) -> None:
        if text.lstrip().startswith("{"):
            locked = json.loads(text)
            entries = {**locked.get("default", {}), **locked.get("develop", {})}
            packages = [{"name": name, "version": e.get("version", "").lstrip("=")} for name, e in entries.items()]
        else:
            document = tomllib.loads(text)
            packages = document.get("package") or document.get("packages", [])
        versions: dict[str, set[str]] = {}
        for package in packages:
            if package.get("version") and "registry" in package.get("source", {"registry": ""}):
                versions.setdefault(package["name"], set()).add(package["version"])
        # Several versions are for several platforms, and the resolver can choose.
        self.declared.pins += [f"{name}=={min(found)}" for name, found in versions.items() if len(found) == 1]

    def _lines(self, lines: Iterable[str], folder: str, depth: int = 0) -> Iterator[str]:
        """Requirements in pip's format, with the files that they include."""
        for raw in lines:
            line = re.sub(r"(^|\s)#.*|\s--hash[= ]\S+", "", raw).strip()
            if include := re.fullmatch(r"(-r|--requirement|-c|--constraint)[ =]?\s*(\S+)", line):
                name = posixpath.normpath(posixpath.join(folder, include[2]))
                text = self._texts.get(name) or self._read([name]).get(name, "") if depth < 10 else ""
                included = self._lines(re.sub(r"\\\r?\n", " ", text).splitlines(), posixpath.dirname(name), depth + 1)
                if include[1] in ("-r", "--requirement"):
                    yield from included
                else:
                    self.declared.pins += included
            elif line:
                yield re.sub(r"^(-e|--editable)[ =]\s*(file:(?!//))?", "", line)


def _parse_ini(text: str) -> configparser.ConfigParser:
    config = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=(" #",))
    config.read_string(text)
    return config


def _from_table(table: dict[str, Any]) -> Iterator[str]:
    """Poetry's and Pipenv's `name = constraint` tables."""
    for name, entry in table.items():
        details = entry if isinstance(entry, dict) else {"version": entry if isinstance(entry, str) else "*"}
        if name != "python" and not details.keys() & {"path", "git", "optional", "python", "platform"}:
            extras = f"[{','.join(details['extras'])}]" if details.get("extras") else ""
            marker = f"; {details['markers']}" if details.get("markers") else ""
            yield f"{name}{extras}{_from_poetry(details.get('version', '*'))}{marker}"


def _from_poetry(constraint: str) -> str:
    if "|" in constraint or constraint.strip() == "*":
        return ""
    parts = []
    for operator, version in re.findall(r"([\^~<>=!]*)\s*(\d[^,\s]*)", constraint):
        numbers = [int(number) for number in re.findall(r"\d+", version)[:3]]
        if operator in ("^", "~"):
            leading = next((index for index, number in enumerate(numbers) if number), len(numbers) - 1)
            place = leading if operator == "^" else min(1, len(numbers) - 1)
            parts += [f">={version}", "<" + ".".join(map(str, [*numbers[:place], numbers[place] + 1]))]
        else:
            parts.append(f"{'==' if operator in ('', '=') else operator}{version}")
    return ",".join(parts)
