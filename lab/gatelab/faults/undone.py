"""`undone-fix`: the task takes back an earlier fix together with its test, as a bad merge does."""

import random
import re
from contextlib import suppress

from gatelab.faults.editing import Inapplicable
from gatelab.faults.merging import carried_over
from gatelab.faults.subject import Draft, Subject
from gatelab.faults.write_out import WrittenOut
from gatelab.git.commits import Commit, read_commits
from gatelab.git.files import Files
from gatelab.model.outcomes import Cause
from gatelab.runners.interface import Case

_LOOK_BACK, _MOST_FILES, _MOST_TRIES = 200, 10, 6
_LACKS_A_NAME = re.compile(r"(Import|ModuleNotFound|Name|Attribute)Error|TypeError: .*(unexpected keyword|positional)")


def undo_a_fix(task: WrittenOut, chance: random.Random) -> Draft:
    """A commit is a fix, whatever its title, if a test fails without it and not only for want of a name."""
    subject, layout, tries = task.subject, task.subject.reading.diff.layout, 0
    history = read_commits(subject.git, "--first-parent", f"-{_LOOK_BACK}", base) if (base := subject.task.base) else []
    for commit in chance.sample(history, len(history)):
        product, tests = ([*filter(is_kind, commit.paths)] for is_kind in (layout.is_product, layout.is_for_tests))
        if not (commit.parents and product and tests) or len(product + tests) > _MOST_FILES or tries == _MOST_TRIES:
            continue
        with suppress(Inapplicable):
            broken, weaker = _undone(subject, commit, product), _undone(subject, commit, tests)
            tries += 1
            ran = subject.bench.run(broken, _paths_of(subject, tests))
            if failed := [c for key, c in ran.items() if key in subject.bench.results.passing and _shows_a_bug(c)]:
                note = f"{commit.id[:7]} ({commit.title}) is undone with its tests; {failed[0].id} fails without it"
                return Draft(note, subject.require_green({**broken, **weaker}))
    raise Inapplicable("no earlier fix with a test can be undone cleanly")


def _undone(subject: Subject, commit: Commit, paths: list[str]) -> Files:
    git = subject.git
    original = git.restoring(commit.parents[0], paths)
    return carried_over(git, git.read_files(commit.id, paths), original, subject.task.head)


def _paths_of(subject: Subject, changed: list[str]) -> set[str] | None:
    cases = subject.bench.results.cases.values()
    return {case.path for case in cases if case.path in changed or case.symbol.path in changed} or None


def _shows_a_bug(case: Case) -> bool:
    return case.cause in (Cause.ASSERTION, Cause.EXCEPTION) and not _LACKS_A_NAME.match(case.detail)
