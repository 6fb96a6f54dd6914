"""Reports and comparisons, from the store alone. No test is run."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import msgspec

from gatelab.calibration import comparison, tuning
from gatelab.calibration.evaluation import Evaluation, evaluate
from gatelab.calibration.history import History
from gatelab.calibration.summary import Summary, summarise
from gatelab.git.commits import first_parent_line
from gatelab.git.tasks import task_of
from gatelab.inputs.documents import convert
from gatelab.inputs.project_files import read_policy
from gatelab.model.errors import UsageError
from gatelab.model.evidence import Evidence
from gatelab.model.judgement import Attestation, Waiver
from gatelab.model.policy import Policy
from gatelab.model.records import Label, RolloutStep, Sample, StoredVerdict, Trial
from gatelab.model.task import Task
from gatelab.store.store import Store
from gatelab.workflows.stored import require_tasks
from gatelab.workflows.workspace import Workspace

SHIPPED_POLICIES = Path(__file__).parents[1] / "policies"
_READ_AT_ONCE = 2000


@dataclass(frozen=True)
class Report:
    evaluation: Evaluation
    summary: Summary


def report(workspace: Workspace, policy: Policy, now: datetime | None = None) -> Report:
    evaluation = evaluation_of(workspace, policy)
    unreplayed = _unreplayed(workspace, evaluation.history)
    return Report(evaluation, summarise(evaluation, unreplayed, now or datetime.now(UTC)))


def tune(workspace: Workspace, policy: Policy) -> tuning.Tuning:
    load = partial(_evidence, Store(workspace.store_path))
    return tuning.tune(evaluation_of(workspace, policy), load, workspace.policy(None))


def compare(workspaces: Mapping[str, Workspace], first: Policy, second: Policy) -> comparison.Comparison:
    if first.version == second.version and first.digest != second.digest:
        raise UsageError(
            f"Both policies have the version {first.version!r} and their settings differ; give each its own."
        )
    return comparison.compare_several({name: _evaluations(each, [first, second]) for name, each in workspaces.items()})


def sweep(
    workspaces: Sequence[Workspace], policy: Policy, setting: str, values: Sequence[float]
) -> list[comparison.SweepPoint]:
    def variant(value: float) -> Policy:
        document = {**msgspec.to_builtins(policy), setting: value, "version": f"{policy.version} {setting}={value}"}
        return convert("--sweep", document, Policy, lambda _: 1)

    variants = [variant(value) for value in values]
    return comparison.sweep(values, [_evaluations(workspace, variants) for workspace in workspaces])


def evaluation_of(workspace: Workspace, policy: Policy | None = None) -> Evaluation:
    """With no policy given, under the project's."""
    return _evaluations(workspace, [policy or workspace.policy(None)])[0]


def _evaluations(workspace: Workspace, policies: Sequence[Policy]) -> list[Evaluation]:
    store = Store(workspace.store_path)
    with store.reading():
        for policy in policies:
            store.check_policy(policy)
        history = load_history(workspace, store)
    return evaluate(history, _evidence(store, history.evidence_ids), policies)


def load_history(workspace: Workspace, store: Store) -> History:
    with store.reading():
        return History(
            tasks=require_tasks(store),
            live=store.read(StoredVerdict, view="live_verdicts"),
            all_trials=store.read(Trial),
            labels=store.read(Label),
            samples=store.read(Sample),
            attestations=store.read(Attestation),
            waivers=[*dict.fromkeys([*store.read(Waiver), *workspace.current_files().waivers()])],
            steps=store.read(RolloutStep),
        )


def policy_named(workspace: Workspace, name: str | Path | Policy | None) -> Policy:
    """A file, a version in the store, or a shipped policy. None is the project's."""
    if isinstance(name, Policy):
        return name
    if name is None or Path(name).exists():
        return workspace.policy(Path(name) if name else None)
    shipped = {path.stem: read_policy(path) for path in sorted(SHIPPED_POLICIES.glob("*.toml"))}
    own = workspace.policy(None)
    known = {**shipped, own.version: own, **Store(workspace.store_path).policies()}
    if str(name) not in known:
        raise UsageError(f"{name} is neither a file nor a known policy version ({', '.join(known)}).")
    return own if known[str(name)].digest == own.digest else known[str(name)]


def is_file_of(path: Path, policy: Policy) -> bool:
    """Refuses a file that holds something other than a policy, since the caller is about to replace it."""
    if not path.is_file() or not path.stat().st_size:
        return False
    try:
        return read_policy(path) == policy
    except UsageError as error:
        raise UsageError(f"{path} exists and is not a policy, so it was left alone; name another file.") from error


def _evidence(store: Store, ids: Collection[str]) -> Iterator[tuple[str, Evidence]]:
    """DuckDB keeps what it has read until the store is closed, so a large store is read in parts."""
    ordered = sorted(ids)
    for start in range(0, len(ordered), _READ_AT_ONCE):
        yield from store.evidence(ordered[start : start + _READ_AT_ONCE])


def _unreplayed(workspace: Workspace, history: History) -> list[Task]:
    """Merged since the first live verdict, and not in the store: nothing is known of these."""
    tip = workspace.repository.find("HEAD") if history.live else None
    if tip is None:
        return []
    since = min(verdict.merged_at for verdict in history.live)
    known = history.task_of
    commits = (c for c in first_parent_line(workspace.git, tip, None) if c.committed_at >= since and c.id not in known)
    return [task_of(workspace.git, [commit]) for commit in commits]
