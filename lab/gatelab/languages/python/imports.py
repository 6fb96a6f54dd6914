"""Decides whether a change to a file's imports changes behaviour."""

import ast
import sys
from collections.abc import Callable

from gatelab.languages.python.align import Splice
from gatelab.languages.python.namespace import Namespace
from gatelab.languages.python.shape import acts_at_run_time
from gatelab.model.change import Harmless

_TYPING_MODULES = {"typing_extensions", "_typeshed"}


def classify_import(
    splice: Splice, tree: ast.Module, old: Namespace, new: Namespace, relocate: Callable[[str], str]
) -> Harmless | None:
    """Reordering, deferring and tidying are harmless. So is an import that only serves other changes."""
    names = {name for node in splice.before for name in old.targets(node)}
    names |= {name for node in splice.after for name in new.targets(node)}
    harmless = Harmless.IMPORT
    for name in names:
        was, now = old.imports.get(name, set()), new.imports.get(name, set())
        root = name.partition(".")[0]
        if root in new.unbound and root not in old.unbound and was:
            return None
        if was == now and (root in old.unbound) == (root in new.unbound):
            continue
        here = {f"{new.module}.{name}"}
        if ({*map(relocate, was)} if was else {relocate(f"{old.module}.{name}")}) == (now or here):
            harmless = Harmless.MOVE
        elif "__future__.annotations" in was | now:
            if any(map(acts_at_run_time, ast.walk(tree))):
                return None
        elif not _is_incidental(root, was, now, old, new):
            return None
    return harmless


def _is_incidental(name: str, was: set[str], now: set[str], old: Namespace, new: Namespace) -> bool:
    if name == "*" or (name in old.used and name in new.used and not _shares_root(name, was, now, old, new)):
        return False  # the same code now means something else
    # An import that nothing in the file reads is there to be exported, or for its side effects.
    return all(
        not targets
        or name in side.mentioned
        or all(target.partition(".")[0] in sys.stdlib_module_names | _TYPING_MODULES for target in targets)
        for targets, side in ((was, old), (now, new))
    )


def _shares_root(name: str, was: set[str], now: set[str], old: Namespace, new: Namespace) -> bool:
    """As with `import os.path` beside `import os`, or a local that has the import's name."""
    return not (was and now) and all(
        name not in side.unbound and all(target.partition(".")[0] == name for target in side.imports.get(name, ()))
        for side in (old, new)
    )
