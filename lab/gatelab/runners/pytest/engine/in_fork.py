"""The third path: a clean fork of the collected session, with the swap made and the change also on disk."""

from collections.abc import Collection, Sequence

from gatelab.languages.python.source import Edit
from gatelab.model.evidence import Detection
from gatelab.runners.pytest.engine.after_set_up import judge_after_set_up
from gatelab.runners.pytest.engine.swaps import Swap
from gatelab.runners.pytest.engine.workbench import FORK_SECONDS, SURVIVED, Places, Workbench
from gatelab.runners.pytest.messages import TestKey
from gatelab.runners.pytest.session import Runs, StateLeft


class InFork:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._usual: dict[tuple[TestKey, ...], StateLeft] = {}
        self._disturbed: dict[tuple[Edit, frozenset[TestKey]], set[str]] = {}

    def judge(
        self, edit: Edit, swap: Swap, reach: list[TestKey], tests: Collection[TestKey], places: Places, lasts: bool
    ) -> Detection | None:
        """`reach` is every test that runs the edit. If its effect `lasts`, any test may depend on it."""
        bench, steps, attempt = self._bench, self._bench.steps, _Attempt(self._bench, edit, swap, places)
        is_cheap = len(tests) < 200 and bench.cost(tests) < FORK_SECONDS
        covering = [key for key in reach if key in tests]
        sequence = steps.leading_to(tests if lasts else covering, reach)
        is_any_order = not lasts and sequence == covering and bench.baseline.left_by.keys().isdisjoint(covering)
        ranked = bench.likeliest_first(covering, places)
        found, passed = judge_after_set_up(bench, edit, swap, ranked, places)
        if found:
            return found
        if not is_cheap and not is_any_order and not passed:
            likely = [key for key in ranked if bench.seconds[key] >= FORK_SECONDS and steps.stands_alone(key)]
            if bench.cost(sequence) < 3 * bench.cost(likely):  # a survivor would pay for them twice
                likely = likely[:1]
            if likely and likely != sequence[:1] and (found := bench.try_first(likely, attempt.run, "fork", places)):
                return found
        if lasts or is_cheap:
            return attempt.decide(tests, reach)
        # A survivor that leaves other state than the real code does also faces the tests that could see it.
        watched = bench.in_order({*sequence, *steps.worth_watching(reach, tests)})
        later = steps.later(reach, tests)
        attempt.watches = bool(later) and steps.affords(later)
        known = None if covering else self._disturbed.get((edit, frozenset(watched)))
        others = [key for key in watched if key not in covering]
        if passed.issuperset(covering) and all(map(bench.set_ups.suits, others)):
            passed |= judge_after_set_up(bench, edit, swap, others, [])[1] if known is None else set()
        if passed.issuperset(watched):
            known = set()
        if watched and known is None:
            is_quick = bench.cost(covering) < FORK_SECONDS * len(covering)  # those run faster side by side
            first = ranked if is_any_order and watched == covering and not is_quick else watched
            if (found := attempt.decide(covering, reach, first)) is not SURVIVED:
                return found
        if not later:
            return SURVIVED
        if attempt.watches:
            known = self._disturbed[edit, frozenset(watched)] = (
                self._places_disturbed(attempt) if known is None else known
            )
        attempt.watches = False
        following = steps.following(reach, tests, known or set())
        return attempt.decide({*covering, *following}, reach) if following else SURVIVED

    def _places_disturbed(self, attempt: "_Attempt") -> set[str]:
        bench, sequence = self._bench, attempt.sequence
        if not attempt.left and bench.baseline.left_by.keys().isdisjoint(sequence):
            return set()
        if sequence not in self._usual:
            bench.tidy()
            with bench.clean_session() as fork:
                fork.run(sequence, bench.limit, may_group=bench.may_group, watch_state=True)
                self._usual[sequence] = fork.state_left()
        one, other = (
            {(keys[-1], *state) for keys, places in side for state in places.items()}
            for side in (attempt.left, self._usual[sequence])
        )
        return {place for _, place, _ in one ^ other}


class NotInMemory(Exception):
    """Only a fresh import can give this edit its effect."""


class _Attempt:
    """The runs of one edit."""

    def __init__(self, bench: Workbench, edit: Edit, swap: Swap, places: Places) -> None:
        self._bench, self._edit, self._swap, self._places = bench, edit, swap, places
        self.watches = False
        self.sequence: tuple[TestKey, ...] = ()  # of the last run that watched, and what it left
        self.left: StateLeft = []

    def decide(
        self, tests: Collection[TestKey], reach: Sequence[TestKey], first: Sequence[TestKey] = ()
    ) -> Detection | None:
        return self._bench.decide(tests, reach, self.run, "fork", self._places, first)

    def run(self, sequence: Sequence[TestKey], may_fail: Collection[TestKey], is_altered: bool) -> Runs:
        bench, edit = self._bench, self._edit
        if not is_altered:
            return bench.run_unaltered(sequence)
        with bench.clean_session() as fork, bench.suite.slot.altered(edit.files()):
            runs = fork.run(
                sequence,
                bench.limit,
                stop_at_failure=True,
                may_fail=may_fail,
                swap=self._swap,
                may_group=bench.may_group,
                watch_state=self.watches,
            )
            if self.watches and len(runs.by_test) == len(sequence):
                self.sequence, self.left = tuple(sequence), fork.state_left()
        # The swapped code has no markers, so a mark means that a copy of the original ran.
        if runs.swap_refused or edit.source.site(edit.anchor) in bench.baseline.plan.resolve(runs.marks):
            raise NotInMemory
        return runs
