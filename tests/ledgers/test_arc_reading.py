import json
import sqlite3
from contextlib import closing, suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arc_support import LIBRARY, TREE, as_yaml, node, project_files, scenario, sqlite_store, tables
from gatelab.claims.formats.arc import FORMAT
from gatelab.claims.formats.format import SpecFiles
from gatelab.ledgers.arc.outline import outline_of
from gatelab.ledgers.arc.project import project_of
from gatelab.ledgers.arc.tree import read_tree
from gatelab.ledgers.arc.validation import validate_project
from gatelab.model.errors import UsageError
from gatelab.report.documents import as_json

CLEAN = as_yaml(LIBRARY)
TESTS = ".arc/traceability/tests.json"


@pytest.mark.parametrize(
    "data",
    [
        b"\xef\xbb\xbf" + CLEAN.replace(b"\n", b"  \r\n"),
        CLEAN.replace(b"children", b"Children").replace(b"id:", b"ID:").replace(b"THEN", b"then"),
        CLEAN.replace(b"scenarios", b"scenario"),
        as_yaml({"root": {"requirement": LIBRARY}}),
        json.dumps(LIBRARY).encode(),
    ],
)
def test_a_tree_reads_alike_however_it_is_saved(data):
    def claims(data):
        return [(claim.id, claim.digest, claim.parents) for claim in FORMAT.read(SpecFiles({TREE: data})).claims]

    assert claims(data) == claims(CLEAN)
    assert len(claims(data)) == 6


def test_the_earliest_trees_have_actions_and_prerequisites():
    old = {"id": "R:0", "prerequisites": ["a card"], "steps": [{"action": "borrow", "expectation": "it is lent"}]}
    ((name, read),) = read_tree(TREE, as_yaml(node("R", scenarios=[old]))).nodes["R"].named_scenarios
    assert (name, read.steps) == ("R:0", ("GIVEN a card", "action: borrow expectation: it is lent"))


@pytest.mark.parametrize(
    "text",
    [
        "dependencies:\n  - name: redis\n",
        "- id: REQ-1\n  children: []\n",
        "name: env\n\tnot: [yaml",
        "requirements:\n  - id: R1\n    children: [R2]\n",
        "id: SRS\nrequirement:\n  - {id: R1, keyword: shall}\n",
    ],
)
def test_another_tools_file_of_the_same_name_is_left_alone(text):
    assert project_of("", {TREE: text.encode()}) is None


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({TREE: b"id: R\nchildren:\n  - id: a: b\n"}, "yaml:3: not valid YAML"),
        ({TREE: b"children: []\n"}, "yaml:1: the root .* has no `id`"),
        ({TREE: b"- R\n"}, "yaml:1: a requirement tree is one mapping"),
        ({TREE: CLEAN + b"---\nid: S\n"}, "a second document"),
        ({TREE: as_yaml(node("R", *(node(f"N{n}", node(f"N{n + 1}")) for n in range(50))))}, "levels of nesting"),
        ({TESTS: b'{\n"T": }'}, "tests.json:2: not valid JSON"),
        ({TESTS: b"[1]"}, "tests.json:1: a table of the store is one object"),
        ({TESTS: b"[" * 100_000}, "levels of nesting"),
        ({TESTS: b'{"T": {"req_id": %s}}' % (b"[" * 500 + b"]" * 500)}, "levels of nesting"),
    ],
)
def test_a_damaged_file_is_named_with_its_line(files, message):
    with pytest.raises(UsageError, match=message):
        project_of("", project_files() | files)


@pytest.mark.parametrize("data", [b"not a database at all, though long", sqlite_store(tables())[:5000]])
def test_a_damaged_database_is_named(data):
    with pytest.raises(UsageError, match=r"database\.db: not a readable SQLite database"):
        project_of("", {".arc/database.db": data})


def without(rows, *columns, **renamed):
    return [{renamed.get(key, key): value for key, value in row.items() if key not in columns} for row in rows]


def versions():
    """Newest first, each with the checks that do not pass."""
    now = tables(tests={"REQ-1": {"passed": None}})
    unresulted = {**now, "tests": without(now["tests"], "passed")}
    states = [{"req_id": row["req_id"], "status": "passed"} for row in now["node_states"]]
    june = {
        **unresulted,
        "requirements": without(now["requirements"], "name", scenarios="scenario"),
        "node_states": [{**row, "state": "done"} for row in now["node_states"]],
        "implementations": states[2:],
    }
    first = {"requirements": without(now["requirements"], "name", "scenarios")}
    interfaces = [{**row, "req_id": "REQ-1"} for row in without(now["interfaces"], "req_ids")]
    return [
        (now, {"passed-with-no-result": "failed"}),
        (unresulted, {"passed-with-no-result": "unavailable"}),
        (june, {"passed-with-no-result": "unavailable"}),
        ({**first, "interfaces": interfaces, "tests": unresulted["tests"]}, {"node-states": "unavailable"}),
        (first, {}),
    ]


