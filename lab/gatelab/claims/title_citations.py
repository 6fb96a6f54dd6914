"""Citations in tests that are not read as Python: ids in titles and comments."""

from collections.abc import Hashable, Iterator

from gatelab.claims.citations import Citation
from gatelab.claims.contract import Contract
from gatelab.claims.reference import Reference
from gatelab.git.command_layout import is_code
from gatelab.git.layout import Role
from gatelab.languages.python.test_files import Symbol, TestFiles
from gatelab.languages.text.outline import Declared, Outline


def outline_of(files: TestFiles, path: str) -> Outline:
    from gatelab.languages.text.test_changes import outline_at  # it loads parsers that most Python projects never need

    return outline_at(files.git, files.commit, path)


def title_citations(files: TestFiles, contract: Contract) -> Iterator[Citation]:
    for path in filter(is_code, files.layout.with_role(Role.TEST_DATA) if contract.current else ()):
        for test in outline_of(files, path).tests.values():
            for reference in _mentioned_by(test, contract):
                symbol, scope = Symbol(path, test.name), test.name.rpartition(".")[2]  # as a Python test's is
                yield Citation(symbol, reference, test.line, scope=scope, surroundings=(test.prose,))


def title_state(files: TestFiles, test: Symbol, contract: Contract) -> tuple[Hashable, set[Reference]] | None:
    """A test's code and citations, to tell when either last changed."""
    declared = outline_of(files, test.path).tests.get(test.name)
    return (declared.content, set(_mentioned_by(declared, contract))) if declared else None


def _mentioned_by(test: Declared, contract: Contract) -> list[Reference]:
    named = contract.mentioned_in_name(test.titles[-1]) if test.titles[-1].isidentifier() else ()
    return list(dict.fromkeys([*contract.mentioned_in(test.prose), *named]))
