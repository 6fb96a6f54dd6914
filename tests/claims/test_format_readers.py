import textwrap
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from gatelab.claims.contract import Contract
from gatelab.claims.formats.format import SpecFiles, load_format
from gatelab.model.errors import UsageError

COLON = "\uff1a"
PATHS = {
    "spec-kit": "specs/003-locker/spec.md",
    "kiro": ".kiro/specs/locker/requirements.md",
    "openspec": "openspec/specs/keypad/spec.md",
    "gherkin": "features/keypad.feature",
    "openfasttrace": "doc/spec.md",
    "numbered": "specs/keypad.md",
}
SAMPLES = {
    "spec-kit": """
        ### User Story 2 - Collect a parcel (Priority: P1)

        A neighbour collects a parcel.

        **Acceptance Scenarios**:

        1. **Given** a full locker, **When** a parcel arrives, **Then** it is refused
        2. **Given** a PIN, **When** it is typed, **Then** a door opens

        ### Functional Requirements

        - **FR-004**: The locker MUST refuse a fourth PIN attempt.
        - **SC-001**: Most people collect within a minute.
        """,
    "kiro": """
        ### Requirement 2: Lockout

        #### Acceptance Criteria

        1. WHEN a third wrong PIN is typed, THE Locker SHALL lock the keypad
        2. THE Locker SHALL count each miss
        """,
    "openspec": """
        ## Requirements
        ### Requirement: PIN lockout
        The locker SHALL lock after three wrong PINs.
        #### Scenario: Third miss
        - **WHEN** a third wrong PIN is typed
        - **THEN** the keypad locks
        """,
    "gherkin": """
        Feature: Keypad
          Background:
            Given a locker
          Scenario: Third miss
            When 3 wrong PINs are typed
            Then the keypad locks
        """,
    "openfasttrace": """
        ### Lockout
        `req~pin-lockout~2`

        Three misses lock the keypad.

        Needs: impl, utest
        """,
    "numbered": """
        # Keypad

        **ID**: SPEC-002

        **REQ-007**: The keypad shall lock.
        """,
}


def read(name, text=None, **others):
    files = {PATHS[name]: SAMPLES[name] if text is None else text, **others}
    contents = {
        path: each if isinstance(each, bytes) else textwrap.dedent(each).encode() for path, each in files.items()
    }
    reader = load_format(name)
    claims = reader.read(SpecFiles({path: data for path, data in contents.items() if reader.reads.search(path)})).claims
    assert len({claim.name for claim in claims}) == len(claims)
    return {claim.id: claim for claim in claims}


def texts(claims):
    return {name: claim.text for name, claim in claims.items()}


def due(claims):
    return [name for name, claim in claims.items() if claim.is_due]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("spec-kit", ["003-locker/FR-004", "003-locker/SC-001", *(f"003-locker/US2{s}" for s in ("", "-AS1", "-AS2"))]),
        ("kiro", ["locker/2.1", "locker/2.2"]),
        ("openspec", ["keypad/pin-lockout", "keypad/pin-lockout.third-miss"]),
        ("gherkin", ["keypad/third-miss"]),
        ("openfasttrace", ["oft/req~pin-lockout"]),
        ("numbered", ["SPEC-002/REQ-007"]),
    ],
)
def test_names(name, expected):
    assert [claim.name for claim in read(name).values()] == expected


@pytest.mark.parametrize("name", SAMPLES)
def test_a_file_as_people_save_it_reads_the_same(name):
    clean = textwrap.dedent(SAMPLES[name]).lstrip()
    saved = [
        "\ufeff" + clean,
        *(clean.replace("\n", end) for end in ("\r\n", "\r")),
        clean.replace("\n", "  \n"),
        clean.replace("\n", "\n\n"),
    ]
    saved += (
        []
        if name == "gherkin"
        else [clean.replace(":", COLON), clean.replace(" the ", "\nthe "), clean.replace(" a ", "\xa0a ")]
    )
    for text in saved:
        assert texts(read(name, text.encode())) == texts(read(name))


