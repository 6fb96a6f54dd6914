"""Whether a step is checked alike in the catalogue, from which per-change pipelines are made, and in the pipelines."""

from itertools import chain

from gatelab.ledgers.loom.spec import NOTE, Folder, Problems
from gatelab.ledgers.loom.steps import VALIDATORS
from gatelab.ledgers.loom.workflow import DEFAULT_PIPELINE, WORKFLOW, PipelineStep, Workflow
from gatelab.model.validation import Standing


def check_drift(project: Folder, workflow: Workflow) -> Problems:
    """The catalogue mirrors the full pipeline. The others may be lighter, as Loom's own are."""
    for step in chain(*workflow.pipelines.values(), workflow.catalogue.values()):
        for name in step.validators:
            if name not in VALIDATORS:
                yield project.problem(WORKFLOW, f"{step.id} declares {name}, which Loom does not have", step.line)
            elif (stage := VALIDATORS[name][0]) != step.id:
                yield project.problem(WORKFLOW, f"{step.id} declares {name}, which acts only at {stage}", step.line)
    if not workflow.catalogue:
        return
    for pipeline, steps in workflow.pipelines.items():
        standing = Standing.FAILED if pipeline == DEFAULT_PIPELINE else NOTE
        for step in steps:
            if not (listed := workflow.catalogue.get(step.id)):
                if pipeline == DEFAULT_PIPELINE and _checks(step) - {"human-approval"}:
                    yield project.problem(WORKFLOW, f"The catalogue lacks {pipeline}'s step {step.id}", step.line)
                continue
            if extra := ", ".join(sorted(_checks(step) - _checks(listed))):
                message = f"The catalogue's {step.id} lacks what {pipeline} has: {extra}"
                yield project.problem(WORKFLOW, message, listed.line)
            if lacking := ", ".join(sorted(_checks(listed) - _checks(step))):
                message = f"{pipeline}'s {step.id} lacks what the catalogue has: {lacking}"
                yield project.problem(WORKFLOW, message, step.line, standing)


def _checks(step: PipelineStep) -> set[str]:
    verdict = step.gate_verdict and f"the verdict of {step.gate_verdict}"
    evidence = "evidence_required" if step.evidence_required else ""
    return {*step.all_validators, *step.approval_requires, step.gate, verdict, evidence} - {""}
