"""Functions that only got a new name. Unlike a private rename, that can break callers outside the repository."""

import ast
from collections.abc import Hashable

from gatelab.languages.python.align import Splice
from gatelab.languages.python.shape import content_of, shape
from gatelab.languages.python.source import Function
from gatelab.languages.task_diff import TaskDiff


class PublicRenames:
    def __init__(self, diff: TaskDiff) -> None:
        self._new_names: dict[str, str] = {}
        self._gone: set[ast.AST] = set()
        for file in diff.sources:
            whole = [splice for splice in file.behavioural if not splice.header_only]
            added = {content_of(n): n.name for splice in whole for n in splice.after if isinstance(n, Function)}
            for old in (node for splice in whole for node in splice.before if isinstance(node, Function)):
                if added.get(content_of(old), old.name) != old.name:
                    self._new_names[old.name] = added[content_of(old)]
                    self._gone.add(old)

    def explain(self, splice: Splice, before: ast.AST | None, after: ast.AST | None) -> bool:
        """Whether this is the old definition's removal, or a statement in which only such names changed."""
        if not self._gone:
            return False
        if before and after:
            old, new = shape(before, header_only=True), shape(after, header_only=True)
            return old != new and self._renamed(old) == new
        return not splice.after and self._gone.issuperset(splice.before)

    def _renamed(self, form: Hashable) -> Hashable:
        if not isinstance(form, tuple):
            return form
        parts = tuple(map(self._renamed, form))
        if parts[:1] in (("Name",), ("Attribute",)):
            name = str(parts[-1]).strip("'")
            return *parts[:-1], repr(self._new_names.get(name, name))
        return parts
