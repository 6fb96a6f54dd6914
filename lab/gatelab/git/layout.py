"""What part each file plays in a project."""

import re
from collections.abc import Callable, Iterable
from enum import Enum, auto
from functools import cache, cached_property
from pathlib import PurePosixPath

from gatelab.git.spec_files import FormatName, SpecPaths
from gatelab.model.settings import Generated, Settings


class Role(Enum):
    SOURCE = auto()  # Python
    DATA = auto()  # anything else that the product may read or run
    TEST = auto()  # Python
    TEST_DATA = auto()
    CLAIMS = auto()
    INFRASTRUCTURE = auto()


PYTEST_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
_RUN_BY_TESTS = re.compile(r"\.(env\b.*|pytest\..*|python-version|mocharc.*|babelrc|npmrc|nvmrc|gitmodules)")
PYTHON_TEST = re.compile(r"(test_.*|.*_test|tests|conftest)\.py")
_TEST_FILE = re.compile(rf"{PYTHON_TEST.pattern}|.*\.(test|spec)\.[cm]?[jt]sx?")
_TEST_FOLDERS = {"tests", "test", "__tests__"}
_TOP_TEST_FOLDERS = {"testing", "unit_tests", "unittests", "integration_tests", "e2e"}
_TOP_FOLDERS = {
    "documentation": {"docs", "doc", "examples", "example", "samples", "notebooks", "changelog.d", "news"},
    "benchmarks": {"benchmarks", "benchmark", "bench", "asv_bench"},
}
_BUILD_SCRIPTS = {"setup.py", "noxfile.py", "fabfile.py", "hatch_build.py", "versioneer.py", "dodo.py"}
_PROSE = re.compile(r"(readme|licen[cs]e|copying|notice|changelog|changes|authors|contributing)([.-].*)?", re.I)
_CODE_BESIDE_PYTHON = {
    *(".c", ".cc", ".cpp", ".h", ".pyx", ".pxd", ".rs", ".go", ".java", ".sql", ".sh", ".proto"),
    *(".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".vue", ".svelte"),
}
_DATA_FOLDERS = {"src", "data", "config", "conf", "templates", "static", "resources", "migrations", "prompts"}
_AUTOMATION = re.compile(
    r"\.(github|circleci)/.*\.ya?ml|(.*/)?(\.gitlab-ci\.yml|\.pre-commit-config\.yaml|Makefile|justfile|tox\.ini|noxfile\.py)"
)
_TOOL_JSON = re.compile(r"(package|renovate|tsconfig|jsconfig|pyrightconfig|codemeta|asv\.conf|.*-lock).*\.json")


@cache
def matcher(*patterns: str) -> Callable[[str], bool]:
    """Gitignore-style matching."""
    if not patterns:
        return lambda path: False
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(patterns).match_file


class Layout:
    """Paths are relative to the repository; the project may sit in a folder of it, the prefix."""

    def __init__(self, settings: Settings, prefix: str, paths: Iterable[str]) -> None:
        self.settings = settings
        self.prefix = prefix
        self.paths = frozenset(paths)
        self._roles: dict[str, tuple[Role, str]] = {}

    def role(self, path: str) -> Role:
        return self._classify(path)[0]

    def reason(self, path: str) -> str:
        """Why a file that is not part of the product needs no claim."""
        return self._classify(path)[1]

    def with_role(self, role: Role) -> list[str]:
        return sorted(path for path in self.paths if self.role(path) is role)

    def is_product(self, path: str) -> bool:
        """Whether a change to the file makes its task a source task. Tests see translations only compiled."""
        return self.role(path) in (Role.SOURCE, Role.DATA) and not path.endswith((".po", ".pot", "py.typed"))

    def is_for_tests(self, path: str) -> bool:
        return self.role(path) in (Role.TEST, Role.TEST_DATA)

    def may_affect_tests(self, path: str) -> bool:
        """The product, the tests, and the settings and dependencies that they run with."""
        if self.is_product(path) or self.is_for_tests(path):
            return True
        is_setting = self.reason(path) in ("configuration", "build")
        return path.startswith(self.prefix) and (is_setting or bool(_RUN_BY_TESTS.fullmatch(PurePosixPath(path).name)))

    def holds_acceptance_claims(self, path: str) -> bool:
        stem, dot, suffix = path.rpartition(".")
        path = stem + dot + suffix.lower()
        is_yaml = path.startswith(self.prefix) and path.endswith((".yaml", ".yml"))
        return is_yaml and self._matches(path, *self.settings.claims)

    def format_of(self, path: str) -> FormatName | None:
        return self._spec_paths.format_of(path.removeprefix(self.prefix)) if path.startswith(self.prefix) else None

    def generator_of(self, path: str) -> Generated | None:
        return next((entry for entry in self.settings.generated if self._matches(path, *entry.paths)), None)

    def evidence_kind(self, path: str) -> str:
        rules = self.settings.evidence_kinds.items()
        return next((kind for pattern, kind in rules if self._matches(path, pattern)), "")

    @cached_property
    def automation(self) -> list[str]:
        """The files that say what CI and the build run."""
        return sorted(filter(_AUTOMATION.fullmatch, self.paths))

    @cached_property
    def import_roots(self) -> list[str]:
        """Folders from which the source is imported, each empty or ending in a slash."""
        if self.settings.import_roots:
            return [f"{PurePosixPath(self.prefix, root)}/".removeprefix("./") for root in self.settings.import_roots]
        roots = set()
        for path in self.with_role(Role.SOURCE):
            home = self._home_of(path)
            parts = path.removeprefix(home).split("/")[:-1]
            roots.add(home)
            for depth, name in enumerate(parts):
                folder = home + "/".join(parts[: depth + 1])
                if f"{folder}/__init__.py" in self.paths:
                    break
                if name == "src" or (depth == 0 and name in ("lib", "python", "source")):
                    roots.add(f"{folder}/")
                    break
        return [*sorted(roots - {self.prefix}, key=lambda root: (-root.count("/"), root)), self.prefix]

    def importable_path(self, path: str) -> str:
        return next((path.removeprefix(root) for root in self.import_roots if path.startswith(root)), path)

    def module_name(self, path: str) -> str:
        return self.importable_path(path).removesuffix(".py").removesuffix("/__init__").replace("/", ".")

    def _matches(self, path: str, *patterns: str) -> bool:
        return matcher(*patterns)(path.removeprefix(self.prefix))

    def _classify(self, path: str) -> tuple[Role, str]:
        if path not in self._roles:
            self._roles[path] = self._by_settings(path) or self._by_convention(path)
        return self._roles[path]

    def _by_settings(self, path: str) -> tuple[Role, str] | None:
        settings, is_python = self.settings, path.endswith(".py")
        if not path.startswith(self.prefix):
            return Role.INFRASTRUCTURE, "outside the project"
        if self.holds_acceptance_claims(path):
            return Role.CLAIMS, "claims"
        if self._matches(path, *settings.tests):
            return (Role.TEST if is_python else Role.TEST_DATA), "tests"
        for pattern, reason in settings.infrastructure.items():
            if self._matches(path, pattern):
                return Role.INFRASTRUCTURE, reason or "infrastructure"
        if self._matches(path, *settings.source) and self._by_convention(path)[1] not in ("tests", "claims"):
            return (Role.SOURCE if is_python else Role.DATA), ""
        return None

    def _by_convention(self, path: str) -> tuple[Role, str]:
        home, (*all_folders, name) = self._home_of(path), path.removeprefix(self.prefix).split("/")
        folders = path.removeprefix(home).split("/")[:-1]
        top, suffix = folders[0] if folders else "", PurePosixPath(name).suffix
        if (spec_format := self.format_of(path)) and not _TEST_FILE.fullmatch(name):
            # A feature file is run, as a test is.
            return (Role.TEST_DATA, "tests") if spec_format is FormatName.GHERKIN else (Role.CLAIMS, "claims")
        if any(part.startswith(".") for part in (*all_folders, name)):
            return Role.INFRASTRUCTURE, "tooling"
        if self._is_named_as_test(path) or _TEST_FOLDERS.intersection(all_folders) or top in _TOP_TEST_FOLDERS:
            return (Role.TEST if suffix == ".py" else Role.TEST_DATA), "tests"
        if f"{home}{top}/__init__.py" not in self.paths or top in ("docs", "examples", "benchmarks"):
            for reason, names in _TOP_FOLDERS.items():
                if top in names:
                    return Role.INFRASTRUCTURE, reason
        if suffix == ".py":
            is_build = name in _BUILD_SCRIPTS and not folders
            return (Role.INFRASTRUCTURE, "build") if is_build else (Role.SOURCE, "")
        if suffix == ".pyi" or name == "py.typed":
            return Role.INFRASTRUCTURE, "type stubs"
        if _PROSE.fullmatch(name) and suffix not in _CODE_BESIDE_PYTHON:
            return Role.INFRASTRUCTURE, "documentation"
        is_data = (
            suffix in _CODE_BESIDE_PYTHON
            or top in _DATA_FOLDERS
            or (not folders and suffix in (".json", ".csv") and not _TOOL_JSON.fullmatch(name))
            or any(str(parent) in self._python_folders for parent in PurePosixPath(path).parents)
        )
        if is_data:
            return Role.DATA, ""
        return Role.INFRASTRUCTURE, "documentation" if suffix in (".md", ".rst") else "configuration"

    def _is_named_as_test(self, path: str) -> bool:
        """In a package, `ab_test.py` is source where the project keeps its tests elsewhere and names them otherwise."""
        folder, _, name = path.rpartition("/")
        is_in_a_package = f"{folder}/__init__.py" in self.paths
        if name.endswith("_test.py") and is_in_a_package and self._prefixes_its_tests:
            return name.startswith("test_")
        return bool(_TEST_FILE.fullmatch(name))

    def _home_of(self, path: str) -> str:
        """The folder of the workspace member or local library that holds the file, or else the project's."""
        return next((folder for folder in self._members if path.startswith(folder)), self.prefix)

    @cached_property
    def _members(self) -> list[str]:
        """The deepest first. One among the examples or the tests is a sample."""
        folders = {f"{p.rpartition('/')[0]}/" for p in self.paths if p.endswith(("/pyproject.toml", "/setup.py"))}
        aside = _TEST_FOLDERS.union(_TOP_TEST_FOLDERS, *_TOP_FOLDERS.values())
        inside = (f for f in folders if f.startswith(self.prefix) and f"{f}__init__.py" not in self.paths)
        return sorted((f for f in inside if aside.isdisjoint(f.removeprefix(self.prefix).split("/"))), reverse=True)

    @cached_property
    def _prefixes_its_tests(self) -> bool:
        names = [parts[-1] for path in self.paths if _TEST_FOLDERS.intersection(parts := path.split("/"))]
        return any(name.startswith("test_") for name in names) and not any(name.endswith("_test.py") for name in names)

    @cached_property
    def _spec_paths(self) -> SpecPaths:
        return SpecPaths(path.removeprefix(self.prefix) for path in self.paths if path.startswith(self.prefix))

    @cached_property
    def _python_folders(self) -> set[str]:
        folders = {path.rpartition("/")[0] for path in self.paths if path.endswith(".py")}
        return {folder for folder in folders if len(folder) > len(self.prefix)}
