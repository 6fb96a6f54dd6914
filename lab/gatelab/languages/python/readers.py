"""Asks the whole project who reads a changed hint, docstring or type alias while the program runs."""

import ast
import builtins
from collections.abc import Iterator
from functools import cached_property

from gatelab.languages.python.codebase import Codebase, Module
from gatelab.languages.python.namespace import Namespace
from gatelab.languages.python.nodes import names_used
from gatelab.languages.python.shape import (
    READS_ANNOTATIONS,
    acts_at_run_time,
    annotation_of,
    carries_metadata,
    has_active_decorator,
    is_type_checking_block,
    mark_live,
    mark_only_a_hint,
)
from gatelab.languages.python.source import Definition, Function, SourceFile, dotted, last_name, names_bound, parameters

# Libraries that act on the hints of a plain function that they are handed.
_HINT_READERS = (
    *("fastapi", "typer", "pydantic", "litestar", "ninja", "strawberry", "msgspec", "cattrs", "beartype"),
    *("typeguard", "injector", "dishka", "cyclopts", "tyro", "mcp", "fastmcp", "langchain_core", "singledispatch"),
)
_TYPE_MODULES = ("typing.", "typing_extensions.", "collections.")
_TYPES = {"int", "float", "complex", "str", "bytes", "bool", "list", "tuple", "dict", "set", "frozenset", "type"}


class Readers:
    def __init__(self, base: Codebase, head: Codebase) -> None:
        self._base, self._head = base, head

    def mark(self, before: SourceFile, after: SourceFile, old_names: Namespace, names: Namespace) -> None:
        """Marks both sides alike, so that only an edit makes them differ."""
        olds = {before.symbol(node): node for node in before.parents if isinstance(node, Definition)}
        for new in (node for node in after.parents if isinstance(node, Definition)):
            if old := olds.get(after.symbol(new)):
                self._mark_definition(old, new, after)
        self._mark_aliases([(before.tree, old_names, self._base), (after.tree, names, self._head)])

    def _mark_definition(self, old: Definition, new: Definition, source: SourceFile) -> None:
        if ast.get_docstring(old) != ast.get_docstring(new) and self._is_docstring_read(new):
            mark_live(side.body[0] for side in (old, new) if ast.get_docstring(side) is not None)
        if isinstance(old, Function) and isinstance(new, Function) and (changed := _changed_hints(old, new)):
            owner = source.parents[new]
            is_entry = isinstance(owner, ast.ClassDef) and new.name in ("__init__", "__call__")
            name = owner.name if isinstance(owner, ast.ClassDef) and is_entry else new.name
            if name in self._inspected or not self._aliases_with_metadata.isdisjoint(changed):
                mark_live([old, new, *parameters(old), *parameters(new)])

    def _is_docstring_read(self, node: Definition) -> bool:
        for module in self._head.holding("__doc__", "getdoc"):
            subjects = set(_docstring_subjects(module))
            if node.name in subjects:
                return True
            # A registry or a decorator reads the docstring of whatever it is given.
            if subjects - module.names.defined - {"self", "cls"}:
                decorators = {last_name(each) for each in node.decorator_list} if has_active_decorator(node) else set()
                readers = {n.name for n in module.source.parents if isinstance(n, Function) and _reads_a_docstring(n)}
                if decorators & readers or node.name in _handed_over(module):
                    return True
        return False

    @cached_property
    def _inspected(self) -> set[str]:
        modules = self._head.holding(*_HINT_READERS, *(word.lstrip(".") for word in READS_ANNOTATIONS))
        return {name for module in modules if _reads_hints(module) for name in _handed_over(module)}

    @cached_property
    def _aliases_with_metadata(self) -> set[str]:
        modules = [module for side in (self._base, self._head) for module in side.holding("Annotated")]
        values = ((node, getattr(node, "value", None)) for module in modules for node in module.source.tree.body)
        found = (node for node, value in values if value and "Annotated" in names_used(value))
        return {name for node in found for name in names_bound(node)}

    def _mark_aliases(self, sides: list[tuple[ast.Module, Namespace, Codebase]]) -> None:
        aliases = [(node, code) for tree, names, code in sides for node in tree.body if _is_alias(node, names)]
        running = [node for tree, _, _ in sides for node in tree.body if not is_type_checking_block(node)]
        for name in {name for node, _ in aliases for name in names_bound(node)}:
            binders = [node for node in running if name in names_bound(node)]
            versions = [(node, code) for node, code in aliases if node in binders]
            is_edited = len(versions) == 1 or len({ast.dump(node) for node in binders}) > 1
            if is_edited and len(versions) == len(binders) and all(_is_only_a_hint(name, c) for _, c in versions):
                mark_only_a_hint(binders)


