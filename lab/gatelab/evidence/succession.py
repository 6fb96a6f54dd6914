"""Follows an old test into head: which tests carry on its work, and what became of each of its checks."""

import re
from dataclasses import dataclass
from functools import cached_property

from gatelab.evidence.reading import Reading
from gatelab.evidence.runs import Runs
from gatelab.git.plumbing import as_text
from gatelab.languages.analysis import TestCode
from gatelab.languages.checks import Check, literals_in
from gatelab.languages.python.test_files import Symbol


@dataclass(frozen=True)
class Succession:
    old: TestCode | None
    new: TestCode | None  # under its own name, or the one that it was given
    heirs: list[Symbol]  # that one, and other tests that took up a check which it lost
    fresh: list[Check]  # that its heirs gained
    loosened: list[tuple[Check, Check]]  # it now checks the same thing less strictly
    restated: list[tuple[Check, Check]]  # or as strictly, with another expected value
    moved: list[tuple[Check, Check]]  # or on another input, or under new names
    orphans: list[Check]


class Successions:
    def __init__(self, reading: Reading, runs: Runs) -> None:
        self._reading, self._runs, self._analysis = reading, runs, reading.analysis

    def of(self, symbol: Symbol) -> Succession:
        task, ran = self._reading.task, self._runs.head.results.by_symbol
        names = self._runs.names_at_head(symbol)
        old, new = self._analysis.test_at(task.base, symbol), self._analysis.test_at(task.head, names[0])
        heirs = [name for name in names if new or name in ran]
        gone = [check for check in old.checks if not new or check not in new.checks] if old else []
        own = [check for check in new.checks if not old or check not in old.checks] if new else []
        found = Succession(old, new, heirs, own, [], [], [], [])
        for check in gone:
            # A variable's name means nothing in another test, unless that test has taken this one's place.
            others = {
                test: same
                for test, checks in self._gained.items()
                if test not in names
                and (same := [c for c in checks if c == check or self._takes_up(c, check, test, found)])
            }
            heirs += [test for test in others if test not in heirs]
            same = [each for each in own if each.is_about_the_same(check)]
            same += [each for checks in others.values() for each in checks]
            if strict := [each for each in same if not check.is_stricter_than(each)]:
                found.restated.extend([] if check in strict else [(check, strict[0])])
            elif akin := [each for each in own if each.is_akin_to(check) and not check.is_stricter_than(each)]:
                found.moved.append((check, akin[0]))
            elif same:
                found.loosened.append((check, same[0]))
            else:
                found.orphans.append(check)
        return found

    def is_nowhere(self, check: Check) -> bool:
        """No file of head's tests holds its values and the names that it calls, in any arrangement."""
        names = set(re.findall(r"(?<=\.)\w+|\w+(?=\()", " ".join(check.subjects)))
        holders = (text for text in self._test_texts if all(part in text for part in names | check.literals))
        return not any(check.literals <= literals_in(text) for text in holders)

    def _takes_up(self, other: Check, check: Check, test: Symbol, found: Succession) -> bool:
        if not other.is_about_the_same(check):
            return False
        if check.is_row or any(literals_in(subject) and "(" in subject for subject in check.subjects):
            return True
        code = self._analysis.test_at(self._reading.task.head, test)
        if found.new or not found.old or not code or test not in self._analysis.tests.added:
            return False
        was, now = ({*each.words, *literals_in(each.text)} for each in (found.old, code))
        return 2 * len(was & now) >= len(was)

    @cached_property
    def _gained(self) -> dict[Symbol, list[Check]]:
        tests, task, gained = self._analysis.tests, self._reading.task, {}
        for symbol in sorted(tests.added | tests.edited):
            old, new = (
                self._analysis.test_at(task.base, tests.at_base(symbol)),
                self._analysis.test_at(task.head, symbol),
            )
            gained[symbol] = [check for check in new.checks if not old or check not in old.checks] if new else []
        return gained

    @cached_property
    def _test_texts(self) -> list[str]:
        diff = self._reading.diff
        paths = {case.symbol.path for case in self._runs.head.results.cases.values()}
        paths |= {change.path for change in diff.changes if diff.layout.is_for_tests(change.path)}
        return [*map(as_text, diff.git.read_files(diff.head, sorted(paths)).values())]
