"""The test files of one commit, parsed when first asked for."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from gatelab.git.layout import Layout, Role
from gatelab.git.plumbing import Git
from gatelab.languages.python.source import Function, SourceFile, block_children, last_name
from gatelab.model.errors import Unmeasurable

TEST_MODULE = re.compile(r"(?:.*/)?(test_\w+|\w+_test)\.py")
REQUIREMENT_MARKERS = ("req", "requirement", "spec")


class Symbol(NamedTuple):
    path: str
    name: str  # qualified within the file


class TestFiles:
    __test__ = False

    def __init__(self, git: Git, commit: str | None, layout: Layout) -> None:
        self.git, self.commit, self.layout = git, commit, layout
        self._parsed: dict[str, SourceFile | None] = {}
        self._functions: dict[str, dict[str, Function]] = {}

    @cached_property
    def contents(self) -> dict[str, bytes]:
        return self.git.read_files(self.commit, self.layout.with_role(Role.TEST))

    def source(self, path: str) -> SourceFile | None:
        """None for a file that is absent or does not parse; running the tests reports that."""
        if path not in self._parsed:
            data = self.contents.get(path) or self.git.read_file(self.commit, path)
            self._parsed[path] = _parse(path, data) if data and path.endswith(".py") else None
        return self._parsed[path]

    def functions(self, path: str) -> dict[str, Function]:
        if path not in self._functions:
            source = self.source(path)
            self._functions[path] = dict(functions_in(source.tree)) if source else {}
        return self._functions[path]

    def holding(self, word: str) -> list[str]:
        return [path for path, data in self.contents.items() if word.encode() in data]

    def is_called(self, name: str) -> bool:
        mention = re.compile(rf"(?<!def )\b{name}\b".encode())
        return any(mention.search(self.contents[path]) for path in self.holding(name))

    def is_private(self, path: str) -> bool:
        """A test module that no other file names, so that what it defines matters to its own tests alone."""
        if not (module := TEST_MODULE.fullmatch(path)):
            return False
        mention = re.compile(rf"(?<!def )\b{module[1]}\b(?!\.py)".encode())
        return not any(mention.search(self.contents[other]) for other in self.holding(module[1]) if other != path)


@lru_cache(maxsize=64)
def _parse(path: str, data: bytes) -> SourceFile | None:
    """Most test files are the same at a task's base, at its head and in the next task."""
    try:
        return SourceFile(path, data)
    except Unmeasurable:
        return None


def functions_in(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, Function]]:
    """Functions and methods by qualified name, leaving out those nested in a function."""
    for child in block_children(node):
        if isinstance(child, Function):
            yield prefix + child.name, child
        else:
            yield from functions_in(child, f"{prefix}{child.name}." if isinstance(child, ast.ClassDef) else prefix)


def is_test_name(qualified: str) -> bool:
    return qualified.rpartition(".")[2].startswith("test")


def is_requirement_marker(node: ast.expr) -> bool:
    match node:
        case ast.Call(ast.Attribute(owner, name)):
            return name in REQUIREMENT_MARKERS and last_name(owner) == "mark"
    return False
