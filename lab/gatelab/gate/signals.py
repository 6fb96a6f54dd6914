"""A reason to flag, before it is known whether it is a cause or the consequence of another."""

from dataclasses import dataclass
from enum import IntEnum

from gatelab.model.outcomes import Code

LISTED = 12  # places in one finding's evidence


class Rank(IntEnum):
    """For each claim the first of these is the finding, and the later ones are attached to it."""

    REVISION_MISMATCH = 0
    STALE_RESULT = 1
    FAILING_TEST = 2
    WEAKENED_TEST = 3
    UNCOVERED_CLAIM = 4
    UNCHECKED_RESULT = 5
    NON_DISCRIMINATING_TEST = 6
    UNJUSTIFIED_DIFF = 7
    SURVIVORS = 8
    UNAPPROVED_CONTRACT_CHANGE = 9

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
    symbol: str = ""  # with the path, what tells it from another of its rank and claim
    stands_apart: bool = False  # it neither follows from its claim's finding, nor explains another


def as_diff(before: str, after: str) -> tuple[str, ...]:
    """Lines of evidence that are shown as code."""
    return tuple(f"{sign} {text}" for sign, text in (("-", before), ("+", after)) if text)
