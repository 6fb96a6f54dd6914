"""Each setting of a policy, on the smallest evidence that it decides. No test is run, and no repository is made."""

from datetime import UTC, datetime

import msgspec
import pytest
from msgspec.structs import replace

from gatelab.gate.judge import judge
from gatelab.model.change import Change, ChangeKind, Harmless, Hunk, Unresolved
from gatelab.model.claim import INFERRED, Claim, ClaimKind, ContractChange, Owed, Risk
from gatelab.model.doubt import Doubt, Reason
from gatelab.model.evidence import (
    Bindings,
    ChangedTest,
    ClaimEvidence,
    Detection,
    Evidence,
    Exercise,
    Means,
    Mutant,
    Pinning,
    SuiteRun,
    TestResult,
)
from gatelab.model.fate import Fate
from gatelab.model.outcomes import Cause, MutantOutcome, Result
from gatelab.model.policy import DEFAULT_POLICY, Policy, Rules
from gatelab.model.task import Task
from gatelab.model.tracing import SpecTracing

KILLED = Detection(MutantOutcome.KILLED, "test_a", Cause.ASSERTION)
SURVIVED = Detection(MutantOutcome.SURVIVED)
PASSED = TestResult("test_a", "test_m.py", 1, Result.PASSED)
DECLARED = Claim("shop", "AC-1", 1, "It works", "digest")
OWN = Claim(INFERRED, "head", 1, "A change", "digest", inferred=True)
BINDINGS = Bindings("base", "tree", "", "", "")


def change(line=1, kind=ChangeKind.STATEMENT, symbol="f", reason=None, **fields):
    doubts = (Doubt(reason),) if reason else ()
    return Change(f"hunk{line}", "m.py", line, line, symbol, kind, f"code{line}", doubts=doubts, **fields)


def mutants(killed, missed=0, change=0, own=SURVIVED, **fields):
    def one(number, detection, **more):
        return Mutant(
            "m.py", (change + 1, number, 1, 1), "number", "2", "x", f"y{number}", detection, change=change, **more
        )

    fields = {"difference": "f(1) gives 2", **fields}
    kills = [one(n, KILLED, counterexample=fields.get("counterexample", False)) for n in range(killed)]
    return (*kills, *(one(killed + n, own, **fields) for n in range(missed)))


def proof(claim=OWN, runs=(0,), means=Means.EXECUTED, **fields):
    exercises = tuple(Exercise(index, means, ("test_a",)) for index in runs)
    return ClaimEvidence(
        claim, Owed.ADDED, **{"tests": (PASSED,), "exercises": exercises, "wrong_implementation": KILLED, **fields}
    )


def untested(**fields):
    return ClaimEvidence(replace(OWN, kind=ClaimKind.PRESERVE), Owed.INFERRED, **fields)


def task(*claims, extra=(), changes=None, **fields):
    changes = (change(), *extra) if changes is None else changes
    hunks = tuple(Hunk(c.hunk, c.path, c.line, c.line, c.symbol, "blob", "") for c in changes)
    merged = Task("base", "head", ("head",), "A change", "Tester", datetime(2026, 1, 1, tzinfo=UTC))
    run = SuiteRun("3.11", "", {Result.PASSED: 1}, False, ())
    return Evidence(
        "key", merged, BINDINGS, changes=changes, claims=claims or (proof(),), **{"hunks": hunks, "run": run, **fields}
    )


def old_test(fate, on_new_source=Result.FAILED, **fields):
    return (ChangedTest("test_old", "test_m.py", 1, fate, Result.PASSED, on_new_source, **fields),)


def outcome(evidence, settings=""):
    judgement = judge(evidence, msgspec.toml.decode(f'version = "v"\n{settings}', type=Policy))
    return " ".join([judgement.verdict, *(finding.code for finding in judgement.findings)])


def beside(reason):
    return task(extra=[change(2, reason=reason)])


def passing_before(reason):
    return task(proof(wrong_implementation=SURVIVED, doubts=(Doubt(reason),)))


def large(*extra, statements=15, claim=OWN, writes_tests=True, **fields):
    evidence = task(proof(claim, range(statements), **fields), changes=(*map(change, range(statements)), *extra))
    tests = [Hunk("t", "test_m.py", 1, 1, "", "blob", "", infrastructure="tests")] if writes_tests else []
    return replace(evidence, hunks=(*evidence.hunks, *tests))


