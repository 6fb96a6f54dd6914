"""The tests show no difference, and there is a known reason why they might not."""

from enum import StrEnum

from msgspec import Struct


class Reason(StrEnum):
    OTHER_PLATFORM = "other-platform"  # under a test of the operating system or Python version
    RENAME = "rename"  # of a function that outside callers may know by its old name
    ENTRY_POINT = "entry-point"  # glue that only starts tested code, such as a `__main__` guard
    TOOLING = "tooling"  # a script outside the package that CI or the build runs
    DATA_FILE = "data-file"  # no test notices the change to a file that is not code
    OLD_PATH = "old-path"  # older tests need it, and their calls give what they gave at base
    OLD_PATH_EDIT = "old-path-edit"  # an edit beside claimed code that older tests run, with no difference found
    MAY_BE_REFACTOR = "may-be-refactor"  # any other edit on which no difference was found
    WELL_PINNED = "well-pinned"  # the same, where tests run every changed line and kill its mutants
    OVERRIDE = "override"  # the tests check new methods, and also pass on the inherited ones
    RETOUCHED_TESTS = "retouched-tests"  # old tests that expect nothing new, and pass without the change
    ALREADY_HELD = "already-held"  # a requirement's tests check what base did too, and others show the change
    FEWER_CHECKS = "fewer-checks"  # a passing test was skipped or lost a check, and no mutant shows the loss
    IDLE_TEST = "idle-test"  # a new test is skipped, expected to fail, or unable to fail
    CANNOT_RUN = "cannot-run"  # a test that may reach the change can't pass here
    NOT_SHOWN = "not-shown"  # the experiment could not be made, or was not in the sample
    NEW_EXPECTATION = "new-expectation"  # a refactor, or the work that a test was waiting for, changed what it expects
    # These count even though the tests need the code.
    IGNORED_INPUT = "ignored-input"  # a filled-in stub or a comparison that does not look at what it is given
    FITTED_TO_TESTS = "fitted-to-tests"  # it answers for the tests' own values, or they see only its fallback
    UNCHECKED_EDIT = "unchecked-edit"  # an old statement's operator or constant changed, and the tests only run it
    ACCESS_CHECK = "access-check"  # one was taken away, and that is what makes a failing test pass
    # These are the gaps of a task that is otherwise well tested.
    ERROR_PATH = "error-path"  # it only raises or reports an error, or goes on after one of a named kind
    WORDING = "wording"  # it only prints, or is a help text or an entry in a table of messages
    SMALL_GAP = "small-gap"  # any other part of a tested function, unless it could be a back door


class Doubt(Struct, frozen=True, omit_defaults=True):
    reason: Reason
    detail: str = ""


class Ruling(StrEnum):
    """What a policy makes of a doubt, the most lenient first."""

    ACCEPT = "accept"
    REVIEW = "review"
    FLAG = "flag"