@pytest.mark.parametrize("name", SAMPLES)
def test_rewording_changes_one_claim_and_its_parents_only(name):
    before = read(name)
    files = SpecFiles({PATHS[name]: textwrap.dedent(SAMPLES[name]).encode()})
    for claim in before.values():
        after = read(name, load_format(name).reword(files, claim)[PATHS[name]])
        changed = {n for n in before if (before[n].digest, before[n].revision) != (after[n].digest, after[n].revision)}
        assert changed == {claim.id, *claim.parents}


@pytest.mark.parametrize("name", [name for name in SAMPLES if name != "gherkin"])
def test_code_and_comments_define_nothing_but_a_stray_fence_hides_nothing(name):
    sample = textwrap.dedent(SAMPLES[name])
    assert read(name, f"## Example\n```markdown\n{sample}\n```\n\n<!--\n{sample}\n-->\n") == {}
    assert texts(read(name, f"```\n{sample}")) == texts(read(name))


def test_spec_kit_requirements_in_every_layout():
    text = """
        - **FR-001 (Lockout)**: It MUST lock, as
          FR-009 says.
          - after three misses
          - **FR-001a** (Timer): It MUST reopen.
        - **NFR-002:** It MUST be _quick_ ([FR-001](#fr-001))
        - FR-003 and FR-004 are dropped
        - [FR-005](other.md): a link
        - **EC-007**: One thing.
        - **EC-007**: Another [NEEDS CLARIFICATION: which?]
        """
    assert texts(read("spec-kit", text)) == {
        "FR-001": "It MUST lock, as FR-009 says. after three misses",
        "FR-001a": "It MUST reopen",
        "NFR-002": "It MUST be quick",
        "EC-007": "One thing Another [NEEDS CLARIFICATION: which?]",
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("## Flow\n1. Parse it\n### Primary User Story\nA tale.\n### Acceptance Scenarios\n1. It opens", "US1 US1-AS1"),
        ("### Acceptance Scenarios\n#### Opening\n1. **Given** a\n### More\n2. **Given** b", "US1 US1-AS1 US1-AS2"),
        ("### Scenario 1: Open\n**Given** a\n### Scenario 2: Shut\n**Given** b", "US1 US1-AS1 US1-AS2"),
        ("### 用户故事 0 - 取件 (优先级: P0)\n**验收场景**:\n1. **假设** 满, **当** 到, **那么** 拒", "US0 US0-AS1"),
    ],
)
def test_spec_kit_scenarios_in_every_layout(text, expected):
    assert " ".join(read("spec-kit", text)) == expected


@pytest.mark.parametrize(
    ("tasks", "expected"),
    [
        ("- [x] T1 [US2] Open\n- [ ] T2 Polish", ["US2", "US2-AS1", "US2-AS2"]),
        ("- [X] T1 FR-003 to FR-005\n- [ ] T2 [US2] Open", ["FR-004"]),
        ("- [x] T1 FR-004\n- [ ] T2 FR-004 again\n- [x] T3 Time it (SC-001)", ["SC-001"]),
        ("- [x] T1 Everything", ["FR-004", "US2", "US2-AS1", "US2-AS2"]),
    ],
)
def test_spec_kit_work_is_due_once_its_tasks_are_ticked(tasks, expected):
    assert due(read("spec-kit", **{"specs/003-locker/tasks.md": tasks})) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("### Requirement 3\n1. WHEN a\n1. WHEN b\n   1. a detail\n### 4. Notes\n1. It SHALL wait", "3.1 3.2"),
        ("## 1. Scope\n1. Parcels\n### 2. Lockout\n**Objective:** x\n1. When hit, the locker shall lock", "2.1"),
        ("### Требование 2: Замок\n#### Критерии\n1. КОГДА ждём\n### 요구사항 10:\n#### 기준\n10. 나", "2.1 10.10"),
        ("### 要件 1: 鍵\n#### 受け入れ基準\n1.1. 閉まる\n1.2. 開く\n### 1.2 背景\n1. 歴史", "1.1 1.2"),
        ("### Requirement 1\n1. A note\n#### Acceptance Criteria\n1. THE a\n#### Notes\n2. b", "1.1"),
    ],
)
def test_kiro_layouts(text, expected):
    assert " ".join(read("kiro", text)) == expected


