"""The questions that need a view inside the tests' process. Where a runner has none, nothing is found."""

from collections.abc import Collection, Sequence

from msgspec import structs

from gatelab.evidence.oracles import Oracles, Use
from gatelab.evidence.reading import Reading
from gatelab.languages.analysis import Alteration
from gatelab.languages.checks import Strength, literals_in
from gatelab.languages.python.analysis import PythonAnalysis
from gatelab.languages.python.shortcuts import always_falling_back, shortcut_in
from gatelab.languages.python.test_files import Symbol
from gatelab.model.change import Change, is_logger_call
from gatelab.model.doubt import Doubt, Reason
from gatelab.model.evidence import Mutant, Unchecked
from gatelab.model.outcomes import Cause, MutantOutcome, Result
from gatelab.model.witness import Comparison, Difference
from gatelab.runners.interface import Bench, Case, TestKey
from gatelab.runners.pytest.engine.engine import Engine
from gatelab.witnesses.witnessing import Witnessing

Survivors = Sequence[tuple[int, Alteration]]  # each with its piece
_MOST_FALLBACKS = 3
_WHY = {Use.DROPPED: "its value is dropped", Use.TRUTH: "its value is tested only for truth"}


class Inspection:
    def __init__(self, reading: Reading) -> None:
        self._reading, self._oracles = reading, Oracles(reading.test_files)

    def asserts(self, case: Case) -> bool:
        code = self._reading.analysis.test_at(self._reading.task.head, case.symbol)
        return self._oracles.asserts(case) and (code is None or code.can_fail or bool(case.fixtures))

    def unchecked_calls(self, tests: set[TestKey], mutants: Sequence[Mutant], is_blind: bool) -> list[Unchecked]:
        return []

    def other_true_values(self, tests: set[TestKey], unchecked: Sequence[Unchecked]) -> list[Mutant]:
        return []

    def explain(self, survivors: Survivors, enough: int) -> dict[Alteration, Difference]:
        return {}

    def compare(self, pieces: Collection[int]) -> Comparison | None:
        return None

    def along_the_old_path(self, changes: list[Change], attributed: set[int], own: set[TestKey]) -> list[Change]:
        return changes

    def with_shortcuts(self, changes: list[Change], waiting: Sequence[Case], adds_tests: bool) -> list[Change]:
        return changes

    def with_unchecked_edits(self, changes: list[Change], executed: set[int], own: set[TestKey]) -> list[Change]:
        return changes


def inspect(bench: Bench, reading: Reading, may_search: bool) -> Inspection:
    if bench.inspector and isinstance(reading.analysis, PythonAnalysis):
        return _InProcess(bench.inspector, reading, reading.analysis, may_search)
    return Inspection(reading)


