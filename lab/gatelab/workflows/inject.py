"""Faults and controls, on the replayed tasks that pass."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from gatelab.calibration.trials import scored
from gatelab.faults.catalogue import recipes_named
from gatelab.faults.trials import Order, make_trials
from gatelab.gate.judge import judge
from gatelab.model.errors import GatelabError, UsageError
from gatelab.model.evidence import Evidence
from gatelab.model.outcomes import Verdict
from gatelab.model.policy import Policy
from gatelab.model.records import Trial
from gatelab.store.store import Store
from gatelab.workflows.jobs import Workforce
from gatelab.workflows.progress import Progress, silent
from gatelab.workflows.stored import find_task, require_tasks
from gatelab.workflows.workspace import Workspace, job_count


@dataclass(frozen=True)
class Injection:
    policy: Policy
    trials: list[Trial]  # by task, then in the catalogue's order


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
) -> Injection:
    store, policy, jobs = Store(workspace.store_path), workspace.policy(policy_file), job_count(jobs)
    recipes = recipes_named(list(only))
    with store.reading():
        store.check_policy(policy)
        replayed = require_tasks(store)
        chosen = [find_task(replayed, name) for name in tasks] or replayed
        evidence = dict(store.evidence({verdict.evidence_id for verdict in chosen}))
        passed = [v for v in chosen if judge(evidence[v.evidence_id], policy).verdict is Verdict.PASS][-(last or 0) :]
        if not passed:
            raise GatelabError(f"None of the {len(chosen)} replayed tasks passes, so there is nothing to inject into.")
        by_command = [v for v in passed if (run := evidence[v.evidence_id].run) and not run.python]
        if not (passed := [verdict for verdict in passed if verdict not in by_command]):
            raise GatelabError(
                "`inject` makes its faults in Python code and pytest tests, so it does not apply here: "
                "every task that passes was measured by a test command."
            )
        wanted = [(verdict.evidence_id, recipe.fault, recipe.variant) for verdict in passed for recipe in recipes]
        stored = {} if fresh else {_key(trial): trial for trial in store.read(Trial) if trial.seed == seed}
        earlier = [stored[key] for key in wanted if key in stored]
        ids = {id_ for trial in earlier for id_ in (trial.evidence_id, trial.clean_evidence_id) if id_}
        done = {_key(trial): trial for trial in _scored(earlier, dict(store.evidence(ids)), policy)}
    for verdict in passed:
        if workspace.repository.find(verdict.head) is None:
            raise UsageError(f"The store's task {verdict.head[:7]} is not in {workspace.repository.folder}.")
    project = workspace.project(workspace.current_files().settings(), passed[-1].head, python)
    orders = [
        Order(evidence[verdict.evidence_id], verdict.evidence_id, missing, seed)
        for verdict in passed
        if (missing := tuple(r for r in recipes if (verdict.evidence_id, r.fault, r.variant) not in done))
    ]
    workforce = Workforce(project, jobs, cluster, tuple(verdict.head for verdict in passed))
    progress("Injecting", 0, len(orders))
    for number, (_, made) in enumerate(workforce.run(make_trials, orders), 1):
        trials = _scored(made.trials, made.evidence, policy)
        store.add([policy, *made.evidence.values(), *trials])
        done |= {_key(trial): trial for trial in trials}
        progress("Injecting", number, len(orders))
    return Injection(policy, [done[key] for key in wanted])


def _key(trial: Trial) -> tuple[str, object, str]:
    return trial.task_evidence_id, trial.fault, trial.variant


def _scored(trials: list[Trial], evidence: Mapping[str, Evidence], policy: Policy) -> list[Trial]:
    codes = {id_: judge(each, policy).codes for id_, each in evidence.items()}
    return [scored(trial, codes, policy.version) for trial in trials]
