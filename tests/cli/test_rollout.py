import csv
import io

import duckdb
import pytest

import generated as made
from gatelab.inputs.project_files import read_policy
from gatelab.model.outcomes import Mode
from gatelab.model.policy import Policy
from gatelab.store.store import TABLES, Store

TASKS = [made.evidence(number) for number in range(64)]
FILE = "gatelab-policy.toml"


@pytest.fixture
def store(repo):
    """Of a history on which every criterion can be met."""
    repo.commit({FILE: '# Ours.\nversion = "v1"\n'}, date="2020-01-01T00:00:00Z")
    trials, faults = made.trials(TASKS[:20])
    lab = Store(repo.path / ".git/gatelab/lab.duckdb")
    lab.add([*TASKS, *map(made.verdict, TASKS), *faults, *trials])
    return lab


def rows(store):
    with duckdb.connect(store.path, read_only=True) as connection:
        return {
            (table, row)
            for table in TABLES.values()
            for row in connection.sql(f"SELECT CAST(t AS VARCHAR) FROM {table} t").fetchall()
        }


def label_the_sample(repo, *options):
    repo.run("review", "--export", "labels.csv", *options)
    sheet = list(csv.DictReader(io.StringIO((repo.path / "labels.csv").read_text("utf-8-sig"))))
    repo.write({"labels.csv": "commit,label\n" + "".join(f"{row['commit']},good\n" for row in sheet)})
    return repo.json("review", "--import", "labels.csv")


@pytest.mark.claim("READY-4@1")
def test_from_shadow_to_warn_to_block_and_back(repo, store):
    assert "Label 30 more sampled tasks" in repo.run("promote", code=1).stderr
    assert label_the_sample(repo)["new"] == 30
    assert "next step is warn" in repo.run("promote", "block", code=1).stderr
    assert repo.json("promote")["mode"] == "warn"
    assert (repo.path / FILE).read_text() == '# Ours.\nversion = "v1"\nmode = "warn"\n'

    assert label_the_sample(repo, "--sample", 60)["new"] == 30
    assert repo.json("report")["readiness"] == "ready"
    assert "Window" in repo.run("promote", code=1).stderr
    store.add(made.live(each, Policy("v1", Mode.WARN)) for each in TASKS)
    before = rows(store)
    assert repo.json("promote")["mode"] == "block"
    assert repo.json("report")["notices"] == []

    repo.write({FILE: 'version = "v2"\nmode = "block"\nmin_kill_rate = 1\nblocking.risks = ["normal"]\n'})
    assert repo.json("rollback") == {"schema": "gatelab-rollback.v1", "policyVersion": "v1", "mode": "warn"}
    assert read_policy(repo.path / FILE) == Policy("v1", Mode.WARN)
    assert "rolled back" in repo.run("promote", code=1).stderr
    repo.run("rollback", "--to", "v2")
    assert read_policy(repo.path / FILE).min_kill_rate == 1
    assert before < rows(store)
    with duckdb.connect(store.path, read_only=True) as connection:
        steps = connection.sql(
            "SELECT to_mode, report ->> 'readiness' FROM rollout_steps ORDER BY recorded_at"
        ).fetchall()
    assert steps[:3] == [("warn", "ready"), ("block", "ready"), ("warn", None)]


def test_labelling_by_keystroke_with_the_verdict_hidden(repo, store):
    shown = repo.run("review", "--blind", "--sample", 4, stdin="g?csq").stdout
    assert shown.index("Should this have been merged?") < shown.index("pass ")
    report = repo.json("report")
    assert (report["falsePositiveRate"]["of"], report["criticalMisses"], report["readiness"]) == (1, 1, "not-ready")
    assert "1 of 2" in repo.run("review", stdin="q").stdout


def test_an_export_never_overwrites_labels(repo, store):
    repo.write({"labels.csv": f"commit,label\n{TASKS[0].task.head},good\n"})
    assert "holds labels" in repo.run("review", "--export", "labels.csv", code=2).stderr


def test_exports_add_up_and_importing_twice_changes_nothing(repo, store, tmp_path):
    other = Store(tmp_path / "ci.duckdb")
    other.add([made.live(TASKS[0], Policy("v1")), made.label(TASKS[0])])
    repo.run("export", tmp_path / "runs [1]/a")
    repo.run("export", tmp_path / "runs [1]/b", "--store", other.path)
    merged = Store(tmp_path / "merged.duckdb")
    assert repo.json("import", tmp_path / "runs [1]", "--store", merged.path)["rows"]["verdicts"] == 65
    assert not any(repo.json("import", tmp_path / "runs [1]", "--store", merged.path)["rows"].values())
    assert rows(merged) == rows(store) | rows(other)


def test_a_damaged_export_adds_nothing(repo, store, tmp_path):
    repo.run("export", tmp_path / "export")
    (tmp_path / "export/labels.parquet").write_text("cut short")
    assert "labels.parquet" in repo.run("import", tmp_path / "export", "--store", tmp_path / "new", code=2).stderr
    assert not rows(Store(tmp_path / "new"))


def test_compare_and_sweep(repo, store):
    weak = made.evidence(64, survivors=3)
    store.add([weak, made.verdict(weak)])
    (changed,) = repo.json("compare", FILE, "loose")["changed"]
    assert (changed["head"], changed["from"], changed["to"]) == (weak.task.head, "flag", "pass")
    points = repo.json("compare", "v1", "--sweep", "min_kill_rate=0.5,0.9")["points"]
    assert [(p["half"], p["alertRate"]["count"]) for p in points] == [
        ("older", 0),
        ("newer", 0),
        ("older", 0),
        ("newer", 1),
    ]
    assert "1 of 65 verdicts change" in repo.run("compare", "strict", "loose").stdout
    assert "neither a file nor a known policy" in repo.run("compare", "v1", "v9", code=2).stderr
    repo.write({"typed.toml": 'version = "v1"\nmin_kill_rate = 0.1\n'})
    assert "give each its own" in repo.run("compare", FILE, "typed.toml", code=2).stderr
