"""The live gate, on the working tree."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from msgspec import structs

from gatelab.claims.contract import contract_at
from gatelab.evidence.gather import Request, evidence_key, gather_alone
from gatelab.gate.enforcement import awaits_reviewer, held_for_review, is_blocked
from gatelab.gate.judge import judge
from gatelab.git.commits import read_commits
from gatelab.inputs.project_files import ProjectFiles
from gatelab.model.errors import UsageError
from gatelab.model.evidence import Evidence
from gatelab.model.judgement import REVIEW, Attestation, Judgement
from gatelab.model.outcomes import Mode
from gatelab.model.policy import Policy
from gatelab.model.records import StoredVerdict
from gatelab.model.rule_files import ATTESTATIONS_FILE, RULE_FILES
from gatelab.model.task import Task
from gatelab.runners.project import Project
from gatelab.store.store import Store
from gatelab.workflows.attestations import attestations_of
from gatelab.workflows.progress import Progress, silent
from gatelab.workflows.receipts import read_receipt
from gatelab.workflows.workspace import Workspace, job_count


@dataclass(frozen=True)
class Check:
    policy: Policy
    evidence: Evidence
    judgement: Judgement
    is_blocked: bool
    attestations: Sequence[Attestation]
    ignored_files: list[str]  # rule files that the change edits, and that were read from base instead

    @property
    def how_to_clear(self) -> str:
        """What a reviewer does about a change that waits for one."""
        if not (self.is_blocked and awaits_reviewer(self.judgement)):
            return ""
        task = self.judgement.task
        command = f'gatelab attest review --commit {"COMMIT" if task.uncommitted_on else task.head} --observation "..."'
        return f"To clear the review, a reviewer runs `{command}` on the base branch, and merges {ATTESTATIONS_FILE}."


def check(
    workspace: Workspace,
    base: str | None = None,
    specs: Sequence[str] = (),
    receipt: Path | None = None,
    outputs: Iterable[Path] = (),
    python: str | None = None,
    jobs: int | None = None,
    fresh: bool = False,
    progress: Progress = silent,
    head: str | None = None,
) -> Check:
    """`outputs` are files that the caller will write, which are no part of the change.

    `head` is a snapshot to judge in place of the working tree's.
    """
    repository, store = workspace.repository, Store(workspace.store_path)
    presented = read_receipt(receipt) if receipt else None
    repository.resolve("HEAD")
    base = workspace.trunk(base)
    rules = workspace.files_at(trunk := repository.resolve(base))
    policy, waivers, approvals = rules.policy(), rules.waivers(), rules.approvals()
    head = head or workspace.snapshot([*outputs, *filter(None, [receipt])])
    task = _task(workspace, workspace.merge_base(base, head), head)
    project = replace(workspace.project(rules.settings(), head, python), is_fresh=fresh)
    _require_specs(project, head, specs)
    committed = attestations_of(workspace.git, task, rules.attestations())
    with store.reading():
        store.check_policy(policy)
        attestations = [*dict.fromkeys([*committed, *store.read(Attestation)])]
        # Receipts can be forged, so one stops a merge only by being stale.
        is_trusted = presented is not None and (policy.mode is not Mode.BLOCK or store.holds_run(presented.id))
        request = Request(task, tuple(sorted(specs)), approvals, presented, is_trusted, job_count(jobs))
        key = evidence_key(project, request)
        known = None if fresh or presented else store.reusable_evidence([key]).get(key)
    if known:
        evidence = structs.replace(known, task=task, presented=None)
    else:
        progress("Checking", 0, 0)
        evidence = gather_alone(project, request)
    judgement = judge(evidence, policy, attestations, waivers)
    at_base, at_trunk, at_head = map(workspace.git.files, (task.base, trunk, head))
    names = (repository.prefix + name for name in RULE_FILES)
    ignored = [name for name in names if at_head.get(name) not in (at_base.get(name), at_trunk.get(name))]
    if ignored and (flaw := _flaw_in(workspace.files_at(head), workspace.files_at(task.base))):
        judgement = held_for_review(judgement, f"Once merged, this would break later checks. {flaw}")
    if awaits_reviewer(judgement):  # only the base clears a review: the change's author can write to the store
        reviewer = next((each.by for each in committed if each.subject == REVIEW), None)
        judgement = structs.replace(judgement, cleared_by=reviewer)
    blocked = is_blocked(judgement, policy)
    records = [policy, *waivers, *approvals, *committed, evidence]
    if task.base != head:  # or a check of nothing would pass for the live verdict of the commit that it stands on
        records.append(StoredVerdict.of(judgement, evidence, policy.mode, blocked))
    store.add(records)
    return Check(policy, evidence, judgement, blocked, attestations, ignored)


def _flaw_in(edited: ProjectFiles, before: ProjectFiles) -> str:
    try:
        for read in (edited.settings, edited.waivers, edited.approvals, edited.attestations):
            read()
        new = edited.policy()
    except UsageError as error:
        return str(error)
    with suppress(UsageError):  # the change may be the repair
        if new.version == before.policy().version and new.digest != before.policy().digest:
            return f"The policy's settings change, and its version stays {new.version!r}; give it a new one."
    return ""


def _task(workspace: Workspace, base: str, head: str) -> Task:
    committed = workspace.repository.resolve("HEAD")
    commits = read_commits(workspace.git, "--topo-order", "--reverse", committed, f"^{base}")
    return Task(
        base=base,
        head=head,
        commits=tuple(commit.id for commit in commits),
        title=commits[0].title if commits else "No change" if head == base else "Uncommitted changes",
        author=commits[0].author if commits else workspace.repository.user_name(),
        merged_at=datetime.now(UTC),
        is_live=True,
        uncommitted_on=committed if head != committed else None,
    )


def _require_specs(project: Project, head: str, specs: Sequence[str]) -> None:
    if not specs:
        return
    layout = project.layout(head)
    known = contract_at(project.git, head, layout).specs
    for spec in set(specs) - known:
        hint = f"; there are {', '.join(sorted(known))}" if known else ""
        raise UsageError(f"--spec: no spec {spec!r} is declared{hint}.")
