"""Tests that rely on earlier tests, and results that are not what they seem."""

from contextlib import contextmanager
from datetime import date

import pytest

from gatelab.languages.python.source import Edit, SourceFile
from gatelab.model.settings import Settings
from gatelab.runners.pytest.engine.engine import Engine
from gatelab.runners.pytest.establishing import establish_baseline
from gatelab.runners.pytest.probe_plan import ProbePlan
from gatelab.runners.pytest.suite import Suite


@contextmanager
def engine_on(repo, files):
    """Gives the engine, and a way to ask what named tests make of one replacement in m.py."""
    head = repo.commit(files)
    source = SourceFile("m.py", (repo.path / "m.py").read_bytes())
    with repo.workspace() as workspace, Suite(workspace.project(Settings(), head, repo.python)) as suite:
        plan = ProbePlan({source: source.sites_within(source.tree)})
        with Engine(suite, *establish_baseline(suite, head, date.today(), plan, lambda _: False)) as engine:

            def judge(old, new, *names, as_files=False):
                start = source.text.index(old)
                edit = Edit(source, start, start + len(old), new, source.statement_at(source.line_at(start)))
                tests = {key for key, test in engine.baseline.tests.items() if test.symbol in names}
                return engine.judge(edit.files() if as_files else edit, tests)

            yield engine, judge


def results(engine):
    return {engine.baseline.tests[key].symbol: run for key, run in engine.baseline.runs.items()}


def two_steps(start, write, read, fixture=""):
    """The sleeps keep the engine from simply running everything."""
    return {
        "m.py": f"import logging, mimetypes, sqlite3, warnings\n\ndef put(held):\n    unused = 1\n    {write}\n",
        "test_m.py": f"""
            import io, logging, mimetypes, sqlite3, time, pytest, m

            @pytest.fixture(scope="module")
            def held(tmp_path_factory):
                held = {start}
                yield held
                {fixture}

            def test_put(held):
                time.sleep(0.02)
                m.put(held)

            def test_read(held):
                time.sleep(0.02)
                assert {read}
            """,
    }


CONNECTION = "sqlite3.connect(':memory:'); held.execute('create table t (n)')"
STEPS = {
    "a connection": two_steps(
        CONNECTION, "held.execute('insert into t values (7)')", "[*held.execute('select n from t')] == [(7,)]"
    ),
    "a connection that only altered code leaves a row in": two_steps(
        CONNECTION,
        "held.executescript('insert into t values (1); delete from t where n > 7 - 7')",
        "not [*held.execute('select n from t')]",
        "held.close()",
    ),
    "a buffer": two_steps("io.StringIO()", "held.write('x' * (7 - 7 != 0))", "not held.getvalue()"),
    "a shared folder": two_steps(
        "tmp_path_factory.mktemp('d')", "7 == 7 or (held / 'f').touch()", "not (held / 'f').exists()"
    ),
    "a library's module": two_steps(
        "mimetypes.init()", "7 == 7 or mimetypes.add_type('a/b', '.q1')", "'.q1' not in mimetypes.types_map"
    ),
    "a place that is not watched": two_steps("None", "logging.addLevelName(7, 'L')", "logging.getLevelName('L') == 7"),
}


@pytest.mark.parametrize("place", STEPS)
def test_a_test_sees_what_an_earlier_one_left_in(repo, place):
    with engine_on(repo, STEPS[place]) as (_, judge):
        for as_files in (False, True):
            assert judge("7", "8", "test_put", "test_read", as_files=as_files).test == "test_m.py::test_read"
            assert judge("7", "8", "test_read", as_files=as_files).test == "test_m.py::test_read"
            assert judge("7", "8", "test_put", as_files=as_files).outcome == "survived"
            assert judge("unused = 1", "pass", "test_put", "test_read", as_files=as_files).outcome == "survived"
        assert judge("unused = 1", "pass", "test_read").outcome == "uncovered"


@pytest.mark.parametrize("as_files", [False, True])
def test_a_skip_is_never_survival(repo, as_files):
    files = {
        "m.py": "def first():\n    return 1\n\ndef second():\n    return 2\n",
        "test_m.py": """
            import time, pytest, m

            @pytest.mark.dependency()
            def test_first():
                time.sleep(0.6)
                assert m.first() == 1

            @pytest.mark.dependency(depends=["test_first"])
            def test_second():
                if m.second() == 4:
                    pytest.skip("not today")
                assert m.second() == 2
            """,
    }
    with engine_on(repo, files) as (_, judge):
        assert judge("return 2", "return 3", "test_second", as_files=as_files).outcome == "killed"
        skipped = judge("return 2", "return 4", "test_second", as_files=as_files)
        assert (skipped.outcome, skipped.test) == ("error", "test_m.py::test_second")
        assert "not today" in skipped.detail


