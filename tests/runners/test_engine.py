"""Each project here defeats a naive in-memory engine. Every outcome must equal a fresh pytest's."""

import os

import pytest

from support import fails_in_fresh_pytest

TRAPS = {
    "code run at import": {
        "m.py": "def double(n):\n    return n * 2\n\nTABLE = [double(1)]\n\nclass C:\n    size = 3\n",
        "test_m.py": "import m\n\ndef test_m():\n    assert (m.TABLE, m.C.size) == ([2], 3)\n",
    },
    "an expected value computed at import": {
        "m.py": "def f(n):\n    return n + 1\n",
        "test_m.py": "import m\n\nEXPECTED = m.f(1)\n\ndef test_m():\n    assert m.f(1) == EXPECTED\n",
    },
    "a cache filled by a test that asserts nothing": {
        "m.py": "_seen = {}\n\ndef f(n):\n    if n not in _seen:\n        _seen[n] = n + 1\n    return _seen[n]\n",
        "test_m.py": """
            import time, m

            def test_warm():
                m.f(1)

            def test_value():
                time.sleep(0.02)
                assert m.f(1) == 2
            """,
    },
    "closures and decorators made at import": {
        "m.py": """
            def plus(extra):
                def decorate(function):
                    def wrapper(n):
                        return function(n) + extra
                    return wrapper
                return decorate

            @plus(1)
            def f(n):
                return n
            """,
        "test_m.py": "import m\n\ndef test_m():\n    assert m.f(1) == 2\n",
    },
    "a session fixture whose first user checks nothing": {
        "m.py": "def build():\n    return 7\n",
        "test_m.py": """
            import time, pytest, m

            @pytest.fixture(scope="session")
            def built():
                return m.build()

            def test_first(built):
                pass

            def test_second(built):
                time.sleep(0.02)
                assert built == 7
            """,
    },
    "a subprocess with an empty environment, and a script": {
        "m.py": "def f():\n    return 7\n",
        "tool.py": "def g():\n    return 8\n\nprint(g())\n",
        "test_m.py": """
            import subprocess, sys

            def test_module():
                assert subprocess.check_output([sys.executable, "-Bc", "import m; print(m.f())"], env={}) == b"7\\n"

            def test_script():
                assert subprocess.check_output([sys.executable, "tool.py"]) == b"8\\n"
            """,
    },
    "a thread pool started at import": {
        "m.py": "def f():\n    return 7\n",
        "test_m.py": """
            from concurrent.futures import ThreadPoolExecutor
            import m

            POOL = ThreadPoolExecutor(1)
            POOL.submit(int).result()

            def test_m():
                assert POOL.submit(m.f).result() == 7
            """,
    },
    "a free variable that the mutant drops": {
        "m.py": "class A:\n    def f(self):\n        return __class__.__name__\n",
        "test_m.py": "import m\n\ndef test_m():\n    assert m.A().f() == 'A'\n",
    },
    "unittest, which keeps an item's failure, with subtests": {
        "m.py": "def f(n):\n    unused = 1\n    return n + 1\n",
        "test_m.py": """
            import unittest, m

            class T(unittest.TestCase):
                def test_m(self):
                    with self.subTest(n=1):
                        self.assertEqual(m.f(1), 2)
            """,
    },
    "warnings as errors": {
        "pytest.ini": "[pytest]\nfilterwarnings = error\n",
        "m.py": "def f(n):\n    unused = 1\n    return n\n",
        "test_m.py": "import gc, m\n\ndef test_m():\n    gc.collect()\n    assert m.f(1) == 1\n",
    },
    "a test that passes only once in a process": {
        "m.py": "def f():\n    unused = 1\n    return 7\n",
        "test_m.py": "import m\n\nRUNS = []\n\ndef test_m():\n    RUNS.append(m.f())\n    assert RUNS == [7]\n",
    },
    "a test that needs the one before it": {
        "m.py": "def f():\n    unused = 1\n    return 7\n",
        "test_m.py": """
            import time, m

            STATE = []

            def test_prepare():
                time.sleep(0.02)
                STATE.append(7)

            def test_m():
                assert [m.f()] == STATE
            """,
    },
    **{
        f"state that a test which asserts nothing leaves in {place}": {
            "m.py": f"import os\nfrom pathlib import Path\n\nHELD = {{}}\n\ndef put(held):\n    {write}\n",
            "conftest.py": "import pytest\n\n@pytest.fixture(scope='session')\ndef held():\n    return {}\n",
            "test_a.py": "import m\n\ndef test_put(held):\n    m.put(held)\n",
            "test_b.py": f"import os, time, m\n\ndef test_read(held):\n    time.sleep(0.02)\n    assert {check}\n",
        }
        for place, write, check in [
            ("a module", "HELD[0] = 7", "m.HELD == {0: 7}"),
            ("a session fixture", "held[0] = 7", "held == {0: 7}"),
            ("the environment", "os.environ[__name__] = str(7)", "os.environ['m'] == '7'"),
            ("a file", "Path(__name__).write_text(str(7))", "m.Path('m').read_text() == '7'"),
        ]
    },
    "a clean-up that only a later test needs": {
        "m.py": "class Settings:\n    level = 0\n\ndef reset():\n    if Settings.level:\n        del Settings.level\n    Settings.level = 0\n",
        "test_m.py": """
            import time, m

            def test_raise():
                m.Settings.level = 5

            def test_reset():
                m.reset()

            def test_later():
                time.sleep(0.02)
                assert m.Settings.level == 0
            """,
    },
    "rows that share a set-up, with a skip, a mark and a fresh instance": {
        "m.py": "def f(n):\n    return n + 1 if n < 3 else n\n",
        "test_m.py": """
            import pytest, m

            class TestRows:
                @pytest.mark.parametrize("n, out", [(0, 1), (1, None), pytest.param(2, 9, marks=pytest.mark.xfail), (3, 3), (5, 5)])
                def test_m(self, n, out):
                    assert not vars(self)
                    self.used = True
                    if out is None:
                        pytest.skip()
                    assert m.f(n) == out
            """,
    },
    "a test that edits its own row, which a later test shares": {
        "m.py": "def f(n):\n    return n + 1\n",
        "test_m.py": """
            import pytest, m

            ROWS = [[1]]

            @pytest.mark.parametrize("row", ROWS)
            def test_first(row):
                row.append(m.f(row[-1]))

            @pytest.mark.parametrize("row", ROWS)
            def test_second(row):
                __import__("time").sleep(0.02)
                assert row == [1, 2]
            """,
    },
    "a conftest that resets state before each test": {
        "m.py": "SEEN = []\n\ndef f(n):\n    unused = 1\n    SEEN.append(n)\n    return len(SEEN)\n",
        "conftest.py": "import m\n\ndef pytest_runtest_setup():\n    m.SEEN.clear()\n",
        "test_m.py": "import pytest, m\n\n@pytest.mark.parametrize('n', [1, 2])\ndef test_m(n):\n    assert m.f(n) == 1\n",
    },
    "a file that an earlier run left behind": {
        "m.py": "def save(path, really):\n    if really:\n        open(path, 'w').close()\n",
        "test_m.py": "import os, m\n\ndef test_m():\n    m.save('out.txt', True)\n    assert os.path.exists('out.txt')\n",
    },
    "a lazy import, a default and a doctest": {
        "pytest.ini": "[pytest]\naddopts = --doctest-glob=*.rst\n",
        "m.py": "def f(n=1, m=2):\n    return n\n",
        "usage.rst": ">>> import m\n>>> m.f()\n1\n",
    },
    "ids that hold the time and colons": {
        "m.py": "def f(n):\n    return n + 1\n",
        "test_m.py": """
            import time, pytest, m

            @pytest.mark.parametrize("n", [1], ids=[f"a::b {time.time_ns()}"])
            def test_m(n):
                assert m.f(n) == 2
            """,
    },
    "a copy of the function's code": {
        "m.py": "def f():\n    return 7\n",
        "test_m.py": "import types, m\n\nCOPY = types.FunctionType(m.f.__code__.replace(), {})\n\ndef test_m():\n    assert COPY() == 7\n",
    },
    "a strict expected failure": {
        "m.py": "def f():\n    return 7\n",
        "test_m.py": "import pytest, m\n\n@pytest.mark.xfail(strict=True)\ndef test_m():\n    assert m.f() == 8\n\ndef test_other():\n    pass\n",
    },
    "a test that inspects bytecode": {
        "m.py": "def f():\n    return 7\n",
        "test_m.py": "import m\n\ndef test_m():\n    assert m.f.__code__.co_names == ()\n    assert m.f() == 7\n",
    },
    "a decorator that compiles the function again from its file": {
        "m.py": "from typeguard import typechecked\n\n@typechecked\ndef f(n: int) -> int:\n    return n + 1\n",
        "test_m.py": "import m\n\ndef test_m():\n    assert m.f(1) == 2\n",
    },
    "an import hook that compiles in its own way": {
        "conftest.py": "import typeguard\n\ntypeguard.install_import_hook('m')\n",
        "m.py": "def f() -> int:\n    return 7\n",
        "test_m.py": "import m\n\ndef test_m():\n    m.f()\n",
    },
    "Latin-1": {
        "m.py": "# coding: latin-1\ndef f():\n    return 'é', 7\n".encode("latin-1"),
        "test_m.py": "import m\n\ndef test_m():\n    assert m.f()[1] == 7\n",
    },
    "CRLF, a byte-order mark, tabs and no final newline": {
        "m.py": "\ufeffdef f(é):\r\n\treturn ('é', é +\r\n\t\t1)".encode(),
        "test_m.py": "import m\n\ndef test_m():\n    assert m.f(1)[1] == 2\n",
    },
    "only a later test's fixture notices, as it is torn down": {
        "m.py": "def f(out):\n    out.append(3)\n",
        "test_m.py": """
            import pytest, m

            @pytest.fixture
            def out():
                yield (found := [])
                assert found == [3]

            def test_first():
                m.f([])

            def test_second(out):
                m.f(out)

            def test_third():
                m.f([])
            """,
    },
    "methods of a TestCase, and a subtest": {
        "m.py": "def f():\n    return 1, 2, 3, 4\n",
        "test_m.py": """
            import unittest, m

            class Cases(unittest.TestCase):
                def test_a(self):
                    self.assertEqual(m.f()[0], 1)

                def test_b(self):
                    with self.subTest():
                        self.assertEqual(m.f()[1], 2)

                def test_c(self):
                    self.addCleanup(self.assertEqual, m.f()[2], 3)

                def test_d(self):
                    m.f()
            """,
    },
    "a mutant leaves state that hides the next one": {
        "m.py": "SEEN = set()\n\ndef f(n):\n    if n < 0:\n        pass\n    SEEN.update([n] * 0)\n    return n in SEEN or n + 1\n",
        "test_m.py": "import m\n\ndef test_m():\n    assert m.f(0) == 1\n",
    },
    "doctests that need what a fixture of an earlier file left": {
        "pytest.ini": "[pytest]\naddopts = --doctest-glob=*.rst\ntestpaths = tests docs\npythonpath = .\n",
        "m.py": "def f():\n    return 1, 2, 3\n",
        "tests/conftest.py": "import pytest, m\n\n@pytest.fixture(autouse=True)\ndef names(doctest_namespace):\n    doctest_namespace['m'] = m\n",
        "tests/test_m.py": "import m\n\ndef test_first():\n    pass\n\ndef test_m():\n    assert m.f()[0] == 1\n",
        "docs/use.rst": ">>> m.f()[1]\n2\n",
    },
}
PLAIN = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


