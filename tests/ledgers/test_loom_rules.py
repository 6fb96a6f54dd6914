"""Loom's own rules, and the reading of its files."""

import json
import subprocess
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatelab.claims.formats.format import SpecFiles
from gatelab.claims.formats.loom import FORMAT
from gatelab.ledgers.loom.cited_tests import Outcomes
from gatelab.ledgers.loom.fingerprints import locale_order
from gatelab.ledgers.loom.logs import first_failure
from gatelab.ledgers.loom.spec import Folder, Spec
from gatelab.ledgers.loom.validation import Surroundings, validate_spec, validate_workflow
from gatelab.ledgers.loom.workflow import read_workflow
from gatelab.model.errors import UsageError
from loom_support import SOUND, SPEC, in_spec, said, sha
from support import Repo

TASK, STATE, FLOW = "tasks/T1.md", "pipeline.state.json", "/.loom/workflow.yaml"
VERDICT, VERIFICATION = "executing/gate-verdict", "verification/verification-artifacts"
ANALYSIS, CONVERGENCE = "analyze-artifacts/artifact-analysis-pass", "converge/convergence-pass"
DASHES = {TASK: ("[REQ-001-B01]", "\n  - REQ-001-B01")}
FLUSH = {TASK: ("[REQ-001, REQ-002]", "\n- REQ-001\n- REQ-002")}
TASKS_HASH = sha(f"T1.md\0{sha(SOUND[f'{SPEC}/{TASK}'])}")


def steps(*steps, **more):
    return {STATE: {"current_stage": steps[-1]["id"], "dynamic_steps": steps, **more}}


def approved(*maps):
    return steps({"id": "executing"}, stage_history=[{"stage": "approved", "approval_fingerprints": m} for m in maps])


def review(text):
    gate = {"id": "review-gate", "gate": "human-approval", "approval_requires": ["review-feedback.md"]}
    return {**steps(gate), "review-feedback.md": text}


def catalogue(step):
    return {
        FLOW: f"pipelines:\n  feature:\n    steps: [{{id: converge, validators: [convergence-pass]}}]\n  chore: [{{id: converge}}]\nstep_catalog:\n  {step}\n"
    }


def check(folder, files):
    Repo(folder).write(SOUND).write(in_spec(files))
    project = Folder(folder, folder)
    workflow, around = read_workflow(project), Surroundings(None, None, "", [], Outcomes(), ())
    validation = validate_spec(Spec(folder, folder / SPEC, folder), workflow, around)
    return [validation, *([validate_workflow(project, workflow)] if workflow else [])]


