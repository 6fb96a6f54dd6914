import pytest
from hypothesis import given
from hypothesis import strategies as st

import generated as made
from gatelab.inputs.documents import from_toml
from gatelab.inputs.label_sheet import read_labels, sheet_text
from gatelab.model.errors import UsageError
from gatelab.model.outcomes import Mode
from gatelab.model.policy import Policy
from gatelab.model.settings import Settings


def policy(text):
    return from_toml("p.toml", text.encode(), Policy)


@pytest.mark.parametrize(
    "text",
    [
        '\ufeffVersion = "1"\r\nMode = "Warn"\r\nmin-kill-rate = "80%"\r\n',
        "version = 1\nmode = 'warn'\nminKillRate = 0.8",
    ],
)
def test_a_policy_as_people_save_it(text):
    assert policy(text) == Policy("1", Mode.WARN, min_kill_rate=0.8)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "p.toml:1: missing required field version"),
        ('version = "a"\nmin_kill_rate = 90', "p.toml:2: `min_kill_rate`: expected float <= 1"),
        ('version = "a"\nmin_kill_rate = nan', "p.toml:2: `min_kill_rate`"),
        ('version = "a"\nmin_kil_rate = 0.5', r"p.toml:2: `min_kil_rate`: unknown key \(did you mean min_kill_rate\)"),
        ('version = "a"\n\n[blocking]\ncodes = ["WEAK"]', "p.toml:4: `blocking.codes`: unknown value 'WEAK'"),
        ('version = "a"\nmode = block', r"p.toml: not valid TOML.*line 2"),
        ("a = " + "[" * 5000, "not valid TOML"),
    ],
    ids=lambda value: value[-25:],
)
def test_a_bad_policy_is_named_with_its_line_and_cause(text, message):
    with pytest.raises(UsageError, match=message):
        policy(text)


def test_the_digest_leaves_out_the_mode_and_spelled_out_defaults():
    plain = policy('version = "a"').digest
    assert (
        policy('version = "a"\nmode = "block"\nmin_kill_rate = 0.9\n[rules]\nolder_tests_kill = true').digest == plain
    )
    assert policy('version = "a"\n[rules]\nolder_tests_kill = false').digest != plain


def test_one_item_needs_no_brackets():
    assert from_toml("s", b'setup = "make"', Settings).setup == ("make",)


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    path = tmp_path_factory.mktemp("labels") / "l.csv"

    def read(text):
        path.write_bytes(text.encode())
        return read_labels(path, lambda commit, finding: (commit, finding or None), "Default", made.START)

    return read


@pytest.mark.parametrize(
    "text",
    [
        'commit,label,by,source,reason\nabcd,bad,Ann,human,"a, b"\n',
        "\ufeffMy labels;;\r\n\r\n Label ;Reason;COMMIT;By;Notes\r\n;;;;\r\nBad ;a, b;abcd;Ann;x\r\n;;ef01;;\r\n",
        "sep=\t\rcommit\tlabel\tby\treason\rabcd\tBAD\tAnn\ta, b",
    ],
)
def test_a_label_sheet_as_people_save_it(labels, text):
    assert [(each.commit, each.label, each.by, each.source, each.reason) for each in labels(text)] == [
        ("abcd", "bad", "Ann", "human", "a, b")
    ]


def test_every_bad_row_is_named(labels):
    with pytest.raises(UsageError) as refused:
        labels(
            'commit,label,source,finding\na1,good,,\n"b\n2",fine,,\nc3,good,robot,\na1,bad,,\nd4,good,,f1\n1.23E+45,good,,\n'
        )
    lines = [line.partition("l.csv:")[2].partition(":")[0] for line in str(refused.value).splitlines()[1:]]
    assert lines == ["3", "5", "6", "7", "8"]


@given(st.text(st.characters(exclude_categories=["Cs", "Cc"]) | st.sampled_from("=+-@'\",;\n")))
def test_text_survives_a_round_trip_and_never_starts_a_formula(labels, reason):
    text = sheet_text([{"commit": "abcd", "label": "good", "reason": reason}], [])
    assert not text.partition("abcd,good,,,")[2].lstrip('" ').startswith(("=", "+", "-", "@"))
    assert labels(text)[0].reason.strip() == reason.strip()


@given(
    st.text(
        st.sampled_from(['"', ",", ";", "\n", "\r", "\0", "good", "commit", "label", "a"]).map(lambda part: part[0])
    )
)
def test_damage_gives_labels_or_a_named_error(labels, noise):
    try:
        assert all(each.label == "good" for each in labels(f"commit,label\nabcd,good\n{noise}"))
    except UsageError as error:
        assert "l.csv:" in str(error)
