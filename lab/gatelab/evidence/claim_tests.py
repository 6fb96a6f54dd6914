"""Finds, among the cases that ran at head, those of each claim that a task answers for."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from msgspec import structs

from gatelab.claims.acceptance_claim import evidence_kind
from gatelab.claims.ledger_links import WHOLE_FILE
from gatelab.claims.obligations import Obligation
from gatelab.claims.reference import Reference
from gatelab.evidence.reading import Reading
from gatelab.evidence.runs import Runs
from gatelab.git.layout import Role
from gatelab.languages.python.test_changes import TestChanges
from gatelab.languages.python.test_files import Symbol
from gatelab.languages.text.outline import holds_phrase
from gatelab.model.evidence import TestResult
from gatelab.model.outcomes import Cause, Result
from gatelab.runners.interface import Case, Results, TestKey


@dataclass(frozen=True, eq=False)
class ClaimTests:
    obligation: Obligation
    results: dict[TestKey, TestResult] = field(default_factory=dict)
    absent: tuple[TestResult, ...] = ()

    @property
    def usable(self) -> set[TestKey]:
        """Those that can support the claim: passed, of an allowed kind, and about this revision."""
        return {key for key, test in self.results.items() if test.supports(self.obligation.claim)}

    @property
    def everything(self) -> tuple[TestResult, ...]:
        return *self.results.values(), *self.absent


def written_tests(changes: TestChanges, runs: Runs) -> list[Case]:
    """Those that the task added or edited."""

    def uses(case: Case, names: Collection[str], changed: set[Symbol]) -> bool:
        return bool(names) and not changes.seen_from(changed, case.path, case.symbol.path).isdisjoint(names)

    def is_written(case: Case) -> bool:
        if case.is_doctest:
            return case.path in changes.documents or case.symbol.name in changes.docstrings
        if not case.is_declared:
            return runs.is_in_a_changed_file(case) and runs.at_base(case, runs.base) is None
        return (
            case.symbol in changes.added or case.symbol in changes.edited or uses(case, case.classes, changes.classes)
        )

    cases = runs.head.results.cases.values()
    # A shared helper reaches many tests, so they stand in only when the task has none more its own.
    return list(filter(is_written, cases)) or [
        case for case in cases if case.symbol in changes.helped or uses(case, case.fixtures, changes.helpers)
    ]


def turned_green(reading: Reading, runs: Runs, others: Iterable[Case]) -> list[Case]:
    """Of tests that the task did not edit, those that fail without it: they were red, or their data is new."""
    diff, candidates = reading.diff, {case.key: case for case in others}
    red = runs.failing_without_change({case.path for case in candidates.values()})
    red = {key: case for key, case in red.items() if key in candidates}
    base = runs.open_base({runs.old_path(case.path) for case in red.values()}) if red else None
    has_new_data = any(diff.layout.role(change.path) is Role.TEST_DATA for change in diff.changes)

    def needs_the_change(case: Case) -> bool:
        if (before := runs.at_base(case, base)) is None or before.result is not Result.PASSED:
            return base is not None
        is_about_names = case.cause is Cause.MISSING_NAME or reading.analysis.lacks_a_new_name(case.detail)
        return has_new_data and not is_about_names

    return [candidates[key] for key, case in red.items() if needs_the_change(case)]


def inferred_tests(obligation: Obligation, cases: Iterable[Case], changes: TestChanges, results: Results) -> ClaimTests:
    # A test that the runner leaves out by its own rules is no promise.
    written = {symbol for symbol in changes.added | changes.edited if symbol.path in results.problems}
    return ClaimTests(obligation, {case.key: case.as_result() for case in cases}, _absent(written, results))


def cited_tests(obligation: Obligation, reading: Reading, results: Results) -> ClaimTests:
    claim, obligations = obligation.claim, reading.obligations
    citations = obligations.links.by_claim.get(claim.name, [])
    contract, settled = obligations.contract, {(citation.test, citation.reference) for citation in citations}

    def is_meant(reference: Reference, test: Symbol) -> bool:
        """A marker that only the runner sees has had no clues to settle it."""
        if (test, reference) in obligations.links.void:
            return False
        if claim.format and (test, reference) in obligations.links.resolved:
            return (test, reference) in settled
        return contract.candidates(reference) == [claim.name]

    cited: dict[TestKey, list[tuple[Reference, str]]] = {}
    for case in results.cases.values():
        for text, kind in case.markers or ():
            for reference in (each for each in contract.cited_by(text) if is_meant(each, case.symbol)):
                cited.setdefault(case.key, []).append((reference, kind))
    missing = set()
    for citation in citations:
        cases = results.by_symbol.get(citation.test) or _by_title(citation.test, reading, results)
        missing |= set() if cases else {citation.test}
        for case in (case for case in cases if case.markers is None or not citation.is_marker):
            cited.setdefault(case.key, []).append((citation.reference, citation.kind))
    layout = reading.diff.layout
    found = {
        key: _as_cited(case, obligation, cited[key], layout.evidence_kind(case.path))
        for key, case in results.cases.items()
        if key in cited
    }
    return ClaimTests(obligation, found, _absent(missing, results))


def _by_title(test: Symbol, reading: Reading, results: Results) -> list[Case]:
    """A ledger may name a whole file, or a title that is computed."""
    if reading.analysis.test_at(reading.task.head, test):
        return []
    titled = (case for case in results.cases.values() if case.path == test.path and case.markers is None)
    return [case for case in titled if test.name == WHOLE_FILE or holds_phrase(case.id, test.name)]


def _as_cited(case: Case, obligation: Obligation, cited: list[tuple[Reference, str]], usual_kind: str) -> TestResult:
    """With the revision and the kind of evidence that the test's citations of the claim give."""
    current = obligation.claim.revision
    revisions = [reference.revision for reference, _ in cited if reference.revision is not None]
    revision = current if current in revisions else next(iter(revisions), None)
    return structs.replace(
        case.as_result(),
        kind=evidence_kind(next((kind for _, kind in cited if kind), usual_kind)),
        cites_revision=revision or obligation.outdated.get(case.symbol),
        states_revision=revision is not None,
    )


def _absent(wanted: set[Symbol], results: Results) -> tuple[TestResult, ...]:
    absent = []
    for path, name in sorted(wanted - results.by_symbol.keys()):
        problem = results.problems.get(path)
        result, detail = (problem.result, problem.detail) if problem else (Result.NOT_RUN, "the runner did not find it")
        id_ = f"{path}::{name.replace('.', '::') if path.endswith('.py') else name}"
        absent.append(TestResult(id_, path, 1, result, detail))
    return tuple(absent)