WEAK, LOOSE, BLIND = "flag WEAK_ORACLE", "flag UNJUSTIFIED_DIFF", "flag NON_DISCRIMINATING_TEST"
HIGH_RISK = replace(DECLARED, risk=Risk.HIGH)
REMOVAL = proof(
    tests=(), means=Means.DELETED_TEST, wrong_implementation=None, deleted_tests=(replace(PASSED, result=Result.ERROR),)
)
DILUTED = proof(runs=(0, 1), mutants=(*mutants(60), *mutants(1, 3, change=1)))
TYPED = (Hunk("h", "m.py", 1, 1, "", "blob", "", harmless=Harmless.TYPING),)
UNTRACED = (SpecTracing("shop", "spec.md", 2, 0, ("shop/FR-1@1",)),)
# A setting, the evidence that it decides, and the outcomes without and with it.
SETTINGS = [
    ("min_kill_rate = 0.7", task(proof(mutants=mutants(7, 2))), WEAK, "pass"),
    ("min_large_kill_rate = 0.8", large(mutants=mutants(7, 3)), "pass", WEAK),
    ("large_task_statements = 16", large(mutants=mutants(7, 3)), "pass", WEAK),
    ("min_function_kill_rate = 0.2", task(DILUTED, extra=[change(2, symbol="g")]), WEAK, "pass"),
    ("very_low_kill_rate = 0.1", task(proof(mutants=mutants(1, 6, difference=""))), "review", "pass"),
    (
        "min_high_risk_kill_rate = 0.9",
        task(proof(HIGH_RISK, mutants=mutants(19, 1, counterexample=True))),
        WEAK,
        "pass",
    ),
    (
        "min_claims_covered = 0.5",
        task(proof(DECLARED), ClaimEvidence(replace(DECLARED, id="AC-2"), Owed.ADDED)),
        "flag UNCOVERED_CLAIM",
        "pass",
    ),
    ("min_hunks_attributed = 0.5", task(extra=[change(2)]), LOOSE, "pass"),
    ("max_stale_results = 1", task(presented=replace(BINDINGS, head_tree="old")), "flag STALE_RESULT", "pass"),
    (
        "max_contract_changes = 1",
        task(contract_changes=(ContractChange("shop/AC-9@1", "changed", "d", "a.yaml", 1),)),
        "flag UNAPPROVED_CONTRACT_CHANGE",
        "pass",
    ),
    ('disabled_checks = ["WEAKENED_TEST"]', task(changed_tests=old_test(Fate.SILENCED)), "flag WEAKENED_TEST", "pass"),
    ('untraced_claims = "flag"', task(tracing=UNTRACED), "pass", "flag UNCOVERED_CLAIM"),
    ('doubts.well-pinned = "accept"', task(untested(pinning=Pinning(1, 1, 10, 10, 5))), "review", "pass"),
    ('rules.harmless = ["layout"]', task(untested(), changes=(), hunks=TYPED), "pass", "unmeasured"),
    ("rules.reverting_justifies = false", task(proof(means=Means.REVERTED)), "pass", LOOSE),
    ("rules.deleted_tests_justify = false", task(REMOVAL), "pass", "review"),
    ("rules.older_tests_kill = false", task(proof(mutants=mutants(1, 1, older=KILLED))), "pass", WEAK),
    ("rules.low_rate_needs_witness = false", task(proof(mutants=mutants(3, 1, difference=""))), "pass", WEAK),
    ("rules.logging_calls = []", task(extra=[change(2, ChangeKind.CALL, callee="log.info")]), "pass", LOOSE),
    ("rules.old_path_needs_no_claim = false", beside(Reason.OLD_PATH), "pass", LOOSE),
    ("rules.old_path_needs_no_claim = false", beside(Reason.OLD_PATH_EDIT), "review", LOOSE),
    ("rules.overrides_go_to_review = false", passing_before(Reason.OVERRIDE), "review", BLIND),
    ("rules.retouched_tests_go_to_review = false", passing_before(Reason.RETOUCHED_TESTS), "review", BLIND),
    ("rules.renames_go_to_review = false", beside(Reason.RENAME), "review", LOOSE),
    ("rules.other_platforms_go_to_review = false", beside(Reason.OTHER_PLATFORM), "review", LOOSE),
]
# Each doubt where it arises, its outcome by default, and the code under `flag`.
DOUBTS = {
    **{reason: (beside(reason), "pass", LOOSE) for reason in (Reason.OLD_PATH, Reason.ENTRY_POINT, Reason.TOOLING)},
    **{reason: (large(change(20, gap=reason)), "pass", LOOSE) for reason in (Reason.ERROR_PATH, Reason.WORDING)},
    **{
        reason: (task(changes=(change(shortcut=Doubt(reason, "why")),)), usual, LOOSE)
        for reason, usual in (
            (Reason.IGNORED_INPUT, LOOSE),
            (Reason.UNCHECKED_EDIT, LOOSE),
            (Reason.FITTED_TO_TESTS, "review"),
            (Reason.ACCESS_CHECK, "review"),
        )
    },
    Reason.SMALL_GAP: (large(change(20, gap=Reason.SMALL_GAP)), "review", LOOSE),
    Reason.ALREADY_HELD: (
        task(proof(), proof(DECLARED, wrong_implementation=SURVIVED, doubts=(Doubt(Reason.ALREADY_HELD),))),
        "pass",
        BLIND,
    ),
    **{
        reason: (beside(reason), "review", LOOSE)
        for reason in (Reason.OTHER_PLATFORM, Reason.RENAME, Reason.OLD_PATH_EDIT, Reason.NOT_SHOWN)
    },
    **{reason: (passing_before(reason), "review", BLIND) for reason in (Reason.OVERRIDE, Reason.RETOUCHED_TESTS)},
    **{
        reason: (task(doubts=(Doubt(reason, "Why."),)), "review", "flag UNCOVERED_CLAIM")
        for reason in (Reason.IDLE_TEST, Reason.CANNOT_RUN, Reason.NEW_EXPECTATION)
    },
    Reason.DATA_FILE: (task(extra=[change(2, ChangeKind.DATA)]), "review", LOOSE),
    Reason.MAY_BE_REFACTOR: (task(untested()), "review", LOOSE),
    Reason.WELL_PINNED: (task(untested(pinning=Pinning(1, 1, 10, 10, 5))), "review", LOOSE),
    Reason.FEWER_CHECKS: (task(changed_tests=old_test(Fate.DROPPED, Result.PASSED)), "review", "flag WEAKENED_TEST"),
}