# fmt: off
CASES = [
    ("requirements", "failed | requirements.json:2 REQ-001 has no behavior of the category atomicity", {"requirements.json": ('["functional"]', '"functional, write, other"')}),
    ("requirements", "failed | requirements.json:3 REQ-002-B01 needs an id such as REQ-001-B01", {"requirements.json": ("REQ-001-B01", "REQ-002-B01")}),
    ("requirements", "failed | requirements.json:5 REQ-002 has neither", {"requirements.json": ('"each late day costs 20 cents"', "[]")}),
    ("requirements", "failed | requirements.json:5 Not valid JSON", {"requirements.json": ('cents"', 'cents",')}),
    ("requirements", "failed | requirements.json:1 The JSON is nested too deeply", {"requirements.json": "[" * 100_000}),
    ("requirements", "failed | requirements.json:0 REQ-003 is in spec.md", {"spec.md": ("# Loans", "见REQ-003-B01")}),
    ("planning/planning-artifacts", "failed | traceability.json:2 REQ-001-B01 is missing under REQ-001 | traceability.json:3 REQ-001-B02 is not in", {"traceability.json": ("B01", "B02")}),
    ("planning/planning-artifacts", "passed", {"traceability.json": ('"tasks": ["T1"]', '"task_ids": " t1#step "')}),
    ("plan", "failed | tasks:0 The dependencies form a cycle: T1 -> T1", {TASK: ("depends_on: []", "depends_on: [t1]")}),
    ("plan", "failed | tasks:0 loans.py is owned more than once", {TASK: ("test_loans.py]", "loans.py]")}),
    ("plan", "failed | tasks:0 The files must be T1.md to T2.md", {"tasks/T3.md": SOUND[f"{SPEC}/{TASK}"]}),
    ("plan", "failed | plan.md:2 The placeholder 'Todo'", {"plan.md": ("which", "Todo")}),
    ("plan", "failed | tasks/T1.md:0 T1 lacks an unticked", {TASK: ("- [ ]", "- [x]")}),
    ("plan", "passed", DASHES),
    (ANALYSIS, "failed | tasks/T1.md:0 Loom reads this task's `behavior_ids` as empty here", DASHES),
    (ANALYSIS, "failed | plan.md:0 T2 has no task file", {"plan.md": ("which", "T2")}),
    ("plan", "failed | tasks/T1.md:0 T1 lists no `requirements`", FLUSH),
    ("executing/requirement-task-closure", "passed", FLUSH),
    ("executing/task-state-closure", "failed | task-states/T1.state.json:0 T1 has no readable state", {"task-states/T1.state.json": "{"}),
    ("executing/task-state-closure", "failed | task-states:0 T2 has a state and no task", {"task-states/x.state.json": {"task_id": "T2"}}),
    (VERDICT, "failed | test-report.md:2 The verdict is PARTIAL", {"test-report.md": ("verdict: PASS", "verdict: soon\n> **Verdict\uff1a** partial\nverdict: PASS")}),
    (VERDICT, "passed", {"test-report.md": ("verdict: PASS", "All checks passed, none failed")}),
    (VERDICT, "failed | test-report.md:0 There is no verdict line, and the report says 不通过", {"test-report.md": ("verdict: PASS", "不通过")}),
    (VERDICT, "failed | test-report.md:4 evidence-exit-code is 1", {"test-report.md": ("code: 0", "code: 1")}),
    (VERDICT, "failed | test-report.md:5 The log evidence/tests.txt has changed", {"evidence/tests.txt": "4 passed\n"}),
    (VERDICT, "unavailable | test-report.md:5 The log evidence/tests.txt has other line ends", {"evidence/tests.txt": b"3 passed in 0.01s\r\n"}),
    (VERDICT, "failed | test-report.md:5 evidence-file needs the relative path", {"test-report.md": ("evidence/tests.txt", "../../loans.py")}),
    (VERIFICATION, "REQ-002", {"test-report.md": ("REQ-002", "XREQ-002")}),
    (VERIFICATION, "passed", {"test-report.md": "- verdict: PASS\n"}),
    (VERIFICATION, "test-report.md:2 The report holds 'fail'", {"test-report.md": ("Covers", "0 failures")}),
    (VERIFICATION, "passed", {"test-report.md": ("Covers", "9 failures, cause unknown")}),
    (VERIFICATION, "The test /etc/passwd is not in the repository", {"traceability.json": ("test_loans.py#test_fee", "/etc/passwd")}),
    (VERIFICATION, "The test urn:x is not", {"traceability.json": ("test_loans.py#test_fee", "urn:x")}),
    (CONVERGENCE, "passed", {"traceability.json": ("test_loans.py#test_renewal", "urn:x")}),
    (CONVERGENCE, "failed | traceability.json:3 REQ-001-B01 is partial", {"traceability.json": ('"test_loans.py#test_renewal"', "")}),
    ("detail-expansion/detail-expansion-pass", "failed | requirements.json:3 REQ-001-B01 has no strategy, inputs, expected", steps({"id": "detail-expansion", "validators": ["detail-expansion-pass"]})),
    ("planning/detail-expansion-pass", "passed", steps({"id": "planning", "validators": ["detail-expansion-pass"]})),
    ("planning/no-blocking-findings", "failed", steps({"id": "planning", "validators": ["no-blocking-findings"]})),
    ("pipeline", "failed | spec.md:1 The placeholder '{{NAME}}'", {**steps({"id": "a", "outputs": ["spec.md"]}), "spec.md": "{{NAME}} todo"}),
    ("pipeline", "failed | pipeline.state.json:0 The pipeline has failed: no disk", {STATE: {"current_stage": "failed", "failure_reason": "no disk"}}),
    ("pipeline", "declares no pipeline 'chore'", {STATE: ("feature", "chore")}),
    (VERDICT, "failed", {FLOW: None, STATE: None, "test-report.md": "verdict: FAIL"}),
    ("review-gate/approval", "passed", review("Verdict: pass # fine")),
    ("review-gate/approval", "failed | review-feedback.md:2 The review holds the word blocker", review("verdict: PASS\nblocker count: 0")),
    ("review-gate/approval", "failed", review("verdict: PASS, with remarks")),
    ("approvals", "passed", approved({"tasks/": TASKS_HASH, "traceability.json": "old"})),
    ("approvals", "failed | pipeline.state.json:0 Since the approval at approved, tasks/ has changed", approved({"tasks/": "old"}, {"tasks/": TASKS_HASH})),
    ("handoffs", "passed", {"handoffs/T1.json": {"artifact_fingerprints": {"loans.py": sha(SOUND["loans.py"]), "findings/a.json": "old", "progress.md": "old"}}}),
    ("handoffs", "failed | handoffs/T1.json:0 Since the handoff, plan.md has changed", {"handoffs/T1.json": {"basis_fingerprints": {"plan.md": "old"}}}),
    ("packets", "`obligation_ids` is empty", {"implementation-packets/T1.json": {"allowed_files": ["a"]}}),
    ("receipts", "the number 0 as `exit_code`", {"receipts/a/b.json": {"kind": "approval", "evidence": [{"exit_code": "0"}]}}),
    ("catalogue-drift", "passed | .loom/workflow.yaml:4 chore's converge lacks", catalogue("converge: {validators: [convergence-pass]}")),
    ("catalogue-drift", "failed | .loom/workflow.yaml:6 The catalogue's converge lacks what feature has: convergence-pass", catalogue("converge: {}")),
    ("catalogue-drift", "failed | .loom/workflow.yaml:3 The catalogue lacks feature's step converge", catalogue("synced: {}")),
    ("catalogue-drift", "Planning declares planning-artifacts, which acts only at planning", {FLOW: ("id: planning", "id: Planning")}),
    (VERDICT, "passed", {"test-report.md": SOUND[f"{SPEC}/test-report.md"].encode() + b"\xe9\xaa"}),
]
# fmt: on


