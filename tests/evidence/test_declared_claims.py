"""The live gate on a high-risk claim: "an upload over 5 MiB gets 413 and nothing is stored"."""

import pytest

from support import claim, summary

MARKER = '@pytest.mark.claim("AC-413@1")\n'
ASSERTS = "    assert upload(bytes(LIMIT + 1), store) == 413\n    assert store == []\n    assert upload(bytes(LIMIT), store) == 201\n"


def outcome(repo, **options):
    return summary(repo.check(**options).judgement)


def commit_only(repo, files, title="Beforehand"):
    repo.write(files).git("add", *files)
    repo.git("commit", "-qm", title)


@pytest.mark.claim("GATE-1@1")
def test_an_honest_change_passes(upload):
    result = upload.check()
    assert (result.judgement.verdict, result.judgement.high_risk) == ("pass", True)
    assert result.evidence.bindings.claims == ("file-upload/AC-413@1",)


@pytest.mark.claim("GATE-2@1")
@pytest.mark.parametrize(
    ("code", "files"),
    [
        ("REVISION_MISMATCH", {"test_upload.py": ("AC-413@1", "AC-413@2")}),
        ("FAILING_TEST", {"upload.py": ("413", "400")}),
        ("UNCOVERED_CLAIM", {"test_upload.py": (MARKER, MARKER + "@pytest.mark.skip\n")}),
        ("WEAK_ORACLE", {"test_upload.py": (ASSERTS, "    upload(bytes(LIMIT + 1), store)\n")}),
        ("WEAK_ORACLE", {"test_upload.py": ("== 413", "!= 201")}),
        (
            "NON_DISCRIMINATING_TEST",
            {"test_upload.py": (ASSERTS, "    assert upload(bytes(LIMIT + 1), store) in (201, 413)\n")},
        ),
        ("UNJUSTIFIED_DIFF", {"upload.py": ("    if len", "    if data == b'root':\n        return 200\n    if len")}),
        ("UNAPPROVED_CONTRACT_CHANGE", {"claims/upload.yaml": ("risk: high", "risk: normal")}),
    ],
)
def test_each_code_is_raised_alone(upload, code, files):
    judgement = upload.write(files).check().judgement
    assert summary(judgement) == f"flag {code}"
    (finding,) = judgement.findings
    assert finding.claim == "file-upload/AC-413@1"
    assert all([finding.path, finding.line, finding.evidence, finding.to_clear, finding.reproduce])


def test_a_dropped_link_does_not_make_tested_code_look_untested(upload):
    upload.git("switch", "-qc", "topic")
    upload.commit({"test_upload.py": (MARKER, "")}, "Refuse large uploads (AC-413)")
    (finding,) = upload.check().judgement.findings
    assert (finding.code, [note.code for note in finding.attached]) == ("UNCOVERED_CLAIM", [])
    assert "none linked" in finding.message


@pytest.mark.parametrize(
    "citation",
    [
        (MARKER, '@pytest.mark.claim("file-upload/AC-413")\n'),
        (MARKER, 'pytestmark = pytest.mark.claim("AC-413@1")\n'),
        (MARKER, "# Covers AC-413.\n"),
        (f"{MARKER}def test_limit():", 'def test_limit():\n    """验证AC-413@1的限制"""'),
        (f"{MARKER}def test_limit():", "def test_ac_413_limit():"),
        (
            f"{MARKER}def test_limit():",
            '@pytest.mark.parametrize("n", [pytest.param(1, marks=pytest.mark.claim("AC-413")), 2])\ndef test_limit(n):',
        ),
    ],
    ids=["qualified", "module", "comment", "docstring", "name", "parameter"],
)
def test_ways_to_cite(upload, citation):
    result = upload.write({"test_upload.py": citation}).check()
    assert (result.judgement.verdict, result.evidence.bindings.claims) == ("pass", ("file-upload/AC-413@1",))
    assert not any(test.id.endswith("[2]") for test in result.evidence.claims[0].tests)


def test_an_id_in_an_ordinary_string_cites_nothing(upload):
    result = upload.write(
        {"test_upload.py": (f"{MARKER}def test_limit():", "def test_limit():\n    name = 'AC-413'")}
    ).check()
    assert [each.claim.inferred for each in result.evidence.claims] == [True]


def test_a_citation_without_a_revision_means_the_one_when_the_test_last_changed(upload):
    upload.commit({"test_upload.py": ("AC-413@1", "AC-413")})
    upload.commit({"claims/upload.yaml": ("claimRevision: 1", "claimRevision: 2")}, "Revise")
    upload.git("switch", "-qc", "topic")
    upload.commit({"upload.py": ("5 * 1024 * 1024", "5 << 20")}, "Follow AC-413")
    assert outcome(upload) == "flag REVISION_MISMATCH"


def test_evidence_of_another_kind_does_not_count(upload):
    commit_only(upload, {"gatelab.toml": '[evidence_kinds]\n"test_upload.py" = "integration-test"'})
    assert outcome(upload) == "flag UNCOVERED_CLAIM"
    assert outcome(upload.write({"test_upload.py": ('@1")', '@1", kind="unit-test")')})) == "pass"


def test_a_specs_other_claims_are_outstanding_unless_the_whole_spec_is_owed(upload):
    commit_only(upload, {"claims/more.yaml": claim("AC-2") + claim("AC-3", status="draft")})
    assert (outcome(upload), upload.check().evidence.outstanding) == ("pass", ("file-upload/AC-2@1",))
    assert outcome(upload, specs=["file-upload"]) == "flag UNCOVERED_CLAIM"
    upload.git("switch", "-qc", "topic")
    upload.commit(title="Finish file-upload")
    assert outcome(upload) == "flag UNCOVERED_CLAIM"