class _InProcess(Inspection):
    def __init__(self, engine: Engine, reading: Reading, analysis: PythonAnalysis, may_search: bool) -> None:
        super().__init__(reading)
        self._engine, self._analysis, self._pieces = engine, analysis, analysis.pieces
        self._witnessing = Witnessing(engine, reading.diff, analysis.pieces, reading.test_files) if may_search else None

    def unchecked_calls(self, tests: set[TestKey], mutants: Sequence[Mutant], is_blind: bool) -> list[Unchecked]:
        """Calls in the tests that reach changed code which no checked call reaches."""
        baseline, head = self._engine.baseline, self._reading.task.head
        codes = (
            self._analysis.test_at(head, Symbol(baseline.tests[k].defined_in, baseline.tests[k].symbol)) for k in tests
        )
        has_truth_test = any(check.strength is Strength.TRUTH for code in codes if code for check in code.checks)
        if not is_blind and not has_truth_test and all(mutant.own.outcome.is_detected for mutant in mutants):
            return []
        changes_at = {piece.site: index for piece, index in self._pieces.index.items() if piece.site}
        reached: dict[tuple[tuple[str, int], Use], set[int]] = {}
        for run in self._engine.trace(tests, calls_from=list(self._reading.test_files.contents)).values():
            for call in run.calls:
                use = self._oracles.use_of_call(call.stack)
                use = Use.CHECKED if use is Use.TRUTH and call.is_boolean else use
                changes = {changes_at[site] for site in baseline.plan.resolve(call.marks) if site in changes_at}
                reached.setdefault((call.stack[0], use), set()).update(changes)
        checked = set[int]().union(*(changes for (_, use), changes in reached.items() if use is Use.CHECKED))
        noticed = {mutant.change for mutant in mutants if mutant.own.cause is Cause.ASSERTION}
        return [
            Unchecked(*place, _WHY[use], tuple(sorted(only_here)))
            for (place, use), changes in sorted(reached.items())
            if (only_here := changes - checked) and not (use is Use.DROPPED and only_here & noticed)
        ]

    def other_true_values(self, tests: set[TestKey], unchecked: Sequence[Unchecked]) -> list[Mutant]:
        """A test of truth kills every mutant that returns None, so this asks whether any true value would do."""
        found, others = [], set(self._engine.baseline.with_result(Result.PASSED)) - tests
        for piece in sorted({i for call in unchecked if call.why == _WHY[Use.TRUTH] for i in call.changes}):
            if alteration := self._analysis.returning_something_else(piece):
                own = self._engine.judge(alteration.variant, tests)
                if own.outcome is MutantOutcome.SURVIVED:
                    mutant = alteration.as_mutant(own, self._engine.judge(alteration.variant, others), piece)
                    found.append(structs.replace(mutant, difference="any true value passes in place of the result"))
        return found

    def explain(self, survivors: Survivors, enough: int) -> dict[Alteration, Difference]:
        pairs = [(self._pieces.all[piece], each.mutation) for piece, each in survivors if each.mutation]
        found = self._witnessing.of_survivors(pairs, enough) if self._witnessing else {}
        return {each: found[each.mutation] for _, each in survivors if each.mutation in found}

    def compare(self, pieces: Collection[int]) -> Comparison | None:
        return self._witnessing.of_change([self._pieces.all[index] for index in pieces]) if self._witnessing else None

    def along_the_old_path(self, changes: list[Change], attributed: set[int], own: set[TestKey]) -> list[Change]:
        """Edits beside claimed code that only older tests run."""
        changes = list(changes)
        for found in self._witnessing.of_leftovers(attributed, own) if self._witnessing else ():
            change, reason = changes[found.change], Reason.OLD_PATH if found.is_needed else Reason.OLD_PATH_EDIT
            doubts = (*change.doubts, Doubt(reason)) if found.is_needed or found.may_keep_behaviour else change.doubts
            changes[found.change] = structs.replace(change, doubts=doubts, witness=found.witness)
        return changes

    def with_shortcuts(self, changes: list[Change], waiting: Sequence[Case], adds_tests: bool) -> list[Change]:
        """`waiting` are the tests that the task turned green without editing them."""
        codes = (self._analysis.test_at(self._reading.task.head, test) for test in {case.symbol for case in waiting})
        literals = [literals_in(code.text).union(*(check.literals for check in code.checks)) for code in codes if code]
        found = {index: shortcut_in(piece, literals, adds_tests) for piece, index in self._pieces.index.items()}
        passing = self._engine.baseline.with_result(Result.PASSED)
        fallbacks = [(i, edit) for piece, i in self._pieces.index.items() if (edit := always_falling_back(piece))]
        for index, edit in [each for each in fallbacks if changes[each[0]].run_by_suite][:_MOST_FALLBACKS]:
            if self._engine.judge(edit, passing).outcome is MutantOutcome.SURVIVED:
                detail = f"the tests also pass if `{edit.original}` always gives way to `{edit.text}`"
                found[index] = Doubt(Reason.FITTED_TO_TESTS, detail)
        return [structs.replace(change, shortcut=found[index]) for index, change in enumerate(changes)]

    def with_unchecked_edits(self, changes: list[Change], executed: set[int], own: set[TestKey]) -> list[Change]:
        """Running an old statement says nothing of the one constant or operator in it that changed."""
        changes = list(changes)
        weighty = [index for index in executed if not _is_only_wording(changes[index]) and not changes[index].shortcut]
        for index, witness in self._witnessing.of_tweaks(weighty, own) if self._witnessing else ():
            doubt = Doubt(Reason.UNCHECKED_EDIT, f"they also pass without this edit, and {witness}")
            changes[index] = structs.replace(changes[index], shortcut=doubt)
        return changes


def _is_only_wording(change: Change) -> bool:
    return is_logger_call(change.callee) or Reason.WORDING in (change.gap, *(doubt.reason for doubt in change.doubts))
