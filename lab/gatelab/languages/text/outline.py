"""The tests that a file declares, and which of them a title means."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from glob import escape

from gatelab.languages.checks import Check

SEPARATOR = " > "
VARIES = "…"  # stands for the part of a title that is computed


@dataclass(frozen=True)
class Declared:
    titles: tuple[str, ...]  # of its groups, then its own
    line: int
    end_line: int
    content: str  # a digest of its code, without its title
    checks: tuple[Check, ...]
    asserts: bool
    words: frozenset[str]
    prose: str  # the titles and comments that may cite a claim
    repeat: int = 1

    @property
    def name(self) -> str:
        whole = SEPARATOR.join(self.titles)
        return f"{whole} ({self.repeat})" if self.repeat > 1 else whole


@dataclass(frozen=True)
class Support:
    """A statement outside every test."""

    names: frozenset[str]  # that it binds; a hook binds none, and bears on every test
    words: frozenset[str]
    is_table: bool


@dataclass
class Outline:
    tests: dict[str, Declared] = field(default_factory=dict)  # by name
    support: dict[str, Support] = field(default_factory=dict)  # by a digest of its code

    @classmethod
    def of(cls, tests: Iterable[Declared], support: dict[str, Support]) -> "Outline":
        outline, seen = cls(support=support), Counter[tuple[str, ...]]()
        for test in tests:
            seen[test.titles] += 1
            numbered = replace(test, repeat=seen[test.titles])
            outline.tests[numbered.name] = numbered
        return outline

    def declaring(self, title: str, line: int, repeat: int) -> Declared | None:
        """The test that gave a reported case. None if two fit equally well."""

        def fit(test: Declared) -> tuple[bool, bool, int, bool]:
            whole = SEPARATOR.join(test.titles)
            is_there = test.line <= line <= test.end_line
            is_whole = _fits(whole, title) or title.startswith(whole + SEPARATOR)
            return is_there, is_whole, len(whole.replace(VARIES, "")), test.repeat == repeat

        ranked = sorted((test for test in self.tests.values() if is_part_of(test.titles[-1], title)), key=fit)
        return None if not ranked or (ranked[:-1] and fit(ranked[-2]) == fit(ranked[-1])) else ranked[-1]

    def titled(self, title: str) -> list[Declared]:
        """The tests that a ledger's title names: in full, by their own title, by their group's, or by a part."""
        title = " ".join(title.split())
        tests = [(test, [" ".join(each.split()) for each in test.titles]) for test in self.tests.values()]
        named = [
            test
            for test, titles in tests
            for name in {*titles, SEPARATOR.join(titles), " ".join(titles)}
            if len(name.replace(VARIES, "").strip()) > (2 if VARIES in name else 0) and _fits(name, title)
            if VARIES not in name or name in titles
        ]
        return named or [test for test, titles in tests if holds_phrase(titles[-1], title)]


def holds_phrase(text: str, phrase: str) -> bool:
    """As whole words, so that `AC-1` is no part of `AC-12`."""
    return bool(re.search(rf"(?<![A-Za-z0-9]){re.escape(phrase)}(?![A-Za-z0-9])", text))


def is_part_of(own_title: str, reported: str) -> bool:
    """Tools put a test's groups before its title, and its parameters or subtests after it."""
    if VARIES in own_title:
        return _fits(f"{VARIES}{own_title}{VARIES}", reported)
    start = reported.rfind(own_title)
    before, after = reported[:start], reported[start + len(own_title) :]
    return start >= 0 and before[-1:] in " .:#" and (not after or after.startswith((SEPARATOR, "[", "(", "/")))


def _fits(pattern: str, title: str) -> bool:
    return fnmatchcase(title, escape(pattern).replace(VARIES, "*")) if VARIES in pattern else pattern == title


def words_in(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[\w$]+", text))
