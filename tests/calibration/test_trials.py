import pytest

from gatelab.calibration.trials import scored
from gatelab.model.judgement import Finding, Note
from gatelab.model.outcomes import Code
from gatelab.model.records import Fault, Trial


def finding(message, code=Code.WEAK_ORACLE, attached=()):
    return Finding("id", code, None, "a.py", 1, message, (), "", "", attached)


SURVIVORS = finding("Tests miss 3 of 9 mutants of `cost` in shop.py.")
MOVED = finding("Tests miss 3 of 10 mutants of `price` in src/store.py.")
NO_ASSERT = finding("The tests assert nothing.")
LOOSE = finding("No test runs `x = 1`.", Code.UNJUSTIFIED_DIFF)
HIDING = finding(NO_ASSERT.message, attached=(Note(LOOSE.code, "a.py", 1, LOOSE.message),))


@pytest.mark.parametrize(
    ("fault", "clean", "faulty", "outcome", "reported"),
    [
        (Fault.STRIP_ASSERTION, [], [NO_ASSERT], "caught", ("WEAK_ORACLE",)),
        (Fault.STRIP_ASSERTION, [SURVIVORS], [NO_ASSERT], "caught", ("WEAK_ORACLE",)),
        (Fault.STRIP_ASSERTION, [SURVIVORS], [MOVED], "missed", ()),
        (Fault.STRIP_ASSERTION, [SURVIVORS], [SURVIVORS, LOOSE], "misnamed", ("UNJUSTIFIED_DIFF",)),
        (Fault.UNCLAIMED_BRANCH, [LOOSE], [LOOSE, LOOSE], "caught", ("UNJUSTIFIED_DIFF",)),
        (Fault.UNCLAIMED_BRANCH, [HIDING], [LOOSE], "missed", ()),
        (Fault.TRAVELLING_MUTANT, [SURVIVORS], [SURVIVORS, LOOSE], "caught", ("UNJUSTIFIED_DIFF",)),
        (Fault.UNDONE_FIX, [LOOSE], [LOOSE], "missed", ()),
        (None, [SURVIVORS], [MOVED], None, ()),
        (None, [SURVIVORS], [NO_ASSERT], None, ("WEAK_ORACLE",)),
    ],
)
def test_only_findings_that_the_clean_copy_lacks_count(fault, clean, faulty, outcome, reported):
    trial = Trial("head", "", 0, fault, "variant", "", "", "faulty", "clean")
    found = scored(trial, {"clean": clean, "faulty": faulty}, "v1")
    assert (found.outcome, found.reported) == (outcome, reported)
