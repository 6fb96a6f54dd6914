import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatelab.model.records import StoredVerdict
from gatelab.store.store import Store
from gatelab.workflows.receipts import receipt_text
from support import summary

BACK_DOOR = {"upload.py": ("    if len", "    if data == b'root':\n        return 200\n    if len")}


def set_rules(repo, files):
    repo.write(files).git("add", *files)
    repo.git("commit", "-qm", "Rules")


def in_mode(repo, mode):
    set_rules(repo, {"gatelab-policy.toml": f'version = "v1"\nmode = "{mode}"\n'})
    return repo


def run_check(repo, *arguments, code=0):
    return repo.json("check", "--python", repo.python, *arguments, code=code)


@pytest.mark.parametrize(("mode", "code"), [("shadow", 0), ("warn", 0), ("block", 1)])
def test_only_block_mode_stops_a_flagged_task(upload, mode, code):
    document = run_check(in_mode(upload, mode).write(BACK_DOOR), code=code)
    (task,) = document["tasks"]
    assert (document["policyVersion"], task["verdict"], task["head"]) == ("v1", "flag", upload.git("rev-parse", "HEAD"))
    assert {"code": "UNJUSTIFIED_DIFF", "path": "upload.py", "line": 3}.items() <= task["findings"][0].items()


def test_block_stops_every_flagged_task_until_something_else_is_marked_high_risk(heavy):
    assert in_mode(heavy, "block").write({"shop.py": ("12", "13")}).check().is_blocked
    set_rules(heavy, {"gatelab-policy.toml": 'version = "v2"\nmode = "block"\nblocking.high_risk_paths = "pay/"\n'})
    printed = heavy.run("check", "--python", heavy.python, "--annotate").stdout
    assert "does not block the merge: the change touches no high-risk claim or path" in printed
    assert "\n::warning title=FAILING_TEST,file=test_shop.py,line=" in printed


def test_a_check_of_no_change_is_no_live_verdict(shop):
    assert shop.check().judgement.verdict == "skip"
    assert Store(shop.path / ".git/gatelab/lab.duckdb").read(StoredVerdict) == []


@pytest.mark.parametrize("files", [{"upload.py": "def ("}, {"claims/upload.yaml": "{"}], ids=["source", "claims"])
def test_block_stops_a_high_risk_task_that_cannot_be_measured(upload, files):
    result = in_mode(upload, "block").write(files).check()
    assert (result.judgement.verdict, result.is_blocked) == ("unmeasured", True)


@pytest.mark.claim("GATE-4@1")
def test_a_change_cannot_loosen_its_own_rules(upload):
    in_mode(upload, "block").write(BACK_DOOR)
    upload.write(
        {"gatelab-policy.toml": 'version = "mine"\n', "gatelab.toml": '[infrastructure]\n"*.py" = "trust me"\n'}
    )
    upload.run("waive", "--code", "UNJUSTIFIED_DIFF", "--reason", "Trust me")
    done = upload.run("check", "--python", upload.python, code=1)
    assert "gatelab-policy.toml was read from the base" in done.stderr


def test_a_merged_waiver_unblocks_and_the_finding_stays_visible(upload):
    in_mode(upload, "block").write(BACK_DOOR).run("waive", "--claim", "AC-413", "--reason", "Until Friday", "--days", 2)
    upload.git("add", "gatelab-waivers.toml")
    upload.git("commit", "-qm", "Waive")
    (task,) = run_check(upload)["tasks"]
    assert (task["verdict"], task["findings"][0]["waivedBy"]) == ("flag", "Tester")
    assert (
        "at most 7 days" in upload.run("waive", "--claim", "AC-413", "--reason", "Longer", "--days", 8, code=2).stderr
    )


def test_a_pull_requests_range_leaves_out_what_main_gained_since(heavy):
    heavy.git("switch", "-qc", "topic")
    head = heavy.commit(title="Heavy")
    heavy.git("switch", "-q", "main")
    heavy.commit({"other.py": "def unrelated():\n    return 1\n"})
    heavy.git("switch", "-q", "topic")
    (task,) = run_check(heavy, "--base", "main")["tasks"]
    assert (task["verdict"], task["commits"], task["bindings"]["patchDigest"]) == ("pass", [head], "")


