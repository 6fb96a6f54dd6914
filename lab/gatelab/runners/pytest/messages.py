"""What a worker reports."""

from msgspec import Struct

from gatelab.model.outcomes import Cause, Result
from gatelab.runners.interface import TestKey as TestKey

ANY_FILE, THE_WORLD = "*", "?"  # see the worker's `contacts`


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
    libraries: list[str]  # the modules that were imported from outside the tree
    variables: list[str]  # of the environment, that were set or unset meanwhile
    contacts: list[str]  # as a TestRun's, with the files of the libraries that were imported
    state: dict[str, int]  # a digest of each place that can hold state, if the session has markers
    can_fork: bool
    has_native_threads: bool


class SetUp(Struct, frozen=True):
    """A session that waits between a test's set-up and its call."""

    can_fork: bool
    marks: list[int]
    tests: list[int]  # the positions of those that can be called on this set-up


class Call(Struct, frozen=True):
    stack: tuple[tuple[str, int], ...]  # frames in test files, innermost first
    is_boolean: bool
    marks: list[int]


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
    failed_at: tuple[tuple[str, int], ...] = ()  # frames in the tree, innermost first
    # Files that it read, from the tree's top or absolute; ANY_FILE; or THE_WORLD.
    contacts: tuple[str, ...] = ()
    hidden_failure: str = ""  # what the test raised, where a conftest or a plugin rewrote its result


class Finished(Struct, frozen=True, tag=True):
    marks: tuple[int, ...] = ()
    refused: bool = False
    imported: tuple[str, ...] = ()  # library modules, by the tests
