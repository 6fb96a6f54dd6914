"""Where the store disagrees with the tree, with itself, or with the files."""

from collections.abc import Container, Iterator

from gatelab.ledgers.arc.project import ArcProject
from gatelab.ledgers.arc.store import INTERFACE_KINDS, ArcStore
from gatelab.ledgers.arc.tree import Node, Tree
from gatelab.model.validation import Problem, Standing


def unknown_interface_kinds(store: ArcStore) -> Iterator[Problem]:
    for each in store.interfaces.values():
        if each.kind not in INTERFACE_KINDS:
            message = f"Interface {each.id} has the type {each.kind!r}; expected one of {', '.join(INTERFACE_KINDS)}."
            yield Problem(message, store.file_of("interfaces"))


def disagreements(tree: Tree, store: ArcStore) -> Iterator[Problem]:
    """People edit the YAML after ARC has run, and ARC does not notice changed text."""
    stored = store.tree.nodes
    if not stored:
        yield Problem(
            "The store has no copy of the tree.", store.file_of("requirements"), standing=Standing.UNAVAILABLE
        )
        return
    # The oldest versions have no column for these.
    absent = {part for part in ("name", "scenarios") if not any(_parts(node)[part] for node in stored.values())}
    left_out = absent if store.is_database else set()
    for name, node in tree.nodes.items():
        if name not in stored:
            yield Problem(f"{name} is in the tree and not in the store.", tree.path, node.line)
            continue
        now, then = _parts(node), _parts(stored[name])
        if changed := [part for part in now if now[part] != then[part] and part not in left_out]:
            yield Problem(f"{name} differs from the store's copy in its {', '.join(changed)}.", tree.path, node.line)
    for name in stored:
        if name not in tree.nodes:
            yield Problem(f"{name} is in the store and not in the tree.", store.file_of("requirements"))


def dangling_references(project: ArcProject, store: ArcStore) -> Iterator[Problem]:
    nodes = {*project.tree.nodes, *store.tree.nodes}
    references = [
        *(("tests", f"Test {test.id}", "node", test.node) for test in store.tests),
        *(("tests", f"Test {test.id}", "interface", name) for test in store.tests for name in test.interfaces),
        *(("interfaces", f"Interface {i.id}", "node", name) for i in store.interfaces.values() for name in i.nodes),
        *(("call_edges", f"The call {' -> '.join(call)}", "interface", name) for call in store.calls for name in call),
    ]
    for table, subject, kind, name in references:
        if name not in (nodes if kind == "node" else store.interfaces):
            yield Problem(f"{subject} names the unknown {kind} {name!r}.", store.file_of(table))


def missing_files(project: ArcProject, store: ArcStore, files: Container[str]) -> Iterator[Problem]:
    rows = [
        *(("tests", f"Test {test.id}", test.path) for test in store.tests),
        *(("interfaces", f"Interface {each.id}", each.path) for each in store.interfaces.values() if each.path),
    ]
    for table, subject, path in rows:
        located = project.locate(path)
        if located is None or located not in files:
            cause = f"{path}, which {'is not in the repository' if located else 'is outside the project'}"
            yield Problem(f"{subject} names {cause if path else 'no file'}.", store.file_of(table))


def _parts(node: Node) -> dict[str, object]:
    return {
        "name": node.name.split(),
        "description": node.description.split(),
        "parent": node.parent,
        "dependencies": set(node.dependencies),
        "scenarios": [" ".join((each.name, *each.steps)).split() for each in node.scenarios],
    }
