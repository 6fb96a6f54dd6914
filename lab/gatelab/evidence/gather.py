"""The one path from a task to its evidence. Replay, injection and the live check all come through here."""

import traceback
from binascii import crc32
from dataclasses import dataclass

from msgspec import structs

from gatelab.claims.contract import contract_at
from gatelab.evidence.prover import prove
from gatelab.evidence.reading import Reading, read_task
from gatelab.git.change_digests import lines_digest
from gatelab.git.plumbing import GitError
from gatelab.model.claim import Approval, Risk
from gatelab.model.digest import digest
from gatelab.model.errors import Unmeasurable, UsageError
from gatelab.model.evidence import Bindings, ClaimEvidence, Evidence, Failure
from gatelab.model.outcomes import Obstacle
from gatelab.model.task import Task
from gatelab.runners.interface import NeedsTheMachine
from gatelab.runners.project import Project
from gatelab.runners.room import require_room
from gatelab.runners.runner import Runner
from gatelab.version import ENGINE_VERSION


@dataclass(frozen=True)
class Request:
    task: Task
    specs: tuple[str, ...] = ()  # owed whole
    approvals: tuple[Approval, ...] | None = None  # None reads those at base
    receipt: Evidence | None = None
    trusts_receipt: bool = True  # if it is fresh, it saves the run
    jobs: int = 1
    is_alone: bool = True  # no other task is running


def evidence_key(project: Project, request: Request) -> str:
    """Commit ids cover their trees, and so the tests and the declared environment."""
    task, own = request.task, project.interpreter
    environment = (own.executable, own.version, own.distributions) if own else None
    copied = {name: crc32(content) for name, content in project.generated_files.items()}
    asked = request.specs, request.approvals or ()
    return digest(ENGINE_VERSION, task.base, task.head, asked, project.config_digest, environment, copied)


def gather(runner: Runner, request: Request) -> Evidence:
    """A task that can't be measured gives evidence that says why."""
    project, task = runner.project, request.task
    evidence = Evidence(evidence_key(project, request), task, Bindings(task.base, "", "", "", project.config_digest))
    try:
        tree = project.git.tree_of(task.head)
        evidence = structs.replace(evidence, bindings=structs.replace(evidence.bindings, head_tree=tree))
        evidence = structs.replace(evidence, change_digest=lines_digest(project.git, task.base, task.head))
        reading = read_task(project, task, request.specs, request.approvals)
        evidence = _as_read(evidence, project, reading)
        if request.receipt:
            evidence = structs.replace(evidence, presented=request.receipt.bindings)
            if without_a_run := _from_receipt(project, evidence, reading, request.receipt, request.trusts_receipt):
                return without_a_run
        return _as_measured(evidence, runner, reading, request) if reading.needs_a_run else evidence
    except NeedsTheMachine:
        raise
    except Unmeasurable as error:
        failure = Failure(error.obstacle, str(error), error.log)
    except GitError as error:
        failure = Failure(Obstacle.HISTORY, str(error))
    except Exception as error:  # one task's surprise must not cost the others
        reason = f"gatelab failed: {type(error).__name__}: {error}"[:300]
        failure = Failure(Obstacle.INTERNAL, reason, traceback.format_exc())
    try:
        require_room(project.scratch, f"{failure.reason} {failure.log}")
    except Unmeasurable as error:
        failure = Failure(error.obstacle, str(error), failure.log)
    return structs.replace(evidence, failure=failure, touches_high_risk=_may_be_high_risk(project, task))


def gather_alone(project: Project, request: Request) -> Evidence:
    with Runner(project) as runner:
        return gather(runner, request)


def _from_receipt(
    project: Project, evidence: Evidence, reading: Reading, receipt: Evidence, is_trusted: bool
) -> Evidence | None:
    if not receipt.bindings.differences(evidence.bindings):
        if not is_trusted or receipt.failure or (reading.needs_a_run and receipt.run is None):
            return None
        # What can be read is read again, and all the rest is the receipt's.
        own = structs.replace(receipt, key="", task=evidence.task, presented=receipt.bindings)
        own = _as_read(structs.replace(own, change_digest=evidence.change_digest), project, reading)
        return structs.replace(own, open_questions=(*dict.fromkeys(own.open_questions + receipt.open_questions),))
    claims = tuple(ClaimEvidence(owed.claim, owed.why) for owed in reading.all_owed)
    if reading.guards_high_risk and all(each.claim.risk is not Risk.HIGH for each in claims):
        return None  # only a run can tell whether the task is high-risk
    return structs.replace(evidence, key="", claims=claims)


def _as_read(evidence: Evidence, project: Project, reading: Reading) -> Evidence:
    task, obligations = reading.task, reading.obligations
    uncommitted = project.git.changes(task.uncommitted_on, task.head) if task.uncommitted_on else []
    bindings = structs.replace(
        evidence.bindings,
        patch_digest=digest(uncommitted) if uncommitted else "",
        contract_digest=obligations.contract.digest,
        test_blobs=reading.test_blobs(),
        claims=tuple(obligation.claim.identity for obligation in obligations.owed),
    )
    return structs.replace(
        evidence,
        bindings=bindings,
        hunks=tuple(reading.diff.hunk_of.values()),
        outstanding=tuple(obligations.outstanding),
        contract_changes=tuple(obligations.contract_changes),
        open_questions=tuple(obligations.questions),
        tracing=obligations.tracing,
        unresolved=tuple(reading.analysis.unresolved()) if reading.needs_a_run else (),
        has_high_risk_claims=_may_be_high_risk(project, task),
    )


def _as_measured(evidence: Evidence, runner: Runner, reading: Reading, request: Request) -> Evidence:
    proved = prove(runner, reading, evidence, request.jobs, request.is_alone)
    results = [(test.id, test.result) for claim in proved.claims for test in claim.tests]
    return structs.replace(proved, bindings=structs.replace(proved.bindings, result_digest=digest(proved.run, results)))


def _may_be_high_risk(project: Project, task: Task) -> bool:
    """With no run to say what the tests reach, any high-risk claim might be touched."""
    for commit in (task.base, task.head):
        try:
            layout = project.layout(commit)
            if any(claim.risk is Risk.HIGH for claim in contract_at(project.git, commit, layout).active.values()):
                return True
        except (UsageError, GitError):
            return True
    return False
