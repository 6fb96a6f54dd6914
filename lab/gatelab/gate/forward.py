"""From a claim to tests that pass at head and fail on a wrong implementation."""

from collections.abc import Iterator

from gatelab.gate.kills import Score, kill_count, tells_apart
from gatelab.gate.signals import Rank, Signal
from gatelab.model.claim import Claim, ClaimKind, Risk
from gatelab.model.evidence import ClaimEvidence, TestResult
from gatelab.model.judgement import KillCount
from gatelab.model.outcomes import Cause, MutantOutcome, Result
from gatelab.model.policy import Policy
from gatelab.model.wording import plural

_LISTED = 12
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


def rightly_passes_before(evidence: ClaimEvidence, policy: Policy) -> bool:
    """As do the tests of a faster override, and old ones that were only tidied. The claim is in effect `preserve`."""
    rules = policy.rules
    return (rules.overrides_go_to_review and evidence.only_overrides) or (
        rules.retouched_tests_go_to_review and evidence.only_retouched
    )


def claim_signals(
    score: Score, policy: Policy, is_attested: bool, place: tuple[str, int], is_pytest: bool
) -> Iterator[Signal]:
    evidence = score.evidence
    claim, tests = evidence.claim, supporting_tests(evidence)
    yield from _revision_mismatch(evidence)
    if not tests:
        needs_none = is_attested or shows_removal(evidence, policy) or (claim.inferred and not evidence.tests)
        if not needs_none and not evidence.doubt:
            yield _uncovered(evidence, place, is_pytest)
        return
    first, wrong = tests[0], evidence.wrong_implementation
    is_told_apart = tells_apart(evidence) or shows_removal(evidence, policy) or rightly_passes_before(evidence, policy)
    is_blind = wrong is not None and wrong.outcome is not MutantOutcome.ERROR and not is_told_apart
    names = tuple(test.id for test in tests[:_LISTED])
    if not any(test.asserts for test in tests):
        message = f"{_its_tests(claim)} run the code and assert nothing."
        yield Signal(
            Rank.UNCHECKED_RESULT,
            claim.identity,
            first.path,
            first.line,
            message,
            "Assert the outcome that the claim promises.",
            names,
        )
    elif evidence.unchecked and (is_blind or _only_crashes_are_noticed(score, policy)):
        call = evidence.unchecked[0]
        message = f"This call reaches changed code that no checked call reaches, and {call.why}."
        calls = tuple(f"{c.path}:{c.line}: {c.why}" for c in evidence.unchecked[:_LISTED])
        yield Signal(
            Rank.UNCHECKED_RESULT,
            claim.identity,
            call.path,
            call.line,
            message,
            "Compare the value with the one expected.",
            calls,
        )
    if is_blind and claim.kind is not ClaimKind.PRESERVE and not evidence.doubt:
        message = f"{_its_tests(claim)} all pass without the change."
        to_clear = "Add a case that fails without the change, or declare a `preserve` claim if none can."
        yield Signal(Rank.NON_DISCRIMINATING_TEST, claim.identity, first.path, first.line, message, to_clear, names)
    yield from _survivors(score, policy)


def claim_questions(score: Score, policy: Policy) -> Iterator[str]:
    """Where the harness learned nothing, and the answer could change the verdict."""
    wrong, claim, errors = score.evidence.wrong_implementation, score.evidence.claim, score.errors
    if score.evidence.doubt:
        yield score.evidence.doubt
    if wrong and wrong.outcome is MutantOutcome.ERROR:
        yield f"The tests of {claim.identity} could not be run without the change: {wrong.detail}."
    if not errors:
        return
    kills = score.with_wrong_implementation()
    is_decisive = KillCount(kills.detected, kills.of + len(errors)).is_under(policy.min_kill_rate)
    if is_decisive or (claim.risk is Risk.HIGH and any(mutant.counterexample for mutant in errors)):
        yield f"{plural(len(errors), 'mutant')} of {claim.identity} could not be judged: {errors[0].own.detail}."


def _only_crashes_are_noticed(score: Score, policy: Policy) -> bool:
    """The wrong implementation fails only by raising, and code that no checked call reaches can be wrong unseen."""
    evidence = score.evidence
    wrong, unchecked = evidence.wrong_implementation, {i for call in evidence.unchecked for i in call.changes}
    mutants = (mutant for mutant in score.mutants if mutant.change in unchecked)
    is_crash = wrong is not None and wrong.cause is not Cause.ASSERTION
    return is_crash and kill_count(mutant.own for mutant in mutants).is_under(policy.min_kill_rate)


def _its_tests(claim: Claim) -> str:
    return "The task's tests" if claim.inferred else f"The tests of {claim.identity}"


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
            f"Bring the test up to the claim's present text, and cite {claim.id}@{claim.revision}.",
            tuple(f"{test.id}: revision {test.cites_revision}" for test in others[:_LISTED]),
        )


def _uncovered(evidence: ClaimEvidence, place: tuple[str, int], is_pytest: bool) -> Signal:
    claim = evidence.claim

    def why(test: TestResult) -> str:
        if test.result is not Result.PASSED:
            return _WHY_NOT[test.result] + f" ({test.detail})" * bool(test.detail)
        if not test.is_allowed_for(claim):
            return f"of kind {test.kind or 'test'}, and the claim allows {', '.join(claim.evidence)}"
        return "about another revision"

    if not evidence.tests:
        cited = f"{claim.id}@{claim.revision}"
        how = f'@pytest.mark.claim("{cited}")' if is_pytest else f"put {cited} in its title or a comment"
        to_clear = f"Cite it from a test: {how}."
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
        tuple(f"{test.id}: {why(test)}" for test in evidence.tests[:_LISTED]),
    )


def _is_shown_to_matter(score: Score, policy: Policy) -> bool:
    """A survivor may be equivalent. Nobody promised an inferred claim, so it gets the benefit of that doubt."""
    if not (score.evidence.claim.is_scored_as_inferred and policy.rules.low_rate_needs_witness):
        return True
    unchecked = {index for call in score.evidence.unchecked for index in call.changes}
    return any(mutant.witness or mutant.change in unchecked for mutant in score.missed)


def _survivors(score: Score, policy: Policy) -> Iterator[Signal]:
    claim, missed = score.evidence.claim, list(score.missed)
    if not missed:
        return
    kills = score.with_wrong_implementation()
    if claim.risk is Risk.HIGH and score.counterexamples().is_under(policy.min_high_risk_kill_rate):
        missed.sort(key=lambda mutant: not mutant.counterexample)
        message = f"A counterexample to high-risk {claim.identity} survives: `{missed[0].after}`."
    elif kills.is_under(policy.min_kill_rate) and _is_shown_to_matter(score, policy):
        missed.sort(key=lambda mutant: not mutant.witness)
        message = (
            f"{_its_tests(claim)} detect {kills.detected} of {kills.of} wrong versions, under "
            f"{policy.min_kill_rate:.0%}. One that survives: `{missed[0].after}`."
        )
    else:
        return
    listed = tuple(
        f"{m.path}:{m.line}: `{m.before}` to `{m.after}`" + f"; witness: `{m.witness}`" * bool(m.witness)
        for m in missed[:_LISTED]
    )
    witness = next((mutant.witness for mutant in missed if mutant.witness), "")
    to_clear = "Add cases that tell the surviving mutants from the code" + (
        f", such as `{witness}`." if witness else "."
    )
    yield Signal(Rank.SURVIVORS, claim.identity, missed[0].path, missed[0].line, message, to_clear, listed)
