about: >
  Two spec-kit features both have an FR-001. The task ticks one feature's box, which settles the bare id.

start:
  gatelab-policy.toml: |
    version = "traced"
    untraced_claims = "flag"
  specs/001-doors/spec.md: |
    - **FR-001**: A door MUST close by itself.
  specs/002-keypad/spec.md: |
    ### User Story 1 - Stop guessing (Priority: P1)

    **Acceptance Scenarios**:

    1. **Given** two wrong PINs, **When** a third is typed, **Then** the keypad locks

    ### Functional Requirements

    - **FR-001**: The keypad MUST lock after three wrong PINs.
    - **FR-002**: An owner MUST be able to unlock it.
  specs/002-keypad/tasks.md: |
    - [ ] T001 [US1] Count the misses (FR-001)
    - [ ] T002 Add the owner's key (FR-002)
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
             old-revision/unchanged-test, pass-on-wrong/swallowed-failure]
    append:
      test_locker.py: |2


        def test_third_miss():
            """The keypad locks (FR-001)."""
            assert keypad(3) == "locked"
            assert keypad(2) == "open"
    replace:
      - path: locker.py
        old: '    return "open"'
        new: "    if misses >= 3:\n        return \"locked\"\n    return \"open\""
      - {path: specs/002-keypad/tasks.md, old: "[ ] T001", new: "[x] T001"}

  - title: Put a requirement before the others
    verdict: review
    reason: cites FR-001, whose text is now 002-keypad/FR-002
    replace:
      - {path: specs/002-keypad/spec.md, old: FR-002, new: FR-003}
      - {path: specs/002-keypad/spec.md, old: "- **FR-001**", new: "- **FR-001**: Keys MUST beep.\n- **FR-002**"}
