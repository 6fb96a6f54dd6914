"""An invented ARC project, and its store in each version."""

import json
import sqlite3

import yaml

TREE = "requirements/requirements.yaml"


def node(id, *children, needs=(), **fields):
    return {"id": id, "name": f"About {id}", "dependencies": list(needs), "children": list(children), **fields}


def scenario(name, **fields):
    return {"name": name, "steps": [{"keyword": "THEN", "content": f"{name} holds"}], **fields}


def as_yaml(root):
    return yaml.safe_dump(root, sort_keys=False).encode()


LIBRARY = node(
    "ROOT",
    node("LOANS", node("REQ-1", scenarios=[scenario("Renewal")]), node("REQ-2", needs=["REQ-1"])),
    node("REQ-3", needs=["LOANS"]),
)


def tables(root=LIBRARY, states=None, tests=None):
    """By default everything was built and passed."""

    def rows(each, parent):
        children = [child["id"] for child in each["children"]]
        own = {key: each.get(key, []) for key in ("name", "dependencies", "scenarios")}
        yield {"req_id": each["id"], "description": "", "parent_id": parent, "children_ids": children, **own}
        for child in each["children"]:
            yield from rows(child, each["id"])

    requirements = list(rows(root, None))
    leaves = [row["req_id"] for row in requirements if not row["children_ids"]]
    states = {row["req_id"]: "CONVERGED" for row in requirements} | dict.fromkeys(leaves, "PASSED") | (states or {})
    test = {"interface_ids": ["renew"], "type": "Unit", "file_path": "test_loans.py", "first_line": "1", "passed": True}
    interface = {"req_ids": leaves[:1], "file_path": "loans.py", "implemented": True, "content": "{}", "callers": []}
    return {
        "requirements": requirements,
        "interfaces": [
            {**interface, "interface_id": "renew", "type": "FUNC", "callees": ["loans", "the clock"]},
            {**interface, "interface_id": "loans", "type": "DB", "callees": []},
        ],
        "tests": [{**test, "test_id": f"T:{id}", "req_id": id, **(tests or {}).get(id, {})} for id in leaves],
        "node_states": [{"req_id": id, "state": state} for id, state in states.items()],
    }


def json_store(tables):
    return {
        f".arc/traceability/{name}.json": json.dumps({_key(r): r for r in rows}).encode()
        for name, rows in tables.items()
    }


def sqlite_store(tables):
    database = sqlite3.connect(":memory:")
    for name, rows in tables.items():
        database.execute(f"CREATE TABLE {name} ({', '.join(rows[0])})")
        values = [[json.dumps(row[key]) if isinstance(row[key], list) else row[key] for key in rows[0]] for row in rows]
        database.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(rows[0]))})", values)
    database.commit()
    return database.serialize()


def project_files(root=LIBRARY, **changes):
    return {TREE: as_yaml(root), "loans.py": b"", "test_loans.py": b"", **json_store(tables(root, **changes))}


def _key(row):
    return row.get("test_id") or row.get("interface_id") or row["req_id"]
