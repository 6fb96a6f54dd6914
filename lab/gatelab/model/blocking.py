"""The policy's `[blocking]` table: which verdicts stop a merge."""

from collections.abc import Iterable

from msgspec import Struct

from gatelab.model.claim import Risk
from gatelab.model.outcomes import Code


class Blocking(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    risks: frozenset[Risk] = frozenset({Risk.HIGH})
    codes: frozenset[Code] = frozenset(Code)
    high_risk_paths: tuple[str, ...] = ()  # gitignore-style patterns, from the top of the repository

    def __post_init__(self) -> None:
        self.marks_any(())  # a bad pattern is refused when the policy is read

    def marks_any(self, paths: Iterable[str]) -> bool:
        if not self.high_risk_paths:
            return False
        from pathspec import GitIgnoreSpec

        patterns = (f"/{each[2:]}" if each.startswith("./") else each for each in self.high_risk_paths)
        return any(map(GitIgnoreSpec.from_lines(patterns).match_file, paths))
