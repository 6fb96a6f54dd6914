"""What other modules can import from a module."""

import ast

from gatelab.languages.python.codebase import Codebase, Module
from gatelab.languages.python.source import dotted, names_bound, statements

_MAKES_NAMES = {"globals", "exec"}


def names_in(code: Codebase, module: Module, seen: frozenset[str] = frozenset()) -> set[str] | None:
    """Every name that it may define, under any condition. None where only running it would tell."""
    tree, starred = module.source.tree, starred_into(code, module, seen)
    names = set[str]().union(*map(names_bound, tree.body))
    if starred is None or "__getattr__" in names or makes_names(module):
        return None
    declared = {name for node in statements(tree) if isinstance(node, ast.Global) for name in node.names}
    return names | declared | starred


def makes_names(module: Module) -> bool:
    text = module.source.text
    return bool(_MAKES_NAMES & module.names.mentioned) or "sys.modules[" in text or "global_enum" in text


def starred_into(code: Codebase, module: Module, seen: frozenset[str] = frozenset()) -> set[str] | None:
    """The names that its star imports bring."""
    names: set[str] = set()
    for origin in {target.removesuffix(".*") for target in module.names.imports.get("*", ())} - seen:
        other = code.named(origin)
        if other is None or (more := starred_from(code, other, seen | {module.names.module})) is None:
            return None
        names |= more
    return names


def starred_from(code: Codebase, module: Module, seen: frozenset[str] = frozenset()) -> set[str] | None:
    if "__all__" in module.names.defined:
        entries = export_list(module.source.tree)
        return None if entries is None else set(entries)
    names = names_in(code, module, seen)
    return None if names is None else {name for name in names if not name.startswith("_")}


def export_list(tree: ast.Module) -> dict[str, int] | None:
    """Each entry of `__all__` with its line. None if it is computed."""
    entries = {}
    for node in (node for node in statements(tree) if not hasattr(node, "body")):
        if "__all__" in names_bound(node) or (isinstance(node, ast.Expr) and dotted(node.value).startswith("__all__.")):
            value = getattr(node, "value", None)
            if not isinstance(value, ast.List | ast.Tuple):
                return None
            for entry in value.elts:
                if not isinstance(entry, ast.Constant):
                    return None
                entries[str(entry.value)] = entry.lineno
    return entries


def changes_a_star_import(base: Codebase, head: Codebase, old_path: str, path: str) -> bool:
    """Whether an edit of `__all__` takes a name from a module that imports `*`, or overwrites one of its own."""
    old, new = base.at(old_path), head.at(path)
    if not (old and new and (importers := head.star_importers(new.names.module))):
        return False
    was, now = starred_from(base, old), starred_from(head, new)
    if was is None or now is None:
        return True
    lost = (was - now) & new.names.defined
    if "__all__" not in old.names.defined:  # its own imports went along, and few importers use those
        lost -= new.names.imports.keys() - {name for module in importers for name in module.names.unbound}
    return bool(lost) or any((now - was) & module.names.defined for module in importers)
