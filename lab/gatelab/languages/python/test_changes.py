"""Which tests a task added, edited or deleted."""

import ast
from collections.abc import Hashable, Iterable
from copy import copy
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from gatelab.git.layout import Role
from gatelab.languages.python.file_diff import FileDiff
from gatelab.languages.python.nodes import Import, names_used, parameter_names, strings_in, walk_all
from gatelab.languages.python.renames import rename_locals
from gatelab.languages.python.rewrites import are_equal
from gatelab.languages.python.shape import content_of, shape
from gatelab.languages.python.source import Definition, Function, last_name, names_bound, statements
from gatelab.languages.python.test_files import Symbol, TestFiles, functions_in, is_requirement_marker, is_test_name
from gatelab.languages.python.test_rework import alters_support, only_adds, reaches_other_files
from gatelab.languages.task_diff import TaskDiff

_MOST_PAIRS = 400  # of a lost test and a new one, in which to look for renamed variables
_LISTING = {"glob", "rglob", "iterdir", "listdir", "scandir", "walk", "scenarios"}


@dataclass
class TestChanges:
    __test__ = False

    added: set[Symbol] = field(default_factory=set)
    edited: set[Symbol] = field(default_factory=set)  # themselves, or through a table or file that they read
    retouched: set[Symbol] = field(default_factory=set)  # edited, with the same rows and assertions as before
    deleted: set[Symbol] = field(default_factory=set)  # named as at base
    renamed: dict[Symbol, Symbol] = field(default_factory=dict)  # head's name: base's
    classes: set[Symbol] = field(default_factory=set)  # whose inherited tests are new, or have new attributes
    helped: set[Symbol] = field(default_factory=set)  # unedited, but a helper or fixture of theirs changed
    helpers: set[Symbol] = field(default_factory=set)  # by their last names
    private: set[str] = field(default_factory=set)  # changed test modules that no other file uses
    documents: set[str] = field(default_factory=set)  # changed files in which pytest may find doctests
    docstrings: set[str] = field(default_factory=set)  # dotted names of source whose examples changed

    # Files, named as at base, whose old tests may now notice less. None if any test may.
    reworked: set[str] | None = field(default_factory=set)
    resupported: set[str] = field(default_factory=set)  # those among them in which more than tests changed

    def at_base(self, symbol: Symbol) -> Symbol:
        return self.renamed.get(symbol, symbol)

    def seen_from(self, symbols: Iterable[Symbol], *paths: str) -> set[str]:
        """The names that these files could use. Unrelated test modules often define the same ones."""
        return {name for path, name in symbols if path in paths or path not in self.private}


def changed_tests(diff: TaskDiff, head: TestFiles) -> TestChanges:
    changes = TestChanges(private={file.path for file in diff.tests if head.is_private(file.path)})
    tables: dict[str, set[str]] = {}
    new: dict[Symbol, Function] = {}
    gone: dict[Symbol, Function] = {}
    for file in diff.tests:
        before, after = dict(functions_in(file.before.tree)), dict(functions_in(file.after.tree))
        for name in before.keys() - after.keys():
            gone[Symbol(file.change.old_path, name)] = before[name]
        for name, function in after.items():
            symbol = Symbol(file.path, name)
            if name not in before:
                new[symbol] = function
                continue
            if file.path != file.change.old_path:
                changes.renamed[symbol] = Symbol(file.change.old_path, name)
            old, now = _without_requirement_markers(before[name]), _without_requirement_markers(function)
            if shape(old) != shape(now) and not are_equal([old], [now]):
                if not _is_test(name, function):
                    changes.helpers.add(Symbol(file.path, function.name))
                    continue
                changes.edited.add(symbol)
                if _expectations(before[name]) == _expectations(function):
                    changes.retouched.add(symbol)
        tables[file.path] = _changed_tables(file, changes)
    _pair_renamed(gone, new, head, changes)
    _add_readers(diff, head, tables, changes)
    _add_reworked(diff, head, changes)
    changes.documents = {c.path for c in diff.changes if c.blob and not c.path.endswith(".py")}
    changes.docstrings = {name for file in diff.sources for name in _changed_examples(file)}
    return changes


def _add_reworked(diff: TaskDiff, head: TestFiles, changes: TestChanges) -> None:
    paths = {file.path for file in diff.tests}
    files = [file for file in diff.tests if not only_adds(file, head, paths)]
    has_other_data = any(c.old_blob and diff.layout.role(c.path) is Role.TEST_DATA for c in diff.changes)
    is_wide = has_other_data or any(reaches_other_files(file, head) for file in files)
    changes.reworked = None if is_wide else {file.change.old_path for file in files}
    changes.resupported = {file.change.old_path for file in files if alters_support(file)}


def _is_test(name: str, function: Function) -> bool:
    return is_test_name(name) and not any("fixture" in last_name(each) for each in function.decorator_list)


def _without_requirement_markers(function: Function) -> Function:
    """A test whose requirement has a new number checks what it did."""
    kept = [each for each in function.decorator_list if not is_requirement_marker(each)]
    if len(kept) < len(function.decorator_list):
        function = copy(function)
        function.decorator_list = kept
    return function


