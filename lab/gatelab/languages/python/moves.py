"""Follows renamed files, and definitions that moved from one file to another."""

import ast
from collections.abc import Iterable

from gatelab.languages.python.file_diff import FileDiff
from gatelab.languages.python.namespace import Namespace
from gatelab.languages.python.shape import has_active_decorator, shape
from gatelab.languages.python.source import Definition, dotted, names_bound, statements


class Moves:
    def __init__(self, files: list[FileDiff]) -> None:
        self._modules = {
            file.old_names.module: file.names.module for file in files if file.old_names.module != file.names.module
        }
        self._definitions: dict[str, str] = {}
        self._transplant(files)

    def relocate(self, target: str) -> str:
        """Where the thing that base knew by this dotted path is at head."""
        for old, new in (*self._definitions.items(), *self._modules.items()):
            if target == old or target.startswith(f"{old}."):
                return new + target.removeprefix(old)
        return target

    def follow(self, file: FileDiff) -> bool:
        """Make base's code refer to moved things as head's does. Returns whether anything changed."""
        if not self._modules and not self._definitions:
            return False
        follower = _Follower(self, file.old_names, file.names)
        follower.visit(file.before.tree)
        return follower.changed

    def _transplant(self, files: list[FileDiff]) -> None:
        """Put a moved definition into base's copy of its new file, so that only edits to it are hunks."""
        added = {
            name: (file, node)
            for file in files
            for name, node in _movable(file.after.tree.body).items()
            if name not in _movable(file.before.tree.body)
        }
        candidates = [
            (name, file, node, *added[name])
            for file in files
            for name, node in _movable(file.before.tree.body).items()
            if name in added and name not in _movable(file.after.tree.body)
        ]
        while True:  # a definition may rely on another that moved with it
            self._definitions = {
                f"{origin.old_names.module}.{name}": f"{home.names.module}.{name}"
                for name, origin, _, home, _ in candidates
            }
            sound = [move for move in candidates if self._means_the_same(*move[1:])]
            if len(sound) == len(candidates):
                break
            candidates = sound
        for _, origin, old, home, new in sorted(candidates, key=lambda move: move[4].lineno):
            for name in origin.old_names.mentioned & _free_names(old):  # its imports go with it
                if targets := origin.old_names.imports.get(name):
                    home.old_names.imports.setdefault(name, targets)
                elif name in origin.old_names.defined and name in home.names.imports:
                    home.old_names.imports.setdefault(name, origin.old_names.resolve(name))
            origin.before.tree.body.remove(old)
            home.before.tree.body.append(old)
            home.arrivals.append(new)
            home.brought |= dict.fromkeys(statements(old), origin.before)

    def _means_the_same(self, origin: FileDiff, old: ast.stmt, home: FileDiff, new: ast.stmt) -> bool:
        if type(old) is not type(new) or has_active_decorator(old) != has_active_decorator(new):
            return False
        if any(isinstance(node, ast.Global) for node in ast.walk(old)):
            return False
        if not isinstance(old, Definition) and shape(old) != shape(new):
            return False
        shared = _free_names(old) & _free_names(new)
        return not shared & {"__name__", "__file__"} and all(
            {*map(self.relocate, origin.old_names.resolve(name))} == home.names.resolve(name) for name in shared
        )


def _free_names(node: ast.stmt) -> set[str]:
    return Namespace(ast.Module([node], []), "", is_package=False).unbound


def _movable(body: Iterable[ast.stmt]) -> dict[str, ast.stmt]:
    nodes = (n for n in body if isinstance(n, Definition | ast.Assign | ast.AnnAssign))
    return {name: node for node in nodes for name in names_bound(node) if not name.endswith("__")}


class _Follower(ast.NodeTransformer):
    def __init__(self, moves: Moves, old: Namespace, new: Namespace) -> None:
        self._moves = moves
        self._old = old
        self._spellings = {target: name for name, targets in new.imports.items() for target in targets}
        self.changed = False

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        if isinstance(node.value, str) and "." in node.value:  # as in `mock.patch("shop.cart.total")`
            moved = self._moves.relocate(node.value)
            self.changed |= moved != node.value
            node.value = moved
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        path = dotted(node)
        if ast.unparse(node) != path:
            return self.generic_visit(node)
        for name, targets in self._old.imports.items():
            if path.startswith(f"{name}.") and len(targets) == 1:
                old_target = next(iter(targets)) + path.removeprefix(name)
                target = self._moves.relocate(old_target)
                for prefix, spelling in self._spellings.items():
                    if target != old_target and target.startswith(f"{prefix}."):
                        self.changed = True
                        moved = ast.parse(spelling + target.removeprefix(prefix), mode="eval").body
                        return ast.copy_location(moved, node)
        return node
