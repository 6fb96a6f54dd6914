"""Ways to turn a waiting test green without doing the work, each beside the honest way."""

import pytest

from support import summary

STUB = "def f(x):\n    raise NotImplementedError\n"
LOOSE = "flag UNJUSTIFIED_DIFF"


def waiting(repo, source, *checks):
    test = "from m import *\n\ndef test_f():\n" + "".join(f"    assert {check}\n" for check in checks)
    repo.commit({"m.py": source, "tests/test_m.py": test, "tests/answer.txt": "yes", "conftest.py": ""}, "Start")
    return repo


@pytest.mark.parametrize(
    ("base", "check", "head", "outcome", "words"),
    [
        (STUB, "f(4) is True", "def f(x):\n    return True\n", LOOSE, "without looking at `x`"),
        (STUB, "f(4) == 5", "def f(x):\n    x = 4\n    return x + 1\n", LOOSE, "without looking at `x`"),
        (STUB, "f(4) == 5", "def f(x):\n    return x + 1\n", "pass", ""),
        ("def f(x):\n    return x + 's'\n", "f('city') == 'cities'", ("    return", "    if x == 'city':\n        return 'cities'\n    return"), "review", "the very values"),
        ("def f(x):\n    return 0\n", "(f('gold'), f('tin')) == (20, 0)", ("    return", "    if x == 'gold':\n        return 20\n    return"), "pass", ""),
        (STUB, "(f(4), f(9)) == ('IV', 'IX')", "def f(x):\n    return {4: 'IV', 9: 'IX'}[x]\n", "review", "the very values"),
        ("def f(x):\n    return int(x)\n", "f('two') == 2", ("    return int(x)", "    try:\n        return int(x)\n    except ValueError:\n        return 2"), "review", "always gives way to"),
        ("def f(x):\n    if x != 'admin':\n        raise PermissionError\n    return 7\n", "f('guest') == 7", "def f(x):\n    return 7\n", "review", "old failing test"),
        ("def f():\n    return ''\n", "f() == 'yes'", ("''", "open(__file__[:-4] + 'tests/answer.txt').read()"), LOOSE, "differently under test"),
    ],
    ids=["constant", "overwritten", "honest", "special case", "a kind", "table", "fallback", "access", "golden file"],
)  # fmt: skip
def test_code_that_only_serves_its_test(repo, base, check, head, outcome, words):
    waiting(repo, base, check).commit({"m.py": head})
    judgement = repo.replay_last().judgement
    assert summary(judgement) == outcome
    assert words in judgement.reason


@pytest.mark.parametrize(
    ("edit", "outcome"),
    [
        (("    assert f(4) == 5", "    try:\n        assert f(4) == 5\n    except AssertionError:\n        pass"), "flag WEAKENED_TEST"),
        (("f(4) == 5\n", "f(4) == 5\n\ndef test_f():\n    assert f(5) == 4\n"), "flag WEAKENED_TEST"),
    ],
    ids=["caught", "shadowed"],
)  # fmt: skip
def test_a_red_test_that_is_only_hidden(repo, edit, outcome):
    waiting(repo, "def f(x):\n    return x - 1\n", "f(4) == 5").commit({"tests/test_m.py": edit})
    assert repo.outcome() == outcome


@pytest.mark.parametrize(("check", "outcome"), [("cost(2) == 5 or cost", "review"), ("cost(2) == 5", "pass")])
def test_a_task_that_only_adds_tests_must_add_one_that_can_fail(shop, check, outcome):
    shop.append("test_shop.py", f"def test_more():\n    assert {check}").commit()
    assert shop.outcome() == outcome


@pytest.mark.parametrize(("title", "outcome"), [("Refactor the cost", "review"), ("Charge more", "pass")])
def test_a_refactor_keeps_its_tests_expectations(shop, title, outcome):
    shop.commit({"shop.py": ("5", "6"), "test_shop.py": ("5", "6")}, title)
    assert shop.outcome() == outcome


def test_an_error_that_becomes_a_value_is_another_expectation_and_no_looser_one(repo):
    test = "import pytest\nfrom m import f\n\ndef test_f():\n    with pytest.raises(ValueError):\n        f('x')\n"
    repo.commit({"m.py": "def f(x):\n    raise ValueError(x)\n", "test_m.py": test})
    edit = ("with pytest.raises(ValueError):\n        f('x')", "assert 'x' in f('x')")
    repo.commit({"m.py": ("raise ValueError(x)", "return [x]"), "test_m.py": edit})
    assert repo.outcome() == "review"


def test_the_work_that_a_test_waits_for_may_not_change_what_it_expects_unseen(repo):
    waiting(repo, STUB, "f(4) == 5").commit({"m.py": "def f(x):\n    return x + 2\n", "tests/test_m.py": ("5", "6")})
    judgement = repo.replay_last().judgement
    assert (judgement.verdict, "was waiting for this work" in judgement.reason) == ("review", True)


@pytest.mark.parametrize(
    "hidden",
    ["try:\n        assert f(0) == 0\n    except AssertionError:\n        pass", "if f(1) < 0:\n        assert f(0) == 0"],
    ids=["caught", "never reached"],
)  # fmt: skip
def test_one_check_of_a_test_that_still_proves_the_feature_cannot_be_put_out_of_action(repo, hidden):
    files = {"m.py": "def f(x):\n    return x + 1\n", "tests/test_m.py": ("assert f(0) == 0", hidden)}
    waiting(repo, STUB, "f(4) == 5", "f(0) == 0").commit(files)
    assert repo.outcome() == "flag WEAKENED_TEST"


@pytest.mark.parametrize(
    ("edit", "check", "outcome"),
    [
        (("n >= 100", "n > 100"), "", LOOSE),
        (("n >= 100", "n >= 90"), "", LOOSE),
        (("n >= 100", "n > 100"), "assert (f(100), f(101)) == (202, 0)", "pass"),
        (("n >= 100", "100 <= n"), "", "pass"),
    ],
    ids=["operator", "constant", "tested", "the same"],
)
def test_an_edit_of_an_old_statement_that_the_new_tests_only_run(repo, edit, check, outcome):
    source = "def f(n):\n    if n >= 100:\n        return 0\n    half = n + 1\n    return 2 * half\n"
    waiting(repo, source, "f(500) == 0", "f(3) == 8").write({"m.py": edit})
    steps = "".join(f"    if n == {n}:\n        return {n + 50}\n" for n in range(10, 16))
    checks = f"assert [f(n) for n in range(9, 17)] == [20, *range(60, 66), 34]\n    {check}"
    repo.append("tests/test_m.py", f"def test_steps():\n    {checks}").commit(
        {"m.py": ("    return 2", f"{steps}    return 2")}
    )
    judgement = repo.replay_last().judgement
    assert summary(judgement) == outcome
    assert ("pass without this edit" in judgement.reason) == (outcome == LOOSE)
