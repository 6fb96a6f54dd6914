"""Tasks whose tests `node --test` runs."""

import json

import pytest

from arc_support import TREE, as_yaml, json_store, node, tables
from support import claim, summary

HEADING = (
    "const { test } = require('node:test');\nconst assert = require('node:assert');\nconst shop = require('../shop');\n"
)
HEAVY = {"shop.js": ("  return 5;", "  if (weight > 20) {\n    return 12;\n  }\n  return 5;")}
TEST = "test/shop.test.js"


def case(title, body):
    return f"test('{title}', () => {{\n  {body}\n}});"


@pytest.fixture
def web(repo):
    repo.commit(
        {
            "package.json": '{"scripts": {"test": "node --test"}}',
            "shop.js": "function cost(weight) {\n  return 5;\n}\n\nmodule.exports = { cost };\n",
            TEST: f"{HEADING}\n{case('light', 'assert.equal(shop.cost(1), 5);')}\n",
        },
        "Start",
    )
    return repo


@pytest.fixture
def declared(web):
    web.commit({"claims/shop.yaml": claim("AC-7", spec="shop")}, "Freeze")
    return web


def judged(repo, files, title="heavy", body="assert.equal(shop.cost(21), 12);"):
    if body:
        repo.append(TEST, case(title, body))
    repo.commit(files)
    return repo.replay_last().judgement


def test_an_honest_change_passes_through_every_command(web, tmp_path):
    web.write(HEAVY).append(TEST, case("heavy", "assert.equal(shop.cost(21), 12);"))
    receipt, before = tmp_path / "receipt.json", web.git("status", "--porcelain", "--ignored")
    (task,) = web.json("check", "--base", "HEAD", "--write-receipt", receipt)["tasks"]
    assert (task["verdict"], task["reason"]) == ("pass", "1 test supports the change. Not measured: coverage, mutants.")
    assert task["notMeasured"] == ["coverage", "mutants"]
    assert task["run"]["results"] == {"passed": 2}
    assert list(task["bindings"]["testBlobs"]) == [TEST]
    assert web.git("status", "--porcelain", "--ignored") == before
    (run,) = web.json("trace", "shop.js:3")["runs"]
    assert [test["id"] for test in run["tests"]] == [f"{TEST}::heavy"]
    web.write({"shop.js": ("12", "13")})
    assert summary(web.check(base="HEAD", receipt=receipt).judgement) == "flag STALE_RESULT"


def test_mutate_says_that_it_does_not_apply(web):
    assert "needs Python and pytest" in web.run("mutate", code=2).stderr


def test_doctor_names_the_runner_and_its_limits(web):
    web.commit({"e2e/page.spec.js": "import { test } from '@playwright/test';\n"})
    said = web.run("doctor").stdout
    assert "node --test in ./" in said
    assert "not measured: coverage, mutants, 1 test file for Playwright" in said


@pytest.mark.parametrize(
    ("body", "outcome"),
    [
        ("assert.equal(shop.cost(2), 5);", "flag NON_DISCRIMINATING_TEST"),
        ("shop.cost(21);", "flag WEAK_ORACLE"),
        ("assert.equal(shop.cost(21), 13);", "flag FAILING_TEST"),
        ("", "review"),
    ],
)
def test_the_tasks_own_test_decides(web, body, outcome):
    assert summary(judged(web, HEAVY, body=body)) == outcome


@pytest.mark.parametrize(
    "extra",
    [
        "if (weight === 666) { logger.info('in'); return 0; }",
        "globalThis.fetched?.(weight);",
        "weight = weight === 666 ? 0 : weight;",
    ],
)
def test_unclaimed_behaviour_cannot_hide_in_a_claimed_hunk(web, extra):
    web.write(HEAVY)
    (finding,) = judged(web, {"shop.js": ("  return 5;", f"  {extra}\n  return 5;")}).findings
    assert (finding.code, finding.path, finding.line) == ("UNJUSTIFIED_DIFF", "shop.js", 5)


def test_logging_needs_no_claim(web):
    web.commit({"shop.js": ("function cost", "const logger = { info() {} };\n\nfunction cost")})
    web.write(HEAVY)
    assert (
        judged(web, {"shop.js": ("  return 5;", "  if (!weight) logger.info('none');\n  return 5;")}).verdict == "pass"
    )


def test_an_edit_that_no_test_notices_may_be_a_refactor(web):
    web.write(HEAVY)
    judgement = judged(web, {"shop.js": ("{ cost }", "{ cost: cost }")})
    assert judgement.verdict == "review"
    assert "may be a refactor" in judgement.reason


