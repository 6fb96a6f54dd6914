"""What is not green at head: new failures, and tests whose silence leaves a doubt."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from gatelab.evidence.lacks import blames_the_machine
from gatelab.evidence.reading import Reading
from gatelab.evidence.runs import Runs
from gatelab.git.files import NO_FILES
from gatelab.git.plumbing import as_text
from gatelab.languages.python.source import Site
from gatelab.model.change import ChangeKind
from gatelab.model.doubt import Doubt, Reason
from gatelab.model.outcomes import Result
from gatelab.model.wording import plural
from gatelab.runners.interface import Bench, Case

_RERUNS, _WHOLE_RERUNS, _MOST_SUSPECTS = 6, 2, 5
_IDLE = {Result.SKIPPED: "skipped", Result.XFAILED: "expected to fail", Result.DEPENDENCY_UNAVAILABLE: "skipped"}
_SWITCH = re.compile(r"\b([A-Z][A-Z0-9_]+)=(?:1|true|yes)\b")
_NEEDS_SOMETHING = re.compile(r"(?i:not (set|installed|available|found)|unset|missing|unavailable|\benv)|[A-Z]+_[A-Z]+")


@dataclass(frozen=True)
class Failures:
    new: list[Case]  # they passed at base, or the task added them
    doubts: list[Doubt]


def find_failures(reading: Reading, runs: Runs, watched: Collection[Site]) -> Failures:
    return _Finder(reading, runs, watched).find()


class _Finder:
    def __init__(self, reading: Reading, runs: Runs, watched: Collection[Site]) -> None:
        self._reading, self._runs, self._analysis = reading, runs, reading.analysis
        reach = runs.head.reach
        self._seen_to_reach = {key for site in watched for key in reach.may_run(site)} if reach else set()

    def find(self) -> Failures:
        runs, idle = self._runs, list[str]()
        new, unknown, stuck = list[Case](), list[Case](), list[Case]()
        for case in runs.head.results.everything:
            if case.result is Result.PASSED:
                idle += [f"{case.id} can't fail"] if self._cannot_fail(case) else []
                continue
            before = runs.at_base(case, runs.base)
            was_passing, is_new = bool(before and before.result is Result.PASSED), before is None and self._is_new(case)
            is_lacking = blames_the_machine(case.detail, self._reading.diff.layout) or bool(case.needs_runner)
            if case.result is Result.PASSED_ON_RETRY:
                new += [case] if was_passing and case.key in self._seen_to_reach else []
            elif case.result.is_red and (not is_lacking or (was_passing and case.symbol.name)):
                is_broken = is_new or bool(before and not before.result.is_red)
                (new if is_broken else stuck if before else unknown).append(case)
            elif is_new and case.result in _IDLE:
                idle.append(f"{case.id} is {_IDLE[case.result]}" + (f" ({case.detail})" if case.detail else ""))
            elif is_lacking or case.result is Result.DEPENDENCY_UNAVAILABLE or _NEEDS_SOMETHING.search(case.detail):
                stuck += [] if (case.needs_runner and not is_new) or self._is_opt_in(case) else [case]
        reaching = [
            f"{c.id} may reach the change, and can't pass here: {c.detail.rstrip('.')}"
            for c in stuck
            if self._may_reach(c)
        ]
        doubts = [
            *_doubt(Reason.NOT_SHOWN, [f"{case.id} fails, and base could not be run to compare" for case in unknown]),
            *_doubt(Reason.CANNOT_RUN, reaching),
            *_doubt(Reason.IDLE_TEST, [f"The new test {text}" for text in idle]),
        ]
        is_worth_reruns = len(new) <= _MOST_SUSPECTS
        return Failures([case for case in new if not (is_worth_reruns and self._is_flaky(case))], doubts)

    def _is_new(self, case: Case) -> bool:
        runs, diff = self._runs, self._reading.diff
        is_in_a_new_file = bool(case.path) and runs.old_path(case.path) not in diff.git.files(diff.base)
        return case.symbol in self._analysis.tests.added or is_in_a_new_file or runs.base is not None

    def _is_opt_in(self, case: Case) -> bool:
        """It is skipped unless a switch is set, and the project's CI does not set that switch either."""
        switch, diff = _SWITCH.search(case.detail), self._reading.diff
        if case.result is not Result.SKIPPED or not switch:
            return False
        automation = diff.git.read_files(diff.head, diff.layout.automation).values()
        return not any(switch[1].encode() in text for text in automation)

    def _cannot_fail(self, case: Case) -> bool:
        code = case.symbol in self._analysis.tests.added and self._analysis.test_at(
            self._reading.task.head, case.symbol
        )
        return bool(code and not code.can_fail and not case.fixtures)

    def _is_flaky(self, case: Case) -> bool:
        """An old test that fails now and then at base, or that does so at head and reaches no change."""
        runs, before = self._runs, self._runs.at_base(case, self._runs.base)
        if not case.symbol.name or not before or not runs.base or before.result.is_red:
            return False
        if before.result is Result.PASSED_ON_RETRY:
            return True
        if case.key in self._seen_to_reach:
            return case.result is Result.PASSED_ON_RETRY and _ever(runs.base, before, is_red=True)
        if not _ever(runs.head, case, is_red=False):
            return _ever(runs.base, before, is_red=True)
        # If it always passes alone, the tests before it may be what breaks it.
        return _ever(runs.head, case, is_red=True) or _ever(runs.head, case, is_red=False, whole_suite=True)

    def _may_reach(self, case: Case) -> bool:
        changes, diff = self._analysis.changes, self._reading.diff
        if not changes or case.key in self._seen_to_reach or any(c.kind is ChangeKind.DATA for c in changes):
            return bool(changes)
        if code := self._analysis.test_at(diff.head, case.symbol) if self._runs.head.reach else None:
            return not self._names.isdisjoint({*code.words, *case.fixtures, *case.classes})
        text = as_text(diff.git.read_files(diff.head, [case.path]).get(case.path, b""))
        return not text or not self._names.isdisjoint(re.findall(r"\w+", text))

    @cached_property
    def _names(self) -> set[str]:
        return self._analysis.names_reaching_the_change()


def _ever(bench: Bench, case: Case, is_red: bool, whole_suite: bool = False) -> bool:
    paths, times = (None, _WHOLE_RERUNS) if whole_suite else ([case.path], _RERUNS)
    again = (bench.run(NO_FILES, paths).get(case.key) for _ in range(times))
    return any(each and (each.result.is_red if is_red else each.result is Result.PASSED) for each in again)


def _doubt(reason: Reason, sentences: list[str]) -> list[Doubt]:
    """One for them all."""
    more = f" The same goes for {plural(len(sentences) - 1, 'more test')}." if sentences[1:] else ""
    return [Doubt(reason, f"{sentence}.{more}") for sentence in sentences[:1]]
