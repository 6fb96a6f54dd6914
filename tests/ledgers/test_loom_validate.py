"""What gatelab adds to Loom's rules, and the command."""

from pathlib import Path

import pytest

from gatelab.scenarios.scenario import BUNDLED
from loom_support import SOUND, SPEC, in_spec, said, sha, validated


@pytest.fixture
def loans(repo):
    repo.commit(SOUND)
    return repo


@pytest.mark.parametrize("name", sorted(path.name for path in (BUNDLED / "loom").glob("*.yaml")))
def test_scenario(run_scenario, name):
    assert run_scenario(BUNDLED / "loom" / name, jobs=1) == []


def test_an_expected_validation_can_fail(repo, run_scenario):
    files = {
        name: (BUNDLED / "loom" / name).read_text() for name in ("sound-ledger.yaml", "02-unknown-dependency.yaml")
    }
    repo.write(files).write({"02-unknown-dependency.yaml": ("[T9]", "[]")})
    verdict, validator = run_scenario(repo.path / "02-unknown-dependency.yaml")
    assert "Loom's verdict to be failed, got passed" in verdict and "expected plan failed" in validator


def test_the_command(loans):
    loans.commit({".gitignore": "evidence/\n", **in_spec({"evidence/tests.txt": None})})
    loans.write(in_spec({"tasks/T1.md": ("owns: [", "owns: [.gitignore, ")}))
    shown = loans.run("validate", "--no-tests").stdout
    assert "By Loom's rules: failed, only for what is unavailable here" in shown
    assert "test-report.md:5: The log evidence/tests.txt is not here, and git ignores it" in shown
    assert "unavailable cited-tests" in shown
    loans.write(in_spec({"evidence/tests.txt": "1 failed\n"}))
    (_, ledger) = loans.json("validate", SPEC, "--no-tests", code=1)["ledgers"]
    assert (ledger["counts"], ledger["verdicts"]) == (
        {"requirements": 2, "behaviors": 1, "tasks": 1},
        {"loom": "failed", "gatelab": "failed"},
    )
    assert [each["standing"] for each in ledger["validators"] if each["name"] == "logs"] == ["failed"]
    assert "holds no ARC or Loom ledger" in loans.run("validate", f"{SPEC}/tasks", code=2).stderr


def test_a_cited_test_must_pass(loans):
    loans.write(
        {
            "loans.py": ("20 *", "25 *"),
            "test_loans.py": ("def test_renewal", "import pytest\n@pytest.mark.skip\ndef test_renewal"),
        }
    )
    assert said(validated(loans, runs_tests=True), "cited-tests").split(" | ") == [
        "failed",
        "traceability.json:2 In test_loans.py, 'test_renewal': skipped",
        "traceability.json:5 In test_loans.py, 'test_fee': failed",
    ]


def test_javascript_tests_are_run_and_their_titles_checked(repo):
    cited = [
        "a.test.js#fees > is 20 a day",
        "a.test.js#is 30 a day",
        "a.test.js#is 40 a day",
        "empty.test.js",
        "package.json",
    ]
    repo.commit(
        {
            "package.json": '{"scripts": {"test": "node --test"}}',
            "empty.test.js": "",
            "a.test.js": "const { describe, it } = require('node:test');\n"
            "describe('fees', () => { it(`is ${20} a day`, () => {}); it('is 30 a day', () => { throw Error('no'); }); });\n",
            **in_spec({"test-report.md": "", "traceability.json": {"requirements": {"REQ-001": {"tests": cited}}}}),
        }
    )
    assert said(validated(repo, runs_tests=True), "cited-tests").split(" | traceability.json:1 ") == [
        "failed",
        "In a.test.js, 'fees > is 30 a day': failed",
        "a.test.js has no test called 'is 40 a day'",
        "empty.test.js has no test",
        "package.json has no test",
    ]


def receipt(repo, created_at="2026-03-03", **fields):
    fields = {"kind": "test", "stage": "executing", "git_tree": repo.git("rev-parse", "HEAD^{tree}"), **fields}
    diff = sha(repo.git("diff", "HEAD"))
    return in_spec({f"receipts/tests/{created_at}.json": {**fields, "created_at": created_at, "diff_sha256": diff}})


