about: >
  A behavior has a category that is not among Loom's fifteen.

after: sound-ledger.yaml

tasks:
  - title: Invent a category
    replace:
      - path: specs/2026-03-02+loans/requirements.json
        old: happy-path
        new: sunny-day
    validate:
      loom: failed
      validators:
        - {name: requirements, standing: failed, says: has the unknown category sunny-day}
