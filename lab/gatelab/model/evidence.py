"""Everything that was observed about one task. No policy has been applied to it."""

from enum import StrEnum
from functools import cached_property

from msgspec import Struct, structs

from gatelab.model.change import Change, Hunk, Unresolved
from gatelab.model.claim import Claim, ContractChange, Owed
from gatelab.model.digest import digest
from gatelab.model.doubt import Doubt
from gatelab.model.fate import Fate
from gatelab.model.outcomes import Cause, MutantOutcome, Obstacle, Result
from gatelab.model.task import Task
from gatelab.model.tracing import SpecTracing

Position = tuple[int, int, int, int]  # first line and column, last line and column


class Bindings(Struct, frozen=True, rename="camel"):
    """What a result is a result of."""

    base_commit: str | None
    head_tree: str
    patch_digest: str  # of uncommitted changes; empty when there are none
    contract_digest: str
    config_digest: str
    test_blobs: dict[str, str] = {}
    claims: tuple[str, ...] = ()  # identities
    result_digest: str = ""

    def differences(self, current: "Bindings") -> list[str]:
        """Why this result is not one of the current tree. Committing the very same files leaves it fresh."""
        paths = sorted(self.test_blobs.keys() | current.test_blobs.keys())
        reasons = [f"{path} has changed" for path in paths if self.test_blobs.get(path) != current.test_blobs.get(path)]
        compared = (
            ("config_digest", "the run configuration has changed"),
            ("contract_digest", "the claims have changed"),
            ("head_tree", f"it is for tree {self.head_tree[:12]}, and this is {current.head_tree[:12]}"),
            ("base_commit", "it is for another base commit"),
            ("claims", "it is for other claims"),
        )
        return reasons + [reason for field, reason in compared if getattr(self, field) != getattr(current, field)]


class TestResult(Struct, frozen=True, omit_defaults=True):
    __test__ = False

    id: str
    path: str
    line: int
    result: Result
    detail: str = ""
    kind: str = ""  # of evidence; empty satisfies any `*-test`
    claim: str = ""  # that a newly failing test cites
    cites_revision: int | None = None
    states_revision: bool = False  # rather than meaning the one in force when it last changed
    asserts: bool = True

    def is_allowed_for(self, claim: Claim) -> bool:
        kinds = claim.evidence
        return not kinds or (self.kind in kinds if self.kind else any(_is_test_kind(kind) for kind in kinds))

    def supports(self, claim: Claim) -> bool:
        is_current = self.cites_revision in (None, claim.revision)
        return self.result is Result.PASSED and is_current and self.is_allowed_for(claim)


def _is_test_kind(kind: str) -> bool:
    return kind.endswith("test") and not kind.startswith("manual")


class Means(StrEnum):
    """How a test was shown to exercise a change."""

    EXECUTED = "executed"
    REVERTED = "reverted"  # it fails when the change is undone
    DELETED_TEST = "deleted-test"  # it ran the old code, and fails without it


class Exercise(Struct, frozen=True):
    change: int
    means: str  # one of Means; a reader ignores those that it does not know
    tests: tuple[str, ...]


class Detection(Struct, frozen=True, omit_defaults=True, gc=False):
    """What a set of tests made of one wrong version of the code."""

    outcome: MutantOutcome
    test: str = ""
    cause: Cause | None = None
    detail: str = ""
    is_provisional: bool = False  # it survived, but tests that might have made a difference were left out

    @property
    def brief(self) -> "Detection":
        """A store holds millions of kills, and needs no detail of them."""
        return structs.replace(self, detail="") if self.outcome.is_detected else self


class Mutant(Struct, frozen=True, omit_defaults=True, gc=False):
    path: str
    position: Position
    operator: str
    replacement: str
    before: str  # the line
    after: str
    own: Detection  # by the claim's tests
    older: Detection | None = None  # by the rest of the suite, tried only when the claim's tests miss
    change: int | None = None  # None: the code is unchanged, and the task weakened its tests
    counterexample: bool = False
    witness: str = ""  # a test that would kill it
    difference: str = ""  # what it was seen to do that the real code does not
    is_unexamined: bool = False  # it survived, and no witness was sought

    @property
    def line(self) -> int:
        return self.position[0]


