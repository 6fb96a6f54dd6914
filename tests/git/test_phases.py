import pytest

from gatelab.git.phases import step_of


@pytest.mark.parametrize(
    ("title", "step"),
    [
        ("REQ-2.1 (design): Renew (twice)", "REQ-2.1 (design)"),
        ("REQ-2 (implement-failed)", "REQ-2 (implement-failed)"),
        ("REQ-2 Renew a loan (IMPLEMENT)", "REQ-2 (implement)"),
        ("feat(analysis): [REQ-2] found interfaces", "REQ-2 (design)"),
        ("REQ-2 (review): Renew", "None"),
        ("a " * 100_000, "None"),
    ],
    ids=range(6),
)
def test_every_form_of_subject(title, step):
    assert str(step_of(title)) == step