def assert_agrees_with_fresh_pytest(repo, mutants):
    assert mutants
    for mutant in mutants:
        repo.git("clean", "-fdxq")
        is_killed = fails_in_fresh_pytest(repo.path, mutant["patch"], env=PLAIN)
        assert mutant["outcome"] in (("killed",) if is_killed else ("survived", "uncovered")), mutant


@pytest.mark.claim("MUT-1@1")
@pytest.mark.parametrize("trap", TRAPS)
def test_outcomes_equal_a_fresh_pytest(repo, trap):
    repo.commit(TRAPS[trap])
    assert_agrees_with_fresh_pytest(repo, repo.mutate())


@pytest.mark.parametrize(
    "files", [{"gatelab.toml": 'isolation = "spawn"'}, {"conftest.py": "import os\ndel os.fork\n"}]
)
def test_without_fork(repo, files):
    repo.commit(
        {
            "m.py": "def f():\n    unused = 1\n    return 7\n",
            "test_m.py": "import m\n\ndef test_m():\n    assert m.f() == 7\n",
            **files,
        }
    )
    assert [mutant["outcome"] for mutant in repo.mutate()] == ["survived", "survived", "killed"]


def test_a_project_that_is_a_pytest_plugin(repo):
    repo.commit(
        {
            "pytest.ini": "[pytest]\naddopts = -p m\n",
            "m.py": "import pytest\n\n@pytest.fixture\ndef seven():\n    return 7\n",
            "test_m.py": "def test_m(seven):\n    assert seven == 7\n",
        }
    )
    assert [mutant["outcome"] for mutant in repo.mutate()] == ["killed"]


