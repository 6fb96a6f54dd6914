"""Services from gatelab.toml, with a real PostgreSQL that each test starts on loopback."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from glob import glob
from pathlib import Path

import pytest

from gatelab.model.errors import Unmeasurable
from gatelab.model.settings import Service
from gatelab.runners.services import Instance

PROGRAMS = [Path(path).parent for path in (shutil.which("initdb"), *glob("/usr/lib/postgresql/*/bin/initdb")) if path]
needs_postgres = pytest.mark.skipif(not PROGRAMS and not os.environ.get("CI"), reason="PostgreSQL is not installed")
SETTINGS = """
setup = ["psql -qc 'create table parcels (weight int)'"]
env = { PATH = "PROGRAMS" }

[services.db]
start = "initdb -D {dir}/data -A trust -U test --no-sync && exec postgres -D {dir}/data -h 127.0.0.1 -p {port} -k {dir} -F"
ready = "pg_isready"
user = "postgres"
env = { PGHOST = "127.0.0.1", PGPORT = "{port}", PGUSER = "test", PGDATABASE = "postgres" }
"""
SOURCE = """
from tests.database import sql


def store(weight):
    sql(f"insert into parcels values ({weight})")
"""
DATABASE = """
import subprocess


def sql(text):
    return subprocess.run(["psql", "-qAtc", text], check=True, capture_output=True, text=True).stdout.strip()
"""
# It leaves its rows behind, so it passes only on a database that nothing else has used.
TEST = """
from depot import store
from tests.database import sql


def test_store():
    assert sql("select count(*) from parcels") == "0"
    store(3)
    assert sql("select sum(weight) from parcels") == "3"
"""


@pytest.fixture
def temporary():
    """One that the service's user can reach."""
    folder = Path(tempfile.mkdtemp(prefix="services-"))
    folder.chmod(0o1777)
    yield folder
    shutil.rmtree(folder)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@needs_postgres
def test_two_jobs_have_a_database_each_and_no_run_sees_anothers_rows(repo, temporary):
    settings = SETTINGS.replace("PROGRAMS", f"{PROGRAMS[0]}:/usr/bin:/bin")
    repo.commit({"gatelab.toml": settings, "depot.py": SOURCE, "tests/database.py": DATABASE, "test_depot.py": TEST})
    repo.commit({"depot.py": ("{weight}", "{weight + 1}"), "test_depot.py": ('"3"', '"4"')}, "Boxed (#1)")
    repo.commit({"depot.py": ("weight + 1", "weight + 2")}, "Wrong (#2)")
    done = repo.run("replay", "--last=2", "--jobs=2", "--python", repo.python, "--json", env={"TMPDIR": str(temporary)})
    assert sorted(task["verdict"] for task in json.loads(done.stdout)["tasks"]) == ["flag", "pass"]
    wait_for(lambda: not list(temporary.glob("gatelab*")))


def test_a_service_that_fails_gives_its_own_words(tmp_path):
    service = Instance("cache", Service("echo Error: no room for {id}; exit 1"), 60)
    with pytest.raises(Unmeasurable, match=r"cache did not start: Error: no room for gatelab_\w+"):
        service.start(tmp_path, os.environ)
    service.close()


def test_a_service_that_never_answers_is_given_up(tmp_path):
    service = Instance("cache", Service("exec sleep 600 # {port}"), 0.2)
    with pytest.raises(Unmeasurable, match="not ready"):
        service.start(tmp_path, os.environ)
    service.close()


def test_a_reset_command_saves_the_restart(tmp_path):
    log = tmp_path / "log"
    service = Instance("db", Service(f"echo up >> {log}", reset=f"echo reset >> {log}", stop=f"echo down >> {log}"), 60)
    service.start(tmp_path, os.environ)
    assert not service.reset(tmp_path, os.environ)
    service.close()
    assert log.read_text().split() == ["up", "reset", "down"]


def test_a_service_is_stopped_even_if_gatelab_is_killed(shop, tmp_path):
    pid, stopped = tmp_path / "pid", tmp_path / "stopped"
    service = f'[services.a]\nstart = "echo $$ > {pid}; exec sleep 600"\nready = "false"\nstop = "touch {stopped}"'
    shop.commit({"gatelab.toml": service})
    with subprocess.Popen([sys.executable, "-m", "gatelab", "doctor", "--python", shop.python], cwd=shop.path) as run:
        wait_for(lambda: run.poll() is not None or (pid.exists() and pid.read_text()))
        run.send_signal(signal.SIGKILL)
    state = ["ps", "-o", "stat=", "-p", pid.read_text().strip()]
    wait_for(lambda: stopped.exists() and subprocess.run(state, capture_output=True).stdout[:1] in (b"", b"Z"))
