"""Turns each recipe into an ordinary task, and gathers its evidence the ordinary way."""

import random
from dataclasses import dataclass, field

from msgspec import structs

from gatelab.evidence.gather import Request, gather
from gatelab.faults.catalogue import Recipe
from gatelab.faults.subject import Draft, Inapplicable, Subject
from gatelab.faults.write_out import WrittenOut
from gatelab.git.files import Files
from gatelab.git.plumbing import Git
from gatelab.model.errors import Unmeasurable
from gatelab.model.evidence import Evidence
from gatelab.model.records import Trial
from gatelab.model.task import Task
from gatelab.runners.interface import NeedsTheMachine
from gatelab.runners.pytest.suite import Suite
from gatelab.runners.runner import Runner


@dataclass(frozen=True)
class Order:
    evidence: Evidence = field(compare=False)  # of a task that passed
    evidence_id: str
    recipes: tuple[Recipe, ...]
    seed: int


@dataclass(frozen=True)
class Made:
    """Not yet judged."""

    trials: list[Trial]
    evidence: dict[str, Evidence]


def make_trials(runner: Runner, order: Order, is_alone: bool) -> Made:
    original = order.evidence
    task, git = original.task, runner.project.git
    with runner.suite() as suite:
        written, drafts = _prepare(suite, order, is_alone)
    made = Made([], {order.evidence_id: original})

    def gathered(trial_task: Task, receipt: Evidence | None = None) -> str:
        evidence = gather(runner, Request(trial_task, receipt=receipt, is_alone=is_alone))
        made.evidence[evidence.id] = evidence
        return evidence.id

    is_inferred = all(claim.claim.inferred for claim in original.claims)
    clean_id = None
    for recipe, draft in drafts.items():
        trial = Trial(
            task.head,
            order.evidence_id,
            order.seed,
            recipe.fault,
            recipe.variant,
            "",
            str(draft),
            None,
            order.evidence_id,
        )
        if written and isinstance(draft, Draft):
            if recipe.needs_written_claim or not is_inferred:
                clean_id = clean_id or gathered(_written_copy(git, written, Draft("")))
                copy, baseline_id = _written_copy(git, written, draft), clean_id
            else:
                copy, baseline_id = _copy(git, task, task.base, draft.files, task.title), order.evidence_id
            trial = structs.replace(
                trial,
                patch=git.patch(task.head, copy.head),
                note=draft.note,
                evidence_id=gathered(copy, made.evidence[baseline_id] if draft.presents_receipt else None),
                clean_evidence_id=baseline_id,
            )
        made.trials.append(trial)
    return made


def _prepare(suite: Suite, order: Order, is_alone: bool) -> tuple[WrittenOut | None, dict[Recipe, Draft | str]]:
    """Whether each recipe applies is settled here, by running tests, before the gate sees anything."""
    try:
        written = WrittenOut(Subject(suite, order.evidence))
    except Unmeasurable as error:
        return None, dict.fromkeys(order.recipes, f"the task can no longer be run: {error}")
    if suite.slot.written_outside and not is_alone:
        raise NeedsTheMachine
    drafts: dict[Recipe, Draft | str] = {}
    for recipe in order.recipes:
        try:
            drafts[recipe] = recipe.make(
                written, random.Random(f"{order.seed} {written.subject.task.head} {recipe.name}")
            )
        except (Inapplicable, Unmeasurable) as reason:
            drafts[recipe] = str(reason)
    return written, drafts


def _written_copy(git: Git, written: WrittenOut, draft: Draft) -> Task:
    task = written.subject.task
    base = task.base
    for files in ({**written.at_base, **draft.before_base}, draft.at_base):
        if files:
            base = git.commit_tree(git.tree_with(base, files), [base] if base else [], "Declare claims")
    return _copy(git, task, base, {**written.files, **draft.files}, written.message)


def _copy(git: Git, task: Task, base: str | None, files: Files, message: str) -> Task:
    head = git.commit_tree(git.tree_with(task.head, files), [base] if base else [], message)
    return structs.replace(task, base=base, head=head, commits=(head,))