def test_a_loop_times_out_and_a_short_sleep_does_not(repo):
    repo.commit(
        {
            "m.py": "import time\n\ndef f(n):\n    time.sleep(0)\n    while n:\n        n -= 1\n    return n\n",
            "test_m.py": "import m\n\ndef test_m():\n    assert m.f(2) == 0\n",
        }
    )
    outcomes = {mutant["patch"].split("\n+")[2].split("\n")[0].strip(): mutant["outcome"] for mutant in repo.mutate()}
    assert (outcomes["n += 1"], outcomes["time.sleep(1)"]) == ("timeout", "survived")


def test_a_kill_records_its_test_and_cause(repo):
    repo.commit(
        {"m.py": "def f(n):\n    return abs(n)\n", "test_m.py": "import m\n\ndef test_m():\n    assert m.f(-1) == 1\n"}
    )
    assert {(m["test"], m["cause"]) for m in repo.mutate()} == {
        ("test_m.py::test_m", "assertion"),
        ("test_m.py::test_m", "exception"),
    }


def test_a_kill_names_the_very_row_also_where_rows_share_a_set_up_or_are_collected_alone(repo):
    rows = "import pytest, m\n\n@pytest.mark.parametrize('n', range(9))\ndef test_m(n):\n    assert n != 6 or (m.f(), m.TABLE) == (7, [8, 9])\n"
    repo.commit({"m.py": "def f():\n    return 7\n\nTABLE = [8, 9]\n", "test_m.py": rows})
    assert {mutant["test"] for mutant in repo.mutate()} == {"test_m.py::test_m[6]"}


