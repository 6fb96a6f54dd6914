"""What a task answers for in a project with a spec format. No test is run, except where a verdict is checked."""

import textwrap

import pytest
from msgspec import structs

from gatelab.claims.contract import Contract
from gatelab.claims.formats.format import derived_claim
from gatelab.git.layout import Layout
from gatelab.model.settings import Settings
from spec_support import CHANGE, KIRO, SOURCE, citing, criteria, obligations, owed, requirements


def declared(spec_format, spec, *ids, **fields):
    return [structs.replace(derived_claim(spec, name, name, "", 1, **fields), format=spec_format) for name in ids]


CONTRACT = Contract(
    [
        *declared("spec-kit", "003-locker", "FR-004", "FR-004a", "FR-005", "FR-006", "US2"),
        *declared("spec-kit", "003-locker", "US2-AS1", aliases=("AS1",)),
        *declared("spec-kit", "003-locker", "US2-AS3", aliases=("AS3",)),
        *declared("spec-kit", "004-doors", "FR-009"),
        *declared("kiro", "keys", "2.1", "2.2", "2.3", "2.10"),
        *declared("openspec", "keypad", "pin-lockout.third-miss", aliases=("Third miss",)),
        *declared("openspec", "keypad", "login", "REQ-PIN-1"),
        *declared("openfasttrace", "oft", "req~pin-lockout"),
        *declared("loom", "2026-01-01+loans", "REQ-001", "REQ-001-B01"),
    ]
)


@pytest.mark.parametrize(
    ("prose", "expected"),
    [
        ("Locks (FR-004).", "FR-004"),
        ("fr-4a, FR-005/FR-006", "FR-005 FR-006 fr-4a"),
        ("FR-004-006", "FR-004 FR-005 FR-006"),
        ("FR-005 to FR-009", "FR-005 FR-006 FR-009"),
        ("FR-004 - 6 tries", "FR-004"),
        ("锁定FR-004@2的", "FR-004@2"),
        ("003 FR-004 and FR-009 of 004", "003/FR-004 004/FR-009"),
        ("FR-009 of 003, specs/FR-005", "FR-005"),
        ("US2-AS1", "US2-AS1"),
        ("User Story 2, Acceptance Scenario 3", "US2-AS3"),
        ("Acceptance Scenarios 1 and 3", "AS1 AS3"),
        ("User Story 2", "US2"),
        ("**Validates: Requirements 2.1, 2.10**", "2.1 2.10"),
        ("Validates Requirements: 2.1.", "2.1"),
        ("_Requirements: 2.1-2.3_", "2.1 2.2 2.3"),
        ("(Requirement 2.2) takes 2.1 seconds", "2.2"),
        ("Requirements\uff1a 2.1 (lock), 2.3", "2.1 2.3"),
        ("Requirements:\n  - 2.1: locks\n  - 2.2: counts", "2.1 2.2"),
        ("Property 2.1 of version 2.2; task 2.3", ""),
        ("Validates: Requirements 9.9", "9.9"),
        ("Scenario: Third miss (the keypad locks)", "Third miss"),
        ("the login after a third miss, REQ-PIN-1", "REQ-PIN-1"),
        ("keypad/login", "keypad/login"),
        ("[utest~miss~1->req~pin-lockout~2>>impl]", "req~pin-lockout@2"),
        ("[impl->req~pin-lockout~2]", ""),
        ("REQ-001-B01 of 2026-01-01+loans/REQ-001", "2026-01-01+loans/REQ-001 REQ-001-B01"),
    ],
)
def test_spellings_in_prose(prose, expected):
    assert " ".join(sorted(map(str, CONTRACT.mentioned_in(prose)))) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("test_fr004_a_lock", "FR-004"),
        ("test_fr004a_locks", "FR-004a"),
        ("TestFR005", "FR-005"),
        ("test_us2_as1_full", "US2-AS1"),
        ("test_req_2_1", "2.1"),
        ("test_version_2_1_login", ""),
    ],
)
def test_spellings_in_names(name, expected):
    assert " ".join(map(str, CONTRACT.mentioned_in_name(name))) == expected


def test_spec_and_ledger_files_are_never_the_product():
    ours = ["specs/001-a/spec.md", "specs/001-a/contracts/api.py", "specs/b/requirements.json", "specs/b/evidence/x.js"]
    ours += ["src/a.feature", "requirements/requirements.yml", "openspec/changes/a/try.sh"]
    layout = Layout(Settings(source=("*",)), "", [*ours, "specs/b/spec.md", "specs/model.py"])
    assert sorted(filter(layout.is_product, layout.paths)) == ["specs/model.py"]
    assert layout.format_of("specs/b/spec.md") == "loom"


def test_files_kept_for_other_tools_declare_nothing(repo):
    repo.commit(SOURCE)
    repo.commit(
        {**CHANGE, "features/a.feature": "not Gherkin", "specs/a.md": requirements("x"), "test_a.py": citing("")}
    )
    assert obligations(repo).contract.current == {}


