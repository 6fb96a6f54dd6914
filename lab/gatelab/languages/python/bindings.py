"""Which names a module binds, and what they refer to."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from gatelab.languages.python.shape import acts_at_run_time, is_type_checking_block
from gatelab.languages.python.source import Function, block_children, names_bound, parameters


class Bindings:
    def __init__(self, tree: ast.Module, module: str, is_package: bool) -> None:
        self._tree = tree
        self.module = module
        self.is_package = is_package

    def targets(self, node: ast.AST) -> dict[str, str]:
        """For an import statement: each name that it binds, and the dotted path of what it binds."""
        if isinstance(node, ast.Import):
            return {alias.asname or alias.name: alias.name for alias in node.names}
        if not isinstance(node, ast.ImportFrom):
            return {}
        package = self.module.split(".")[: None if self.is_package else -1]
        origin = [*(package[: len(package) - node.level + 1] if node.level else []), node.module or ""]
        return {alias.asname or alias.name: ".".join(filter(None, [*origin, alias.name])) for alias in node.names}

    @cached_property
    def imports(self) -> dict[str, set[str]]:
        """Those that run, in any scope."""
        found = defaultdict(set)
        pending: list[ast.AST] = [self._tree]
        while pending:
            node = pending.pop()
            for name, target in self.targets(node).items():
                found[name].add(target)
            if not is_type_checking_block(node):
                pending += block_children(node)
        return dict(found)

    @cached_property
    def defined(self) -> set[str]:
        return scope_names(self._tree)

    def resolve(self, name: str) -> set[str]:
        return self.imports.get(name) or {f"{self.module}.{name}" if name in self.defined else name}

    @cached_property
    def used(self) -> set[str]:
        """Names that are read at run time, outside annotations that nothing inspects."""
        return {name for name, _, in_annotation in self._reads if not in_annotation}

    @cached_property
    def mentioned(self) -> set[str]:
        return {node.id for node in ast.walk(self._tree) if isinstance(node, ast.Name)}

    @cached_property
    def unbound(self) -> set[str]:
        """Names that are evaluated and that no enclosing scope binds: builtins, or errors."""
        return {name for name, is_bound, _ in self._reads if not is_bound}

    @cached_property
    def _reads(self) -> set[tuple[str, bool, bool]]:
        evaluates_annotations = "__future__.annotations" not in self.imports.get("annotations", ())

        def visit(node: ast.AST, bound: set[str], in_annotation: bool) -> Iterator[tuple[str, bool, bool]]:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                yield node.id, node.id in bound, in_annotation
            if is_type_checking_block(node):
                return
            if isinstance(node, Function | ast.Lambda | ast.ClassDef):
                bound = bound | scope_names(node)
            for child in ast.iter_child_nodes(node):
                is_annotation = child in (getattr(node, "annotation", None), getattr(node, "returns", None))
                is_inert = is_annotation and not acts_at_run_time(node)
                if evaluates_annotations or not is_inert:
                    yield from visit(child, bound, in_annotation or is_inert)

        return set(visit(self._tree, self.defined, False))


def scope_names(scope: ast.Module | ast.ClassDef | Function | ast.Lambda) -> set[str]:
    names = {arg.arg for arg in parameters(scope)} if isinstance(scope, Function | ast.Lambda) else set()
    if isinstance(scope, ast.Lambda):
        return names
    return names.union(*(names_bound(node) for node in scope.body if not is_type_checking_block(node)))
