"""Whether what held before still holds: the fate of each test that the task overturned, edited or took away."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from textwrap import dedent

from msgspec import structs

from gatelab.evidence.claim_tests import ClaimTests
from gatelab.evidence.fates import Fates
from gatelab.evidence.lacks import blames_the_machine
from gatelab.evidence.lost_kills import lost_kills
from gatelab.evidence.reading import Reading
from gatelab.evidence.runs import Runs
from gatelab.evidence.succession import Succession, Successions
from gatelab.git.files import NO_FILES, Files
from gatelab.languages.checks import Check
from gatelab.languages.python.test_files import Symbol
from gatelab.model.doubt import Doubt, Reason
from gatelab.model.errors import Unmeasurable
from gatelab.model.evidence import ChangedTest, Mutant
from gatelab.model.fate import Fate
from gatelab.model.outcomes import Result
from gatelab.runners.interface import Case

_LONGEST_EXCERPT = 600


@dataclass(frozen=True)
class OldTests:
    changed: list[ChangedTest]
    removed: list[Case]  # deleted, and red on head's source: they show what the task took away
    doubts: list[Doubt]


def follow_old_tests(reading: Reading, runs: Runs, claims: Sequence[ClaimTests]) -> OldTests:
    """`claims` are all the declared ones that tests cited at base."""
    return _Follower(reading, runs, claims).follow()


class _Follower:
    def __init__(self, reading: Reading, runs: Runs, claims: Sequence[ClaimTests]) -> None:
        self._reading, self._runs, self._analysis = reading, runs, reading.analysis
        self._head, self._successions = runs.head.results, Successions(reading, runs)
        self._claim_of = {test: claim for claim in claims for test in claim.obligation.tests_at_base}
        self._fates, self._doubts = Fates(reading, runs), list[Doubt]()

    def follow(self) -> OldTests:
        red: dict[Symbol, list[Case]] = {}
        green: dict[Symbol, list[Case]] = {}
        for case in filter(self._is_in_question, self._runs.old_cases):
            (red if case.result.is_red else green).setdefault(case.symbol, []).append(case)
        followed = {symbol: self._successions.of(symbol) for symbol in (*red, *green)}
        found = {symbol: self._overturned(cases, followed[symbol]) for symbol, cases in red.items()}
        # A successor that passes with the change and without it may have been put beyond the source's reach.
        agnostic = [symbol for symbol, test in found.items() if test.fate is Fate.ADAPTED]
        lost = self._lost_kills(agnostic, followed, self._runs.wrong_implementation)
        kept = [symbol for symbol in green if symbol not in red]
        lost |= self._lost_kills(kept, followed, NO_FILES)
        found |= {symbol: self._still_passing(green[symbol], followed[symbol]) for symbol in kept}
        for symbol, mutants in lost.items():
            fate = Fate.BYPASSED if found[symbol].fate is Fate.ADAPTED else found[symbol].fate
            found[symbol] = structs.replace(found[symbol], fate=fate, lost=tuple(mutants))
        changed = [
            test for symbol, test in found.items() if test.lost or self._is_worth_listing(test, followed[symbol])
        ]
        gone = (symbol for symbol in red if self._shows_a_removal(found[symbol]))
        return OldTests(
            [*changed, *self._silenced_by_source(found)],
            [c for s in gone for c in red[s]],
            [*self._fates.doubts, *self._doubts],
        )

    def _is_in_question(self, old: Case) -> bool:
        runs, tests, now = self._runs, self._analysis.tests, self._runs.at_head(old)
        ending = now or self._head.problems.get(old.path)
        if ending and ending.result.is_red:
            return False  # that is a failure, old or new
        is_touched = any(name in tests.edited or name in tests.helped for name in runs.names_at_head(old.symbol))
        if now is None or now.result.is_idle:
            return old.result is Result.PASSED or old.result.is_red
        if old.result.is_red:
            has_not_loaded = old.cause is None and not is_touched
            return not has_not_loaded and not blames_the_machine(old.detail, self._reading.diff.layout)
        return old.result is Result.PASSED and (is_touched or old.path in tests.resupported or runs.is_wide)

    def _overturned(self, cases: list[Case], after: Succession) -> ChangedTest:
        first, runs = cases[0], self._runs
        before = runs.base.results.by_id.get(first.id) if runs.base else None
        at_base = before.result if before else Result.PASSED
        fate, pair = self._fates.of_overturned(cases, after, was_red=at_base.is_red)
        return self._record(first, after, fate, at_base, pair)

    def _still_passing(self, cases: list[Case], after: Succession) -> ChangedTest:
        fate, pair = self._fates.of_passing(cases, after)
        return self._record(cases[0], after, fate, Result.PASSED, pair)

    def _is_worth_listing(self, test: ChangedTest, after: Succession) -> bool:
        if test.is_overturned or test.fate in (Fate.SILENCED, Fate.LOOSENED):
            return True
        as_strict = [new for new in after.fresh if not any(old.is_stricter_than(new) for old in after.orphans)]
        is_made_up_for = self._reading.changes_source and len(as_strict) >= len(after.orphans)
        return (
            test.fate is not Fate.ADAPTED
            and not is_made_up_for
            and any(map(self._successions.is_nowhere, after.orphans))
        )

    def _silenced_by_source(self, known: Mapping[Symbol, ChangedTest]) -> Iterator[ChangedTest]:
        """As when a module that they import optionally is gone, or the code ends the process."""
        seen = {name for symbol in known for name in self._runs.names_at_head(symbol)}
        paths = {symbol.path for symbol in known}
        for case in (case for case in self._head.everything if case.result.is_idle and case.symbol not in seen):
            before = self._runs.at_base(case, self._runs.base)
            if before and before.result is Result.PASSED and (case.symbol.name or case.path not in paths):
                seen.add(case.symbol)
                place = case.id, case.symbol.path, case.line
                yield ChangedTest(*place, Fate.SILENCED, before.result, case.result, case.detail)

    def _shows_a_removal(self, test: ChangedTest) -> bool:
        is_meant = self._fates.only_takes_away and test.fate in (Fate.DELETED, Fate.REPLACED)
        return test.at_base is Result.PASSED and (test.fate is Fate.REMOVED or is_meant)

    def _lost_kills(
        self, symbols: Collection[Symbol], followed: Mapping[Symbol, Succession], source: Files
    ) -> dict[Symbol, list[Mutant]]:
        """A test that cited a claim must be made up for by that claim's tests."""
        heirs = {symbol: followed[symbol].heirs for symbol in symbols}
        bound = [symbol for symbol in symbols if symbol in self._claim_of and self._claim_of[symbol].usable]
        heirs |= {s: [self._head.cases[key].symbol for key in self._claim_of[s].usable] for s in bound}
        try:
            return lost_kills(self._reading, self._runs, heirs, source, symbols if source else bound) if heirs else {}
        except Unmeasurable as error:
            self._doubts.append(
                Doubt(Reason.NOT_SHOWN, f"The edited tests could not be compared with base's: {error}.")
            )
            return {}

    def _record(self, old: Case, after: Succession, fate: Fate, at_base: Result, pair: Sequence[Check]) -> ChangedTest:
        now = self._runs.at_head(old)
        texts = [check.text for check in pair] or [code.text if code else "" for code in (after.old, after.new)]
        before, new = (*(dedent(text).strip()[:_LONGEST_EXCERPT] for text in texts), "")[:2]
        path = after.heirs[0].path if after.new else old.symbol.path
        claim = self._claim_of.get(old.symbol)
        return ChangedTest(
            id=old.id,
            path=path,
            line=pair[1].lines[0] or old.line if pair[1:] and after.new else after.new.line if after.new else old.line,
            fate=fate,
            at_base=at_base,
            on_new_source=old.result,
            detail=old.detail or (now.detail if now else ""),
            before=before,
            after=new,
            claim=claim.obligation.claim.identity if claim else "",
        )
