"""Digests of what a run depends on: the files in a slot, and each test's own code."""

import ast
import os
import re
import time
from collections import Counter
from collections.abc import Collection, Iterator
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from gatelab.languages.python.source import Function, SourceFile, dotted
from gatelab.model.digest import digest
from gatelab.model.errors import Unmeasurable
from gatelab.runners.kept import files_under

_SETTLED_NANOSECONDS = 100_000_000  # a file that is younger may change again without its times showing it
_TEST_NAME = re.compile(rb"(?<!def )\b(test_\w+|\w+_test)\b")
_MAY_NAME_MODULES = (".py", ".toml", ".ini", ".cfg")


class FileFacts(NamedTuple):
    digest: str
    names: frozenset[str]  # those that could be a test module's


class FileReader:
    """Reads a slot's files again only if they have changed. The slot's own path is no part of a digest."""

    def __init__(self, root: Path) -> None:
        self._root = os.fsencode(root)
        self._known: dict[str, tuple[object, FileFacts]] = {}

    def facts_under(self, folder: Path) -> dict[str, FileFacts]:
        return {entry.path[len(str(folder)) + 1 :]: self._facts(entry) for entry in files_under(folder)}

    def _facts(self, entry: os.DirEntry[str]) -> FileFacts:
        status = entry.stat(follow_symlinks=False)
        stamp = status.st_ino, status.st_ctime_ns, status.st_size
        if (known := self._known.get(entry.path)) and known[0] == stamp:
            return known[1]
        if entry.is_symlink():
            data = b"link to " + os.fsencode(os.readlink(entry))
        else:
            data = Path(entry).read_bytes() if entry.is_file() else b""
        names = _TEST_NAME.findall(data) if entry.name.endswith(_MAY_NAME_MODULES) else ()
        content = sha256(b"%o %b" % (status.st_mode, data.replace(self._root, b""))).hexdigest()
        facts = FileFacts(content, frozenset(map(bytes.decode, names)))
        if time.time_ns() - status.st_ctime_ns > _SETTLED_NANOSECONDS:
            self._known[entry.path] = stamp, facts
        return facts


def split_module(path: str, data: bytes, tests: Collection[str]) -> tuple[str, dict[str, str]]:
    """A digest of a test module without these test functions, and one of each of them by its qualified name.

    A function stays part of the module if other code names it, or if defining it calls anything but a mark.
    """
    try:
        source = SourceFile(path, data)
    except Unmeasurable:
        return sha256(data).hexdigest(), {}
    mentions, functions = Counter(re.findall(r"\w+", source.text)), {}

    def without_tests(body: list[ast.stmt], prefix: str) -> Iterator[ast.stmt]:
        for node in body:
            if isinstance(node, Function) and prefix + node.name in tests and mentions[node.name] == 1:
                if _only_marks(node):
                    functions[prefix + node.name] = digest(ast.dump(node))
                    continue
            elif isinstance(node, ast.ClassDef):
                node.body = list(without_tests(node.body, f"{prefix}{node.name}."))
                if not (node.body or node.bases or node.keywords or node.decorator_list) and mentions[node.name] == 1:
                    continue
            yield node

    return digest([ast.dump(node) for node in without_tests(source.tree.body, "")]), functions


def _only_marks(function: Function) -> bool:
    nodes = (node for part in (*function.decorator_list, function.args) for node in ast.walk(part))
    calls = [*function.decorator_list, *(node for node in nodes if isinstance(node, ast.Call))]
    return all(dotted(call).startswith(("pytest.mark.", "pytest.param", "range")) for call in calls)
