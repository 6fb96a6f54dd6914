"""Mutates the changed statements that claims' tests exercise."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from msgspec import structs

from gatelab.languages.python.mutants.generate import Mutation, seeded_sample, share_of
from gatelab.languages.python.mutants.of_piece import mutations_of
from gatelab.languages.python.patches import changed_line
from gatelab.languages.python.pieces import Piece, Pieces
from gatelab.model.evidence import Detection, Mutant
from gatelab.model.outcomes import MutantOutcome, Result
from gatelab.model.witness import Difference
from gatelab.runners.pytest.engine.engine import Engine
from gatelab.runners.pytest.engine.pool import judge_all
from gatelab.runners.pytest.messages import TestKey

WitnessFinder = Callable[[Sequence[tuple[Piece, Mutation]]], dict[Mutation, Difference]]


@dataclass
class MutantPlan:
    """For one claim."""

    tests: set[TestKey]
    pieces: set[Piece]
    is_high_risk: bool
    tries_older_tests: bool
    wants_witnesses: bool
    mutants: list[Mutant] = field(default_factory=list)
    left_out: int = 0
    not_sampled: int = 0


def run_mutants(
    engine: Engine, pieces: Pieces, plans: Sequence[MutantPlan], jobs: int, find_witnesses: WitnessFinder
) -> None:
    """A statement that several claims share faces all their tests, since each may own one outcome of it."""
    mutations = {piece: mutations_of(piece) for piece in pieces.all if any(piece in plan.pieces for plan in plans)}
    chosen: dict[Mutation, tuple[Piece, list[MutantPlan]]] = {}
    limit = share_of(engine.suite.project.settings.max_mutants, sum(bool(plan.pieces) for plan in plans))
    for plan in plans:
        candidates = [(piece, m) for piece in pieces.all if piece in plan.pieces for m in mutations[piece]]
        counted = [pair for pair in candidates if not pair[1].is_noise]
        required = [pair for pair in counted if plan.is_high_risk and pair[1].is_counterexample]
        sample = seeded_sample([p for p in counted if p not in required], limit)
        plan.left_out, plan.not_sampled = (
            len(candidates) - len(counted),
            len(counted) - len(required) - len(sample),
        )
        for piece, mutation in required + sample:
            chosen.setdefault(mutation, (piece, []))[1].append(plan)
    order = sorted(chosen, key=lambda mutation: (mutation.edit.source.path, mutation.edit.start))
    tests = {piece: set[TestKey]().union(*(p.tests for p in plans if piece in p.pieces)) for piece in mutations}
    own = dict(zip(order, judge_all(engine, [(m.edit, tests[chosen[m][0]]) for m in order], jobs), strict=True))
    missed = [m for m in order if not own[m].outcome.is_detected and any(p.tries_older_tests for p in chosen[m][1])]
    passing = set(engine.baseline.with_result(Result.PASSED))
    rest = {piece: passing - tests[piece] for piece in {chosen[mutation][0] for mutation in missed}}
    older = dict(zip(missed, judge_all(engine, [(m.edit, rest[chosen[m][0]]) for m in missed], jobs), strict=True))
    # Those that the whole suite misses come first: they decide the default policy's verdict.
    alive = [
        m for m in order if own[m].outcome is MutantOutcome.SURVIVED and any(p.wants_witnesses for p in chosen[m][1])
    ]
    alive = [m for m in alive if m not in older or not older[m].outcome.is_detected] or alive
    witnesses = find_witnesses([(chosen[mutation][0], mutation) for mutation in alive]) if alive else {}
    for mutation in order:
        piece, owners = chosen[mutation]
        record = as_record(mutation, own[mutation], older.get(mutation), pieces.index[piece])
        for plan in owners:
            shown = witnesses.get(mutation, Difference(""))
            plan.mutants.append(structs.replace(record, witness=shown.test, difference=shown.text))


def as_record(mutation: Mutation, own: Detection, older: Detection | None, change: int | None) -> Mutant:
    def brief(detection: Detection) -> Detection:
        return structs.replace(detection, detail="") if detection.outcome.is_detected else detection

    edit = mutation.edit
    before, after = changed_line(edit)
    return Mutant(
        path=edit.source.path,
        position=edit.position(),
        operator=mutation.operator,
        replacement=edit.text[:500],
        before=before,
        after=after,
        own=brief(own),
        older=older and brief(older),
        change=change,
        counterexample=mutation.is_counterexample,
    )
