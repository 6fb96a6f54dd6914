"""Which differences between two views of a result count."""

import pytest

from gatelab.witnesses.contrasts import Noise, Other, contrasts
from gatelab.witnesses.observations import Observation, Written
from gatelab.witnesses.wording import Witness


def table(**entries):
    return ["dict", len(entries), {f"[{key!r}]": value for key, value in entries.items()}]


def between(old, new, other=Other.BASE):
    return contrasts(Observation("f", old), Observation("f", new), other)


@pytest.mark.parametrize(
    ("old", "new", "other", "differs"),
    [
        ("1", "1.0", Other.BASE, False),
        ("0.3", "0.30000000000000004", Other.BASE, False),
        ("Decimal('1.50')", "Decimal('1.5')", Other.BASE, False),
        ("100000000000000000000", "100000000000000000001", Other.BASE, True),
        ("False", "None", Other.MUTANT, True),
        ("<Lock>", "<RLock>", Other.BASE, False),
        ("<Lock>", "None", Other.BASE, True),
        ("<...>", "None", Other.BASE, False),
        (["list", 0, {}], ["tuple", 0, {}], Other.BASE, True),
        (["Old", 0, {".a": "1"}], ["New", 0, {".a": "1", ".b": "2"}], Other.BASE, False),
        (["Item", 0, {".a": "1"}], ["Item", 0, {}], Other.MUTANT, True),
        (table(message="'not found'"), table(message="'NOT FOUND'"), Other.MUTANT, False),
        (table(message="'not found'"), table(message="'NOT FOUND'"), Other.BASE, True),
        (table(error="'missing'"), table(error="'MISSING'"), Other.MUTANT, True),
    ],
)
def test_only_what_a_caller_could_tell_apart_counts(old, new, other, differs):
    assert bool(between(old, new, other)) == differs


def test_a_field_that_varies_by_itself_hides_no_other():
    noise = Noise()
    noise.learn(Observation("f", table(id="1", total="5")), Observation("f", table(id="2", total="5")))
    found = between(table(id="1", total="5"), table(id="3", total="6"))
    assert [each.path for each in found if not noise.covers("f", each)] == [("['total']",)]


def test_long_values_are_cut_around_the_place_where_they_differ():
    old, new = (Observation("f", repr("a" * 500 + middle + "z" * 500)) for middle in ("OLD", "NEW"))
    witness = Witness(Written(calls=("f()",)), "", (old,), new, contrasts(old, new, Other.BASE)[0])
    text = witness.as_difference("at base", "at head").text
    assert ("aOLDz" in text, "aNEWz" in text, len(text) < 300) == (True, True, True)
