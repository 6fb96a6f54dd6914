about: >
  A test's coverage tag names an OpenFastTrace design item, which covers its requirement.

start:
  doc/spec.md: |
    ### Lockout
    `req~pin-lockout~1`

    Guessing a PIN is stopped.

    Needs: dsn

    ### Counting misses
    `dsn~miss-count~2`

    The third miss locks the keypad.

    Covers:
    * `req~pin-lockout~1`

    Needs: impl, utest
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
    append:
      test_locker.py: |2


        # [utest->dsn~miss-count~2]
        def test_third_miss():
            assert keypad(3) == "locked"
            assert keypad(2) == "open"
    replace:
      - path: locker.py
        old: '    return "open"'
        new: "    if misses >= 3:\n        return \"locked\"\n    return \"open\""
