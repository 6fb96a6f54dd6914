"""Shadow evaluation: merged tasks through the gate."""

import signal
from dataclasses import dataclass, replace

from gatelab.evidence.gather import Request, evidence_key, gather
from gatelab.gate.judge import judge
from gatelab.git.tasks import Selection, resolve_range, select_tasks
from gatelab.model.errors import UsageError
from gatelab.model.evidence import Evidence
from gatelab.model.judgement import Attestation, Judgement
from gatelab.model.outcomes import Mode
from gatelab.model.policy import Policy
from gatelab.model.records import Label, LabelValue, StoredVerdict
from gatelab.runners.runner import Runner
from gatelab.store.store import Store
from gatelab.workflows.attestations import attestations_of
from gatelab.workflows.ground_truth import labels_from_history
from gatelab.workflows.jobs import Workforce
from gatelab.workflows.progress import Progress, silent
from gatelab.workflows.workspace import Workspace, job_count


@dataclass(frozen=True)
class Judged:
    evidence: Evidence
    judgement: Judgement


@dataclass(frozen=True)
class Replay:
    policy: Policy
    tasks: list[Judged]  # oldest first
    reused: int
    regressions: list[Label]  # of these tasks, from history
    is_partial: bool = False  # a signal ended it, and these are the tasks that were done


class ReplayInterrupted(KeyboardInterrupt):
    """It holds what was done, all of which is in the store."""

    def __init__(self, replay: Replay, exit_code: int) -> None:
        self.replay, self.exit_code = replay, exit_code


def replay(
    workspace: Workspace,
    selection: Selection,
    policy: Policy | None = None,
    python: str | None = None,
    jobs: int | None = None,
    fresh: bool = False,
    search_history: bool = True,
    cluster: str | None = None,
    progress: Progress = silent,
) -> Replay:
    if selection.last is not None and selection.last < 1:
        raise UsageError(f"--last must be at least 1, not {selection.last}.")
    repository, jobs, files = workspace.repository, job_count(jobs), workspace.current_files()
    policy, waivers, store = policy or files.policy(), files.waivers(), Store(workspace.store_path)
    tip = resolve_range(repository, selection.range)[1] if selection.range else repository.resolve("HEAD")
    project = replace(workspace.project(files.settings(), tip, python), is_fresh=fresh)
    layout = project.layout(tip)
    requests = [Request(task) for task in select_tasks(repository, workspace.git, layout, selection)]
    keys = {request: evidence_key(project, request) for request in requests}
    with store.reading():
        store.check_policy(policy)
        known = {} if fresh else store.reusable_evidence(keys.values())
        found = {label.commit: label for label in store.read(Label) if label.source == "history"}
        unsearched = store.unsearched()
        attestations, newest = store.read(Attestation), set(store.replayed_tasks())
    done: dict[Request, Judged] = {}

    committed = files.attestations()
    own = {request: attestations_of(workspace.git, request.task, committed) for request in requests}

    def settle(request: Request, evidence: Evidence) -> StoredVerdict:
        done[request] = Judged(evidence, judgement := judge(evidence, policy, [*own[request], *attestations], waivers))
        return StoredVerdict.of(judgement, evidence, Mode.SHADOW, blocked=False)

    # A live check of the same commits left evidence about a task with another time and title.
    reusable = {r: known[key] for r, key in keys.items() if key in known and known[key].task == r.task}
    verdicts = [settle(request, evidence) for request, evidence in reusable.items()]
    pending = [request for request in reversed(requests) if request not in reusable]
    if unrecorded := [verdict for verdict in verdicts if verdict not in newest]:
        store.add([policy, *unrecorded])
    workforce = Workforce(project, jobs, cluster, (tip,))
    progress("Replaying", 0, len(pending))
    exit_code = 0
    try:
        for request, evidence in workforce.run(_gather, pending):
            store.add(
                [policy, *waivers, *own[request], evidence, settle(request, evidence)], unsearched=request.task.head
            )
            progress("Replaying", len(done) - len(reusable), len(pending))
        new = {r.task.head for r in requests if r not in reusable or r.task.head in unsearched}
        if search_history and new:
            for label in labels_from_history(workforce, [done[r].evidence for r in requests], new, progress):
                if found.setdefault(label.commit, label) is label:
                    store.add([label])
            store.mark_searched(new)
    except (KeyboardInterrupt, SystemExit) as stop:
        exit_code = getattr(stop, "code", None) or 128 + signal.SIGINT
    tasks = [done[request] for request in requests if request in done]
    labels = (found.get(request.task.head) for request in requests)
    regressions = [label for label in labels if label and label.label is LabelValue.CRITICAL]
    result = Replay(policy, tasks, len(reusable), regressions, is_partial=bool(exit_code))
    if exit_code:
        raise ReplayInterrupted(result, exit_code)
    return result


def _gather(runner: Runner, request: Request, is_alone: bool) -> Evidence:
    return gather(runner, replace(request, is_alone=is_alone))
