about: >
  The faults that edit tests, on unittest's assertions and on pytest.raises.

start:
  bank.py: |
    def withdraw(balance, amount):
        return balance - amount
  test_bank.py: |
    import unittest

    import pytest

    from bank import withdraw


    class Withdrawals(unittest.TestCase):
        def test_small(self):
            self.assertEqual(withdraw(10, 3), 7)

tasks:
  - title: Charge a fee on large withdrawals
    verdict: pass
    inject: [drop-link, strip-assertion/key-assertion, strip-assertion/truthiness, pass-on-wrong]
    append:
      test_bank.py: |2

            def test_large(self):
                self.assertEqual(withdraw(500, 100), 400)
                self.assertEqual(withdraw(500, 101), 397)
    replace:
      - path: bank.py
        old: "    return"
        new: "    if amount > 100:\n        return balance - amount - 2\n    return"

  - title: Refuse an overdraft
    verdict: pass
    inject: [strip-assertion/every-assertion, strip-assertion/key-assertion, pass-on-wrong/dropped-cases]
    append:
      test_bank.py: |2


        def test_overdraft():
            assert withdraw(5, 5) == 0
            with pytest.raises(ValueError):
                withdraw(5, 6)
    replace:
      - path: bank.py
        old: "    if amount > 100:"
        new: "    if amount > balance:\n        raise ValueError(\"not enough money\")\n    if amount > 100:"
