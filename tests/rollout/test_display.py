"""One judgement, as the terminal, the Markdown, the annotations and SARIF show it."""

import re

import pytest
from markdown_it import MarkdownIt
from msgspec import structs

import generated as made
from gatelab.model.judgement import Finding, Judgement, KillCount
from gatelab.model.outcomes import Code, Mode, Verdict
from gatelab.model.policy import Policy
from gatelab.report import pull_request, terminal
from gatelab.report.sarif import sarif

EVIDENCE = made.evidence(1)
BLOCK = Policy("v1", Mode.BLOCK)


def finding(number, **fields):
    evidence = ("- return dict(\n    a=1)", "+ return dict(\n    a=2)", "Both give `x`")
    plain = Finding("id", Code.WEAKENED_TEST, None, "a.py", number, f"Cause {number}.", evidence, "Mend it.", "rerun")
    return structs.replace(plain, **fields)


def flagged(*findings, **fields):
    return Judgement(EVIDENCE.task, "v1", "", Verdict.FLAG, "", findings, kills=KillCount(7, 9), **fields)


@pytest.fixture(params=["terminal", "markdown"])
def show(request, capsys):
    def shown(judgement):
        if request.param == "markdown":
            html = MarkdownIt("gfm-like").render(pull_request.summary(EVIDENCE, judgement, BLOCK, ""))
            return re.sub("<.*?>", "", html)
        terminal.show_judgement(EVIDENCE, judgement)
        return capsys.readouterr().out

    return shown


def test_six_findings_are_shown_and_the_rest_counted(show):
    text = show(flagged(finding(1, waived_by="owner"), *map(finding, range(2, 10))))
    assert re.findall(r"Cause (\d)", text) == list("234567")
    assert "And 3 more findings" in text
    assert "more" not in show(flagged(*map(finding, range(6))))


def test_a_finding_shows_before_after_and_remedy_with_the_notes_and_one_kill_rate(show):
    text = show(flagged(finding(1), notes=("Spec s is not traced",), questions=("Is it meant?",)))
    lines = [line.strip() for line in text.splitlines()]
    start = lines.index("- return dict(")
    assert lines[start : start + 4] == ["- return dict(", "-     a=1)", "+ return dict(", "+     a=2)"]
    assert {"To clear: Mend it.", "Spec s is not traced", "Is it meant?"} <= set(lines)
    assert re.findall(r"[\d.]+% \(.*?\)", text) == ["77.8% (7 of 9)"]


def test_code_cannot_close_its_own_block():
    summary = pull_request.summary(EVIDENCE, flagged(finding(1, evidence=("x\n```\n# Heading",))), BLOCK, "")
    assert [token.content for token in MarkdownIt().parse(summary) if token.type == "fence"] == ["x\n```\n# Heading\n"]


@pytest.mark.parametrize(("mode", "level"), [("shadow", "notice"), ("warn", "warning"), ("block", "error")])
def test_an_annotation_is_one_line_at_its_place(mode, level):
    judgement = flagged(finding(3, path="a,b:c.py", message="100%\n::error::x", evidence=()))
    first, closing = pull_request.annotations(judgement, Policy("v1", Mode(mode)))
    assert first == f"::{level} title=WEAKENED_TEST,file=a%2Cb%3Ac.py,line=3::100%25%0A::error::x%0ATo clear: Mend it."
    assert closing.startswith(f"::{level} title=gatelab%3A flag::Policy v1, in {mode} mode")


def test_sarif_explains_every_code():
    (run,) = sarif(flagged(finding(1)), Mode.WARN, False)["runs"]
    assert {rule["id"] for rule in run["tool"]["driver"]["rules"]} == set(Code)
    assert "+ return dict(" in run["results"][0]["message"]["text"]
