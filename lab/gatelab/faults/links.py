"""`drop-link` and `old-revision`: faults in how tests and results refer to a claim."""

import random
import re
from collections.abc import Callable

from gatelab.faults import spec_edits
from gatelab.faults.subject import Draft, Inapplicable
from gatelab.faults.write_out import Target, WrittenOut
from gatelab.git.files import NO_FILES, Files
from gatelab.languages.python.source import SourceFile
from gatelab.languages.python.test_files import functions_in


def remove_citations(task: WrittenOut, chance: random.Random) -> Draft:
    target = task.choose(chance)
    if target.claim.format:
        return Draft(f"no test is linked to {target.claim.identity}", spec_edits.unlinked(task, target))
    marker = rf"^[ \t]*@[\w.]*claim\(\s*['\"]{_citation(target)}['\"][^)\n]*\)\s*?\n"
    files = _rewrite(task, target, lambda text: re.sub(marker, "", text, flags=re.MULTILINE))
    files = _rewrite(task, target, lambda text: _without_citations(text, target, ""), files)
    return Draft(f"no test cites {target.claim.identity}", task.subject.require_green(files, target.tests))


def misspell_citations(task: WrittenOut, chance: random.Random) -> Draft:
    target = task.choose(chance)
    if target.claim.format:
        return Draft(f"the tests misspell {target.claim.id}", spec_edits.misspelt(task, target))
    files = _rewrite(task, target, lambda text: _without_citations(text, target, f"{target.claim.id}X"))
    return Draft(f"the tests cite {target.claim.id}X instead", task.subject.require_green(files, target.tests))


def uncollect_tests(task: WrittenOut, chance: random.Random) -> Draft:
    target, files = task.choose(chance), {}
    if not all(test.path.endswith(".py") for test in target.tests):
        raise Inapplicable("a scenario has no function to rename")
    for path in sorted({test.path for test in target.tests}):
        source = task.subject.parse(path, task.files)
        names = {test.name for test in target.tests if test.path == path}
        starts = (_name_offset(source, f.lineno, f.name) for name, f in functions_in(source.tree) if name in names)
        files[path] = source.edited((start, start, "disabled_") for start in starts)
    return Draft(
        "the tests are renamed, so that pytest leaves them out", task.subject.require_green(files, target.tests)
    )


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


def _citation(target: Target) -> str:
    return rf"(?<![\w-])((?:{re.escape(target.claim.spec)}/)?{re.escape(target.claim.id)})(@\d+)?(?![\w-])"


def _without_citations(text: str, target: Target, replacement: str) -> str:
    in_name = "_?".join(re.findall(r"[A-Za-z]+|\d+", target.claim.id))
    text = re.sub(_citation(target), lambda _: replacement, text, flags=re.IGNORECASE)
    return re.sub(rf"((?:def test|class Test)\w*?){in_name}(?!\d)", r"\1case", text, flags=re.IGNORECASE)


def _rewrite(task: WrittenOut, target: Target, change: Callable[[str], str], files: Files = NO_FILES) -> Files:
    sources = (task.subject.parse(path, {**task.files, **files}) for path in {test.path for test in target.tests})
    return {source.path: change(source.text).encode(source.encoding) for source in sources}


def _cite(task: WrittenOut, target: Target, revision: str) -> Files:
    if target.claim.format:
        return spec_edits.citing(task, target, revision)
    sources = [task.subject.parse(test.path, task.files) for test in target.tests]
    if revision and not all(re.search(_citation(target), source.text) for source in sources):
        raise Inapplicable("a test cites the claim by its name alone, which can't hold a revision")
    return _rewrite(task, target, lambda text: re.sub(_citation(target), rf"\g<1>{revision}", text))


def _revised(task: WrittenOut, target: Target) -> Files:
    claim = target.claim
    if claim.format:
        return spec_edits.reworded(task, claim)
    lines = task.subject.read(claim.path, task.files).splitlines(keepends=True)
    rest, count = re.subn(
        rb"(claim_?Revision\W+)\d+",
        rb"\g<1>%d" % (claim.revision + 1),
        b"".join(lines[claim.line - 1 :]),
        count=1,
        flags=re.I,
    )
    if not count:
        raise Inapplicable("the claim's format has no written revision")
    return {claim.path: b"".join(lines[: claim.line - 1]) + rest}


def _name_offset(source: SourceFile, line: int, name: str) -> int:
    return source.text.index(name, source.text.index("def", source.offset(line)) + len("def"))
