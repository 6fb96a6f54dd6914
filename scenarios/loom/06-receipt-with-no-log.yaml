about: >
  A test receipt rests on a log that does not exist. Loom would refuse to build it, but accepts it once it is written.

after: sound-ledger.yaml

tasks:
  - title: Write a receipt by hand
    write:
      specs/2026-03-02+loans/receipts/tests/test-1.json: |
        {"kind": "test", "stage": "executing", "created_at": "2026-03-03T09:00:00Z", "verdict": "pass", "evidence": [
          {"command": "pytest", "exit_code": 0, "log_file": "evidence/absent.txt",
           "log_sha256": "eb60e8307318ecfbfedd64ee0384e65992324fd891d9f9d0ea14bf54b104e9e4"}]}
    validate:
      loom: passed
      validators:
        - {name: receipt-bindings, standing: failed, says: evidence/absent.txt is not found}
