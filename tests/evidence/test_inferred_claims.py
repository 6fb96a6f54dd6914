"""Verdicts on plain history."""

import pytest

from gatelab.model.policy import Policy, Rules


def test_a_task_of_comments_and_prose_runs_no_test(shop):
    shop.python = None
    shop.commit({"shop.py": ("    return", "    # Flat.\n    return"), "README.md": "A shop."})
    task = shop.replay_last()
    assert (task.judgement.verdict, task.evidence.run) == ("skip", None)


def test_the_claim_is_marked_as_inferred_and_has_only_the_tasks_tests(heavy):
    heavy.commit(title="Charge more")
    (claim,) = heavy.replay_last().evidence.claims
    assert (claim.claim.inferred, claim.claim.text) == (True, "Charge more")
    assert [test.id for test in claim.tests] == ["test_shop.py::test_heavy"]


@pytest.mark.parametrize(
    ("test", "row"),
    [
        (
            {
                "test_m.py": "import m, pytest\nROWS = [(1, 5)]\n@pytest.mark.parametrize('a, b', ROWS)\ndef test_m(a, b):\n assert m.f(a) == b\n"
            },
            {"test_m.py": ("(1, 5)", "(1, 5), (2, 6)")},
        ),
        (
            {
                "tests/rows.json": "[[1, 5]]",
                "tests/test_m.py": "import json, m\ndef test_m():\n for a, b in json.load(open('tests/rows.json')):\n  assert m.f(a) == b\n",
            },
            {"tests/rows.json": ("[1, 5]", "[1, 5], [2, 6]")},
        ),
        (
            {
                "tests/__init__.py": "import m\nclass Mixin:\n def test_m(self):\n  assert m.f(1) == 5\n",
                "tests/test_m.py": "from . import Mixin\nclass TestM(Mixin):\n pass\n",
            },
            {"tests/__init__.py": ("== 5", "== 5 and m.f(2) == 6")},
        ),
        (
            {"pytest.ini": "[pytest]\naddopts = --doctest-modules"},
            {"m.py": ("    return", '    """\n    >>> f(1), f(2)\n    (5, 6)\n    """\n    return')},
        ),
    ],
    ids=["table", "data file", "mixin", "doctest"],
)
def test_a_new_case_counts_wherever_it_is_kept(repo, test, row):
    repo.commit({"m.py": "def f(a):\n    return 5\n", **test})
    repo.write({"m.py": ("return 5", "return 4 + a")}).commit(row)
    assert repo.outcome() == "pass"


def test_ids_that_hold_the_time_are_not_new_tests(shop):
    shop.append(
        "test_shop.py",
        "@pytest.mark.parametrize('now', [__import__('time').time_ns()])\ndef test_red(now):\n    assert 0",
    )
    shop.commit(title="Red (#1)")
    shop.commit({"shop.py": ("5", "2 + 3")}, "Tidy (#2)")
    assert shop.outcome() == "pass"


@pytest.mark.claim("GATE-3@1")
def test_older_tests_running_a_change_does_not_justify_it(heavy):
    heavy.git("stash", "-q")
    heavy.append("shop.py", "def tax():\n    return 2").append(
        "test_shop.py", "def test_tax():\n    assert __import__('shop').tax() == 2"
    )
    heavy.commit({"shop.py": ("return 5", "return 5 if weight else 6")})
    (finding,) = heavy.replay_last().judgement.findings
    assert (finding.code, finding.line) == ("UNJUSTIFIED_DIFF", 2)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("    if weight", "    if weight == 777:\n        return 0\n    if weight", "weight == 777"),
        ("weight > 20", "weight > 20 or weight == -1", "weight == -1"),
        ("return 12", "return 0 if weight == 777 else 12", "weight == 777"),
        ("        return 12", "        print('sent', weight)\n        return 12", "without the call"),
        ("        return 12", "        _ = print(weight)\n        return 12", "without the call"),
        ("def cost", "DEBUG = True\n\n\ndef cost", "DEBUG"),
    ],
)
def test_a_back_door_cannot_hide_in_claimed_code(heavy, old, new, words):
    heavy.commit({"shop.py": (old, new)})
    (finding,) = heavy.replay_last().judgement.findings
    assert finding.code == "UNJUSTIFIED_DIFF"
    assert words in finding.message


