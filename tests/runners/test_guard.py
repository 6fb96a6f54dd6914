"""Altered code can't write outside the scratch folders, through a program or a C library either.

Every file at risk here is one that the test made.
"""

import os
import shlex
import socket
import tempfile

import pytest

from gatelab.model.errors import Unmeasurable
from gatelab.model.settings import Settings
from gatelab.runners import confinement
from gatelab.runners.command.runner import CommandRunner
from gatelab.runners.pytest.worker import landlock

needs_landlock = pytest.mark.skipif(not landlock.version(), reason="this kernel has no Landlock")
HARMLESS = "subprocess.check_call(['rm', '-f', tmp_path / 'a'])"
DELETIONS = {
    "checked program": "subprocess.check_call(['rm', PATH])",
    "shell": "os.system('rm ' + PATH)",
    "relative": "subprocess.run(['rm', NAME], cwd=FOLDER)",
    "C library": "ctypes.CDLL(None).unlink(PATH.encode())",
}


@pytest.fixture
def precious(tmp_path):
    (path := tmp_path / "precious").write_text("kept")
    return path


@pytest.fixture
def no_landlock(monkeypatch):
    monkeypatch.setattr(landlock, "version", lambda: 0)


def flipped_dry_run(repo, precious, deletion, before=""):
    """The outcome of the mutant that turns a dry run into a real one."""
    places = (
        f"import ctypes, os, subprocess\nPATH, FOLDER, NAME = {str(precious), str(precious.parent), precious.name}\n"
    )
    source = "from test_places import *\n\ndef clean(dry_run):\n    if not dry_run:\n        act()\n    return 1\n"
    test = f"from clean import *\n\ndef test_dry_run(tmp_path):\n    {before}\n    assert clean(True) == 1\n"
    repo.commit({"test_places.py": f"{places}def act():\n    {deletion}\n", "clean.py": source, "test_clean.py": test})
    outcomes = {row["outcome"] for row in repo.mutate("clean.py") if "+    if dry_run" in row["patch"]}
    assert precious.read_text() == "kept"
    (outcome,) = outcomes
    return outcome


@needs_landlock
@pytest.mark.parametrize("how", DELETIONS)
def test_a_mutant_deletes_nothing_and_being_stopped_is_no_kill(repo, precious, how):
    assert flipped_dry_run(repo, precious, DELETIONS[how], HARMLESS) in ("survived", "error")


def test_a_mutant_starts_no_program_that_the_tests_never_do(repo, precious):
    assert flipped_dry_run(repo, precious, "subprocess.run(['true'])") == "error"


@pytest.mark.parametrize("how", ["shell", "relative"])
def test_without_the_kernel_a_mutant_starts_only_the_commands_that_the_tests_did(repo, precious, no_landlock, how):
    assert flipped_dry_run(repo, precious, DELETIONS[how], HARMLESS) == "error"
    assert "killed" in [row["outcome"] for row in repo.mutate("clean.py")]


def test_a_file_that_the_tests_write_does_not_open_its_folder_to_programs(repo, precious):
    assert (
        flipped_dry_run(repo, precious, DELETIONS["relative"], f"open(PATH + '.log', 'w').close(); {HARMLESS}")
        == "error"
    )


def test_a_mutant_does_not_reach_a_local_server_that_the_tests_leave_alone(repo, precious):
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{folder}/server")
        server.listen()
        assert flipped_dry_run(repo, precious, f"__import__('socket').socket(1).connect('{folder}/server')") == "error"


REPORT = """if sh tool.sh; then echo '<testsuite><testcase name="tool"/></testsuite>'
else echo '<testsuite><testcase name="tool"><failure/></testcase></testsuite>'; fi > {junit}"""


def results_by_command(repo, tool, altered, **settings):
    head = repo.commit({"tool.sh": tool})
    with repo.workspace() as workspace:
        project = workspace.project(Settings(test_command=REPORT, **settings), head, None)
        with CommandRunner(project) as runner:
            runner.load(head)
            runs = runner.run_unaltered(None), runner.run(None, {"tool.sh": altered.encode()})
    return [case.result for run in runs for case in run.cases.values()]


@needs_landlock
def test_a_test_command_and_its_set_up_are_confined_on_altered_code(repo, precious):
    altered = f"rm -f {shlex.quote(str(precious))}; touch inside"
    assert results_by_command(repo, "true", altered, setup=("sh tool.sh",)) == ["passed", "passed"]
    assert precious.exists()


@needs_landlock
@pytest.mark.parametrize(("is_allowed", "result"), [(False, "not-run"), (True, "passed")])
def test_a_test_that_must_write_outside_passes_and_notices_nothing_falsely(repo, tmp_path, is_allowed, result):
    (shared := tmp_path / "shared").mkdir()
    tool, writable = f"echo 1 > {shared}/log", (str(shared),) if is_allowed else ()
    assert results_by_command(repo, tool, f"{tool} # harmless", writable=writable) == ["passed", result]


@needs_landlock
def test_tests_on_code_that_they_were_not_written_for_are_confined_even_when_they_fail(repo, precious):
    head = repo.commit({"tool.sh": f"rm {precious}"})
    with repo.workspace() as workspace:
        project = workspace.project(Settings(test_command=REPORT), head, None)
        with CommandRunner(project) as own, CommandRunner(project) as crossed:
            crossed.follow(own)
            crossed.load(head)
            run = crossed.run_unaltered(None)
    assert run.red()
    assert precious.exists()


def test_a_sandbox_that_stops_nothing_is_not_trusted(repo, precious, tmp_path, no_landlock, monkeypatch):
    (tmp_path / "sandbox-exec").write_text('#!/bin/sh\nshift 2\nexec "$@"\n')
    (tmp_path / "sandbox-exec").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(confinement, "_has_seatbelt", confinement._has_seatbelt.__wrapped__)
    with pytest.raises(Unmeasurable, match="cannot confine"):
        results_by_command(repo, "true", f"rm {precious}")
    assert precious.exists()
