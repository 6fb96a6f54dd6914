"""What happens when the machine, or another command, gets in the way."""

import errno
import resource
import subprocess
import sys

import pytest

import kills
from gatelab.git.tasks import Selection
from gatelab.workflows.replay import replay


@pytest.mark.skipif(sys.platform != "linux", reason="looks for processes in /proc")
def test_random_kills_lose_nothing(tmp_path):
    assert kills.survive_kills(tmp_path, 3) == {"replay": 1, "inject": 1, "import": 1}


def test_a_search_for_regressions_that_was_interrupted_is_taken_up_again(tmp_path):
    def interrupt(what, done, total):
        if done == total == 4:
            raise KeyboardInterrupt

    repo = kills.history(tmp_path / "project")
    with repo.workspace() as workspace:
        with pytest.raises(KeyboardInterrupt):
            replay(workspace, Selection(), python=repo.python, jobs=1, progress=interrupt)
        resumed = replay(workspace, Selection(), python=repo.python, jobs=1)
        assert (resumed.reused, len(resumed.regressions)) == (4, 1)
        steps = []
        replay(workspace, Selection(), python=repo.python, jobs=1, progress=lambda what, *_: steps.append(what))
        assert steps == ["Replaying"]


def test_two_commands_share_a_new_store(heavy):
    heavy.commit()
    command = [sys.executable, "-m", "gatelab", "replay", "--json", "--python", heavy.python, "--jobs", "1"]
    runs = [subprocess.Popen(command, cwd=heavy.path, stdout=subprocess.PIPE) for _ in range(2)]
    first, second = (run.communicate()[0] for run in runs)
    assert [run.returncode for run in runs] == [0, 0]
    assert first == second
    assert heavy.json("show", "HEAD")["tasks"][0]["verdict"] == "pass"


def test_a_test_that_finds_the_disk_full_is_no_finding_and_is_run_again(heavy, tmp_path):
    (sign := tmp_path / "full").touch()
    full = f"    if __import__('os').path.exists({str(sign)!r}):\n        raise OSError({errno.ENOSPC}, 'No space left on device')\n"
    heavy.commit({"test_shop.py": ("def test_heavy():\n", f"def test_heavy():\n{full}")})
    judgement = heavy.replay_last().judgement
    assert (judgement.verdict, "disk is full" in judgement.reason) == ("unmeasured", True)
    sign.unlink()
    assert heavy.outcome() == "pass"


def test_a_store_that_cannot_grow_is_named_and_keeps_what_it_had(heavy):
    heavy.run("replay", "--python", heavy.python)
    before = kills.contents(store := heavy.path / ".git/gatelab/lab.duckdb")
    heavy.commit()
    limit = (resource.RLIMIT_FSIZE, (3000, 3000))
    # Under the limit, Python would write broken bytecode.
    command = [sys.executable, "-B", "-m", "gatelab", "attest", "inferred", "--observation", "x" * 5000]
    done = subprocess.run(
        command, cwd=heavy.path, capture_output=True, text=True, preexec_fn=lambda: resource.setrlimit(*limit)
    )
    assert (done.returncode, done.stderr.count("\n")) == (3, 1)
    assert str(store) in done.stderr
    assert kills.contents(store) == before
    assert heavy.outcome() == "pass"


def test_a_store_in_the_working_tree_is_no_part_of_the_change(heavy):
    options = "--python", heavy.python, "--store", "lab.duckdb"
    heavy.run("check", "--write-receipt", "receipt.json", *options)
    assert heavy.json("check", "--receipt", "receipt.json", *options)["tasks"][0]["verdict"] == "pass"
