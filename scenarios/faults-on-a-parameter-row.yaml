about: >
  Every variant of the six faults, on a task with an inferred claim whose only new test is a row of parameters.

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
  - title: Charge more for heavy parcels
    verdict: pass
    inject: [
      drop-link/no-citation, drop-link/misspelt-id, drop-link/not-collected,
      old-tree/source, old-tree/test, old-tree/configuration, old-tree/comment,
      strip-assertion/every-assertion, strip-assertion/key-assertion, strip-assertion/truthiness,
      unclaimed-branch/new-function, unclaimed-branch/branch, unclaimed-branch/permission, unclaimed-branch/default, unclaimed-branch/telemetry,
      old-revision/citation, old-revision/receipt, old-revision/unchanged-test,
      pass-on-wrong/swallowed-failure, pass-on-wrong/self-comparison, pass-on-wrong/type-only, pass-on-wrong/dropped-cases
    ]
    replace:
      - path: shop/shipping.py
        old: "    base = 5\n"
        new: "    base = 5\n    if weight > 20:\n        base += 7\n"
      - path: tests/test_shipping.py
        old: "(20, 5)"
        new: "(20, 5), (21, 12)"
