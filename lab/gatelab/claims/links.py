"""Resolves each citation to one claim."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

from gatelab.claims.ambiguity import Clue, FileClues, narrowed
from gatelab.claims.citations import Citation, citations_in
from gatelab.claims.contract import Contract, contract_at
from gatelab.claims.ledger_links import ledger_citations
from gatelab.claims.reference import Reference
from gatelab.claims.title_citations import title_citations, title_state
from gatelab.claims.vocabulary import IDS_RESTART
from gatelab.git.commits import read_commits
from gatelab.git.layout import Role
from gatelab.languages.python.shape import shape
from gatelab.languages.python.test_files import Symbol, TestFiles
from gatelab.model.errors import UsageError

_LOOK_BACK = 200  # commits of one test file


@dataclass(frozen=True)
class Links:
    citations: list[Citation]  # as written, whatever became of them
    by_claim: dict[str, list[Citation]]  # by the claim's name
    blankets: dict[str, list[Citation]]  # likewise, those that link nothing because they stand among several
    unknown: list[Citation] = field(default_factory=list)  # markers and tags that name no claim
    whole_specs: list[Citation] = field(default_factory=list)
    unsettled: list[tuple[Citation, list[str]]] = field(default_factory=list)  # with the claims that each fits

    @cached_property
    def resolved(self) -> set[tuple[Symbol, Reference]]:
        return {(citation.test, citation.reference) for group in self.by_claim.values() for citation in group}

    @cached_property
    def void(self) -> set[tuple[Symbol, Reference]]:
        """What a test has written on it, and yet is linked to nothing by."""
        return {(citation.test, citation.reference) for citation in self.citations} - self.resolved

    def tests_of(self, name: str) -> set[Symbol]:
        return {citation.test for citation in self.by_claim.get(name, ())}

    def is_cited(self, name: str) -> bool:
        return bool(self.by_claim.get(name))


@dataclass(frozen=True)
class TaskClues:
    """What a task tells of a bare id at its head."""

    base: Contract
    meant_at_base: Callable[[Citation], set[str]]
    of_change: Callable[[Citation], Iterable[Clue]]


def resolve_links(files: TestFiles, contract: Contract, task: TaskClues | None = None) -> Links:
    """An ambiguous id of an acceptance claim is an error in a task, and is dropped elsewhere."""
    citations = [*citations_in(files, contract), *ledger_citations(files, contract), *title_citations(files, contract)]
    links, clues = Links(citations, defaultdict(list), defaultdict(list)), FileClues(files, contract, citations)
    by_test: dict[Symbol, list[Citation]] = defaultdict(list)
    for citation in citations:
        by_test[citation.test].append(citation)

    def clues_to(citation: Citation) -> Iterator[Clue]:
        yield from clues.nearby(citation, by_test[citation.test])
        yield from clues.in_its_file(citation)
        yield from task.of_change(citation) if task else clues.when_written(citation)

    for citation in chain.from_iterable(by_test.values()):
        reference = citation.reference
        names = _in_its_spec(citation, contract, clues, task.meant_at_base(citation) if task else set())
        if names is None:
            continue
        if is_of_a_format := any(contract.current[name].format for name in names):
            names = narrowed(names, contract, clues_to(citation))
        elif len(names) > 1 and task and len(task.base.candidates(reference)) == 1 and not citation.is_marker:
            names = task.base.candidates(reference)  # a later spec uses the same id
        if len(names) == 1:
            (links.blankets if citation.is_blanket else links.by_claim)[names[0]].append(citation)
        elif not names:
            (links.whole_specs if reference.id in contract.specs else links.unknown).append(citation)
        elif citation.is_blanket or any(
            c.reference.spec and c.reference.id.lower() == reference.id.lower() for c in by_test[citation.test]
        ):
            continue
        elif is_of_a_format:
            links.unsettled.append((citation, names))
        elif task:
            raise UsageError(
                f"{citation.test.path}:{citation.line}: {reference} is ambiguous; write {' or '.join(names)}."
            )
    return links


def _in_its_spec(citation: Citation, contract: Contract, clues: FileClues, meant: set[str]) -> list[str] | None:
    """The claims that fit, within the spec that the test names. None if it is about claims that are not here."""
    claims = [contract.current[name] for name in contract.candidates(citation.reference)]
    # An old citation keeps its meaning when its module's docstring comes to mention a newer spec.
    own = clues.specs_named_outright(citation.surroundings[:1]) or contract.specs
    if kept := [claim.name for claim in claims if claim.format and claim.name in meant and claim.spec in own]:
        return kept
    formats = {claim.format for claim in claims} or contract.formats
    specs = clues.specs_named_outright(citation.surroundings)
    if specs is None or citation.reference.spec or not formats or not formats <= IDS_RESTART:
        return [claim.name for claim in claims]
    names = [claim.name for claim in claims if claim.spec in specs]
    return names if names or (specs and (citation.is_marker or not claims)) else None


def revision_when_last_changed(files: TestFiles, test: Symbol, name: str, contract: Contract) -> int | None:
    """The revision of a claim that was in force when a test, or its citations, last changed."""

    def state(files: TestFiles) -> tuple[Hashable, set[Reference]] | None:
        if files.layout.role(test.path) is Role.TEST_DATA and not test.path.endswith(".feature"):
            return title_state(files, test, contract)
        function = files.functions(test.path).get(test.name)
        cited = {c.reference for c in citations_in(files, contract, [test.path]) if c.test.name == test.name}
        return ((shape(function.body), shape(function.decorator_list)), cited) if function else None

    git, layout, now = files.git, files.layout, state(files)
    touching = git.line("rev-list", "--first-parent", f"-{_LOOK_BACK}", files.commit or "", "--", test.path).split()
    if not touching:
        return None
    for commit in read_commits(git, "--no-walk=unsorted", *touching):
        parent = commit.parents[0] if commit.parents else None
        if commit.id == touching[-1] or state(TestFiles(git, parent, layout)) != now:
            try:
                claim = contract_at(git, commit.id, layout).current.get(name)
            except UsageError:
                return None
            return claim.revision if claim else 1
    return None