@pytest.mark.parametrize(("version", "standings"), versions())
def test_every_sqlite_version_is_read(version, standings):
    project = project_of("", {TREE: CLEAN, ".arc/database.db": sqlite_store(version)})
    validation = validate_project(project, [], {"loans.py", "test_loans.py"})
    assert {each.name: each.standing for each in validation.validators if each.problems} == standings
    assert project.store.tree.children == project.tree.children
    if "interfaces" in version:
        assert (project.store.interfaces["renew"].nodes, project.store.calls) == (("REQ-1",), (("renew", "loans"),))


def test_a_database_in_write_ahead_mode_is_read(tmp_path):
    (path := tmp_path / "store.db").write_bytes(sqlite_store(tables()))
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA journal_mode = wal")
    assert len(project_of("", {".arc/traceability.db": path.read_bytes()}).tree.nodes) == 5


def test_nodes_and_scenarios_are_claims_that_are_due_once_built():
    claims = FORMAT.read(SpecFiles(project_files(states={"REQ-2": "DESIGNED", "ROOT": "DESIGNED"}))).claims
    assert [(claim.name, claim.parents, claim.is_scenario, claim.is_due) for claim in claims] == [
        ("arc/ROOT", (), False, False),
        ("arc/LOANS", ("ROOT",), False, True),
        ("arc/REQ-1", ("LOANS",), False, True),
        ("arc/REQ-1-SCENARIO-001", ("REQ-1",), True, True),
        ("arc/REQ-2", ("LOANS",), False, False),
        ("arc/REQ-3", ("ROOT",), False, True),
    ]


def test_a_repeated_id_gives_no_claims():
    with pytest.raises(UsageError, match="the id A is also at line 5"):
        FORMAT.read(SpecFiles({TREE: as_yaml(node("R", node("A"), node("A")))}))


@pytest.mark.parametrize(
    ("row", "link"),
    [
        ({"first_line": "12"}, ("arc/REQ-1", "test_loans.py", "", 12)),
        ({"first_line": "12", "file_path": ".\\tests\\test_own.py"}, ("arc/REQ-1", "tests/test_own.py", "", 0)),
        ({"first_line": "async def test_renew(self):"}, ("arc/REQ-1", "test_loans.py", "test_renew", 0)),
        ({"first_line": "import pytest"}, ("arc/REQ-1", "test_loans.py", "", 0)),
        ({"first_line": "it('renews', () => {", "file_path": "a.test.js"}, ("arc/REQ-1", "a.test.js", "renews", 0)),
        ({"scenario_id": "REQ-1:SCENARIO:001"}, ("arc/REQ-1-SCENARIO-001", "test_loans.py", "", 1)),
        ({"file_path": "tests/../../test_secret.py"}, None),
        ({"file_path": "/etc/test_secret.py"}, None),
    ],
)
def test_a_stored_test_is_a_link(row, link):
    links = FORMAT.read(SpecFiles(project_files(tests={"REQ-1": row}))).links
    own = [(each.claim, each.path, each.title, each.line) for each in links if "REQ-1" in each.claim]
    assert own == [link] * bool(link)


@pytest.mark.parametrize("id", ["ROOT", "REQ-1", "REQ-1-SCENARIO-001"])
def test_rewording_revises_the_claim(id):
    def digests(files):
        return {claim.id: claim.digest for claim in FORMAT.read(SpecFiles(files)).claims}

    files = project_files()
    claim = next(claim for claim in FORMAT.read(SpecFiles(files)).claims if claim.id == id)
    changed = {
        name for name, _ in digests(files).items() ^ digests(files | FORMAT.reword(SpecFiles(files), claim)).items()
    }
    assert changed == {id, *claim.parents * claim.is_scenario}


COLUMNS = sorted({column for rows in tables().values() for column in rows[0]})
KEYS = st.sampled_from([*LIBRARY, *scenario("x"), "root", *COLUMNS])
VALUES = st.recursive(
    st.sampled_from([None, True, 7, "", "ROOT", "REQ-1", "PASSED", "..", "\ud800", "[", "a b"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)


@settings(max_examples=80)
@given(st.sampled_from([TREE, *tables()]), st.dictionaries(KEYS, VALUES, max_size=4))
def test_any_shape_gives_a_result_or_a_usage_error(where, fields):
    files = project_files()
    if where == TREE:
        files[TREE] = json.dumps(node("ROOT", {**node("REQ-1"), **fields})).encode()
    else:
        files[f".arc/traceability/{where}.json"] = json.dumps({"REQ-1": fields}).encode()
    with suppress(UsageError):
        project = project_of("", files)
        outline = outline_of(project, [], validate_project(project, [], files), {})
        assert json.loads(as_json(outline))["nodes"][0]["id"] == "ROOT"
        assert FORMAT.read(SpecFiles(files)).claims
