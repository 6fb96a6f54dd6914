"""Kills replay, inject and import at random moments, and checks what each next run finds."""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path

from gatelab.model.records import Label, StoredVerdict, Trial
from gatelab.store.store import Store
from support import Repo, gatelab

FEE = "def fee(days):\n    if days > {}:\n        return days * {}\n    return 0\n"
TEST = "\n\ndef test_{0}():\n    assert fee({0}) == {1}\n"


def history(folder):
    """Passes, a flag, and a regression that only the search after the last task finds."""
    repo = Repo(folder)
    repo.commit(
        {"fees.py": FEE.format(2, 3), "test_fees.py": "from fees import fee\n" + TEST.format(9, 27)}, "Start (#1)"
    )
    repo.commit({"fees.py": FEE.format(2, 4), "test_fees.py": ("27", "36")}, "Dearer (#2)")
    repo.commit({"fees.py": FEE.format(3, 4)}, "Tidy (#3)")
    repo.append("test_fees.py", TEST.format(3, 12) + TEST.format(2, 0)).commit(
        {"fees.py": FEE.format(2, 4)}, "Mend (#4)"
    )
    return repo


def contents(path):
    store = Store(path)
    return {
        *((task.head, task.verdict, task.findings) for task in store.read(StoredVerdict)),
        *((label.commit, label.label) for label in store.read(Label)),
        *((trial.head, trial.name, trial.outcome) for trial in store.read(Trial)),
    }


def processes_using(value):
    """Those that have it in their environment."""

    def mentions(path):
        try:
            return os.fsencode(value) in path.read_bytes()
        except OSError:
            return False

    return [path.parent.name for path in Path("/proc").glob("[0-9]*/environ") if mentions(path)]


def survive_kills(folder, count, seed=0):
    """Returns how many kills hit a running command, by command."""
    repo, chance = history(folder / "project"), random.Random(seed)
    (scratch := folder / "scratch").mkdir()
    env, running = {"TMPDIR": str(scratch)}, ["--python", repo.python, "--jobs"]
    commands = {
        "replay": lambda: ["replay", *running, chance.choice("12")],
        "inject": lambda: [
            "inject",
            "--only",
            "old-tree/comment",
            *running,
            chance.choice("12"),
        ],
        "import": lambda: ["import", folder / "export"],
    }

    def arguments(name, store):
        return [*map(str, commands[name]()), "--repo", str(repo.path), "--store", str(store), "--json"]

    starts, ends, seconds, whole = {}, {}, {}, folder / "whole.duckdb"
    for name in commands:
        if name == "import":
            gatelab("export", folder / "export", "--repo", repo.path, "--store", whole)
            whole.unlink()
        starts[name], started = whole.read_bytes() if whole.exists() else None, time.monotonic()
        json.loads(gatelab(*arguments(name, whole), env=env).stdout)
        ends[name], seconds[name] = contents(whole), time.monotonic() - started
    assert "critical" in {row[1] for row in ends["replay"]}
    hits = dict.fromkeys(commands, 0)
    while sum(hits.values()) < count:
        name, store = min(hits, key=hits.get), folder / f"store-{chance.getrandbits(32)}/lab.duckdb"
        store.parent.mkdir()
        if starts[name]:
            store.write_bytes(starts[name])
        before = contents(store)
        command = [sys.executable, "-m", "gatelab", *arguments(name, store)]
        with subprocess.Popen(
            command, env=os.environ | env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as run:
            time.sleep(chance.uniform(0.15, 1) * seconds[name])
            run.kill()
        hits[name] += run.returncode < 0
        assert before <= contents(store) <= ends[name]
        assert name != "import" or contents(store) in (before, ends[name])
        deadline = time.monotonic() + 20
        while processes_using(scratch):
            assert time.monotonic() < deadline, processes_using(scratch)
            time.sleep(0.05)
        gatelab(*arguments(name, store), env=env)
        assert contents(store) == ends[name]
        assert (os.listdir(scratch), os.listdir(store.parent)) == ([], [store.name])
    return hits
