"""A scripted team follows the manual from `init` to `block`. Its labels are scripted too."""

import csv
import io
import json
import shutil
import sys
from contextlib import chdir
from datetime import UTC, datetime, timedelta
from itertools import count
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from gatelab.cli.main import app
from gatelab.inputs.project_files import read_policy
from gatelab.model.errors import Refused
from gatelab.model.records import Fault
from gatelab.workflows import check
from support import Repo

POLICY = "gatelab-policy.toml"
FEW_TASKS = """
[promotion]
min_tasks_for_warn = 2
min_tasks_per_fault = 1
judge_on = "estimate"
"""
HERE = ("--python", sys.executable, "--jobs", 1)
ONE_OF_EACH_FAULT = (
    *("drop-link/no-citation", "old-tree/source", "old-revision/citation"),
    *("strip-assertion/every-assertion", "unclaimed-branch/branch", "pass-on-wrong/self-comparison"),
)
FEES = ("postage", "packing", "customs", "insurance", "returns")
NOW = datetime.now(UTC)


def run(repo, *arguments, code=0):
    """In this process, which saves a second of imports for each command."""
    with chdir(repo.path):
        done = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert done.exit_code == code, done.output
    return json.loads(done.stdout)


def feature(name):
    return {
        f"{name}.py": ("return weight", "return weight + 2"),
        f"test_{name}.py": f"from {name} import {name}\n\n\ndef test_{name}():\n    assert {name}(3) == 5\n",
        "CHANGELOG.md": ("# Changes\n", f"# Changes\n- {name}\n"),
    }


class Team:
    def __init__(self, repo, artifacts, monkeypatch):
        self.repo, self.artifacts, self.runs, self.days_ago = repo, artifacts, count(1), 30
        monkeypatch.setattr(check, "datetime", SimpleNamespace(now=lambda zone: self.now))

    @property
    def now(self):
        return NOW - timedelta(days=self.days_ago) if self.days_ago else datetime.now(UTC)

    def commit(self, title, files=None):
        return self.repo.commit(files, title, date=self.now.isoformat(timespec="seconds"))

    def open(self, branch, files):
        self.repo.git("switch", "-qc", branch)
        self.commit(branch, files)
        self.repo.git("switch", "-q", "main")

    def ci(self, branch, code=0):
        """What the starter workflow does, in a fresh clone."""
        number = next(self.runs)
        job = self.artifacts.with_name(f"job-{number}")
        self.repo.git("clone", "-q", "--branch", branch, self.repo.path, job / "clone")
        document = run(clone := Repo(job / "clone"), "check", "--base", "origin/main", *HERE, code=code)
        run(clone, "export", job / "artifact/evidence")
        shutil.make_archive(self.artifacts / str(number), "zip", job / "artifact")
        return document

    def squash(self, branch):
        self.repo.git("merge", "-q", "--squash", branch)
        self.commit(f"{branch} (#{next(self.runs)})")

    def label_everything_good(self):
        sheet = self.artifacts.with_name(f"labels-{next(self.runs)}.csv")
        run(self.repo, "review", "--export", sheet)
        rows = list(csv.DictReader(io.StringIO(sheet.read_text("utf-8-sig"))))
        sheet.write_text("commit,label\n" + "".join(f"{row['commit']},good\n" for row in rows))
        run(self.repo, "review", "--import", sheet)


def test_from_init_to_a_blocked_change_that_a_reviewer_clears(repo, artifacts, monkeypatch):
    team = Team(repo, artifacts, monkeypatch)
    repo.write({f"{name}.py": f"def {name}(weight):\n    return weight\n" for name in FEES})
    start = team.commit("Start", {"CHANGELOG.md": "# Changes\n", ".gitattributes": "CHANGELOG.md merge=union\n"})
    for number, name in enumerate(FEES[:2]):
        team.commit(f"{name} (#10{number})", feature(name))

    # Shadow: calibrate on history.
    run(repo, "init", "--source", "gatelab.whl")
    repo.append(POLICY, FEW_TASKS)
    run(repo, "replay", "--range", f"{start}..main", *HERE)
    with pytest.raises(Refused, match="Not promoted to warn"):
        run(repo, "promote")
    team.label_everything_good()
    run(repo, "tune", "--out", POLICY)
    trials = run(repo, "inject", "--last", 1, *(f"--only={name}" for name in ONE_OF_EACH_FAULT), *HERE)["trials"]
    assert {each["fault"] for each in trials if each["outcome"] == "caught"} == {f for f in Fault if f.is_required}
    assert run(repo, "promote")["mode"] == "warn"
    warned = team.commit("Warn (#102)")

    # Warn: two changes are open at once, so the second is squashed onto a changelog that its check never saw.
    for team.days_ago, branches in ((15, FEES[2:4]), (1, FEES[4:])):
        for branch in branches:
            team.open(branch, feature(branch))
            assert team.ci(branch)["tasks"][0]["verdict"] == "pass"
        for branch in branches:
            team.squash(branch)
    team.days_ago = 0
    run(repo, "replay", "--range", f"{warned}..main", *HERE)
    with pytest.raises(Refused, match="Not promoted to block"):
        run(repo, "promote")
    assert run(repo, "import", "--github")["rows"]["verdicts"] == 3
    team.label_everything_good()
    assert run(repo, "promote")["mode"] == "block"
    team.commit("Block")
    assert read_policy(repo.path / POLICY).promotion.min_warn_days == 14

    # Block: nothing is marked high-risk, so every change is in scope.
    team.open("broken", {"test_postage.py": ("    assert", "    assert False\n    assert")})
    assert "FAILING_TEST" in team.ci("broken", code=1)["why"]
    team.open("looser", {"gatelab.toml": "max_mutants = 1\n"})
    assert "awaits review" in team.ci("looser", code=1)["why"]
    run(repo, "attest", "review", "--commit", "looser", "--by", "reviewer", "--observation", "Agreed")
    team.open("attestation", {})
    team.ci("attestation")
    team.squash("attestation")
    assert "reviewer has reviewed it" in team.ci("looser")["why"]