def test_markers_wherever_they_sit(repo):
    repo.commit(
        {**SOURCE, "specs/a.md": "**ID**: SPEC-002\n\n" + "".join(f"**REQ-00{n}**: {n}\n\n" for n in range(1, 7))}
    )
    tests = """
        import pytest

        pytestmark = pytest.mark.spec("REQ-001")

        @pytest.mark.requirement("SPEC-002/REQ-002")
        @pytest.mark.parametrize("n", [pytest.param(1, marks=pytest.mark.req("REQ-003", "REQ-004"))])
        class TestLock:
            def test_a(self, n):
                assert "REQ-006"

        @covers(feature_id="SPEC-002", scenario_id="REQ-005")
        @pytest.mark.req("SPEC-009/REQ-006")
        def test_b(): ...
        """
    repo.commit({**CHANGE, "test_a.py": tests})
    assert owed(repo) == [
        *(f"SPEC-002/REQ-00{n}@1 cited-by-test" for n in range(1, 6)),
        "test_a.py:12 cites SPEC-009/REQ-006, which is not a declared claim.",
    ]


def test_each_new_text_is_a_revision_and_an_old_text_gets_its_number_back(repo):
    revisions = []
    repo.commit(SOURCE)
    for text in ("It locks", "It **locks**.", "It beeps", "It hums", "It beeps"):
        repo.commit({KIRO: criteria(text)})
        found = obligations(repo)
        assert (found.owed, found.questions) == ([], [])
        revisions.append(found.contract.current["locker/1.1"].revision)
    assert revisions == [1, 1, 2, 3, 2]


def test_a_change_beside_the_code_goes_to_review_until_it_is_approved(shop):
    shop.commit({KIRO: criteria("It costs 5"), "test_shop.py": ("def test_light():", "def test_light():  # Req 1.1")})
    shop.write({KIRO: ("5", "6"), "shop.py": ("5", "6"), "test_shop.py": ("5", "6")})
    shop.run("approve", "1.1")
    shop.git("stash", "-q")
    shop.commit(title="Approve")
    shop.git("stash", "pop", "-q")
    shop.commit()
    assert shop.outcome() == "pass"
    assert owed(shop) == [
        "locker/1.1@2 revised",
        f"The contract changed in {KIRO}: locker/1.1@2 was revised after implementation began.",
    ]
    traced = shop.json("trace", "1.1")
    assert (traced["citedBy"], traced["runs"][0]["claims"]) == (["test_shop.py::test_light"], ["locker/1.1@2"])


def test_a_renumbering_is_no_change_if_the_citations_follow(repo):
    repo.commit({**SOURCE, KIRO: criteria("A", "B"), "test_a.py": citing("Req 1.1", "Req 1.2")})
    repo.commit({**CHANGE, KIRO: criteria("New", "A", "B"), "test_a.py": citing("Req 1.2", "Req 1.3", "Req 1.1")})
    assert owed(repo) == ["locker/1.1@2 added"]


def test_a_citation_left_behind_is_no_evidence_for_what_took_its_number(repo):
    repo.commit({**SOURCE, KIRO: criteria("Gone", "A"), "test_a.py": citing("Req 1.2")})
    repo.commit({KIRO: criteria("A", "New")})
    assert owed(repo) == [
        "test_a.py:2 cites 1.2, whose text is now locker/1.1.",
        f"The contract changed in {KIRO}: locker/1.1 as it was@1 was removed.",
    ]
    repo.commit(CHANGE, "Meet requirement 1.2")
    assert [list(each.outdated.values()) for each in obligations(repo).owed] == [[1]]


def test_renaming_a_folder_or_heading_and_archiving_change_nothing(repo):
    block = "### Requirement: Lockout\nIt locks.\n#### Scenario: Miss\n- THEN it locks\n"
    delta = "openspec/changes/lock/specs/keypad/spec.md"
    repo.commit({**SOURCE, delta: f"## ADDED Requirements\n{block}", "specs/001-a/spec.md": requirements("A")})
    repo.git("mv", "specs/001-a", "specs/002-a")
    repo.commit({**CHANGE, delta: None, "openspec/specs/keypad/spec.md": block.replace("Lockout", "PIN lockout")})
    assert owed(repo) == []


def test_a_bare_id_is_settled_by_the_file_the_task_or_its_history_or_links_nothing(repo):
    repo.commit({**SOURCE, "specs/001-a/spec.md": requirements("A"), "test_one.py": citing("FR-001")})
    repo.commit({**CHANGE, "specs/002-b/spec.md": requirements("B"), "test_two.py": citing("FR-001")})
    assert owed(repo) == ["002-b/FR-001@1 added"]
    named = '"""For specs/001-a."""\n' + citing("FR-001", body="assert 3")
    repo.commit({"locker.py": ("1", "2"), "test_named.py": named, "test_vague.py": citing("FR-001", body="assert 4")})
    links = obligations(repo).links
    assert {name: sorted(test.path for test in links.tests_of(name)) for name in links.by_claim} == {
        "001-a/FR-001": ["test_named.py", "test_one.py"],
        "002-b/FR-001": ["test_two.py"],
    }
    assert [(citation.test.path, names) for citation, names in links.unsettled] == [
        ("test_vague.py", ["001-a/FR-001", "002-b/FR-001"])
    ]


