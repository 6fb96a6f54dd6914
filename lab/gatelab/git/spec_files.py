"""Which files belong to a spec format, as far as their paths tell."""

import re
from collections.abc import Iterable
from enum import StrEnum
from itertools import accumulate


class FormatName(StrEnum):
    SPEC_KIT = "spec-kit"
    KIRO = "kiro"
    OPENSPEC = "openspec"
    GHERKIN = "gherkin"
    ARC = "arc"
    LOOM = "loom"
    # These two are ordinary Markdown, and only their content tells.
    OPENFASTTRACE = "openfasttrace"
    NUMBERED = "numbered"


_BY_PATH = {
    FormatName.KIRO: re.compile(r"\.kiro/specs/.+"),
    FormatName.OPENSPEC: re.compile(r"openspec/(specs|changes|schemas)/.+|openspec/[^/]+\.(md|ya?ml)"),
    FormatName.ARC: re.compile(r"requirements/requirements\.ya?ml|\.arc/.+"),
    FormatName.LOOM: re.compile(r"\.loom/.+"),
    FormatName.GHERKIN: re.compile(r".+\.feature"),
}
_LOOM_LEDGER = re.compile(r"specs/[^/]+/((requirements|traceability|pipeline\.state)\.json|task-states/.+)")
_LOOM_FOLDER = re.compile(r"specs/\d{4}-\d\d-\d\d[+-]")
_SPEC_KIT_SPEC = re.compile(r"((?:\.specify/)?specs/(?:.+/)?([^/]+))/(?i:spec\.md)")
_SPEC_FOLDER = re.compile(r"(.*\bopenspec/changes/[^/]+/).+|(.+/)(?i:(?:spec|requirements|bugfix|tasks)\.(?:md|json))")


class SpecPaths:
    """Paths are relative to the project's folder."""

    def __init__(self, paths: Iterable[str]) -> None:
        paths = [path for path in paths if path.startswith(("specs/", ".loom/", ".specify/"))]
        has_loom = any(path.startswith(".loom/") for path in paths)
        has_spec_kit = any(path.startswith(".specify/") for path in paths)
        specs = (found for path in paths if (found := _SPEC_KIT_SPEC.fullmatch(path)))
        # Both tools keep a spec.md in a folder of specs/, so the folder's other files decide.
        self._folders = {found[1]: FormatName.SPEC_KIT for found in specs if has_spec_kit or found[2][0].isdigit()}
        for path in paths:
            if _LOOM_LEDGER.fullmatch(path) or (has_loom and _LOOM_FOLDER.match(path)):
                self._folders["/".join(path.split("/")[:2])] = FormatName.LOOM

    def format_of(self, path: str) -> FormatName | None:
        if path.startswith(("specs/", ".specify/")) and not path.endswith(".feature"):
            for folder in accumulate(path.split("/"), "{}/{}".format):
                if folder in self._folders:
                    return self._folders[folder]
        return next((name for name, pattern in _BY_PATH.items() if pattern.fullmatch(path)), None)


def is_worked_on(spec_file: str, changed: Iterable[str]) -> bool:
    """Whether a changed path is this file or, for a spec that has a folder to itself, lies in that folder."""
    found = _SPEC_FOLDER.fullmatch(spec_file)
    return any(path.startswith(found[1] or found[2]) if found else path == spec_file for path in changed)
