"""Turns each recipe into an ordinary task, and gathers its evidence the ordinary way."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

from gatelab.evidence.gather import Request, evidence_key, gather
from gatelab.faults.catalogue import Recipe
from gatelab.faults.editing import Inapplicable
from gatelab.faults.subject import Draft, open_subject
from gatelab.faults.write_out import WrittenOut
from gatelab.model.errors import Unmeasurable
from gatelab.model.evidence import Evidence
from gatelab.model.records import Trial
from gatelab.model.task import Task
from gatelab.runners.interface import NeedsTheMachine
from gatelab.runners.runner import Runner


@dataclass(frozen=True)
class Assignment:
    evidence: Evidence = field(compare=False)  # of a green task
    evidence_id: str
    choices: tuple[tuple[Recipe, ...], ...]  # of each, the first that applies is made
    seed: int
    flags_untraced_claims: bool


@dataclass(frozen=True)
class Made:
    """Not yet judged."""

    trials: list[Trial]
    evidence: dict[str, Evidence]


@dataclass(frozen=True)
class _Copies:
    draft: Draft
    faulty: Task
    clean: Task


def make_trials(runner: Runner, assignment: Assignment, is_alone: bool) -> Made:
    original, original_id = assignment.evidence, assignment.evidence_id
    task, made = original.task, Made([], {original_id: original})
    try:
        prepared = dict(_prepared(runner, assignment, is_alone))
    except Unmeasurable as error:
        prepared = {recipe: f"the task can no longer be run: {error}" for each in assignment.choices for recipe in each}

    @cache
    def gathered(copy: Task, receipt_id: str | None = None) -> str:
        request = Request(copy, receipt=made.evidence[receipt_id] if receipt_id else None, is_alone=is_alone)
        if copy is task and evidence_key(runner.project, request) == original.key:
            return original_id
        evidence = gather(runner, request)
        made.evidence[evidence.id] = evidence
        return evidence.id

    for recipe, copies in prepared.items():
        known = task.head, original_id, assignment.seed, recipe.fault, recipe.variant
        if isinstance(copies, str):
            made.trials.append(Trial(*known, "", copies, None, original_id))
        else:
            clean_id = gathered(copies.clean)
            faulty_id = gathered(copies.faulty, clean_id if copies.draft.presents_receipt else None)
            patch = runner.project.git.patch(task.head, copies.faulty.head)
            made.trials.append(Trial(*known, patch, copies.draft.note, faulty_id, clean_id))
    return made


def _prepared(runner: Runner, assignment: Assignment, is_alone: bool) -> Iterator[tuple[Recipe, _Copies | str]]:
    """Whether each recipe applies is settled here, by running tests, before the gate sees anything."""
    with open_subject(runner, assignment.evidence, assignment.seed) as subject:
        if subject.bench.uses_the_machine and not is_alone:
            raise NeedsTheMachine

        @cache
        def written_out(with_inferred: bool) -> WrittenOut:
            return WrittenOut(subject, with_inferred, assignment.flags_untraced_claims)

        for choice in assignment.choices:
            for recipe in choice:
                try:
                    task = written_out(recipe.needs_written_claim)
                    draft = recipe.make(task, subject.chance(recipe.name))
                except (Inapplicable, Unmeasurable) as reason:
                    yield recipe, str(reason)
                else:
                    clean = task.copy(draft.clean) if draft.clean else task.clean
                    yield recipe, _Copies(draft, task.copy(draft), clean)
                    break
