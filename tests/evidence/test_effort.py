"""Slow tests that only leave state are spared, and no finding rests on that."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatelab.evidence.combining import combined

STORE = "SEEN = []\n\ndef note(item):\n    SEEN.append(item)\n"
SLOW_TEST = "import time, m\n\ndef test_note():\n    time.sleep(0.3)\n    m.note(4)\n    m.note(5)\n"


def after_a_slow_test(repo, function, check):
    repo.commit({"m.py": STORE, "test_a.py": SLOW_TEST}, "Start")
    repo.append("m.py", function).commit({"test_b.py": f"import m\n\ndef test_new():\n    assert {check}\n"})
    return repo.replay_last()


def test_a_call_that_is_needed_only_after_an_earlier_test_is_attributed(repo):
    task = after_a_slow_test(repo, "def reset():\n    SEEN.clear()\n    return len(SEEN)", "m.reset() == 0")
    assert task.judgement.verdict == "pass"


def test_mutants_that_die_only_after_an_earlier_test_are_no_finding(repo):
    function = "def spread():\n    return [2 * n + 1 for n in SEEN if n > 4]"
    task = after_a_slow_test(repo, function, "m.spread() == ([11] if m.SEEN else [])")
    assert task.judgement.verdict == "pass"
    assert all(mutant.own.outcome == "killed" for mutant in task.evidence.claims[0].mutants)


def test_only_the_survivor_that_a_finding_names_faces_the_earlier_tests(repo):
    task = after_a_slow_test(repo, "def fee(n):\n    return 3 * n + 2 if n > 7 else 0", "m.fee(0) == 0 < m.fee(9)")
    assert [finding.code for finding in task.judgement.findings] == ["WEAK_ORACLE"]
    survivors = [mutant for mutant in task.evidence.claims[0].mutants if mutant.own.outcome == "survived"]
    assert {(bool(each.difference), each.own.is_provisional) for each in survivors} == {(True, False), (False, True)}


@given(st.lists(st.sampled_from(["a", "b", ""]), min_size=1, max_size=8), st.data())
def test_edits_of_different_lines_combine_to_all_of_them(words, data):
    def text(edited):
        return "".join(f"{n}:{'new' if n in edited else word};\n" for n, word in enumerate(words)).encode()

    chosen = data.draw(st.sets(st.integers(0, len(words) - 1), min_size=1))
    assert combined({"m": text(())}, [{"m": text([n])} for n in chosen]) == {"m": text(chosen)}


@pytest.mark.parametrize("order", [1, -1])
def test_of_overlapping_edits_the_larger_is_taken(order):
    variants = [{"m": b"a X c d"}, {"m": b"d"}, {"m": None}, {"new": b"x"}][::order]
    assert combined({"m": b"a b c d"}, variants) == {"m": b"d"}
