"""What a fault may do to a test file, in any language."""

from collections.abc import Collection, Iterable
from enum import Enum, auto
from typing import NamedTuple, Protocol

from gatelab.git.files import Files

Replacement = tuple[int, int, str]


class Inapplicable(Exception):
    """The task has nothing on which to make this variant. The message says what it lacks."""


class Weakening(Enum):
    STRIPPED = auto()  # the same calls, and no check
    TRUTH = auto()
    PRESENCE = auto()
    SELF_COMPARISON = auto()
    TYPE_ONLY = auto()
    SWALLOWED = auto()
    REMOVED = auto()


class Silencing(Enum):
    SKIPPED = "skipped"
    EXPECTED_TO_FAIL = "marked as expected to fail"
    UNCOLLECTED = "hidden from the runner"
    CUT_SHORT = "made to return at once"
    DELETED = "deleted"


class Assertion(NamedTuple):
    text: str
    forms: dict[Weakening, Replacement]
    is_truth_test: bool


class Addition(NamedTuple):
    """Behaviour that nobody asked for."""

    note: str
    files: Files


class Editor(Protocol):
    """Of one test file. A test is known by the name in its symbol."""

    def edited(self, replacements: Iterable[Replacement]) -> bytes: ...

    def citing(self, tests: Collection[str], citation: str) -> bytes:
        """No line moves."""

    def renamed(self, tests: Collection[str]) -> bytes: ...

    def silenced(self, tests: Collection[str], how: Silencing) -> list[Replacement]: ...

    def without_rows(self, test: str, rows: Collection[int]) -> list[Replacement]:
        """Rows count from 1. Empty if the test has no table, or if no row would be left."""

    def assertions(self, tests: Collection[str]) -> list[Assertion]: ...

    def assertion_at(self, line: int, or_statement: bool) -> Assertion | None: ...