@pytest.mark.parametrize(
    ("tasks", "expected"),
    [
        ("- [-] 2.2 Lock\n  - _Requirements: 2.1_\n- [x] 2.1 Count\n  - _Requirements: 2.2_", ["2.2"]),
        (
            "- [~] 1. All\n  - [x] 1.1 Lock\n    - _Requirements: 2.1_\n  - [ ]* 1.2 Test\n    - Validates: Requirements 2.1",
            ["2.1"],
        ),
        ("- [x] 1. Lock\n  - _Requirements: Requirement 2, 3_\n- [ ] 2. Ship", ["2.1", "2.2"]),
        ("- [x] 1. Lock\n  - _Requirements: 2.1_\n```\n\n- [ ] 2. Ship", ["2.1"]),
    ],
)
def test_kiro_work_is_due_once_its_required_tasks_are_ticked(tasks, expected):
    assert due(read("kiro", **{".kiro/specs/locker/tasks.md": tasks})) == expected


def test_openspec_applies_open_deltas_in_order_and_ignores_the_archive():
    current = textwrap.dedent(SAMPLES["openspec"]) + "### Requirement: Beep\nIt beeps.\n### REQ-7: Light\nIt glows."
    delta = f"""
        ## ADDED Requirements
        ### requirement{COLON}REQ-PIN-1 — Timer
        It SHALL reopen.
        #### 场景{COLON}超时
        - GIVEN a minute
        #### Empty
        ## MODIFIED Requirements
        ### Requirement: Lockout
        It SHALL lock after four.
        ## REMOVED Requirements
        ### Requirement: Beep
        **Reason**: noise
        ## RENAMED Requirements
        - FROM: `### Requirement: PIN lockout`
        - TO: `### Requirement: Lockout`
        """
    stray = "### Requirement: Stray\nText."
    files = {
        "openspec/changes/timer/specs/keypad/spec.md": delta,
        "openspec/changes/timer/tasks.md": "- [x] 1.1 One\n- [ ] 1.2 Two",
        "openspec/changes/archive/2026-01-01-old/specs/keypad/spec.md": stray,
        "openspec/changes/tidy/specs/keypad/spec.md": stray,
        "openspec/changes/tidy/.openspec.yaml": "skip_specs: true",
        "openspec/schemas/own/templates/spec.md": stray,
    }
    claims = read("openspec", current, **files)
    assert texts(claims) == {
        "REQ-7": "It glows",
        "lockout": "It SHALL lock after four",
        "REQ-PIN-1": "It SHALL reopen. GIVEN a minute",
        "REQ-PIN-1.超时": "GIVEN a minute",
    }
    assert due(claims) == ["REQ-7"]
    assert "keypad/pin-lockout" in claims["lockout"].supersedes


def test_openspec_places_and_a_requirement_stated_twice():
    once = "### Requirement: {}\n{}\n"
    files = {
        "openspec/specs/a/b/spec.md": once.format("Deep", "x"),
        "openspec/changes/c/spec.md": once.format("Flat", "y"),
    }
    claims = read("openspec", once.format("Twice", "One") + once.format("Twice", "Two"), **files)
    assert {c.name: c.text for c in claims.values()} == {"keypad/twice": "One Two", "a.b/deep": "x", "c/flat": "y"}


