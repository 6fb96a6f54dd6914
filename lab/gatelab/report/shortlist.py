"""How much of a judgement a reader is shown, and in what shape, wherever it is shown."""

from collections.abc import Sequence
from itertools import groupby
from typing import Generic, Literal, NamedTuple, TypeVar

from gatelab.model.evidence import Evidence
from gatelab.model.judgement import Finding, Judgement
from gatelab.model.outcomes import Result
from gatelab.model.wording import plural, rate

Item = TypeVar("Item")
MOST_SHOWN = 6


class Shortlist(NamedTuple, Generic[Item]):
    shown: Sequence[Item]
    rest: str  # a sentence that counts those left out; empty if none is


class Passage(NamedTuple):
    kind: Literal["prose", "diff", "code"]
    lines: list[str]

    @property
    def is_suggested_test(self) -> bool:
        return self.lines[0].endswith("_witness():") or self.lines[0].startswith("# in place of the call")


def shortlist(items: Sequence[Item], noun: str, most: int | None = MOST_SHOWN) -> Shortlist[Item]:
    shown = items[:most]
    left_out = len(items) - len(shown)
    return Shortlist(shown, f"And {plural(left_out, f'more {noun}')}; `--json` has them all." if left_out else "")


def weightiest(judgement: Judgement, most: int | None = MOST_SHOWN) -> Shortlist[Finding]:
    """In the gate's order, except that a waived finding never takes the place of one that stands."""
    return shortlist(sorted(judgement.findings, key=lambda finding: bool(finding.waived_by)), "finding", most)


def passages(finding: Finding) -> list[Passage]:
    """Its evidence, with a before and an after side by side. A line that only repeats the message is left out."""
    entries = [entry for entry in finding.evidence if _is_diff(entry) or not _repeats(entry, finding)]
    found = []
    for is_diff, group in groupby(entries, _is_diff):
        if is_diff:
            found.append(Passage("diff", [line for entry in group for line in _signed(entry)]))
        else:
            found += [Passage("code" if "\n" in entry.strip() else "prose", entry.splitlines()) for entry in group]
    return found


def consequences(finding: Finding) -> str:
    places = [*dict.fromkeys(f"{note.code} at {note.path}:{note.line}" for note in finding.attached)]
    return f"Follows from it: {_some(places)}."


def plain_lines(finding: Finding) -> list[str]:
    """What is wrong, the evidence, and what clears it."""
    evidence = [f"  {line}" for passage in passages(finding) for line in passage.lines]
    return [finding.message, *evidence, f"To clear: {finding.to_clear}"]


def closing_lines(evidence: Evidence, judgement: Judgement) -> list[str]:
    lines = []
    if run := evidence.run:
        results = ", ".join(f"{run.counts[result]} {result}" for result in Result if result in run.counts)
        subset = " (a subset of the suite)" if run.subset else ""
        lines.append(f"Tests: {results or 'none'}{subset}, on {run.runner}")
        kills = judgement.kills
        if run.python or kills.of:
            unsampled = f"; {kills.not_sampled} not sampled" if kills.not_sampled else ""
            lines.append(f"Kill rate: {rate(kills.detected, kills.of)}{unsampled}")
        if run.caveat and (judgement.findings or judgement.questions):  # else the reason has said it
            lines.append(run.caveat)
    if evidence.outstanding:
        lines.append(f"Outstanding claims: {_some(evidence.outstanding)}")
    return lines


def _some(names: Sequence[str]) -> str:
    more = f", and {len(names) - MOST_SHOWN} more" if len(names) > MOST_SHOWN else ""
    return ", ".join(names[:MOST_SHOWN]) + more


def _is_diff(entry: str) -> bool:
    return entry.startswith(("- ", "+ "))


def _signed(entry: str) -> list[str]:
    return [f"{entry[0]} {line}" for line in entry[2:].splitlines() or [""]]


def _repeats(entry: str, finding: Finding) -> bool:
    return entry.removeprefix(f"{finding.path}:{finding.line}: ").rstrip(".") == finding.message.rstrip(".")
