"""The cases of one run, each tied to its file."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from gatelab.model.outcomes import Result
from gatelab.runners.command.junit import Reported

NO_CASE = "no test case was reported for it"


@dataclass(frozen=True)
class Row:
    path: str  # empty if the report does not tell
    title: str  # with its groups, joined by " > "; empty for the file as a whole
    result: Result
    detail: str = ""
    line: int = 0
    repeat: int = 1  # tells apart cases that share a title

    @property
    def id(self) -> str:
        name = "::".join(filter(None, (self.path, self.title)))
        return f"{name} ({self.repeat})" if self.repeat > 1 else name


@dataclass
class Run:
    cases: dict[str, Row] = field(default_factory=dict)  # by id
    troubles: list[str] = field(default_factory=list)  # of a command as a whole, whose results are left out
    log: str = ""
    seconds: float = 0

    def add(self, cases: Iterable[Row]) -> None:
        seen = Counter[str]()
        for case in cases:
            seen[case.id] += 1
            numbered = replace(case, repeat=seen[case.id])
            self.cases[numbered.id] = numbered

    def red(self) -> list[Row]:
        return [case for case in self.cases.values() if case.result.is_red]

    def passes(self, case: Row) -> bool:
        """The case is another run's, and may stand for a whole file that did not load."""
        found = [each for each in self.cases.values() if case.id in (each.id, each.path)]
        return bool(found) and all(each.result is Result.PASSED for each in found)


class Locator:
    """Tools name a case's file by an absolute or relative path, by a dotted class name, or not at all."""

    def __init__(self, tree: Path, folder: str, test_files: Mapping[str, bytes]) -> None:
        self._tree, self._folder, self._files = tree, folder, test_files
        self._roots = re.compile("|".join(re.escape(f"{root}/") for root in (tree.resolve(), tree)))
        self._by_ending: dict[str, list[str]] = {}
        for path in test_files:
            for name in (path, os.path.splitext(path)[0]):
                parts = name.split("/")
                for start in range(len(parts)):
                    self._by_ending.setdefault("/".join(parts[start:]), []).append(path)

    def case(self, reported: Reported) -> Row:
        name, detail = self._roots.sub("", reported.name), self._roots.sub("", reported.detail)
        if "." in name and (whole := self._file(name)) and whole.endswith(name):
            is_red = reported.result.is_red
            return Row(whole, "", Result.ERROR if is_red else Result.NOT_RUN, detail or NO_CASE)
        path = next(filter(None, map(self._file, reported.places)), "") or self._holding(name)
        groups = [suite for suite in reported.suites if suite and not self._file(suite) and not name.startswith(suite)]
        return Row(path, " > ".join([*groups, name]), reported.result, detail, reported.line)

    def _file(self, place: str) -> str:
        relative = self._roots.sub("", place.removeprefix("file://"))
        in_folder = os.path.normpath(self._folder + relative)
        for path in (relative,) if relative != place else (in_folder, relative):
            if path in self._files:
                return path
        dotted = relative.split(".")[:20]
        for name in (relative, *("/".join(dotted[:end]) for end in range(len(dotted), 0, -1))):
            if len(paths := self._by_ending.get(name, [])) == 1:
                return paths[0]
        return ""

    def _holding(self, title: str) -> str:
        paths = [path for path, data in self._files.items() if title.encode() in data]
        return paths[0] if len(paths) == 1 else ""