class Unchecked(Struct, frozen=True):
    """A call in a test whose value no assertion checks."""

    path: str
    line: int
    why: str
    changes: tuple[int, ...]  # that only such calls reach


class Pinning(Struct, frozen=True):
    """How tightly the whole suite holds a rewrite that no test tells apart from base."""

    statements: int  # that changed
    statements_run: int
    mutants: int
    mutants_killed: int
    calls_compared: int


class ClaimEvidence(Struct, frozen=True, omit_defaults=True):
    claim: Claim
    owed: Owed
    tests: tuple[TestResult, ...] = ()
    deleted_tests: tuple[TestResult, ...] = ()  # passed at base; the result is from head's code
    exercises: tuple[Exercise, ...] = ()
    wrong_implementation: Detection | None = None  # None: the claim has nothing to tell apart
    mutants: tuple[Mutant, ...] = ()
    mutants_left_out: int = 0  # logging, message wording and the like
    mutants_not_sampled: int = 0
    unchecked: tuple[Unchecked, ...] = ()
    witness: str = ""  # an input on which base and head differ
    witness_test: str = ""
    pinning: Pinning | None = None
    doubts: tuple[Doubt, ...] = ()  # why its tests might rightly show nothing


class Leftover(Struct, frozen=True, omit_defaults=True):
    """A change that only older tests run, in a function that a claim reworks."""

    change: int
    may_keep_behaviour: bool = False  # it is an edit or is needed, and no input was found on which it differs
    is_needed: bool = False  # older tests fail without it, and their calls give what they gave at base
    witness: str = ""


class ChangedTest(Struct, frozen=True, omit_defaults=True):
    """A test of base's that the task overturned, or left weaker."""

    id: str  # as base knew it
    path: str
    line: int
    fate: Fate
    at_base: Result
    on_new_source: Result  # as base wrote it
    detail: str = ""  # why it fails there
    before: str = ""
    after: str = ""
    lost: tuple[Mutant, ...] = ()  # that it killed, and that now survive
    claim: str = ""  # that it cited

    @property
    def is_overturned(self) -> bool:
        return self.on_new_source.is_red


class SuiteRun(Struct, frozen=True, omit_defaults=True):
    python: str  # its version; empty where a command runs the tests
    environment: str
    counts: dict[Result, int]
    subset: bool  # tests were deselected, or files could not be collected
    newly_failing: tuple[TestResult, ...]  # passed at base, or added by the task
    not_measured: tuple[str, ...] = ()  # what this runner can't see, or left out

    @property
    def runner(self) -> str:
        return f"Python {self.python}" if self.python else self.environment

    @property
    def caveat(self) -> str:
        return f"Not measured: {', '.join(self.not_measured)}." if self.not_measured else ""


class Failure(Struct, frozen=True):
    obstacle: Obstacle
    reason: str
    log: str = ""


class Evidence(Struct, frozen=True, dict=True, omit_defaults=True):
    key: str  # a digest of all that it depends on; empty if it came from a receipt, and so was not seen to run
    task: Task
    bindings: Bindings
    failure: Failure | None = None
    hunks: tuple[Hunk, ...] = ()
    changes: tuple[Change, ...] = ()
    claims: tuple[ClaimEvidence, ...] = ()
    changed_tests: tuple[ChangedTest, ...] = ()
    unresolved: tuple[Unresolved, ...] = ()
    doubts: tuple[Doubt, ...] = ()  # about the suite as a whole
    outstanding: tuple[str, ...] = ()  # claims of the same specs that nothing has proved
    contract_changes: tuple[ContractChange, ...] = ()
    open_questions: tuple[str, ...] = ()
    run: SuiteRun | None = None
    touches_high_risk: bool = False
    presented: Bindings | None = None  # of a receipt offered in place of a run
    tracing: tuple[SpecTracing, ...] = ()
    change_digest: str = ""  # the same after a rebase or squash, so that a live verdict finds its merged task
    has_high_risk_claims: bool = False  # the project has, at base or head

    @cached_property
    def id(self) -> str:
        """A digest of its content."""
        return digest(self)