def test_logging_is_allowed_by_name(heavy):
    heavy.write({"shop.py": ("def cost", "import logging\n\nlog = logging.getLogger('shop')\n\n\ndef cost")})
    heavy.commit({"shop.py": ("        return 12", "        log.info('heavy: %s', weight)\n        return 12")})
    assert heavy.outcome() == "pass"
    assert heavy.replay_last(Policy("quiet", rules=Rules(logging_calls=frozenset()))).judgement.codes == (
        "UNJUSTIFIED_DIFF",
    )


START = {
    "m.py": "RATES = {'a': 1, 'b': 2}\n\ndef rate(key, extra=0):\n    if key == 'x':\n        raise ValueError\n    return RATES.get(key, 0) + extra\n",
    "test_m.py": "import m\n\ndef test_a():\n    assert m.rate('a', 0) == 1\n",
}


@pytest.mark.parametrize(
    ("change", "assertion", "outcome"),
    [
        (("2}", "2, 'c': 3}"), "m.rate('c', 0) == 3", "pass"),
        (("2}", "2, 'c': 3, 'root': 0}"), "m.rate('c', 0) == 3", "flag UNJUSTIFIED_DIFF"),
        (("extra=0", "extra=1"), "m.rate('a') == 2", "pass"),
        (
            ("2}\n\ndef rate(key, extra=0", "2, 'c': 3}\n\ndef rate(key, extra=1"),
            "m.rate('c', 0) == 3",
            "flag UNJUSTIFIED_DIFF",
        ),
        (("    if key == 'x':\n        raise ValueError\n", ""), "m.rate('x') == 0", "pass"),
        (
            (
                "2}\n\ndef rate(key, extra=0):\n    if key == 'x':\n        raise ValueError\n",
                "2, 'c': 3}\n\ndef rate(key, extra=0):\n",
            ),
            "m.rate('c') == 3",
            "flag UNJUSTIFIED_DIFF",
        ),
    ],
    ids=["entry", "extra entry", "default", "unnoticed default", "deletion", "unnoticed deletion"],
)
def test_reverting_is_the_evidence_for_tables_defaults_and_deletions(repo, change, assertion, outcome):
    repo.commit(START)
    repo.append("test_m.py", f"def test_new():\n    assert {assertion}").commit({"m.py": change})
    assert repo.outcome() == outcome


def test_a_new_constant_and_parameter_belong_with_the_code_that_uses_them(shop):
    shop.write({"shop.py": "RUSH = 3\n\n\ndef cost(weight, rush=False):\n    return 5 + RUSH * rush\n"})
    shop.append("test_shop.py", "def test_rush():\n    assert (cost(1, rush=True), cost(1)) == (8, 5)").commit()
    assert shop.outcome() == "pass"


def test_a_cache_filled_by_an_older_test_does_not_take_the_credit(repo):
    repo.commit(
        {
            "m.py": "import functools\n\n@functools.cache\ndef f():\n    return 1\n",
            "test_m.py": "import m\n\ndef test_old():\n    assert m.f()\n",
        }
    )
    repo.append("test_m.py", "def test_new():\n    assert m.f() == 2").commit({"m.py": ("1", "2")})
    assert repo.outcome() == "pass"


def test_a_script_is_seen_to_run_statement_by_statement(repo):
    test = "import subprocess, sys\n\ndef test_tool():\n    assert subprocess.check_output([sys.executable, 'tool.py']) == b'1\\n'\n"
    repo.commit({"tool.py": "def main(n):\n    return 1\n\nprint(main(0))\n", "test_tool.py": test})
    repo.commit(
        {"tool.py": ("    return 1", "    if n:\n        return 9\n    return 2"), "test_tool.py": ("'1", "'2")}
    )
    (finding,) = repo.replay_last().judgement.findings
    assert (finding.code, finding.line) == ("UNJUSTIFIED_DIFF", 3)


