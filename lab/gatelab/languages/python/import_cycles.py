"""Follows the imports that always run, in order, to find one that asks a half-loaded module for a name."""

from gatelab.languages.python.codebase import Codebase
from gatelab.languages.python.source import names_bound
from gatelab.model.change import Unresolved

_DEEPEST = 200


def cycle_from(code: Codebase, entry: str) -> Unresolved | None:
    """What fails when a fresh interpreter imports this module first."""
    started: set[str] = set()
    to_come: dict[str, set[str]] = {}  # of each module that is loading, the names that it has yet to bind

    def load(name: str) -> Unresolved | None:
        if "." in name and (failure := load(name.rpartition(".")[0])):
            return failure
        if name in started or len(to_come) > _DEEPEST or (module := code.named(name)) is None:
            return None
        started.add(name)
        to_come[name] = set() if "*" in module.names.defined else set(module.names.defined)
        for node in module.source.tree.body:
            for target in module.names.targets(node).values():
                if failure := load(target):
                    return failure
                owner, _, wanted = target.rpartition(".")
                if wanted in to_come.get(owner, ()) and target not in code.paths and owner != name:
                    message = f"`{wanted}` is imported from `{owner}` before that defines it: the imports form a cycle."
                    return Unresolved(module.source.path, getattr(node, "lineno", 1), target, message)
            to_come[name] -= names_bound(node)
        del to_come[name]
        return None

    return load(entry)
