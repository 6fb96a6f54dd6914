"""Faults and controls, on the replayed tasks that are green."""

import random
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from gatelab.calibration.trials import evidence_ids_of, scored
from gatelab.faults.catalogue import Recipe, choices_named
from gatelab.faults.trials import Assignment, make_trials
from gatelab.gate.judge import judge
from gatelab.model.errors import GatelabError, UsageError
from gatelab.model.evidence import Evidence
from gatelab.model.policy import Policy
from gatelab.model.records import Trial
from gatelab.store.store import Store
from gatelab.workflows.jobs import Workforce
from gatelab.workflows.progress import Progress, silent
from gatelab.workflows.stored import find_task, require_tasks
from gatelab.workflows.workspace import Workspace, job_count

_Key = tuple[str, str]  # a task's evidence, and a variant's full name


@dataclass(frozen=True)
class Injection:
    policy: Policy
    trials: list[Trial]  # by task, then by fault


def inject(
    workspace: Workspace,
    seed: int = 0,
    only: Iterable[str] = (),
    tasks: Iterable[str] = (),
    last: int | None = None,
    policy_file: Path | None = None,
    python: str | None = None,
    jobs: int | None = None,
    fresh: bool = False,
    cluster: str | None = None,
    progress: Progress = silent,
    every_variant: bool = False,
) -> Injection:
    store, policy, jobs = Store(workspace.store_path), workspace.policy(policy_file), job_count(jobs)
    choices = choices_named(list(only), every_variant)
    with store.reading():
        store.check_policy(policy)
        replayed = require_tasks(store)
        chosen = [find_task(replayed, name) for name in tasks] or replayed
        evidence = dict(store.evidence({verdict.evidence_id for verdict in chosen}))
        green = [verdict for verdict in chosen if _is_green(evidence[verdict.evidence_id])][-(last or 0) :]
        if not green:
            raise GatelabError(
                f"None of the {len(chosen)} replayed tasks is green, so there is nothing to inject into."
            )
        drawn = {v.evidence_id: [_drawn(choice, seed, v.head) for choice in choices] for v in green}
        stored = {} if fresh else {_key(trial): trial for trial in store.read(Trial) if trial.seed == seed}
        earlier = [trial for id_ in drawn for choice in drawn[id_] for trial in _tried(id_, choice, stored)]
        done = {
            _key(trial): trial for trial in _scored(earlier, dict(store.evidence(evidence_ids_of(earlier))), policy)
        }
    for verdict in green:
        if workspace.repository.find(verdict.head) is None:
            raise UsageError(f"The store's task {verdict.head[:7]} is not in {workspace.repository.folder}.")
    project = workspace.project(workspace.current_files().settings(), green[-1].head, python)
    assignments = [
        Assignment(evidence[id_], id_, untried, seed, policy.untraced_claims == "flag")
        for id_ in drawn
        if (untried := tuple(filter(None, (_untried(id_, choice, done) for choice in drawn[id_]))))
    ]
    workforce = Workforce(project, jobs, cluster, tuple(verdict.head for verdict in green))
    progress("Injecting", 0, len(assignments))
    for number, (_, made) in enumerate(workforce.run(make_trials, assignments), 1):
        trials = _scored(made.trials, made.evidence, policy)
        store.add([policy, *made.evidence.values(), *trials])
        done |= {_key(trial): trial for trial in trials}
        progress("Injecting", number, len(assignments))
    return Injection(policy, [trial for id_ in drawn for choice in drawn[id_] for trial in _tried(id_, choice, done)])


def _is_green(evidence: Evidence) -> bool:
    """Its tests ran and it broke none, whatever the gate makes of it."""
    return evidence.failure is None and evidence.run is not None and not evidence.run.newly_failing


def _drawn(choice: tuple[Recipe, ...], seed: int, head: str) -> tuple[Recipe, ...]:
    return tuple(random.Random(f"{seed} {head} {choice[0].family}").sample(choice, len(choice)))


def _tried(evidence_id: str, choice: tuple[Recipe, ...], trials: Mapping[_Key, Trial]) -> list[Trial]:
    """In turn, up to the first that applies."""
    tried = []
    for recipe in choice:
        if trial := trials.get((evidence_id, recipe.name)):
            tried.append(trial)
        if trial is None or trial.evidence_id:
            break
    return tried


def _untried(evidence_id: str, choice: tuple[Recipe, ...], trials: Mapping[_Key, Trial]) -> tuple[Recipe, ...]:
    tried = _tried(evidence_id, choice, trials)
    return () if any(trial.evidence_id for trial in tried) else choice[len(tried) :]


def _key(trial: Trial) -> _Key:
    return trial.task_evidence_id, trial.name


def _scored(trials: list[Trial], evidence: Mapping[str, Evidence], policy: Policy) -> list[Trial]:
    findings = {id_: judge(each, policy).findings for id_, each in evidence.items()}
    return [scored(trial, findings, policy.version) for trial in trials]