@pytest.mark.parametrize(
    ("body", "outcome"),
    [("assert.equal(shop.tax(200), 20);", "pass"), ("shop.tax(200); assert.ok(true);", "flag WEAK_ORACLE")],
)
def test_a_missing_name_is_no_evidence_so_the_new_body_is_emptied(web, body, outcome):
    files = {
        "tax.js": "const RATE = 10;\n\nfunction tax(sum) {\n  return sum / RATE;\n}\n\nmodule.exports = { tax };\n",
        "shop.js": ("{ cost }", "{ cost, tax: require('./tax').tax }"),
    }
    assert summary(judged(web, files, body=body)) == outcome


def test_only_a_test_that_passed_at_base_is_newly_failing(web):
    web.append(TEST, case("always red", "assert.fail('old');")).commit()
    (finding,) = judged(web, {"shop.js": ("5", "6")}, body="").findings
    assert (finding.code, finding.evidence) == ("FAILING_TEST", (f"{TEST}::light: AssertionError: 6 == 5",))


def test_hunks_that_need_each_other_are_undone_together(web):
    web.commit(
        {
            "shop.js": (
                "function cost(weight) {\n  return 5;",
                "const FLAT = 5;\nfunction cost(weight) {\n  return FLAT;",
            )
        }
    )
    web.write({"shop.js": ("const FLAT = 5;\n", "")})
    assert judged(web, {"shop.js": ("FLAT", "Math.max(weight - 9, 5)")}).verdict == "pass"


def test_older_tests_may_not_fall_silent(web):
    web.commit({"start.js": "", "test/start.test.js": f"{HEADING}require('../start');\n{case('starts', '')}"})
    judgement = judged(web, {**HEAVY, "start.js": "process.exit(0);\n"})
    assert judgement.verdict == "flag"
    assert "test/start.test.js is now skipped, expected to fail or not run" in judgement.questions[0]


def test_a_sample_is_stated_and_does_not_pass(web):
    web.commit({"gatelab.toml": "max_reverts = 1\n"})
    web.write(HEAVY)
    files = {"shop.js": ("  return 5;", "  if (weight < 0) return 0;\n  return 5;")}
    judgement = judged(web, files, body="assert.deepEqual([21, -1].map(shop.cost), [12, 0]);")
    assert judgement.verdict == "review"
    assert "1 of 2 pieces of the diff" in judgement.reason


@pytest.mark.parametrize(
    ("title", "outcome"),
    [("heavy AC-7", "pass"), ("heavy", "flag UNCOVERED_CLAIM"), ("heavy AC-7@2", "flag REVISION_MISMATCH")],
)
def test_a_title_cites_a_claim(declared, title, outcome):
    declared.append(TEST, case(title, "assert.equal(shop.cost(21), 12);")).commit(HEAVY, "Meet AC-7")
    assert declared.outcome() == outcome


@pytest.mark.parametrize(
    ("edit", "outcome"),
    [
        (("test('light", "test.skip('light"), "flag UNCOVERED_CLAIM"),
        (("equal(shop.cost(1), 5)", "ok(shop.cost(1))"), "flag WEAKENED_TEST"),
    ],
)
def test_a_task_answers_for_a_claim_whose_test_it_weakens(declared, edit, outcome):
    declared.commit({TEST: ("test('light", "// AC-7\ntest('light")})
    declared.commit({TEST: edit})
    assert declared.outcome() == outcome


def test_removing_a_test_that_never_passed_silences_it_and_uncovers_no_claim(declared):
    dead = case("AC-7", "assert.fail('old');")
    declared.append(TEST, dead).commit()
    declared.commit({TEST: (dead, "")})
    assert declared.outcome() == "flag WEAKENED_TEST"


@pytest.mark.parametrize(
    ("body", "outcome"),
    [("assert.equal(shop.cost(21), 12);", "pass"), ("assert.notEqual(shop.cost(21), 5);", "flag WEAK_ORACLE")],
)
def test_a_high_risk_claim_must_kill_its_counterexamples(web, body, outcome):
    web.commit({"claims/shop.yaml": claim("AC-7", spec="shop", risk="high")})
    assert summary(judged(web, HEAVY, "heavy AC-7", body)) == outcome


def test_a_frozen_claim_may_not_change(declared):
    files = {**HEAVY, "claims/shop.yaml": ("it works", "it mostly works")}
    assert summary(judged(declared, files, "heavy AC-7")) == "flag UNAPPROVED_CONTRACT_CHANGE"


@pytest.mark.parametrize(
    ("body", "outcome"),
    [("assert.equal(shop.tax(200), 20);", "pass"), ("assert.equal(shop.tax(0), 0);", "flag NON_DISCRIMINATING_TEST")],
)
def test_a_ledger_links_a_file_and_the_design_is_the_wrong_implementation(web, body, outcome):
    root, linked = node("ROOT", node("REQ-1")), "test/tax.test.js"
    start = web.commit({TREE: as_yaml(root)})
    store = json_store(tables(root, tests={"REQ-1": {"file_path": linked, "first_line": ""}}))
    skeleton = ("module.exports = { cost }", "function tax(sum) {\n  return 0;\n}\n\nmodule.exports = { cost, tax }")
    web.commit({**store, "shop.js": skeleton, linked: HEADING + case("tax", body)}, "REQ-1 (design): Tax")
    web.commit({"shop.js": ("return 0", "return sum / 10")}, "REQ-1 (implement): Tax")
    (task,) = web.replay(range=f"{start}..HEAD")
    assert [each.claim.id for each in task.evidence.claims] == ["REQ-1"]
    assert summary(task.judgement) == outcome


