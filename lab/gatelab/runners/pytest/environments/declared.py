"""Reads what a commit declares about running its tests."""

import json
import posixpath
import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from gatelab.git.layout import PYTEST_FILES as PYTEST_FILES
from gatelab.git.plumbing import Git
from gatelab.runners.pytest.environments import manifests, tox
from gatelab.runners.pytest.environments.conventions import collection_arguments, django_variables
from gatelab.runners.pytest.environments.manifests import name_in
from gatelab.runners.pytest.environments.members import BUILD_FILES, Member, Members, reading

COMPILED = (".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd", ".rs", "Cargo.toml", "CMakeLists.txt", "meson.build")
BINARIES = (".so", ".dylib")
MAIN = ""
_PINNING_FILES = ("poetry.lock", "pdm.lock", "Pipfile.lock")
_REQUIREMENTS_FILE = re.compile(
    r"(?:(?P<folder>tests?|requirements|reqs)/)?(?P<name>[\w.-]*)\.(?:txt|pip)", re.IGNORECASE
)
_INCLUDE = re.compile(r"^\s*(?:-r|--requirement|-c|--constraint)[ =]?\s*([^\s#]+)", re.MULTILINE)
_PLUGIN_BY_OPTION = {
    r"--cov\b": "pytest-cov",
    r"(?<![\w-])-n ?(auto|\d)|--numprocesses": "pytest-xdist",
    r"--benchmark-": "pytest-benchmark",
    r"--timeout\b": "pytest-timeout",
    r"--reruns\b": "pytest-rerunfailures",
    r"asyncio[_-]mode": "pytest-asyncio",
    r"DJANGO_SETTINGS_MODULE\s*=": "pytest-django",
}


@dataclass
class Declared:
    """Paths are relative to the repository."""

    folder: str
    tested: list[Member] = field(default_factory=list)  # the project, then the members whose tests run with its own
    libraries: list[Member] = field(default_factory=list)  # other projects of the repository that those need
    lock: str = ""  # uv.lock, which a workspace may have yet to make, or pylock.toml
    # What no manifest holds, as lines of a requirements file, by group. Those under MAIN are always installed.
    lines: dict[str, list[str]] = field(default_factory=dict)
    wanted_groups: set[str] = field(default_factory=set)  # named by tox or hatch
    pins: list[str] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)  # of the files that uv reads as they are
    python_version: str = ""  # from .python-version
    env: dict[str, str] = field(default_factory=dict)
    pytest_args: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)  # the files that were read, relative to the folder

    @property
    def members(self) -> list[Member]:
        return self.tested + self.libraries

    @property
    def packages(self) -> list[str]:
        return [member.folder for member in self.members if member.is_package]

    @property
    def requires_python(self) -> str:
        asked = (str(member.manifest["project"].get("requires-python", "")) for member in self.members)
        return ",".join(dict.fromkeys(filter(None, asked)))

    @property
    def requirements_files(self) -> dict[str, str]:
        return {path: text for path, text in self.texts.items() if not path.endswith((".toml", ".lock"))}

    @property
    def lines_in_files(self) -> list[str]:
        return [line for text in self.requirements_files.values() for line in text.splitlines()]

    @property
    def all_lines(self) -> list[str]:
        return [line for lines in self.lines.values() for line in lines]

    def add(self, group: str, lines: Iterable[object]) -> None:
        self.lines.setdefault(group.lower(), []).extend(line.strip() for line in lines if isinstance(line, str))


def read_declared(git: Git, commit: str, prefix: str) -> Declared:
    return _Reader(git, commit, prefix).declared