def _changed_hints(old: Function, new: Function) -> set[str]:
    """The names in the hints that differ."""
    was, now = _hints_of(old), _hints_of(new)
    hints = [(was | now)[key] for key in was.keys() ^ now.keys()]
    return {name for hint in hints for name in names_used(hint) or {ast.unparse(hint).strip("'")}}


def _hints_of(function: Function) -> dict[tuple[str, str], ast.expr]:
    parts = (function, *parameters(function))
    return {(getattr(part, "arg", ""), ast.dump(hint)): hint for part in parts if (hint := annotation_of(part))}


def _reads_hints(module: Module) -> bool:
    imported = {part for targets in module.names.imports.values() for path in targets for part in path.split(".")}
    return not imported.isdisjoint(_HINT_READERS) or any(word in module.source.text for word in READS_ANNOTATIONS)


def _handed_over(module: Module) -> set[str]:
    """What the module passes to a call or lists in a table, other than to a builtin."""
    values: list[ast.expr] = []
    for node in ast.walk(module.source.tree):
        if isinstance(node, ast.Call) and not hasattr(builtins, dotted(node)):
            values += [*node.args, *(keyword.value for keyword in node.keywords)]
        elif isinstance(node, ast.List | ast.Dict):
            values += node.elts if isinstance(node, ast.List) else node.values
        elif isinstance(node, ast.Attribute) and node.attr == "__annotations__":
            values.append(node.value)
    known = module.names.defined
    named = (value for value in values if isinstance(value, ast.Name | ast.Attribute))
    return {last_name(value) for value in named if dotted(value).partition(".")[0] in {*known, "self"}}


def _docstring_subjects(module: Module) -> Iterator[str]:
    """Whose docstrings it reads. Copying one to a wrapper is not reading it."""
    for statement in module.source.parents:
        if not hasattr(statement, "body") and "__doc__" not in names_bound(statement):
            for node in ast.walk(statement):
                match node:
                    case ast.Attribute(subject, "__doc__", ast.Load()):
                        yield last_name(subject)
                    case ast.Call(args=[subject]) if last_name(node) == "getdoc":
                        yield last_name(subject)


def _reads_a_docstring(function: Function) -> bool:
    return not names_used(function).isdisjoint(("__doc__", "getdoc"))


def _is_alias(node: ast.AST, names: Namespace) -> bool:
    def is_type(part: ast.AST) -> bool:
        match part:
            case ast.BinOp(left, ast.BitOr(), right):
                return is_type(left) or is_type(right)
            case ast.Constant(None):
                return True
            case ast.Subscript() | ast.Name() | ast.Attribute():
                root, _, rest = dotted(part).partition(".")
                paths = (f"{target}.{rest}" for target in names.imports.get(root, ()))
                return dotted(part) in _TYPES or any(path.startswith(_TYPE_MODULES) for path in paths)
        return False

    match node:
        case ast.AnnAssign(ast.Name(), hint, ast.expr() as value) if last_name(hint) == "TypeAlias":
            return not carries_metadata(value)
        case ast.Assign([ast.Name()], ast.Subscript() | ast.BinOp() as value):
            return is_type(value) and not carries_metadata(value)
    return type(node).__name__ == "TypeAlias" and not carries_metadata(node)


def _is_only_a_hint(name: str, code: Codebase, seen: frozenset[str] = frozenset()) -> bool:
    def is_evaluated(node: ast.AST, module: Module) -> bool:
        if isinstance(node, ast.Name | ast.Attribute) and last_name(node) == name:
            return isinstance(node.ctx, ast.Load)
        if isinstance(node, ast.alias):
            return node.name == name and node.asname not in (None, name)
        if is_type_checking_block(node):
            return False
        if _is_alias(node, module.names) and name in names_used(node):
            return not all(_is_only_a_hint(other, code, seen | {name}) for other in names_bound(node) - seen)
        hint = annotation_of(node)
        if hint and acts_at_run_time(node) and name in ast.unparse(hint):
            return True
        return any(is_evaluated(child, module) for child in ast.iter_child_nodes(node) if child is not hint)

    return not any(is_evaluated(module.source.tree, module) for module in code.holding(name))
