"""The requirement tree joined to its interfaces, tests, calls and commits, as `trace` and the report show it."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from msgspec import Struct, structs

from gatelab.git.phases import Phase, Step
from gatelab.ledgers.arc.project import ArcProject
from gatelab.ledgers.arc.store import INTERFACE_KINDS, Interface, StoredTest
from gatelab.ledgers.arc.tree import NodeScenario
from gatelab.model.outcomes import Verdict
from gatelab.model.validation import Validation
from gatelab.model.wording import plural


class PhaseCommit(Struct, frozen=True):
    commit: str
    phase: Phase
    failed: bool
    verdict: Verdict | None  # of its task, once replayed

    def __str__(self) -> str:
        step = f"{self.commit[:7]} {self.phase}{'-failed' if self.failed else ''}"
        return f"{step} ({self.verdict})" if self.verdict else step


class OutlineNode(Struct, frozen=True):
    id: str
    name: str
    parent: str | None
    depth: int
    line: int
    state: str  # as ARC recorded it; empty with no store
    dependencies: tuple[str, ...]
    scenarios: tuple[NodeScenario, ...]
    interfaces: list[str]
    tests: list[StoredTest]
    commits: list[PhaseCommit]
    problems: list[str]


class Call(Struct, frozen=True):
    caller: str
    callee: str


class Outline(Struct, frozen=True):
    path: str
    nodes: list[OutlineNode]  # each parent before its children
    interfaces: dict[str, Interface]
    calls: list[Call]

    def callees(self, interface: str) -> list[str]:
        return [call.callee for call in self.calls if call.caller == interface]

    def layers(self, node: OutlineNode) -> dict[str, list[Interface]]:
        interfaces = (self.interfaces[name] for name in node.interfaces)
        return {kind: list(group) for kind, group in groupby(interfaces, lambda each: each.kind)}

    def tally(self, node: OutlineNode) -> str:
        results = Counter(test.result for test in node.tests)
        parts = [plural(len(node.scenarios), "scenario")] if node.scenarios else []
        if layers := self.layers(node):
            parts.append(", ".join(f"{len(group)} {kind}" for kind, group in layers.items()))
        if results:
            parts.append("tests: " + ", ".join(f"{count} {result}" for result, count in sorted(results.items())))
        return "; ".join(parts)

    def about(self, name: str) -> "Outline | None":
        """The part that bears on a node, scenario, interface or test. Case counts only where it tells two apart."""
        tests = {test.id: test for node in self.nodes for test in node.tests}
        owners = {each.id: node.id for node in self.nodes for each in node.scenarios}
        known = [*(node.id for node in self.nodes), *self.interfaces, *tests, *owners]
        name = name if name in known else next((each for each in known if each.casefold() == name.casefold()), "")
        within = {name if name in tests else owners.get(name, name)}
        for node in self.nodes:
            if node.parent in within:
                within.add(node.id)
        if nodes := [node for node in self.nodes if node.id in within]:
            return self._of(nodes)
        if name in self.interfaces:
            narrowed = (
                structs.replace(
                    node,
                    interfaces=[each for each in node.interfaces if each == name],
                    tests=[test for test in node.tests if name in test.interfaces],
                )
                for node in self.nodes
            )
            return self._of([node for node in narrowed if node.interfaces or node.tests], name)
        if test := tests.get(name):
            node = next(node for node in self.nodes if node.id == test.node)
            interfaces = [each for each in test.interfaces if each in self.interfaces]
            return self._of([structs.replace(node, interfaces=interfaces, tests=[test])])
        return None

    def _of(self, nodes: list[OutlineNode], *interfaces: str) -> "Outline":
        own = {*interfaces, *(name for node in nodes for name in node.interfaces)}
        calls = [call for call in self.calls if own & {call.caller, call.callee}]
        shown = own.union(*((call.caller, call.callee) for call in calls))
        return Outline(self.path, nodes, {name: each for name, each in self.interfaces.items() if name in shown}, calls)


def outline_of(
    project: ArcProject, built: Sequence[tuple[str, Step]], validation: Validation, verdicts: Mapping[str, Verdict]
) -> Outline:
    """`verdicts` are by commit."""
    tree, store = project.tree, project.store
    interfaces = sorted(store.interfaces.values() if store else (), key=_from_user_to_database)
    declared, commits, problems = defaultdict(list), defaultdict(list), defaultdict(list)
    for interface in interfaces:
        for name in interface.nodes:
            declared[name].append(interface.id)
    for commit, step in built:
        commits[step.node].append(PhaseCommit(commit, step.phase, step.has_failed, verdicts.get(commit)))
    for problem in (problem for validator in validation.validators for problem in validator.problems):
        problems[problem.message.partition(" ")[0]].append(problem.message)  # one about a node opens with its id
    nodes = [
        OutlineNode(
            id=node.id,
            name=node.name,
            parent=node.parent,
            depth=len(tree.ancestors(node.id)),
            line=node.line,
            state=store.state(node.id) if store else "",
            dependencies=node.dependencies,
            scenarios=tuple(replace(each, id=name) for name, each in node.named_scenarios),
            interfaces=declared[node.id],
            tests=store.tests_of[node.id] if store else [],
            commits=commits[node.id],
            problems=problems[node.id],
        )
        for root in tree.children[None]
        for node in map(tree.nodes.__getitem__, tree.subtree(root))
    ]
    calls = [Call(*call) for call in store.calls] if store else []
    return Outline(tree.path, nodes, {interface.id: interface for interface in interfaces}, calls)


def _from_user_to_database(interface: Interface) -> tuple[int, str]:
    return (*INTERFACE_KINDS, interface.kind).index(interface.kind), interface.id