def test_a_receipt_is_of_this_tree(loans):
    def bindings():
        return said(validated(loans), "receipt-bindings")

    loans.commit(receipt(loans))
    assert bindings() == "passed"
    loans.write({"loans.py": ("20 *", "25 *")})
    assert "which differs in loans.py" in bindings()
    loans.commit(receipt(loans, "2026-03-04"))
    assert bindings() == "passed"
    loans.write({"new.py": ""})
    assert bindings().startswith("unavailable")
    loans.write({"loans.py": ("25 *", "30 *")})
    assert "with uncommitted changes other than these" in bindings()
    loans.write(receipt(loans, "2026-03-05", git_tree="0" * 40))
    assert bindings().startswith("failed") and "not in this clone" in bindings()


def test_the_diff_stays_within_what_the_tasks_own(loans):
    loans.commit({"unrelated.py": ""})
    assert said(validated(loans), "ownership").endswith("it may be unrelated")
    loans.commit({"fees/rates.py": "", **in_spec({"tasks/T1.md": ("owns: [", "owns: [fees/, docs/**/*.md, ")})})
    loans.write({"docs/fees.md": "Fees", "rules.txt": "allowed paths: fees/, docs/"})
    found = validated(loans, architecture=loans.path / "rules.txt")
    assert said(found, "architecture-evaluator") == "failed | rules.txt:0 This is outside the allowed fees/, docs/"
    assert [part.split(":")[0] for part in said(found, "ownership").split(" | ")] == [
        "failed",
        "unrelated.py",
        "rules.txt",
    ]
    stray = loans.commit({"loans.py": ("20 *", "25 *")})
    assert said(validated(loans), "ownership").endswith(f"rules.txt:0 No task owns this, and it changed in {stray[:7]}")
    assert "unrelated.py:0 No task owns this, and it changed since" in said(
        validated(loans, Path(SPEC), base="HEAD~3"), "ownership"
    )


def test_later_work_is_not_held_against_a_finished_spec(loans):
    loans.commit(in_spec({"pipeline.state.json": ("}", ', "metadata": {"completed": true}}')}))
    loans.commit({"loans.py": ("20 *", "25 *"), "later.py": ""})
    assert said(validated(loans.write({"draft.py": ""})), "ownership").startswith("passed")
    named = said(validated(loans, Path(SPEC)), "ownership")
    assert "draft.py" in named and "later.py" not in named


def test_the_implementer_cannot_pass_a_behavior(loans):
    edit = ('"happy-path", "status": "failing"', '"happy-path", "status": "passing", "verified_by": "implementer"')
    found = said(validated(loans.write(in_spec({"requirements.json": edit}))), "behavior-statuses")
    assert found.startswith("failed | requirements.json:3 REQ-001-B01 became passing in the working tree")


def test_a_project_in_a_folder_with_no_commit_yet(repo):
    found = validated(repo.write({f"app/{name}": text for name, text in SOUND.items()}), runs_tests=True)
    assert [(each.path, each.verdicts.get("loom")) for each in found] == [
        ("app/.loom/workflow.yaml", None),
        (f"app/{SPEC}", "passed"),
    ]
    assert said(found, "cited-tests") == "passed"


def test_a_finished_ledger_is_judged_at_the_commit_that_finished_it(loans):
    handoff = {"artifact_fingerprints": {"loans.py": sha(SOUND["loans.py"]), "spec.md": sha(SOUND[f"{SPEC}/spec.md"])}}
    loans.commit(in_spec({"handoffs/T1.json": handoff}))
    loans.write(in_spec({"pipeline.state.json": ("}", ', "metadata": {"completed": true}}')}))
    assert validated(loans)[-1].finished_at is None
    finished = loans.commit()
    loans.commit({"loans.py": ("20 *", "25 *")})
    found = validated(loans, runs_tests=True)
    assert (found[-1].finished_at, said(found, "handoffs"), said(found, "cited-tests")) == (
        finished,
        "passed",
        "passed",
    )
    loans.append(f"{SPEC}/spec.md", "An afterthought.").commit({"specs/other/traceability.json": "{}"})
    summary, failed, *rest = loans.run("validate", "--no-tests", code=1).stdout.splitlines()
    assert summary.startswith("3 ledgers: ") and "handoffs 1" in failed
    assert "  handoffs: handoffs/T1.json: Since the handoff, spec.md has changed" in rest
