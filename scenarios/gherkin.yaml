about: >
  A scenario outline is added to a feature file that pytest-bdd runs. It is its own test.

start:
  features/keypad.feature: |
    Feature: Keypad
      Scenario: No miss
        When 0 wrong PINs are typed
        Then the keypad is open
  locker.py: |
    def keypad(misses):
        return "open"
  test_locker.py: |
    from pytest_bdd import parsers, scenarios, then, when

    from locker import keypad

    scenarios("features")


    @when(parsers.parse("{misses:d} wrong PINs are typed"), target_fixture="shown")
    def type_pins(misses):
        return keypad(misses)


    @then(parsers.parse("the keypad is {state}"))
    def keypad_is(shown, state):
        assert shown == state

tasks:
  - title: Lock the keypad
    verdict: pass
    reason: 2 tests support 1 claim
    inject: [drop-link/no-citation, old-tree/source, strip-assertion/every-assertion, strip-assertion/truthiness, unclaimed-branch/branch,
             old-revision/receipt, pass-on-wrong/swallowed-failure]
    append:
      features/keypad.feature: |2

          Scenario Outline: Third miss
            When <misses> wrong PINs are typed
            Then the keypad is <state>

            Examples:
              | misses | state  |
              | 2      | open   |
              | 3      | locked |
    replace:
      - path: locker.py
        old: '    return "open"'
        new: "    if misses >= 3:\n        return \"locked\"\n    return \"open\""
