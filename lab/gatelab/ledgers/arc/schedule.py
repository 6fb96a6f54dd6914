"""The order of work: each node is designed before its children, and implemented after them."""

from collections.abc import Iterator
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush

from gatelab.git.phases import Phase, Step
from gatelab.ledgers.arc.tree import Tree


def in_file_order(tree: Tree) -> list[Step]:
    """As ARC works, which is without regard to dependencies."""

    def walk(parent: str | None) -> Iterator[Step]:
        for name in tree.children[parent]:
            yield Step(name, Phase.DESIGN)
            yield from walk(name)
            yield Step(name, Phase.IMPLEMENT)

    return list(walk(None))


def waits_for(tree: Tree, step: Step) -> list[Step]:
    if step.phase is Phase.DESIGN:
        return [Step(parent, Phase.DESIGN) for parent in tree.ancestors(step.node)[:1]]
    others = (*tree.children[step.node], *tree.prerequisites(step.node))
    return [Step(step.node, Phase.DESIGN), *(Step(other, Phase.IMPLEMENT) for other in dict.fromkeys(others))]


def waiting_for_dependencies(tree: Tree) -> list[Step]:
    """Always the first step in file order that is ready. Steps that a cycle holds up are left out."""
    steps = in_file_order(tree)
    position = {step: index for index, step in enumerate(steps)}
    sorter = TopologicalSorter({step: waits_for(tree, step) for step in steps})
    with suppress(CycleError):
        sorter.prepare()
    ready: list[int] = []
    order = []
    while sorter.is_active():
        for step in sorter.get_ready():
            heappush(ready, position[step])
        order.append(steps[heappop(ready)])
        sorter.done(order[-1])
    return order
