"""What ARC recorded as it built: interfaces, tests, calls and each node's state, alike for every version."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct

from gatelab.inputs.documents import MAX_DEPTH
from gatelab.ledgers.arc.fields import items, names, text
from gatelab.ledgers.arc.tables import Row, Tables, parse_json
from gatelab.ledgers.arc.tree import Node, Tree, scenario_of
from gatelab.model.errors import UsageError

INTERFACE_KINDS = ("UI", "API", "FUNC", "DB")
UNSEEN, PASSED, FAILED = "UNSEEN", "PASSED", "FAILED"
SUCCEEDED = (PASSED, "CONVERGED")
FINISHED = (*SUCCEEDED, FAILED, "IMPLEMENTED", "CONVERGED_WITH_FAILED_CHILDREN")
_OLDER_STATES = {"UNPROCESSED": UNSEEN, "WORKING": "DESIGNING", "DONE": PASSED, "ERROR": FAILED}


class Interface(Struct, frozen=True, rename="camel"):
    id: str
    nodes: tuple[str, ...]
    kind: str
    name: str
    path: str  # relative to the project, as recorded: it may not exist, or lie outside
    first_line: str  # a line's number or its text
    is_implemented: bool


class StoredTest(Struct, frozen=True, rename="camel"):
    id: str
    node: str
    interfaces: tuple[str, ...]
    layer: str
    path: str
    first_line: str
    passed: bool | None
    scenario: str

    @property
    def result(self) -> str:
        return {True: "passed", False: "failed", None: "no result"}[self.passed]


@dataclass(frozen=True)
class ArcStore:
    path: str  # of the database, or of the folder of JSON files
    tree: Tree  # as it was when ARC last ran
    interfaces: dict[str, Interface]
    tests: tuple[StoredTest, ...]
    calls: tuple[tuple[str, str], ...]  # from interface, to interface: declared, never observed
    states: dict[str, str]
    updated_at: dict[str, str]
    keeps_results: bool  # the older SQLite versions have no column for them

    def state(self, node: str) -> str:
        return self.states.get(node, UNSEEN)

    @property
    def is_database(self) -> bool:
        return self.path.endswith(".db")

    def file_of(self, table: str) -> str:
        return self.path if self.is_database else f"{self.path}/{table}.json"

    @cached_property
    def tests_of(self) -> Mapping[str, list[StoredTest]]:
        tests = defaultdict(list)
        for test in self.tests:
            tests[test.node].append(test)
        return tests


def store_of(path: str, tables: Tables) -> ArcStore:
    rows = defaultdict(list, tables)
    interfaces = {interface.id: interface for interface in map(_interface, rows["interfaces"])}
    calls = [(text(row.get("from_interface_id")), text(row.get("to_interface_id"))) for row in rows["call_edges"]]
    for row in rows["interfaces"]:
        own = text(row.get("interface_id"))
        # These lists often hold paths or prose, which are no edge.
        calls += [(own, other) for other in names(row.get("callees")) if other in interfaces]
        calls += [(other, own) for other in names(row.get("callers")) if other in interfaces]
    progress = [*rows["node_states"], *rows["implementations"]]
    states = {text(row.get("req_id")): text(row.get("state") or row.get("status")).upper() for row in progress}
    return ArcStore(
        path=path,
        tree=_tree(path, rows["requirements"]),
        interfaces=interfaces,
        tests=tuple(map(_test, rows["tests"])),
        calls=tuple(sorted(set(calls))),
        states={node: _OLDER_STATES.get(state, state) for node, state in states.items() if state},
        updated_at={text(row.get("req_id")): text(row.get("updated_at")) for row in progress},
        keeps_results=not path.endswith(".db") or all("passed" in row for row in rows["tests"]),
    )


def _interface(row: Row) -> Interface:
    content = row.get("content")
    with suppress(ValueError):  # older versions hold prose or code
        content = parse_json(content) if isinstance(content, str) else content
    return Interface(
        id=text(row.get("interface_id")),
        nodes=names(row.get("req_ids") or row.get("req_id")),
        kind=text(row.get("type")).upper(),
        name=text(content.get("name")) if isinstance(content, Mapping) else "",
        path=_path(row),
        first_line=text(row.get("first_line")),
        is_implemented=bool(_truth(row.get("implemented"))),
    )


def _test(row: Row) -> StoredTest:
    return StoredTest(
        id=text(row.get("test_id")),
        node=text(row.get("req_id")),
        interfaces=names(row.get("interface_ids")),
        layer=text(row.get("type")).lower(),
        path=_path(row),
        first_line=text(row.get("first_line")),
        passed=_truth(row.get("passed")),
        scenario=text(row.get("scenario_id")),
    )


def _path(row: Row) -> str:
    given = text(row.get("file_path")).replace("\\", "/")
    return given and posixpath.normpath(given)


def _truth(value: object) -> bool | None:
    return {"true": True, "1": True, "false": False, "0": False}.get(text(value).lower())


def _tree(path: str, rows: list[Row]) -> Tree:
    by_id = {name: row for row in rows if (name := text(row.get("req_id")))}
    below = defaultdict(list)
    for name, row in by_id.items():
        below[text(row.get("parent_id"))].append(name)
    listed: dict[str, Node] = {}

    def visit(name: str, parent: str | None, depth: int) -> None:
        if name in listed or name not in by_id:
            return
        if depth > MAX_DEPTH:
            raise UsageError(f"{path}: the requirements are over the limit of {MAX_DEPTH} levels of nesting.")
        get = by_id[name].get
        scenarios = tuple(map(scenario_of, items(get("scenarios") or get("scenario"))))
        listed[name] = Node(
            name, text(get("name")), text(get("description")), parent, names(get("dependencies")), scenarios
        )
        for child in (*names(get("children_ids")), *below[name]):
            visit(child, name, depth + 1)

    for name in (*below[""], *by_id):  # a row that no root leads to is a root itself
        visit(name, None, 0)
    return Tree(path, tuple(listed.values()))
