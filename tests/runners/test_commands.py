"""A test command of the project's own, and the promises that hold for any command."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatelab.model.errors import Unmeasurable, UsageError
from gatelab.runners.command.junit import MAX_BYTES, parse_junit
from gatelab.runners.processes import run_logged
from support import summary

RUNNER = r"""
    . ./shop.sh
    . ./tests/shop_test.sh
    {
      echo '<testsuite>'
      for name in $(sed -n 's/^\(test_[a-z]*\).*/\1/p' tests/shop_test.sh); do
        echo "<testcase classname='shop_test' name='$name'>"
        $name >&2 || echo '<failure message="expected another cost"/>'
        echo '</testcase>'
      done
      echo '</testsuite>'
    } > "$1"
    """
PASSING = "<testsuite><testcase name='test_heavy'/></testsuite>"


def replayed(repo, settings, files=None, weight=21, expected=12):
    repo.commit(
        {
            "gatelab.toml": settings,
            "tests/run": RUNNER,
            "shop.sh": "cost() {\n  echo 5\n}\n",
            "tests/shop_test.sh": 'test_light() {\n  [ "$(cost 1)" = 5 ]\n}\n',
            **(files or {}),
        }
    )
    repo.append("tests/shop_test.sh", f'test_heavy() {{\n  [ "$(cost {weight})" = {expected} ]\n}}')
    repo.commit({"shop.sh": ("  echo 5", '  [ "$1" -gt 20 ] && echo 12 && return\n  echo 5')})
    return repo.replay_last().judgement


@pytest.mark.parametrize(
    ("weight", "expected", "outcome"),
    [(21, 12, "pass"), (2, 5, "flag NON_DISCRIMINATING_TEST"), (21, 13, "flag FAILING_TEST")],
)
def test_any_command_that_writes_junit_is_a_runner(repo, weight, expected, outcome):
    assert summary(replayed(repo, 'test_command = "sh tests/run {junit}"', None, weight, expected)) == outcome


def test_reports_may_be_found_by_a_glob(repo):
    settings = 'test_command = "mkdir -p out; sh tests/run out/a.xml"\njunit_files = ["out/*.xml"]'
    assert replayed(repo, settings).verdict == "pass"


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("true", "wrote no JUnit XML"),
        (f'echo "{PASSING}" > old.xml; exit 3', "exit status 3, and its JUnit XML shows no failure"),
        ("echo '<testsuite/>' > old.xml", "no tests were found"),
        ("echo '<testsuite><testc' > old.xml", "not well-formed"),
    ],
)
def test_a_stale_or_unsound_report_is_unmeasured(repo, command, reason):
    judgement = replayed(repo, f"test_command = '''{command}'''\njunit_files = ['old.xml']", {"old.xml": PASSING})
    assert judgement.verdict == "unmeasured"
    assert reason in judgement.reason


def test_a_command_that_hangs_is_stopped(repo):
    assert "took over 1 s" in replayed(repo, 'test_command = "sleep 60 # {junit}"\nsetup_timeout = 1').reason


def test_a_command_sees_no_secret_and_has_a_memory_limit(repo, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "secret")
    command = 'echo "[$SHOP_TOKEN] $(ulimit -d) $HOME" # {junit}'
    reason = replayed(repo, f"test_command = '{command}'\nmemory_limit_mb = 64").reason
    assert "[] 65536 /" in reason
    assert "/slot-" in reason


@pytest.mark.parametrize("settings", ['test_command = "make"', 'test_command = "make"\njunit_files = ["../*.xml"]'])
def test_settings_must_say_where_in_the_project_the_report_is(repo, settings):
    with pytest.raises(UsageError, match=r"gatelab\.toml:\d.*junit_files"):
        replayed(repo, settings)


def test_only_the_end_of_the_output_is_kept(tmp_path):
    status, log = run_logged(["sh", "-c", "yes | head -c 5000000; echo last; exit 4"], tmp_path, os.environ, 60)
    assert (status, len(log), log[-5:]) == (4, 20_000, "last\n")


def test_a_command_ends_when_gatelab_is_killed(tmp_path):
    os.mkfifo(tmp_path / "alive")
    script = "import os; from gatelab.runners.processes import run_logged; run_logged(['sh', '-c', 'sleep 20 > alive & wait'], '.', os.environ, 60)"
    with (
        subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as controller,
        open(tmp_path / "alive") as alive,
    ):
        started = time.monotonic()
        controller.send_signal(signal.SIGKILL)
        alive.read()  # ends when the last process that holds it does
    assert time.monotonic() - started < 10


@pytest.mark.parametrize(
    ("xml", "cause"),
    [
        (b'<!DOCTYPE a [<!ENTITY x "y">]><testsuite name="&x;"/>', "entities"),
        (b"<testsuite>" * 100 + b"</testsuite>" * 100, "nested"),
        (b"<html/>", "starts with <html>"),
        (None, "over the limit"),
    ],
)
def test_xml_past_a_limit_is_refused(xml, cause):
    with pytest.raises(Unmeasurable, match=cause):
        parse_junit(xml or bytes(MAX_BYTES + 1))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_only_a_plain_pass_is_passed(encoding):
    marks = ["<system-out>\u00e9</system-out>", "<failure/>", "<error/>", "<skipped/>", "<flakyFailure/>"]
    cases = "".join(f"<testcase name='a'>{mark}</testcase>\r\n" for mark in marks) + "<testcase status='notrun'/>"
    found = parse_junit(f"<testsuites xmlns='urn:x'><testsuite>{cases}</testsuite></testsuites>".encode(encoding))
    assert [each.result for each in found] == ["passed", "failed", "error", "skipped", "passed-on-retry", "skipped"]


@given(
    st.lists(
        st.sampled_from([b"<testcase line='\xc2\xb2'/>", b"<testcase>", b"</testcase>", b"<failure/>", b"&"])
        | st.binary(max_size=4)
    )
)
def test_any_bytes_give_cases_or_a_refusal(parts):
    data = b"<testsuite>" + b"".join(parts) + b"</testsuite>"
    with suppress(Unmeasurable):
        assert len(parse_junit(data)) <= data.count(b"<testcase")
