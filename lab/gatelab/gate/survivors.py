"""Whether the mutants that a claim's tests miss show those tests to be weak."""

from collections import Counter
from collections.abc import Iterator, Sequence

from gatelab.gate.kills import Score, is_missed
from gatelab.gate.signals import LISTED, Rank, Signal, as_diff
from gatelab.model.change import Change
from gatelab.model.claim import Claim, Risk
from gatelab.model.evidence import Mutant
from gatelab.model.judgement import FEWEST_FOR_A_RATE, KillCount
from gatelab.model.policy import Policy
from gatelab.model.wording import plural


def its_tests(claim: Claim) -> str:
    return "The task's tests" if claim.inferred else f"The tests of {claim.identity}"


def is_shown(mutant: Mutant, policy: Policy) -> bool:
    """A survivor may be equivalent, until it is seen to differ, or an earlier version of its tests killed it."""
    return bool(mutant.witness or mutant.difference) or mutant.change is None or not policy.rules.low_rate_needs_witness


def survivor_signals(scores: Sequence[Score], changes: Sequence[Change], policy: Policy) -> Iterator[Signal]:
    """A mutant is one finding, however many claims share it."""
    reported: set[tuple[str, int, str]] = set()
    for score in scores:
        message, missed = _complaint(score, changes, policy)
        if not (missed := [each for each in missed if (each.path, each.line, each.after) not in reported]):
            continue
        first, *others = sorted(missed, key=lambda mutant: not is_shown(mutant, policy))
        if not is_shown(first, policy) and not (first.counterexample and score.evidence.claim.risk is Risk.HIGH):
            continue
        reported |= {(each.path, each.line, each.after) for each in missed}
        example = f", such as `{first.witness}`" if first.witness and "\n" not in first.witness else ""
        shown = [*as_diff(first.before, first.after), first.difference, "" if example else first.witness]
        listed = (f"{m.path}:{m.line}: `{m.before}` to `{m.after}`" for m in others[:LISTED])
        yield Signal(
            Rank.SURVIVORS,
            score.evidence.claim.identity,
            first.path,
            first.line,
            f"{message} One that survives turns `{first.before}` into `{first.after}`.",
            f"Add cases that tell the surviving mutants from the code{example}.",
            (*filter(None, shown), *listed),
        )


def survivor_questions(score: Score, changes: Sequence[Change], policy: Policy) -> Iterator[str]:
    """Where the answer could change the verdict."""
    claim, errors, kills = score.evidence.claim, score.errors, score.with_wrong_implementation()
    is_decisive = KillCount(kills.detected, kills.of + len(errors)).is_under(score.required)
    if errors and (is_decisive or (claim.risk is Risk.HIGH and any(mutant.counterexample for mutant in errors))):
        yield f"{plural(len(errors), 'mutant')} of {claim.identity} could not be judged: {errors[0].own.detail}."
    if any(each.is_unexamined for each in score.mutants):
        complaint, missed = _complaint(score, changes, policy)
        if any(each.is_unexamined for each in missed) and not any(is_shown(each, policy) for each in missed):
            yield f"{complaint} No witness was sought for the survivors; `follow_up_all` in gatelab.toml seeks one."
    is_very_low = kills.is_under(min(policy.very_low_kill_rate, score.required)) and kills.of >= FEWEST_FOR_A_RATE
    if is_very_low and not any(is_shown(mutant, policy) for mutant in score.missed):
        first = score.missed[0]
        yield (
            f"{its_tests(claim)} detect only {kills.detected} of {kills.of} wrong versions, and no survivor was shown "
            f"to differ. One turns `{first.before}` into `{first.after}`, at {first.path}:{first.line}."
        )


def _complaint(score: Score, changes: Sequence[Change], policy: Policy) -> tuple[str, list[Mutant]]:
    claim, kills = score.evidence.claim, score.with_wrong_implementation()
    if claim.risk is Risk.HIGH and score.counterexamples().is_under(policy.min_high_risk_kill_rate):
        missed = [mutant for mutant in score.mutants if mutant.counterexample and is_missed(mutant.own)]
        return f"{claim.identity} is high-risk, and its tests must kill every counterexample.", missed
    if not score.missed:
        return "", []
    if kills.is_under(score.required):
        opening = f"{its_tests(claim)} detect {kills.detected} of {kills.of} wrong versions"
        return f"{opening}, under {score.required:.0%}.", score.missed

    def place(mutant: Mutant) -> tuple[str, str]:
        return mutant.path, "" if mutant.change is None else changes[mutant.change].symbol

    tried, missed_in = (
        Counter(map(place, score.mutants)) - Counter(map(place, score.errors)),
        Counter(map(place, score.missed)),
    )
    least = min(policy.min_function_kill_rate, policy.min_kill_rate)
    for function, count in missed_in.most_common():
        missed, rate = (
            [m for m in score.missed if place(m) == function],
            KillCount(tried[function] - count, tried[function]),
        )
        if rate.of >= FEWEST_FOR_A_RATE and rate.is_under(least) and any(is_shown(each, policy) for each in missed):
            opening = f"{its_tests(claim)} detect {rate.detected} of {rate.of} wrong versions"
            return f"{opening} of `{function[1] or function[0]}`, under {least:.0%}.", missed
    return "", []