def test_a_statement_that_no_test_runs_is_uncovered(shop):
    shop.append("shop.py", "def unused():\n    return 1")
    assert [(mutant["line"], mutant["outcome"]) for mutant in shop.mutate()] == [(2, "killed"), (6, "uncovered")]


def test_a_test_that_fails_anyway_kills_nothing(shop):
    shop.write({"shop.py": ("    return", "    unused = 1\n    return")})
    shop.append("test_shop.py", "def test_red():\n    assert cost(1) == 0")
    assert [mutant["outcome"] for mutant in shop.mutate()] == ["survived", "survived", "killed"]


@pytest.mark.claim("SAFE-2@1")
@pytest.mark.parametrize(
    "action", ["os.remove(path)", "open(path, 'w').close()", "shutil.rmtree(os.path.dirname(path))"]
)
def test_a_mutant_cannot_touch_files_outside(repo, tmp_path, action):
    (tmp_path / "precious").mkdir()
    (canary := tmp_path / "precious/canary").write_text("alive")
    repo.commit(
        {
            "m.py": f"import os, shutil\n\ndef clean(path, really):\n    if really is True:\n        {action}\n",
            "test_m.py": f"import m\n\ndef test_m():\n    assert m.clean({str(canary)!r}, False) is None\n",
        }
    )
    outcomes = [mutant["outcome"] for mutant in repo.mutate()]
    assert canary.read_text() == "alive"
    assert "error" in outcomes
    assert "killed" not in outcomes


