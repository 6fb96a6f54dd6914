"""Finds a JavaScript project's packages, and the runner of each test file."""

import json
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Any, Literal

from gatelab.git.command_layout import SCRIPT_SUFFIXES, CommandLayout, is_named_as_test
from gatelab.git.layout import Role
from gatelab.git.plumbing import Git, as_text
from gatelab.inputs.documents import decode
from gatelab.model.errors import Unmeasurable, UsageError
from gatelab.model.outcomes import Obstacle

DEPENDENCY_FIELDS = ("dependencies", "devDependencies", "optionalDependencies")
_IMPORTED_RUNNER = re.compile(
    r"""(?:from|require\(|import\(?)\s{0,9}["'](node:test|vitest|@playwright/test|@jest/globals|bun:test|ava|tape?)["']"""
)
_OTHER_RUNNERS = {
    "jest": "Jest",
    "@jest/globals": "Jest",
    "mocha": "Mocha",
    "jasmine": "Jasmine",
    "ava": "AVA",
    "tap": "tap",
    "tape": "tape",
    "bun:test": "Bun",
    "@playwright/test": "Playwright",
    "cypress": "Cypress",
}
_NODE_OPTIONS_WITH_VALUE = ("--import", "--require", "-r", "--loader", "--experimental-loader", "--conditions")
_NODE_SWITCH = re.compile(r"--(experimental-(?!test-coverage)[\w-]+|no-warnings|expose-gc|test-force-exit|env-file.*)")


@dataclass(frozen=True)
class Package:
    folder: str  # empty, or ending in a slash
    manifest: dict[str, Any]

    def table(self, name: str) -> dict[str, Any]:
        return value if isinstance(value := self.manifest.get(name), dict) else {}

    @property
    def dependencies(self) -> set[str]:
        return {name for field in DEPENDENCY_FIELDS for name in self.table(field)}

    def newer_engine(self, node_version: str) -> str:
        """The Node.js versions that it asks for, if all are later than this one."""
        wanted = str(self.table("engines").get("node", ""))[:50]
        majors = [int(major) for major in re.findall(r"(?:^|\|\|)[ >=^~v]*(\d+)", wanted)]
        return wanted if majors and min(majors) > int(node_version.lstrip("v").partition(".")[0]) else ""

    def script_with(self, word: str) -> list[str]:
        """The words of the first simple command that holds this one, `test` scripts first."""
        scripts = sorted(self.table("scripts").items(), key=lambda item: (not item[0].startswith("test"), len(item[0])))
        for _, script in scripts:
            for command in re.split(r"&&|\|\||;", str(script)):
                with suppress(ValueError):
                    if word in (words := shlex.split(command)):
                        return words
        return []


@dataclass(frozen=True)
class Launch:
    """How one package's test files are run."""

    tool: Literal["node --test", "Vitest"]
    folder: str
    options: tuple[str, ...]
    variables: tuple[tuple[str, str], ...]

    def __str__(self) -> str:
        return f"{self.tool} in {self.folder or './'}"


