"""From a claim to tests that pass at head and fail on a wrong implementation."""

from collections.abc import Iterator

from gatelab.gate.kills import Score, tells_apart
from gatelab.gate.signals import LISTED, Rank, Signal, as_diff
from gatelab.gate.survivors import is_shown, its_tests
from gatelab.model.claim import ClaimKind, Owed, Risk
from gatelab.model.doubt import Doubt, Reason, Ruling
from gatelab.model.evidence import ClaimEvidence, Mutant, TestResult
from gatelab.model.judgement import FEWEST_FOR_A_RATE, KillCount
from gatelab.model.outcomes import MutantOutcome, Result
from gatelab.model.policy import Policy

_PASSES_BEFORE = (Reason.OVERRIDE, Reason.RETOUCHED_TESTS, Reason.MAY_BE_REFACTOR)
_WHY_NOT = {
    Result.SKIPPED: "skipped",
    Result.PASSED_ON_RETRY: "flaky: it passed only on a retry",
    Result.DEPENDENCY_UNAVAILABLE: "skipped, because a dependency is unavailable",
    Result.NOT_RUN: "absent",
    Result.XFAILED: "expected to fail",
    Result.FAILED: "failing",
    Result.ERROR: "failing with an error",
}


def supporting_tests(evidence: ClaimEvidence) -> list[TestResult]:
    return [test for test in evidence.tests if test.supports(evidence.claim)]


def shows_removal(evidence: ClaimEvidence, policy: Policy) -> bool:
    return policy.rules.deleted_tests_justify and any(test.result.is_red for test in evidence.deleted_tests)


def why_it_passes_before(evidence: ClaimEvidence, policy: Policy) -> Reason | None:
    """As do the tests of a faster override or of a refactor. The claim is then in effect `preserve`."""
    reasons = (doubt.reason for doubt in evidence.doubts if doubt.reason in _PASSES_BEFORE)
    return next((reason for reason in reasons if policy.ruling(reason) is not Ruling.FLAG), None)


def claim_signals(score: Score, policy: Policy, is_attested: bool, place: tuple[str, int]) -> Iterator[Signal]:
    evidence = score.evidence
    claim, tests, wrong = evidence.claim, supporting_tests(evidence), evidence.wrong_implementation
    is_in_doubt = any(policy.ruling(doubt.reason) is not Ruling.FLAG for doubt in evidence.doubts)
    yield from _revision_mismatch(evidence)
    for doubt in (each for each in evidence.doubts if each.detail and policy.ruling(each.reason) is Ruling.FLAG):
        yield Signal(Rank.UNCOVERED_CLAIM, claim.identity, *place, doubt.detail, "Make its tests run here.")
    if not tests:
        needs_none = is_attested or shows_removal(evidence, policy) or (claim.inferred and not evidence.tests)
        if not needs_none and not evidence.doubts:
            yield _uncovered(evidence, place)
        return
    is_told_apart = tells_apart(evidence) or shows_removal(evidence, policy)
    passes_before = wrong is not None and wrong.outcome is not MutantOutcome.ERROR and not is_told_apart
    is_blind = passes_before and not is_in_doubt
    first, names, unnoticed = tests[0], tuple(test.id for test in tests[:LISTED]), _unnoticed(score, policy)
    shown = (*as_diff(unnoticed[0].before, unnoticed[0].after), unnoticed[0].difference) if unnoticed else ()
    is_only_kept = wrong is None and evidence.owed is Owed.WEAKENED  # what its tests lost is measured apart
    needs_assertion = (not is_told_apart and not is_only_kept) or unnoticed or claim.risk is Risk.HIGH
    if needs_assertion and not any(test.asserts for test in tests):
        message, to_clear = f"{its_tests(claim)} run the code and assert nothing.", "Assert the outcome."
        yield Signal(
            Rank.UNCHECKED_RESULT,
            claim.identity,
            first.path,
            first.line,
            message,
            to_clear,
            (*names, *filter(None, shown)),
        )
    elif evidence.unchecked and (is_blind or unnoticed):
        call, to_clear = evidence.unchecked[0], "Compare the value with the one expected."
        message = f"This call reaches changed code that no checked call reaches, and {call.why}."
        calls = (f"{each.path}:{each.line}: {each.why}" for each in evidence.unchecked[:LISTED])
        yield Signal(
            Rank.UNCHECKED_RESULT,
            claim.identity,
            call.path,
            call.line,
            message,
            to_clear,
            (*calls, *filter(None, shown)),
        )
    if is_blind and claim.kind is not ClaimKind.PRESERVE:
        message = f"{its_tests(claim)} all pass without the change."
        to_clear = "Add a case that fails without the change, or declare a `preserve` claim if none can."
        listed = (*names, *filter(None, [evidence.witness, evidence.witness_test]))
        yield Signal(Rank.NON_DISCRIMINATING_TEST, claim.identity, first.path, first.line, message, to_clear, listed)