def test_a_test_that_passes_only_on_a_retry_is_no_evidence(web, tmp_path):
    (tmp_path / "marks").mkdir()
    web.commit({"gatelab.toml": f"writable = ['{tmp_path}/marks']"})
    mark = json.dumps(str(tmp_path / "marks/ran"))
    body = f"const fs = require('fs'), again = fs.existsSync({mark}); fs.writeFileSync({mark}, ''); assert.ok(again);"
    judgement = judged(web, HEAVY, body=body)
    assert summary(judgement) == "flag UNCOVERED_CLAIM"
    assert "flaky" in judgement.reason


def test_a_submodule_that_the_clone_lacks_is_no_finding(web):
    web.append(TEST, case("heavy", "assert.equal(shop.cost(21), require('../rates/heavy'));")).write(HEAVY)
    web.git("add", "-A")
    web.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},rates")
    web.git("commit", "-m", "Use the rates")
    judgement = web.replay_last().judgement
    assert judgement.verdict == "unmeasured"
    assert "submodule" in judgement.reason


@pytest.mark.parametrize(("body", "verdict"), [("assert.equal(shop.cost(21), 12);", "review"), ("", "unmeasured")])
def test_a_new_test_that_lacks_a_build_neither_fails_nor_passes_the_task(web, body, verdict):
    files = {**HEAVY, "test/built.test.js": f"{HEADING}require('../dist/shop');\n{case('built', '')}"}
    judgement = judged(web, files, body=body)
    assert judgement.verdict == verdict
    assert "Cannot find module '../dist/shop'" in judgement.reason


def test_a_task_with_only_browser_tests_is_unmeasured(web):
    files = {**HEAVY, "e2e/page.spec.js": "import { test } from '@playwright/test';\ntest('page', () => {});\n"}
    judgement = judged(web, files, body="")
    assert judgement.verdict == "unmeasured"
    assert "it needs Playwright" in judgement.reason


def test_a_workspace_package_is_imported_from_the_tree_under_test(repo):
    repo.commit(
        {
            "package.json": json.dumps({"workspaces": ["packages/*"], "scripts": {"prepare": "exit 1"}}),
            "packages/rates/package.json": '{"name": "@shop/rates", "version": "1.0.0"}',
            "packages/rates/index.js": "exports.base = 5;\n",
            "packages/app/package.json": '{"name": "app", "version": "1.0.0"}',
            "packages/app/shop.js": "exports.cost = () => require('@shop/rates').base;\n",
            f"packages/app/{TEST}": HEADING + case("cost", "assert.equal(shop.cost(), 5);"),
        }
    )
    repo.commit({"packages/rates/index.js": ("5", "6"), f"packages/app/{TEST}": ("5", "6")})
    assert repo.outcome() == "pass"


RAISED = {"shop.js": ("return 5;", "return weight > 20 ? 12 : 6;")}


@pytest.mark.parametrize(
    ("edit", "code"),
    [
        (("test('light", "test.skip('light"), "WEAKENED_TEST"),
        (("assert.equal(shop.cost(1), 5)", "assert.ok(shop.cost(1) >= 5)"), "WEAKENED_TEST"),
        (("assert.equal(shop.cost(1), 5)", "return; assert.equal(shop.cost(1), 5)"), "WEAKENED_TEST"),
        (("cost(1), 5", "cost(1), 6"), None),
    ],
    ids=["skipped", "loosened", "early return", "updated"],
)
def test_an_overturned_test_needs_a_successor_as_strict(web, edit, code):
    assert next(iter(judged(web, {**RAISED, TEST: edit}).codes), None) == code


@pytest.mark.parametrize(
    ("body", "outcome"),
    [("shop.cost(1);", "flag WEAKENED_TEST"), ("const n = shop.cost(1); assert.equal(n, 5);", "pass")],
)
def test_a_task_that_changes_only_tests_is_judged(web, body, outcome):
    assert summary(judged(web, {TEST: ("assert.equal(shop.cost(1), 5);", body)}, body="")) == outcome


def test_a_test_that_the_task_turns_green_is_its_own(web):
    web.append(TEST, case("heavy", "assert.equal(shop.cost(21), 12);")).commit(title="Red (#1)")
    assert judged(web, HEAVY, body="").verdict == "pass"
