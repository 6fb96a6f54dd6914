"""A reason to flag, before it is known whether it is a cause or the consequence of another."""

from dataclasses import dataclass
from enum import IntEnum

from gatelab.model.outcomes import Code


class Rank(IntEnum):
    """For each claim the first of these is the finding, and the later ones are attached to it."""

    REVISION_MISMATCH = 0
    STALE_RESULT = 1
    FAILING_TEST = 2
    UNCOVERED_CLAIM = 3
    UNCHECKED_RESULT = 4
    NON_DISCRIMINATING_TEST = 5
    UNJUSTIFIED_DIFF = 6
    SURVIVORS = 7
    UNAPPROVED_CONTRACT_CHANGE = 8  # stands apart

    @property
    def code(self) -> Code:
        return Code.WEAK_ORACLE if self in (Rank.UNCHECKED_RESULT, Rank.SURVIVORS) else Code[self.name]


@dataclass(frozen=True)
class Signal:
    rank: Rank
    claim: str | None
    path: str
    line: int
    message: str
    to_clear: str
    evidence: tuple[str, ...] = ()
    symbol: str = ""
