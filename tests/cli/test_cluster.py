import json
import os
import signal
import subprocess
import sys
import time

from distributed import LocalCluster


def test_a_loopback_cluster_gives_the_local_verdicts_though_a_worker_is_killed(heavy, tmp_path):
    heavy.commit(title="Heavy (#1)")
    heavy.commit({"shop.py": ("12", "13"), "test_shop.py": ("12", "13")}, "Dearer (#2)")
    heavy.commit({"shop.py": ("13", "14")}, "Broken (#3)")
    started = tmp_path / "started"  # gets the worker's id: a shell stands between it and each set-up command
    heavy.write({"gatelab.toml": f'setup = ["ps -o ppid= -p $PPID >> {started} && sleep 0.5"]'})
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    loopback = {"scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}, "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options, **loopback, local_directory=tmp_path) as cluster:
        remote = ["--python", heavy.python, "--cluster", cluster.scheduler_address]
        command = [sys.executable, "-m", "gatelab", "replay", "--json", *remote]
        with subprocess.Popen(command, cwd=heavy.path, stdout=subprocess.PIPE) as process:
            while process.poll() is None and not (started.exists() and started.read_text()):
                time.sleep(0.02)
            os.kill(int(started.read_text().split()[0]), signal.SIGKILL)
            tasks = json.load(process.stdout)["tasks"]
        trials = heavy.json("inject", "--only", "old-tree/comment", *remote)
    local = ["--python", heavy.python, "--store", tmp_path / "local.duckdb"]
    assert [task["verdict"] for task in tasks] == ["pass", "pass", "pass", "flag"]
    assert heavy.json("replay", *local)["tasks"] == tasks
    assert heavy.json("inject", "--only", "old-tree/comment", *local) == trials