def claim_questions(evidence: ClaimEvidence, policy: Policy) -> Iterator[str]:
    """Where the harness learned nothing."""
    yield from (each.detail for each in evidence.doubts if each.detail and policy.ruling(each.reason) is Ruling.REVIEW)
    if Doubt(Reason.ALREADY_HELD) in evidence.doubts and policy.ruling(Reason.ALREADY_HELD) is Ruling.REVIEW:
        yield f"{its_tests(evidence.claim)} all pass without the change, which other tests do need."
    if (wrong := evidence.wrong_implementation) and wrong.outcome is MutantOutcome.ERROR:
        yield f"{its_tests(evidence.claim)} could not be run without the change: {wrong.detail}."


def _unnoticed(score: Score, policy: Policy) -> list[Mutant]:
    """Mutants that show code which no checked call reaches to be free to go wrong."""
    unchecked = {index for call in score.evidence.unchecked for index in call.changes}
    tried, missed = ([each for each in group if each.change in unchecked] for group in (score.mutants, score.missed))
    least = policy.min_function_kill_rate if score.is_large else policy.min_kill_rate
    is_low = KillCount(len(tried) - len(missed), len(tried)).is_under(least)
    is_low &= not score.is_large or len(tried) >= FEWEST_FOR_A_RATE
    return [mutant for mutant in missed if is_low and is_shown(mutant, policy)]


def _revision_mismatch(evidence: ClaimEvidence) -> Iterator[Signal]:
    claim = evidence.claim
    others = [test for test in evidence.tests if test.cites_revision not in (None, claim.revision)]
    # An unedited test that names no revision is simply not evidence, provided that another is.
    others = [test for test in others if test.states_revision or len(others) == len(evidence.tests)]
    if others:
        test = others[0]
        how = "cites" if test.states_revision else "has not changed since"
        yield Signal(
            Rank.REVISION_MISMATCH,
            claim.identity,
            test.path,
            test.line,
            f"{test.id} {how} revision {test.cites_revision}, and the claim is at revision {claim.revision}.",
            f"Bring the test up to the claim's present text, and cite {claim.identity}.",
            tuple(f"{test.id}: revision {test.cites_revision}" for test in others[:LISTED]),
        )


def _uncovered(evidence: ClaimEvidence, place: tuple[str, int]) -> Signal:
    claim = evidence.claim

    def why(test: TestResult) -> str:
        if test.result is not Result.PASSED:
            return _WHY_NOT[test.result] + (f" ({test.detail})" if test.detail else "")
        if not test.is_allowed_for(claim):
            return f"of kind {test.kind or 'test'}, and the claim allows {', '.join(claim.evidence)}"
        return "about another revision"

    if not evidence.tests:
        to_clear = f"Cite it from a test: put {claim.identity} in the test's title, docstring or `claim` marker."
        if claim.allows_manual_evidence:
            to_clear = f"Record a manual acceptance with `gatelab attest {claim.identity}`."
        return Signal(
            Rank.UNCOVERED_CLAIM,
            claim.identity,
            *place,
            f"{claim.identity} has no evidence: none linked.",
            to_clear,
            (claim.text,),
        )
    test = evidence.tests[0]
    subject = "The task" if claim.inferred else claim.identity
    return Signal(
        Rank.UNCOVERED_CLAIM,
        claim.identity,
        test.path,
        test.line,
        f"{subject} has no passing evidence: {test.id} is {why(test)}.",
        "Make one of its tests run and pass the first time. Set-up commands and variables go in gatelab.toml.",
        tuple(f"{test.id}: {why(test)}" for test in evidence.tests[:LISTED]),
    )
