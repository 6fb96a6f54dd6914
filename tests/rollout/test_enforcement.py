"""Which verdicts stop a merge, and the sentence that says why."""

import pytest
from msgspec import structs

import generated as made
from gatelab.gate.enforcement import explain, is_alarm, is_blocked, is_in_scope, rule_change_questions
from gatelab.inputs.documents import from_toml
from gatelab.model.change import Hunk
from gatelab.model.claim import Risk
from gatelab.model.errors import UsageError
from gatelab.model.evidence import Failure
from gatelab.model.judgement import Finding, Judgement
from gatelab.model.outcomes import Code, Obstacle, Verdict
from gatelab.model.policy import Policy

FAILING = Finding("id", Code.FAILING_TEST, None, "a.py", 1, "It fails.", (), "Fix it.", "gatelab check")
WAIVED = structs.replace(FAILING, waived_by="owner")


def policy(text="", mode="block"):
    return from_toml("policy", f'version = "v1"\nmode = "{mode}"\n[blocking]\n{text}'.encode(), Policy)


def changing(*files, **fields):
    """A file is a path, or a path and why it needs no claim."""
    pairs = (file if isinstance(file, tuple) else (file, "") for file in files)
    hunks = tuple(Hunk(path, path, 1, 1, "", "", "", infrastructure=reason) for path, reason in pairs)
    return structs.replace(made.evidence(1), hunks=hunks, **fields)


@pytest.mark.parametrize(
    ("evidence", "blocking", "expected"),
    [
        (changing("a.py"), "", True),
        (changing("a.py", has_high_risk_claims=True), "", False),
        (changing("a.py", has_high_risk_claims=True), 'risks = ["high", "normal"]', True),
        (changing("a.py", has_high_risk_claims=True, touches_high_risk=True), "", True),
        (structs.replace(made.evidence(1, risk=Risk.HIGH), has_high_risk_claims=True), "", True),
        (changing("a.py"), 'high_risk_paths = "pay/"', False),
        (changing("a.py", "src/pay/card.py"), 'high_risk_paths = "pay/"', True),
        (changing("pay/card.py"), 'high_risk_paths = "./pay"', True),
        (changing("pay/README.md"), 'high_risk_paths = ["pay/*", "!*.md"]', False),
        (changing(failure=Failure(Obstacle.PARSE, "no hunk is known")), 'high_risk_paths = "pay/"', True),
        (changing("gatelab-policy.toml", has_high_risk_claims=True), "", True),
    ],
)
def test_the_scope_of_block_mode(evidence, blocking, expected):
    assert is_in_scope(evidence, policy(blocking)) is expected


def test_a_bad_path_pattern_is_refused_with_its_place():
    with pytest.raises(UsageError, match=r"policy:3: `blocking`: invalid git pattern"):
        policy("high_risk_paths = ['pay\\']")


@pytest.mark.parametrize(
    ("files", "asked_about"),
    [
        (["a.py", ".github/workflows/tests.yml"], []),
        (["gatelab.toml"], ["gatelab.toml"]),
        (["a.py", "api/gatelab-policy.toml"], ["api/gatelab-policy.toml"]),
        ([(".github/workflows/gatelab.yml", "outside the project")], [".github/workflows/gatelab.yml"]),
        ([("tests/sample/gatelab.toml", "tests")], []),
        (["gatelab-attestations.toml", "gatelab-waivers.toml"], []),
        (["a.py", "gatelab-attestations.toml"], ["gatelab-attestations.toml"]),
    ],
)
def test_a_change_to_the_rules_is_a_question(files, asked_about):
    assert [question.split()[0] for question in rule_change_questions(changing(*files))] == asked_about


def test_a_file_that_is_moved_away_counts_under_its_old_name():
    moved = [Hunk("", "x", 1, 1, "", "", "", old_path=path) for path in ("gatelab.toml", "pay/card.py")]
    rule, code = (structs.replace(made.evidence(1), hunks=(hunk,)) for hunk in moved)
    assert rule_change_questions(rule) and is_in_scope(code, policy('high_risk_paths = "pay/"'))


def judged(verdict, **fields):
    return Judgement(made.evidence(1).task, "v1", "", Verdict(verdict), "", **fields)


@pytest.mark.parametrize(
    ("judgement", "rules", "blocked", "why"),
    [
        (judged("pass"), policy(), False, "does not block the merge."),
        (judged("flag", findings=(FAILING,)), policy(), True, "it is flagged with FAILING_TEST."),
        (judged("flag", findings=(FAILING,)), policy(mode="warn"), False, "It would stop this one, because it is flag"),
        (judged("flag", findings=(FAILING,), in_scope=False), policy(), False, "touches no high-risk claim or path"),
        (judged("flag", findings=(FAILING,)), policy('codes = "WEAK_ORACLE"'), False, "leaves out FAILING_TEST"),
        (judged("flag", findings=(WAIVED,)), policy(), False, "owner has waived FAILING_TEST"),
        (judged("flag", findings=(WAIVED,), questions=("?",)), policy(), True, "merge: it awaits review."),
        (judged("flag", findings=(FAILING,), questions=("?",), cleared_by="rev"), policy(), True, "FAILING_TEST."),
        (judged("review", questions=("?",), cleared_by="rev"), policy(), False, "rev has reviewed it"),
        (judged("unmeasured"), policy(), True, "it could not be measured"),
        (judged("unmeasured", cleared_by="rev"), policy(), False, "rev has reviewed it"),
    ],
)
def test_whether_it_blocks_and_why(judgement, rules, blocked, why):
    assert is_blocked(judgement, rules) is blocked
    assert why in explain(judgement, rules)


def test_a_question_that_blocks_is_an_alarm_even_beside_a_finding_that_does_not():
    narrow = policy('codes = "WEAK_ORACLE"')
    assert is_alarm(judged("flag", findings=(FAILING,), questions=("?",)), narrow)
    assert not is_alarm(judged("flag", findings=(FAILING,)), narrow)
