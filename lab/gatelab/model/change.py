"""What a task changed: hunks, and within them the pieces that are attributed one by one."""

from collections.abc import Sequence
from enum import StrEnum
from fnmatch import fnmatchcase

from msgspec import Struct

from gatelab.model.doubt import Doubt, Reason

# How loggers are usually spelled. A policy's `logging_calls` starts from these.
LOGGING_CALLS = frozenset(
    {"logging.*", "log.*", "_log.*", "logger.*", "_logger.*", "*.log.*", "*.logger.*", "*._logger.*"}
)


def is_logger_call(callee: str) -> bool:
    return any(fnmatchcase(callee.lower(), pattern) for pattern in LOGGING_CALLS)


class Harmless(StrEnum):
    """Why a hunk changes no behaviour."""

    LAYOUT = "layout"  # comments and white space
    DOCSTRING = "docstring"
    TYPING = "typing"
    IMPORT = "import"
    VERSION = "version"
    EXPORT_LIST = "export-list"
    REWRITE = "rewrite"
    RENAME = "rename"
    MOVE = "move"

    @property
    def is_refactor(self) -> bool:
        """Code that runs did change, provably to the same effect, so the tests must stay green."""
        return self in (Harmless.REWRITE, Harmless.RENAME, Harmless.MOVE)


class Hunk(Struct, frozen=True, omit_defaults=True):
    id: str  # digest of blob, context and symbol: the path is no part of it
    path: str
    line: int
    end_line: int
    symbol: str
    blob: str
    context: str
    before: str = ""
    after: str = ""
    harmless: Harmless | None = None
    infrastructure: str = ""  # the stated reason why it needs no claim
    generated_from: tuple[str, ...] = ()  # the generator and its inputs
    old_path: str = ""  # set only where the file was renamed
    patch: str = ""  # the real lines, as a unified diff from the first `@@` on

    @property
    def needs_claim(self) -> bool:
        return not (self.harmless or self.infrastructure)


class ChangeKind(StrEnum):
    STATEMENT = "statement"  # in a function
    BRANCH = "branch"  # an arm of a conditional expression, or an alternative of `or`
    CALL = "call"  # added, and made for its side effect
    DEFAULT = "default"
    ENTRY = "entry"  # of a table
    DEFINITION = "definition"  # a new function or class, or a changed signature
    IMPORT_TIME = "import-time"
    DELETION = "deletion"
    REMOVAL = "removal"  # of a check, decorator, argument or constraint, beside other edits; undone by itself
    TEST_SWITCH = "test-switch"  # asks whether tests are running, so no test can vouch for it
    DATA = "data"  # a file that is not Python
    TEXT = "text"  # a hunk, or a function, branch or call in one, of a project that a command tests


class Change(Struct, frozen=True, omit_defaults=True):
    """One piece of a hunk. Other records refer to it by its position in the evidence."""

    hunk: str
    path: str
    line: int
    end_line: int
    symbol: str
    kind: ChangeKind
    text: str
    condition: str = ""  # of the branch that it sits in
    callee: str = ""  # of a statement that is only a call
    serves: tuple[int, ...] = ()  # changes that can't run without this one
    is_new: bool = False  # rather than an edit of a statement that base had
    run_by_suite: bool = False
    doubts: tuple[Doubt, ...] = ()  # they matter only if no claim's test needs it
    gap: Reason | None = None  # a doubt that counts only in a large task that is otherwise well tested
    shortcut: Doubt | None = None  # one that counts even though the tests need it
    witness: str = ""  # an input on which it makes a difference that no claim is about


class Unresolved(Struct, frozen=True):
    """A name or import that the task left without a definition."""

    path: str
    line: int
    name: str
    message: str  # one sentence


def with_supporters(changes: Sequence[Change], attributed: set[int]) -> set[int]:
    """These changes, and all that they can't run without."""
    reached = set(attributed)
    while more := {
        i for i, c in enumerate(changes) if c.serves and i not in reached and reached.intersection(c.serves)
    }:
        reached |= more
    return reached
