"""Which names a module binds, and what they refer to."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from gatelab.languages.python.nodes import parameter_names
from gatelab.languages.python.shape import acts_at_run_time, annotation_of, is_type_checking_block
from gatelab.languages.python.source import Function, block_children, names_bound, statements


class Namespace:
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
        """The dotted paths that a global name may stand for."""
        if name in self.imports or name in self.defined:
            return self.imports.get(name) or {f"{self.module}.{name}"}
        return {f"builtins.{name}", *(star.removesuffix("*") + name for star in self.imports.get("*", ()))}

    def lines_reading(self, name: str) -> list[int]:
        return [node.lineno for node, _, _ in self._reads if node.id == name]

    @cached_property
    def evaluated(self) -> set[str]:
        """Those of the unbound names that Python itself looks up, whatever a library does with hints."""
        hints = (annotation_of(node) for node in ast.walk(self._tree)) if self._postpones_hints else ()
        postponed = {node for hint in hints if hint for node in ast.walk(hint)}
        return {node.id for node, is_bound, _ in self._reads if not is_bound and node not in postponed}

    @property
    def _postpones_hints(self) -> bool:
        return "__future__.annotations" in self.imports.get("annotations", ())

    @cached_property
    def used(self) -> set[str]:
        """Names that are read at run time, outside annotations that nothing inspects."""
        return {node.id for node, _, in_annotation in self._reads if not in_annotation}

    @cached_property
    def mentioned(self) -> set[str]:
        return {node.id for node in ast.walk(self._tree) if isinstance(node, ast.Name)}

    @cached_property
    def unbound(self) -> set[str]:
        """Names that are evaluated and that no enclosing scope binds: builtins, or errors."""
        return {node.id for node, is_bound, _ in self._reads if not is_bound}

    @cached_property
    def _reads(self) -> list[tuple[ast.Name, bool, bool]]:
        functions = (node for node in statements(self._tree) if isinstance(node, Function))
        local_hints = {
            node for function in functions for node in statements(function) if isinstance(node, ast.AnnAssign)
        }

        def visit(node: ast.AST, bound: set[str], in_annotation: bool) -> Iterator[tuple[ast.Name, bool, bool]]:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                yield node, node.id in bound, in_annotation
            if is_type_checking_block(node):
                return
            if isinstance(node, Function | ast.Lambda | ast.ClassDef):
                bound = bound | scope_names(node)
            for child in ast.iter_child_nodes(node):
                is_annotation = child is annotation_of(node)
                is_inert = is_annotation and not acts_at_run_time(node)
                if not is_annotation or (node not in local_hints and not (is_inert and self._postpones_hints)):
                    yield from visit(child, bound, in_annotation or is_inert)

        return list(visit(self._tree, self.defined, False))


def scope_names(scope: ast.Module | ast.ClassDef | Function | ast.Lambda) -> set[str]:
    names = set(parameter_names(scope)) if isinstance(scope, Function | ast.Lambda) else set()
    if isinstance(scope, ast.Lambda):
        return names
    return names.union(*(names_bound(node) for node in scope.body if not is_type_checking_block(node)))
