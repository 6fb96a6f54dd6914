"""Finds the formats that a commit uses, and hands each reader its files."""

from collections.abc import Mapping
from dataclasses import replace

from msgspec import structs

from gatelab.claims.formats.format import SpecFiles, Specs, load_format
from gatelab.history.git import Git
from gatelab.history.layout import Layout
from gatelab.history.spec_files import FormatName


def formats_at(git: Git, commit: str | None, layout: Layout) -> frozenset[FormatName]:
    from importlib.util import find_spec

    found = {name for path in git.files(commit) if (name := layout.format_of(path))}
    return frozenset(name for name in found if find_spec(f"{__package__}.{name.name.lower()}"))


def spec_files(git: Git, commit: str | None, layout: Layout, name: FormatName) -> SpecFiles:
    files, prefix, reads = git.files(commit), layout.prefix, load_format(name).reads
    own = {p: blob for p, blob in files.items() if layout.format_of(p) is name and reads.search(p.removeprefix(prefix))}
    paths = {path.removeprefix(prefix) for path in files if path.startswith(prefix)}
    return SpecFiles(contents_of(git, own, prefix), paths)


def contents_of(git: Git, blobs: Mapping[str, str], prefix: str) -> dict[str, bytes]:
    paths = sorted(blobs)
    return {p.removeprefix(prefix): data for p, data in zip(paths, git.read([blobs[p] for p in paths]), strict=True)}


def read_specs(git: Git, commit: str | None, layout: Layout, name: FormatName) -> Specs:
    """With paths relative to the repository, and every derived revision still 1."""
    specs, prefix = load_format(name).read(spec_files(git, commit, layout, name)), layout.prefix
    return Specs(
        [structs.replace(claim, path=prefix + claim.path, format=name) for claim in specs.claims],
        [replace(link, path=prefix + link.path) for link in specs.links],
    )
