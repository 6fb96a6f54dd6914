"""What is wrong with the way that the tree was built, going by the store and the phase commits."""

from collections.abc import Iterator, Sequence

from gatelab.git.phases import Phase, Step
from gatelab.ledgers.arc.schedule import in_file_order, waits_for
from gatelab.ledgers.arc.store import FAILED, FINISHED, SUCCEEDED, ArcStore
from gatelab.ledgers.arc.tree import Tree
from gatelab.model.validation import Problem, Standing
from gatelab.model.wording import plural


def failed_nodes(tree: Tree, store: ArcStore) -> Iterator[Problem]:
    return (_about(tree, name, "is FAILED") for name in tree.nodes if store.state(name) == FAILED)


def passed_with_no_result(tree: Tree, store: ArcStore) -> Iterator[Problem]:
    for name in filter(tree.is_leaf, _succeeded(tree, store)):
        tests, state = store.tests_of[name], store.state(name)
        if not tests:
            yield _about(tree, name, f"is {state} with no test")
        elif not store.keeps_results:
            yield _about(
                tree, name, f"is {state}, and this version of the store keeps no results", Standing.UNAVAILABLE
            )
        else:
            for result, what in ((None, "no result"), (False, "a failure")):
                if ids := [test.id for test in tests if test.passed is result]:
                    share = f"{len(ids)} of {plural(len(tests), 'test')}"
                    yield _about(tree, name, f"is {state} with {what} for {share}: {', '.join(ids)}")


def passed_over_failed_dependencies(tree: Tree, store: ArcStore) -> Iterator[Problem]:
    for name in _succeeded(tree, store):
        for other in tree.prerequisites(name):
            if failed := _failed_within(tree, store, other):
                cause = "is FAILED" if other in failed else f"holds the FAILED {', '.join(failed)}"
                yield _about(tree, name, f"is {store.state(name)}, but its dependency {other} {cause}")


def passed_over_failed_children(tree: Tree, store: ArcStore) -> Iterator[Problem]:
    for name in _succeeded(tree, store):
        if failed := _failed_within(tree, store, name):
            yield _about(tree, name, f"is {store.state(name)} above the FAILED {', '.join(failed)}")


def built_out_of_order(tree: Tree, store: ArcStore | None, built: Sequence[tuple[str, Step]]) -> Iterator[Problem]:
    """A phase that changes no file has no commit, so a missing commit alone shows nothing."""
    first_tried = {Step(step.node, step.phase): index for index, (_, step) in reversed([*enumerate(built)])}
    last_done = {step: index for index, (_, step) in enumerate(built) if not step.has_failed}
    position = {step: index for index, step in enumerate(in_file_order(tree))}
    for step, needed in ((each, other) for each in position for other in waits_for(tree, each)):
        why = ""
        if step in last_done and needed in first_tried:
            if (own := last_done[step]) < (other := first_tried[needed]):
                why = f"{step} at {built[own][0][:7]} came before {needed} at {built[other][0][:7]}"
        elif store and needed.phase is Phase.IMPLEMENT:
            why = _order_in_store(store, step.node, needed.node, position[step] < position[needed])
        if why:
            yield _about(tree, step.node, f"was built out of order: {why}")


def _order_in_store(store: ArcStore, name: str, needed: str, is_listed_first: bool) -> str:
    was_added_since = store.tree.nodes and needed not in store.tree.nodes
    if store.state(name) not in SUCCEEDED or was_added_since:
        return ""
    if store.state(needed) not in FINISHED:
        return f"it is {store.state(name)} while {needed} is {store.state(needed)}"
    # A resumed run rewrites the times, so they count only where the file's order says the same.
    own, other = store.updated_at[name], store.updated_at[needed]
    return f"it was finished at {own}, and {needed} only at {other}" if is_listed_first and own and own < other else ""


def _succeeded(tree: Tree, store: ArcStore) -> list[str]:
    return [name for name in tree.nodes if store.state(name) in SUCCEEDED]


def _failed_within(tree: Tree, store: ArcStore, name: str) -> list[str]:
    return [other for other in tree.subtree(name) if store.state(other) == FAILED]


def _about(tree: Tree, name: str, what: str, standing: Standing = Standing.FAILED) -> Problem:
    return Problem(f"{name} {what}.", tree.path, tree.nodes[name].line, standing)
