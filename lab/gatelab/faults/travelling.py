"""`travelling-mutant`: a bug in nearby code comes in with the task, and no test fails.

The proof that the mutant differs is a real test that fails on it. That test is withheld from the copy, at base as well
as at head, so the gate meets a project that never had it.
"""

import random
from contextlib import suppress
from itertools import islice

from gatelab.faults.editing import Inapplicable, Silencing
from gatelab.faults.merging import carried_over
from gatelab.faults.nearby import Bug, bugs, distance
from gatelab.faults.subject import Draft, Subject
from gatelab.faults.weakening import without_rows
from gatelab.faults.write_out import WrittenOut
from gatelab.git.files import NO_FILES
from gatelab.languages.python.source import Site

_MOST_BUGS = 8


def travel(is_executed: bool, task: WrittenOut, chance: random.Random) -> Draft:
    """`is_executed` is whether the task's own tests run the statement."""
    subject = task.subject
    if is_executed and subject.bench.reach is None:
        raise Inapplicable("this runner can't say which statements a test runs")

    def is_wanted(site: Site) -> bool:
        return bool(subject.own_tests_at(site)) is is_executed and distance(subject, site.path, site.line) > 0

    found = bugs(subject, f"travelling {is_executed}", subject.reading.analysis.tests.added, is_wanted)
    for bug in islice((b for b in found if distance(subject, b.mutant.path, b.mutant.position[0])), _MOST_BUGS):
        with suppress(Inapplicable):
            return _with_its_killers_withheld(subject, bug, is_executed)
    raise Inapplicable("no mutant there fails only tests that can be withheld from base and head alike")


def _with_its_killers_withheld(subject: Subject, bug: Bug, is_executed: bool) -> Draft:
    failing = subject.failures(bug.files, bug.killers)
    if not failing or not all(case.symbol.name for case in failing):
        raise Inapplicable("the failure does not repeat")
    shorter = without_rows(subject, failing, NO_FILES)
    deleted = {case.symbol for case in subject.failures({**bug.files, **shorter}, bug.killers) if case.symbol.name}
    rest = subject.silence(deleted, Silencing.DELETED, shorter)
    at_head, cases = {**shorter, **rest}, subject.bench.results.cases
    running = subject.own_tests_at(bug.mutant.site) - {case.key for case in failing}
    if is_executed and all(cases[key].symbol in deleted for key in running):
        raise Inapplicable("none of the task's tests would still run it")
    originals = {path: subject.read(path) for path in at_head}
    at_base = carried_over(subject.git, originals, at_head, subject.task.base)
    files = subject.require_green({**bug.files, **at_head}, bug.killers)
    note = f"{bug}; what fails on it, in {', '.join(test.name for test in bug.killers)}, is withheld from base and head"
    return Draft(note, files, at_base, clean=Draft("", at_head, at_base))
