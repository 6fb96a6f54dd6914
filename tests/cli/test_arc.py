from arc_support import TREE, node, project_files, scenario

HOSTILE = "<script>x</script> [a](b)"


def test_validate_trace_and_the_report_show_the_tree(repo):
    root = node("ROOT", node("REQ-1", name=HOSTILE, scenarios=[scenario("Renewal")]), node("REQ-2"))
    files = project_files(root, tests={"REQ-2": {"passed": None, "test_id": "T:002"}})
    repo.commit({TREE: files[TREE]}, "init")
    design, implement = repo.commit(files, "REQ-1 (design): Renew"), repo.commit({}, "REQ-1 (implement): Renew")
    repo.replay(range="HEAD~2..HEAD")

    (ledger,) = repo.json("validate", code=1)["ledgers"]
    assert [each["name"] for each in ledger["validators"] if each["standing"] != "passed"] == ["passed-with-no-result"]
    assert ledger["counts"] == {
        "nodes": 3,
        "leaves": 2,
        "scenarios": 1,
        "interfaces": 2,
        "tests": 2,
        "calls": 1,
        "phaseCommits": 2,
    }

    whole = repo.run("trace").stdout
    assert f"{design[:7]} design (pass), {implement[:7]} implement (pass)" in whole
    assert "renew (FUNC) -> loans (DB)" in whole
    assert "! REQ-2 is PASSED with no result" in whole
    one = repo.json("trace", "req-1")
    assert (one["claim"]["id"], [each["id"] for each in one["trees"][0]["nodes"]]) == ("REQ-1", ["REQ-1"])
    assert "scenario Renewal" in repo.run("trace", "REQ-1:SCENARIO:001").stdout
    assert "FUNC renew in loans.py" in repo.run("trace", "renew").stdout
    assert "unit test T:002 in test_loans.py: no result" in repo.run("trace", "T:002").stdout

    repo.run("report", "--out", repo.path.parent)
    page, text = ((repo.path.parent / f"report.{suffix}").read_text() for suffix in ("html", "md"))
    assert "&lt;script&gt;x" in page and "→ loans" in page and design[:7] in page
    assert "\n  - **REQ-1** \\<script\\>" in text and "\n    - Interface renew (FUNC) calls loans\n" in text


def test_trace_needs_a_query_where_there_is_no_tree(shop):
    assert "Name a claim or FILE:LINE" in shop.run("trace", code=2).stderr