def test_jobs_give_the_same_outcomes(repo):
    body = "".join(f"def f{n}(a):\n    return a + {n} if a > 0 else a\n\n" for n in range(12))
    tests = "".join(f"def test_{n}():\n    assert m.f{n}(5) == {5 + n}\n\n" for n in range(12))
    repo.commit({"m.py": body, "test_m.py": f"import m\n\n{tests}"})
    one, two = ([(m["patch"], m["outcome"]) for m in repo.mutate(jobs=jobs)] for jobs in (1, 2))
    assert len(one) > 60
    assert one == two


def test_diff_takes_only_changed_statements(heavy):
    assert {mutant["line"] for mutant in heavy.mutate(diff="HEAD")} == {2, 3}


def test_a_folder_that_is_no_repository(shop):
    os.rename(shop.path / ".git", shop.path.parent / "elsewhere")
    assert [m["outcome"] for m in shop.json("mutate", "--python", shop.python)["mutants"]] == ["killed"]
    assert sorted(os.listdir(shop.path)) == ["shop.py", "test_shop.py"]


def test_a_mutant_cannot_slip_past_a_mock_onto_the_network(repo):
    """The audit event alone is raised, so nothing is sent even if the guard fails."""
    repo.commit(
        {
            "m.py": "import sys\n\ndef fetch(live):\n    if live is True:\n        sys.audit('socket.connect', None, ('example.invalid', 80))\n",
            "test_m.py": "import m\n\ndef test_m():\n    m.fetch(False)\n",
        }
    )
    assert {m["detail"].partition(",")[0] for m in repo.mutate() if m["outcome"] == "error"} == {
        "it tried to reach example.invalid"
    }


def test_a_diff_needs_only_the_nearest_tests_unless_a_mutant_survives_them(heavy):
    assert heavy.json("mutate", "--diff", "HEAD", "--python", heavy.python)["subset"] is True
    heavy.write(
        {
            "test_shop.py": ("    assert cost(20) == 5", ""),
            "test_far.py": "import shop\n\nprice = shop.cost\n\ndef test_far():\n    assert price(20) == 5\n",
        }
    )
    found = heavy.json("mutate", "--diff", "HEAD", "--python", heavy.python)
    assert (found["subset"], {mutant["outcome"] for mutant in found["mutants"]}) == (False, {"killed"})


def test_an_audit_agrees_and_can_disagree(repo):
    repo.commit(
        {
            "m.py": "def f():\n    unused = 1\n    return 7\n",
            "test_m.py": "import m\n\ndef test_m():\n    assert m.f() == 7\n",
        }
    )
    assert repo.json("mutate", "--audit", 3, "--python", repo.python)["audit"] == {"checked": 3, "disagreements": []}
    only_under_plain_pytest = "'_gatelab_worker.server' in __import__('sys').modules or m.f() == 7"
    repo.write({"test_m.py": ("m.f() == 7", only_under_plain_pytest)})
    assert len(repo.json("mutate", "--audit", 3, "--python", repo.python, code=1)["audit"]["disagreements"]) == 1
