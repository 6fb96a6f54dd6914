about: >
  Each verdict that plain history can get, with no claim declared.

start:
  shop/__init__.py: |
    """A shop."""
  shop/shipping.py: |
    def cost(weight, express=False):
        base = 5
        return base * 2 if express else base


    def is_parcel(weight):
        return weight > 1
  tests/test_shipping.py: |
    import pytest

    from shop.shipping import cost, is_parcel


    def test_is_parcel():
        assert is_parcel(2)


    @pytest.mark.parametrize("weight, expected", [(1, 5), (20, 5)])
    def test_cost(weight, expected):
        assert cost(weight, False) == expected

tasks:
  - title: A tested change
    verdict: pass
    replace:
      - path: shop/shipping.py
        old: "    base = 5\n"
        new: "    base = 5\n    if weight > 20:\n        base += 7\n"
      - path: tests/test_shipping.py
        old: "(20, 5)"
        new: "(20, 5), (21, 12)"

  - title: Only a comment and a docstring
    verdict: skip
    replace:
      - path: shop/shipping.py
        old: "    base = 5\n"
        new: "    \"\"\"In euros.\"\"\"\n    base = 5  # the least that we charge\n"

  - title: A provably equal rewrite
    verdict: pass
    reason: provably equal
    replace:
      - path: shop/shipping.py
        old: "    return weight > 1\n"
        new: "    return weight > 1\n    return None\n"

  - title: A change with no test, which older tests run
    verdict: review
    replace:
      - path: shop/shipping.py
        old: "weight > 1\n    return None\n"
        new: "not weight <= 1\n"

  - title: A new statement that no test runs
    verdict: flag
    findings: [UNJUSTIFIED_DIFF]
    replace:
      - path: shop/shipping.py
        old: "    if weight > 20:"
        new: "    if weight == 1234:\n        return 0\n    if weight > 20:"

  - title: A removal, with its test
    verdict: pass
    replace:
      - path: shop/shipping.py
        old: "\n\ndef is_parcel(weight):\n    return not weight <= 1\n"
        new: ""
      - path: tests/test_shipping.py
        old: ", is_parcel\n\n\ndef test_is_parcel():\n    assert is_parcel(2)"
        new: ""

  - title: An older test breaks
    verdict: flag
    findings: [FAILING_TEST]
    replace:
      - path: shop/shipping.py
        old: "base += 7"
        new: "base += 8"

  - title: A syntax error
    verdict: unmeasured
    reason: does not parse
    append:
      shop/shipping.py: |2

        def unfinished(:
