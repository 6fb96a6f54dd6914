"""All the Python of one commit, for questions that reach beyond the changed files. Files are parsed on demand."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from gatelab.git.layout import Layout, Role
from gatelab.git.plumbing import Git
from gatelab.languages.python.namespace import Namespace
from gatelab.languages.python.shape import mark_run_time_parts
from gatelab.languages.python.source import Function, SourceFile
from gatelab.model.errors import Unmeasurable

_ASSIGNED_ATTRIBUTE = re.compile(rb"\.(\w+)\s*(?::[^=\n]+|[-+*/|&]?)=(?!=)|setattr\([^,]+,\s*[\"'](\w+)")


class Module(NamedTuple):
    source: SourceFile
    names: Namespace


@lru_cache(maxsize=128)  # base, head and the next task share most files
def _parse(path: str, data: bytes, name: str) -> Module | None:
    try:
        source = SourceFile(path, data)
    except Unmeasurable:
        return None
    mark_run_time_parts(source.tree, source.text)
    return Module(source, Namespace(source.tree, name, path.endswith("__init__.py")))


class Codebase:
    def __init__(self, git: Git, commit: str | None, layout: Layout) -> None:
        self._git, self._commit, self.layout = git, commit, layout
        self._parsed: dict[str, Module | None] = {}

    @cached_property
    def paths(self) -> dict[str, str]:
        """Of the product's modules, by dotted name."""
        return {self.layout.module_name(path): path for path in self._with_role(Role.SOURCE)}

    @cached_property
    def packages(self) -> set[str]:
        """The product's top-level names."""
        return {name.partition(".")[0] for name in self.paths}

    def at(self, path: str) -> Module | None:
        """None if it is absent or does not parse."""
        if path not in self._parsed and path in self._contents:
            self._parsed[path] = _parse(path, self._contents[path], self.layout.module_name(path))
        return self._parsed.get(path)

    def named(self, name: str) -> Module | None:
        return self.at(self.paths[name]) if name in self.paths else None

    def paths_holding(self, *words: str, with_tests: bool = False) -> list[str]:
        """Of the files in whose text one of the words stands."""
        if not words:
            return []
        needles = [word.encode() for word in words]
        whole = re.compile(rb"(?<!\w)(?:%b)(?!\w)" % b"|".join(map(re.escape, needles)))
        return [
            path
            for path, data in self._contents.items()
            if (with_tests or self.layout.role(path) is Role.SOURCE)
            and any(needle in data for needle in needles)
            and whole.search(data)
        ]

    def holding(self, *words: str, with_tests: bool = False) -> Iterator[Module]:
        return filter(None, map(self.at, self.paths_holding(*words, with_tests=with_tests)))

    def star_importers(self, name: str) -> list[Module]:
        modules = self.holding("import *", with_tests=True)
        return [module for module in modules if f"{name}.*" in module.names.imports.get("*", ())]

    @cached_property
    def assigned_attributes(self) -> set[str]:
        """Every `name` that the product sets as `something.name`."""
        found = (_ASSIGNED_ATTRIBUTE.findall(self._contents[path]) for path in self.paths.values())
        return {(plain or quoted).decode() for pairs in found for plain, quoted in pairs}

    def definitions(self, name: str) -> Iterator[Function]:
        nodes = (node for module in self.holding(f"def {name}") for node in module.source.parents)
        return (node for node in nodes if isinstance(node, Function) and node.name == name)

    def _with_role(self, *roles: Role) -> list[str]:
        return [p for p in self._git.files(self._commit) if p.endswith(".py") and self.layout.role(p) in roles]

    @cached_property
    def _contents(self) -> dict[str, bytes]:
        return self._git.read_files(self._commit, self._with_role(Role.SOURCE, Role.TEST))