class Packages:
    def __init__(self, git: Git, commit: str, layout: CommandLayout) -> None:
        self.git, self.commit, self._layout = git, commit, layout
        paths = [path for path in git.files(commit) if PurePosixPath(path).name == "package.json"]
        self._manifests = git.read_files(commit, [path for path in paths if "node_modules/" not in path])
        self.launches: dict[str, Launch] = {}  # by test file
        self.not_run: dict[str, str] = {}  # test file: the runner that it needs
        if not layout.settings.test_command:
            scripts = [path for path in layout.test_files() if path.endswith(SCRIPT_SUFFIXES)]
            for path, data in git.read_files(commit, scripts).items():
                self._assign(path, as_text(data))

    def under(self, folder: str) -> list[Package]:
        """Leaving out the samples that tests keep."""
        paths = (p for p in self._manifests if p.startswith(folder) and self._layout.role(p) is not Role.TEST_DATA)
        return [self._package(path) for path in paths]

    def around(self, path: str) -> list[Package]:
        """Nearest first."""
        manifests = (str(parent / "package.json") for parent in PurePosixPath(path).parents)
        return [self._package(manifest) for manifest in manifests if manifest in self._manifests]

    def newer_engines(self, folders: Iterable[str], node_version: str) -> list[str]:
        around = (package for folder in folders for package in self.around(f"{folder}package.json"))
        return sorted({package.newer_engine(node_version) for package in around} - {""})

    def _package(self, path: str) -> Package:
        try:
            manifest = json.loads(decode(path, self._manifests[path]))
        except UsageError as error:
            raise Unmeasurable(Obstacle.PARSE, str(error)) from error
        except (ValueError, RecursionError) as error:
            raise Unmeasurable(Obstacle.PARSE, f"{path}:{getattr(error, 'lineno', 1)}: not valid JSON") from error
        return Package(path.removesuffix("package.json"), manifest if isinstance(manifest, dict) else {})

    def _assign(self, path: str, text: str) -> None:
        imported = next(iter(_IMPORTED_RUNNER.findall(text)), "")
        declares_tests = re.search(r"(?<![\w.])(it|test|describe|suite)[.(]", text)
        if "/fixtures/" in f"/{path}" or not (is_named_as_test(path) or declares_tests):
            return
        packages = self.around(path) or [Package(self._layout.prefix, {})]
        runner = imported or next(_declared_runners(packages, path), "")
        if runner == "node:test":
            self.launches[path] = _node_launch(packages[0])
        elif runner == "vitest":
            self.launches[path] = self._vitest_launch(packages)
        else:
            self.not_run[path] = _OTHER_RUNNERS.get(runner, "an unknown runner")

    def _vitest_launch(self, packages: list[Package]) -> Launch:
        def runs_it(package: Package) -> bool:
            configured = (f"{package.folder}vitest.config{suffix}" for suffix in SCRIPT_SUFFIXES)
            is_named = package.script_with("vitest") or "vitest" in package.dependencies
            return bool(is_named) or not self._layout.paths.isdisjoint(configured)

        package = next(filter(runs_it, packages), packages[0])
        words = package.script_with("vitest")
        options = _options(words, ("--config", "-c", "--environment", "--pool"))
        options += [word for word in words if word in ("--globals", "--dom", "--no-file-parallelism")]
        return Launch("Vitest", package.folder, tuple(options), _variables(words))


def _declared_runners(packages: list[Package], path: str) -> Iterator[str]:
    if ".cy." in path or "cypress/" in path:
        yield "cypress"
    for package in packages:
        if "e2e" in path and "@playwright/test" in package.dependencies:
            yield "@playwright/test"
        if package.script_with("--test"):
            yield "node:test"
        yield from (name for name in ("vitest", *_OTHER_RUNNERS) if name in package.dependencies)


def _node_launch(package: Package) -> Launch:
    words = package.script_with("--test")
    options = [*_options(words, _NODE_OPTIONS_WITH_VALUE), *filter(_NODE_SWITCH.fullmatch, words)]
    if "tsx" in words and "node" not in words:
        options.append("--import=tsx")
    return Launch("node --test", package.folder, tuple(dict.fromkeys(options)), _variables(words))


def _options(words: list[str], names: tuple[str, ...]) -> list[str]:
    long_names = {"-r": "--require", "-c": "--config"}
    joined = [f"{long_names.get(name, name)}={value}" for name, value in pairwise(words) if name in names]
    return joined + [word for word in words if "=" in word and word.partition("=")[0] in names]


def _variables(words: list[str]) -> tuple[tuple[str, str], ...]:
    assignments = (word.partition("=") for word in words if re.match(r"[A-Z_][A-Z\d_]*=", word))
    return tuple((name, value) for name, _, value in assignments if name not in ("HOME", "PATH", "TMPDIR"))
