"""Telling a refactor from a regression, and a gap in the tests from an equivalent mutant."""

import pytest

from gatelab.git.tasks import Selection
from gatelab.model.policy import Policy, Rules
from gatelab.workflows import calibrate
from gatelab.workflows.replay import replay


def refactor(repo, before, after, test):
    repo.commit({"m.py": before, "test_m.py": f"import m, pytest\n\ndef test_m():\n    {test}\n"})
    repo.commit({"m.py": after})
    return repo.replay_last().judgement


@pytest.mark.claim("GATE-6@1")
def test_a_regression_is_flagged_with_its_smallest_input(repo):
    (finding,) = refactor(repo, "def f(n):\n return n > 20", "def f(n):\n return n >= 20", "assert m.f(50)").findings
    assert finding.code == "UNJUSTIFIED_DIFF"
    assert "`f(20)` gives `False` at base" in finding.message


@pytest.mark.claim("GATE-6@1")
def test_no_witness_clears_nothing(repo):
    judgement = refactor(repo, "def f(n):\n return n // 2", "def f(n):\n return n >> 1", "assert m.f(4) == 2")
    assert judgement.verdict == "review"


def test_a_survivor_comes_with_the_test_that_would_kill_it(heavy):
    heavy.commit({"test_shop.py": ("cost(21) == 12\n    assert cost(20) == 5", "cost(50) == 12")})
    (finding,) = heavy.replay_last().judgement.findings
    assert finding.code == "WEAK_ORACLE"
    assert "    assert cost(20) == 5" in "".join(finding.evidence)


def test_a_low_rate_with_no_witness_flags_only_if_the_policy_says_so(shop):
    shop.write({"shop.py": "def cost(weight):\n    return sorted([5, 6, 7, 8], reverse=False)[0] + (weight > 9) * 7\n"})
    shop.append("test_shop.py", "def test_heavy():\n    assert (cost(9), cost(10)) == (5, 12)").commit()
    assert shop.outcome() == "pass"
    assert shop.replay_last(Policy("doubtless", rules=Rules(low_rate_needs_witness=False))).judgement.codes == (
        "WEAK_ORACLE",
    )


@pytest.mark.parametrize(("old_path", "outcome"), [("5", "pass"), ("6", "flag UNJUSTIFIED_DIFF")])
def test_the_old_path_through_a_reworked_function_must_do_what_it_did(shop, old_path, outcome):
    shop.commit({"test_shop.py": ("cost(1) == 5", "cost(1) > 0")}, "Loosen (#1)")
    shop.write(
        {
            "shop.py": f"def cost(weight):\n    if weight > 20:\n        price = 12\n    else:\n        price = {old_path}\n    return price\n"
        }
    )
    shop.append("test_shop.py", "def test_heavy():\n    assert cost(21) == 12").commit(title="Heavy (#2)")
    assert (
        " ".join([(judged := shop.replay_last(Policy("no rate", min_kill_rate=0)).judgement).verdict, *judged.codes])
        == outcome
    )


def test_code_for_another_platform_goes_to_review(heavy):
    heavy.commit(
        {
            "shop.py": (
                "    if weight",
                "    if __import__('sys').platform == 'x' or os.name == 'nt':\n        return 1\n    if weight",
            )
        }
    )
    heavy.write({"shop.py": ("def cost", "import os\n\n\ndef cost")}).git("commit", "-qa", "--amend", "--no-edit")
    assert heavy.outcome() == "review"


def test_tests_of_a_faster_override_may_pass_without_it(repo):
    repo.commit({"m.py": "class Bag(list):\n    pass\n", "test_m.py": "import m\n"})
    repo.write({"m.py": ("pass", "def clear(self):\n        del self[:]")})
    repo.append("test_m.py", "def test_clear():\n    bag = m.Bag([1])\n    bag.clear()\n    assert bag == []").commit()
    assert repo.outcome() == "review"


def history_labels(repo):
    with repo.workspace() as workspace:
        found = replay(workspace, Selection(), python=repo.python, jobs=1).regressions
        return [label.commit for label in found], calibrate.report(workspace, Policy("default")).summary


@pytest.mark.claim("READY-5@1")
def test_a_later_fix_reproduces_a_regression_even_one_made_by_deleting(repo):
    guard = "    if weight is None:\n        return 0\n"
    repo.commit(
        {
            "m.py": f"def cost(weight):\n{guard}    return weight * 5\n",
            "test_m.py": "import m\n\ndef test_m():\n    assert m.cost(1) == 5\n",
        }
    )
    repo.commit({"m.py": ("weight * 5", "5 * weight")}, "Before")
    culprit = repo.commit({"m.py": (guard, "")}, "Tidy")
    repo.commit({"m.py": ("5 * weight", "weight * 5")}, "After")
    repo.append("test_m.py", "def test_none():\n    assert m.cost(None) == 0").commit(
        {"m.py": ("    return", f"{guard}    return")}, "Fix"
    )
    assert history_labels(repo)[0] == [culprit]


@pytest.mark.claim("READY-5@1")
def test_a_reverted_task_that_passed_is_a_critical_miss(heavy):
    culprit = heavy.commit()
    heavy.git("revert", "--no-edit", culprit)
    labelled, summary = history_labels(heavy)
    assert (labelled, summary.critical_misses, summary.readiness) == ([culprit], 1, "not-ready")


@pytest.mark.parametrize(
    ("after", "check", "verdict", "code"),
    [
        ("n + n", "assert got == 4", "review", None),
        ("n * n", "assert got == 4", "flag", "UNJUSTIFIED_DIFF"),
        ("n + n", "assert got == 4 and got", "review", None),
    ],
)
def test_a_tidied_test_claims_nothing_new(repo, after, check, verdict, code):
    test = "import m\n\ndef test_m():\n    n = 2\n    got = m.f({})\n    {}\n"
    repo.commit({"m.py": "def f(n):\n    return n * 2\n", "test_m.py": test.format("2", "assert got == 4")})
    repo.commit({"m.py": f"def f(n):\n    return {after}\n", "test_m.py": test.format("n", check)})
    judgement = repo.replay_last().judgement
    assert (judgement.verdict, [finding.code for finding in judgement.findings]) == (verdict, [code] if code else [])
