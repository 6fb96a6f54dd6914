"""The policy's `[blocking]` table: which verdicts stop a merge."""

from msgspec import Struct

from gatelab.model.claim import Risk
from gatelab.model.outcomes import Code


class Blocking(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    risks: frozenset[Risk] = frozenset({Risk.HIGH})
    codes: frozenset[Code] = frozenset(Code)
