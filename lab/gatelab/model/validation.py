"""What `gatelab validate` finds in a project's ledgers."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct


class Standing(StrEnum):
    """From best to worst."""

    PASSED = "passed"
    UNAVAILABLE = "unavailable"  # it rests on something that is not here, such as a git-ignored log
    FAILED = "failed"


class Problem(Struct, frozen=True):
    message: str
    path: str = ""
    line: int = 0
    standing: Standing = Standing.FAILED  # `passed` makes it a warning


class Validator(Struct, frozen=True):
    name: str
    rules: Literal["loom", "arc", "gatelab"]  # whose they are
    standing: Standing
    problems: tuple[Problem, ...] = ()
    step: str = ""  # of a Loom pipeline

    @classmethod
    def of(
        cls, name: str, rules: Literal["loom", "arc", "gatelab"], problems: list[Problem], step: str = ""
    ) -> "Validator":
        return cls(name, rules, worst([problem.standing for problem in problems]), tuple(problems), step)

    @property
    def label(self) -> str:
        return f"{self.step}/{self.name}" if self.step else self.name


class Validation(Struct, frozen=True, rename="camel"):
    format: Literal["loom", "arc"]
    path: str  # of the spec's folder, or of the requirement tree
    counts: dict[str, int]
    validators: tuple[Validator, ...]
    schedules: dict[str, tuple[str, ...]] = {}
    verdicts: dict[str, Standing] = {}  # of a Loom spec: Loom's own, and gatelab's
    finished_at: str | None = None  # the commit at which a finished Loom spec was judged

    @property
    def standing(self) -> Standing:
        return worst([validator.standing for validator in self.validators])


def worst(standings: list[Standing]) -> Standing:
    return max(standings, key=list(Standing).index, default=Standing.PASSED)
