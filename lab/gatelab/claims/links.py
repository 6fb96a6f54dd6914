"""Resolves citations to claims, and to the revision that each one means."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

from gatelab.claims.citations import Citation, citations_in
from gatelab.claims.contract import Contract, Reference, contract_at
from gatelab.claims.formats.format import LedgerLink
from gatelab.claims.ledger_links import ledger_citations, links_elsewhere
from gatelab.history.commits import read_commits
from gatelab.history.shape import shape
from gatelab.history.test_files import Symbol, TestFiles
from gatelab.model.errors import UsageError

_LOOK_BACK = 200  # commits of one test file


@dataclass(frozen=True)
class Links:
    by_claim: dict[str, list[Citation]]  # by the claim's name
    unknown: list[Citation]  # markers that name no claim
    whole_specs: list[Citation]
    # Tests in other languages, by the claim's name: the ledger's links, and the lines that cite the claim.
    elsewhere: dict[str, list[LedgerLink]]

    def tests_of(self, name: str) -> set[Symbol]:
        return {citation.test for citation in self.by_claim.get(name, ())}


def resolve_links(files: TestFiles, contract: Contract, earlier: Contract | None = None) -> Links:
    """`earlier` keeps a bare id's meaning when a later spec uses the same id. Without it, ambiguity is dropped."""
    links = Links(defaultdict(list), [], [], links_elsewhere(files, contract))
    citations = [*citations_in(files, contract), *ledger_citations(files, contract)]
    qualified = {(c.test, c.reference.id.lower()) for c in citations if c.reference.spec}
    for citation in citations:
        reference = citation.reference
        names = contract.candidates(reference)
        if len(names) > 1 and earlier and len(earlier.candidates(reference)) == 1 and not citation.is_marker:
            names = earlier.candidates(reference)
        if len(names) == 1:
            links.by_claim[names[0]].append(citation)
        elif not names:
            (links.whole_specs if reference.id in contract.specs else links.unknown).append(citation)
        elif earlier and (citation.test, reference.id.lower()) not in qualified:
            raise UsageError(
                f"{citation.test.path}:{citation.line}: {reference} is ambiguous; write {' or '.join(names)}."
            )
    return links


def revision_when_last_changed(files: TestFiles, test: Symbol, name: str, contract: Contract) -> int | None:
    """The revision of a claim that was in force when a test, or its citations, last changed."""

    def state(files: TestFiles, path: str) -> tuple[Hashable, set[Reference]] | None:
        function = files.functions(path).get(test.name)
        cited = {c.reference for c in citations_in(files, contract, [path]) if c.test.name == test.name}
        return ((shape(function.body), shape(function.decorator_list)), cited) if function else None

    git, layout, now = files.git, files.layout, state(files, test.path)
    touching = git.line("rev-list", "--first-parent", f"-{_LOOK_BACK}", files.commit or "", "--", test.path).split()
    for commit in read_commits(git, "--no-walk=unsorted", *touching) if touching else ():
        parent = commit.parents[0] if commit.parents else None
        if commit.id == touching[-1] or state(TestFiles(git, parent, layout), test.path) != now:
            try:
                claim = contract_at(git, commit.id, layout).current.get(name)
            except UsageError:
                return None
            return claim.revision if claim else 1
    return None
