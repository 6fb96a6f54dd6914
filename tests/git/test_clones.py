"""Clones that lack a trunk or some of their objects."""

import shutil

import pytest

from gatelab.model.errors import UsageError
from support import Repo


def trunk(repo):
    with repo.workspace() as workspace:
        return workspace.repository.trunk()


def clone(repo, *options):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", *options, repo.path.as_uri(), repo.path.with_name("clone"))
    return Repo(repo.path.with_name("clone"))


def with_a_feature(shop, trunk_name):
    shop.git("branch", "-m", trunk_name)
    shop.git("checkout", "-qb", "feature")
    shop.commit({"shop.py": ("5", "6")})
    return shop


@pytest.mark.parametrize(("name", "found"), [("master", "master"), ("develop", "develop"), ("production", None)])
def test_the_trunk_is_known_by_its_name(shop, name, found):
    assert trunk(with_a_feature(shop, name)) == found


def test_a_remotes_default_branch_is_the_trunk_whatever_its_name(shop):
    with_a_feature(shop, "production").git("checkout", "-q", "production")
    copy = clone(shop, "--origin", "upstream")
    copy.git("checkout", "-q", "feature")
    assert trunk(copy) == "upstream/HEAD"


def test_a_clone_of_a_checkout_does_not_take_its_branch_for_the_trunk(shop):
    assert trunk(clone(with_a_feature(shop, "main"))) == "origin/main"


def test_ci_names_the_target_of_a_pull_request(shop, monkeypatch):
    monkeypatch.setenv("GITHUB_BASE_REF", "production")
    assert trunk(with_a_feature(shop, "production")) == "production"


@pytest.mark.parametrize("checkout", [[], ["--detach"], ["-b", "work"]])
def test_check_refuses_a_clone_of_one_branch(shop, checkout):
    copy = clone(with_a_feature(shop, "main"), "--single-branch")
    copy.git("checkout", "-q", *checkout)
    with pytest.raises(UsageError, match="--base"):
        copy.check()


def test_check_judges_the_commits_of_a_branch_off_develop(shop):
    assert "FAILING_TEST" in with_a_feature(shop, "develop").check().judgement.codes


def test_check_sees_an_uncommitted_edit_inside_a_submodule(shop, tmp_path):
    Repo(tmp_path / "library").commit({"prices.py": "LIGHT = 5\n"})
    shop.git("-c", "protocol.file.allow=always", "submodule", "add", tmp_path / "library", "library")
    shop.commit({"shop.py": "from library.prices import LIGHT\n\n\ndef cost(weight):\n    return LIGHT\n"})
    assert shop.check().judgement.verdict == "skip"
    shop.write({"library/prices.py": ("5", "6")})
    assert "FAILING_TEST" in shop.check().judgement.codes


@pytest.mark.parametrize("left_out", ["blob:none", "tree:0"])
def test_a_partial_clone_is_measured_and_left_as_it_was(heavy, left_out):
    heavy.commit(title="Heavy (#1)")
    heavy.commit({"shop.py": ("12", "13"), "test_shop.py": ("12", "13")}, "Dearer (#2)")
    copy = clone(heavy, f"--filter={left_out}")

    def contents():
        return {p: p.read_bytes() for p in copy.path.rglob("*") if p.is_file() and p.parent.name != "gatelab"}

    before = contents()
    assert [task.judgement.verdict for task in copy.replay(range="HEAD~2..HEAD^")] == ["pass"]
    assert contents() == before


def test_doctor_foresees_a_partial_clone_whose_remote_is_gone(heavy):
    heavy.commit()
    copy = clone(heavy, "--filter=blob:none")
    shutil.rmtree(heavy.path)
    assert "partial clone" in copy.run("doctor", "--python", copy.python, code=3).stdout
