"""Tested is one question and traced another."""

import pytest

from gatelab.gate.tracing import tracing_notes, tracing_questions, tracing_signals
from gatelab.model.claim import Claim, Owed
from gatelab.model.evidence import Bindings, ClaimEvidence, Evidence
from gatelab.model.policy import Policy
from gatelab.model.tracing import SpecTracing
from spec_support import CHANGE, KIRO, SOURCE, citing, criteria, obligations, owed, requirements

PAY, FEE = "specs/001-pay/spec.md", "specs/002-fee/spec.md"
GAP = {"untraced": ("pay/FR-001@1", "pay/FR-002@3")}
EMPTY = {"empty_files": (PAY,)}


def evidence_of(*specs, builds=True):
    claims = (ClaimEvidence(Claim("inferred", "a", 1, "", ""), Owed.INFERRED),) if builds else ()
    return Evidence("", None, Bindings(None, "", "", "", ""), claims=claims, tracing=specs)


def spec(traced=0, name="pay", **fields):
    return SpecTracing(name, PAY, 4, traced, **fields)


@pytest.mark.parametrize(
    ("tracing", "setting", "builds", "expected"),
    [
        (spec(**GAP), None, True, "note"),
        (spec(1, **GAP), None, True, "review"),
        (spec(is_mentioned=True, **GAP), None, True, "review"),
        (spec(1, **GAP), "note", True, "note"),
        (spec(**GAP), "review", True, "review"),
        (spec(**GAP), "flag", True, "flag"),
        (spec(1), "flag", True, ""),
        (spec(**EMPTY), None, True, "note"),
        (spec(**EMPTY), "flag", True, "flag"),
        (spec(**EMPTY), "flag", False, "note"),
    ],
)
def test_one_thing_is_said_of_a_spec(tracing, setting, builds, expected):
    evidence, policy = evidence_of(tracing, builds=builds), Policy(version="a", untraced_claims=setting)
    rules = {"flag": tracing_signals, "review": tracing_questions, "note": tracing_notes}
    assert " ".join(name for name, rule in rules.items() for _ in rule(evidence, policy)) == expected


def test_a_finding_names_the_spec_and_keeps_every_claim():
    many = tuple(f"fee/FR-00{n}@1" for n in range(1, 8))
    evidence = evidence_of(spec(**GAP), spec(name="fee", untraced=many))
    first, second = tracing_signals(evidence, Policy(version="a", untraced_claims="flag"))
    assert first.message == "No test is linked to 2 claims of pay that this task owes: FR-001, FR-002."
    assert "pay/FR-001" in first.to_clear
    assert (second.message.endswith("FR-005 and 2 more."), second.evidence) == (True, many)


TEST = "def test_a():\n    assert 1\n"
METHOD = "    def test_a(self):\n        assert 1\n"
BOTH_UNTRACED = ["001-pay/FR-001@1 untraced", "001-pay/FR-002@1 untraced"]


@pytest.mark.parametrize(
    ("tests", "expected"),
    [
        (TEST, BOTH_UNTRACED),
        (f'"""FR-001 to FR-002"""\n{TEST}', BOTH_UNTRACED),
        (f'class TestA:\n    """FR-001, FR-002"""\n{METHOD}', BOTH_UNTRACED),
        (f'pytestmark = [pytest.mark.claim("FR-001"), pytest.mark.claim("FR-002")]\n{TEST}', BOTH_UNTRACED),
        (f'class TestFR001:\n    """001 FR-001"""\n{METHOD}', ["001-pay/FR-001@1 added", BOTH_UNTRACED[1]]),
        (citing("FR-001, FR-002"), ["001-pay/FR-001@1 added", "001-pay/FR-002@1 added"]),
    ],
)
def test_a_heading_that_names_several_claims_links_none(repo, tests, expected):
    repo.commit(SOURCE)
    repo.commit({**CHANGE, PAY: requirements("A", "B"), "test_a.py": tests})
    assert owed(repo) == expected
    (tracing,) = obligations(repo).tracing
    assert (tracing.claims, tracing.traced, tracing.is_mentioned) == (2, 2 - len(tracing.untraced), tests != TEST)


@pytest.mark.parametrize(
    "citation",
    ["specs/002-fee: FR-002", "002-fee/FR-002", "007 FR-002", "007-gone/FR-002", "Feature: gone\n\nFR-002"],
)
def test_an_id_resolves_in_the_spec_that_is_named_or_not_at_all(repo, citation):
    repo.commit({**SOURCE, PAY: requirements("A", "B"), FEE: requirements("C")})
    repo.commit({**CHANGE, "test_a.py": citing(citation)})
    assert (obligations(repo).links.resolved, owed(repo)) == (set(), [])


@pytest.mark.parametrize(
    ("files", "message", "expected"),
    [
        ({FEE: requirements("C"), "test_a.py": citing("FR-001")}, "Extend 001-pay", ["002-fee/FR-001@1 added"]),
        ({}, "Count\n\nAs in 001-pay.", []),
        ({}, "Build 001-pay", BOTH_UNTRACED),
        ({}, "Count\n\nSpec: 001-pay", BOTH_UNTRACED),
    ],
)
def test_a_mention_of_a_spec_is_not_work_on_it(repo, files, message, expected):
    repo.commit({**SOURCE, PAY: requirements("A", "B")})
    repo.commit({**CHANGE, **files}, message)
    assert owed(repo) == expected


