"""What the task did to the tests that base had, and doubts about the suite as a whole."""

from collections.abc import Collection, Iterator

from gatelab.gate.forward import supporting_tests
from gatelab.gate.signals import LISTED, Rank, Signal, as_diff
from gatelab.model.claim import ClaimKind
from gatelab.model.doubt import Reason, Ruling
from gatelab.model.evidence import ChangedTest, Evidence
from gatelab.model.fate import Fate
from gatelab.model.policy import Policy
from gatelab.model.wording import plural

_DONE = {
    Fate.UPDATED: "now expects the new behaviour",
    Fate.ADAPTED: "has another set-up",
    Fate.REMOVED: "went with the code that it tested",
    Fate.SILENCED: "is now skipped, expected to fail or not run",
    Fate.LOOSENED: "now checks less strictly",
    Fate.DROPPED: "has lost a check",
    Fate.BYPASSED: "no longer checks what it did",
    Fate.DELETED: "is deleted",
    Fate.REPLACED: "now checks something else",
    Fate.REPAIRED: "now passes through an edit to the tests alone",
}


def ruling_on(test: ChangedTest, evidence: Evidence, policy: Policy) -> Ruling:
    if test.lost or test.fate in (Fate.LOOSENED, Fate.BYPASSED):
        return Ruling.FLAG
    if test.fate in (Fate.UPDATED, Fate.ADAPTED, Fate.REMOVED):
        return Ruling.ACCEPT
    if not test.is_overturned:
        return policy.ruling(Reason.FEWER_CHECKS)
    if test.fate in (Fate.SILENCED, Fate.DROPPED):
        return Ruling.FLAG
    removals = (each for each in evidence.claims if each.claim.kind is ClaimKind.REMOVAL and not each.claim.inferred)
    is_promised = any(test.id == deleted.id for each in removals for deleted in each.deleted_tests)
    return Ruling.ACCEPT if is_promised else Ruling.REVIEW


def weakening_signals(evidence: Evidence, policy: Policy, uncovered: Collection[str | None]) -> Iterator[Signal]:
    """One for each trick. A claim that is left with no test has said so itself."""
    tests = [test for test in _ruled(Ruling.FLAG, evidence, policy) if test.claim not in uncovered]
    bare = _left_with_no_test(evidence, {test.id for test in tests})
    for fate in dict.fromkeys(test.fate for test in tests):
        first, *others = (test for test in tests if test.fate is fate)
        lost = (f"{m.path}:{m.line}: `{m.before}` can become `{m.after}` unnoticed" for m in first.lost)
        to_clear = "Put the check back, and make the code meet it."
        if first.is_overturned:
            to_clear += " If the behaviour is meant to change, expect the new result as strictly."
        elif first.lost:
            to_clear = "Put the check back, or add a test that fails on these mutants."
        yield Signal(
            Rank.WEAKENED_TEST,
            first.claim or bare,
            first.path,
            first.line,
            _summary([first, *others]),
            to_clear,
            (*as_diff(first.before, first.after), *lost, *map(_sentence, others[:LISTED])),
            fate,
            stands_apart=bool(first.claim) or not bare,
        )
    for doubt in (each for each in evidence.doubts if policy.ruling(each.reason) is Ruling.FLAG):
        path, to_clear = evidence.hunks[0].path, "Make the test run and pass here. Its needs go in gatelab.toml."
        yield Signal(Rank.UNCOVERED_CLAIM, None, path, 1, doubt.detail, to_clear, (), doubt.reason, stands_apart=True)


def _left_with_no_test(evidence: Evidence, weakened: Collection[str]) -> str | None:
    """The inferred claim, if these were its only tests. Whatever it then lacks follows from that."""
    claims = (each for each in evidence.claims if each.claim.inferred and each.tests and not supporting_tests(each))
    return next((each.claim.identity for each in claims if all(test.id in weakened for test in each.tests)), None)


def weakening_questions(evidence: Evidence, policy: Policy) -> Iterator[str]:
    tests = sorted(_ruled(Ruling.REVIEW, evidence, policy), key=lambda test: not test.is_overturned)
    for fate in dict.fromkeys(test.fate for test in tests):
        yield _summary([test for test in tests if test.fate is fate])
    yield from (each.detail for each in evidence.doubts if policy.ruling(each.reason) is Ruling.REVIEW)


def weakening_notes(evidence: Evidence, policy: Policy) -> Iterator[str]:
    tests = [test for test in _ruled(Ruling.ACCEPT, evidence, policy) if test.is_overturned]
    for fate in dict.fromkeys(test.fate for test in tests):
        yield _summary([test for test in tests if test.fate is fate])


def _ruled(ruling: Ruling, evidence: Evidence, policy: Policy) -> list[ChangedTest]:
    return [test for test in evidence.changed_tests if ruling_on(test, evidence, policy) is ruling]


def _summary(tests: list[ChangedTest]) -> str:
    more = f" The same goes for {plural(len(tests) - 1, 'more test')}." if tests[1:] else ""
    return _sentence(tests[0]) + more


def _sentence(test: ChangedTest) -> str:
    opening, why = f"{test.id} {_DONE[test.fate]}.", f" ({test.detail.rstrip('.')})" if test.detail else ""
    if test.is_overturned and test.at_base.is_red:
        return f"{opening} It failed at base{why}."
    if test.is_overturned:
        return f"{opening} As base wrote it, it fails on the new code{why}."
    if test.lost:
        return f"{opening} It killed a mutant that now survives: `{test.lost[0].before}` to `{test.lost[0].after}`."
    return f"{opening} It passed at base."
