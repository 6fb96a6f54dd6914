"""Reads the requirement tree, `requirements.yaml`."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

from gatelab.inputs.documents import MAX_DEPTH, Place
from gatelab.inputs.yaml_documents import yaml_documents
from gatelab.ledgers.arc.fields import folded, items, keys_of, names, text
from gatelab.model.errors import UsageError

_KEY = rb"[\"']?(?:%s)[\"']?[ \t]*:"
_TOP_KEY = re.compile(
    rb"(?:^|\A\xef\xbb\xbf|\A\{\s*)" + _KEY % b"id|root|requirement|children", re.MULTILINE | re.IGNORECASE
)
_NODE_KEY = re.compile(rb"\b" + _KEY % b"children|scenarios", re.IGNORECASE)


@dataclass(frozen=True)
class NodeScenario:
    name: str
    steps: tuple[str, ...]
    id: str = ""
    line: int = 0


@dataclass(frozen=True)
class Node:
    id: str
    name: str
    description: str
    parent: str | None
    dependencies: tuple[str, ...]
    scenarios: tuple[NodeScenario, ...]
    line: int = 0

    @property
    def named_scenarios(self) -> list[tuple[str, NodeScenario]]:
        """Most have no id, and ARC numbers those by position."""
        return [(each.id or f"{self.id}:SCENARIO:{number:03}", each) for number, each in enumerate(self.scenarios, 1)]


@dataclass(frozen=True)
class Tree:
    path: str
    listed: tuple[Node, ...]  # in file order, repeated ids included
    lines_without_id: tuple[int, ...] = ()  # ARC leaves these entries out, with all below them

    @cached_property
    def nodes(self) -> dict[str, Node]:
        """The first of each id."""
        nodes: dict[str, Node] = {}
        for node in self.listed:
            nodes.setdefault(node.id, node)
        return nodes

    @cached_property
    def children(self) -> dict[str | None, list[str]]:
        """The roots are the children of None."""
        children: dict[str | None, list[str]] = {None: [], **{name: [] for name in self.nodes}}
        for node in self.nodes.values():
            children[node.parent].append(node.id)
        return children

    def is_leaf(self, name: str) -> bool:
        return not self.children[name]

    def ancestors(self, name: str) -> list[str]:
        parent = self.nodes[name].parent
        return [] if parent is None else [parent, *self.ancestors(parent)]

    def subtree(self, name: str) -> Iterator[str]:
        yield name
        for child in self.children[name]:
            yield from self.subtree(child)

    def prerequisites(self, name: str) -> list[str]:
        """The dependencies that can be built first. An ancestor can't: its design is all that comes before."""
        excluded = {name, *self.ancestors(name)}
        return [other for other in self.nodes[name].dependencies if other in self.nodes and other not in excluded]


def looks_like_a_tree(data: bytes) -> bool:
    """Helm, Ansible, conda and many others use the same file name. A damaged tree must still be recognised."""
    return bool(_TOP_KEY.search(data) and _NODE_KEY.search(data))


@lru_cache(maxsize=4)
def read_tree(path: str, data: bytes) -> Tree:
    documents = list(yaml_documents(path, data))
    if len(documents) > 1:
        raise UsageError(f"{path}:{documents[1].line_of()}: a second document starts here; a requirement tree is one.")
    if not documents or not isinstance(top := (document := documents[0]).value, Mapping):
        raise UsageError(f"{path}:1: a requirement tree is one mapping, with `id` and `children`.")
    depths: dict[str | None, int] = {None: 0}
    listed: list[Node] = []
    without_id: list[int] = []

    def visit(value: object, place: Place, parent: str | None) -> None:
        given = value if isinstance(value, Mapping) else {}
        keys, get = keys_of(given), folded(given).get
        if not (name := text(get("id"))):
            without_id.append(document.line_of(place))
            return
        key = "scenarios" if "scenarios" in keys else "scenario"
        scenarios = (
            scenario_of(each, document.line_of([*place, keys[key], index]))
            for index, each in enumerate(items(get(key)))
        )
        node = Node(
            id=name,
            name=text(get("name")),
            description=text(get("description")),
            parent=parent,
            dependencies=names(get("dependencies")),
            scenarios=tuple(scenarios),
            line=document.line_of([*place, keys["id"]]),
        )
        if depths.setdefault(name, depths[parent] + 1) > MAX_DEPTH:  # repeated ids can chain shallow entries
            raise UsageError(f"{path}:{node.line}: over the limit of {MAX_DEPTH} levels of nesting.")
        listed.append(node)
        for index, child in enumerate(items(get("children"))):
            visit(child, [*place, keys["children"], index], name)

    root, place = _root_of(top)
    visit(root, place, None)
    if not listed:
        raise UsageError(f"{path}:{without_id[0]}: the root of the requirement tree has no `id`.")
    return Tree(path, tuple(listed), tuple(without_id))


def scenario_of(value: object, line: int = 0) -> NodeScenario:
    if not isinstance(value, Mapping):
        return NodeScenario("", (text(value),), line=line)
    get = folded(value).get
    given = (f"GIVEN {each}" for each in names(get("prerequisites")))  # in the earliest trees
    steps = (*given, *filter(None, map(_step, items(get("steps")))))
    return NodeScenario(text(get("name")), steps, text(get("id") or get("scenarioid")), line)


def _step(value: object) -> str:
    fields = folded(value) if isinstance(value, Mapping) else {}
    if "content" not in fields:
        return text(value).replace("\n", " ")
    return f"{text(fields.get('keyword')).upper()} {text(fields['content'])}".strip()


def _root_of(root: Mapping[str, object]) -> tuple[Mapping[str, object], list[str]]:
    place = []
    for wrapper in ("root", "requirement"):
        keys = keys_of(root)
        if isinstance(inner := root.get(keys.get(wrapper, "")), Mapping) and (wrapper == "root" or "id" not in keys):
            root = inner
            place.append(keys[wrapper])
    return root, place