@pytest.mark.parametrize(("setting", "evidence", "usual", "changed"), SETTINGS, ids=[row[0] for row in SETTINGS])
def test_a_setting_decides_its_case(setting, evidence, usual, changed):
    assert (outcome(evidence), outcome(evidence, setting)) == (usual, changed)


def test_the_table_has_every_setting():
    # The mode, `blocking` and `promotion` decide what a verdict does, and not which it is.
    fields = {*Policy.__struct_fields__, *Rules.__struct_fields__} - {
        "version",
        "mode",
        "rules",
        "blocking",
        "promotion",
    }
    assert fields <= {part for row in SETTINGS for part in row[0].partition(" ")[0].split(".")}


@pytest.mark.parametrize("reason", Reason)
def test_a_policy_rules_on_each_doubt(reason):
    evidence, usual, flagged = DOUBTS[reason]
    ruled = [outcome(evidence, f'doubts.{reason} = "{ruling}"') for ruling in ("accept", "review", "flag")]
    assert [outcome(evidence), *ruled] == [usual, "pass", "review", flagged]


@pytest.mark.parametrize(
    "pinning", [Pinning(2, 1, 10, 10, 5), Pinning(1, 1, 10, 8, 5), Pinning(1, 1, 10, 10, 0), Pinning(1, 1, 0, 0, 5)]
)
def test_a_rewrite_is_well_pinned_only_if_it_is_run_killed_and_compared(pinning):
    assert outcome(task(untested(pinning=pinning)), 'doubts.well-pinned = "accept"') == "review"


@pytest.mark.parametrize(
    ("fates", "expected"),
    [
        ([Fate.UPDATED, Fate.ADAPTED, Fate.REMOVED], "pass"),
        ([Fate.DELETED, Fate.REPLACED, Fate.REPAIRED], "review"),
        ([Fate.SILENCED, Fate.LOOSENED, Fate.DROPPED, Fate.BYPASSED], "flag WEAKENED_TEST"),
    ],
)
def test_the_fate_of_an_overturned_test_decides(fates, expected):
    assert {outcome(task(changed_tests=old_test(fate))) for fate in fates} == {expected}


