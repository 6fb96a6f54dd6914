"""`drop-link` and `old-revision`: faults in how tests and results refer to a claim."""

import random
import re
from collections.abc import Callable

from gatelab.claims.formats.format import demands_link
from gatelab.faults import spec_edits
from gatelab.faults.editing import Inapplicable, Silencing
from gatelab.faults.subject import Draft
from gatelab.faults.write_out import ChosenClaim, WrittenOut
from gatelab.git.files import NO_FILES, Files

_WRITTEN_REVISION = re.compile(rb"(claim_?Revision\W+)\d+", re.IGNORECASE)


def remove_citations(task: WrittenOut, chance: random.Random) -> Draft:
    target = _owing_a_link(task, chance)
    if target.claim.format:
        return Draft(f"no test is linked to {target.claim.identity}", spec_edits.unlinked(task, target))
    marker = rf"^[ \t]*@[\w.]*claim\(\s*['\"]{_citation(target)}['\"][^)\n]*\)\s*?\n"
    files = _rewrite(task, target, lambda text: re.sub(marker, "", text, flags=re.MULTILINE))
    files = _rewrite(task, target, lambda text: _without_citations(text, target, ""), files)
    return Draft(f"no test cites {target.claim.identity}", task.subject.require_green(files, target.tests))


def misspell_citations(task: WrittenOut, chance: random.Random) -> Draft:
    target = _owing_a_link(task, chance)
    if target.claim.format:
        return Draft(f"the tests misspell {target.claim.id}", spec_edits.misspelt(task, target))
    files = _rewrite(task, target, lambda text: _without_citations(text, target, f"{target.claim.id}X"))
    return Draft(f"the tests cite {target.claim.id}X instead", task.subject.require_green(files, target.tests))


def uncollect_tests(task: WrittenOut, chance: random.Random) -> Draft:
    subject, tests = task.subject, task.choose(chance).tests
    files = subject.silence(tests, Silencing.UNCOLLECTED, task.files)
    return Draft("the tests are edited so that the runner leaves them out", subject.require_green(files, tests))


def receipt_of_old_revision(task: WrittenOut, chance: random.Random) -> Draft:
    target = task.choose(chance)
    revised = _revised(task, target)
    files = {} if target.claim.has_derived_revision else _cite(task, target, f"@{target.claim.revision + 1}")
    return Draft("the receipt is for the revision before", {**files, **revised}, revised, presents_receipt=True)


def citation_of_old_revision(task: WrittenOut, chance: random.Random) -> Draft:
    target = task.choose(chance)
    revised = _revised(task, target)
    files = _cite(task, target, f"@{target.claim.revision}")
    return Draft("the tests cite the revision before", {**files, **revised}, revised)


def tests_older_than_revision(task: WrittenOut, chance: random.Random) -> Draft:
    target = task.choose(chance)
    revised, files = _revised(task, target), _cite(task, target, "")
    # Every test file, so that none of them differs between base and head.
    diff = task.subject.reading.diff
    tests = {
        c.path: task.subject.read(c.path) for c in diff.changes if c.blob and diff.layout.reason(c.path) == "tests"
    }
    note = "the tests cite no revision, and were last changed before it"
    return Draft(note, {**files, **revised}, revised, before_base={**tests, **files})


def _owing_a_link(task: WrittenOut, chance: random.Random) -> ChosenClaim:
    target = task.choose(chance)
    had_links = {owed.claim.name for owed in task.subject.reading.obligations.owed if owed.tests_at_base}
    if demands_link(target.claim) or task.flags_untraced_claims or target.claim.name in had_links:
        return target
    raise Inapplicable("neither the claim's format nor the policy demands a link, and base had none")


def _citation(target: ChosenClaim) -> str:
    return rf"(?<![\w-])((?:{re.escape(target.claim.spec)}/)?{re.escape(target.claim.id)})(@\d+)?(?![\w-])"


def _without_citations(text: str, target: ChosenClaim, replacement: str) -> str:
    in_name = "_?".join(re.findall(r"[A-Za-z]+|\d+", target.claim.id))
    text = re.sub(_citation(target), lambda _: replacement, text, flags=re.IGNORECASE)
    return re.sub(rf"((?:def test|class Test)\w*?){in_name}(?!\d)", r"\1case", text, flags=re.IGNORECASE)


def _rewrite(task: WrittenOut, target: ChosenClaim, change: Callable[[str], str], files: Files = NO_FILES) -> Files:
    texts = {test.path: _text(task, test.path, files) for test in target.tests}
    return {path: change(text).encode(errors="surrogateescape") for path, text in texts.items()}


def _text(task: WrittenOut, path: str, files: Files = NO_FILES) -> str:
    return task.subject.read(path, {**task.files, **files}).decode(errors="surrogateescape")


def _cite(task: WrittenOut, target: ChosenClaim, revision: str) -> Files:
    if target.claim.format:
        return spec_edits.citing(task, target, revision)
    if revision and not all(re.search(_citation(target), _text(task, test.path)) for test in target.tests):
        raise Inapplicable("a test cites the claim by its name alone, which can't hold a revision")
    return _rewrite(task, target, lambda text: re.sub(_citation(target), rf"\g<1>{revision}", text))


def _revised(task: WrittenOut, target: ChosenClaim) -> Files:
    claim = target.claim
    if claim.format:
        return spec_edits.reworded(task, claim)
    lines = task.subject.read(claim.path, task.files).splitlines(keepends=True)
    above, rest = b"".join(lines[: claim.line - 1]), b"".join(lines[claim.line - 1 :])
    rest, count = _WRITTEN_REVISION.subn(rb"\g<1>%d" % (claim.revision + 1), rest, count=1)
    if not count:
        raise Inapplicable("the claim's format has no written revision")
    return {claim.path: above + rest}
