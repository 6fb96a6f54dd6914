"""Every check of one spec: Loom's own, then those that gatelab adds."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from gatelab.git.plumbing import Git
from gatelab.ledgers.loom import evaluators
from gatelab.ledgers.loom.cited_tests import Outcomes, check_cited_tests
from gatelab.ledgers.loom.drift import check_drift
from gatelab.ledgers.loom.entries import REQUIREMENTS, TRACEABILITY
from gatelab.ledgers.loom.fingerprints import check_approvals, check_handoffs
from gatelab.ledgers.loom.logs import check_logs
from gatelab.ledgers.loom.ownership import SpecChange, changed_for, check_ownership
from gatelab.ledgers.loom.packets import PACKETS, check_packets
from gatelab.ledgers.loom.plan import check_plan
from gatelab.ledgers.loom.receipts import check_bindings, check_receipts
from gatelab.ledgers.loom.reports import TEST_REPORT, VERIFY_REPORT
from gatelab.ledgers.loom.requirements import check_requirements
from gatelab.ledgers.loom.spec import STATE, Folder, Problems, Spec
from gatelab.ledgers.loom.statuses import check_statuses
from gatelab.ledgers.loom.steps import check_pipeline, step_checks
from gatelab.ledgers.loom.workflow import WORKFLOW, Progress, Workflow, progress_of
from gatelab.model.errors import UsageError
from gatelab.model.validation import Problem, Standing, Validation, Validator, worst

Checks = Iterator[tuple[str, Problems]]


@dataclass(frozen=True)
class Surroundings:
    """What is found out once for all specs."""

    git: Git
    head: str | None
    snapshot: str  # the tree that is judged, as a commit
    changes: list[SpecChange]
    outcomes: Outcomes
    allowed: tuple[str, ...]  # path prefixes, for the architecture evaluator
    is_past: bool = False  # the snapshot is the commit that finished the specs, and not the working tree


def validate_spec(spec: Spec, workflow: Workflow | None, around: Surroundings) -> Validation:
    validators = []
    try:
        progress = progress_of(spec, workflow)
    except UsageError as error:
        progress = Progress([], [], False)
        validators.append(_run("pipeline", "loom", [_as_problem(error)]))
    if progress.reached and spec.has(STATE):
        validators.append(_run("pipeline", "loom", check_pipeline(spec, progress)))
    for step in progress.reached:
        validators += [_run(name, "loom", problems, step.id) for name, problems in step_checks(spec, step)]
    validators += [_run(name, "loom", problems) for name, problems in _outside_pipeline(spec, progress, around)]
    looms = worst([each.standing for each in validators])
    validators += [_run(name, "gatelab", problems) for name, problems in _added(spec, progress, around)]
    verdicts = {
        "loom": Standing.PASSED if looms is Standing.PASSED else Standing.FAILED,  # Loom knows no third answer
        "gatelab": worst([each.standing for each in validators]),
    }
    counts = {
        "requirements": len(spec.readable("requirements")),
        "behaviors": len(spec.readable("behaviors")),
        "tasks": len(spec.readable("tasks")),
    }
    return Validation(
        "loom",
        spec.shown(),
        counts,
        tuple(validators),
        verdicts=verdicts,
        finished_at=around.snapshot if around.is_past else None,
    )


def validate_workflow(project: Folder, workflow: Workflow) -> Validation:
    drift = _run("catalogue-drift", "gatelab", check_drift(project, workflow))
    counts = {"pipelines": len(workflow.pipelines), "catalogueSteps": len(workflow.catalogue)}
    return Validation("loom", project.shown(WORKFLOW), counts, (drift,))


def _outside_pipeline(spec: Spec, progress: Progress, around: Surroundings) -> Checks:
    """Loom has these as separate tools. Each is run where the spec has what it checks."""
    if spec.has(STATE):
        yield "approvals", check_approvals(spec)
    if spec.has("handoffs/"):
        yield "handoffs", check_handoffs(spec)
    if spec.has(REQUIREMENTS):
        yield "requirements", check_requirements(spec)
        yield "behavior-statuses", check_statuses(spec, around.git, around.head)
    if spec.has("plan.md") or spec.has("tasks/"):
        yield "plan", check_plan(spec)
    if spec.has("receipts/"):
        yield "receipts", check_receipts(spec)
    if spec.has(f"{PACKETS}/"):
        yield "packets", check_packets(spec)
    is_unbuilt = spec.has(STATE) and any(step.id == "executing" for step in progress.ahead)
    is_traced = spec.has(REQUIREMENTS) or spec.has(TRACEABILITY)
    if is_traced and not is_unbuilt:
        yield "requirements-evaluator", evaluators.evaluate_requirements(spec)
        yield "security-test-evaluator", evaluators.evaluate_security(spec)
    if (is_traced and not is_unbuilt) or around.allowed:
        changed = changed_for(spec, around.changes)
        yield "architecture-evaluator", evaluators.evaluate_architecture(spec, changed, around.allowed)


def _added(spec: Spec, progress: Progress, around: Surroundings) -> Checks:
    if spec.has(TRACEABILITY):
        yield "cited-tests", check_cited_tests(spec, around.outcomes)
    reports = dict.fromkeys([TEST_REPORT, VERIFY_REPORT, *(step.gate_verdict for step in progress.reached)])
    if any(map(spec.has, (*reports, "evidence/", "receipts/"))):
        yield "logs", check_logs(spec, list(reports))
    if spec.has("receipts/"):
        yield "receipt-bindings", check_bindings(spec, around.git, around.snapshot)
    if spec.readable("tasks"):
        yield "ownership", check_ownership(spec, around.changes)


def _run(name: str, rules: Literal["loom", "gatelab"], problems: Iterable[Problem], step: str = "") -> Validator:
    """A file that can't be read fails the validators that need it, and no others."""
    found: dict[tuple[str, str], Problem] = {}
    try:
        for problem in problems:
            found.setdefault((problem.path, problem.message), problem)
    except UsageError as error:
        found["", ""] = _as_problem(error)
    return Validator.of(name, rules, list(found.values()), step)


def _as_problem(error: UsageError) -> Problem:
    place, _, cause = str(error).partition(": ")
    path, *line = re.split(r":(\d+)$", place)
    return Problem(cause[:1].upper() + cause[1:].rstrip("."), path, int(line[0]) if line else 0)
