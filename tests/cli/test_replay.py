import subprocess
import sys

import duckdb
import pytest

import gatelab as package
from support import gatelab


def test_replay_stores_verdicts_and_a_second_replay_runs_nothing(heavy, tmp_path):
    base, runs = heavy.git("rev-parse", "HEAD"), tmp_path / "runs"
    head = heavy.commit(title="Charge more [bold]", author="Another")
    heavy.write({"gatelab.toml": f'setup = ["echo >> {runs}"]', "strict.toml": 'version = "s"\nmin_kill_rate = 1.0'})
    first = heavy.json("replay", "--python", heavy.python, "--jobs", 2)
    expected = {
        "base": base,
        "head": head,
        "commits": [head],
        "title": "Charge more [bold]",
        "verdict": "pass",
        "findings": [],
    }
    assert (first["schema"], first["policyVersion"]) == ("gatelab-replay.v1", "default")
    assert expected.items() <= first["tasks"][-1].items()
    count = runs.read_text()
    assert heavy.json("replay", "--python", heavy.python)["tasks"] == first["tasks"]
    shown = heavy.run("replay", "--python", heavy.python, "--policy", "strict.toml").stdout
    assert "Charge more [bold]" in shown
    assert "Alert rate: 0% (0 of 2)" in shown
    assert runs.read_text() == count
    with duckdb.connect(heavy.path / ".git/gatelab/lab.duckdb") as connection:
        assert connection.sql("SELECT policy_version, count(*) FROM verdicts GROUP BY 1 ORDER BY 1").fetchall() == [
            ("default", 2),
            ("s", 2),
        ]
    report = heavy.json("report")
    assert (report["readiness"], report["falsePositiveRate"]["of"], report["falsePositiveRate"]["upper"]) == (
        "not-enough-evidence",
        0,
        None,
    )
    assert "1 test supports" in heavy.run("show", head[:7]).stdout
    heavy.write({"strict.toml": ("1.0", "0.5")})
    assert "give this one a new `version`" in heavy.run("replay", "--policy", "strict.toml", code=2).stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["replay", "--repo", "nowhere"], "nowhere is not a folder"),
        (["replay", "--repo", ".."], "not a usable git repository"),
        (["replay", "--range", "v1..v2"], "'v1' is not a commit"),
        (["replay", "--since", "01/02/2026"], "not a date such as"),
        (["replay", "--last", "0"], "at least 1"),
        (["replay", "--jobs", "0"], "at least 1"),
        (["replay", "--python", "shop.py"], "not an executable"),
        (["replay", "--policy", "none.toml"], "none.toml: No such file"),
        (["replay", "--policy", "shop.py"], "shop.py: not valid TOML"),
        (["replay", "--store", "shop.py"], "not a gatelab store"),
        (["mutate", "none.py"], "none.py does not exist"),
        (["report"], "run `gatelab replay` first"),
        (["inject", "--only", "typo"], "is no fault or control"),
        (["check", "--spec", "none"], "no spec 'none'"),
    ],
)
def test_bad_input_gets_one_line_and_exit_2(shop, arguments, words):
    done = shop.run(*arguments, code=2)
    assert words in done.stderr
    assert (done.stdout, done.stderr.count("\n"), shop.git("status", "--porcelain")) == ("", 1, "")


def test_exit_3_when_nothing_could_be_measured(repo):
    repo.commit({"m.py": "def ("})
    assert repo.json("replay", code=3)["tasks"][0]["verdict"] == "unmeasured"


def test_tasks_that_share_a_file_outside_are_not_run_together(shop, tmp_path):
    shared = (
        f"open({str(tmp_path / 'lock')!r}, 'x').close()\n    time.sleep(0.3)\n    os.remove({str(tmp_path / 'lock')!r})"
    )
    shop.commit(
        {"test_shop.py": ("def test_light():\n", f"import os, time\n\n\ndef test_light():\n    {shared}\n")},
        "Lock (#1)",
    )
    for old, new in ("56", "67"):
        shop.commit({"shop.py": (old, new), "test_shop.py": (f"== {old}", f"== {new}")}, f"Price (#{new})")
    tasks = shop.json("replay", "--last", 2, "--jobs", 2, "--python", shop.python)["tasks"]
    assert [task["verdict"] for task in tasks] == ["pass", "pass"]


def test_doctor_says_what_it_found_and_what_is_missing(shop):
    shop.append("test_shop.py", "@pytest.mark.skip(reason='needs a server')\ndef test_server():\n    pass").commit()
    shown = shop.run("doctor", "--python", shop.python).stdout
    assert "1 passed, 1 skipped" in shown
    assert "needs a server" in shown
    shop.commit({"test_more.py": "import a_module_that_nobody_has"})
    assert "a_module_that_nobody_has" in shop.run("doctor", "--python", shop.python, code=3).stdout


def test_help_imports_nothing_heavy():
    program = "import sys, gatelab.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"duckdb", "polars", "libcst", "matplotlib", "scipy", "rich"} & set(loaded)
    assert "replay" in gatelab("--help").stdout


def test_the_python_api(heavy):
    heavy.commit(author="Another")
    lab = package.Lab(heavy.path)
    assert lab.replay(last=1, python=heavy.python)["verdict"].to_list() == ["pass"]
    assert lab.kills().select("detected", "of").sum().row(0) == (5, 5)
    assert lab.sql("SELECT count(*), min(outcome), min(line) FROM mutants").row(0) == (5, "killed", 2)
    assert lab.inject(only=["old-tree/comment"], python=heavy.python)["outcome"].to_list() == ["caught"]
    assert lab.mutate("shop.py", python=heavy.python)["outcome"].to_list() == ["killed"] * 6
    assert (lab.findings().height, lab.trials().height, lab.compare(None, "strict").changed) == (0, 1, [])
    with pytest.raises(package.UsageError):
        lab.tasks("unknown")
