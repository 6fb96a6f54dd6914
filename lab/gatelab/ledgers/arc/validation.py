"""Every check of one ARC project."""

from collections.abc import Container, Iterable, Sequence

from gatelab.git.phases import Step
from gatelab.ledgers.arc import build_checks, graph_checks, store_checks
from gatelab.ledgers.arc.project import ArcProject
from gatelab.ledgers.arc.schedule import in_file_order, waiting_for_dependencies
from gatelab.model.validation import Problem, Standing, Validation, Validator


def validate_project(project: ArcProject, built: Sequence[tuple[str, Step]], files: Container[str]) -> Validation:
    tree, store = project.tree, project.store
    built = [(commit, step) for commit, step in built if step.node in tree.nodes]
    arcs: dict[str, Iterable[Problem]] = {}
    ours: dict[str, Iterable[Problem]] = {
        "missing-ids": graph_checks.missing_ids(tree),
        "duplicates": graph_checks.duplicates(tree),
        "unknown-dependencies": graph_checks.unknown_dependencies(tree),
        "cycles": graph_checks.cycles(tree),
    }
    if store or built:
        ours["built-out-of-order"] = build_checks.built_out_of_order(tree, store, built)
    if store and store.states:
        arcs["failed-nodes"] = build_checks.failed_nodes(tree, store)
        ours["passed-with-no-result"] = build_checks.passed_with_no_result(tree, store)
        ours["passed-over-failed-dependency"] = build_checks.passed_over_failed_dependencies(tree, store)
        ours["passed-over-failed-child"] = build_checks.passed_over_failed_children(tree, store)
    elif built or (store and (store.tests or store.interfaces)):
        cause = (
            "their store holds no states" if store else "their store is not here; a SQLite one is usually git-ignored"
        )
        place = store.file_of("node_states") if store else f"{project.folder}.arc"
        ours["node-states"] = [Problem(f"Nodes were built, but {cause}.", place, standing=Standing.UNAVAILABLE)]
    if store:
        arcs["interface-types"] = store_checks.unknown_interface_kinds(store)
        ours["tree-and-store"] = store_checks.disagreements(tree, store)
        ours["store-references"] = store_checks.dangling_references(project, store)
        ours["store-files"] = store_checks.missing_files(project, store, files)
    counts = {
        "nodes": len(tree.nodes),
        "leaves": sum(map(tree.is_leaf, tree.nodes)),
        "scenarios": sum(len(node.scenarios) for node in tree.nodes.values()),
        "interfaces": len(store.interfaces) if store else 0,
        "tests": len(store.tests) if store else 0,
        "calls": len(store.calls) if store else 0,
        "phaseCommits": len(built),
    }
    validators = (
        *(Validator.of(name, "arc", list(problems)) for name, problems in arcs.items()),
        *(Validator.of(name, "gatelab", list(problems)) for name, problems in ours.items()),
    )
    orders = {"fileOrder": in_file_order(tree), "waitingForDependencies": waiting_for_dependencies(tree)}
    return Validation(
        "arc", tree.path, counts, validators, {name: (*map(str, steps),) for name, steps in orders.items()}
    )
