"""Numbers the sites whose execution a run should record."""

from binascii import crc32
from collections.abc import Iterable, Mapping
from pathlib import Path

from gatelab.languages.python.source import Site, SourceFile


def unmarked(path: str) -> Site:
    """Stands for "this file ran where markers can't reach", as a script or in another interpreter."""
    return Site(path, "unmarked", 0, 0)


class ProbePlan:
    def __init__(self, sites: Mapping[SourceFile, Iterable[Site]] = {}) -> None:
        self._checksums = {source.path: crc32(source.data) for source in sites}
        self.sites = sorted({site for source, chosen in sites.items() for site in (unmarked(source.path), *chosen)})

    def resolve(self, marks: Iterable[int]) -> set[Site]:
        return {self.sites[mark] for mark in marks}

    def for_worker(self, tree: Path) -> dict[str, tuple[int, int, dict[tuple[str, int, int], int]]]:
        marks: dict[str, dict[tuple[str, int, int], int]] = {path: {} for path in self._checksums}
        for mark, site in enumerate(self.sites):
            marks[site.path][site.kind, site.line, site.column] = mark
        return {
            str(tree / path): (checksum, marks[path].pop(unmarked(path)[1:]), marks[path])
            for path, checksum in self._checksums.items()
        }


NO_PROBES = ProbePlan()
