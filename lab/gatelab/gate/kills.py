"""Scores mutants: which count, and which were detected."""

from collections.abc import Collection, Iterable

from gatelab.model.evidence import ClaimEvidence, Detection, Mutant
from gatelab.model.judgement import KillCount
from gatelab.model.outcomes import Cause, MutantOutcome
from gatelab.model.policy import Policy


class Score:
    """One claim's mutants under one policy. Unattributed code's mutants leave the rate."""

    def __init__(
        self, evidence: ClaimEvidence, attributed: Collection[int], policy: Policy, required: float, is_large: bool
    ) -> None:
        self.evidence = evidence
        self.required = required  # the kill rate of the claim as a whole
        self.is_large = is_large  # the task
        self.attributed = attributed
        self.mutants = [mutant for mutant in evidence.mutants if mutant.change in attributed or mutant.change is None]
        # Most are plain kills, and a large store has millions, so the rest are set apart once.
        killed = MutantOutcome.KILLED
        self._others = [(m, _outcome(deciding(m, policy))) for m in self.mutants if m.own.outcome is not killed]
        self.missed = self.with_outcome(MutantOutcome.SURVIVED, MutantOutcome.UNCOVERED)
        self.errors = self.with_outcome(MutantOutcome.ERROR)

    def with_outcome(self, *outcomes: MutantOutcome) -> list[Mutant]:
        return [mutant for mutant, outcome in self._others if outcome in outcomes]

    def with_wrong_implementation(self) -> KillCount:
        wrong = self.evidence.wrong_implementation
        tried = len(self.mutants) - len(self.errors) + bool(wrong and wrong.outcome.is_detected)
        return KillCount(tried - len(self.missed), tried)

    def counterexamples(self) -> KillCount:
        """Only the claim's own tests count against them."""
        return kill_count(mutant.own for mutant in self.mutants if mutant.counterexample)


def task_kills(scores: Collection[Score]) -> KillCount:
    """A mutant that several claims share counts once."""

    def count(groups: Iterable[list[Mutant]]) -> int:
        return len(set[Mutant]().union(*groups)) if len(scores) > 1 else sum(map(len, groups))

    errors = count(score.errors for score in scores)
    tried = count(score.mutants for score in scores) - errors
    return KillCount(
        detected=tried - count(score.missed for score in scores),
        of=tried,
        timeouts=count(score.with_outcome(MutantOutcome.TIMEOUT) for score in scores),
        errors=errors,
        left_out=sum(score.evidence.mutants_left_out for score in scores),
        not_sampled=sum(score.evidence.mutants_not_sampled for score in scores),
    )


def deciding(mutant: Mutant, policy: Policy) -> Detection:
    older = mutant.older if policy.rules.older_tests_kill else None
    return older if older and older.outcome.is_detected else mutant.own


def tells_apart(claim: ClaimEvidence) -> bool:
    """Whether its tests fail on a wrong implementation. If reverting only loses a name, mutants stand in."""
    wrong = claim.wrong_implementation
    if wrong and wrong.cause is Cause.MISSING_NAME:
        return any(mutant.own.cause is Cause.ASSERTION for mutant in claim.mutants)
    return bool(wrong and wrong.outcome.is_detected)


def is_missed(detection: Detection) -> bool:
    return _outcome(detection) in (MutantOutcome.SURVIVED, MutantOutcome.UNCOVERED)


def _outcome(detection: Detection) -> MutantOutcome:
    """An error that names a test is a mutant that made it skip, which no one would notice."""
    return MutantOutcome.SURVIVED if detection.outcome is MutantOutcome.ERROR and detection.test else detection.outcome


def kill_count(detections: Iterable[Detection], left_out: int = 0) -> KillCount:
    """A harness error is neither a kill nor a miss."""
    outcomes = [*map(_outcome, detections)]
    errors, timeouts = outcomes.count(MutantOutcome.ERROR), outcomes.count(MutantOutcome.TIMEOUT)
    return KillCount(
        outcomes.count(MutantOutcome.KILLED) + timeouts, len(outcomes) - errors, timeouts, errors, left_out
    )