def _expectations(function: Function) -> Hashable:
    checks = [
        node
        for node in ast.walk(function)
        if isinstance(node, ast.Assert)
        or (isinstance(node, ast.Call) and last_name(node).startswith(("assert", "raises", "warns")))
    ]
    return shape(function.decorator_list), *map(shape, checks)


def _pair_renamed(
    gone: dict[Symbol, Function], new: dict[Symbol, Function], head: TestFiles, changes: TestChanges
) -> None:
    """A test that only has a new name or place is neither added nor deleted."""
    for symbol, function in new.items():
        if len(gone) * len(new) < _MOST_PAIRS:
            for old in gone.values():
                if len(old.body) == len(function.body) and content_of(old) != content_of(function):
                    rename_locals(old, function)
        key = content_of(function)
        # A test may also be renamed so that it is no longer found. A helper is called.
        is_unused = not is_test_name(symbol.name) and not head.is_called(function.name)
        kin = (s for s in gone if is_test_name(s.name) == is_test_name(symbol.name) or is_unused)
        twins = [s for s in kin if content_of(gone[s]) == key]
        if twins:
            changes.renamed[symbol] = twins[0]
            del gone[twins[0]]
        elif _is_test(symbol.name, function):
            changes.added.add(symbol)
        else:
            changes.helpers.add(Symbol(symbol.path, function.name))
    changes.deleted = {symbol for symbol, function in gone.items() if _is_test(symbol.name, function)}


def _changed_tables(file: FileDiff, changes: TestChanges) -> set[str]:
    names: set[str] = set()
    old_classes = {shape(n.body) for n in statements(file.before.tree) if isinstance(n, ast.ClassDef)}
    for splice in (splice for splice in file.behavioural if not file.functions_of(splice) and not splice.is_import):
        for node in splice.after or splice.before:
            if isinstance(node, ast.ClassDef):
                if splice.after and (splice.header_only or shape(node.body) not in old_classes):
                    changes.classes.add(Symbol(file.path, node.name))
                    changes.helpers.add(Symbol(file.path, node.name))
            elif isinstance(splice.owner, ast.ClassDef) and not isinstance(node, Function):
                changes.classes.add(Symbol(file.path, splice.owner.name))
            elif not isinstance(node, Function):
                names |= names_bound(node) or names_used(node)
    return names


def _add_readers(diff: TaskDiff, head: TestFiles, tables: dict[str, set[str]], changes: TestChanges) -> None:
    """A new row counts wherever it is kept: in a module's table, or in a data file that a test names."""
    data = [PurePosixPath(c.path) for c in diff.changes if diff.layout.role(c.path) is Role.TEST_DATA]
    folders = {path.parent.name for path in data} - {"tests", "test"}
    file_names = {path.name for path in data} | {path.stem for path in data}
    shared = {name for path, names in tables.items() if path not in changes.private for name in names}
    words = file_names | folders | shared | changes.seen_from(changes.helpers)
    for path in {*tables, *(path for word in words for path in head.holding(word))}:
        if not (source := head.source(path)):
            continue
        functions = head.functions(path)
        named = {n for n in source.tree.body if not isinstance(n, Definition)} | {*functions.values()}
        by_name = {node for node in named if _names_a_file(node, file_names)}
        # The folder alone is named by a test that runs on every file in it.
        by_folder = {n for n in named if _names_a_file(n, folders) and names_used(n) & _LISTING}
        edited = _closure(named, tables.get(path, set()) | shared, by_name | by_folder)
        helped = _closure(named, changes.seen_from(changes.helpers, path), set())
        for name, function in functions.items():
            symbol = Symbol(path, name)
            if _is_test(name, function) and symbol not in changes.added:
                if function in edited or "pytestmark" in tables.get(path, ()):
                    changes.edited.add(symbol)
                    changes.retouched.discard(symbol)
                elif function in helped:
                    changes.helped.add(symbol)


def _names_a_file(node: ast.AST, names: set[str]) -> bool:
    return bool(names) and any(not names.isdisjoint(text.split("/")) for text in strings_in(ast.walk(node)))


def _closure(nodes: set[ast.stmt], names: set[str], reached: set[ast.stmt]) -> set[ast.stmt]:
    """The statements that use one of the names, directly or through each other."""
    if not names and not reached:
        return set()
    reads = {node: names_used(node) for node in nodes if not isinstance(node, Import)}
    for node in reads:
        if isinstance(node, Function):
            reads[node] |= set(parameter_names(node))
    while True:
        names = names.union(*map(names_bound, reached))
        more = {node for node, used in reads.items() if used & names} - reached
        if not more:
            return reached
        reached = reached | more


def _changed_examples(file: FileDiff) -> set[str]:
    def examples(nodes: list[ast.AST]) -> set[str]:
        return {" ".join(text[text.index(">>>") :].split()) for text in strings_in(walk_all(nodes)) if ">>>" in text}

    changed = (s for s in file.splices if not s.header_only and examples(s.after) - examples(s.before))
    return {f"{file.names.module}.{file.symbol_of(splice)}".rstrip(".") for splice in changed}