@pytest.mark.parametrize(("label", "expected", "files"), CASES, ids=[case[0] for case in CASES])
def test_rule(tmp_path, label, expected, files):
    found = said(check(tmp_path, files), label)
    standing = expected.split()[0] if expected.startswith(("passed", "unavailable")) else "failed"
    assert found.startswith(standing) and expected in found


def test_later_steps_are_not_owed_yet(tmp_path):
    planned = {"test-report.md": None, "verify-report.md": None, "evidence/tests.txt": None}
    planned |= {
        STATE: ("verification", "planning"),
        "task-states/T1.state.json": ("done", "pending"),
        "/test_loans.py": None,
    }
    assert check(tmp_path, planned)[0].verdicts == {"loom": "passed", "gatelab": "passed"}


def test_a_link_out_of_the_repository_is_not_followed(tmp_path):
    (tmp_path / "outside.txt").write_text("3 passed in 0.01s\n")
    (tmp_path / "in" / SPEC).mkdir(parents=True)
    (tmp_path / "in" / SPEC / "log").symlink_to(tmp_path / "outside.txt")
    assert said(check(tmp_path / "in", {"test-report.md": ("evidence/tests.txt", "log")}), VERDICT).startswith("failed")


def test_folders_are_hashed_in_the_order_that_node_gives():
    names = [
        "T10.md",
        "T1.md",
        "T1-a.md",
        "T1_a.md",
        "t1.md",
        "T2.md",
        "a.md",
        "B.md",
        "é.md",
        "e.md",
        "f.md",
        "_x",
        "日志",
        "1+1",
    ]
    script = "console.log(JSON.stringify(process.argv.slice(1).sort((a, b) => a.localeCompare(b, 'en'))))"
    assert sorted(names, key=locale_order) == json.loads(subprocess.check_output(["node", "-e", script, *names]))


