"""Works out which declared claims a task answers for."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from gatelab.claims.contract import Contract, contract_in_task
from gatelab.claims.formats.format import demands_link, load_format
from gatelab.claims.freezing import REMOVED, Timeline, contract_changes
from gatelab.claims.links import Links
from gatelab.claims.messages import claims_cited, specs_cited_whole
from gatelab.claims.renumbering import in_terms_of, successors
from gatelab.claims.task_links import TaskLinks
from gatelab.claims.tracing import tracing_of
from gatelab.claims.tree import is_covered, stand_ins, where_evidence_is
from gatelab.git.layout import Role
from gatelab.languages.python.test_changes import TestChanges
from gatelab.languages.python.test_files import Symbol, TestFiles
from gatelab.languages.task_diff import TaskDiff
from gatelab.model.claim import Approval, Claim, ContractChange, Owed
from gatelab.model.errors import Unmeasurable, UsageError
from gatelab.model.outcomes import Obstacle
from gatelab.model.tracing import SpecTracing

_LISTED = 5


@dataclass(frozen=True)
class Obligation:
    claim: Claim
    why: Owed
    was_proved: bool = False  # tests cited this revision at base
    tests_at_base: frozenset[Symbol] = frozenset()
    # What each citation without a revision means, where that is not the current one.
    outdated: dict[Symbol, int] = field(default_factory=dict)

    @property
    def is_only_kept(self) -> bool:
        """Its tests have to stay green, and need not tell the change apart."""
        return self.was_proved and self.why in (Owed.WEAKENED, Owed.WHOLE_SPEC)


@dataclass(frozen=True)
class Obligations:
    contract: Contract
    links: Links
    owed: list[Obligation]
    proved_earlier: list[Obligation]
    outstanding: list[str]
    contract_changes: list[ContractChange]
    questions: list[str]
    tracing: tuple[SpecTracing, ...] = ()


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
        self._task = task = TaskLinks(diff, tests, head_files)
        self._head, self._base, self._links, self._base_links = task.head, task.base, task.links, task.base_links
        self._questions: list[str] = []

    def find(self, approvals: Sequence[Approval], specs: Sequence[str]) -> Obligations:
        head, is_cited = self._head, self._links.is_cited
        reasons = where_evidence_is(self._reasons(specs), head, is_cited)
        untraced = [head.active[name] for name in sorted(reasons) if self._is_untraced(head.active[name])]
        traced = sorted(reasons.keys() - {claim.name for claim in untraced})
        owed = [self._obligation(head.active[name], reasons[name]) for name in traced]
        owed = [each for each in owed if not _is_settled(each)]
        at_hand = [*untraced, *(each.claim for each in owed)]
        names, specs_at_hand = {claim.name for claim in at_hand}, {claim.spec for claim in at_hand}
        others = [claim for name, claim in head.active.items() if name not in names]
        changes = contract_changes(self._timeline(), approvals)
        for_review = [change for claim, change in changes if claim.format and self._matters(claim, change, names)]
        return Obligations(
            contract=head,
            links=self._links,
            owed=owed,
            proved_earlier=[
                Obligation(claim, Owed.WEAKENED, True, frozenset(tests))
                for claim in others
                if (tests := self._base_links.tests_of(claim.name)) and (is_cited(claim.name) or not claim.format)
            ],
            outstanding=[c.identity for c in others if c.spec in specs_at_hand and not is_covered(c, head, is_cited)],
            contract_changes=[change for claim, change in changes if change.approval or not claim.format],
            questions=[*self._task.questions(), *self._questions, *_as_questions(for_review)],
            tracing=tracing_of(head, self._links, {*specs_at_hand, *self._task.specs_worked_on, *specs}, untraced),
        )

    def _is_untraced(self, claim: Claim) -> bool:
        """It has no link that can be run, its format demands none, and the task broke none."""
        if demands_link(claim):
            return False
        if self._links.is_cited(claim.name):
            has_kept_its_tests = self._base_links.tests_of(claim.name) <= self._links.tests_of(claim.name)
            return has_kept_its_tests and self._is_in_another_suite(claim)
        names = [each.name for each in (claim, *stand_ins(claim, self._head)) if not self._links.is_cited(each.name)]
        # A heading that has gained a second id no longer links the first, but nobody took the id away.
        headings = {(c.test.path, c.scope) for name in names for c in self._links.blankets.get(name, ())}
        return all(
            (c.test.path, c.scope) in headings for name in names for c in self._base_links.by_claim.get(name, ())
        )

    def _is_in_another_suite(self, claim: Claim) -> bool:
        """Only tests in other languages cite it, in a project whose Python tests are the ones that are run."""
        paths = [test.path for test in self._links.tests_of(claim.name)]
        return (
            bool(paths)
            and not any(path.endswith((".py", ".feature")) for path in paths)
            and bool(self._diff.layout.with_role(Role.TEST))
        )

    def _reasons(self, specs: Sequence[str]) -> dict[str, Owed]:
        """Later reasons outrank earlier ones."""
        head, base, task, reasons = self._head, self._base, self._task, {}
        named, due = set(), self._due()
        if self._changes_source:
            named = specs_cited_whole(task) | {c.reference.id for c in self._links.whole_specs if task.is_changed(c)}
        for name, claim in head.active.items():
            # A feature's name recurs in commits long after its work is done.
            is_open = name in due and not (claim.format and is_covered(claim, head, self._base_links.is_cited))
            if (claim.spec in specs and claim.is_due) or (claim.spec in named and is_open):
                reasons[name] = Owed.WHOLE_SPEC
            if self._changes_source and name in due and name in base.active and not base.active[name].is_due:
                reasons[name] = Owed.TICKED
            if self._loses_tests(name):
                reasons[name] = Owed.WEAKENED
            if self._changes_source and task.has_changed_test(name):
                reasons[name] = Owed.CITED_BY_TEST
        if self._changes_source:
            cited, self._questions = claims_cited(task, self._diff.layout, set(reasons), due)
            for name in cited:
                if demands_link(head.active[name]) or reasons.get(name) in (None, Owed.TICKED):
                    reasons[name] = Owed.CITED_BY_COMMIT
            for name, claim in head.active.items():
                if name not in due and name not in reasons:
                    continue
                if name not in base.current:
                    reasons[name] = Owed.ADDED
                elif name not in base.active or claim.revision != base.active[name].revision:
                    reasons[name] = Owed.REVISED
        return reasons

    def _due(self) -> set[str]:
        """The claims that a task can owe without citing them."""
        by_spec: dict[tuple[str, str], list[Claim]] = defaultdict(list)
        for claim in self._head.active.values():
            by_spec[claim.format, claim.spec].append(claim)
        due = set()
        for (name, _), claims in by_spec.items():
            cited = {claim.id for claim in claims if self._links.is_cited(claim.name)}
            aside = load_format(name).sets_aside(claims, cited) if name else set()
            due |= {claim.name for claim in claims if claim.is_due and claim.id not in aside}
        return due

    def _loses_tests(self, name: str) -> bool:
        """Any edit to a test that it had might have weakened it. The evidence will tell."""
        tests, claim = self._tests, self._head.active[name]
        kept = {tests.at_base(test) for test in self._links.tests_of(name) if test not in tests.edited | tests.helped}
        revisions = [
            {c.reference.revision for c in links.by_claim.get(name, ())} for links in (self._base_links, self._links)
        ]
        lost_revision = claim.revision in revisions[0] and not revisions[1] <= {claim.revision, None} | revisions[0]
        is_unlinked = self._base_links.is_cited(name) and not self._links.is_cited(name)
        return lost_revision or is_unlinked or not self._base_links.tests_of(name) <= kept

    def _obligation(self, claim: Claim, why: Owed) -> Obligation:
        if why is Owed.ADDED and not demands_link(claim) and not self._task.has_changed_test(claim.name):
            # The spec has come after its code and tests.
            tests = frozenset(map(self._tests.at_base, self._links.tests_of(claim.name)))
            return Obligation(claim, Owed.WHOLE_SPEC, True, tests)
        at_base = self._task.revisions_at_base(claim)
        if not at_base and why in (Owed.WEAKENED, Owed.WHOLE_SPEC):
            others = stand_ins(claim, self._head)
            at_base = {test: claim.revision for other in others for test in self._base_links.tests_of(other.name)}
        outdated = {
            citation.test: revision
            for citation in self._links.by_claim.get(claim.name, ())
            if citation.reference.revision is None and not self._task.is_changed(citation, claim.name)
            if (revision := at_base.get(self._tests.at_base(citation.test), claim.revision)) != claim.revision
        }
        was_proved = claim.revision in at_base.values() and why not in (Owed.ADDED, Owed.REVISED)
        return Obligation(claim, why, was_proved, frozenset(at_base), outdated)

    def _matters(self, claim: Claim, change: ContractChange, owed: set[str]) -> bool:
        """Work that nobody has begun may be planned at any time, and dropped apart from any code."""
        old = self._base.current.get(claim.name)
        if change.digest == REMOVED:
            is_begun = self._changes_source or claim.is_due
        else:
            is_begun = claim.is_due or claim.name in owed or (old is not None and old.is_due)
        return is_begun and not change.approval

    def _timeline(self) -> Timeline:
        base, head, layout = self._base, self._head, self._diff.layout
        # A merge repeats the changes of its other parent, and says nothing of their order.
        own = [commit for commit in self._task.commits if len(commit.parents) < 2] if self._changes_source else []
        start = next((commit for commit in own if any(map(layout.is_product, commit.paths))), None)
        if start is None:
            return Timeline(base, base if self._changes_source else head, head, head)
        parent = start.parents[0] if start.parents else None
        is_own_parent = any(commit.id == parent for commit in self._task.commits)
        frozen = self._readable(parent, base) if is_own_parent else base
        started = self._readable(start.id, frozen)
        return Timeline(base, _with_upstream(frozen, base), _with_upstream(started, base), head)

    def _readable(self, commit: str | None, fallback: Contract) -> Contract:
        try:
            written = contract_in_task(self._diff, commit)
        except UsageError:
            return fallback
        return in_terms_of(self._head, written, successors(written, self._head))


def _is_settled(owed: Obligation) -> bool:
    """Whether it was proved earlier, and the task only ticks it off or mentions it."""
    is_only_mentioned = owed.why is Owed.CITED_BY_COMMIT and not demands_link(owed.claim) and not owed.outdated
    return owed.was_proved and (owed.why is Owed.TICKED or is_only_mentioned)


def _as_questions(changes: list[ContractChange]) -> Iterator[str]:
    """A spec format has no approvals, so a person decides."""
    by_spec: dict[str, list[ContractChange]] = defaultdict(list)
    for change in changes:
        by_spec[change.claim.partition("/")[0]].append(change)
    for first, *others in by_spec.values():
        question = f"The contract changed in {first.path}: {first.claim} {first.what}."
        more = [change.claim for change in others[:_LISTED]]
        if len(others) > _LISTED:
            more.append(f"{len(others) - _LISTED} more")
        yield f"{question} Also changed: {', '.join(more)}." if more else question


def _with_upstream(contract: Contract, base: Contract) -> Contract:
    """A branch that began earlier has not seen what base gained since."""
    newer = [
        c for n, c in base.current.items() if n not in contract.current or c.revision >= contract.current[n].revision
    ]
    return Contract({claim.identity: claim for claim in (*contract.by_identity.values(), *newer)}.values())
