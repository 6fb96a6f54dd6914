"""A history judged under one policy, as tables."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl
from msgspec import structs

from gatelab.calibration.history import SOURCES, History
from gatelab.calibration.trials import scored
from gatelab.gate.enforcement import is_alarm
from gatelab.gate.judge import Hearing, decide, judge
from gatelab.model.evidence import Evidence
from gatelab.model.judgement import Finding, Judgement
from gatelab.model.outcomes import MutantOutcome
from gatelab.model.policy import Policy
from gatelab.model.records import Label, LabelValue, StoredVerdict, Trial
from gatelab.model.tracing import SpecTracing

_TEXT, _TEXTS = pl.String, pl.List(pl.String)


@dataclass
class Evaluation:
    history: History
    policy: Policy
    judgements: dict[str, Judgement] = field(default_factory=dict)  # by head
    trial_findings: dict[str, tuple[Finding, ...]] = field(default_factory=dict)  # by the id of the evidence
    tracing: dict[str, tuple[SpecTracing, ...]] = field(default_factory=dict)  # by head
    kill_rows: list[tuple[str, str, str, str, int, int]] = field(default_factory=list)

    @cached_property
    def tasks(self) -> pl.DataFrame:
        """In merge order. `label` is from the sources that the policy admits."""
        schema = {
            **dict.fromkeys(("head", "title", "author", "verdict", "reason", "obstacle"), _TEXT),
            "merged_at": pl.Datetime("us", "UTC"),
            "codes": _TEXTS,
            "high_risk": pl.Boolean,
            "alarm": pl.Boolean,
            "mutants_detected": pl.Int64,
            "mutants": pl.Int64,
            **dict.fromkeys(("label", *(f"{source}_label" for source in SOURCES)), _TEXT),
        }
        return pl.DataFrame([self._task_row(task) for task in self.history.tasks], schema=schema, orient="row")  # type: ignore[arg-type]

    @cached_property
    def findings(self) -> pl.DataFrame:
        rows = [
            (
                *(task.head, f.id, f.code.value, f.claim, f.path, f.message, f.waived_by),
                *_label_cells(self.history.labels_by_source(task, f.id)),
                f.line,
            )
            for task in self.history.tasks
            for f in self.judgements[task.head].findings
        ]
        names = ("head", "id", "code", "claim", "path", "message", "waived_by", *(f"{s}_label" for s in SOURCES))
        return pl.DataFrame(rows, schema={**dict.fromkeys(names, _TEXT), "line": pl.Int64}, orient="row")

    @cached_property
    def kills(self) -> pl.DataFrame:
        """Mutants that count, by task, claim and operator."""
        schema = {**dict.fromkeys(("head", "claim", "risk", "operator"), _TEXT), "detected": pl.Int64, "of": pl.Int64}
        return pl.DataFrame(self.kill_rows, schema=schema, orient="row")

    @cached_property
    def scored_trials(self) -> list[Trial]:
        return [scored(trial, self.trial_findings, self.policy.version) for trial in self.history.trials]

    @cached_property
    def trials(self) -> pl.DataFrame:
        """Faults and controls. A control has no `fault`."""
        return trials_frame(self.scored_trials)

    def _task_row(self, task: StoredVerdict) -> tuple[object, ...]:
        judgement, history = self.judgements[task.head], self.history
        by_source = history.labels_by_source(task) if history.labels else {}
        sources = set[str](self.policy.promotion.label_sources)
        if "history" in by_source and by_source["history"].label in (LabelValue.BAD, LabelValue.CRITICAL):
            sources.add("history")  # a regression that history reproduces always counts
        label = history.label_of(task, sources) if by_source else None
        return (
            *(task.head, task.title, task.author, judgement.verdict.value, judgement.reason, _text(judgement.obstacle)),
            *(task.merged_at, [code.value for code in judgement.codes], judgement.high_risk),
            *(is_alarm(judgement, self.policy), judgement.kills.detected, judgement.kills.of),
            *(label and label.label.value, *_label_cells(by_source)),
        )


def trials_frame(trials: Iterable[Trial]) -> pl.DataFrame:
    rows = [
        (t.head, _text(t.fault), t.variant, _text(t.outcome), t.note, [code.value for code in t.reported], t.seed)
        for t in trials
    ]
    names = ("head", "fault", "variant", "outcome", "note")
    return pl.DataFrame(
        rows, schema={**dict.fromkeys(names, _TEXT), "reported": _TEXTS, "seed": pl.Int64}, orient="row"
    )


def evaluate(
    history: History, evidence: Iterable[tuple[str, Evidence]], policies: Sequence[Policy]
) -> list[Evaluation]:
    """Reads each piece of evidence once, and keeps none."""
    evaluations = [Evaluation(history, policy) for policy in policies]
    tasks = {task.evidence_id: task for task in history.tasks}
    for id_, each in evidence:
        task = tasks.get(id_)
        for evaluation in evaluations:
            if id_ in history.trial_evidence_ids:
                evaluation.trial_findings[id_] = judge(each, evaluation.policy).findings
            if task:
                hearing = hearing_of(history, task, each, evaluation.policy)
                evaluation.judgements[task.head] = decide(hearing, history.waivers)
                evaluation.kill_rows += _kill_rows(task.head, hearing)
                evaluation.tracing[task.head] = each.tracing
    return evaluations


def hearing_of(history: History, task: StoredVerdict, evidence: Evidence, policy: Policy) -> Hearing:
    return Hearing(structs.replace(evidence, task=task.task), policy, history.attestations_of(task))


def _kill_rows(head: str, hearing: Hearing) -> Iterable[tuple[str, str, str, str, int, int]]:
    for score in hearing.scores:
        claim = score.evidence.claim
        tried = Counter(mutant.operator for mutant in score.mutants)
        tried.subtract(mutant.operator for mutant in score.with_outcome(MutantOutcome.ERROR))
        missed = Counter(mutant.operator for mutant in score.missed)
        name = "inferred" if claim.inferred else claim.name
        yield from ((head, name, claim.risk.value, key, count - missed[key], count) for key, count in tried.items())


def _label_cells(by_source: dict[str, Label]) -> list[str | None]:
    return [by_source[source].label.value if source in by_source else None for source in SOURCES]


def _text(value: object) -> str | None:
    return None if value is None else str(value)
