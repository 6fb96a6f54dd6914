"""A reviewer's word reaches a check that has an empty store, and the change's author can't stand in for them."""

from datetime import UTC, datetime

import pytest

from gatelab.model.errors import UsageError
from gatelab.workflows import human_records


@pytest.fixture
def team(shop):
    shop.commit({"gatelab-policy.toml": 'version = "v1"\nmode = "block"\n'})
    shop.git("switch", "-qc", "topic")
    return shop


def attest(repo, subject, commit="topic"):
    with repo.workspace() as workspace:
        return human_records.attest(workspace, [subject], "reviewer", "", "Read it", 30, commit)


def merge_attestation(repo, subject):
    repo.git("switch", "-q", "main")
    attest(repo, subject)
    repo.commit(title="Attest")
    repo.git("switch", "-q", "topic")
    (repo.path / ".git/gatelab/lab.duckdb").unlink()


def test_a_cleared_review_survives_a_rebase_and_lapses_with_an_edit(team):
    team.commit({"gatelab.toml": "test_timeout = 60\n"})
    result = team.check()
    assert (result.judgement.verdict, result.is_blocked) == ("review", True)
    assert team.git("rev-parse", "HEAD") in result.how_to_clear
    merge_attestation(team, "review")
    assert (team.check().is_blocked, team.check().judgement.cleared_by) == (False, "reviewer")
    team.git("rebase", "-q", "main")
    assert not team.check().is_blocked
    assert team.write({"gatelab.toml": ("60", "1")}).check().is_blocked


def test_a_review_is_cleared_neither_by_the_store_nor_by_the_change(team):
    team.commit({"gatelab.toml": "test_timeout = 60\n"})
    with pytest.raises(UsageError, match="from the base branch"):
        attest(team, "review")
    team.git("switch", "-q", "main")
    attest(team, "review")
    team.git("stash", "-qu")
    team.git("switch", "-q", "topic")
    assert team.check().is_blocked
    team.git("stash", "pop", "-q")
    assert team.check().is_blocked


def test_an_expired_attestation_clears_nothing(team, monkeypatch):
    team.commit({"shop.py": "def ("})
    monkeypatch.setattr(human_records, "_now", lambda: datetime(2020, 1, 1, tzinfo=UTC))
    merge_attestation(team, "review")
    assert team.check().is_blocked


def test_a_reviewer_can_let_an_unmeasured_change_through(team):
    team.commit({"shop.py": "def ("})
    merge_attestation(team, "review")
    assert team.json("check")["tasks"][0]["verdict"] == "unmeasured"


def test_a_finding_needs_a_reason_for_its_place_and_is_not_cleared_as_a_review(team):
    team.commit({"shop.py": ("def cost", "def door():\n    return 1\n\n\ndef cost")})
    merge_attestation(team, "review")
    result = team.check()
    assert (result.judgement.codes, result.is_blocked) == (("UNJUSTIFIED_DIFF",), True)
    merge_attestation(team, "shop.py")
    assert not team.check().is_blocked


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"gatelab-waivers.toml": "[[waiver]]\nowner = 'a'\n"}, "gatelab-waivers.toml:1: `waiver`: missing"),
        ({"gatelab-policy.toml": ("mode", "min_kill_rate = 0.5\nmode")}, "its version stays 'v1'"),
    ],
)
def test_a_rule_file_that_would_break_later_checks_is_held(team, files, words):
    result = team.write(files).check()
    assert (result.is_blocked, words in result.judgement.reason) == (True, True)


def test_a_file_with_one_table_in_single_brackets_can_be_added_to(team):
    team.write(
        {
            "gatelab-waivers.toml": '[Waiver]\nowner = "a"\nreason = "b"\ngranted = 2027-01-01\nexpires = 2027-01-02\npath = "c"\n'
        }
    )
    with team.workspace() as workspace:
        human_records.waive(workspace, "d", "Soon", 1, None, None, "e")
        assert [waiver.owner for waiver in workspace.current_files().waivers()] == ["a", "d"]
