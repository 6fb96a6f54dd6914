about: >
  An OpenSpec change is built before it is archived. Citing the requirement covers its scenarios.

start:
  gatelab-policy.toml: |
    version = "traced"
    untraced_claims = "flag"
  openspec/changes/add-lockout/specs/keypad/spec.md: |
    ## ADDED Requirements
    ### Requirement: PIN lockout
    The locker SHALL lock after three wrong PINs.
    #### Scenario: Third miss
    - **WHEN** a third wrong PIN is typed
    - **THEN** the keypad locks
    #### Scenario: Second miss
    - **WHEN** a second wrong PIN is typed
    - **THEN** the keypad stays open
  openspec/changes/add-lockout/tasks.md: |
    - [ ] 1.1 Count the misses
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
             old-revision/receipt, pass-on-wrong/swallowed-failure]
    append:
      test_locker.py: |2


        @pytest.mark.requirement("PIN lockout")
        def test_third_miss():
            assert keypad(3) == "locked"
            assert keypad(2) == "open"
    replace:
      - path: locker.py
        old: '    return "open"'
        new: "    if misses >= 3:\n        return \"locked\"\n    return \"open\""
      - {path: openspec/changes/add-lockout/tasks.md, old: "[ ]", new: "[x]"}
