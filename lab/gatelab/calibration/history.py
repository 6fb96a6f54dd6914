"""All that the store knows, apart from the evidence itself."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import get_args

from gatelab.calibration.trials import evidence_ids_of
from gatelab.model.judgement import Attestation, Waiver
from gatelab.model.promotion import Source
from gatelab.model.records import Label, LabelValue, RolloutStep, Sample, StoredVerdict, Trial

SOURCES: tuple[str, ...] = get_args(Source)
_BEST_TO_WORST = list(LabelValue)


@dataclass(frozen=True)
class History:
    """Each list is oldest first."""

    tasks: list[StoredVerdict]
    live: list[StoredVerdict] = field(default_factory=list)
    all_trials: list[Trial] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    attestations: list[Attestation] = field(default_factory=list)
    waivers: list[Waiver] = field(default_factory=list)
    steps: list[RolloutStep] = field(default_factory=list)

    @cached_property
    def trials(self) -> list[Trial]:
        """Each distinct trial once: another seed often makes the same patch. No miss is ever dropped."""
        heads = {task.head for task in self.tasks}
        return list({(t.head, t.name, t.patch): t for t in self.all_trials if t.head in heads}.values())

    @cached_property
    def by_head(self) -> dict[str, StoredVerdict]:
        return {task.head: task for task in self.tasks}

    @cached_property
    def task_of(self) -> dict[str, StoredVerdict]:
        """By any of its commits."""
        return {commit: task for task in self.tasks for commit in task.commits}

    @cached_property
    def evidence_ids(self) -> set[str]:
        return {task.evidence_id for task in self.tasks} | self.trial_evidence_ids

    @cached_property
    def trial_evidence_ids(self) -> set[str]:
        return evidence_ids_of(self.trials)

    @cached_property
    def current_labels(self) -> dict[tuple[str, str | None, str], Label]:
        """By commit, finding and source: the newest stands."""
        return {
            (each.commit, each.finding, each.source): each for each in sorted(self.labels, key=lambda each: each.at)
        }

    def label_of(self, task: StoredVerdict, sources: Collection[str]) -> Label | None:
        """A task takes its commits' worst label."""
        labels = self._labels_on(task, sources)
        return max(labels, key=lambda each: (_BEST_TO_WORST.index(each.label), each.at), default=None)

    def labels_by_source(self, task: StoredVerdict, finding: str | None = None) -> dict[str, Label]:
        """Of the task, or of the finding with this id."""
        if finding is None:
            return {source: label for source in SOURCES if (label := self.label_of(task, [source]))}
        return {source: label for source in SOURCES if (label := self.current_labels.get((task.head, finding, source)))}

    def was_drawn(self, task: StoredVerdict) -> bool:
        return task.head in self._first_drawn

    def is_labelled_since_drawn(self, task: StoredVerdict, sources: Collection[str]) -> bool:
        """A label from before the draw could have guided the choice of seed."""
        drawn = self._first_drawn.get(task.head)
        return drawn is not None and any(label.at >= drawn.at for label in self._labels_on(task, sources))

    @cached_property
    def is_in_newest_draw(self) -> dict[str, bool]:
        """For each task that a draw could have taken: whether the newest such draw did."""
        taken: dict[str, bool] = {}
        for sample in self.samples:
            taken |= dict.fromkeys(sample.population, False) | dict.fromkeys(sample.heads, True)
        return taken

    def attestations_of(self, task: StoredVerdict) -> list[Attestation]:
        return [each for each in self.attestations if each.tree == task.head_tree]

    def _labels_on(self, task: StoredVerdict, sources: Collection[str]) -> list[Label]:
        keys = ((commit, None, source) for commit in {task.head, *task.commits} for source in sources)
        return [self.current_labels[key] for key in keys if key in self.current_labels]

    @cached_property
    def _first_drawn(self) -> dict[str, Sample]:
        return {head: sample for sample in reversed(self.samples) for head in sample.heads}
