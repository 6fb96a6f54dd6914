"""Acceptance claims, and changes to the contract that they form."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct

INFERRED = "inferred"  # the spec of every inferred claim


class Risk(StrEnum):
    HIGH = "high"
    NORMAL = "normal"


class Status(StrEnum):
    DRAFT = "draft"
    ACTIVE = "active"
    RETIRED = "retired"


class ClaimKind(StrEnum):
    BEHAVIOUR = "behaviour"
    PRESERVE = "preserve"
    REMOVAL = "removal"


class Claim(Struct, frozen=True, omit_defaults=True):
    spec: str
    id: str
    revision: int
    text: str
    digest: str
    evidence: tuple[str, ...] = ()  # allowed kinds; an inferred claim allows any
    kind: ClaimKind = ClaimKind.BEHAVIOUR
    risk: Risk = Risk.NORMAL
    status: Status = Status.ACTIVE
    supersedes: tuple[str, ...] = ()
    inferred: bool = False
    path: str = ""
    line: int = 0
    format: str = ""  # empty for acceptance-claim.v1, the only one with approvals
    parents: tuple[str, ...] = ()  # ids in the same spec, in a requirement tree
    is_scenario: bool = False  # a test that cites its parent covers it
    is_due: bool = True  # False while its work is unticked or unstarted: it is then owed only if cited
    aliases: tuple[str, ...] = ()  # other names that cite it

    @property
    def is_scored_as_inferred(self) -> bool:
        """An inferred claim that has been written out keeps its spec's name, and with it its scoring."""
        return self.spec == INFERRED and self.risk is Risk.NORMAL

    @property
    def allows_manual_evidence(self) -> bool:
        return any(kind.startswith("manual") for kind in self.evidence)

    @property
    def has_derived_revision(self) -> bool:
        return self.format not in ("", "openfasttrace")

    @property
    def name(self) -> str:
        """The claim across its revisions."""
        return f"{self.spec}/{self.id}"

    @property
    def identity(self) -> str:
        return f"{self.name}@{self.revision}"


class Owed(StrEnum):
    """Why a task answers for a claim."""

    INFERRED = "inferred"
    ADDED = "added"
    REVISED = "revised"
    TICKED = "ticked"
    CITED_BY_COMMIT = "cited-by-commit"
    CITED_BY_TEST = "cited-by-test"
    WEAKENED = "weakened"
    WHOLE_SPEC = "whole-spec"


class Approval(Struct, frozen=True, forbid_unknown_fields=True):
    claim: str
    digest: str  # of the claim as approved, or "removed"
    by: str
    at: datetime
    reason: str = ""


class ContractChange(Struct, frozen=True, omit_defaults=True):
    claim: str
    what: str
    digest: str
    path: str
    line: int
    high_risk: bool = False
    approval: Approval | None = None
