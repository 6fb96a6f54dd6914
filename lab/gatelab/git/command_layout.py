"""Which projects are tested by a command rather than by pytest, and what part each of their files plays."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from gatelab.git.layout import PYTHON_TEST, Layout, Role
from gatelab.model.settings import Settings

SCRIPT_SUFFIXES = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
PYTHON_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini", "requirements.txt")
_CODE_SUFFIXES = (
    *SCRIPT_SUFFIXES,
    *(".py", ".rb", ".php", ".go", ".rs", ".java", ".kt", ".scala", ".cs", ".swift", ".dart", ".ex", ".exs"),
    *(".c", ".cc", ".cpp", ".lua", ".pl", ".sh", ".bash", ".bats"),
)
_TEST_STEM = re.compile(r"test|test[_-].*|.*[._-](test|spec|cy)|.*[a-z]Tests?")
_TOOL_FILE = re.compile(
    r"(package|npm-shrinkwrap|tsconfig|jsconfig|renovate|turbo|nx|lerna|biome|components|opencode).*\.json"
    r"|.*[-.]lock(\.\w+)?|pnpm-workspace\.yaml|go\.(mod|sum)|Cargo\.toml|pom\.xml|Gemfile|.*\.gradle(\.kts)?"
    r"|(eslint|prettier|stylelint|commitlint|vite|vitest|jest|playwright|cypress)\.(config|workspace|setup)\..*"
    r"|gatelab.*\.toml|Makefile|Dockerfile.*"
)
_PRODUCT_SUFFIXES = {".css", ".scss", ".less", ".html", ".json", ".ejs", ".hbs", ".graphql", ".prisma", ".astro"}
_PRODUCT_FOLDERS = {"src", "lib", "app", "bin", "public"}


class CommandLayout(Layout):
    """Every language is text here, so the product is all `DATA` and the tests are all `TEST_DATA`."""

    def test_files(self) -> list[str]:
        """Code among the tests. Some of it may be helpers."""
        return [path for path in self.with_role(Role.TEST_DATA) if is_code(path)]

    def _classify(self, path: str) -> tuple[Role, str]:
        role, reason = super()._classify(path)
        return {Role.SOURCE: Role.DATA, Role.TEST: Role.TEST_DATA}.get(role, role), reason

    def _by_convention(self, path: str) -> tuple[Role, str]:
        role, reason = super()._by_convention(path)
        place = PurePosixPath(path.removeprefix(self.prefix))
        folders = set(place.parts[:-1])
        if role not in (Role.SOURCE, Role.DATA) and reason != "configuration":
            is_prompt = reason == "documentation" and place.parts[0] != "docs" and "src" in folders
            return (Role.DATA, "") if is_prompt and place.stem.lower() != "readme" else (role, reason)
        if "node_modules" in folders:
            return Role.INFRASTRUCTURE, "dependencies"
        # Elsewhere a name such as `test-connection.js` is as likely to be the product's.
        is_test = is_named_as_test(path) and not (place.name.startswith("test-") and folders)
        if is_test or folders & {"__mocks__", "__snapshots__", "test-e2e", "e2e", "cypress", "testdata"}:
            return Role.TEST_DATA, "tests"
        if _TOOL_FILE.fullmatch(place.name) and "src" not in folders:
            return Role.INFRASTRUCTURE, "configuration"
        if is_code(path) or place.suffix in _PRODUCT_SUFFIXES or folders & _PRODUCT_FOLDERS:
            return Role.DATA, ""
        return role, reason


def is_code(path: str) -> bool:
    return path.endswith(_CODE_SUFFIXES)


def is_named_as_test(path: str) -> bool:
    return is_code(path) and bool(_TEST_STEM.fullmatch(PurePosixPath(path).stem))


def layout_of(settings: Settings, prefix: str, paths: Iterable[str]) -> Layout:
    layout = Layout(settings, prefix, paths)
    return CommandLayout(settings, prefix, layout.paths) if settings.test_command or _is_javascript(layout) else layout


def _is_javascript(layout: Layout) -> bool:
    """A Python project stays one, whatever else it holds."""
    scripts = [path for path in layout.paths if path.endswith(SCRIPT_SUFFIXES) and path.startswith(layout.prefix)]
    if not scripts or any(PYTHON_TEST.fullmatch(PurePosixPath(path).name) for path in layout.with_role(Role.TEST)):
        return False
    has_tests = any(layout.role(path) is Role.TEST_DATA and is_named_as_test(path) for path in scripts)
    has_package = any(PurePosixPath(path).name == "package.json" for path in layout.paths)
    if not (sources := layout.with_role(Role.SOURCE)):
        return has_tests or has_package
    is_declared = any(layout.prefix + name in layout.paths for name in PYTHON_PROJECT_FILES)
    is_mostly_scripts = sum(layout.role(path) is Role.DATA for path in scripts) >= len(sources)
    return has_package and is_mostly_scripts and not is_declared and not layout.with_role(Role.TEST)
