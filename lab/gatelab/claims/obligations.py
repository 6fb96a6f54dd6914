"""Works out which declared claims a task answers for."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from gatelab.claims.citations import Citation
from gatelab.claims.contract import Contract, contract_at
from gatelab.claims.freezing import Timeline, contract_changes
from gatelab.claims.ledger_links import is_changed_elsewhere
from gatelab.claims.links import Links, resolve_links, revision_when_last_changed
from gatelab.history.commits import Commit, read_commits
from gatelab.history.task_diff import TaskDiff
from gatelab.history.test_changes import TestChanges
from gatelab.history.test_files import Symbol, TestFiles
from gatelab.model.claim import Approval, Claim, ContractChange, Owed
from gatelab.model.errors import Unmeasurable, UsageError
from gatelab.model.outcomes import Obstacle


@dataclass(frozen=True)
class Obligation:
    claim: Claim
    why: Owed
    was_proved: bool = False  # tests cited this revision at base
    tests_at_base: frozenset[Symbol] = frozenset()
    # What each citation without a revision means, where that is not the current one.
    outdated: dict[Symbol, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Obligations:
    contract: Contract
    links: Links
    owed: list[Obligation]
    proved_earlier: list[Obligation]
    outstanding: list[str]
    contract_changes: list[ContractChange]
    questions: list[str]


def find_obligations(
    diff: TaskDiff,
    tests: TestChanges,
    head_files: TestFiles,
    changes_source: bool,
    approvals: Sequence[Approval],
    specs: Sequence[str],
) -> Obligations:
    try:
        return _Finder(diff, tests, head_files, changes_source).find(approvals, specs)
    except UsageError as error:
        raise Unmeasurable(Obstacle.CLAIMS, str(error)) from error


class _Finder:
    def __init__(self, diff: TaskDiff, tests: TestChanges, head_files: TestFiles, changes_source: bool) -> None:
        self._diff, self._tests, self._changes_source = diff, tests, changes_source
        self._questions: list[str] = []
        self._head = contract_at(diff.git, diff.head, diff.layout)
        self._base = self._readable(diff.base, Contract(), "base")
        self._base_files = TestFiles(diff.git, diff.base, diff.layout)
        self._links = resolve_links(head_files, self._head, self._base)
        self._base_links = resolve_links(self._base_files, self._base)
        self._commits: list[Commit] = []
        if self._head.current or self._base.current:
            span = [diff.head, *([f"^{diff.base}"] if diff.base else [])]
            self._commits = read_commits(diff.git, "--topo-order", "--reverse", *span)

    def find(self, approvals: Sequence[Approval], specs: Sequence[str]) -> Obligations:
        head = self._head
        reasons = self._reasons(specs)
        owed = [self._obligation(head.active[name], why) for name, why in sorted(reasons.items())]
        others = [claim for name, claim in head.active.items() if name not in reasons]
        specs_at_hand = {obligation.claim.spec for obligation in owed}
        self._questions += [
            f"{c.test.path}:{c.line} cites {c.reference}, which is not a declared claim."
            for c in self._links.unknown
            if self._is_changed(c)
        ]
        return Obligations(
            contract=head,
            links=self._links,
            owed=owed,
            proved_earlier=[
                Obligation(claim, Owed.WEAKENED, True, frozenset(tests))
                for claim in others
                if (tests := self._base_links.tests_of(claim.name))
            ],
            outstanding=[c.identity for c in others if c.spec in specs_at_hand and not self._links.tests_of(c.name)],
            contract_changes=contract_changes(self._timeline(), approvals),
            questions=self._questions,
        )

    def _reasons(self, specs: Sequence[str]) -> dict[str, Owed]:
        """Later reasons outrank earlier ones."""
        head, base, reasons = self._head, self._base, {}
        whole_specs = set(specs)
        if self._changes_source:
            whole_specs |= {spec for commit in self._commits for spec in head.specs_mentioned_in(commit.message)}
            whole_specs |= {c.reference.id for c in self._links.whole_specs if self._is_changed(c)}
        for name, claim in head.active.items():
            if claim.spec in whole_specs:
                reasons[name] = Owed.WHOLE_SPEC
            if self._loses_tests(name):
                reasons[name] = Owed.WEAKENED
            if self._changes_source and any(map(self._is_changed, self._links.by_claim.get(name, ()))):
                reasons[name] = Owed.CITED_BY_TEST
            if self._changes_source and self._is_changed_elsewhere(name):
                reasons[name] = Owed.CITED_BY_TEST
        if self._changes_source:
            reasons |= dict.fromkeys(self._cited_by_commits(set(reasons)), Owed.CITED_BY_COMMIT)
            for name, claim in head.active.items():
                if not claim.is_due:
                    continue
                if name not in base.current:
                    reasons[name] = Owed.ADDED
                elif name not in base.active or claim.revision != base.active[name].revision:
                    reasons[name] = Owed.REVISED
        return reasons

    def _cited_by_commits(self, owed: set[str]) -> list[str]:
        cited = []
        for commit in self._commits:
            for reference in self._head.mentioned_in(commit.message):
                names = [name for name in self._head.candidates(reference) if name in self._head.active]
                if len(names) == 1:
                    cited += names
                elif names and owed.isdisjoint(names):
                    self._questions.append(
                        f"Commit {commit.id[:7]} cites {reference}, which fits {' and '.join(names)}."
                    )
        return cited

    def _loses_tests(self, name: str) -> bool:
        """Any edit to a test that it had might have weakened it. The evidence will tell."""
        tests = self._tests
        kept = {tests.at_base(test) for test in self._links.tests_of(name) if test not in tests.edited | tests.helped}
        revisions = [
            {c.reference.revision for c in links.by_claim.get(name, ())} for links in (self._base_links, self._links)
        ]
        current = self._head.active[name].revision
        lost_revision = current in revisions[0] and not revisions[1] <= {current, None} | revisions[0]
        return lost_revision or not self._base_links.tests_of(name) <= kept

    def _is_changed(self, citation: Citation) -> bool:
        test = citation.test
        return test in self._tests.added or test in self._tests.edited or self._is_new_citation(citation)

    def _is_changed_elsewhere(self, name: str) -> bool:
        links, earlier = self._links.elsewhere.get(name, ()), self._base_links.elsewhere.get(name, ())
        return is_changed_elsewhere(self._diff, links, earlier)

    def _is_new_citation(self, citation: Citation) -> bool:
        was = self._tests.at_base(citation.test)
        if all(file.path != citation.test.path for file in self._diff.tests):
            return False
        links = self._base_links
        earlier = [
            *(c for group in links.by_claim.values() for c in group),
            *links.unknown,
            *links.whole_specs,
        ]
        return not any(old.test == was and old.reference == citation.reference for old in earlier)

    def _obligation(self, claim: Claim, why: Owed) -> Obligation:
        def meant(citation: Citation) -> int:
            if citation.reference.revision is not None or claim.revision == 1:
                return citation.reference.revision or 1
            return revision_when_last_changed(self._base_files, citation.test, claim.name, self._base) or 1

        at_base = {citation.test: meant(citation) for citation in self._base_links.by_claim.get(claim.name, ())}
        outdated = {
            citation.test: revision
            for citation in self._links.by_claim.get(claim.name, ())
            if citation.reference.revision is None and not self._is_changed(citation)
            if (revision := at_base.get(self._tests.at_base(citation.test), claim.revision)) != claim.revision
        }
        was_proved = claim.revision in at_base.values() and why not in (Owed.ADDED, Owed.REVISED)
        return Obligation(claim, why, was_proved, frozenset(at_base), outdated)

    def _timeline(self) -> Timeline:
        base, head, layout = self._base, self._head, self._diff.layout
        # A merge repeats the changes of its other parent, and says nothing of their order.
        own = [commit for commit in self._commits if len(commit.parents) < 2] if self._changes_source else []
        start = next((commit for commit in own if any(map(layout.is_product, commit.paths))), None)
        if start is None:
            return Timeline(base, base if self._changes_source else head, head, head)
        parent = start.parents[0] if start.parents else None
        is_own_parent = any(commit.id == parent for commit in self._commits)
        frozen = self._readable(parent, base) if is_own_parent else base
        started = self._readable(start.id, frozen)
        return Timeline(base, _with_upstream(frozen, base), _with_upstream(started, base), head)

    def _readable(self, commit: str | None, fallback: Contract, label: str = "") -> Contract:
        try:
            return contract_at(self._diff.git, commit, self._diff.layout)
        except UsageError as error:
            if label:
                self._questions.append(f"The claims at {label} can't be read, so none is known to be frozen: {error}")
            return fallback


def _with_upstream(contract: Contract, base: Contract) -> Contract:
    """A branch that began earlier has not seen what base gained since."""
    newer = [
        c for n, c in base.current.items() if n not in contract.current or c.revision >= contract.current[n].revision
    ]
    return Contract({claim.identity: claim for claim in (*contract.by_identity.values(), *newer)}.values())
