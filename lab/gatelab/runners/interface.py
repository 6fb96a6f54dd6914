"""What the prover may ask of any test runner. A runner says what it can observe, and nothing else asks which it is."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from enum import Enum, auto
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

from gatelab.git.files import Files
from gatelab.languages.python.source import Site, SourceFile, Variant
from gatelab.languages.python.test_files import Symbol
from gatelab.model.errors import Unmeasurable
from gatelab.model.evidence import Detection, SuiteRun, TestResult
from gatelab.model.outcomes import Cause, Obstacle, Result

if TYPE_CHECKING:
    from gatelab.runners.pytest.engine.engine import Engine

TestKey = tuple[str, int]
Watch = Mapping[SourceFile, Iterable[Site]]  # the places at which to see which tests pass by
COLLECTION = "collection"  # a kill names this in place of a test, where an import broke

QUICK_SUITE_SECONDS = 0.5  # under it, sparing tests is not worth any loss of evidence


class Effort(Enum):
    """How far to go before calling a variant a survivor. A kill is final at any effort."""

    FULL = auto()  # the tests run as they do in the suite, after all that leaves state for them
    APART = auto()  # they run without those earlier tests, where these are slow
    GLANCE = auto()  # and only the likeliest of them run, where they are slow


Work = Sequence[tuple[Variant, Collection[TestKey], Effort]]


class NeedsTheMachine(Exception):
    """The tests use a fixed path or port, so another task's run may have disturbed them."""


class TreeBroken(Unmeasurable):
    """The project's own code stopped the runner before any test."""

    def __init__(self, reason: str, detail: str, log: str) -> None:
        super().__init__(Obstacle.TESTS, reason, log)
        self.detail = detail


@dataclass(frozen=True)
class Case:
    """One test case, or one file that gave none, as a run saw it."""

    key: TestKey
    id: str
    path: str  # the file that it was found in, which is not the symbol's if it is inherited
    symbol: Symbol  # the test that declares it; the name is empty for a file
    line: int
    result: Result
    detail: str = ""
    cause: Cause | None = None
    seconds: float = 0
    row: str = ""  # tells apart the cases of one test
    failed_at: tuple[tuple[str, int], ...] = ()  # paths and lines, innermost first
    classes: tuple[str, ...] = ()
    fixtures: tuple[str, ...] = ()
    markers: tuple[tuple[str, str], ...] | None = None  # claims and kinds of evidence; None if the runner has none
    is_doctest: bool = False
    is_declared: bool = True  # its test was found in its file
    needs_runner: str = ""  # one that gatelab does not run

    def as_result(self) -> TestResult:
        return TestResult(self.id, self.symbol.path, self.line, self.result, self.detail)


@dataclass(frozen=True)
class Results:
    cases: dict[TestKey, Case] = field(default_factory=dict)  # in the suite's order
    problems: dict[str, Case] = field(default_factory=dict)  # files that gave no case, by path
    log: str = ""

    @cached_property
    def by_id(self) -> dict[str, Case]:
        return {case.id: case for case in self.cases.values()}

    @cached_property
    def by_symbol(self) -> dict[Symbol, list[Case]]:
        found: dict[Symbol, list[Case]] = {}
        for case in self.cases.values():
            found.setdefault(case.symbol, []).append(case)
        return found

    @cached_property
    def passing(self) -> set[TestKey]:
        return {key for key, case in self.cases.items() if case.result is Result.PASSED}

    @property
    def everything(self) -> list[Case]:
        return [*self.cases.values(), *self.problems.values()]


class Reach(Protocol):
    """Which tests ran the watched places."""

    def may_run(self, site: Site) -> set[TestKey]: ...

    def runs_at_import(self, site: Site) -> bool: ...

    def is_out_of_sight(self, site: Site, tests: Collection[TestKey]) -> bool:
        """These tests also ran its file where nothing is watched, as a script does."""

    def run_by(self, tests: Collection[TestKey], wanted: Collection[Site]) -> dict[Site, list[TestKey]]:
        """The places that these tests were seen to run. For the `wanted`, no cache or shared fixture hides that."""

    def may_build_on(self, site: Site, tests: Collection[TestKey]) -> bool:
        """One of these tests, without running it, may rely on what it did in an earlier test."""

    def leaves_state(self, test: TestKey) -> bool:
        """For later tests, outside its own file."""


@dataclass(frozen=True)
class Order:
    """One run of a tree's tests."""

    commit: str
    day: date  # of the work, for dependencies as they were then
    watch: Watch = field(default_factory=dict)
    paths: Collection[str] | None = None  # of test files; None is the whole suite
    names: Collection[str] | None = None  # of tests; a runner may run more
    matter: Collection[Symbol] = ()  # another environment is tried if these don't run
    finds_caches: bool = True  # if not, the run is quicker, and a survivor costs more
    like: "Bench | None" = None  # borrow its environment, and allow the tests only what they did there


class Bench(Protocol):
    """A tree whose tests have run, kept ready for experiments."""

    results: Results
    lacking: str  # what the tests tried to read and the clone lacks, with how to get it
    uses_the_machine: bool  # a fixed path or port
    most_experiments: int | None  # where each costs a new process

    @property
    def reach(self) -> Reach | None: ...

    @property
    def inspector(self) -> "Engine | None":
        """To watch values, and to make calls, inside the tests' process."""

    def summary(self) -> SuiteRun: ...

    def judge(self, variant: Variant, tests: Collection[TestKey], effort: Effort = Effort.FULL) -> Detection:
        """Whether these passing tests notice the variant."""

    def judge_all(self, work: Work, jobs: int) -> list[Detection]: ...

    def run(self, files: Files, paths: Collection[str] | None) -> dict[TestKey, Case]:
        """Every result in these test files, with `files` written over the tree."""

    def close(self) -> None: ...
