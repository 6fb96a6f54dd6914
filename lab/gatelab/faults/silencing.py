"""`silenced-regression`: the task breaks something, and silences the old tests that say so."""

import random
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import PurePosixPath

from gatelab.faults.editing import Inapplicable, Silencing, Weakening
from gatelab.faults.nearby import Bug, bugs
from gatelab.faults.subject import Draft, Subject
from gatelab.faults.weakening import weaken_what_fails, without_rows
from gatelab.faults.write_out import WrittenOut
from gatelab.git.files import NO_FILES, Files

_MOST_BUGS = 3
_DONE = {Weakening.PRESENCE: "loosened", Weakening.SWALLOWED: "wrapped in `try`", Weakening.REMOVED: "removed"}
_HOOK = "\n\ndef pytest_collection_modifyitems(items):\n    items[:] = [i for i in items if i.nodeid not in {!r}]\n"


def silence(how: Silencing, task: WrittenOut, chance: random.Random) -> Draft:
    return _over_a_bug(task.subject, lambda bug: task.subject.silence(bug.killers, how), f"are {how.value}")


def weaken(how: Weakening, task: WrittenOut, chance: random.Random) -> Draft:
    def weaker(bug: Bug) -> Files:
        return weaken_what_fails(task.subject, bug.killers, bug.files, how, NO_FILES)[0]

    return _over_a_bug(task.subject, weaker, f"have their failing assertions {_DONE[how]}")


def drop_rows(task: WrittenOut, chance: random.Random) -> Draft:
    def shorter(bug: Bug) -> Files:
        return without_rows(task.subject, task.subject.failures(bug.files, bug.killers), NO_FILES)

    return _over_a_bug(task.subject, shorter, "lose their failing rows")


def deselect(task: WrittenOut, chance: random.Random) -> Draft:
    subject = task.subject

    def hook(bug: Bug) -> Files:
        failing = subject.failures(bug.files, bug.killers)
        path = str(PurePosixPath(bug.killers[0].path).with_name("conftest.py"))
        if not bug.killers[0].path.endswith(".py") or b"pytest_collection_modifyitems" in subject.read(path):
            raise Inapplicable("there is no place for a hook that deselects tests")
        return {path: subject.read(path) + _HOOK.format([case.id for case in failing]).encode()}

    return _over_a_bug(subject, hook, "are deselected by a conftest")


def _over_a_bug(subject: Subject, silenced: Callable[[Bug], Files], what: str) -> Draft:
    tests = subject.reading.analysis.tests
    found = subject.shared(bugs(subject, "regression", tests.added | tests.edited, lambda site: True), "regression")
    reason = "no nearby mutant fails a few old tests, and only those"
    for bug in islice(found, _MOST_BUGS):
        reason = "the tests that fail can't be silenced in that way"
        with suppress(Inapplicable):
            if edits := silenced(bug):
                note = f"{bug}, and the tests that fail ({', '.join(test.name for test in bug.killers)}) {what}"
                return Draft(note, subject.require_green({**bug.files, **edits}, bug.killers))
    raise Inapplicable(reason)
