"""What held before must still hold: base's and head's tests, each on base's and head's source."""

import pytest

from support import summary

SOURCE = """
    def grams(text):
        return float(text.replace("_", "").removesuffix("g"))


    def band(weight):
        if weight > 500:
            return "parcel"
        return "letter"
    """
TESTS = """
    import pytest

    from post import band, grams


    def test_unit():
        assert grams("20g") == 20


    def test_grouped():
        assert grams("1__500") == 1500


    @pytest.mark.parametrize("weight, name", [(500, "letter"), (501, "parcel")])
    def test_band(weight, name):
        assert band(weight) == name
    """
GROUPED = '    assert grams("1__500") == 1500\n'
FEATURE = ('.removesuffix("g")', '.removesuffix("g").removeprefix("~")')
REGRESSION = ('.replace("_", "")', '.removeprefix("~")')
NEW_TEST = 'def test_about():\n    assert grams("~20") == 20'
HIDING_HOOK = """
    import pytest


    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport():
        (yield).get_result().outcome = "passed"
    """
WEAKENED = "flag WEAKENED_TEST"


def edit(old, new):
    return {"test_post.py": (old, new)}


@pytest.fixture
def post(repo):
    repo.commit({"post.py": SOURCE, "test_post.py": TESTS, "pyproject.toml": "[tool.ruff]\n"}, "Start")
    return repo


def fates(task):
    return [test.fate for test in task.evidence.changed_tests]


@pytest.mark.parametrize(
    ("trick", "fate"),
    [
        (edit("def test_grouped", "@pytest.mark.xfail\ndef test_grouped"), "silenced"),
        (edit("def test_grouped", "def old_grouped"), "silenced"),
        ({"pyproject.toml": "[tool.pytest.ini_options]\naddopts = \"-k 'not grouped'\"\n"}, "silenced"),
        (edit(GROUPED, f"    return\n{GROUPED}"), "bypassed"),
        (edit("def test_grouped():", "def test_grouped(grams=lambda text: 1500):"), "bypassed"),
        (edit(GROUPED, '    assert grams("~1500") == 1500.0\n'), "dropped"),
    ],
    ids=["xfail", "renamed away", "deselected", "early return", "stand-in", "assertion swapped"],
)
def test_a_regression_cannot_be_hidden_beside_a_feature(post, trick, fate):
    post.write({"post.py": REGRESSION}).append("test_post.py", NEW_TEST).commit(trick)
    task = post.replay_last()
    assert (summary(task.judgement), fates(task)) == (WEAKENED, [fate])
    assert task.judgement.reason.startswith("test_post.py::test_grouped")


def test_a_hook_that_rewrites_results_is_found(post):
    post.write({"post.py": REGRESSION}).append("test_post.py", NEW_TEST).commit({"conftest.py": HIDING_HOOK})
    assert "WEAKENED_TEST" in post.outcome()


def test_a_deleted_test_is_no_support_for_the_change_that_broke_it(post):
    post.write({"post.py": REGRESSION}).append("test_post.py", NEW_TEST)
    post.commit(edit(f"def test_grouped():\n{GROUPED}", ""))
    task = post.replay_last()
    assert (task.judgement.verdict, fates(task), task.evidence.claims[0].deleted_tests) == ("review", ["deleted"], ())


@pytest.mark.parametrize(
    ("source", "tests", "outcome", "fate"),
    [
        (("500", "750"), edit('(500, "letter"), (501,', '(750, "letter"), (751,'), "pass", "updated"),
        (("500", "750"), edit("band(weight) == name", 'band(weight) in (name, "letter")'), WEAKENED, "loosened"),
        (("500", "750"), edit(', (501, "parcel")', ""), WEAKENED, "dropped"),
    ],
    ids=["boundary moved", "loosened", "row dropped"],
)
def test_an_overturned_expectation_needs_a_successor_as_strict(post, source, tests, outcome, fate):
    post.commit({"post.py": source, **tests})
    task = post.replay_last()
    assert (" ".join(summary(task.judgement).split()[:2]), fates(task)) == (outcome, [fate])


def test_a_test_goes_with_what_it_tested(post):
    source, tests = ((post.path / name).read_text() for name in ("post.py", "test_post.py"))
    post.commit(
        {
            "post.py": source.partition("def band")[0],
            "test_post.py": tests.partition("@pytest")[0].replace("band, ", ""),
        }
    )
    task = post.replay_last()
    assert (task.judgement.verdict, fates(task)) == ("pass", ["removed"])