class _Reader:
    def __init__(self, git: Git, commit: str, prefix: str) -> None:
        self.declared = declared = Declared(prefix)
        self._prefix, self._members = prefix, Members(git, commit)
        self._names = [path.removeprefix(prefix) for path in git.files(commit) if path.startswith(prefix)]
        known = (*PYTEST_FILES, *BUILD_FILES, "tox.toml", "Pipfile", *_PINNING_FILES)
        read = self._members.read(prefix + name for name in known)
        self._texts = {path.removeprefix(prefix): text for path, text in read.items()}
        self._project = self._members[prefix]
        declared.add("test", self._project.tests_require)
        readers = {
            "pyproject.toml": lambda _: self._tools(),
            "tox.ini": lambda text: self._tox(tox.from_ini(text)),
            "tox.toml": lambda text: self._tox(tox.from_table(tomllib.loads(text))),
            "Pipfile": self._pipfile,
            **dict.fromkeys(_PINNING_FILES, self._pins),
        }
        for name in (name for name in readers if name in self._texts):
            with reading(prefix + name):
                readers[name](self._texts[name])
        declared.sources = [name for name in dict.fromkeys((*BUILD_FILES, *readers)) if name in self._texts]
        self._requirements_files()
        self._find_members()
        optional = " ".join(line for path, line in git.grep(commit, "importorskip") if path.startswith(prefix))
        self._want_extras_with(re.findall(r"importorskip\(['\"](\w+)", optional))
        above = [prefix[: found.end()] for found in re.finditer(r"^|/", prefix)]
        versions = self._members.read(f"{folder}.python-version" for folder in reversed(above))
        declared.python_version = next(iter(re.findall(r"^[^#\s]\S*", "\n".join(versions.values()), re.M)), "")
        declared.texts |= self._members.read(f"{folder}uv.toml" for folder in above)
        configuration = "\n".join(self._pytest_configuration())
        declared.add(MAIN, (plugin for option, plugin in _PLUGIN_BY_OPTION.items() if re.search(option, configuration)))
        if not configuration:
            declared.pytest_args = collection_arguments(git, commit, prefix)
            if django := django_variables(git, commit, prefix):
                declared.env = django | declared.env
                declared.add(MAIN, ["pytest-django"])
        if len(declared.tested) > 1 and "import-mode" not in configuration and self._have_tests_of_one_name():
            declared.pytest_args.append("--import-mode=importlib")

    def _want_extras_with(self, modules: list[str]) -> None:
        """Tests that skip without a module would leave every change that they reach in doubt."""
        extras = self._project.manifest["project"].get("optional-dependencies", {})
        for module in map(name_in, modules):
            having = [name for name, lines in extras.items() if module in map(name_in, lines)]
            self.declared.wanted_groups.update(sorted(having, key=lambda name: len(extras[name]))[:1])

    def _find_members(self) -> None:
        declared, members, prefix = self.declared, self._members, self._prefix
        workspace = members.workspace_around(prefix)
        root = workspace[0] if workspace else prefix
        locks = members.read([f"{root}uv.lock", f"{prefix}pylock.toml"])
        declared.lock = f"{root}uv.lock" if workspace else next(iter(locks), "")
        declared.texts |= locks
        declared.sources += [posixpath.relpath(path, prefix or ".") for path in locks]
        tested = workspace if workspace and root == prefix else [prefix]
        lines = declared.all_lines + declared.lines_in_files
        folders = [*tested, *workspace]
        if not declared.lock:  # nothing says that the projects beside this one are not the ones that it names
            named = set(map(name_in, [*lines, *manifests.requirements_in(self._project.manifest)]))
            named -= set(map(name_in, self._project.uv.get("sources", ())))
            is_bare = not self._project.is_package and not self._project.name
            beside = [each for each in members.beneath(prefix) if each not in members.named_by_path(prefix, lines)]
            tested += [each for each in beside if is_bare or members[each].name in named]
            folders += tested
        for folder in folders:  # it grows
            more = members.named_by_path(folder, lines if folder == prefix else ())
            folders += [each for each in more if each not in folders]
        declared.tested = [members[folder] for folder in tested]
        declared.libraries = [members[folder] for folder in dict.fromkeys(folders) if folder not in tested]
        if not declared.lock:
            for member in declared.members:
                manifests.make_folders_editable(member.manifest)
        elif declared.lock.endswith("uv.lock"):  # uv installs no root that lacks a build system
            members[root].is_package &= "build-system" in members[root].document or "package" in members[root].uv

    def _have_tests_of_one_name(self) -> bool:
        """pytest's default way of importing would mistake one member's for another's."""
        tests = (name for name in self._names if re.search(r"(^|/)(test_[^/]*\.py|tests/__init__\.py)$", name))
        return any(count > 1 for count in Counter(map(posixpath.basename, tests)).values())

    def _requirements_files(self) -> None:
        declared = self.declared
        for match in (m for m in map(_REQUIREMENTS_FILE.fullmatch, self._names) if m and "req" in m[0].lower()):
            group = re.sub(r"[._-]?req(uirement)?s[._-]?", "", match["name"].lower())
            if (match["folder"] or "").startswith("test"):
                group = "test"
            elif group in ("base", "common", "main", "prod", "production"):
                group = MAIN
            declared.add(group, [f"-r {match[0]}"])
            declared.sources.append(match[0])
        unread = {self._prefix: "\n".join(declared.all_lines)}
        while unread:
            included = {
                posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
                for path, text in unread.items()
                for name in _INCLUDE.findall(text)
            }
            unread = self._members.read(sorted(included - declared.texts.keys()))
            declared.texts |= unread

    def _pytest_configuration(self) -> Iterator[str]:
        for name in PYTEST_FILES:
            yield from re.findall(r"^\[(?:tool[.:])?pytest.*?(?=^\[|\Z)", self._texts.get(name, ""), re.M | re.S)

    def _tools(self) -> None:
        declared, tool = self.declared, self._project.document.get("tool", {})
        for name, lines in tool.get("pdm", {}).get("dev-dependencies", {}).items():
            declared.add(name, lines)
        for name in ("default", "test", "hatch-test"):
            environment = tool.get("hatch", {}).get("envs", {}).get(name, {})
            lines = [*environment.get("dependencies", ()), *environment.get("extra-dependencies", ())]
            declared.add(MAIN, (line.replace("{root:uri}", "file:///${PROJECT_ROOT}") for line in lines))
            declared.wanted_groups.update(environment.get("features", ()))
            self._index_from(environment.get("env-vars", {}))
        self._tox(tox.from_ini(tool.get("tox", {}).get("legacy_tox_ini", "")))
        self._tox(tox.from_table(tool.get("tox", {})))

    def _tox(self, environment: tox.ToxEnvironment) -> None:
        self.declared.add(MAIN, environment.deps)
        self.declared.wanted_groups.update(environment.groups)
        self.declared.env |= environment.variables
        self._index_from(environment.variables)

    def _index_from(self, variables: dict[str, str]) -> None:
        for name, value in variables.items():
            if found := re.fullmatch(r"(?:PIP|UV)_((?:EXTRA_)?INDEX_URL|FIND_LINKS)", name):
                self.declared.add(MAIN, (f"--{found[1].lower().replace('_', '-')} {url}" for url in value.split()))

    def _pipfile(self, text: str) -> None:
        manifests.add_pipfile(self._project.manifest, tomllib.loads(text))
        self.declared.wanted_groups.add("pipenv")

    def _pins(self, text: str) -> None:
        """Of the lock files that uv does not read."""
        if text.lstrip().startswith("{"):
            locked = json.loads(text)
            entries = {**locked.get("default", {}), **locked.get("develop", {})}
            packages = [{"name": name, "version": e.get("version", "").lstrip("=")} for name, e in entries.items()]
        else:
            packages = tomllib.loads(text).get("package", [])
        versions: dict[str, set[str]] = {}
        for package in packages:
            is_from_an_index = package.get("source", {}).get("type", "legacy") == "legacy"
            if package.get("version") and is_from_an_index and not package.keys() & {"path", "git", "url"}:
                versions.setdefault(package["name"], set()).add(package["version"])
        # Several versions are for several platforms, and the resolver can choose.
        self.declared.pins += [f"{name}=={min(found)}" for name, found in versions.items() if len(found) == 1]