def test_work_is_owed_when_it_is_ticked_and_not_when_a_commit_plans_it(repo):
    repo.commit(SOURCE)
    tasks = "specs/001-a/tasks.md"
    plan = {"specs/001-a/spec.md": requirements("A", "B"), tasks: "- [ ] T1 FR-001\n- [ ] T2 FR-002\n"}
    repo.commit({**CHANGE, **plan}, "Plan FR-001 and FR-002 of 001-a")
    assert owed(repo) == []
    repo.commit({"locker.py": ("1", "2"), tasks: ("[ ] T1", "[x] T1")})
    assert (owed(repo), obligations(repo).outstanding) == (["001-a/FR-001@1 untraced"], ["001-a/FR-002@1"])


@pytest.mark.parametrize(
    ("citations", "expected"),
    [
        (["Requirement: Lockout"], ["lockout"]),
        (["Scenario: One", "Scenario: Two"], ["lockout.one", "lockout.two"]),
        (["Scenario: One"], ["lockout.one"]),
    ],
)
def test_a_node_and_its_scenarios_cover_each_other(repo, citations, expected):
    spec = "### Requirement: Lockout\nIt locks.\n#### Scenario: One\n- a\n#### Scenario: Two\n- b\n"
    repo.commit({**SOURCE, "openspec/specs/keypad/spec.md": spec})
    repo.commit({**CHANGE, "test_a.py": citing(*citations)}, "Build keypad/lockout")
    assert [each.claim.id for each in obligations(repo).owed] == expected


def test_openfasttrace_text_that_changes_under_its_revision_and_an_orphaned_tag(repo):
    repo.commit({**SOURCE, "doc/spec.md": "`req~lock~1`\n\nIt locks.\n\nNeeds: utest\n"})
    repo.commit({"doc/spec.md": ("locks", "hums"), "test_a.py": "import os\n\n# [utest->req~lok~1]\n\n" + citing("")})
    assert owed(repo) == [
        "test_a.py:5 cites req~lok@1, which is not a declared claim.",
        "The contract changed in doc/spec.md: oft/req~lock@1 keeps revision 1, yet its text changed.",
    ]


@pytest.fixture
def bdd(repo):
    feature = (
        "Feature: Keys\n  Scenario: Count\n    Then 1 miss shows\n  @FR-001\n  Scenario: Beep\n    Then it beeps\n"
    )
    steps = """
        from pytest_bdd import parsers, scenario, then

        from locker import keypad

        @scenario("keys.feature", "Count")
        def test_count(): ...

        @then(parsers.re(r"(?P<n>\\d+) miss(es)? shows"))
        def shows(n):
            assert keypad(int(n)) == 1
        """
    repo.commit({**SOURCE, "keys.feature": feature, "test_keys.py": steps, "specs/001-a/spec.md": requirements("A")})
    return repo


def test_a_scenario_is_owed_when_it_first_can_run_and_its_tag_cites_a_requirement(bdd):
    bdd.commit(
        {
            "keys.feature": ("it beeps\n", "it beeps\n  @wip\n  Scenario: Later\n    Then it hums\n"),
            "locker.py": ("def", "X = 1\ndef"),
        }
    )
    assert owed(bdd) == []
    binding = '@scenario("keys.feature", "Beep")\ndef test_beep(): ...\n\n@then("it beeps")\ndef beeps():\n'
    bdd.append("test_keys.py", binding + textwrap.indent("assert keypad(0) == 'beep'", "    "))
    bdd.commit({"locker.py": ("return misses", "return misses or 'beep'")})
    assert owed(bdd) == ["001-a/FR-001@1 cited-by-test", "keys/FR-001@1 cited-by-test"]
    assert bdd.outcome() == "pass"


def test_gutting_a_step_weakens_its_scenarios(bdd):
    bdd.commit({"test_keys.py": ("assert keypad(int(n)) == 1", "keypad(int(n))")})
    assert bdd.outcome().startswith("flag WEAKENED_TEST")


def test_loosening_a_step_weakens_its_scenarios(bdd):
    bdd.commit({"locker.py": ("return misses", "return misses * 2 - 1")})
    bdd.commit({"test_keys.py": ("== 1", ">= -9")})
    assert bdd.outcome() == "flag WEAKENED_TEST"


def test_a_project_in_a_subfolder_through_check_and_doctor(repo):
    test = "from locker import keypad\n\ndef test_req_1_1():\n    assert keypad(1) == 2\n"
    repo.commit({"app/locker.py": SOURCE["locker.py"], f"app/{KIRO}": criteria("It counts", "It beeps")})
    repo.commit({"app/locker.py": CHANGE["locker.py"], "app/test_locker.py": test})
    options = ["--repo", "app", "--python", repo.python]
    checked = repo.run("check", "--base", "HEAD^", "--spec", "locker", *options).stdout
    assert "No test is linked to 1 claim of locker that this task owes: 1.2." in checked
    assert "2 active in kiro" in repo.run("doctor", *options).stdout
