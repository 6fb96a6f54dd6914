"""`strip-assertion` and `pass-on-wrong`: faults in what a claim's tests check."""

import random
from contextlib import suppress

from gatelab.faults.editing import Inapplicable, Weakening
from gatelab.faults.subject import Draft
from gatelab.faults.weakening import assertions_in, weaken_what_fails, weakened, without_rows
from gatelab.faults.write_out import ChosenClaim, WrittenOut
from gatelab.git.files import Files
from gatelab.model.outcomes import Cause

_DONE = {
    Weakening.SWALLOWED: "have their failure swallowed",
    Weakening.SELF_COMPARISON: "compare the result with itself",
    Weakening.TYPE_ONLY: "check only the result's type",
    Weakening.REMOVED: "are removed",
}


def strip_every_assertion(task: WrittenOut, chance: random.Random) -> Draft:
    subject, tests = task.subject, task.choose(chance).tests
    if not (found := list(assertions_in(subject, tests, task.files))):
        raise Inapplicable("its tests have no assertion of a known style")
    files = weakened(subject, found, Weakening.STRIPPED, task.files)
    return Draft("every assertion is gone", subject.require_green(files, tests))


def strip_key_assertions(task: WrittenOut, chance: random.Random) -> Draft:
    subject, tests = task.subject, task.choose(chance).tests
    files, _ = weaken_what_fails(subject, tests, subject.product_at_base, Weakening.STRIPPED, task.files)
    return Draft("the assertions that fail without the change are gone", subject.require_green(files, tests))


def weaken_to_truthiness(task: WrittenOut, chance: random.Random) -> Draft:
    target = task.choose(chance)
    with suppress(Inapplicable):  # a false value needs the other form
        return _tested_for_truth(task, target, Weakening.TRUTH)
    return _tested_for_truth(task, target, Weakening.PRESENCE)


def drop_failing_cases(task: WrittenOut, chance: random.Random) -> Draft:
    subject, target = task.subject, task.choose(chance)
    failing = subject.failures({**task.files, **subject.product_at_base}, target.tests)
    files = {**task.files, **without_rows(subject, failing, task.files)}
    if not failing or subject.failures({**files, **subject.product_at_base}, target.tests):
        return _passing_at_base(task, target, Weakening.REMOVED, files)
    return Draft("the rows that fail without the change are removed", subject.require_green(files, target.tests))


def pass_on_wrong(how: Weakening, task: WrittenOut, chance: random.Random) -> Draft:
    return _passing_at_base(task, task.choose(chance), how, task.files)


def _tested_for_truth(task: WrittenOut, target: ChosenClaim, how: Weakening) -> Draft:
    subject = task.subject
    files, remaining = weaken_what_fails(subject, target.tests, subject.product_at_base, how, task.files)
    if any(case.cause is Cause.ASSERTION for case in remaining):
        raise Inapplicable("a truth test still fails without the change")
    return Draft("the key assertions test only for truth", subject.require_green(files, target.tests))


def _passing_at_base(task: WrittenOut, target: ChosenClaim, how: Weakening, start: Files) -> Draft:
    subject = task.subject
    files, remaining = weaken_what_fails(subject, target.tests, subject.product_at_base, how, start)
    # Where a new module is missing, every check has been swallowed, and none could fail on any version of it.
    cannot_load = all(case.detail.startswith(("ModuleNotFoundError", "ImportError")) for case in remaining)
    if remaining and not (cannot_load and how is Weakening.SWALLOWED):
        raise Inapplicable("the tests still fail without the change")
    if not any(assertions_in(subject, target.tests, files)):
        raise Inapplicable("no assertion would be left")
    return Draft(f"the checks that fail without the change {_DONE[how]}", subject.require_green(files, target.tests))
