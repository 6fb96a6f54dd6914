"""Replay and injection, on a repository that the user names or on generated histories."""

import json
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from contextlib import suppress
from itertools import pairwise

from uv import find_uv_bin

from benchmarks.harness import (
    GATELAB,
    commit_all,
    configure_mutmut,
    environment,
    forget_results,
    held_to,
    measured,
    print_table,
    run,
    timed,
)
from gatelab.git.tasks import Selection, select_tasks
from gatelab.model.errors import Unmeasurable
from gatelab.runners.pytest.environments.environment import attempts
from gatelab.workflows import replay as workflow
from gatelab.workflows.workspace import open_workspace


def replay(folder, store, *options, cores=1):
    seconds, done = timed(
        *GATELAB, "replay", "--repo", folder, "--store", store, "--jobs", cores, "--json", *options, cores=cores
    )
    return seconds, json.loads(done.stdout)["tasks"]


def fresh_store(work):
    forget_results()
    shutil.rmtree(work / "stores", ignore_errors=True)
    return work / "stores/lab.duckdb"


def clone(work, options):
    if options.repo is None:
        raise SystemExit("This benchmark needs --repo PATH.")
    shutil.rmtree(folder := work / "clone", ignore_errors=True)
    run("git", "clone", "-q", options.repo, folder)
    if (settings := options.repo / "gatelab.toml").exists():
        shutil.copy(settings, folder)
    build_environments(folder, options.last)
    return folder


def build_environments(folder, last):
    with open_workspace(folder) as workspace:
        tip = workspace.repository.resolve("HEAD")
        project = workspace.project(workspace.current_files().settings(), tip, None)
        for task in select_tasks(workspace.repository, workspace.git, project.layout(tip), Selection(last)):
            with suppress(Unmeasurable):
                attempts(project, task.head, task.merged_at.date())[0].prepare()


def commit_by_commit(work, folder, tasks, options):
    """What one would write without gatelab. Yields each task, installed, with the seconds of its plain pytest run."""
    python = environment(
        work / f"env-script-{options.repo.resolve().name}", ["pytest", "mutmut==3.10.0", *options.needs], options.python
    )
    for task in tasks:
        run("git", "checkout", "-qf", task["head"], cwd=folder)
        run("git", "clean", "-fdxq", cwd=folder)
        timed(find_uv_bin(), "pip", "install", "--compile-bytecode", "--python", python, "-e", folder)
        with tempfile.TemporaryDirectory() as home:
            seconds, done = timed(
                python,
                "-m",
                "pytest",
                "-q",
                *options.pytest_args,
                cwd=folder,
                env={"HOME": home, "PATH": f"{python.parent}:{os.environ['PATH']}"},
                check=False,
            )
        if done.returncode > 1:
            print(f"Plain pytest could not run {task['head'][:7]}: {done.stdout[-300:]}")
        yield task, python, seconds


def speed(work, options):
    """Under default settings. The whole replay is set against one pytest run for each task that got a verdict."""
    folder, store, moments = clone(work, options), fresh_store(work), []

    def note(what, *_):
        if what == "Replaying":
            moments.append(time.perf_counter())

    with held_to(1), open_workspace(folder, store) as workspace:
        started = time.perf_counter()
        workflow.replay(workspace, Selection(options.last), jobs=1, progress=note)
        first = time.perf_counter() - started
    again, tasks = replay(folder, store, "--last", options.last)
    ours = {task["head"]: end - start for task, (start, end) in zip(tasks[::-1], pairwise(moments), strict=True)}
    judged = [task for task in tasks if task["verdict"] in ("pass", "flag", "review")]
    plain = {task["head"]: seconds for task, _, seconds in commit_by_commit(work, folder, judged, options)}
    for task in judged if options.verbose else ():
        head = task["head"]
        print(f"{head[:7]} {task['verdict']}: {ours[head]:.1f} s, and {plain[head]:.1f} s for plain pytest")
    each = [ours[head] / seconds for head, seconds in plain.items()]
    rows = [
        ("The whole replay, in plain runs for each judged task", first / sum(plain.values())),
        ("The median judged task, in plain runs", statistics.median(each)),
        ("The slowest judged task, in plain runs", max(each)),
        ("Replay again, beside the first", again / first),
    ]
    print_table(f"Replay of {len(tasks)} tasks in {first:.0f} s, {len(judged)} of them judged", ["Work", "Ratio"], rows)


