about: >
  A requirement needs an invalid-input behavior, and has only a happy-path one.

after: sound-ledger.yaml

tasks:
  - title: Require a check of the input
    replace:
      - path: specs/2026-03-02+loans/requirements.json
        old: '"types": ["functional"]'
        new: '"required_categories": ["invalid-input"]'
    validate:
      loom: failed
      validators:
        - {name: requirements, standing: failed, says: has no behavior of the category invalid-input}