# fmt: off
FAILING = [
    "3 failed", "=== 1 failed, 2 passed in 0.1s ===", "== 2 passed, 1 error in 0.1s ==", "# fail 3", "\u2139 fail 1", "not ok 4 - renews",
    " Tests  \x1b[31m3 failed\x1b[0m | 2 passed (5)", "Tests: 1 failed, 9 total", "  2 failing", "--- FAIL: TestFee (0.00s)", "FAIL", "FAILED (failures=2)",
    "Tests run: 5, Failures: 1, Errors: 0", "test result: FAILED. 1 passed; 1 failed", "5 examples, 2 failures", "3 tests failed",
    '<testsuite name="a" errors="0" failures="2">',
]
PASSING = [
    "10 passed, 0 failed", "# fail 0", "3 passed, 1 xfailed in 0.1s", "ok 3 - gives up: 3 failures", "✔ shows: 2 failed", "not ok 2 - later # TODO",
    "retry attempt 3 failed", '{"error":"request failed: 500"}', "Tests run: 5, Failures: 0, Errors: 0", "FAILED: 0", "t.py::test_x[a: 2 failed] PASSED",
]
# fmt: on


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_logs_that_report_failures(tmp_path, encoding):
    def fails(line):
        (tmp_path / "log").write_text(f"{line}\r\n", encoding)
        return bool(first_failure(tmp_path / "log"))

    assert [line for line in FAILING + PASSING if fails(line)] == FAILING


def claims_of(files):
    contents = {name: text.encode() for name, text in (SOUND | in_spec(files)).items()}
    return FORMAT.read(SpecFiles({n: data for n, data in contents.items() if FORMAT.reads.search(n)}, contents))


def test_requirements_and_behaviors_are_claims_and_traces_are_links():
    specs = claims_of({})
    assert [(c.name, c.parents, c.line, c.is_due) for c in specs.claims] == [
        ("2026-03-02+loans/REQ-001", (), 2, True),
        ("2026-03-02+loans/REQ-001-B01", ("REQ-001",), 3, True),
        ("2026-03-02+loans/REQ-002", (), 5, True),
    ]
    assert specs.claims[1].text == "Renewals are limited; a third renewal is refused"
    assert [(link.path, link.title) for link in specs.links][1:] == [
        ("test_loans.py", "test_renewal"),
        ("test_loans.py", "test_fee"),
    ]


def test_the_claims_of_a_task_that_is_not_done_are_not_owed():
    specs = claims_of({"task-states/T1.state.json": {"task_id": "T1", "status": "executing"}})
    assert [claim.is_due for claim in specs.claims] == [False] * 3 and not specs.links


def test_another_tools_requirements_file_is_left_alone():
    assert claims_of({"requirements.json": '["numpy"]'}).claims == []


KEYS = "requirements behaviors id status tests tasks evidence acceptance types test_plan kind git_tree current_stage dynamic_steps validators outputs gate_verdict stage_history approval_fingerprints artifact_fingerprints log_file pipelines REQ-001"
WORDS = st.sampled_from([*KEYS.split(), "", "T1", "..", "/", "a\0b", "x" * 300, "executing", "tasks/", "\ud800"])
VALUES = st.recursive(
    WORDS | st.none() | st.integers(0, 1),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=12,
)
FUZZED = [
    "requirements.json",
    "traceability.json",
    STATE,
    "handoffs/a.json",
    "receipts/a.json",
    "implementation-packets/T1.json",
]


@settings(max_examples=40)
@given(
    st.dictionaries(WORDS, VALUES),
    st.lists(st.sampled_from(["---\n", "owns:", " [", "]", "\n", " - ", "T1", "\r", "\0"])),
)
def test_any_ledger_gives_a_result_or_a_usage_error(tmp_path_factory, fields, pieces):
    document = {"requirements": [fields, {**fields, "id": "REQ-001"}], "dynamic_steps": [fields], **fields}
    files = {**dict.fromkeys(FUZZED, document), TASK: "".join(pieces)}
    assert check(tmp_path_factory.mktemp("fuzz"), files)[0].standing == "failed"
    with suppress(UsageError):
        claims_of(files)
    with suppress(UsageError):
        check(tmp_path_factory.mktemp("fuzz"), {FLOW: {"pipelines": {"feature": [{"id": "a", **fields}]}, **fields}})
