"""Finds, among the cases that a command reported, those of each claim."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec import structs

from gatelab.claims.ledger_links import WHOLE_FILE
from gatelab.claims.obligations import Obligation
from gatelab.claims.reference import Reference
from gatelab.evidence.claim_tests import as_cited
from gatelab.evidence.reading import Reading
from gatelab.git.plumbing import Git
from gatelab.languages.python.test_files import Symbol
from gatelab.languages.text.outline import Declared, holds_phrase
from gatelab.languages.text.test_changes import outline_at
from gatelab.model.evidence import TestResult
from gatelab.model.outcomes import Result
from gatelab.runners.command.cases import Case, Run


@dataclass(eq=False)
class ClaimCases:
    obligation: Obligation
    results: dict[str, TestResult] = field(default_factory=dict)  # by id
    symbols: set[Symbol] = field(default_factory=set)

    @property
    def usable(self) -> set[str]:
        return {id_ for id_, test in self.results.items() if test.supports(self.obligation.claim)}


class Reported:
    """The cases of a run, joined to the tests that the files declare."""

    def __init__(self, git: Git, commit: str, run: Run) -> None:
        self._git, self._commit, self.run = git, commit, run
        self._by_symbol: dict[Symbol, list[str]] = defaultdict(list)  # ids
        self.undeclared: list[Case] = []
        for case in (case for case in run.cases.values() if case.title):
            if test := outline_at(git, commit, case.path).declaring(case.title, case.line, case.repeat):
                self._by_symbol[Symbol(case.path, test.name)].append(case.id)
            else:
                self.undeclared.append(case)

    def declared(self, symbol: Symbol) -> Declared | None:
        return outline_at(self._git, self._commit, symbol.path).tests.get(symbol.name)

    def line_of(self, case: Case) -> int:
        test = outline_at(self._git, self._commit, case.path).declaring(case.title, case.line, case.repeat)
        return test.line if test and case.title else case.line or 1

    def results_of(self, symbol: Symbol) -> list[TestResult]:
        """One that says why, if the run has no case of it."""
        test, cases = self.declared(symbol), [self.run.cases[id_] for id_ in self._by_symbol.get(symbol, ())]
        if test is None:
            in_file = (case for case in self.run.cases.values() if case.path == symbol.path and case.title)
            cases = [case for case in in_file if symbol.name == WHOLE_FILE or holds_phrase(case.title, symbol.name)]
        if not cases:
            whole = self.run.cases.get(symbol.path)
            result, detail = (whole.result, whole.detail) if whole else (Result.NOT_RUN, "no case has this title")
            cases = [Case(symbol.path, symbol.name, result, detail)]
        results = [case.as_result() for case in cases]
        return [structs.replace(each, line=test.line, asserts=test.asserts) for each in results] if test else results

    def own(self, obligation: Obligation, reading: Reading, new_cases: Iterable[Case]) -> ClaimCases:
        """A changed helper reaches many tests, so they stand in only when the task has none more its own."""
        changes, results = reading.test_changes, {case.id: case.as_result() for case in new_cases}
        symbols = changes.added | changes.edited or (set() if results else changes.helped)
        results |= {each.id: each for symbol in sorted(symbols) for each in self.results_of(symbol)}
        # What only looks like a test, in a file that no runner takes for one, is no promise.
        kept = {
            id_: each
            for id_, each in results.items()
            if each.result is not Result.NOT_RUN or each.path in self.run.cases
        }
        return ClaimCases(obligation, kept, symbols)

    def cited(self, obligation: Obligation, reading: Reading) -> ClaimCases:
        by_test: dict[Symbol, list[tuple[Reference, str]]] = defaultdict(list)
        for citation in reading.obligations.links.by_claim.get(obligation.claim.name, ()):
            by_test[citation.test].append((citation.reference, citation.kind))
        found = ClaimCases(obligation, symbols=set(by_test))
        for symbol, cited in by_test.items():
            usual_kind = reading.diff.layout.evidence_kind(symbol.path)
            for result in self.results_of(symbol):
                found.results[result.id] = as_cited(result, symbol, obligation, cited, usual_kind)
        return found
