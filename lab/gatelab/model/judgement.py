"""What the gate decided about one task, and the human records that it may draw on."""

from datetime import datetime

from msgspec import Struct

from gatelab.model.change import Hunk
from gatelab.model.claim import INFERRED, Claim
from gatelab.model.outcomes import Code, Obstacle, Verdict
from gatelab.model.task import Task

REVIEW = "review"  # the subject of an attestation that answers all of a task's questions


class Note(Struct, frozen=True):
    """A consequence of a finding, which is not reported a second time."""

    code: Code
    path: str
    line: int
    message: str


class Finding(Struct, frozen=True, rename="camel"):
    id: str  # the same under every policy, so that its label lasts
    code: Code
    claim: str | None
    path: str
    line: int
    message: str
    evidence: tuple[str, ...]
    to_clear: str
    reproduce: str
    attached: tuple[Note, ...] = ()
    waived_by: str | None = None


FEWEST_FOR_A_RATE = 4  # mutants


class KillCount(Struct, frozen=True, rename="camel"):
    detected: int = 0
    of: int = 0
    timeouts: int = 0
    errors: int = 0
    left_out: int = 0
    not_sampled: int = 0

    def is_under(self, rate: float) -> bool:
        return self.of > 0 and self.detected / self.of < rate


class Judgement(Struct, frozen=True):
    task: Task
    policy_version: str
    policy_digest: str
    verdict: Verdict
    reason: str
    findings: tuple[Finding, ...] = ()
    questions: tuple[str, ...] = ()  # what a person must decide
    kills: KillCount = KillCount()
    high_risk: bool = False
    obstacle: Obstacle | None = None
    notes: tuple[str, ...] = ()  # worth knowing, and no reason to stop the task
    in_scope: bool = True  # of `block` mode
    cleared_by: str | None = None  # who answered its questions, or let it go unmeasured; only a live check sets it

    @property
    def codes(self) -> tuple[Code, ...]:
        return tuple(dict.fromkeys(finding.code for finding in self.findings))


class Attestation(Struct, frozen=True):
    """A person's word, for one tree: a claim is met, or a file's change has a reason."""

    subject: str  # a claim's identity, or a path with an optional `:line`
    tree: str
    by: str
    inputs: str
    observation: str
    at: datetime
    expires: datetime

    def holds_for(self, tree: str, at: datetime) -> bool:
        return self.tree == tree and at < self.expires

    def is_about(self, claim: Claim) -> bool:
        return self.subject == (INFERRED if claim.inferred else claim.identity)

    def excuses(self, hunk: Hunk) -> bool:
        line = self.subject.removeprefix(f"{hunk.path}:")
        return self.subject == hunk.path or (
            line.isdecimal() and line != self.subject and hunk.line <= int(line) <= hunk.end_line
        )


class CommittedAttestation(Struct, frozen=True, forbid_unknown_fields=True):
    """An attestation as it is merged ahead of its change. That merge alters the tree, so it names the change."""

    subject: str
    change: str  # a digest of the diff
    by: str
    observation: str
    at: datetime
    expires: datetime
    inputs: str = ""

    def on(self, tree: str) -> Attestation:
        return Attestation(self.subject, tree, self.by, self.inputs, self.observation, self.at, self.expires)


class Waiver(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    owner: str
    reason: str
    granted: datetime
    expires: datetime
    # The scope: a finding is waived when every part that is set matches it.
    code: Code | None = None
    claim: str | None = None
    path: str | None = None
