"""The rows that the store keeps, besides evidence and policies."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct, structs

from gatelab.model.evidence import Evidence
from gatelab.model.judgement import Finding, Judgement
from gatelab.model.outcomes import Code, Mode, Verdict
from gatelab.model.promotion import Source
from gatelab.model.task import Task


class StoredVerdict(Struct, frozen=True):
    evidence_id: str
    is_live: bool
    mode: Mode
    policy_version: str
    policy_digest: str
    base: str | None
    head: str
    head_tree: str
    change_digest: str  # the same after a rebase or squash, so that a live verdict finds its merged task
    uncommitted_on: str | None
    commits: tuple[str, ...]
    title: str
    author: str
    merged_at: datetime
    verdict: Verdict
    reason: str
    high_risk: bool
    blocked: bool
    findings: tuple[Finding, ...]

    @classmethod
    def of(cls, judgement: Judgement, evidence: Evidence, mode: Mode, blocked: bool) -> "StoredVerdict":
        return cls(
            evidence_id=evidence.id,
            head_tree=evidence.bindings.head_tree,
            change_digest=evidence.change_digest or evidence.id,  # without one, it matches no other
            mode=mode,
            blocked=blocked,
            policy_version=judgement.policy_version,
            policy_digest=judgement.policy_digest,
            verdict=judgement.verdict,
            reason=judgement.reason,
            high_risk=judgement.high_risk,
            findings=judgement.findings,
            **structs.asdict(judgement.task),
        )

    @property
    def task(self) -> Task:
        return Task(**{name: getattr(self, name) for name in Task.__struct_fields__})


class Fault(StrEnum):
    DROP_LINK = "drop-link"
    OLD_TREE = "old-tree"
    STRIP_ASSERTION = "strip-assertion"
    UNCLAIMED_BRANCH = "unclaimed-branch"
    OLD_REVISION = "old-revision"
    PASS_ON_WRONG = "pass-on-wrong"
    # These owe nothing to the gate's rules:
    SILENCED_REGRESSION = "silenced-regression"
    TRAVELLING_MUTANT = "travelling-mutant"
    UNDONE_FIX = "undone-fix"

    @property
    def code(self) -> Code | None:
        """What it must be reported as; None if any code catches it."""
        return _CODE_OF_FAULT.get(self)

    @property
    def is_bookkeeping(self) -> bool:
        """Caught by comparing records, with no judgement of what the code does."""
        return self in (Fault.DROP_LINK, Fault.OLD_TREE, Fault.OLD_REVISION)

    @property
    def is_required(self) -> bool:
        """Readiness to block needs trials of it."""
        return self in _CODE_OF_FAULT


_CODE_OF_FAULT = {
    Fault.DROP_LINK: Code.UNCOVERED_CLAIM,
    Fault.OLD_TREE: Code.STALE_RESULT,
    Fault.STRIP_ASSERTION: Code.WEAK_ORACLE,
    Fault.UNCLAIMED_BRANCH: Code.UNJUSTIFIED_DIFF,
    Fault.OLD_REVISION: Code.REVISION_MISMATCH,
    Fault.PASS_ON_WRONG: Code.NON_DISCRIMINATING_TEST,
}


class TrialOutcome(StrEnum):
    CAUGHT = "caught"
    MISNAMED = "misnamed"
    MISSED = "missed"
    INAPPLICABLE = "inapplicable"


class Trial(Struct, frozen=True):
    """A fault, or a harmless control, made in a copy of a task."""

    head: str
    task_evidence_id: str
    seed: int
    fault: Fault | None  # None for a control
    variant: str
    patch: str
    note: str  # what was done, or why it does not apply
    evidence_id: str | None  # None if it does not apply
    clean_evidence_id: str  # of the same copy without the fault
    policy_version: str = ""
    outcome: TrialOutcome | None = None  # None for a control that applies
    reported: tuple[Code, ...] = ()  # for a control, only those that it adds

    @property
    def name(self) -> str:
        return f"{self.fault or 'control'}/{self.variant}"

    @property
    def is_a_mistake(self) -> bool:
        """Of the gate's."""
        return self.outcome in (TrialOutcome.MISSED, TrialOutcome.MISNAMED) if self.fault else bool(self.reported)

    @property
    def command(self) -> str:
        return f"gatelab inject --task {self.head[:12]} --only {self.name} --seed {self.seed} --fresh"


class LabelValue(StrEnum):
    # A task's, from best to worst:
    GOOD = "good"
    UNSURE = "unsure"
    BAD = "bad"
    CRITICAL = "critical"
    # A finding's:
    RIGHT = "right"
    WRONG = "wrong"

    @property
    def is_for_findings(self) -> bool:
        return self in (LabelValue.RIGHT, LabelValue.WRONG)


class Label(Struct, frozen=True):
    commit: str
    finding: str | None
    label: LabelValue
    by: str
    source: Source
    reason: str
    at: datetime


class Sample(Struct, frozen=True):
    """A random draw of tasks to label, recorded before the labelling."""

    seed: int
    size: int
    heads: tuple[str, ...]
    population: tuple[str, ...]
    at: datetime


class RolloutStep(Struct, frozen=True):
    action: str  # promote or rollback
    from_mode: Mode
    to_mode: Mode
    policy_version: str
    policy_digest: str
    by: str
    at: datetime
    report: dict[str, object]  # that the step rested on
