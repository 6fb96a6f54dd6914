"""The second path: a clean fork of the collected session, with the swap made and the change also on disk."""

from collections.abc import Collection, Sequence

from gatelab.languages.python.source import Edit
from gatelab.model.evidence import Detection
from gatelab.runners.pytest.engine.swaps import Swap
from gatelab.runners.pytest.engine.workbench import FORK_SECONDS, SURVIVED, Places, Workbench
from gatelab.runners.pytest.messages import TestKey
from gatelab.runners.pytest.session import Leftovers, Runs


class InFork:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._usual: dict[tuple[TestKey, ...], Leftovers] = {}

    def judge(
        self, edit: Edit, swap: Swap, covering: list[TestKey], tests: Collection[TestKey], places: Places
    ) -> Detection | None:
        """With no `covering` tests named, any of the tests may depend on the edit."""
        bench = self._bench
        is_cheap = len(tests) < 200 and sum(map(bench.seconds.__getitem__, tests)) < FORK_SECONDS
        if covering and not is_cheap and (found := self._on_covering(edit, swap, covering, tests, places)):
            return found
        return self._run(edit, swap, bench.in_order(tests), places)[0]  # some may need those before them

    def _on_covering(
        self, edit: Edit, swap: Swap, covering: list[TestKey], tests: Collection[TestKey], places: Places
    ) -> Detection | None:
        """A survivor that leaves other state than the real code does also faces the tests that could see it."""
        bench, left_by = self._bench, self._bench.baseline.left_by
        touched = {place for key in covering for place in left_by.get(key, ())}
        chosen = {*covering, *(key for key, left in left_by.items() if key in tests and touched & left)}
        slow = [key for key in bench.hints(places, set(covering)) if bench.seconds[key] >= FORK_SECONDS]
        sequence, has_others = [*dict.fromkeys([*slow, *bench.in_order(chosen)])], len(chosen) < len(tests)
        found, left = self._run(edit, swap, sequence, places, watch=has_others)
        if found is not SURVIVED or not has_others or not (touched or left):
            return found
        seeing = bench.baseline.may_see(_differing(left, self._usual_leftovers(sequence))).intersection(tests)
        later = {key for key in seeing if bench.order[key] > bench.order[covering[0]]}
        return found if later <= chosen else self._run(edit, swap, bench.in_order(chosen | later), places)[0]

    def _usual_leftovers(self, sequence: list[TestKey]) -> Leftovers:
        if (key := tuple(sequence)) not in self._usual:
            self._bench.tidy()
            with self._bench.clean_session() as fork:
                fork.run(sequence, self._bench.limit, may_group=self._bench.may_group, watch_leftovers=True)
                self._usual[key] = fork.leftovers()
        return self._usual[key]

    def _run(
        self, edit: Edit, swap: Swap, sequence: list[TestKey], places: Places, watch: bool = False
    ) -> tuple[Detection | None, Leftovers]:
        bench = self._bench

        def control(tests: Sequence[TestKey]) -> Runs:
            with bench.clean_session() as fork:
                return fork.run(tests, bench.limit, stop_at_failure=True, may_group=bench.may_group)

        bench.tidy()
        with bench.clean_session() as fork, bench.suite.slot.altered(edit.files()):
            runs = fork.run(
                sequence, bench.limit, stop_at_failure=True, swap=swap, may_group=bench.may_group, watch_leftovers=watch
            )
            left = fork.leftovers() if watch and not runs.failure else []
        # The swapped code has no markers, so a mark means that a copy of the original ran.
        if runs.swap_refused or edit.source.site(edit.anchor) in bench.baseline.plan.resolve(runs.leftover_marks):
            return None, left
        return bench.settle(runs, "fork", control, places), left


def _differing(first: Leftovers, second: Leftovers) -> set[str]:
    one, other = ({(keys[-1], *state) for keys, places in side for state in places.items()} for side in (first, second))
    return {place for _, place, _ in one ^ other}
