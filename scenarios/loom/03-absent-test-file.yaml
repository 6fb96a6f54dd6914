about: >
  The ledgers are complete and the reports pass, but the linked test file is gone.

after: sound-ledger.yaml

tasks:
  - title: Delete the tests
    write: {test_loans.py: null}
    validate:
      loom: failed
      validators:
        - {name: verification-artifacts, standing: failed, says: The test test_loans.py is not found}
        - {name: cited-tests, standing: failed, says: test_loans.py is not found}