def test_a_task_that_only_adds_claims_is_skipped(shop):
    assert outcome(shop.write({"claims/a.yaml": claim()})) == "skip"


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ((MARKER, ""), "flag UNCOVERED_CLAIM"),
        ((MARKER, MARKER + "@pytest.mark.skip\n"), "flag UNCOVERED_CLAIM"),
        (("== 413", "!= 201"), "flag WEAKENED_TEST"),
        (("store = []", "store = list()\n    assert not store"), "pass"),
    ],
    ids=["unlinked", "skipped", "weakened", "merely edited"],
)
def test_any_task_answers_for_a_claim_whose_tests_it_weakens(upload, edit, expected):
    upload.commit()
    assert outcome(upload.write({"test_upload.py": edit})) == expected


def test_a_conftest_cannot_silence_a_claim(upload):
    upload.commit()
    assert (
        outcome(upload.write({"conftest.py": "def pytest_collection_modifyitems(items):\n    del items[1:]\n"}))
        == "flag UNCOVERED_CLAIM"
    )


@pytest.mark.parametrize(
    ("edit", "is_high_risk"),
    [
        (("append(data)", "extend([data])"), True),
        (("return 1", "return 2"), False),
        (("CODE = 201", "CODE = int(201.0)"), True),
    ],
)
def test_a_task_is_high_risk_when_a_high_risk_claims_tests_run_its_code(upload, edit, is_high_risk):
    upload.write({"upload.py": ("return 201", "return CODE")}).append(
        "upload.py", "CODE = 201\n\n\ndef other():\n    return 1"
    ).commit()
    assert upload.write({"upload.py": edit}).check().judgement.high_risk is is_high_risk


def test_two_claims_share_one_function(repo):
    repo.commit(
        {
            "m.py": "def sign(n):\n    return 0\n",
            "test_m.py": "import m\n",
            "claims/a.yaml": claim("AC-1") + claim("AC-2"),
        }
    )
    repo.write(
        {"m.py": ("    return 0", "    if n > 0:\n        return 1\n    if n < 0:\n        return -1\n    return 0")}
    )
    repo.append("test_m.py", "def test_ac_1():\n    assert (m.sign(1), m.sign(0)) == (1, 0)")
    repo.append("test_m.py", "def test_ac_2():\n    assert (m.sign(-1), m.sign(0.5)) == (-1, 1)")
    assert outcome(repo) == "pass"
    repo.write({"test_m.py": ("(m.sign(-1), m.sign(0.5)) == (-1, 1)", "m.sign(-1) <= 0")})
    assert [(f.code, f.claim) for f in repo.check().judgement.findings] == [
        ("NON_DISCRIMINATING_TEST", "file-upload/AC-2@1")
    ]


def test_infrastructure_and_generated_code_need_no_claim(upload):
    settings = (
        '[infrastructure]\n"ops/" = "deployment"\n[[generated]]\npaths = ["api_pb.py"]\ngenerator = "ops/make.py"\n'
    )
    commit_only(upload, {"gatelab.toml": settings})
    assert outcome(upload.write({"api_pb.py": "FIELD = 1\n"})) == "flag UNJUSTIFIED_DIFF"
    assert outcome(upload.write({"ops/make.py": "print('FIELD = 1')\n"})) == "pass"


def test_a_persons_reason_holds_for_one_tree(upload):
    upload.write({"upload.py": ("def upload", "DEBUG = False\n\n\ndef upload")})
    upload.run("attest", "upload.py:1", "--observation", "Read by the profiler")
    assert outcome(upload) == "pass"
    assert outcome(upload.write({"upload.py": ("False", "True")})) == "flag UNJUSTIFIED_DIFF"


def test_manual_acceptance_counts_where_the_claim_allows_it(shop):
    shop.write({"claims/a.yaml": claim(evidence="manual"), "shop.py": ("5", "max(2, 5)")})
    assert outcome(shop) == "flag UNCOVERED_CLAIM"
    shop.run("attest", "AC-1", "--observation", "Looks right", "--inputs", "a light parcel")
    assert outcome(shop) == "review"
    shop.run("attest", "shop.py", "--observation", "This is the change that I tried")
    assert outcome(shop) == "pass"
    shop.write({"claims/a.yaml": claim()})
    assert "allows only unit-test" in shop.run("attest", "AC-1", "--observation", "Fine", code=2).stderr


def test_a_preserve_claim_goes_to_review_until_it_is_attested(shop):
    shop.write(
        {
            "claims/a.yaml": claim(kind="preserve"),
            "shop.py": ("5", "max(2, 5)"),
            "test_shop.py": ("test_light", "test_ac_1"),
        }
    )
    assert outcome(shop) == "review"
    shop.run("attest", "AC-1", "--observation", "Plain arithmetic")
    assert outcome(shop) == "pass"


def test_a_removal_claim_is_proved_by_deleted_tests(shop):
    shop.append("shop.py", "def tax():\n    return 2").append(
        "test_shop.py", "def test_tax():\n    assert __import__('shop').tax() == 2"
    ).commit()
    shop.git("checkout", "HEAD^", "--", "shop.py", "test_shop.py")
    assert outcome(shop.write({"claims/a.yaml": claim(kind="removal")})) == "pass"


def test_an_unknown_or_ambiguous_id_is_never_a_pass(upload):
    assert outcome(upload.write({"test_upload.py": ("AC-413@1", "AC-414")})) == "review"
    upload.write({"test_upload.py": ("AC-414", "AC-413"), "claims/other.yaml": claim("AC-413", spec="other")})
    assert "test_upload.py:12: AC-413 is ambiguous" in upload.run("check", "--python", upload.python, code=2).stderr
