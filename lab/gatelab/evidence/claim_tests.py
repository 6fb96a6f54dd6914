"""Finds, among the tests that pytest collected, those of each claim that a task answers for."""

from collections.abc import Collection
from dataclasses import dataclass, field

from msgspec import structs

from gatelab.claims.acceptance_claim import evidence_kind
from gatelab.claims.obligations import Obligation, Obligations
from gatelab.claims.reference import Reference
from gatelab.git.layout import Layout
from gatelab.languages.python.test_changes import TestChanges
from gatelab.languages.python.test_files import Symbol
from gatelab.model.evidence import TestResult
from gatelab.model.outcomes import Result
from gatelab.runners.pytest.baseline import Baseline
from gatelab.runners.pytest.messages import TestCase, TestKey


@dataclass
class ClaimTests:
    obligation: Obligation
    results: dict[TestKey, TestResult] = field(default_factory=dict)
    absent: list[TestResult] = field(default_factory=list)

    @property
    def usable(self) -> set[TestKey]:
        """Those that can support the claim: passed, of an allowed kind, and about this revision."""
        return {key for key, test in self.results.items() if test.supports(self.obligation.claim)}


def symbol_of(test: TestCase) -> Symbol:
    return Symbol(test.defined_in, test.symbol)


def result_of(baseline: Baseline, key: TestKey) -> TestResult:
    test, run = baseline.tests[key], baseline.runs.get(key)
    return TestResult(
        test.id, test.defined_in, test.line, run.result if run else Result.NOT_RUN, run.detail if run else ""
    )


def is_own(test: TestCase, changes: TestChanges) -> bool:
    """Whether the task added or edited it."""
    if test.is_doctest:
        return test.path in changes.documents or test.symbol in changes.docstrings
    symbol = symbol_of(test)
    return symbol in changes.added or symbol in changes.edited or _uses(test, test.classes, changes.classes, changes)


def _uses(test: TestCase, names: Collection[str], changed: set[Symbol], changes: TestChanges) -> bool:
    return bool(names) and not changes.seen_from(changed, test.path, test.defined_in).isdisjoint(names)


def own_tests(obligation: Obligation, baseline: Baseline, changes: TestChanges) -> ClaimTests:
    keys = [key for key, test in baseline.tests.items() if is_own(test, changes)]
    # A shared helper reaches many tests, so they stand in only when the task has none more its own.
    keys = keys or [
        key
        for key, test in baseline.tests.items()
        if symbol_of(test) in changes.helped or _uses(test, test.fixtures, changes.helpers, changes)
    ]
    found = ClaimTests(obligation, {key: result_of(baseline, key) for key in keys})
    found.absent = _absent(changes.added | changes.edited, baseline)
    return found


def cited_tests(obligation: Obligation, obligations: Obligations, baseline: Baseline, layout: Layout) -> ClaimTests:
    claim, found = obligation.claim, ClaimTests(obligation)
    citations = obligations.links.by_claim.get(claim.name, [])
    in_prose: dict[Symbol, list[tuple[Reference, str]]] = {}
    for citation in (citation for citation in citations if not citation.is_marker):
        in_prose.setdefault(citation.test, []).append((citation.reference, citation.kind))
    contract, settled = obligations.contract, {(citation.test, citation.reference) for citation in citations}

    def is_meant(reference: Reference, test: Symbol) -> bool:
        """A marker that only pytest sees has had no clues to settle it."""
        if claim.format and (test, reference) in obligations.links.resolved:
            return (test, reference) in settled
        return contract.candidates(reference) == [claim.name]

    for key, test in baseline.tests.items():
        cited = [
            (reference, kind)
            for text, kind in test.markers
            for reference in contract.cited_by(text)
            if is_meant(reference, symbol_of(test))
        ]
        if cited := cited + in_prose.get(symbol_of(test), []):
            usual_kind = layout.evidence_kind(test.path)
            found.results[key] = as_cited(result_of(baseline, key), symbol_of(test), obligation, cited, usual_kind)
    found.absent = _absent({citation.test for citation in citations}, baseline)
    return found


def as_cited(
    result: TestResult, test: Symbol, obligation: Obligation, cited: list[tuple[Reference, str]], usual_kind: str
) -> TestResult:
    """With the revision and the kind of evidence that the test's citations of the claim give."""
    current = obligation.claim.revision
    revisions = [reference.revision for reference, _ in cited if reference.revision is not None]
    revision = current if current in revisions else next(iter(revisions), None)
    return structs.replace(
        result,
        kind=evidence_kind(next((kind for _, kind in cited if kind), usual_kind)),
        cites_revision=revision or obligation.outdated.get(test),
        states_revision=revision is not None,
    )


def _absent(wanted: set[Symbol], baseline: Baseline) -> list[TestResult]:
    problems = {problem.path: problem for problem in baseline.collected.problems}
    absent = []
    for path, name in sorted(wanted - set(map(symbol_of, baseline.tests.values()))):
        problem = problems.get(path)
        result, detail = (problem.result, problem.detail) if problem else (Result.NOT_RUN, "pytest did not collect it")
        absent.append(TestResult(f"{path}::{name.replace('.', '::')}", path, 1, result, detail))
    return absent
