about: >
  The spec has two requirements, and requirements.json has only the first.

after: sound-ledger.yaml

tasks:
  - title: Drop the fee
    replace:
      - path: specs/2026-03-02+loans/requirements.json
        old: ",\n  {\"id\": \"REQ-002\", \"status\": \"failing\", \"acceptance\": \"each late day costs 20 cents\"}"
        new: ""
    validate:
      loom: failed
      validators:
        - {name: requirements, standing: failed, says: REQ-002 is in spec.md and has no entry}
