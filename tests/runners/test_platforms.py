"""Stand-ins for what macOS and an old git do differently. No Mac runs these."""

import os
import shutil
import site
import subprocess
import sys
import time
import venv

import pytest

from gatelab.runners.pytest.establishing import establish_baseline
from gatelab.runners.pytest.probe_plan import NO_PROBES
from gatelab.runners.pytest.suite import Suite

LIKE_MACOS = """
import fcntl, resource, signal

del fcntl.F_SETSIG
signal.signal(signal.SIGIO, signal.SIG_IGN)
real = resource.setrlimit

def setrlimit(kind, limits):
    if kind == resource.RLIMIT_DATA:
        raise ValueError("current limit exceeds maximum limit")
    real(kind, limits)

resource.setrlimit = setrlimit
"""


def git_stand_in(folder, script):
    (folder / "git").write_text(f'#!/bin/sh\n{script}\nexec {shutil.which("git")} "$@"\n')
    (folder / "git").chmod(0o755)
    return f"{folder}:{os.environ['PATH']}"


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.skipif(sys.platform != "linux", reason="the stand-in takes things away from Linux")
def test_without_a_data_limit_or_a_deadly_sigio_tests_run_and_end_with_gatelab(shop, tmp_path):
    venv.create(tmp_path / "mac", symlinks=True)
    packages = next(tmp_path.glob("mac/lib/*/site-packages"))
    (packages / "like_macos.py").write_text(LIKE_MACOS)
    (packages / "mac.pth").write_text(f"import like_macos, site; site.addsitedir({site.getsitepackages()[0]!r})")
    python, pid_file = tmp_path / "mac/bin/python", tmp_path / "pid"
    sleeper = f"__import__('subprocess').run('echo $$ > {pid_file}; exec sleep 600', shell=True)"
    shop.append("test_shop.py", f"def test_slow():\n    {sleeper}").commit()
    with subprocess.Popen([python, "-m", "gatelab", "doctor", "--python", python], cwd=shop.path) as process:
        wait_for(lambda: process.poll() is not None or (pid_file.exists() and pid_file.read_text()))
        assert process.poll() is None
        process.kill()
    state = ["ps", "-o", "stat=", "-p", pid_file.read_text().strip()]
    wait_for(lambda: subprocess.run(state, capture_output=True).stdout[:1] in (b"", b"Z"))


def test_searches_need_only_posix_expressions(repo, tmp_path, monkeypatch):
    head = repo.commit({"a.py": "if True:\n\tVERSION = 1\nVERSIONS = 2\n"})
    monkeypatch.setenv("PATH", git_stand_in(tmp_path, r"""case "$*" in *\\[bsw]*) exit 1;; esac"""))
    with repo.workspace() as workspace:
        assert workspace.git.grep(head, r"^\s*VERSION\b.*= \d") == [("a.py", "\tVERSION = 1")]


def test_an_old_git_is_named(shop, tmp_path):
    path = git_stand_in(tmp_path, '[ "$3" = version ] && echo "git version 2.30.2" && exit')
    assert "needs 2.32" in shop.run("replay", env={"PATH": path}, code=3).stderr


def test_every_worker_is_waited_for_so_that_its_processor_time_counts(shop):
    spin = "def test_spin():\n    import time\n    while time.process_time() < 1.5:\n        pass"
    head = shop.append("test_shop.py", spin).commit()
    with shop.workspace() as workspace:
        project = workspace.project(workspace.current_files().settings(), head, shop.python)
        before = os.times()
        with Suite(project) as suite:
            _, session = establish_baseline(suite, head, None, NO_PROBES, lambda test: True)
            session.close()
    assert sum(os.times()[2:4]) - sum(before[2:4]) >= 1.5
