import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import generated as made
from gatelab.model.agents import Agent
from gatelab.model.judgement import Finding, Judgement
from gatelab.model.outcomes import Code, Verdict
from gatelab.workflows.hooks import before_stop

UNTESTED = {"shop.py": ("    if weight", "    if weight < 0:\n        return 0\n    if weight")}


def stop(folder, messages, **event):
    findings = tuple(Finding("", Code.WEAK_ORACLE, None, "a.py", 1, text, (), f"Mend {text}", "") for text in messages)
    judgement = Judgement(made.evidence(1).task, "", "", Verdict.FLAG if findings else Verdict.PASS, "", findings)
    workspace, result = SimpleNamespace(store_path=folder / "lab.duckdb"), SimpleNamespace(judgement=judgement)
    return before_stop(workspace, lambda head: result, json.dumps(event).encode())


def test_the_agent_hears_three_findings_once(tmp_path):
    reply = stop(tmp_path, "abcde", session_id="one")
    assert [line.strip() for line in reply.text.splitlines() if "Mend" in line] == [
        f"To clear: Mend {x}" for x in "abc"
    ]
    assert (reply.holds_back, "2 more findings" in reply.text) == (True, True)
    assert not stop(tmp_path, "abcde", session_id="one").holds_back
    assert stop(tmp_path, "abcde", session_id="two").holds_back
    assert not stop(tmp_path, "z", conversation_id="three", status="aborted").holds_back


@settings(max_examples=30)
@given(st.lists(st.text("abc", min_size=1, max_size=2), min_size=4, max_size=12))
def test_no_run_of_findings_keeps_an_agent_for_a_fourth_round(tmp_path_factory, rounds):
    folder = tmp_path_factory.mktemp("store")
    held = "".join("x" if stop(folder, each, stop_hook_active=False).holds_back else " " for each in rounds)
    assert held.startswith("x") and "xxxx" not in held


@pytest.mark.parametrize(
    ("agent", "sent_back", "let_go"),
    [
        (Agent.CODEX, {"decision": "block", "reason": "text"}, {"systemMessage": "text"}),
        (Agent.CURSOR, {"followup_message": "text"}, {}),
    ],
)
def test_each_agent_is_answered_in_its_own_format(agent, sent_back, let_go):
    assert (agent.answer("text", True), agent.answer("text", False), agent.answer("", False)) == (sent_back, let_go, {})


@pytest.fixture
def shell(tmp_path):
    """With a `gatelab` on PATH that runs tests in this environment."""
    (script := tmp_path / "gatelab").write_text(
        f'#!/bin/sh\nexec {sys.executable} -m gatelab "$@" --python {sys.executable} -j1\n'
    )
    script.chmod(0o755)
    env = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    return lambda command, cwd: subprocess.run(
        command, shell=True, cwd=cwd, env=env, input="{}", capture_output=True, text=True
    )


def test_the_installed_stop_hook_works_from_any_folder_and_fails_open(heavy, shell):
    heavy.run("init", "--stop-hook", "claude")
    (entry,) = json.loads((heavy.path / ".claude/settings.json").read_text())["hooks"]["Stop"]
    heavy.write(UNTESTED)
    answer = json.loads(shell(entry["hooks"][0]["command"], heavy.path / "claims").stdout)
    assert answer["decision"] == "block" and "shop.py:3: UNJUSTIFIED_DIFF" in answer["reason"]
    Path(heavy.path, ".git/gatelab/lab.duckdb").write_text("damaged")
    done = shell(entry["hooks"][0]["command"], heavy.path)
    assert (done.returncode, list(json.loads(done.stdout))) == (0, ["systemMessage"])


def test_the_pre_commit_hook_judges_what_is_being_committed(heavy, shell):
    heavy.write({"gatelab-policy.toml": 'version = "v1"\nmode = "block"\n'}).git("add", "gatelab-policy.toml")
    heavy.git("commit", "-qm", "Block")
    heavy.run("init", "--pre-commit")
    heavy.git("add", "--update")
    heavy.write(UNTESTED)
    refused = shell("git commit -am Everything", heavy.path)
    assert (refused.returncode, "shop.py:3: UNJUSTIFIED_DIFF" in refused.stderr) == (1, True)
    accepted = shell("git commit -m Staged", heavy.path)
    assert (accepted.returncode, accepted.stderr) == (0, "")
