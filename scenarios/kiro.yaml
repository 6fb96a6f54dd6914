about: >
  A Kiro spec arrives with its first task ticked. The criterion of the unticked one is not yet owed.

start:
  gatelab-policy.toml: |
    version = "traced"
    untraced_claims = "flag"
  locker.py: |
    def keypad(misses):
        return "open"
  test_locker.py: |
    import pytest

    from locker import keypad


    def test_no_miss():
        assert keypad(0) == "open"

tasks:
  - title: Lock the keypad
    verdict: pass
    reason: 1 test supports 1 claim
    inject: [drop-link/no-citation, old-tree/source, strip-assertion/every-assertion, unclaimed-branch/branch,
             old-revision/citation, pass-on-wrong/swallowed-failure]
    write:
      .kiro/specs/locker/requirements.md: |
        ### Requirement 1: Lockout

        **User Story:** As an owner, I want guessing stopped, so that parcels stay safe.

        #### Acceptance Criteria

        1. WHEN a third wrong PIN is typed, THE Locker SHALL lock the keypad
        2. WHEN the owner's key is turned, THE Locker SHALL unlock the keypad
      .kiro/specs/locker/tasks.md: |
        - [x] 1. Count the misses
          - _Requirements: 1.1_
        - [ ] 2. Add the owner's key
          - _Requirements: 1.2_
    append:
      test_locker.py: |2


        def test_third_miss():
            """**Validates: Requirements 1.1**"""
            assert keypad(3) == "locked"
            assert keypad(2) == "open"
    replace:
      - path: locker.py
        old: '    return "open"'
        new: "    if misses >= 3:\n        return \"locked\"\n    return \"open\""
