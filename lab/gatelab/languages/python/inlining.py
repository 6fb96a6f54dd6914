"""Which helpers and constants can be replaced by their definitions, and which can come or go unnoticed."""

import ast

from gatelab.languages.python.codebase import Codebase
from gatelab.languages.python.equality.proof import LOOKS_AT_FRAMES
from gatelab.languages.python.equality.scopes import Display, is_only_read
from gatelab.languages.python.nodes import strings_in
from gatelab.languages.python.shape import INERT_BASES, acts_at_run_time, has_active_decorator
from gatelab.languages.python.source import Function, dotted, last_name, names_bound, names_read, statements


def inlinable(node: ast.AST, tree: ast.Module, owner: ast.AST, is_shared: bool = False) -> bool:
    """`is_shared` says that other modules may hold it, and so could change it if it is a container."""
    name = min(names_bound(node), default="")
    if isinstance(owner, ast.ClassDef):
        classes = (other for other in statements(tree) if isinstance(other, ast.ClassDef))
        binders = [member for each in classes for member in each.body if name in names_bound(member)]
        if binders != [node] or not (name.startswith("__") or _is_self_contained(owner, tree)):
            return False
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return _is_plain_function(node, isinstance(owner, ast.ClassDef))
        case ast.Assign([ast.Name()], value) | ast.AnnAssign(ast.Name(), _, ast.expr() as value):
            if acts_at_run_time(node):
                return False
            if not isinstance(value, Display):
                return _is_immutable(value)
            members = [*value.keys, *value.values] if isinstance(value, ast.Dict) else value.elts
            return not is_shared and owner is tree and all(map(_is_immutable, members)) and is_only_read(name, [tree])
    return False


def is_private_to(path: str, module: str, node: ast.AST, owner: ast.AST, code: Codebase, is_deleted: bool) -> bool:
    """Whether no other code can tell that the definition was added or deleted."""
    name = min(names_bound(node))
    is_member, is_private = isinstance(owner, ast.ClassDef), name.startswith("_")
    if name.endswith("__") or (is_member and not is_private):
        return False
    if is_deleted and not is_private and (isinstance(node, Function) or not name.isupper()):
        return False  # callers outside the repository may know it
    own = code.at(path)
    if own is None or (is_deleted and name in strings_in(ast.walk(own.source.tree))):  # as in `__all__`
        return False
    others = set(code.paths_holding(name, with_tests=is_deleted)) - {path}
    if others and not is_member and not path.endswith("__init__.py") and not code.star_importers(module):
        others &= set(code.paths_holding(module.rpartition(".")[2], with_tests=True))
    return not others


def _is_plain_function(node: Function, is_method: bool) -> bool:
    nodes = list(ast.walk(node))
    names = names_read(nodes)
    allowed = {"staticmethod", "classmethod"} if is_method else set()
    # Outside its class, `self.__name` is another attribute.
    attributes = {part.attr for part in nodes if isinstance(part, ast.Attribute)}
    is_mangled = not is_method and any(name.startswith("__") and not name.endswith("__") for name in names | attributes)
    is_aware = not names.isdisjoint({*LOOKS_AT_FRAMES, "stacklevel", "warn"})
    return {*map(dotted, node.decorator_list)} <= allowed and not is_mangled and not is_aware


def _is_self_contained(node: ast.ClassDef, tree: ast.Module) -> bool:
    """No base class from elsewhere could have a member of the same name, or look for one."""
    classes = {
        other.name: other for other in tree.body if isinstance(other, ast.ClassDef) and other.lineno < node.lineno
    }
    is_plain = not node.keywords and (
        not has_active_decorator(node) or {*map(last_name, node.decorator_list)} == {"dataclass"}
    )
    return is_plain and all(
        _is_self_contained(classes[name], tree) if name in classes else name in INERT_BASES
        for name in map(last_name, node.bases)
    )


def _is_immutable(node: ast.expr | None) -> bool:
    match node:
        case ast.Tuple(members):
            return all(map(_is_immutable, members))
        case ast.BinOp(
            ast.Constant(int()) | ast.BinOp() as left, ast.Add() | ast.Sub() | ast.Mult(), ast.Constant(int())
        ):
            return _is_immutable(left)
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float())):
            return True
    return isinstance(node, ast.Constant)
