"""Defects of the requirement tree itself. ARC loads a tree with any of them."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from gatelab.ledgers.arc.tree import Tree
from gatelab.model.validation import Problem

_MAX_CYCLES = 20


def missing_ids(tree: Tree) -> Iterator[Problem]:
    for line in tree.lines_without_id:
        yield Problem("This entry has no `id`, so ARC leaves it out with all below it.", tree.path, line)


def duplicates(tree: Tree) -> Iterator[Problem]:
    scenario_lines: dict[str, int] = {}
    for node in tree.listed:
        if (first := tree.nodes[node.id]) is not node:
            yield Problem(f"Duplicate id {node.id}: it is also at line {first.line}.", tree.path, node.line)
        for scenario in node.scenarios:
            if scenario.id in scenario_lines:
                message = f"Duplicate scenario id {scenario.id}: it is also at line {scenario_lines[scenario.id]}."
                yield Problem(message, tree.path, scenario.line)
            elif scenario.id:
                scenario_lines[scenario.id] = scenario.line


def unknown_dependencies(tree: Tree) -> Iterator[Problem]:
    for node in tree.listed:
        for other in node.dependencies:
            if other not in tree.nodes:
                yield Problem(f"{node.id} depends on {other}, which is not in the tree.", tree.path, node.line)


def cycles(tree: Tree) -> Iterator[Problem]:
    """A parent waits for its children, so a cycle may run through one."""
    waits = {name: {*tree.children[name], *tree.prerequisites(name)} for name in tree.nodes}
    for node in tree.nodes.values():
        waits[node.id] |= {node.id}.intersection(node.dependencies)
    for _ in range(_MAX_CYCLES):
        try:
            TopologicalSorter({name: sorted(others) for name, others in waits.items()}).prepare()
            return
        except CycleError as error:
            cycle = error.args[1][::-1]
        links = list(pairwise(cycle))
        verbs = ("contains" if tree.nodes[to].parent == name else "depends on" for name, to in links)
        route = ", which ".join(f"{verb} {to}" for verb, to in zip(verbs, cycle[1:], strict=True))
        yield Problem(f"Cycle: {cycle[0]} {route}.", tree.path, tree.nodes[cycle[0]].line)
        for name, to in links:
            waits[name].discard(to)
