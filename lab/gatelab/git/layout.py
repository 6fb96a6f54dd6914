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


_TEST_FILE = re.compile(r"(test_.*|.*_test|tests|conftest)\.py|.*\.(test|spec)\.[cm]?[jt]sx?")
_TEST_FOLDERS = {"tests", "test", "__tests__"}
_TOP_TEST_FOLDERS = {"testing", "unit_tests", "unittests", "integration_tests", "e2e"}
_TOP_FOLDERS = {
    "documentation": {"docs", "doc", "examples", "example", "samples", "notebooks", "changelog.d", "news"},
    "benchmarks": {"benchmarks", "benchmark", "bench", "asv_bench"},
}
_BUILD_SCRIPTS = {"setup.py", "noxfile.py", "fabfile.py", "hatch_build.py", "versioneer.py", "dodo.py"}
_PROSE = re.compile(r"(readme|licen[cs]e|copying|notice|changelog|changes|authors|contributing)([.-].*)?", re.I)
_CODE_SUFFIXES = {
    *(".c", ".cc", ".cpp", ".h", ".pyx", ".pxd", ".rs", ".go", ".java", ".sql", ".sh", ".proto"),
    *(".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".vue", ".svelte"),
}
_DATA_FOLDERS = {"src", "data", "config", "conf", "templates", "static", "resources", "migrations", "prompts"}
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

    def holds_acceptance_claims(self, path: str) -> bool:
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
    def import_roots(self) -> list[str]:
        """Folders from which the source is imported, each empty or ending in a slash."""
        if self.settings.import_roots:
            return [f"{PurePosixPath(self.prefix, root)}/".removeprefix("./") for root in self.settings.import_roots]
        roots = set()
        for path in self.with_role(Role.SOURCE):
            parts = path.removeprefix(self.prefix).split("/")[:-1]
            for depth, name in enumerate(parts):
                folder = self.prefix + "/".join(parts[: depth + 1])
                if f"{folder}/__init__.py" in self.paths:
                    break
                if name == "src" or (depth == 0 and name in ("lib", "python", "source")):
                    roots.add(f"{folder}/")
                    break
        return [*sorted(roots), self.prefix]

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
        *folders, name = path.removeprefix(self.prefix).split("/")
        top, suffix = folders[0] if folders else "", PurePosixPath(name).suffix
        if (spec_format := self.format_of(path)) and not _TEST_FILE.fullmatch(name):
            # A feature file is run, as a test is.
            return (Role.TEST_DATA, "tests") if spec_format is FormatName.GHERKIN else (Role.CLAIMS, "claims")
        if any(part.startswith(".") for part in (*folders, name)):
            return Role.INFRASTRUCTURE, "tooling"
        if _TEST_FILE.fullmatch(name) or _TEST_FOLDERS.intersection(folders) or top in _TOP_TEST_FOLDERS:
            return (Role.TEST if suffix == ".py" else Role.TEST_DATA), "tests"
        if f"{self.prefix}{top}/__init__.py" not in self.paths or top in ("docs", "examples", "benchmarks"):
            for reason, names in _TOP_FOLDERS.items():
                if top in names:
                    return Role.INFRASTRUCTURE, reason
        if suffix == ".py":
            is_build = name in _BUILD_SCRIPTS and not folders
            return (Role.INFRASTRUCTURE, "build") if is_build else (Role.SOURCE, "")
        if suffix == ".pyi" or name == "py.typed":
            return Role.INFRASTRUCTURE, "type stubs"
        if _PROSE.fullmatch(name) and suffix not in _CODE_SUFFIXES:
            return Role.INFRASTRUCTURE, "documentation"
        is_data = (
            suffix in _CODE_SUFFIXES
            or top in _DATA_FOLDERS
            or (not folders and suffix in (".json", ".csv") and not _TOOL_JSON.fullmatch(name))
            or any(str(parent) in self._python_folders for parent in PurePosixPath(path).parents)
        )
        if is_data:
            return Role.DATA, ""
        return Role.INFRASTRUCTURE, "documentation" if suffix in (".md", ".rst") else "configuration"

    @cached_property
    def _spec_paths(self) -> SpecPaths:
        return SpecPaths(path.removeprefix(self.prefix) for path in self.paths if path.startswith(self.prefix))

    @cached_property
    def _python_folders(self) -> set[str]:
        folders = {path.rpartition("/")[0] for path in self.paths if path.endswith(".py")}
        return {folder for folder in folders if len(folder) > len(self.prefix)}
