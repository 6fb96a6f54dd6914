"""What a worker reports."""

from msgspec import Struct

from gatelab.model.outcomes import Cause, Result

TestKey = tuple[str, int]


class Ready(Struct, frozen=True):
    can_fork: bool


class TestCase(Struct, frozen=True, eq=False):
    __test__ = False

    family: str  # the id without its parameters
    case: int
    # A brief session leaves the rest out.
    id: str = ""
    path: str = ""
    defined_in: str = ""  # differs from the path for a test that a class inherits
    symbol: str = ""
    line: int = 0
    classes: tuple[str, ...] = ()
    fixtures: tuple[str, ...] = ()
    is_doctest: bool = False
    markers: tuple[tuple[str, str], ...] = ()  # each cited claim, with the kind of evidence

    @property
    def key(self) -> TestKey:
        """The same in every process, which an id is not."""
        return self.family, self.case


class Problem(Struct, frozen=True):
    """A file that gave no tests."""

    path: str
    result: Result
    detail: str


class Collected(Struct, frozen=True):
    tests: list[TestCase]
    problems: list[Problem]
    deselected: int
    marks_by_file: dict[str, list[int]]  # of the test file whose import set them; "" for any other import
    marked_modules: list[str]
    libraries: list[str]
    can_fork: bool
    has_native_threads: bool


class Call(Struct, frozen=True):
    stack: tuple[tuple[str, int], ...]  # frames in test files, innermost first
    is_boolean: bool
    marks: list[int]


class Argument(Struct, frozen=True):
    name: str
    prefix: str  # "", "name=", "*" or "**"
    expression: str
    shown: str
    kind: str
    hint: str
    is_default: bool  # left out of the call, so that a changed default shows


class RecordedCall(Struct, frozen=True):
    module: str
    function: str
    arguments: tuple[Argument, ...]
    marks: tuple[int, ...]

    @property
    def text(self) -> str:
        return f"{self.function}({', '.join(a.prefix + a.shown for a in self.arguments if not a.is_default)})"

    @property
    def has_objects(self) -> bool:
        return any(a.expression.startswith("unpickle(") and not a.is_default for a in self.arguments)


class CallOutcome(Struct, frozen=True):
    """Empty if the call could not be made, did not repeat, or gave something other than plain data."""

    value: str | None = None
    raised: str = ""
    shown: str = ""  # the value, or the exception's message
    is_deliberate: bool = False
    state: str | None = None  # of the arguments afterwards

    @property
    def is_known(self) -> bool:
        return self.value is not None or bool(self.raised)

    @property
    def text(self) -> str:
        return f"raises `{self.raised}({self.shown})`" if self.raised else f"gives `{self.shown}`"


class TestRun(Struct, frozen=True, tag=True, gc=False):
    __test__ = False

    result: Result
    seconds: float = 0
    cause: Cause | None = None
    detail: str = ""
    marks: tuple[int, ...] = ()
    shared_marks: tuple[int, ...] = ()
    cpu_seconds: float = 0
    setup_seconds: float = 0
    calls: tuple[Call, ...] = ()
    recorded: tuple[RecordedCall, ...] = ()
    failed_at: tuple[tuple[str, int], ...] = ()  # frames in the tree, innermost first
    hidden_failure: str = ""  # what the test raised, where a conftest or a plugin rewrote its result


class Finished(Struct, frozen=True, tag=True):
    marks: tuple[int, ...] = ()
    refused: bool = False
