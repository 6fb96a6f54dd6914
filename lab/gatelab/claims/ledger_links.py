"""Links that a ledger makes to Python tests, and every link to a test in another language."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from gatelab.claims.citations import Citation
from gatelab.claims.contract import Contract
from gatelab.claims.formats.format import LedgerLink
from gatelab.claims.reference import Reference
from gatelab.git.layout import Role
from gatelab.git.plumbing import as_text
from gatelab.languages.python.source import Function, first_line, last_line
from gatelab.languages.python.test_files import Symbol, TestFiles, is_test_name
from gatelab.languages.task_diff import TaskDiff

WHOLE_FILE = "(any test)"  # the name of a linked test where neither the ledger nor the file gives one
_OTHER_LANGUAGE = re.compile(r"\.([cm]?[jt]sx?|go|rs|java|kt|rb|cs)$")


def ledger_citations(files: TestFiles, contract: Contract) -> Iterator[Citation]:
    for link in contract.ledger:
        if link.path.endswith(".py") and (claim := contract.current.get(link.claim)):
            tests = {name: each for name, each in files.functions(link.path).items() if is_test_name(name)}
            # A test that does not exist is still named, so that it is reported as absent.
            for name in _linked_tests(link, tests) or [link.title.replace("::", ".") or WHOLE_FILE]:
                line = tests[name].lineno if name in tests else 1
                reference = Reference(claim.spec, claim.id)
                yield Citation(Symbol(link.path, name), reference, line, kind=link.kind)


def links_elsewhere(files: TestFiles, contract: Contract) -> dict[str, list[LedgerLink]]:
    links: dict[str, list[LedgerLink]] = defaultdict(list)
    for link in contract.ledger:
        if not link.path.endswith(".py"):
            links[link.claim].append(link)
    paths = files.layout.with_role(Role.TEST_DATA) if contract.current else []
    for path, data in files.git.read_files(files.commit, list(filter(_OTHER_LANGUAGE.search, paths))).items():
        specs = {name.partition("/")[0] for name, own in links.items() if any(link.path == path for link in own)}
        for number, line in enumerate(as_text(data).split("\n"), 1):
            for reference in contract.mentioned_in(line) if re.search(r"\d|/", line) else ():
                names = contract.candidates(reference)
                names = [n for n in names if n.partition("/")[0] in specs] if len(names) > 1 else names
                if len(names) == 1:
                    links[names[0]].append(LedgerLink(names[0], path, line=number, citing_text=line.strip()))
    return dict(links)


def is_changed_elsewhere(diff: TaskDiff, links: Sequence[LedgerLink], earlier: Sequence[LedgerLink]) -> bool:
    """Whether the task changed a file that the ledger links, or added a link or a citing line."""
    changed = {change.path for change in diff.changes if change.blob and change.blob != change.old_blob}
    moved = {change.old_path: change.path for change in diff.changes}
    before = Counter((moved.get(link.path, link.path), link.title, link.citing_text) for link in earlier)
    added = Counter((link.path, link.title, link.citing_text) for link in links) - before
    return bool(added) or any(link.path in changed and not link.citing_text for link in links)


def _linked_tests(link: LedgerLink, tests: dict[str, Function]) -> list[str]:
    if link.title:
        title = link.title.partition("[")[0].replace("::", ".")
        return [name for name in tests if f".{title}." in f".{name}."]
    return [name for name, test in tests.items() if first_line(test) <= link.line <= last_line(test)] or list(tests)
