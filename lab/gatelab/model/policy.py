"""The gate's thresholds and rules."""

from fnmatch import fnmatchcase
from functools import cached_property
from typing import Annotated, Literal

from msgspec import Meta, Struct, field, structs

from gatelab.model import thresholds
from gatelab.model.blocking import Blocking
from gatelab.model.change import LOGGING_CALLS, Harmless
from gatelab.model.digest import digest, non_defaults
from gatelab.model.doubt import Reason, Ruling
from gatelab.model.outcomes import Code, Mode
from gatelab.model.promotion import Count, Promotion, Share

_ACCEPTED = (
    Reason.OLD_PATH,
    Reason.ENTRY_POINT,
    Reason.TOOLING,
    Reason.ALREADY_HELD,
    Reason.ERROR_PATH,
    Reason.WORDING,
)
_FLAGGED = (Reason.IGNORED_INPUT, Reason.UNCHECKED_EDIT)
_SWITCHES = {
    Reason.OLD_PATH: "old_path_needs_no_claim",
    Reason.OLD_PATH_EDIT: "old_path_needs_no_claim",
    Reason.OVERRIDE: "overrides_go_to_review",
    Reason.RETOUCHED_TESTS: "retouched_tests_go_to_review",
    Reason.RENAME: "renames_go_to_review",
    Reason.OTHER_PLATFORM: "other_platforms_go_to_review",
}


class Rules(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Each rule removes false alarms, and could hide a true one."""

    harmless: frozenset[Harmless] = frozenset(Harmless)
    reverting_justifies: bool = True
    deleted_tests_justify: bool = True
    older_tests_kill: bool = True
    low_rate_needs_witness: bool = True
    # Short ways to write a row of `doubts`: false rules `flag`.
    old_path_needs_no_claim: bool = True
    overrides_go_to_review: bool = True
    retouched_tests_go_to_review: bool = True
    renames_go_to_review: bool = True
    other_platforms_go_to_review: bool = True
    logging_calls: frozenset[str] = LOGGING_CALLS

    def is_logging(self, callee: str) -> bool:
        return any(fnmatchcase(callee.lower(), pattern.lower()) for pattern in self.logging_calls)


class Policy(Struct, frozen=True, dict=True, forbid_unknown_fields=True, omit_defaults=True):
    version: Annotated[str, Meta(min_length=1, max_length=200)]
    mode: Mode = Mode.SHADOW
    min_kill_rate: Share = thresholds.MIN_KILL_RATE
    large_task_statements: Annotated[int, Meta(gt=0)] = thresholds.LARGE_TASK_STATEMENTS  # that its tests run
    min_large_kill_rate: Share = thresholds.MIN_LARGE_KILL_RATE
    min_function_kill_rate: Share = thresholds.MIN_FUNCTION_KILL_RATE
    very_low_kill_rate: Share = (
        thresholds.VERY_LOW_KILL_RATE
    )  # under it, a task is held even if no survivor is shown to differ
    min_high_risk_kill_rate: Share = 1.0
    min_claims_covered: Share = 1.0
    min_hunks_attributed: Share = 1.0
    max_stale_results: Count = 0
    max_contract_changes: Count = 0
    disabled_checks: frozenset[Code] = frozenset()
    untraced_claims: Literal["flag", "review", "note"] | None = None  # unset: review only where tests cite the spec
    doubts: dict[Reason, Ruling] = {}
    rules: Rules = field(default_factory=Rules)
    blocking: Blocking = field(default_factory=Blocking)
    promotion: Promotion = field(default_factory=Promotion)

    def ruling(self, reason: Reason) -> Ruling:
        if reason in self.doubts:
            return self.doubts[reason]
        if reason in _FLAGGED or (reason in _SWITCHES and not getattr(self.rules, _SWITCHES[reason])):
            return Ruling.FLAG
        return Ruling.ACCEPT if reason in _ACCEPTED else Ruling.REVIEW

    def __hash__(self) -> int:
        return hash((self.digest, self.mode))

    @cached_property
    def digest(self) -> str:
        return digest(non_defaults(structs.replace(self, mode=Mode.SHADOW)))


DEFAULT_POLICY = Policy("default")
