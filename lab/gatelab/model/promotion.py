"""The policy's `[promotion]` table: what the step from warn to block needs."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Share = Annotated[float, Meta(ge=0, le=1)]
Count = Annotated[int, Meta(ge=0)]
Source = Literal["human", "model", "history"]


class Promotion(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    min_tasks_for_warn: Count = 30
    min_warn_days: Count = 14
    max_false_positive_rate: Share = 0.05
    judge_on: Literal["bound", "estimate"] = "bound"
    label_sources: frozenset[Source] = frozenset({"human"})
    min_tasks_per_fault: Count = 20
    min_detection_rate: Share = 0.95
    max_unmeasured_rate: Share = 0.10
    max_review_rate: Share = 0.35
