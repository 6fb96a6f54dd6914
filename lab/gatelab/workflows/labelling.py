"""Draws the tasks to label, and records labels."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from msgspec import structs

from gatelab.calibration.evaluation import Evaluation
from gatelab.calibration.history import History
from gatelab.calibration.sampling import alerts_in, next_draw
from gatelab.calibration.window import to_label
from gatelab.inputs.label_sheet import has_column, read_labels, sheet_text
from gatelab.model.errors import UsageError
from gatelab.model.judgement import Finding
from gatelab.model.records import Label, Sample, StoredVerdict
from gatelab.store.store import Store
from gatelab.workflows.calibrate import evaluation_of, load_history
from gatelab.workflows.workspace import Workspace


@dataclass(frozen=True)
class Worklist:
    evaluation: Evaluation
    sample: Sample
    sampled: list[StoredVerdict]
    queued: list[StoredVerdict]  # flagged or held, and not in the sample

    def unlabelled(self) -> list[StoredVerdict]:
        history = self.evaluation.history
        missing = {head for head in self.sample.population if not history.label_of(history.by_head[head], ["human"])}
        if not missing:  # then no label rests on a draw
            return []
        waiting = [task for task in self.sampled if not history.is_labelled_since_drawn(task, ["human"])]
        return waiting + [task for task in self.queued if task.head in missing]


def planned(evaluation: Evaluation, size: int | None = None, seed: int | None = None) -> Worklist:
    """What `worklist` would record."""
    history, now = evaluation.history, datetime.now(UTC)
    window = to_label(history, evaluation.policy, now)
    sample = next_draw(evaluation, window, size, seed, now)
    drawn = set(sample.heads)
    queued = [history.by_head[head] for head in alerts_in(evaluation, window) if head not in drawn]
    return Worklist(evaluation, sample, [history.by_head[head] for head in sample.heads], queued)


def worklist(workspace: Workspace, size: int | None, seed: int | None) -> Worklist:
    """Records the draw, unless the newest one stands."""
    if size is not None and size < 1:
        raise UsageError(f"--sample must be at least 1, not {size}.")
    work = planned(evaluation_of(workspace), size, seed)
    if work.sample not in work.evaluation.history.samples:
        Store(workspace.store_path).add([work.sample])
    return work


def sheet(work: Worklist, is_blind: bool, with_findings: bool) -> str:
    history, listed = work.evaluation.history, {task.head for task in (*work.sampled, *work.queued)}
    labelled = [task for task in history.tasks if task.head not in listed and history.labels_by_source(task)]
    rows = []
    for group, tasks in (("sample", work.sampled), ("queue", work.queued), ("labelled", labelled)):
        for task in tasks:
            judgement = work.evaluation.judgements[task.head]
            findings = {f.id: f for f in task.findings if history.labels_by_source(task, f.id)}
            findings |= {f.id: f for f in judgement.findings if with_findings or history.labels_by_source(task, f.id)}
            reasons = {"": judgement.reason} | {id_: f"{f.code}: {f.message}" for id_, f in findings.items()}
            for finding, why in reasons.items():
                row = {"commit": task.head, "finding": finding, "title": task.title}
                if not is_blind:
                    row |= {"list": group, "verdict": judgement.verdict, "why": why}
                labels = history.labels_by_source(task, finding or None).values()
                known = [{"label": k.label, "by": k.by, "source": k.source, "reason": k.reason} for k in labels]
                rows += [row | cells for cells in known or [{}]]
    return sheet_text(rows, ["title"] if is_blind else ["title", "list", "verdict", "why"])


def import_sheet(workspace: Workspace, path: Path, by: str | None) -> tuple[int, int]:
    """Returns how many labels the sheet has, and how many of them are new."""
    store = Store(workspace.store_path)
    history = load_history(workspace, store)
    labels = _read_sheet(workspace, history, path, by)
    draws = _draw_behind(workspace, labels) if has_column(path, "draw") else []
    history = replace(history, samples=[*history.samples, *draws])
    new = [label for label in labels if _is_news(history, label)]
    store.add([*draws, *new])
    return len(labels), len(new)


def holds_unsaved_labels(workspace: Workspace, path: Path) -> bool:
    if not path.is_file() or not path.stat().st_size:
        return False
    history = load_history(workspace, Store(workspace.store_path))
    saved = {(each.commit, each.finding, each.source, each.label, each.reason) for each in history.labels}
    try:
        labels = _read_sheet(workspace, history, path, "anyone")
    except UsageError:
        return True
    return any((each.commit, each.finding, each.source, each.label, each.reason) not in saved for each in labels)


def _draw_behind(workspace: Workspace, labels: list[Label]) -> list[Sample]:
    """The report's page writes nothing to the store, so the draw that it showed is recorded with its labels.

    Nobody chose that draw: its seed is the one already in use.
    """
    work = planned(evaluation_of(workspace))
    fresh = {task.head for task in work.sampled if not work.evaluation.history.was_drawn(task)}
    return [structs.replace(work.sample, at=label.at) for label in labels if label.commit in fresh][:1]


def _read_sheet(workspace: Workspace, history: History, path: Path, by: str | None) -> list[Label]:
    tasks = history.task_of
    findings: dict[str, dict[str, Finding]] = {}

    def resolve(commit: str, finding: str) -> tuple[str, str | None]:
        commit = commit.lower()
        if not re.fullmatch(r"[0-9a-f]{4,64}", commit):
            raise UsageError(f"{commit!r} is not a commit id")
        full = commit if commit in tasks else workspace.repository.find(commit)
        if full is None:
            raise UsageError(f"the repository has no commit {commit}, or more than one")
        if not finding:
            return full, None
        if full not in tasks:
            raise UsageError(f"{commit} has not been replayed, so it has no finding")
        if not findings:  # those stored, and those under the present policy
            now = evaluation_of(workspace).judgements
            findings.update({t.head: {f.id: f for f in t.findings + now[t.head].findings} for t in history.tasks})
        return tasks[full].head, _finding_id(findings[tasks[full].head], finding)

    return read_labels(path, resolve, by or workspace.repository.user_name(), datetime.now(UTC))


def _finding_id(findings: dict[str, Finding], name: str) -> str:
    """By its id, or by its code where the task has only one such."""
    found = [id_ for id_, finding in findings.items() if name.lower() in (id_, finding.code.lower())]
    if len(found) != 1:
        listed = ", ".join(f"{id_} ({finding.code})" for id_, finding in findings.items()) or "none"
        raise UsageError(f"{name!r} does not name one finding of the task, which has {listed}")
    return found[0]


def _is_news(history: History, label: Label) -> bool:
    current = history.current_labels.get((label.commit, label.finding, label.source))
    if current is None or structs.replace(current, at=label.at) != label:
        return True
    task = None if label.finding else history.task_of.get(label.commit)
    return task is not None and history.was_drawn(task) and not history.is_labelled_since_drawn(task, [label.source])
