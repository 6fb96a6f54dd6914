import json
import os
import subprocess
from importlib import metadata

import pytest
import yaml

from gatelab.git.repository import Repository
from gatelab.model.agents import Agent
from gatelab.model.errors import UsageError
from gatelab.workflows.init import set_up

WORKFLOW = ".github/workflows/gatelab.yml"


def init(repo, folder=".", source="gatelab.whl", pre_commit=False, agents=(), agents_md=False):
    return set_up(Repository.open(repo.path / folder), source, pre_commit, agents, agents_md)


def read(repo, name):
    return yaml.safe_load((repo.path / name).read_text())


def test_it_adds_to_what_is_there_once(repo):
    theirs = {"hooks": [{"type": "command", "command": "make lint"}]}
    repo.write({".claude/settings.json": json.dumps({"model": "é", "hooks": {"Stop": [theirs]}}), "AGENTS.md": "Ours."})
    init(repo, pre_commit=True, agents=Agent, agents_md=True)
    claude, codex, cursor, gemini = (read(repo, agent.settings_file) for agent in Agent)
    assert (claude["model"], claude["hooks"]["Stop"][0]) == ("é", theirs)
    handlers = [
        claude["hooks"]["Stop"][1]["hooks"][0],
        codex["hooks"]["Stop"][0]["hooks"][0],
        cursor["hooks"]["stop"][0],
        gemini["hooks"]["AfterAgent"][0]["hooks"][0],
    ]
    assert [(each["command"].split()[2], each["timeout"]) for each in handlers] == [
        ("claude", 600),
        ("codex", 600),
        ("cursor", 600),
        ("gemini", 600_000),
    ]
    assert cursor["version"] == 1
    assert (repo.path / "AGENTS.md").read_text().startswith("Ours.\n\n## The merge gate")
    assert init(repo, pre_commit=True, agents=Agent, agents_md=True).written == {}


@pytest.mark.parametrize("text", ["{\n// ours\n}", "[]", '{"hooks": {"Stop": {}}}'])
def test_settings_that_cannot_be_added_to_change_nothing(repo, text):
    with pytest.raises(UsageError, match=r"settings\.json"):
        init(repo.write({".claude/settings.json": text}), agents=[Agent.CLAUDE])
    assert repo.git("status", "--porcelain") == "?? .claude/"


@pytest.mark.parametrize(
    "text",
    [
        "# Ours.\nrepos:\n- repo: a\n  hooks: [{id: é}]\n\n# Ours too.\nci:\n  skip: [b]\n",
        "# Ours.\nrepos:\n  -   repo: a\n      hooks:\n        - id: b  # Ours too.",
    ],
)
def test_the_pre_commit_frameworks_list_gains_an_entry(repo, text):
    init(repo.write({".pre-commit-config.yaml": text}), pre_commit=True)
    config = read(repo, ".pre-commit-config.yaml")
    assert config["repos"].pop()["hooks"][0]["entry"] == "gatelab hook --repo ./"
    assert config == yaml.safe_load(text)
    assert (repo.path / ".pre-commit-config.yaml").read_text().count("# Ours") == 2
    assert not (repo.path / ".git/hooks/pre-commit").exists()


def test_a_git_hook_that_is_not_ours_to_write_is_left_alone(repo, tmp_path):
    repo.write({".git/hooks/pre-commit": "#!/bin/sh\nmake lint\n"})
    assert "is already there" in init(repo, pre_commit=True).to_do[-1]
    assert (repo.path / ".git/hooks/pre-commit").read_text() == "#!/bin/sh\nmake lint\n"
    repo.git("config", "core.hooksPath", tmp_path / "shared")
    assert "other repositories" in init(repo, pre_commit=True).to_do[-1]
    assert not (tmp_path / "shared").exists()


@pytest.mark.parametrize(
    ("origin", "source"),
    [
        ({"url": "https://u:pw@example.invalid/g.git", "vcs_info": {"commit_id": "abc"}}, "git+https://example.invalid/g.git@abc"),
        ({"url": "ssh://git@example.invalid/g.git", "vcs_info": {"commit_id": "abc"}}, "git+https://example.invalid/g.git@abc"),
        ({"url": "https://example.invalid/g.whl?token=1", "archive_info": {}}, "https://example.invalid/g.whl"),
        ({"url": "file:///nowhere/g.whl", "archive_info": {}}, ""),
        ({}, ""),
    ],
)  # fmt: skip
def test_ci_installs_gatelab_from_where_this_copy_came(repo, monkeypatch, origin, source):
    monkeypatch.setattr(type(metadata.distribution("gatelab")), "read_text", lambda self, name: json.dumps(origin))
    done = init(repo, source=None)
    assert read(repo, WORKFLOW)["env"]["GATELAB_SOURCE"] == source
    assert any("GATELAB_SOURCE" in line for line in done.to_do) is (not source)


@pytest.mark.parametrize(
    ("policy", "fails"),
    [
        (None, False),
        ('version = "block"\nmode = "warn"  # not yet mode = "block"\n# mode = "block"\n', False),
        ('version = "v1"\nmode = "block"\n', True),
        ("\ufeffMode='Block'\r\nversion = 1\r\n", True),
    ],
)
def test_the_job_fails_only_in_block_mode_even_if_gatelab_never_ran(repo, tmp_path, policy, fails):
    repo.write({"a b/x": ""}).git("switch", "-qc", "master")
    repo.commit()
    init(repo, "a b")
    repo.commit({"a b/gatelab-policy.toml": policy})
    workflow = read(repo, WORKFLOW)
    assert workflow[True] == {"pull_request": None, "merge_group": None, "push": {"branches": ["master"]}}
    *steps, decide = workflow["jobs"]["gatelab"]["steps"]
    assert all(step["continue-on-error"] for step in steps)

    def run(step, **env):
        env = {**os.environ, "PROJECT": workflow["env"]["PROJECT"], "BASE": "master", **env}
        return subprocess.run(["bash", "-ec", step["run"]], cwd=repo.path, env=env, capture_output=True).returncode

    (output := tmp_path / "output").touch()
    assert run(next(step for step in steps if step.get("id") == "mode"), GITHUB_OUTPUT=str(output)) == 0
    advisory = output.read_text().strip().removeprefix("advisory=")
    assert run(decide, ADVISORY=advisory, OUTCOME="failure") == int(fails)
    assert run(decide, ADVISORY=advisory, OUTCOME="success") == 0
