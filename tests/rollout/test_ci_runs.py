import shutil

import generated as made
from gatelab.model.policy import Policy
from gatelab.model.records import Label, StoredVerdict
from gatelab.store.store import Store
from gatelab.store.transfer import export_store
from gatelab.workflows.ci_runs import import_from_github


def test_only_live_verdicts_are_taken_from_ci_and_a_bad_artifact_costs_no_other(artifacts, tmp_path):
    evidence, policy, job = made.evidence(1), Policy("v1"), Store(tmp_path / "job.duckdb")
    job.add([policy, evidence, made.live(evidence, policy), made.verdict(evidence), made.label(evidence)])
    export_store(job.path, tmp_path / "run/evidence")
    (artifacts / "1.zip").write_text("cut short")
    shutil.make_archive(artifacts / "2", "zip", tmp_path / "run")

    lab = Store(tmp_path / "lab/lab.duckdb")
    first, second = (import_from_github(tmp_path, lab.path) for _ in range(2))
    assert (first.rows, second.rows.total()) == ({"policies": 1, "evidence": 1, "verdicts": 1}, 0)
    assert first.skipped == second.skipped == ["gatelab-1-1: File is not a zip file"]
    assert [verdict.is_live for verdict in lab.read(StoredVerdict)] == [True]
    assert (lab.read(Label), lab.reusable_evidence([evidence.key])) == ([], {})
