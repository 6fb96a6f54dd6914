"""Replays a scenario, and compares what the gate says with what the scenario expects."""

import sys
from collections.abc import Iterator
from pathlib import Path

from gatelab.git.tasks import Selection
from gatelab.model.judgement import Judgement
from gatelab.model.records import TrialOutcome
from gatelab.model.validation import Validator, worst
from gatelab.scenarios.scenario import ExpectedValidation, Scenario, ScenarioTask, build, check_out, read_scenario
from gatelab.workflows.inject import inject
from gatelab.workflows.replay import replay
from gatelab.workflows.scratch import scratch_folder
from gatelab.workflows.validate import validate
from gatelab.workflows.validate_loom import LoomOptions
from gatelab.workflows.workspace import Workspace, open_workspace


def run_scenario(path: Path, python: str | None = None, jobs: int | None = None) -> list[str]:
    """Returns each expectation that was not met."""
    scenario, python = read_scenario(path), python or sys.executable
    with scratch_folder() as folder:
        heads = build(scenario, folder / "repository", str(path))
        with open_workspace(folder / "repository") as workspace:
            is_replayed = any(
                task.verdict or task.reason or task.inject or not task.validate for task in scenario.tasks
            )
            surprises = _replay_surprises(workspace, scenario, heads, python, jobs) if is_replayed else []
            for task, head in zip(scenario.tasks, heads[1:], strict=True):
                if task.validate:
                    check_out(folder / "repository", head)
                    surprises += [
                        f"{task.title}: {each}" for each in _ledger_surprises(workspace, task.validate, python)
                    ]
            return surprises


def _replay_surprises(
    workspace: Workspace, scenario: Scenario, heads: list[str], python: str, jobs: int | None
) -> list[str]:
    replayed = replay(workspace, Selection(range=f"{heads[0]}..HEAD"), python=python, jobs=jobs).tasks
    judgements = {commit: each.judgement for each in replayed for commit in each.judgement.task.commits}
    return [
        f"{task.title}: {problem}"
        for task, head in zip(scenario.tasks, heads[1:], strict=True)
        for problem in _surprises(task, judgements[head]) or _trial_surprises(workspace, task, head, python)
    ]


def _ledger_surprises(workspace: Workspace, expected: ExpectedValidation, python: str) -> Iterator[str]:
    runs_tests = bool(expected.gatelab) or any(each.name == "cited-tests" for each in expected.validators)
    ledgers = validate(workspace, None, LoomOptions(runs_tests, python))
    validators = [each for ledger in ledgers for each in ledger.validators]
    looms = [ledger.verdicts["loom"] for ledger in ledgers if ledger.verdicts]
    for whose, wanted, got in (
        ("Loom's", expected.loom, worst(looms) if looms else "none"),
        ("gatelab's", expected.gatelab, worst([ledger.standing for ledger in ledgers])),
    ):
        if wanted not in (None, got):
            yield f"expected {whose} verdict to be {wanted}, got {got}: {_said(validators)}"
    for each in expected.validators:
        named = [validator for validator in validators if each.name in (validator.name, validator.label)]
        standing = worst([validator.standing for validator in named]) if named else "no such validator"
        if standing != each.standing or each.says not in _said(named):
            yield f"expected {each.name} {each.standing} {each.says}".strip() + f", got {standing}: {_said(named)}"


def _said(validators: list[Validator]) -> str:
    return "; ".join(dict.fromkeys(problem.message for each in validators for problem in each.problems))


def _surprises(task: ScenarioTask, judgement: Judgement) -> list[str]:
    expected = task.verdict or judgement.verdict
    has_findings = task.verdict is None or set(task.findings) == set(judgement.codes)
    if expected is judgement.verdict and has_findings and task.reason in judgement.reason:
        return []
    wanted = " ".join([expected, *task.findings, task.reason]).strip()
    return [f"expected {wanted}, got {' '.join([judgement.verdict, *judgement.codes])}: {judgement.reason}"]


def _trial_surprises(workspace: Workspace, task: ScenarioTask, head: str, python: str) -> list[str]:
    if not task.inject:
        return []
    trials = inject(workspace, only=task.inject, tasks=[head], python=python, jobs=1, every_variant=True).trials
    applied = [trial for trial in trials if trial.outcome is not TrialOutcome.INAPPLICABLE]
    names = {name for trial in applied for name in (trial.name, trial.name.partition("/")[0])}
    notes = {trial.name: f": {trial.note}" for trial in trials}
    problems = [f"{name} does not apply{notes.get(name, '')}" for name in task.inject if name not in names]
    return problems + [
        f"{trial.name} gave {' '.join(trial.reported) or 'no finding'}" for trial in applied if trial.is_a_mistake
    ]