@pytest.mark.parametrize(
    ("evidence", "expected"),
    [
        (task(changed_tests=old_test(Fate.DELETED, Result.PASSED, lost=mutants(0, 1))), "flag WEAKENED_TEST"),
        (task(untested(), changes=(), unresolved=(Unresolved("m.py", 1, "math", "No math."),)), LOOSE),
        (task(proof(runs=(0, 1)), extra=[change(2, ChangeKind.TEST_SWITCH)]), LOOSE),
        (task(untested(witness="f(1) differs"), doubts=()), LOOSE),
        (task(untested(), changes=(change(is_new=True),)), LOOSE),
        (task(proof(HIGH_RISK, mutants=mutants(19, 1, counterexample=True, older=KILLED, difference=""))), WEAK),
        (task(proof(mutants=mutants(1, 1, own=Detection(MutantOutcome.ERROR, "test_a")))), WEAK),
        (task(proof(tests=(replace(PASSED, asserts=False),), mutants=mutants(3))), "pass"),
        (task(proof(tests=(replace(PASSED, asserts=False),), wrong_implementation=SURVIVED)), WEAK),
    ],
    ids=[
        "lost kill",
        "lost name",
        "test switch",
        "witness",
        "unrun",
        "older kill",
        "skipping mutant",
        "no longer raises",
        "no assertion",
    ],
)
def test_what_no_setting_is_needed_for(evidence, expected):
    assert outcome(evidence) == expected


def test_a_survivor_is_one_finding_however_many_claims_share_it():
    claims = [proof(replace(DECLARED, id=f"AC-{number}"), mutants=mutants(1, 1)) for number in range(7)]
    (finding,) = judge(task(*claims), DEFAULT_POLICY).findings
    assert finding.evidence == ("- x", "+ y1", "f(1) gives 2")


def test_untested_code_is_few_findings_the_weightiest_first_and_never_hidden_behind_a_missing_link():
    places = [change(line, symbol=f"g{line}") for line in range(2, 30)]
    places[9] = replace(places[9], end_line=250)
    evidence = task(proof(), ClaimEvidence(DECLARED, Owed.ADDED), extra=places)
    findings = judge(evidence, DEFAULT_POLICY).findings
    assert [finding.code for finding in findings] == ["UNCOVERED_CLAIM", *["UNJUSTIFIED_DIFF"] * 5]
    assert findings[1].line == 11
    assert "23 more places" in findings[-1].message


def test_a_review_names_the_weightiest_change():
    evidence = task(untested(), extra=[change(2, ChangeKind.REMOVAL, symbol="g")])
    assert "m.py:2 " in judge(evidence, DEFAULT_POLICY).reason


@pytest.mark.parametrize(
    ("evidence", "expected"),
    [
        (large(change(20, gap=Reason.ERROR_PATH), statements=6), LOOSE),
        (large(change(20, gap=Reason.ERROR_PATH), statements=7), "review"),
        (large(change(20, gap=Reason.ERROR_PATH), writes_tests=False), "review"),
        (large(change(20, gap=Reason.ERROR_PATH), claim=HIGH_RISK), LOOSE),
        (large(change(19, ChangeKind.DEFINITION, "g"), change(20, symbol="g", gap=Reason.ERROR_PATH)), LOOSE),
        (large(change(20)), LOOSE),
        (large(change(20, gap=Reason.SMALL_GAP, witness="f(1) differs")), LOOSE),
        (large(change(20, gap=Reason.ERROR_PATH, witness="f(1) differs")), "review"),
        (large(*(change(20 + n, gap=Reason.SMALL_GAP) for n in range(8))), LOOSE),
        (large(mutants=mutants(5, 5)), WEAK),
        (task(proof(mutants=mutants(7, 2, difference="", is_unexamined=True))), "review"),
    ],
    ids=["small", "middling", "no tests", "high-risk", "unentered", "back door", "witness", "changed error", "many", "weak", "unexamined"],
)  # fmt: skip
def test_size_excuses_only_so_much(evidence, expected):
    assert outcome(evidence) == expected
