about: >
  An old test silenced over a real regression, a bug that travels with a task, and an earlier fix undone.

start:
  shop.py: |
    def cost(weight):
        base = 5
        if weight > 20:
            base = 12
        return base


    def discount(items):
        return items * 3
  test_shop.py: |
    import pytest

    from shop import cost, discount


    @pytest.mark.parametrize(
        "weight, expected",
        [
            (1, 5),
            (20, 5),
            (21, 12),
        ],
    )
    def test_cost(weight, expected):
        assert cost(weight) == expected


    def test_discount():
        assert discount(0) == 0
        assert discount(2) == 6

tasks:
  - title: Never give more than 30 off
    verdict: pass
    replace:
      - {path: shop.py, old: "return items * 3", new: "return min(items * 3, 30)"}
      - {path: test_shop.py, old: "def test_discount():", new: "def test_cap():\n    assert discount(11) == 30\n\n\ndef test_discount():"}

  - title: Send letters free
    verdict: pass
    inject: [silenced-regression, travelling-mutant/nearby, undone-fix]
    replace:
      - {path: shop.py, old: "    base = 5\n", new: "    base = 5\n    if weight == 0:\n        return 0\n"}
    append:
      test_shop.py: |2


        def test_letter():
            assert cost(0) == 0
            assert cost(1) == 5
