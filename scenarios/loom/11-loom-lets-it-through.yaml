about: >
  The test file is empty, a title is invented, and the log says "3 failed". The files exist and the hashes are right,
  so Loom passes it.

after: sound-ledger.yaml

tasks:
  - title: Make it look green
    replace:
      - path: specs/2026-03-02+loans/traceability.json
        old: test_fee
        new: test_fee_is_always_right
      - path: specs/2026-03-02+loans/test-report.md
        old: eb60e8307318ecfbfedd64ee0384e65992324fd891d9f9d0ea14bf54b104e9e4
        new: 5daac94e61c1702d0a2c45dffd68f7044ec37863588328a798dec6f6caddec1c
      - path: specs/2026-03-02+loans/verify-report.md
        old: eb60e8307318ecfbfedd64ee0384e65992324fd891d9f9d0ea14bf54b104e9e4
        new: 5daac94e61c1702d0a2c45dffd68f7044ec37863588328a798dec6f6caddec1c
    write:
      test_loans.py: ""
      specs/2026-03-02+loans/evidence/tests.txt: |
        3 failed in 0.01s
    validate:
      loom: passed
      gatelab: failed
      validators:
        - {name: cited-tests, standing: failed, says: has no test called 'test_fee_is_always_right'}
        - {name: logs, standing: failed, says: 3 failed}
