"""Finds the formats that a commit uses, and hands each reader its files."""

import re
from dataclasses import replace
from functools import lru_cache

from msgspec import structs

from gatelab.claims.formats.format import SpecFiles, Specs, load_format
from gatelab.git.layout import Layout, Role
from gatelab.git.plumbing import Git
from gatelab.git.spec_files import FormatName

# Their files are also kept for other tools, so these count only where a test has the line.
_IN_USE = {
    FormatName.GHERKIN: r"^\s*(from|import) pytest_bdd",
    FormatName.NUMBERED: r"^\s*(@|pytestmark\b.*|.*marks=.*)(pytest\.)?mark\.(req|requirement|spec)\(",
}
_NUMBERED_SPEC = re.compile(r"(docs?/)?(specs?|specifications?|requirements)(/.+)?\.md", re.IGNORECASE)
_ITEM_LINE = re.compile(rb"^(\xef\xbb\xbf)? {0,3}`?[A-Za-z]{1,30}~[^\s~]{1,800}~\d", re.MULTILINE)
_holds_items: dict[str, bool] = {}  # by blob


@lru_cache(maxsize=16)
def formats_at(git: Git, commit: str | None, layout: Layout) -> frozenset[FormatName]:
    def is_in_use(name: FormatName) -> bool:
        lines = git.grep(commit or "", _IN_USE[name]) if name in _IN_USE else None
        return lines is None or any(layout.role(path) is Role.TEST for path, _ in lines)

    found = {name for path in git.files(commit) if (name := format_of(path, layout))}
    if _with_items(git, commit, layout):
        found.add(FormatName.OPENFASTTRACE)
    return frozenset(filter(is_in_use, found))


def format_of(path: str, layout: Layout) -> FormatName | None:
    is_numbered = path.startswith(layout.prefix) and _NUMBERED_SPEC.fullmatch(path.removeprefix(layout.prefix))
    return layout.format_of(path) or (FormatName.NUMBERED if is_numbered else None)


def spec_files(git: Git, commit: str | None, layout: Layout, name: FormatName) -> SpecFiles:
    files, prefix, reads = git.files(commit), layout.prefix, load_format(name).reads
    if name is FormatName.OPENFASTTRACE:
        own = _with_items(git, commit, layout)
    else:
        own = [path for path in files if format_of(path, layout) is name]
    contents = git.read_files(commit, sorted(path for path in own if reads.search(path.removeprefix(prefix))))
    paths = {path.removeprefix(prefix) for path in files if path.startswith(prefix)}
    return SpecFiles({path.removeprefix(prefix): data for path, data in contents.items()}, paths)


def read_specs(git: Git, commit: str | None, layout: Layout, name: FormatName) -> Specs:
    """With paths relative to the repository, and every derived revision still 1."""
    specs, prefix = load_format(name).read(spec_files(git, commit, layout, name)), layout.prefix
    return Specs(
        [structs.replace(claim, path=prefix + claim.path, format=name.value) for claim in specs.claims],
        [replace(link, path=prefix + link.path) for link in specs.links],
        {prefix + path: spec for path, spec in specs.empty_files.items()},
    )


def _with_items(git: Git, commit: str | None, layout: Layout) -> list[str]:
    """The Markdown files in which a line opens with an id of OpenFastTrace."""
    blobs = {
        path: blob
        for path, blob in git.files(commit).items()
        if path.endswith((".md", ".markdown")) and path.startswith(layout.prefix)
        if layout.role(path) is not Role.TEST_DATA and layout.reason(path) != "tooling"
    }
    unseen = list(set(blobs.values()) - _holds_items.keys())
    for blob, data in zip(unseen, git.read(unseen), strict=True):
        _holds_items[blob] = bool(_ITEM_LINE.search(data))
    return [path for path, blob in blobs.items() if _holds_items[blob]]
