about: >
  The only task depends on a task that does not exist.

after: sound-ledger.yaml

tasks:
  - title: Wait for another task
    replace:
      - path: specs/2026-03-02+loans/tasks/T1.md
        old: "depends_on: []"
        new: "depends_on: [T9]"
    validate:
      loom: failed
      validators:
        - {name: plan, standing: failed, says: depends on the unknown task T9}