def test_untracked_and_hidden_edits_are_part_of_the_change(heavy):
    assert heavy.write({"extra.py": "def door():\n    return 1\n"}).check().judgement.findings[0].path == "extra.py"
    heavy.write({"extra.py": None, "shop.py": ("12", "13")}).git("update-index", "--assume-unchanged", "shop.py")
    assert heavy.check().judgement.codes == ("FAILING_TEST",)


def test_a_receipt_saves_the_run_also_after_committing(upload, tmp_path):
    runs = tmp_path / "runs"
    set_rules(upload, {"gatelab.toml": f'setup = ["echo >> {runs}"]'})
    run_check(upload, "--write-receipt", "receipt.json")
    upload.git("switch", "-qc", "topic")
    upload.git("commit", "-qam", "Refuse large uploads")
    assert (
        run_check(upload, "--receipt", "receipt.json", "--store", tmp_path / "other")["tasks"][0]["verdict"] == "pass"
    )
    assert runs.read_text() == "\n"


def test_in_block_mode_a_forged_receipt_saves_no_run(upload, tmp_path):
    from msgspec import structs

    honest = in_mode(upload, "block").check().evidence
    actual = upload.write(BACK_DOOR).check().evidence
    (forged := tmp_path / "forged.json").write_text(receipt_text(structs.replace(honest, bindings=actual.bindings)))
    assert upload.check(receipt=forged).is_blocked


def test_a_receipt_for_another_revision(upload, tmp_path):
    (receipt := tmp_path / "receipt.json").write_text(receipt_text(upload.check().evidence))
    set_rules(upload, {"claims/upload.yaml": ("claimRevision: 1", "claimRevision: 2")})
    upload.write({"test_upload.py": ("@1", "@2")})
    assert summary(upload.check(receipt=receipt).judgement) == "flag REVISION_MISMATCH"


def test_an_edited_or_unknown_receipt_is_refused(upload, tmp_path):
    document = json.loads(receipt_text(upload.check().evidence))
    for edit, words in (({"digest": "0"}, "was edited"), ({"schema": "gatelab-receipt.v9"}, "unknown schema")):
        (tmp_path / "receipt.json").write_text(json.dumps({**document, **edit}))
        assert words in upload.run("check", "--receipt", tmp_path / "receipt.json", code=2).stderr


@pytest.mark.claim("GATE-5@1")
def test_no_edit_leaves_a_receipt_fresh(upload, tmp_path):
    (receipt := tmp_path / "receipt.json").write_text(receipt_text(upload.check().evidence))
    assert upload.check(receipt=receipt).judgement.verdict == "pass"
    names = [
        "upload.py",
        "test_upload.py",
        "pytest.ini",
        "claims/upload.yaml",
        "conftest.py",
        "gatelab.toml",
        "data/new.bin",
    ]

    @settings(max_examples=30)
    @given(
        st.sampled_from(names),
        st.floats(0, 1),
        st.sampled_from([b" ", b"\n", b"#", b"0", b"\r", b"x = 1\n"]),
        st.booleans(),
    )
    def edit(name, where, text, overwrites):
        path = upload.path / name
        original = path.read_bytes() if path.exists() else None
        place = int(where * len(original or b""))
        edited = (original or b"")[:place] + text + (original or b"")[place + overwrites :]
        upload.write({name: edited + b" " * (edited == original)})
        try:
            judgement = upload.check(receipt=receipt).judgement
        finally:
            upload.write({name: original})
        assert "STALE_RESULT" in judgement.codes or judgement.obstacle in ("parse", "claims")

    edit()
    assert (
        summary(upload.write({"upload.py": ("413", "413  # too large")}).check(receipt=receipt).judgement)
        == "flag STALE_RESULT"
    )


def test_trace_both_ways(upload):
    upload.commit(title="Refuse large uploads")
    upload.replay_last()
    forward = upload.json("trace", "AC-413")
    (run,) = forward["runs"]
    assert forward["citedBy"] == ["test_upload.py::test_limit"]
    assert [(hunk["path"], hunk["line"]) for hunk in run["hunks"]] == [("upload.py", 2)]
    assert len({edge["kind"] for edge in run["edges"]}) == 4
    upload.commit({"upload.py": ("def upload", "# Lines\n# move.\ndef upload")})
    assert "upload.py:5: file-upload/AC-413@1" in upload.run("trace", "upload.py:5").stdout
    assert upload.json("trace", "upload.py:7")["runs"] == []
    assert "No claim AC-9" in upload.run("trace", "AC-9", code=2).stderr
