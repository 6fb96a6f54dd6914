"""Mutates the changed statements that claims' tests exercise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gatelab.evidence.budget import affordable, is_slow, share_of, spread
from gatelab.languages.analysis import Alteration, Analysis
from gatelab.model.evidence import Mutant
from gatelab.model.settings import Settings
from gatelab.runners.interface import Bench, Effort, TestKey

_MOST_AT_IMPORT = 4  # each needs a fresh import, and if it survives, faces all of the claim's tests


@dataclass(frozen=True, eq=False)
class Target:
    """One claim's share of the diff."""

    tests: set[TestKey]
    pieces: set[int]
    is_high_risk: bool


@dataclass(frozen=True)
class Sampled:
    mutants: Mapping[Alteration, Mutant] = field(default_factory=dict)
    left_out: int = 0
    not_sampled: int = 0
    has_no_operators: bool = False


def run_mutants(
    bench: Bench,
    analysis: Analysis,
    targets: Sequence[Target],
    settings: Settings,
    jobs: int,
) -> dict[Target, Sampled]:
    """A statement that several claims share faces all their tests, since each may own one outcome of it."""
    # Where each experiment costs a process, only what a high-risk claim must have is tried.
    wanted = [target for target in targets if target.pieces and (target.is_high_risk or not bench.most_experiments)]
    made = {piece: analysis.mutants_of(piece) for piece in sorted(set[int]().union(*(t.pieces for t in wanted)))}
    piece_of = {each: piece for piece, alterations in made.items() for each in alterations or ()}
    piece_of = {
        each: piece_of[each] for each in {(a.path, a.position, a.operator, a.after): a for a in piece_of}.values()
    }
    tests = {piece: set[TestKey]().union(*(t.tests for t in wanted if piece in t.pieces)) for piece in made}
    limit = share_of(affordable(bench, set[TestKey]().union(*tests.values()), settings), len(wanted))
    candidates = {t: [each for each, piece in piece_of.items() if piece in t.pieces] for t in wanted}
    samples = {t: _sample(bench, analysis, t, candidates[t], piece_of, limit) for t in wanted}
    order = sorted(
        {each for sample in samples.values() for each in sample}, key=lambda m: (m.path, m.position, m.after)
    )
    decisive = {each for target in wanted if target.is_high_risk for each in samples[target] if each.is_counterexample}
    work = [(each.variant, tests[piece_of[each]], Effort.FULL if each in decisive else Effort.APART) for each in order]
    own = dict(zip(order, bench.judge_all(work, jobs), strict=True))

    def sampled(target: Target) -> Sampled:
        chosen, noise = set(samples[target]), sum(each.is_noise for each in candidates[target])
        pool = [m for m in candidates[target] if not m.is_noise and (m.is_counterexample or not bench.most_experiments)]
        has_no_operators = any(made[piece] is None for piece in target.pieces)
        mutants = {m: m.as_mutant(own[m], None, piece_of[m]) for m in order if m in chosen}
        return Sampled(mutants, noise, len(pool) - len(chosen), has_no_operators)

    return {target: sampled(target) if target in samples else Sampled() for target in targets}


def _sample(
    bench: Bench,
    analysis: Analysis,
    target: Target,
    candidates: list[Alteration],
    piece_of: Mapping[Alteration, int],
    limit: int,
) -> list[Alteration]:
    """Every counterexample of a high-risk claim, and of the rest an even share from each function."""
    counted = [each for each in candidates if not each.is_noise]
    required = [each for each in counted if target.is_high_risk and each.is_counterexample]
    if bench.most_experiments:
        return required[: bench.most_experiments]
    others = [each for each in counted if not (target.is_high_risk and each.is_counterexample)]
    others = spread(others, lambda each: (each.path, analysis.changes[piece_of[each]].symbol))
    if reach := bench.reach:
        most = _MOST_AT_IMPORT if is_slow(bench) else max(_MOST_AT_IMPORT, limit // 4)
        too_costly = set([each for each in others if not each.site or reach.runs_at_import(each.site)][most:])
        others = [each for each in others if each not in too_costly]
    return required + others[:limit]
