import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from html.parser import HTMLParser

import jsonschema
import pytest
from markdown_it import MarkdownIt
from prov.model import ProvDocument

import generated as made
import report_states as states
from gatelab.claims.acceptance_claim import read_claims
from gatelab.gate.judge import judge
from gatelab.inputs.project_files import read_policy
from gatelab.model.policy import DEFAULT_POLICY
from gatelab.report import pull_request
from gatelab.store.store import Store
from support import ROOT

HOSTILE = "<script>x</script> <img src=//h> [a](//h) **b** | `c` @all {{ 1 }} www.example.com \x1b[2J 标题"


def outside_tool(path, how):
    """`.ci/run` installs these, and there a missing one fails."""
    if not path or not os.path.exists(path):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {how}")
    return path


def public_schema(pattern):
    found = next((ROOT / "tests/schemas/node_modules").glob(pattern), None)
    return json.loads(outside_tool(found, "`npm install --prefix tests/schemas`").read_text())


@pytest.fixture
def outputs(upload):
    upload.write({"upload.py": ("    if len", "    if data == b'[root]':\n        return 200\n    if len")})
    options = {
        "--sarif": "out/s.json",
        "--prov": "out/p.json",
        "--mutation-report": "out/m.json",
        "--markdown": "out/c.md",
    }
    upload.run("check", "--python", upload.python, *(part for pair in options.items() for part in pair))
    return upload.path / "out"


def test_sarif_and_the_mutation_report_follow_their_public_schemas(outputs, upload):
    sarif, mutants = (json.loads((outputs / name).read_text()) for name in ("s.json", "m.json"))
    jsonschema.validate(sarif, public_schema("@microsoft/jest-sarif/lib/schemas/sarif-2.1.0*.json"))
    assert [(r["ruleId"], r["locations"][0]["physicalLocation"]["region"]) for r in sarif["runs"][0]["results"]] == [
        ("UNJUSTIFIED_DIFF", {"startLine": 3})
    ]
    upload.run("mutate", "--python", upload.python, "--mutation-report", "all.json")
    for report in (mutants, json.loads((upload.path / "all.json").read_text())):
        jsonschema.validate(
            report, public_schema("mutation-testing-report-schema/**/mutation-testing-report-schema.json")
        )
        assert "Killed" in {mutant["status"] for mutant in report["files"]["upload.py"]["mutants"]}


def test_prov_round_trips_and_the_summary_names_the_finding(outputs):
    text = (outputs / "p.json").read_text()
    document = ProvDocument.deserialize(content=text)
    assert ProvDocument.deserialize(content=document.serialize()) == document
    assert (
        len(
            set(re.findall(r"CLAIM_COVERED_BY_TEST|TEST_EXERCISES_DIFF|RUN_EVALUATES_TEST|RESULT_SUPPORTS_CLAIM", text))
        )
        == 4
    )
    assert r"`UNJUSTIFIED_DIFF` at upload\.py:3" in (outputs / "c.md").read_text()


def test_starter_files_are_valid_and_overwrite_nothing(shop):
    assert len(shop.json("init")["written"]) == 3
    assert read_claims("c", (shop.path / "claims/example.yaml").read_bytes())[0].status == "draft"
    assert read_policy(shop.path / "gatelab-policy.toml").mode == "shadow"
    assert shop.json("init")["written"] == []
    subprocess.run([outside_tool(shutil.which("actionlint"), "actionlint on PATH")], cwd=shop.path, check=True)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [
            value
            for name, value in attributes
            if name.endswith(("src", "href")) and not value.startswith(("#", "data:"))
        ]

    def handle_data(self, data):
        self.text += data


def test_users_text_stays_text_and_the_page_loads_nothing(repo):
    repo.commit()
    tasks = [made.evidence(number, survivors=number, title=HOSTILE) for number in range(4)]
    Store(repo.path / ".git/gatelab/lab.duckdb").add([*tasks, *map(made.verdict, tasks), *map(made.label, tasks)])
    repo.write({"gatelab-policy.toml": f"version = {json.dumps(HOSTILE)}"})
    assert "\x1b" not in repo.run("report", "--out", "out").stdout
    summary = pull_request.summary(tasks[3], judge(tasks[3], DEFAULT_POLICY), DEFAULT_POLICY, "")
    as_html = MarkdownIt("gfm-like").render
    for html in (
        (repo.path / "out/report.html").read_text(),
        as_html((repo.path / "out/report.md").read_text()),
        as_html(summary),
    ):
        page = Page(html)
        assert ("<script>x" in html, "img" in page.tags, page.addresses) == (False, False, [])
        assert HOSTILE.replace("\x1b", "\ufffd") in page.text.replace("\u200b", "")
    assert "svg" in Page((repo.path / "out/report.html").read_text()).tags


@pytest.mark.parametrize("notebook", sorted((ROOT / "notebooks").glob("*.py")), ids=lambda path: path.stem)
def test_each_notebook_runs(notebook, repo, monkeypatch):
    repo.commit(date="2020-01-01T00:00:00Z")
    tasks = [states.task(number, survivors=0 if number % 3 else 3) for number in range(8)]
    records = [*states.replayed(tasks), *map(made.label, tasks), *states.injected(tasks[1:3])]
    Store(repo.path / ".git/gatelab/lab.duckdb").add(records)
    monkeypatch.setattr(sys, "argv", [str(notebook), "--repo", str(repo.path)])
    _, names = runpy.run_path(notebook)["app"].run()
    assert names["lab"].tasks().height == 8
