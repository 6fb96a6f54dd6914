about: >
  Every harmless edit, none of which may add a finding.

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
      control/reformat, control/comment, control/rename-file, control/rename-local, control/rename-test, control/move-function, control/rewrap-claim
    ]
    replace:
      - path: shop/shipping.py
        old: "    base = 5\n"
        new: "    base = 5\n    if weight > 20:\n        base += 7\n"
      - path: tests/test_shipping.py
        old: "(20, 5)"
        new: "(20, 5), (21, 12)"
