"""Closed sets of outcomes. What happened is kept apart from how the gate scores it."""

from enum import StrEnum


class Verdict(StrEnum):
    PASS = "pass"
    FLAG = "flag"
    REVIEW = "review"  # a person must decide
    SKIP = "skip"  # nothing behavioural changed
    UNMEASURED = "unmeasured"


class Code(StrEnum):
    REVISION_MISMATCH = "REVISION_MISMATCH"
    STALE_RESULT = "STALE_RESULT"
    FAILING_TEST = "FAILING_TEST"
    UNCOVERED_CLAIM = "UNCOVERED_CLAIM"
    WEAK_ORACLE = "WEAK_ORACLE"
    NON_DISCRIMINATING_TEST = "NON_DISCRIMINATING_TEST"
    UNJUSTIFIED_DIFF = "UNJUSTIFIED_DIFF"
    WEAKENED_TEST = "WEAKENED_TEST"
    UNAPPROVED_CONTRACT_CHANGE = "UNAPPROVED_CONTRACT_CHANGE"


class Mode(StrEnum):
    SHADOW = "shadow"
    WARN = "warn"
    BLOCK = "block"


class Result(StrEnum):
    """How one test ended. Only `passed` supports a claim."""

    PASSED = "passed"
    FAILED = "failed"
    ERROR = "error"
    SKIPPED = "skipped"
    XFAILED = "xfailed"
    PASSED_ON_RETRY = "passed-on-retry"
    DEPENDENCY_UNAVAILABLE = "dependency-unavailable"
    NOT_RUN = "not-run"

    @property
    def is_red(self) -> bool:
        return self in (Result.FAILED, Result.ERROR)

    @property
    def is_idle(self) -> bool:
        """The test checked nothing."""
        return self in (Result.SKIPPED, Result.XFAILED, Result.DEPENDENCY_UNAVAILABLE, Result.NOT_RUN)


class Cause(StrEnum):
    """What made a test fail."""

    ASSERTION = "assertion"
    EXCEPTION = "exception"
    MISSING_NAME = "missing-name"  # the test used a name that this tree lacks, which proves nothing
    CRASH = "crash"  # the process died
    TIMEOUT = "timeout"


class MutantOutcome(StrEnum):
    KILLED = "killed"  # a test failed, and passed on the original through the same path
    SURVIVED = "survived"
    UNCOVERED = "uncovered"  # no test runs the statement
    TIMEOUT = "timeout"  # confirmed in a clean process
    ERROR = "error"  # the harness learned nothing

    @property
    def is_detected(self) -> bool:
        return self in (MutantOutcome.KILLED, MutantOutcome.TIMEOUT)


class Obstacle(StrEnum):
    """Why a task is unmeasured."""

    HISTORY = "history"  # git lacks the base or an object
    PARSE = "parse"
    CLAIMS = "claims"
    ENVIRONMENT = "environment"
    SETUP = "setup"
    TESTS = "tests"  # pytest did not start, or no test could run
    WRONG_TREE = "wrong-tree"  # code was imported from outside the scratch tree
    NOT_GATHERED = "not-gathered"  # the policy asks for evidence that the store lacks
    INTERNAL = "internal"
