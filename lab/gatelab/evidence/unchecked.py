"""Finds calls in a claim's tests that reach changed code, and whose result nothing checks."""

from collections.abc import Collection, Sequence

from gatelab.evidence.oracles import Oracles, Use
from gatelab.languages.python.pieces import Pieces
from gatelab.model.evidence import Mutant, Unchecked
from gatelab.model.outcomes import Cause
from gatelab.runners.pytest.engine.engine import Engine
from gatelab.runners.pytest.messages import TestKey

_WHY = {Use.DROPPED: "its value is dropped", Use.TRUTH: "its value is tested only for truth"}


def unchecked_calls(
    engine: Engine,
    pieces: Pieces,
    tests: Collection[TestKey],
    oracles: Oracles,
    test_files: Sequence[str],
    mutants: Sequence[Mutant],
) -> list[Unchecked]:
    changes_at = {piece.site: index for piece, index in pieces.index.items() if piece.site}
    reached: dict[tuple[tuple[str, int], Use], set[int]] = {}
    for run in engine.trace(tests, calls_from=test_files).values():
        for call in run.calls:
            use = oracles.use_of_call(call.stack)
            use = Use.CHECKED if use is Use.TRUTH and call.is_boolean else use
            changes = {changes_at[site] for site in engine.baseline.plan.resolve(call.marks) if site in changes_at}
            reached.setdefault((call.stack[0], use), set()).update(changes)
    checked = set[int]().union(*(changes for (_, use), changes in reached.items() if use is Use.CHECKED))
    noticed = {mutant.change for mutant in mutants if mutant.own.cause is Cause.ASSERTION}
    return [
        Unchecked(*place, _WHY[use], tuple(sorted(only_here)))
        for (place, use), changes in sorted(reached.items())
        if (only_here := changes - checked) and not (use is Use.DROPPED and only_here & noticed)
    ]