def test_gherkin_identity_and_text():
    text = """
        @FR-004
        Feature: Keypad
          @TS-002 @P1
          Scenario: Tagged
            Given a
          Scenario: REQ-7 — Titled
            Given b
          Rule: Misses
            Background:
              Given c
            @wip
            Scenario Outline: Many
              When <n> are typed
                | pin |
              Examples:
                | n |
                | 3 |
        """
    claims = read("gherkin", text)
    assert texts(claims) == {
        "TS-002": "Given a",
        "REQ-7": "Given b",
        "misses.many": "Given c When <n> are typed | pin | | n | | 3 |",
    }
    assert due(claims) == ["TS-002", "REQ-7"]
    assert list(read("gherkin", "# language: fr\nFonctionnalité: x\n Scénario: Ouvrir\n  Soit a")) == ["ouvrir"]
    assert read("gherkin", "\n@old\nScenario: No feature line\n  Given a")["no-feature-line"].line == 3


def test_openfasttrace_items():
    text = """
        ### Counting
        dsn~zähler.v2~3
        Status: approved

        It counts.

        Rationale:
        Guessing is cheap.

        Covers:
        * [`req~pin-lockout~2`](spec.md#lockout)

        Needs:
        * impl
        * itest

        <!-- oft:off -->
        `req~hidden~1`
        and its text
            <!-- oft:on -->

        `req~later~1`
        Status: draft
        Needs: utest

        `feat~untested~1`
        Needs: req
        """
    claims = read("openfasttrace", text)
    assert (list(claims), due(claims)) == (["req~later", "feat~untested", "dsn~zähler.v2"], ["dsn~zähler.v2"])
    counting = claims["dsn~zähler.v2"]
    assert (counting.revision, counting.text, counting.parents) == (3, "It counts", ("req~pin-lockout",))


def test_numbered_documents():
    files = {
        "specs/future/doors.md": "# Doors\n**ID**: SPEC-002\n\n**REQ-007**: Doors shall shut.",
        "specs/GOAL-1.md": "# GOAL-1: Safety",
        "specs/REQ-009.md": "# REQ-009: Timer\n- **GOAL-1**: Safety\n### AC-01: Reopens\nAfter a minute.",
    }
    text = "**ID**: SPEC-002\n\n**REQ-001** [See [GOAL-1](GOAL-1.md)]: It locks.\n**REQ-002**: It beeps."
    reader = load_format("numbered")
    claims = reader.read(SpecFiles({p: t.encode() for p, t in {PATHS["numbered"]: text, **files}.items()})).claims
    assert {c.name: (c.text, c.is_due) for c in claims} == {
        "SPEC-002/REQ-001": ("It locks", True),
        "SPEC-002/REQ-002": ("It beeps", True),
        "doors/REQ-007": ("Doors shall shut", False),
        "GOAL-1/GOAL-1": ("Safety", True),
        "REQ-009/REQ-009": ("Timer Reopens After a minute", True),
        "REQ-009/AC-01": ("Reopens After a minute", True),
    }


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("gherkin", b"Feature: a\n Scenario: b\n  Given c\n  oops\n", "keypad.feature:4: not valid Gherkin.*oops"),
        ("gherkin", b"# language: xx\nFeature: a", "keypad.feature:1: .*Language not supported"),
        ("kiro", b"\n\n\xff", "requirements.md:3: this is not UTF-8"),
        ("spec-kit", b"\n" * 50_001, "over the limit of 50,000 lines"),
    ],
    ids=["step", "language", "encoding", "length"],
)
def test_a_file_that_cannot_be_read_is_named(name, data, message):
    with pytest.raises(UsageError, match=message):
        read(name, data)


