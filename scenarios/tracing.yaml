about: >
  Whether code is tested is one question, and whether its spec is traced is another. The policy is the default.

start:
  locker.py: |
    DOORS = 4

tasks:
  - title: Charge for storage
    verdict: pass
    write:
      specs/001-fee/spec.md: |
        - **FR-001**: A day MUST cost 2.
        - **FR-002**: The price list MUST hang beside the locker.
      fee.py: |
        def daily_fee():
            return 2
      test_fee.py: |
        from fee import daily_fee


        def test_a_day():
            assert daily_fee() == 2

  - title: Limit the stay, extending 001-fee
    verdict: pass
    write:
      specs/002-stay/spec.md: |
        - **FR-001**: A parcel MUST leave after 7 days.
        - **FR-002**: *(Reserved)*
      stay.py: |
        def longest_stay():
            return 7
      test_stay.py: |
        from stay import longest_stay


        def test_a_week():
            """FR-001"""
            assert longest_stay() == 7

  - title: Allow three tries
    verdict: review
    reason: No test is linked to 2 claims of 003-keypad
    write:
      specs/003-keypad/spec.md: |
        - **FR-001**: The keypad MUST allow three tries.
        - **FR-002**: It MUST then call the owner.
      keypad.py: |
        def tries():
            return 3
      test_keypad.py: |
        """FR-001 to FR-002"""

        from keypad import tries


        def test_three():
            assert tries() == 3
