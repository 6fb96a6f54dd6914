"""What Loom asks before it leaves a step."""

import re
from collections.abc import Callable, Iterator
from itertools import chain

from gatelab.ledgers.loom.entries import text_of
from gatelab.ledgers.loom.plan import check_analysis, check_task_closure, check_task_states
from gatelab.ledgers.loom.reports import REVIEW_FEEDBACK, check_review, check_verdict, check_verification, placeholders
from gatelab.ledgers.loom.requirements import check_details, check_requirements
from gatelab.ledgers.loom.spec import NOTE, STATE, Problems, Spec
from gatelab.ledgers.loom.traceability import check_convergence, check_planned
from gatelab.ledgers.loom.workflow import PipelineStep, Progress

_PLACEHOLDER = re.compile(
    r"\b(TBD|TODO|FIXME|XXX)\b|(?i:\b(implement later|fill in details|placeholder text)\b)|\{\{[A-Z_]+\}\}", re.ASCII
)


def _check_planning(spec: Spec) -> Problems:
    yield from check_planned(spec, is_required=True)
    yield from check_requirements(spec)


# Each with the one stage at which it acts.
VALIDATORS: dict[str, tuple[str, Callable[[Spec], Problems]]] = {
    "detail-expansion-pass": ("detail-expansion", check_details),
    "planning-artifacts": ("planning", _check_planning),
    "artifact-analysis-pass": ("analyze-artifacts", check_analysis),
    "task-state-closure": ("executing", check_task_states),
    "requirement-task-closure": ("executing", check_task_closure),
    "convergence-pass": ("converge", check_convergence),
    "verification-artifacts": ("verification", check_verification),
}


def step_checks(spec: Spec, step: PipelineStep) -> Iterator[tuple[str, Problems]]:
    """Each by its name. Loom stops at the first that fails; here all are run."""
    if step.gate:
        yield "approval", _approval(spec, step)
        return
    if step.gate_verdict:
        yield "gate-verdict", check_verdict(spec, step.gate_verdict, step.evidence_required)
    for name in step.all_validators:
        yield name, _declared(spec, step, name)


def check_pipeline(spec: Spec, progress: Progress) -> Problems:
    """The state itself, and the files that the steps so far need and give."""
    state = spec.json(STATE)
    if state.get("current_stage") == "failed":
        yield spec.problem(STATE, f"The pipeline has failed: {text_of(state.get('failure_reason')) or 'no reason'}")
    outputs = dict.fromkeys(name for step in progress.reached if not step.gate for name in step.outputs)
    yield from spec.missing(*outputs, *chain.from_iterable(step.requires for step in progress.reached[1:]))
    yield from placeholders(spec, _PLACEHOLDER, *outputs)
    if progress.ahead:
        yield spec.problem(STATE, f"Not reached yet: {', '.join(step.id for step in progress.ahead)}", standing=NOTE)


def _approval(spec: Spec, step: PipelineStep) -> Problems:
    yield from spec.missing(*step.approval_requires)
    yield from placeholders(spec, _PLACEHOLDER, *step.approval_requires)
    if REVIEW_FEEDBACK in step.approval_requires and spec.has(REVIEW_FEEDBACK):
        yield from check_review(spec)


def _declared(spec: Spec, step: PipelineStep, name: str) -> Problems:
    if name not in VALIDATORS:
        yield spec.problem("", f"Loom has no validator {name}")
        return
    stage, check = VALIDATORS[name]
    if stage == step.id:
        yield from check(spec)
    else:
        yield spec.problem("", f"{name} acts only at {stage}", standing=NOTE)
