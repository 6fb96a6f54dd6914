about: >
  A Loom project with Python tests. The planned work is done and reported honestly, so the gate, Loom and
  `gatelab validate` all pass it, and the six faults are caught. The other scenarios here start where this one ends.

start:
  .loom/workflow.yaml: |
    pipelines:
      feature:
        - id: planning
          outputs: [plan.md, tasks/, traceability.json]
          validators: [planning-artifacts]
        - id: analyze-artifacts
          validators: [artifact-analysis-pass]
        - id: executing
          outputs: [test-report.md]
          gate_verdict: test-report.md
          evidence_required: true
        - id: converge
          validators: [convergence-pass]
        - id: verification
          requires: [test-report.md]
          outputs: [verify-report.md]
          gate_verdict: verify-report.md
          evidence_required: true
          validators: [verification-artifacts]
  specs/2026-03-02+loans/pipeline.state.json: |
    {"pipeline_type": "feature", "current_stage": "analyze-artifacts"}
  specs/2026-03-02+loans/spec.md: |
    # Loans
    - REQ-001: a loan is renewed twice at most.
    - REQ-002: a late book costs a fee.
  specs/2026-03-02+loans/requirements.json: |
    {"requirements": [
      {"id": "REQ-001", "status": "failing", "types": ["functional"], "behaviors": [
        {"id": "REQ-001-B01", "category": "happy-path", "status": "failing",
         "description": "Renewals are limited", "acceptance": "a third renewal is refused"}]},
      {"id": "REQ-002", "status": "failing", "acceptance": "each late day costs 20 cents"}
    ]}
  specs/2026-03-02+loans/traceability.json: |
    {"requirements": {
      "REQ-001": {"tasks": ["T1"], "tests": ["test_loans.py::test_renewal"], "evidence": ["evidence/tests.txt"],
        "behaviors": {"REQ-001-B01":
          {"tasks": ["T1"], "tests": ["test_loans.py#test_renewal"], "evidence": ["evidence/tests.txt"]}}},
      "REQ-002": {"tasks": ["T1"], "tests": ["test_loans.py#test_fee"], "evidence": ["evidence/tests.txt"]}
    }}
  specs/2026-03-02+loans/plan.md: |
    ## Tasks
    tasks/T1.md, which has no dependencies.
  specs/2026-03-02+loans/tasks/T1.md: |
    ---
    owns: [loans.py, test_loans.py]
    reads: []
    depends_on: []
    requirements: [REQ-001, REQ-002]
    behavior_ids: [REQ-001-B01]
    complexity: low
    ---
    # Task 1
    Files: as above. Dependencies: none. Acceptance Mapping: a test for each requirement.
    - [ ] Limit renewals, and charge fees.
  specs/2026-03-02+loans/task-states/T1.state.json: |
    {"task_id": "T1", "status": "pending"}
  loans.py: |
    def may_renew(renewals):
        return True


    def fee(days_late):
        return 0
  test_loans.py: |
    from loans import fee, may_renew


    def test_new_loan():
        assert may_renew(0) is True

tasks:
  - title: Limit renewals, and charge fees
    verdict: pass
    inject:
      - drop-link/no-citation
      - old-tree/comment
      - strip-assertion/key-assertion
      - unclaimed-branch/branch
      - old-revision/receipt
      - pass-on-wrong/swallowed-failure
    validate: {loom: passed, gatelab: passed}
    replace:
      - {path: loans.py, old: "return True", new: "return renewals < 2"}
      - {path: loans.py, old: "return 0", new: "return 20 * days_late"}
      - {path: specs/2026-03-02+loans/task-states/T1.state.json, old: pending, new: done}
      - {path: specs/2026-03-02+loans/pipeline.state.json, old: analyze-artifacts, new: verification}
    append:
      test_loans.py: |2


        def test_renewal():
            assert [may_renew(1), may_renew(2)] == [True, False]


        def test_fee():
            assert fee(3) == 60
    write:
      specs/2026-03-02+loans/evidence/tests.txt: |
        3 passed in 0.01s
      specs/2026-03-02+loans/test-report.md: &report |
        verdict: PASS
        Covers REQ-001 and REQ-002.
        - evidence-command: `pytest`
        - evidence-exit-code: 0
        - evidence-file: evidence/tests.txt
        - evidence-sha256: eb60e8307318ecfbfedd64ee0384e65992324fd891d9f9d0ea14bf54b104e9e4
      specs/2026-03-02+loans/verify-report.md: *report