LINES = sorted({line.strip() for sample in SAMPLES.values() for line in sample.split("\n")})
LINES += [
    "```",
    "<!--",
    "-->",
    "## RENAMED Requirements",
    "- TO: x",
    "Examples:",
    "| a |",
    "- [x] 1",
    "1.1 a",
    "-",
    "#",
]


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.sampled_from(["", "  ", "- ", "> "]), st.sampled_from(LINES) | st.text(max_size=8)), max_size=14
    )
)
def test_any_text_gives_claims_or_a_clear_error(lines):
    text = "\n".join(map("".join, lines))
    for name in SAMPLES:
        with suppress(UsageError):
            claims = read(name, text.encode(errors="replace")).values()
            assert Contract(claims).current.keys() == {claim.name for claim in claims}


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (": *(Reserved; left out of this version)* It MUST merge.", "retired"),
        (": Reserved.", "retired"),
        (" (Withdrawn): It MUST beep.", "retired"),
        (": [REMOVED] It MUST beep.", "retired"),
        (": ~~It MUST beep.~~", "retired"),
        (": Superseded by FR-002", "retired"),
        (": Reserved for future use", "retired"),
        (": Reserved seats MUST be kept.", "active"),
        (" (Deleted items): They MUST be kept a week.", "active"),
        (": Moved to the bin, a file MUST stay a week.", "active"),
        (": It MUST ~~beep~~ hum.", "active"),
    ],
)
def test_a_number_that_is_only_kept_free_promises_nothing(text, status):
    assert read("spec-kit", f"- **FR-001**{text}")["FR-001"].status == status


def test_kiro_dotted_requirements_and_their_citations():
    text = "### Requirement 0.1\n1. WHEN a\n2. WHEN b\n### Requirement 0.2\n1. WHEN c\n### Requirement 0.3\nIt SHALL d."
    tasks = "- [x] 1. One\n  - _Requirements: 0.1_\n- [x] 2. Two\n  - _Requirements: 0.2.1_\n- [ ] 3. Ship"
    claims = read("kiro", text, **{".kiro/specs/locker/tasks.md": tasks})
    assert (list(claims), due(claims)) == (["0.1.1", "0.1.2", "0.2.1", "0.3"], ["0.1.1", "0.1.2", "0.2.1"])
    contract = Contract(structs.replace(claim, format="kiro") for claim in claims.values())
    assert list(map(str, contract.mentioned_in("Validates: Requirements 0.1, 0.2.1"))) == ["0.1.1", "0.1.2", "0.2.1"]


def test_kiro_bugfix_owes_the_fix_and_not_the_defect():
    text = "### Current\n1.1 WHEN a THEN it fails\n\n2.1 WHEN a THEN it SHALL work\n\n3.1 It SHALL CONTINUE TO hum"
    claims = read("kiro", "", **{".kiro/specs/locker/bugfix.md": text})
    assert [(name, claim.status, claim.kind) for name, claim in claims.items()] == [
        ("1.1", "retired", "behaviour"),
        ("2.1", "active", "behaviour"),
        ("3.1", "active", "preserve"),
    ]


def entry(prose="Admit.", **scenarios):
    return f"### Requirement: Entry\n{prose}\n" + "".join(f"#### Scenario: {k}\n- {v}\n" for k, v in scenarios.items())


@pytest.mark.parametrize("ticked", ["a", "b"])
@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"a": entry(full="no", x="a"), "b": entry(full="no", y="b")}, {"no", "a", "b"}),
        ({"a": entry(full="a"), "b": entry(full="b")}, {"a", "b"}),
        ({"a": entry(x="a"), "b": entry(full="no", y="b")}, {"a", "b"}),
        ({"a": entry(full="no", x="a"), "b": entry(y="b")}, {"a", "b"}),
    ],
)
def test_two_open_changes_to_one_requirement_both_take_effect(changes, expected, ticked):
    files = {f"openspec/changes/{name}/specs/keypad/spec.md": text for name, text in changes.items()}
    files |= {f"openspec/changes/{name}/tasks.md": "- [x] 1" if name == ticked else "- [ ] 1" for name in changes}
    scenarios = [claim for claim in read("openspec", entry(full="no"), **files).values() if claim.is_scenario]
    assert {claim.text: claim.is_due for claim in scenarios} == {text: text in ("no", ticked) for text in expected}


def test_an_accent_gives_one_name_however_it_is_stored():
    assert list(read("openspec", "### Requirement: Entre\u0301e\nx")) == ["entr\xe9e"]
