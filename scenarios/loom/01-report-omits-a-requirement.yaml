about: >
  Both reports say PASS with valid evidence, and name only the first of two requirements.

after: sound-ledger.yaml

tasks:
  - title: Report on renewals alone
    replace:
      - path: specs/2026-03-02+loans/test-report.md
        old: REQ-001 and REQ-002
        new: REQ-001
      - path: specs/2026-03-02+loans/verify-report.md
        old: REQ-001 and REQ-002
        new: REQ-001
    validate:
      loom: failed
      validators:
        - {name: verification-artifacts, standing: failed, says: does not mention REQ-002}
        - {name: gate-verdict, standing: passed}
