import subprocess
import sys
import threading

import duckdb
import pytest
from msgspec import structs

import generated as made
from gatelab.gate.judge import judge
from gatelab.model.errors import UsageError
from gatelab.model.evidence import Exercise
from gatelab.model.outcomes import Mode
from gatelab.model.policy import DEFAULT_POLICY, Policy
from gatelab.model.records import Label, StoredVerdict
from gatelab.store.store import Store


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "it's a store/lab.duckdb")


def test_records_come_back_as_they_went_in(store):
    evidence = made.evidence(1, survivors=5, title="'); DROP TABLE verdicts; -- 标题 \0 \"")
    store.add([evidence, verdict := made.verdict(evidence), label := made.label(evidence), label])
    assert (store.read(StoredVerdict), store.read(Label)) == ([verdict], [label])
    assert [(id_, found.id) for id_, found in store.evidence([evidence.id])] == [(evidence.id, evidence.id)]
    assert store.select("SELECT code, line FROM findings", lambda rows: rows.fetchall()) == [("WEAK_ORACLE", 3)]


def test_a_version_cannot_be_reused_and_the_refused_write_leaves_nothing(store):
    store.add([Policy("v1"), Policy("v1", Mode.BLOCK)])
    with pytest.raises(UsageError, match="new `version`"):
        store.add([made.label(made.evidence(1)), Policy("v1", min_kill_rate=0.5)])
    assert (store.read(Label), list(store.policies())) == ([], ["v1"])


def test_a_newer_format_is_refused_by_name(store):
    store.add([DEFAULT_POLICY])
    with duckdb.connect(store.path) as connection:
        connection.execute("INSERT INTO store_format VALUES (2, '9.0')")
    with pytest.raises(UsageError, match=r"store format 2, written by gatelab 9\.0.*reads format 1"):
        store.read(Label)


def test_unreadable_evidence_asks_for_a_recompute(store):
    store.add([evidence := made.evidence(1)])
    with duckdb.connect(store.path) as connection:
        connection.execute("""UPDATE evidence SET document = '{"key": 1}'""")
    with pytest.raises(UsageError, match="recompute"):
        list(store.evidence([evidence.id]))


def test_an_unknown_kind_of_edge_is_ignored_and_proves_nothing(store):
    evidence = made.evidence(1)
    claim = structs.replace(evidence.claims[0], exercises=(Exercise(0, "foretold", ("test",)),))
    store.add([future := structs.replace(evidence, claims=(claim,))])
    assert [judge(found, DEFAULT_POLICY).codes for _, found in store.evidence([future.id])] == [("UNJUSTIFIED_DIFF",)]


def test_a_regrouped_task_replaces_its_parts(store):
    first, second = made.evidence(1), made.evidence(2)
    joined = structs.replace(second, task=structs.replace(second.task, commits=(first.task.head, second.task.head)))
    store.add(map(made.verdict, (first, second, joined)))
    assert [task.commits for task in store.replayed_tasks()] == [joined.task.commits]


def test_a_writer_waits_for_a_reader_in_another_process(store):
    store.add([DEFAULT_POLICY])
    program = "import duckdb, sys; c = duckdb.connect(sys.argv[1], read_only=True); print(flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", program, store.path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as reader:
        reader.stdout.readline()
        threading.Timer(0.3, reader.communicate, [b"\n"]).start()
        store.add([made.label(made.evidence(1))])
    assert len(store.read(Label)) == 1