def test_an_old_citation_keeps_its_spec_when_its_file_mentions_a_newer_one(repo):
    repo.commit({**SOURCE, PAY: requirements("A"), "test_a.py": '"""Fees."""\n' + citing("FR-001")})
    repo.commit({**CHANGE, FEE: requirements("C"), "test_a.py": ("Fees.", "Also for specs/002-fee.")})
    assert owed(repo) == ["002-fee/FR-001@1 untraced"]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (citing("FR-001"), citing("Pays"), ["001-pay/FR-001@1 weakened"]),
        (citing("FR-001"), '"""FR-001, FR-002"""\n' + citing("Pays"), ["001-pay/FR-001@1 weakened"]),
        (f'"""FR-001"""\n{TEST}', f'"""FR-001, FR-002"""\n{TEST}', ["001-pay/FR-001@1 untraced"]),
        (f'"""FR-001"""\n{TEST}', f'"""FR-001"""\n{TEST}def test_new():\n    assert 2\n', []),
    ],
)
def test_a_broken_link_stays_owed_and_an_old_heading_reopens_nothing(repo, before, after, expected):
    repo.commit({**SOURCE, PAY: requirements("A", "B"), "test_a.py": before})
    repo.commit({**CHANGE, "test_a.py": after})
    assert owed(repo) == expected


def test_a_test_that_is_not_run_here_proves_nothing(repo):
    repo.commit({**SOURCE, "test_a.py": TEST})
    repo.commit({**CHANGE, PAY: requirements("A"), "web/a.test.js": "it('pays (FR-001)', () => {});"})
    assert (owed(repo), obligations(repo).tracing[0].not_run) == (["001-pay/FR-001@1 untraced"], 1)


def test_work_that_came_before_its_spec_need_only_stay_green(repo):
    repo.commit({**SOURCE, "test_a.py": citing("Requirements: 1.1")})
    repo.append("test_a.py", "def test_new():\n    assert 2").commit({**CHANGE, KIRO: criteria("A", "B")})
    assert [(each.claim.id, each.is_only_kept) for each in obligations(repo).owed] == [("1.1", True)]
    repo.commit({"locker.py": ("1", "2")}, "Tidy\n\nRequirements: 1.1, 1.2")
    assert owed(repo) == []


def test_a_grouped_folder_is_a_spec_and_a_file_with_no_claim_is_reported(repo):
    repo.commit(SOURCE)
    specs = {"specs/shop/001-pay/spec.md": requirements("A"), FEE: "# Fees\nTo do.", ".kiro/specs/a/tasks.md": ""}
    specs["specs/shop/001-pay/checklists/spec.md"] = "- [x] Clear"
    repo.commit({**CHANGE, **specs, "test_a.py": citing("001-pay FR-001")})
    assert owed(repo) == ["shop.001-pay/FR-001@1 added"]
    assert [each.empty_files for each in obligations(repo).tracing] == [(FEE,), (".kiro/specs/a/tasks.md",), ()]


def test_only_an_accepted_proposal_is_a_link(repo):
    tests = (
        b"class TestKeys:\r\n\t@staticmethod\r\n\tdef test_third_miss_locks_keypad():\r\n\t\tassert 1\r\n\r\n"
        b"def test_sound():\r\n\tassert 2\r\n\r\ndef test_other():\r\n\tassert 3\r\n"
    )
    repo.commit(
        {
            **SOURCE,
            PAY: requirements("A third miss MUST lock the keypad", "It MUST beep", "It MUST glow"),
            "specs/001-pay/tasks.md": "- [x] T001 Add test_sound for FR-002",
            "test_a.py": tests,
        }
    )
    found = repo.json("link", "001")
    assert [(each["claim"], each["test"]) for each in found["proposals"]] == [
        ("001-pay/FR-001@1", "TestKeys.test_third_miss_locks_keypad"),
        ("001-pay/FR-002@1", "test_sound"),
    ]
    assert (found["specs"][0]["traced"], repo.git("status", "--short")) == (0, "")
    assert "No proposal has the id nope" in repo.run("link", "--accept", "nope", code=2).stderr
    repo.run("link", "--accept", found["proposals"][0]["id"])
    assert (repo.path / "test_a.py").read_bytes() == tests.replace(b"\t@", b"\t# Covers 001-pay/FR-001\r\n\t@")
    assert "33.3% (1 of 3)" in repo.run("link").stdout


def test_trace_answers_after_the_spec_and_the_file_have_moved(repo):
    test = 'from locker import keypad\n\ndef test_a():\n    """FR-001"""\n    assert keypad(1) == 2\n'
    repo.commit(SOURCE)
    built = repo.commit({**CHANGE, PAY: requirements("A", "B"), "test_a.py": test})
    assert repo.outcome() == "review"
    assert repo.json("trace", "FR-002")["runs"][0]["standing"] == "owed, and linked to no test"
    repo.commit({PAY: None, FEE: requirements("A"), "locker.py": ("def", "import os\n\ndef")})
    for query in ("002-fee/FR-001", "001-pay/FR-001", "locker.py:4"):
        assert [(run["head"], run["claims"]) for run in repo.json("trace", query)["runs"]] == [
            (built, ["001-pay/FR-001@1"])
        ]
    repo.commit({FEE: None, "locker.py": None})
    assert "is no longer declared" in repo.run("trace", "FR-001").stdout
    assert repo.json("trace", "locker.py:2")["runs"][0]["head"] == built
    assert "No claim FR-009" in repo.run("trace", "FR-009", code=2).stderr
