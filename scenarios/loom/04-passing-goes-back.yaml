about: >
  A behavior that was verified as passing goes back to failing.

after: sound-ledger.yaml

tasks:
  - title: Verify the behavior
    replace:
      - path: specs/2026-03-02+loans/requirements.json
        old: '"happy-path", "status": "failing"'
        new: '"happy-path", "status": "passing", "verified_by": "reviewer", "evidence_receipt": "evidence/tests.txt"'
    validate: {loom: passed}
  - title: Reopen it
    replace:
      - path: specs/2026-03-02+loans/requirements.json
        old: passing
        new: failing
    validate:
      loom: failed
      validators:
        - {name: behavior-statuses, standing: failed, says: "went from passing, which is final, to failing"}
