"""Verdicts in the terminal."""

import sys
from collections import Counter
from collections.abc import Sequence
from functools import cache

from rich.console import Console
from rich.table import Table
from rich.text import Text

from gatelab.model.evidence import Evidence
from gatelab.model.judgement import Finding, Judgement
from gatelab.model.outcomes import Verdict
from gatelab.model.wording import plural, printable, rate
from gatelab.report.shortlist import MOST_SHOWN, Shortlist, closing_lines, consequences, passages, shortlist, weightiest

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_STYLES = {
    Verdict.PASS: "green",
    Verdict.FLAG: "red",
    Verdict.REVIEW: "yellow",
    Verdict.SKIP: "dim",
    Verdict.UNMEASURED: "magenta",
}


@cache
def console() -> Console:
    """Markup is off, because titles and test names hold brackets."""
    return Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 200)


def say(text: str = "", style: str = "") -> None:
    console().print(Text(printable(text), style), soft_wrap=True)


def table(*headings: str) -> Table:
    return Table(*headings, box=None, pad_edge=False, header_style="bold")


def cell(text: object, style: str = "") -> Text:
    return Text(" ".join(printable(str(text)).split()), style)


def verdict_cell(verdict: Verdict) -> Text:
    return cell(verdict, _STYLES[verdict])


def show_replay(judgements: Sequence[Judgement], policy_version: str) -> None:
    rows = table("task", "verdict", "title", "why")
    rows.columns[0].min_width, rows.columns[1].min_width = 7, 6
    for judgement in judgements:
        codes = ", ".join(judgement.codes)
        first = judgement.findings[0] if judgement.findings else None
        why = f"{codes} at {first.path}:{first.line}" if first else judgement.reason
        title = judgement.task.title
        title = title if len(title) <= 48 else f"{title[:47]}…"
        rows.add_row(judgement.task.head[:7], verdict_cell(judgement.verdict), cell(title), cell(why))
    console().print(rows)
    counts = Counter(judgement.verdict for judgement in judgements)
    judged = len(judgements) - counts[Verdict.SKIP]
    kills = [judgement.kills for judgement in judgements]
    say()
    say(f"{len(judgements)} tasks under policy {policy_version}: " + ", ".join(f"{counts[v]} {v}" for v in Verdict))
    say(f"Alert rate: {rate(counts[Verdict.FLAG], judged)}")
    say(f"Kill rate: {rate(sum(each.detected for each in kills), sum(each.of for each in kills))}")
    if not_sampled := sum(each.not_sampled for each in kills):
        say(f"Large diffs got a seeded sample of mutants; {not_sampled} were not tried.")


def show_task(evidence: Evidence, patch: str, most_lines: int) -> None:
    """Its claims and diff, with no hint of the verdict."""
    task, lines = evidence.task, patch.splitlines()
    say(f"{task.head[:7]} {task.title} ({task.author}, {task.merged_at:%Y-%m-%d})", "bold")
    for each in evidence.claims:
        say(f"Claim {each.claim.identity}: {each.claim.text}; {plural(len(each.tests), 'test')}")
    for line in lines[:most_lines]:
        say(line, _DIFF_STYLES.get(line[:1], ""))
    if len(lines) > most_lines:
        say(f"... see the rest with `git diff {(task.base or '')[:12]} {task.head[:12]}`", "dim")


def show_judgement(evidence: Evidence, judgement: Judgement, show_all: bool = False) -> None:
    task, most = judgement.task, None if show_all else MOST_SHOWN
    console().print(verdict_cell(judgement.verdict), cell(f"{(task.uncommitted_on or task.head)[:7]} {task.title}"))
    if not judgement.findings and not judgement.questions:
        say(f"  {judgement.reason}")
    findings = weightiest(judgement, most)
    for finding in findings.shown:
        _show_finding(finding)
    if findings.rest:
        say(f"\n{findings.rest}", "bold")
    _show_list("For review:", shortlist(judgement.questions, "question", most), "yellow")
    _show_list("Notes:", shortlist(judgement.notes, "note", most), "")
    if evidence.failure and evidence.failure.log.strip():
        say("\n".join(f"    {line}" for line in evidence.failure.log.strip().splitlines()[-25:]), "dim")
    if closing := closing_lines(evidence, judgement):
        say("\n".join(["", *closing]))


def _show_list(heading: str, texts: Shortlist[str], style: str) -> None:
    if texts.shown:
        say("\n  ".join(filter(None, [f"\n{heading}", *texts.shown, texts.rest])), style)


def _show_finding(finding: Finding) -> None:
    waived = f" (waived by {finding.waived_by})" if finding.waived_by else ""
    say(f"\n{finding.path}:{finding.line}: {finding.code}{waived}", "bold red")
    say(f"  {finding.message}")
    if finding.claim:
        say(f"  Claim: {finding.claim}")
    for passage in passages(finding):
        for line in passage.lines:
            say(f"    {line}", _DIFF_STYLES[line[0]] if passage.kind == "diff" else "dim")
    if finding.attached:
        say(f"  {consequences(finding)}", "dim")
    say(f"  To clear: {finding.to_clear}")
    say(f"  Reproduce: {finding.reproduce}")
