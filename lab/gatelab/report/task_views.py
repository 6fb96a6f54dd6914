"""Each task's part of the page."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from markupsafe import Markup

from gatelab.calibration.evaluation import Evaluation, hearing_of
from gatelab.calibration.summary import Summary
from gatelab.model.change import Hunk
from gatelab.model.claim import INFERRED
from gatelab.model.evidence import Evidence
from gatelab.model.judgement import Finding, Judgement
from gatelab.model.outcomes import Verdict
from gatelab.model.records import Label, StoredVerdict
from gatelab.report import listings
from gatelab.report.pages import render
from gatelab.report.shortlist import passages
from gatelab.report.standing import NON_BEHAVIORAL, UNATTRIBUTED, hunk_standings

# Past these, a task has only its line in the list, so that a browser can still open the page.
_MOST_IN_FULL, _MOST_CHARACTERS = 1000, 12_000_000
_READ_AT_ONCE = 100
_URGENCY = [Verdict.FLAG, Verdict.REVIEW, Verdict.UNMEASURED, Verdict.PASS, Verdict.SKIP]
_PLACE = re.compile(r"(\S+):(\d+)")


@dataclass(frozen=True)
class Sources:
    """Where the page's details are read from."""

    evidence: Callable[[Collection[str]], Iterable[tuple[str, Evidence]]]
    file_at: Callable[[str, str], str] = lambda commit, path: ""


class TaskView(NamedTuple):
    task: StoredVerdict
    judgement: Judgement
    labels: dict[str, Label]  # by source
    tags: list[str]  # that the page can filter by
    body: Markup  # empty if it is not shown in full


def task_views(evaluation: Evaluation, summary: Summary, to_label: Collection[str], sources: Sources) -> list[TaskView]:
    """Newest first."""
    history, by_source = evaluation.history, summary.by_source.values()
    tagged = {
        "critical-miss": {head for each in by_source for head in each.critical_misses},
        "to-label": set(to_label),
        "false-positive": {head for each in by_source for head in each.false_positives},
    }
    live = {task.head for task in history.tasks[len(history.tasks) - summary.live.tasks :]}

    def urgency(task: StoredVerdict) -> tuple[object, ...]:
        verdict = evaluation.judgements[task.head].verdict
        return *(task.head not in heads for heads in tagged.values()), _URGENCY.index(verdict)

    newest_first = history.tasks[::-1]
    bodies = dict(_bodies(evaluation, sorted(newest_first, key=urgency)[:_MOST_IN_FULL], sources))
    views = []
    for task in newest_first:
        labels = history.labels_by_source(task)
        tags = [tag for tag, heads in {**tagged, "live": live}.items() if task.head in heads]
        tags += [label.label for label in labels.values()] or ["unlabelled"]
        views.append(TaskView(task, evaluation.judgements[task.head], labels, tags, bodies.get(task.head, Markup())))
    return views


def _bodies(evaluation: Evaluation, tasks: Sequence[StoredVerdict], sources: Sources) -> Iterator[tuple[str, Markup]]:
    size = 0
    for start in range(0, len(tasks), _READ_AT_ONCE):
        batch = tasks[start : start + _READ_AT_ONCE]
        evidence = dict(sources.evidence({task.evidence_id for task in batch}))
        for task in batch:
            body = Markup(_body(evaluation, task, evidence[task.evidence_id], sources))
            yield task.head, body
            if (size := size + len(body)) > _MOST_CHARACTERS:
                return


def _body(evaluation: Evaluation, task: StoredVerdict, evidence: Evidence, sources: Sources) -> str:
    judgement, history = evaluation.judgements[task.head], evaluation.history
    hearing = hearing_of(history, task, evidence, evaluation.policy)
    places = {(finding.path, finding.line) for finding in judgement.findings}
    places |= {(path, int(line)) for question in judgement.questions for path, line in _PLACE.findall(question)}
    hunks = [
        (hunk, listings.of_hunk(hunk, {line for path, line in places if path == hunk.path})) for hunk in evidence.hunks
    ]

    def excerpt(finding: Finding) -> list[listings.Line]:
        in_file = (listings.of_hunk(hunk, [finding.line]) for hunk in evidence.hunks if hunk.path == finding.path)
        changed = next(filter(None, map(listings.around_fault, in_file)), None)
        return changed or listings.of_file(sources.file_at(task.head, finding.path), finding.line)

    return render(
        "task.html",
        judgement=judgement,
        evidence=evidence,
        hunks=sorted(hunks, key=lambda pair: _reading_order(*pair)),
        standings={id_: _in_words(standing) for id_, standing in hunk_standings(hearing).items()},
        survivors=list(dict.fromkeys(mutant for score in hearing.scores for mutant in score.missed)),
        excerpt=excerpt,
        passages=passages,
        signed=lambda lines, sign: "\n".join(line[2:] for line in lines if line.startswith(sign)),
        marked_change=listings.marked_change,
        label_of=lambda finding: history.labels_by_source(task, finding.id).get("human"),
    )


def _in_words(standing: str) -> str:
    plain = standing.replace(NON_BEHAVIORAL, "changes no behaviour").replace("infrastructure:", "needs no claim:")
    return re.sub(rf"{INFERRED}/\w+@1", "the inferred claim", plain.replace(UNATTRIBUTED, "not accounted for"))


def _reading_order(hunk: Hunk, lines: list[listings.Line]) -> tuple[bool, ...]:
    """What is at fault, then behaviour, then tests, and then the rest."""
    return not any(line.is_at_fault for line in lines), not hunk.needs_claim, "test" not in hunk.infrastructure
