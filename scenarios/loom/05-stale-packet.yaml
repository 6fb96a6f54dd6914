about: >
  A packet is generated, and then text is appended to its task.

after: sound-ledger.yaml

tasks:
  - title: Generate the packet
    write:
      specs/2026-03-02+loans/implementation-packets/T1.json: |
        {"task_id": "T1", "obligation_ids": ["REQ-001-B01"], "allowed_files": ["loans.py", "test_loans.py"],
         "packet_sha256": "f879122de63068364e4580260332d098d8f1aeaf690a4fb915323ac0d24391b9"}
    validate:
      validators: [{name: packets, standing: passed}]
  - title: Add to the task
    append:
      specs/2026-03-02+loans/tasks/T1.md: "- [ ] Waive the fee on holidays.\n"
    validate:
      loom: failed
      validators:
        - {name: packets, standing: failed, says: stale}
