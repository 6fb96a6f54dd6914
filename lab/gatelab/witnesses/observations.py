"""What a worker saw of the calls that entered the project."""

from typing import Any

from msgspec import Struct

# A `repr`, or `<Name>` for what can't be seen into, or `[kind, size, {accessor: view}]`.
View = Any


class Failure(Struct, frozen=True):
    classes: list[str]  # the exception's own first
    module: str
    message: str
    fields: View
    is_deliberate: bool  # from a `raise` of the project's, rather than a crash


class OutgoingCall(Struct, frozen=True):
    """On a mock or another stand-in of the tests'."""

    callee: str
    positional: dict[str, View]
    keywords: dict[str, View]
    is_command: bool  # its result is dropped, so it is made for its effect


class Written(Struct, frozen=True):
    """Calls as Python source."""

    imports: tuple[str, ...] = ()
    set_up: tuple[str, ...] = ()
    calls: tuple[str, ...] = ()
    stands_alone: bool = True  # or else it uses the test's own variables


class Observation(Struct, frozen=True):
    """One call."""

    name: str
    result: View = None
    raised: Failure | None = None
    before: dict[str, View] = {}  # the arguments, by parameter
    after: dict[str, View] = {}  # those that may have changed
    mutable: dict[str, str] = {}  # the test's name, if any, for each argument that could change
    calls: list[OutgoingCall] = []
    printed: str = ""
    files: dict[str, View] = {}
    awaited: bool = False
    is_random: bool = False
    is_far_fetched: bool = False  # its input holds nan or an infinity
    # The rest is only for calls that a test made.
    number: int = 0  # among the test's calls of that name
    place: str = ""  # of the caller
    written: Written = Written()
    marks: tuple[int, ...] = ()
    is_inner: bool = False  # the project itself made it
    is_internal: bool = False  # the function is private, or its result goes only to another of the project's
    is_by_framework: bool = False


class Scene(Struct, frozen=True):
    """A call that a test makes, from which to try others."""

    name: str
    number: int
    callee: str  # the file and the name
    place: str
    is_by_framework: bool
    script: str  # packed; only workers read it
    style: str  # the same for scripts that call the same functions with the same kinds of argument
    stands_alone: bool
    is_threaded: bool  # another thread may hold a lock for ever in the fork
    marks: tuple[int, ...]


class Attempt(Struct, frozen=True):
    outcome: str  # a list of observations as JSON; empty if nothing was learned
    script: str = ""  # if the worker chose it
    near_tried: int = 0  # how far the list of single edits had been gone through
    is_lead: bool = False  # it took a new way through the changed files
    written: Written = Written()


class Report(Struct, frozen=True):
    """Of one test."""

    calls: list[Observation]
    scenes: list[Scene]
    attempts: list[list[Attempt]]  # for each scene that was played