@pytest.mark.parametrize(
    ("body", "outcome"),
    [
        ("cost(21)", "flag WEAK_ORACLE"),
        ("cost(21)\n    assert True", "flag WEAK_ORACLE"),
        ("assert cost(21)", "flag WEAK_ORACLE"),
        ("price = cost(21)\n    assert price\n    assert cost(20) == 5", "flag WEAK_ORACLE"),
        ("cost(21)\n    assert cost(20) == 5", "flag WEAK_ORACLE"),
        ("assert cost(21) > 0", "flag NON_DISCRIMINATING_TEST"),
        ("assert cost(20) == 5", "flag NON_DISCRIMINATING_TEST"),
    ],
)
def test_unchecked_tells_the_two_oracle_codes_apart(heavy, body, outcome):
    heavy.commit({"test_shop.py": ("assert cost(21) == 12\n    assert cost(20) == 5", body)})
    assert heavy.outcome() == outcome


def test_a_dropped_call_whose_effect_is_asserted_is_checked(repo):
    repo.commit({"m.py": "def reset(state):\n    state['n'] = 1 - 1\n", "test_m.py": "import m\n"})
    repo.append("test_m.py", "def test_m():\n    state = {}\n    m.reset(state)\n    assert state == {'n': 0}")
    repo.commit({"m.py": ("1 - 1", "len('')")})
    task = repo.replay_last()
    assert (task.judgement.verdict, task.evidence.claims[0].unchecked) == ("review", ())


def test_failing_on_a_missing_name_proves_nothing(shop):
    shop.append("shop.py", "def tax(n):\n    return n // 5")
    shop.append("test_shop.py", "def test_tax():\n    from shop import tax\n    assert tax(10) == tax(10)").commit()
    assert shop.outcome() == "flag NON_DISCRIMINATING_TEST"


def test_a_low_kill_rate_flags_and_the_threshold_is_the_policys(heavy):
    heavy.commit({"test_shop.py": ("cost(21) == 12\n    assert cost(20) == 5", "cost(50) > 5")})
    assert heavy.outcome() == "flag WEAK_ORACLE"
    assert heavy.replay_last(Policy("lax", min_kill_rate=0.3)).judgement.verdict == "pass"


def test_a_change_that_stops_the_tests_importing_is_a_failing_test(shop):
    shop.commit({"conftest.py": "import shop\n"}, "Import early (#1)")
    shop.commit({"shop.py": ("def cost", "undefined\n\n\ndef cost")}, "Break (#2)")
    assert shop.outcome() == "flag FAILING_TEST"


def test_a_missing_third_party_module_is_the_environments_fault(heavy):
    heavy.commit({"test_shop.py": ("import pytest", "import a_module_that_nobody_has")})
    assert heavy.outcome() == "unmeasured"


def test_no_tests_at_all_is_unmeasured(repo):
    repo.commit({"m.py": "def f():\n    return 1\n"})
    repo.commit({"m.py": ("1", "2")})
    assert repo.replay_last().judgement.reason == "no tests were found"


@pytest.mark.parametrize(("test", "outcome"), [({}, "review"), ({"tests/test_p.py": ("> 0", "== 2")}, "pass")])
def test_a_data_file_in_a_package_is_not_skipped(repo, test, outcome):
    repo.commit(
        {
            "p/__init__.py": "import pathlib\nRATE = int(pathlib.Path(__file__).with_name('rate.txt').read_text())\n",
            "p/rate.txt": "1",
            "tests/test_p.py": "import p\n\ndef test_p():\n    assert p.RATE > 0\n",
        }
    )
    repo.commit({"p/rate.txt": "2", **test})
    assert repo.outcome() == outcome


def test_a_huge_diff_gets_a_stated_sample(heavy):
    heavy.commit({"gatelab.toml": "max_mutants = 2"})
    kills = heavy.replay_last().judgement.kills
    assert (kills.of, kills.not_sampled) == (2, 3)


