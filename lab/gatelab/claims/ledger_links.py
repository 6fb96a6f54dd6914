"""The tests that a ledger links to claims, by file and by title or line."""

from collections.abc import Iterator

from gatelab.claims.citations import Citation
from gatelab.claims.contract import Contract
from gatelab.claims.formats.format import LedgerLink
from gatelab.claims.reference import Reference
from gatelab.claims.title_citations import outline_of
from gatelab.languages.python.source import first_line, last_line
from gatelab.languages.python.test_files import Symbol, TestFiles, is_test_name

WHOLE_FILE = "(any test)"  # the name of a linked test where neither the ledger nor the file gives one


def ledger_citations(files: TestFiles, contract: Contract) -> Iterator[Citation]:
    for link in contract.ledger:
        if claim := contract.current.get(link.claim):
            found = (_functions if link.path in files.contents else _titled_tests)(files, link)
            # One that the file does not declare is still named: a run may report it, and it is absent otherwise.
            title = link.title.replace("::", ".") if link.path.endswith(".py") else link.title
            for name, line in found or [(title or WHOLE_FILE, 1)]:
                yield Citation(Symbol(link.path, name), Reference(claim.spec, claim.id), line, kind=link.kind)


def _functions(files: TestFiles, link: LedgerLink) -> list[tuple[str, int]]:
    tests = {name: each for name, each in files.functions(link.path).items() if is_test_name(name)}
    if link.title:
        title = link.title.partition("[")[0].replace("::", ".")
        names = [name for name in tests if f".{title}." in f".{name}."]
    else:
        at_line = [name for name, test in tests.items() if first_line(test) <= link.line <= last_line(test)]
        names = at_line or list(tests)
    return [(name, tests[name].lineno) for name in names]


def _titled_tests(files: TestFiles, link: LedgerLink) -> list[tuple[str, int]]:
    outline = outline_of(files, link.path)
    tests = list(outline.tests.values())
    at_line = [test for test in tests if test.line <= link.line <= test.end_line]
    return [(test.name, test.line) for test in (outline.titled(link.title) if link.title else at_line or tests)]
