"""Citations in a project that a command tests: ids in titles and comments, and a ledger's links by file and title."""

from collections.abc import Hashable, Iterator

from gatelab.claims.citations import Citation
from gatelab.claims.contract import Contract
from gatelab.claims.ledger_links import WHOLE_FILE
from gatelab.claims.reference import Reference
from gatelab.git.layout import Role
from gatelab.languages.python.test_files import Symbol, TestFiles
from gatelab.languages.text.outline import Declared
from gatelab.languages.text.test_changes import outline_at


def title_citations(files: TestFiles, contract: Contract) -> Iterator[Citation]:
    if not contract.current:
        return
    for link in (link for link in contract.ledger if link.claim in contract.current):
        outline, claim = outline_at(files.git, files.commit, link.path), contract.current[link.claim]
        tests = list(outline.tests.values())
        at_line = [test for test in tests if test.line <= link.line <= test.end_line]
        found = [(test.name, test.line) for test in (outline.titled(link.title) if link.title else at_line or tests)]
        # One that the file does not declare is still named: a run may report it, and it is absent otherwise.
        for name, line in found or [(link.title or WHOLE_FILE, 1)]:
            yield Citation(Symbol(link.path, name), Reference(claim.spec, claim.id), line, kind=link.kind)
    for path in files.layout.with_role(Role.TEST_DATA):
        for test in outline_at(files.git, files.commit, path).tests.values():
            for reference in _mentioned_by(test, contract):
                symbol, scope = Symbol(path, test.name), test.name.rpartition(".")[2]  # as a Python test's is
                yield Citation(symbol, reference, test.line, scope=scope, surroundings=(test.prose,))


def title_state(files: TestFiles, test: Symbol, contract: Contract) -> tuple[Hashable, set[Reference]] | None:
    """A test's code and citations, to tell when either last changed."""
    declared = outline_at(files.git, files.commit, test.path).tests.get(test.name)
    return (declared.content, set(_mentioned_by(declared, contract))) if declared else None


def _mentioned_by(test: Declared, contract: Contract) -> list[Reference]:
    named = contract.mentioned_in_name(test.titles[-1]) if test.titles[-1].isidentifier() else ()
    return list(dict.fromkeys([*contract.mentioned_in(test.prose), *named]))
