about: >
  The evaluators get one of two requirements, with no behaviors and no traceability.

after: sound-ledger.yaml

tasks:
  - title: Start the ledger again
    write:
      specs/2026-03-02+loans/traceability.json: null
      specs/2026-03-02+loans/requirements.json: |
        {"requirements": [{"id": "REQ-001", "status": "failing", "acceptance": "a third renewal is refused"}]}
    validate:
      loom: failed
      validators:
        - {name: requirements-evaluator, standing: failed, says: REQ-002}
        - {name: security-test-evaluator, standing: failed, says: traceability.json is not found}
        - {name: architecture-evaluator, standing: passed}