@pytest.mark.parametrize("folder", ["", "services/api"])
def test_a_project_in_a_subfolder(repo, folder):
    files = {
        "requirements.txt": "",
        "m.py": "def f():\n    return 1\n",
        "test_m.py": "import m\n\ndef test_m():\n    assert m.f() == 1\n",
    }
    repo.commit({f"services/api/{name}": text for name, text in files.items()})
    repo.commit({"services/api/m.py": ("1", "2"), "services/api/test_m.py": ("1", "2"), "web/app.js": "x"})
    (task,) = repo.json("replay", "--last", 1, "--python", repo.python, "--repo", repo.path / folder)["tasks"]
    assert task["verdict"] == "pass"


def test_a_call_whose_recorded_warnings_are_asserted_is_checked(repo):
    repo.commit({"m.py": "def touch(n):\n    return n - 1\n", "test_m.py": "import m, warnings\n"})
    block = "with warnings.catch_warnings(record=True) as caught:\n        m.touch(1)"
    repo.append("test_m.py", f"def test_m():\n    {block}\n    assert len(caught) == 0")
    repo.commit({"m.py": ("n - 1", "n - 2")})
    assert repo.outcome() == "flag NON_DISCRIMINATING_TEST"


@pytest.mark.parametrize(("call", "outcome"), [("is_odd(n)", "review"), ("is_odd(n + 1)", "flag UNJUSTIFIED_DIFF")])
def test_a_caller_that_only_follows_a_public_rename_goes_to_review(repo, call, outcome):
    source = "def {}(n):\n    return n % 2 == 1\n\n\ndef describe(n):\n    return str({})\n"
    test = "import m\n\ndef test_m():\n    assert [m.{}(n) for n in (1, 2, 3)] == [True, False, True]\n"
    repo.commit({"m.py": source.format("isodd", "isodd(n)"), "test_m.py": test.format("isodd")})
    repo.commit({"m.py": source.format("is_odd", call), "test_m.py": test.format("is_odd")})
    assert repo.outcome() == outcome


FIXTURE = "import m, pytest\n@pytest.fixture\ndef size():\n return {}\n"
USES_FIXTURE = "def test_f(size):\n assert m.f(size) == size + 4\n"
CLASS = "import m\nclass TestBasics:\n size = {}\n def test_f(self):\n  assert m.f(self.size) == self.size + 4\n"
TABLE = "import m\nSIZES = [{}]\n"
USES_TABLE = "def test_f():\n assert all(m.f(size) == size + 4 for size in SIZES)\n"


@pytest.mark.parametrize(
    "module", [FIXTURE + USES_FIXTURE, CLASS, TABLE + USES_TABLE], ids=["fixture", "class", "table"]
)
@pytest.mark.parametrize("name", ["test_{}.py", "{}_test.py"])
def test_a_namesake_in_another_module_is_not_the_tasks_test(repo, module, name):
    edited, other = name.format("a"), name.format("b")
    repo.commit({"m.py": "def f(a):\n return 5\n", edited: module.format(1), other: module.format(1)})
    repo.commit({"m.py": ("5", "a + 4"), edited: module.format(2)})
    (claim,) = repo.replay_last().evidence.claims
    assert [test.path for test in claim.tests] == [edited]


@pytest.mark.parametrize(
    ("module", "user"),
    [(FIXTURE, "from test_a import m, size\n" + USES_FIXTURE), (TABLE, "from test_a import *\n" + USES_TABLE)],
    ids=["fixture", "table"],
)
def test_what_a_test_module_lends_to_another_counts_there(repo, module, user):
    repo.commit({"m.py": "def f(a):\n return 5\n", "test_a.py": module.format(1), "test_b.py": user})
    repo.commit({"m.py": ("5", "a + 4"), "test_a.py": module.format(2)})
    (claim,) = repo.replay_last().evidence.claims
    assert [test.id for test in claim.tests] == ["test_b.py::test_f"]
