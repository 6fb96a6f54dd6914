import json

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from gatelab.claims.acceptance_claim import json_schema, read_claims
from gatelab.claims.contract import Contract
from gatelab.model.errors import UsageError
from support import ROOT, claim


def read(text):
    return read_claims("claims/a.yaml", text.encode())


def test_identity_and_defaults():
    (found,) = read(claim("007", revision=2, then="no"))
    assert (found.identity, found.risk, found.status, found.kind, found.line) == (
        "file-upload/007@2",
        "normal",
        "active",
        "behaviour",
        2,
    )
    assert found.text.endswith("then no")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing\n", "a.yaml:1: this claims file holds no claim"),
        (claim().replace(".v1", ".v2"), "a.yaml:2: unknown schema 'acceptance-claim.v2'"),
        (claim() + claim(revision=0), "a.yaml:16: `claimRevision`: expected int >= 1"),
        (claim(risk="medium"), "a.yaml:11: `risk`: unknown value 'medium'"),
        (claim(rsik="high"), r"a.yaml:11: `rsik`: unknown key \(did you mean risk\)"),
        (claim().replace("then: it works\n", ""), "a.yaml:2: missing required field then"),
        (claim(then="status: 413"), "a.yaml:9: not valid YAML.*quotes"),
        (claim() + claim("AC-2").removeprefix("---\n"), "a.yaml:11: `schema` is given twice"),
        (claim(evidence=""), "a.yaml:10: `evidence`"),
        ("just words", "a.yaml:1: a claim is"),
        ("[" * 100_000, "over the limit"),
        (
            "a: &a [1, 1]\n"
            + "".join(f"{b}: &{b} [{', '.join(['*' + a] * 9)}]\n" for a, b in zip("abcdefgh", "bcdefghi", strict=True)),
            "over the limit",
        ),
        (" " * (6 << 20), "over the limit of 5 MiB"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_file_is_named_with_its_line_and_cause(text, message):
    with pytest.raises(UsageError, match=message):
        read(text)


def test_a_duplicate_names_both_places():
    with pytest.raises(UsageError, match=r"a.yaml:12: file-upload/AC-1@1 is declared twice; see claims/a.yaml:2"):
        Contract(read(claim() + claim()))


def test_the_revision_in_force_and_what_is_superseded():
    contract = Contract(
        read(
            claim()
            + claim(revision=2)
            + claim(revision=3, status="draft")
            + claim("AC-2")
            + claim("AC-3", supersedes="[AC-2@1]")
        )
    )
    assert [each.identity for each in contract.active.values()] == ["file-upload/AC-1@2", "file-upload/AC-3@1"]


def test_a_file_as_people_save_it():
    typed = (
        claim(risk="\uff28igh")
        .replace("claimId", "Claim_ID")
        .replace("[unit-test]", "Unit Test")
        .replace("\n", "  \r\n")
    )
    assert read("\ufeff" + typed)[0].digest == read(claim(risk="high"))[0].digest


WORDS = st.lists(st.text("abcXYZ019é锁:#'\"-", min_size=1, max_size=6), min_size=1, max_size=12)


@pytest.mark.claim("CLAIM-1@1")
@given(
    WORDS,
    st.integers(8, 60),
    st.sampled_from([None, '"', "'", ">", "|"]),
    st.randoms(),
    st.sampled_from([" ", "  ", "\n"]),
)
def test_layout_edits_keep_the_digest(words, width, style, chance, gap):
    document = {**yaml.safe_load(claim(evidence="a-test, b-test")), "then": " ".join(words)}
    items = list({**document, "then": gap.join(words), "evidence": ["b-test", "a-test"], "specVersion": 9}.items())
    chance.shuffle(items)
    restyled = "# A comment.\n" + yaml.dump(
        dict(items), width=width, default_style=style, sort_keys=False, allow_unicode=True
    )
    assert read(restyled)[0].digest == read(yaml.dump(document))[0].digest


@pytest.mark.parametrize(
    "edit",
    [{"then": "It works"}, {"risk": "high"}, {"status": "retired"}, {"evidence": "manual"}, {"interfaceVersion": "v2"}],
)
def test_any_other_edit_changes_it(edit):
    assert read(claim(**edit))[0].digest != read(claim())[0].digest


@given(st.text(max_size=60), st.integers(0, 200))
def test_damage_gives_a_claim_or_a_named_error(noise, place):
    text = claim()[:place] + noise + claim()[place:]
    try:
        assert read(text)
    except UsageError as error:
        assert str(error).startswith("claims/a.yaml:")


def test_the_published_schema_is_current_and_agrees_with_the_reader():
    schema = json.loads((ROOT / "docs/acceptance-claim.v1.schema.json").read_text())
    assert schema == json.loads(json.dumps(json_schema()))
    jsonschema.validate(yaml.safe_load(claim(risk="high")), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(claim(revision=0)), schema)