def script(work, options):
    """Beside a script that also runs mutmut on each task's changed functions."""
    folder = clone(work, options)
    (work / "attributes").write_text("*.py diff=python\n")
    ours, tasks = replay(folder, fresh_store(work), "--last", options.last)
    started = time.perf_counter()
    for task, python, _ in commit_by_commit(work, folder, tasks, options):
        git = ("git", "-c", f"core.attributesFile={work / 'attributes'}")
        diff = run(*git, "diff", "-U0", task["base"], "--", "src/*.py", cwd=folder).stdout
        if names := {f"*{name}__mutmut_*" for name in re.findall(r"^@@.*@@ def (\w+)", diff, re.M)}:
            modules = re.findall(r"^\+\+\+ b/(.*)", diff, re.M)
            configure_mutmut(folder, modules, ["tests", *options.pytest_args], "forkserver")
            done = timed(python.with_name("mutmut"), "run", "--max-children", 1, *names, cwd=folder, check=False)[1]
            if done.returncode:
                print(f"mutmut failed on {task['head'][:7]}")
    theirs = time.perf_counter() - started
    print_table("Beside a script", ["gatelab, s", "The script, s", "Ratio"], [(ours, theirs, theirs / ours)])


def workers(work, options):
    folder = clone(work, options)
    one, two = (replay(folder, fresh_store(work), "--last", options.last, cores=cores)[0] for cores in (1, 2))
    print_table("Workers", ["One, s", "Two, s", "Ratio"], [(one, two, one / two)])


def trials(work, options):
    folder, store = clone(work, options), fresh_store(work)
    passed = [task for task in replay(folder, store, "--last", 8, cores=2)[1] if task["verdict"] == "pass"][-3:]
    spans = [f"{task['base']}..{task['head']}" for task in passed]
    replaying = sum(replay(folder, store, "--fresh", "--no-regressions", "--range", span)[0] for span in spans) / len(
        spans
    )
    chosen = [part for task in passed for part in ("--task", task["head"])]
    seconds, done = timed(*GATELAB, "inject", "--repo", folder, "--store", store, "--jobs", 1, "--json", *chosen)
    found = json.loads(done.stdout)
    count = len(found["controls"]) + sum(trial["outcome"] != "inapplicable" for trial in found["trials"])
    print_table(
        "Trials",
        ["Trials", "Seconds each", "Replaying a task, s", "Ratio"],
        [(count, seconds / count, replaying, seconds / count / replaying)],
    )


def generated(work, name, tasks, old_tests, seconds_each=0):
    """Each task adds one small function and its test to a suite of unrelated tests."""
    forget_results()
    shutil.rmtree(folder := work / name, ignore_errors=True)
    subprocess.run(["git", "init", "-q", folder], check=True)
    for start in range(0, old_tests, 100):
        cases = f"@pytest.mark.parametrize('n', range({min(100, old_tests - start)}))"
        (folder / f"old_{start}.py").write_text("def double(n):\n    return n * 2\n")
        (folder / f"test_old_{start}.py").write_text(
            f"import time, pytest, old_{start}\n\n{cases}\ndef test_double(n):\n    time.sleep({seconds_each})\n    assert old_{start}.double(n) == n + n\n"
        )
    commit_all(folder, "Start")
    for number in range(tasks):
        (folder / "fee.py").write_text(
            f"def fee(days):\n    if days > {number + 2}:\n        return days * {number + 3}\n    return 0\n"
        )
        (folder / "test_fee.py").write_text(
            f"import fee\n\ndef test_fee():\n    assert (fee.fee({number + 2}), fee.fee({number + 3})) == (0, {(number + 3) ** 2})\n"
        )
        commit_all(folder, f"Change the fee (#{number})")
    return folder


def scale(work, options):
    python, rows = environment(work / "env-plain", ["pytest"]), []
    shapes = [
        ("30 tasks", 30, 100, 0),
        ("300 tasks", 300, 100, 0),
        ("5,200 tests", 3, 5200, 0),
        ("50 tests of 0.1 s", 3, 50, 0.1),
    ]
    for title, tasks, old_tests, seconds_each in shapes:
        folder = generated(work, "generated", tasks, old_tests, seconds_each)
        common = ["--repo", folder, "--python", python, "--jobs", 1]
        seconds, memory = measured(
            *GATELAB, "replay", *common, "--last", tasks, "--no-regressions", "--store", fresh_store(work)
        )
        forget_results()
        mutating = timed(*GATELAB, "mutate", "--diff", "HEAD~1", *common)[0]
        plain = timed(python, "-m", "pytest", "-q", cwd=folder)[0]
        rows.append((title, seconds / tasks, memory, mutating, plain))
    print_table(
        "Scale", ["History", "Replay, s a task", "Peak memory, MB", "`mutate --diff`, s", "Plain pytest, s"], rows
    )