def test_a_test_file_that_altered_code_skips_whole_has_not_passed(repo):
    files = {
        "m.py": "IS_READY = True\n",
        "test_m.py": "import pytest, m\n\nif not m.IS_READY:\n    pytest.skip(allow_module_level=True)\n\ndef test_m():\n    pass\n",
    }
    with engine_on(repo, files) as (_, judge):
        assert judge("True", "False", "test_m").outcome == "error"


def test_only_a_pass_in_the_same_order_makes_a_failure_flaky(repo):
    files = {
        "m.py": "from functools import cache\n\nRATES = [2]\n\n@cache\ndef rate():\n    return RATES[0]\n\ndef late():\n    return 1\n",
        "test_m.py": """
            import os, m

            def test_rate():
                assert m.rate() == 2

            def test_stale():
                m.RATES[0] = 3
                assert m.rate() == 3

            def test_flaky():
                has_run = os.path.exists("ran")
                open("ran", "w").close()
                assert has_run
                assert m.late() == 1
            """,
    }
    with engine_on(repo, files) as (engine, _):
        runs = results(engine)
        assert (runs["test_stale"].result, runs["test_flaky"].result) == ("failed", "passed-on-retry")
        (late,) = engine.baseline.plan.resolve(runs["test_flaky"].marks)
        assert (late.line, engine.baseline.may_run(late)) == (10, {("test_m.py::test_flaky", 1)})


def test_a_rewritten_result_stands_as_reported_and_kills_nothing(repo):
    files = {
        "m.py": "def f():\n    return 7\n",
        "conftest.py": """
            import pytest

            @pytest.hookimpl(hookwrapper=True)
            def pytest_runtest_makereport(item):
                report = (yield).get_result()
                if report.failed and item.name in ("test_report", "test_would_be"):
                    report.outcome = "passed"

            @pytest.hookimpl(hookwrapper=True)
            def pytest_pyfunc_call(pyfuncitem):
                outcome = yield
                if pyfuncitem.name == "test_call":
                    outcome.force_result(True)
            """,
        "test_m.py": """
            import pytest, m

            def test_report():
                assert m.f() == 0

            def test_call():
                assert m.f() == 0

            def test_would_be():
                assert m.f() == 7

            @pytest.mark.xfail
            def test_expected():
                assert m.f() == 0
            """,
    }
    with engine_on(repo, files) as (engine, judge):
        assert {name: (run.result, run.hidden_failure[:14]) for name, run in results(engine).items()} == {
            "test_report": ("passed", "AssertionError"),
            "test_call": ("passed", "AssertionError"),
            "test_would_be": ("passed", ""),
            "test_expected": ("xfailed", ""),
        }
        assert judge("7", "8", *results(engine)).outcome == "survived"


SLOW_FIXTURES = {
    "in memory": ("held = []", "held.append(m.f())", "held"),
    "in a file": ("held = open(tmp_path / 'f', 'w+')", "held.write(str(m.f())); held.seek(0)", "[int(held.read())]"),
    "in a database file": (
        "held = sqlite3.connect(tmp_path / 'db'); held.execute('create table t (n)')",
        "held.execute('insert into t values (?)', [m.f()]); held.commit()",
        "[n for (n,) in held.execute('select n from t')]",
    ),
    "by a thread": ("held = ThreadPoolExecutor(1); held.submit(int).result()", "pass", "[held.submit(m.f).result()]"),
    "by the altered code": ("held = [m.f()]", "pass", "held"),
}


@pytest.mark.parametrize("kind", SLOW_FIXTURES)
def test_a_slow_fixture_is_set_up_once_where_that_is_safe(repo, kind):
    set_up, act, read = SLOW_FIXTURES[kind]
    tests = "".join(
        f"\ndef test_{name}(held):\n    {act}\n    assert {read} {check}\n"
        for name, check in (("any", ""), ("value", "== [7]"))
    )
    files = {
        "m.py": "def f():\n    unused = 1\n    return 7\n",
        "test_m.py": "import sqlite3, time, pytest, m\nfrom concurrent.futures import ThreadPoolExecutor\n\n"
        f"@pytest.fixture\ndef held(tmp_path):\n    time.sleep(0.03)\n    {set_up}\n    return held\n{tests}",
    }
    with engine_on(repo, files) as (engine, judge):
        for _ in range(2):  # each run must find the fixture as it was set up
            assert judge("1", f"{_ + 2}", "test_any", "test_value").outcome == "survived"
            assert judge("7", f"{_ + 8}", "test_any", "test_value").test == "test_m.py::test_value"
        is_shared = len(list((engine.suite.slot.root / "cache").glob("set-up-*"))) == 1
        assert is_shared or kind == "by a thread"
