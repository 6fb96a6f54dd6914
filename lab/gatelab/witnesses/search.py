"""Replays and varies the calls that tests make, on head and on another version of it."""

import ast
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from gatelab.git.files import NO_FILES, Files
from gatelab.languages.python.source import Site, Variant, files_of
from gatelab.runners.pytest.engine.engine import Engine
from gatelab.runners.pytest.messages import CallOutcome, RecordedCall, TestKey
from gatelab.witnesses.inputs import is_far_fetched, size_of, vary

_MOST_TESTS = 120
_MOST_SECONDS = 3.0  # of those tests' own time
_MOST_RECORDED = 200


@dataclass(frozen=True)
class Witness:
    call: RecordedCall
    expected: CallOutcome
    actual: CallOutcome

    def as_difference(self, expected_side: str, actual_side: str) -> str:
        return f"`{self.call.text}` {self.expected.text} {expected_side}, and {self.actual.text} {actual_side}"

    def as_test(self) -> str:
        """One that passes on the expected side only."""
        call, expected = self.call.text, self.expected
        if expected.raised:
            return f"with pytest.raises({expected.raised}): {call}"
        if self.actual.raised or expected.value != self.actual.value:
            return f"assert {call} == {expected.shown}"
        return f"{call}  # then assert what it did to its arguments"


class WitnessSearch:
    def __init__(
        self,
        engine: Engine,
        sites: Collection[Site],
        tests: Collection[TestKey],
        test_files: Sequence[str],
        code: Iterable[ast.AST],
    ) -> None:
        self._engine, self._sites, self._tests, self._test_files = engine, set(sites), tests, test_files
        self._code = list(code)
        self._at_head: dict[tuple[tuple[RecordedCall, ...], bool], list[CallOutcome]] = {}

    @cached_property
    def recorded(self) -> list[RecordedCall]:
        """Only the tests that reach the sites are run, since recording is slow."""
        baseline = self._engine.baseline
        chosen: list[TestKey] = []
        covering = [
            [key for key in baseline.tests_by_site.get(site, ()) if key in self._tests] for site in sorted(self._sites)
        ]
        seconds = 0.0
        for key in dict.fromkeys(keys[n] for n in range(_MOST_TESTS) for keys in covering if n < len(keys)):
            if len(chosen) < _MOST_TESTS and seconds + baseline.runs[key].seconds < _MOST_SECONDS:
                chosen.append(key)
                seconds += baseline.runs[key].seconds
        runs = self._engine.trace(chosen, self._test_files, record=True).values() if chosen else ()
        calls = (call for run in runs for call in run.recorded if self._sites & baseline.plan.resolve(call.marks))
        return list(dict.fromkeys(calls))[:_MOST_RECORDED]

    def against_mutant(self, mutant: Variant) -> Witness | None:
        """Both sides have the same classes, so objects and what a call does to its arguments can be compared."""
        return self._smallest(self.recorded + self._varied, NO_FILES, files_of(mutant), sees_objects=True)

    def against_base(self, base: Variant, vary_inputs: bool, pass_objects: bool) -> Witness | None:
        calls = self.recorded + self._varied if vary_inputs else self.recorded
        calls = [call for call in calls if pass_objects or not call.has_objects]
        return self._smallest(calls, files_of(base), NO_FILES, sees_objects=False)

    @cached_property
    def _varied(self) -> list[RecordedCall]:
        return vary(self.recorded, self._code)

    def _outcomes(self, files: Files, calls: list[RecordedCall], sees_objects: bool) -> list[CallOutcome]:
        if files:
            return self._engine.replay_calls(files, calls, sees_objects)
        if (key := (tuple(calls), sees_objects)) not in self._at_head:
            self._at_head[key] = self._engine.replay_calls(files, calls, sees_objects)
        return self._at_head[key]

    def _smallest(
        self, calls: list[RecordedCall], expected: Files, actual: Files, sees_objects: bool
    ) -> Witness | None:
        if not calls:
            return None
        sides, recorded = (expected, actual), set(self.recorded)
        triples = zip(calls, *(self._outcomes(side, calls, sees_objects) for side in sides), strict=True)
        found = [
            Witness(*triple) for triple in triples if _differs(Witness(*triple), triple[0] in recorded, sees_objects)
        ]
        for witness in sorted(found, key=lambda witness: size_of(witness.call))[:3]:
            # Alone and in new processes, so that neither the clock nor an earlier call is the cause.
            again = [self._engine.replay_calls(side, [witness.call], sees_objects)[0] for side in sides]
            if again == [witness.expected, witness.actual]:
                return witness
        return None


def _differs(witness: Witness, is_recorded: bool, is_mutant: bool) -> bool:
    call, expected, actual = witness.call, witness.expected, witness.actual
    if not expected.is_known or not actual.is_known:
        return False
    if expected.raised:  # a crash says only that the input is not one that the code was made for
        is_reworded = is_recorded and not is_mutant and expected.shown != actual.shown
        return expected.is_deliberate and (expected.raised != actual.raised or is_reworded)
    if actual.raised:
        return True
    has_other_effect = None not in (expected.state, actual.state) and expected.state != actual.state
    return not is_far_fetched(call) and (expected.value != actual.value or has_other_effect)
