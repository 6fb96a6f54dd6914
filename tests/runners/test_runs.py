"""What a test run sees, and what it can't do."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

NEEDS = "def test_heavy():\n    if {}:\n        pytest.skip('not set up')\n"


def needing(repo, condition):
    return repo.write({"test_shop.py": ("def test_heavy():\n", NEEDS.format(condition))})


def test_a_test_that_skips_for_want_of_set_up_is_no_pass_until_settings_supply_it(heavy):
    needing(heavy, "not __import__('os').path.exists('made') or not __import__('os').getenv('MODE')").commit()
    assert heavy.outcome() == "flag UNCOVERED_CLAIM"
    heavy.write({"gatelab.toml": 'setup = ["touch made"]\nenv = {MODE = 1}\n'})
    assert heavy.outcome() == "pass"


def test_tox_variables_are_set(heavy):
    needing(heavy, "not __import__('os').getenv('SLOW')").commit({"tox.ini": "[testenv]\nsetenv =\n  SLOW = 1\n"})
    assert heavy.outcome() == "pass"


def test_translations_are_compiled(heavy):
    needing(heavy, "not __import__('gettext').find('shop', 'locale', ['fr'])")
    heavy.git("add", "-A")
    heavy.git("stash", "-q")
    heavy.commit({"locale/fr/LC_MESSAGES/shop.po": 'msgid "a"\nmsgstr "b"\n'}, "Translate (#1)")
    heavy.git("stash", "pop")
    heavy.commit(title="Heavy (#2)")
    assert heavy.outcome() == "pass"


def test_a_failing_set_up_command_is_unmeasured_with_its_log(heavy):
    heavy.commit({"gatelab.toml": 'setup = ["echo no compiler; exit 1"]'})
    failure = heavy.replay_last().evidence.failure
    assert (failure.obstacle, failure.log.strip()) == ("setup", "no compiler")


def test_pytest_arguments_make_a_subset_that_says_so(heavy):
    heavy.commit({"gatelab.toml": 'pytest_args = ["-k", "heavy"]'})
    run = heavy.replay_last().evidence.run
    assert (run.subset, run.counts) == (True, {"passed": 1, "not-run": 1})


def test_bytecode_is_never_reused_for_another_version_of_a_file(shop):
    for old, new in ("56", "67", "78"):  # the same size, within one second
        shop.commit({"shop.py": (old, new), "test_shop.py": (old, new)}, f"Price (#{new})")
    assert [task.judgement.verdict for task in shop.replay(last=3)] == ["pass"] * 3


def test_hypothesis_gives_the_same_examples_every_time(shop):
    shop.append(
        "test_shop.py",
        """
        from hypothesis import given, settings, strategies as st

        @settings(max_examples=5)
        @given(st.integers())
        def test_property(weight):
            assert abs(weight) < 2, weight
        """,
    )
    shop.write({"shop.py": ("return 5", "return 2 + 3")})
    details = {shop.check(fresh=True).evidence.run.newly_failing[0].detail for _ in range(2)}
    assert len(details) == 1


def test_project_modules_cannot_clash_with_the_workers(heavy):
    heavy.git("stash", "-q")
    heavy.commit(
        dict.fromkeys(["json.py", "gatelab.py", "lab.py", "slot.py", "array.py"], "raise SystemExit"), "Names (#1)"
    )
    heavy.git("stash", "pop")
    heavy.commit(title="Heavy (#2)")
    assert heavy.outcome() == "pass"


@pytest.mark.claim("SAFE-3@1")
def test_no_secret_or_real_home_reaches_the_tests(heavy, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "s3cret")
    heavy.append(
        "test_shop.py",
        f"""
        def test_environment():
            import os
            assert "s3cret" not in str(os.environ) and os.path.expanduser("~") != {str(Path.home())!r}
        """,
    ).commit()
    assert heavy.outcome() == "pass"


def test_a_test_cannot_write_to_the_users_checkout(heavy):
    heavy.append("test_shop.py", f"def test_write():\n    open({str(heavy.path / 'shop.py')!r}, 'w').close()").commit()
    assert "gatelab blocked" in heavy.replay_last().judgement.reason
    assert heavy.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("body", "detail"),
    [
        ("__import__('os')._exit(0)", "exit status 0"),
        ("__import__('time').sleep(60)", "no result within"),
        ("bytearray(2**30)", "MemoryError"),
        ("pytest.exit('stop')", "stop"),
        ("__import__('ctypes').string_at(0)", "Segmentation"),
    ],
)
def test_a_test_that_misbehaves_fails_and_the_others_still_run(heavy, body, detail):
    heavy.write({"gatelab.toml": "test_timeout = 2\nmemory_limit_mb = 500"})
    heavy.commit({"test_shop.py": ("def test_light", f"def test_first():\n    {body}\n\n\ndef test_light")})
    run = heavy.replay_last().evidence.run
    assert run.counts == {"failed": 1, "passed": 2}
    assert detail in run.newly_failing[0].detail


@pytest.mark.parametrize("body", ["os.fork()", "os.chdir('/')", "[print('x' * 2**20) for _ in range(1024)]"])
def test_a_test_may_fork_change_directory_or_print_a_gigabyte(heavy, body):
    heavy.commit({"test_shop.py": ("def test_light():", f"def test_light():\n    import os\n    {body}")})
    assert heavy.replay_last().evidence.run.counts == {"passed": 2}


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()
    return state[:1] not in ("", "Z")


@pytest.mark.claim("SAFE-4@1")
@pytest.mark.parametrize(
    ("how", "jobs"), [(signal.SIGINT, 1), (signal.SIGINT, 2), (signal.SIGKILL, 1), (signal.SIGKILL, 2)]
)
def test_no_process_or_scratch_tree_outlives_an_interrupted_replay(heavy, tmp_path, how, jobs):
    (scratch := tmp_path / "scratch").mkdir()
    pid_file = tmp_path / "pid"
    sleeper = f"__import__('subprocess').run('echo $$ > {pid_file}; exec sleep 600', shell=True)"
    heavy.append("test_shop.py", f"def test_slow():\n    {sleeper}").commit()
    command = [sys.executable, "-m", "gatelab", "replay", "--python", heavy.python, "--jobs", str(jobs)]
    env = {**os.environ, "TMPDIR": str(scratch)}
    # A shell's background jobs inherit an ignored SIGINT.
    options = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=heavy.path, env=env, stdout=subprocess.PIPE, **options) as process:
        wait_for(lambda: process.poll() is not None or (pid_file.exists() and pid_file.read_text()))
        assert process.poll() is None, process.stdout.read()
        process.send_signal(how)
    wait_for(lambda: not is_running(pid_file.read_text().strip()))
    heavy.run("replay", "--range", "HEAD..HEAD", code=2, env=env)
    assert not list(scratch.glob("gatelab-*"))
