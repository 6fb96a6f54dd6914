"""format-1/ was written by gatelab 0.1.0, and must never be written again: every later version opens it whole."""

import gzip
import json
from pathlib import Path

import msgspec
import pytest

from gatelab.gate.judge import judge
from gatelab.model.evidence import Evidence
from gatelab.model.policy import Policy
from gatelab.model.records import StoredVerdict
from gatelab.store.store import TABLES, Store
from gatelab.workflows.receipts import read_receipt

FORMAT_1 = Path(__file__).with_name("format-1")
ROWS = {
    "policies": 1,
    "evidence": 10,
    "verdicts": 6,
    "trials": 3,
    "labels": 4,
    "samples": 1,
    "attestations": 1,
    "approvals": 1,
    "waivers": 1,
    "rollout_steps": 1,
}


@pytest.fixture
def store(tmp_path):
    (path := tmp_path / "lab.duckdb").write_bytes(gzip.decompress((FORMAT_1 / "lab.duckdb.gz").read_bytes()))
    return Store(path)


def rows(store, query):
    return store.select(query, lambda relation: relation.fetchall())


def counts(store):
    return {table: rows(store, f"SELECT count(*) FROM {table}")[0][0] for table in TABLES.values()}


def test_every_record_is_read_with_nothing_left_out(store):
    assert counts(store) == ROWS
    for kind in TABLES.keys() - {Policy, Evidence}:
        assert len(store.read(kind)) == ROWS[TABLES[kind]]
    assert [(policy.digest,) for policy in store.policies().values()] == rows(store, "SELECT digest FROM policies")
    documents = dict(rows(store, "SELECT id, document FROM evidence"))
    for id_, evidence in store.evidence(documents):
        assert (evidence.id, json.loads(msgspec.json.encode(evidence))) == (id_, json.loads(documents.pop(id_)))
    assert not documents


def test_its_evidence_gives_the_verdicts_that_were_stored(store):
    tasks, policy = store.replayed_tasks(), store.policies()["one"]
    evidence = dict(store.evidence([task.evidence_id for task in tasks]))
    judged = [judge(evidence[task.evidence_id], policy) for task in tasks]
    assert [(each.verdict, [f.id for f in each.findings]) for each in judged] == [
        (task.verdict, [f.id for f in task.findings]) for task in tasks
    ]
    assert {task.verdict for task in tasks} == {"pass", "flag"}


def test_it_is_reported_on_added_to_and_exported(store, heavy, tmp_path):
    heavy.commit()
    assert heavy.json("report", "--store", store.path, "--policy", "one")["policyVersion"] == "one"
    heavy.run("export", tmp_path / "export", "--store", store.path)
    heavy.run("import", tmp_path / "export")
    assert counts(Store(heavy.path / ".git/gatelab/lab.duckdb")) == ROWS
    heavy.run("replay", "--last", 1, "--python", heavy.python, "--store", store.path)
    assert len(store.read(StoredVerdict)) == ROWS["verdicts"] + 1


def test_its_receipt_is_still_one_that_the_store_holds(store):
    assert store.holds_run(read_receipt(FORMAT_1 / "receipt.json").id)