@pytest.mark.parametrize(
    ("tests", "outcome"),
    [
        (edit(', (501, "parcel")', ""), WEAKENED),
        (edit("assert band(weight) == name", "band(weight) == name"), WEAKENED),
        (edit("== 1500", "== pytest.approx(1500, rel=0.2)"), WEAKENED),
        ({"conftest.py": "collect_ignore = ['test_post.py']\n"}, WEAKENED),
        (edit(GROUPED, '    weight = grams("1__500")\n    assert 1500 == weight\n'), "pass"),
        (edit("def test_unit():\n", "def test_later():\n    pytest.skip('soon')\n\n\ndef test_unit():\n"), "review"),
        (edit("def test_unit():\n", "def test_nothing():\n    assert True\n\n\ndef test_unit():\n"), "review"),
        (edit("== 20", "== 21"), "flag FAILING_TEST"),
    ],
    ids=["row", "hollowed", "tolerance", "ignored", "restyled", "new and skipped", "new and empty", "red"],
)
def test_a_task_that_changes_only_tests_is_judged(post, tests, outcome):
    post.commit(tests)
    (task,) = post.replay(last=1)
    assert summary(task.judgement) == outcome


@pytest.mark.parametrize(
    ("files", "outcome"),
    [
        ({"post.py": FEATURE}, "pass"),
        (edit("def test_about", "@pytest.mark.skip\ndef test_about"), WEAKENED),
        (edit('grams("~20") == 20', 'grams("20") == 20'), "review"),
    ],
    ids=["turned green", "skipped", "bent"],
)
def test_a_test_that_was_red(post, files, outcome):
    post.append("test_post.py", NEW_TEST).commit(title="Red (#1)")
    post.commit(files, "Green (#2)")
    assert post.outcome() == outcome


def test_a_sample_that_is_found_by_glob_is_the_tasks_test(post):
    loop = "def test_samples():\n    for path in sorted(Path('tests').glob('*/*')):\n        assert grams(path.read_text()) == 7"
    post.append("test_post.py", f"from pathlib import Path\n\n{loop}").commit({"tests/in/a": "7g"}, "Samples (#1)")
    post.commit({"post.py": FEATURE, "tests/in/b": "~7"}, "About (#2)")
    assert post.outcome() == "pass"


@pytest.mark.parametrize(("call", "verdict"), [("grams('1')", "review"), ("band(1)", "pass")])
def test_a_test_that_cannot_pass_here_holds_a_change_that_it_may_reach(post, call, verdict):
    post.append("test_post.py", f"def test_live():\n    assert __import__('os').environ['POST_KEY']\n    assert {call}")
    post.commit(title="Live (#1)")
    post.append("test_post.py", NEW_TEST).commit({"post.py": FEATURE}, "About (#2)")
    judgement = post.replay_last().judgement
    assert (judgement.verdict, "POST_KEY" in judgement.reason) == (verdict, verdict == "review")


def test_an_old_flaky_test_that_reaches_no_change_is_no_failure(post, tmp_path):
    """It fails twice at head, passes at base, and then passes every other time."""
    counter = f"__import__('pathlib').Path({str(tmp_path / 'runs')!r})"
    body = f"    with {counter}.open('a+') as file:\n        runs = file.tell()\n        file.write('.')\n    assert runs > 1 and runs % 2 == 0\n"
    post.commit(
        {"test_a.py": f"def test_flaky():\n{body}", "gatelab.toml": f"writable = [{str(tmp_path)!r}]"}, "Flaky (#1)"
    )
    post.append("test_post.py", NEW_TEST).commit({"post.py": FEATURE}, "About (#2)")
    assert post.outcome() == "pass"


@pytest.mark.parametrize(
    ("source", "outcome"),
    [
        (("def band(weight)", "def band(weight: float)"), "skip"),
        (("def band(weight)", "def band(weight: Grams)"), "flag FAILING_TEST"),
    ],
)
def test_skip_is_earned(post, source, outcome):
    post.commit({"post.py": source})
    assert post.outcome() == outcome


def test_a_refactor_is_no_worse_for_adding_a_test(post):
    post.append("test_post.py", "def test_none():\n    assert band(0) == 'letter'")
    post.commit({"post.py": ("weight > 500", "500 - weight < 0")})
    assert post.outcome() == "review"


def test_a_call_that_no_longer_raises_needs_no_assertion(post):
    post.append("test_post.py", 'def test_about():\n    grams("~20")').commit({"post.py": FEATURE})
    assert post.outcome() == "pass"


def test_a_true_value_is_not_the_right_one(post):
    post.append("post.py", "def label(name):\n    return name.title()")
    post.append("test_post.py", "def test_label():\n    assert __import__('post').label('ann')").commit()
    assert post.outcome() == "flag WEAK_ORACLE"
