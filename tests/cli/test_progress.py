"""What a long job shows while it runs, and when it is ended."""

import json
import signal
import subprocess
import sys
import time

from gatelab.runners.stages import reporting_stages_to


def test_the_stages_inside_a_task_count_up_to_their_totals(heavy, tmp_path, monkeypatch):
    monkeypatch.setenv("GATELAB_CACHE", str(tmp_path / "cache"))
    last = {}
    with reporting_stages_to(lambda what, done, total: last.update({what: (done, total)} if total else {})):
        heavy.check()
    assert last["Running the tests"] == (2, 2)
    assert last["Mutants"][0] == last["Mutants"][1] > 0


def test_a_replay_that_is_ended_prints_the_newest_tasks_that_it_finished(shop, tmp_path):
    reached = tmp_path / "reached"
    slow = f"def test_slow():\n    open({str(reached)!r}, 'w').close()\n    __import__('time').sleep(600)\n"
    shop.commit({"test_slow.py": slow, "shop.py": ("5", "6"), "test_shop.py": ("5", "6")}, "Slow (#1)")
    shop.git("rm", "-q", "test_slow.py")
    shop.commit({"shop.py": ("6", "7"), "test_shop.py": ("6", "7")}, "Middle (#2)")
    shop.commit({"shop.py": ("7", "8"), "test_shop.py": ("7", "8")}, "Newest (#3)")
    command = [sys.executable, "-m", "gatelab", "replay", "--python", shop.python, "--jobs", "1", "--json"]
    with subprocess.Popen(command, cwd=shop.path, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        while process.poll() is None and not reached.exists():
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
        output, errors = process.communicate()
    document = json.loads(output)
    assert (process.returncode, document["partial"]) == (143, True), errors
    assert document["tasks"][-1]["title"] == "Newest (#3)"
    assert "Slow (#1)" not in [task["title"] for task in document["tasks"]]
