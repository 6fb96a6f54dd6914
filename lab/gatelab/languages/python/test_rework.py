"""Tells an edit that only adds to the tests from one after which an old test may notice less."""

import ast
import re

from gatelab.languages.python.align import Splice
from gatelab.languages.python.file_diff import FileDiff
from gatelab.languages.python.nodes import Import
from gatelab.languages.python.source import Definition, Function, last_name, names_bound, statements
from gatelab.languages.python.test_files import TestFiles, is_test_name

_ACTS_UNASKED = re.compile(r"pytest_?\w+|collect_ignore\w*|__test__|(?i:set_?up|tear_?down)\w*|run|skip\w*|__\w+__")


def only_adds(file: FileDiff, head: TestFiles, changed: set[str]) -> bool:
    """`changed` has the paths of the test files that the task touched."""
    if not file.change.blob or file.path != file.change.old_path:
        return False
    known = set(re.findall(r"\w+", file.before.text))

    def is_new(name: str) -> bool:
        is_used_elsewhere = not head.is_private(file.path) and not changed.issuperset(head.holding(name))
        return name not in known and not _ACTS_UNASKED.fullmatch(name) and not is_used_elsewhere

    def adds(splice: Splice) -> bool:
        if splice.before:
            return len(splice.before) == len(splice.after) == 1 and _only_gains(splice)
        if functions := file.functions_of(splice):
            is_at_the_end = splice.owner is functions[-1] and splice.after[-1] is functions[-1].body[-1]
            is_checks = all(isinstance(node, ast.Assert) for node in splice.after)
            return is_test_name(functions[-1].name) and (is_at_the_end or is_checks)
        return all(_only_defines(node) and all(map(is_new, names_bound(node))) for node in splice.after)

    if not file.change.old_blob and head.is_private(file.path):
        return not reaches_other_files(file, head)
    return all(map(adds, file.behavioural))


def reaches_other_files(file: FileDiff, head: TestFiles) -> bool:
    """Whether the edit could alter a test that is collected from another file."""
    if not head.is_private(file.path):
        return True
    outside = (splice for splice in file.behavioural if not file.functions_of(splice))
    nodes = [inner for splice in outside for node in splice.both_sides for inner in _at_import(node)]
    return any(map(_alters_other_code, nodes))


def alters_support(file: FileDiff) -> bool:
    """Whether anything but its tests changed."""

    def is_a_test(node: ast.AST) -> bool:
        return isinstance(node, Function) and is_test_name(node.name)

    outside = (splice for splice in file.behavioural if not any(map(is_a_test, file.functions_of(splice))))
    return not all(is_a_test(node) for splice in outside for node in splice.both_sides)


def _at_import(node: ast.AST) -> list[ast.AST]:
    return [node] if isinstance(node, Definition) else list(statements(node))


def _alters_other_code(node: ast.AST) -> bool:
    if isinstance(node, Function):
        return "autouse" in (text := " ".join(map(ast.unparse, node.decorator_list))) and "scope" in text
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Call) and not re.search(r"sys\.path|importorskip|main\(", ast.unparse(node))
    targets = getattr(node, "targets", None) or [getattr(node, "target", None)]
    sets_a_part = any(isinstance(each, ast.Attribute | ast.Subscript) for each in targets)
    return sets_a_part or "pytest_plugins" in names_bound(node)


def _only_defines(node: ast.AST) -> bool:
    if isinstance(node, Function):
        return not any("autouse" in ast.unparse(each) for each in node.decorator_list)
    is_binding = isinstance(node, ast.ClassDef | Import | ast.Assign | ast.AnnAssign)
    return is_binding and not _alters_other_code(node) and "*" not in names_bound(node)


def _only_gains(splice: Splice) -> bool:
    """A table gained rows, or a test gained a parameter table's row or a label."""
    old, new = splice.before[0], splice.after[0]
    if isinstance(old, Function) and isinstance(new, Function) and splice.header_only:
        tables = [[each for each in side.decorator_list if last_name(each) != "claim"] for side in (old, new)]
        return _holds(new.args, old.args) and len(tables[0]) == len(tables[1]) and all(map(_holds, *tables[::-1]))
    return isinstance(old, ast.Assign | ast.AnnAssign) and names_bound(old) != {"pytestmark"} and _holds(new, old)


def _holds(new: object, old: object) -> bool:
    """Whether they are equal, but for elements that the outermost list or tuple gained."""
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(_holds, new, old))
    if not isinstance(old, ast.AST) or not isinstance(new, ast.AST) or type(old) is not type(new):
        return old == new
    if isinstance(old, ast.List | ast.Tuple) and isinstance(new, ast.List | ast.Tuple):
        remaining = map(ast.dump, new.elts)
        return all(ast.dump(row) in remaining for row in old.elts)
    return all(_holds(getattr(new, name, None), value) for name, value in ast.iter_fields(old))
