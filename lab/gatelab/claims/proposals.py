"""Guesses which tests are about the claims that none cites. A guess is never evidence: a person accepts it."""

import ast
import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from msgspec import Struct

from gatelab.claims.contract import Contract
from gatelab.claims.formats.markdown import checkboxes
from gatelab.claims.links import Links
from gatelab.claims.tree import is_covered
from gatelab.git.spec_files import is_worked_on
from gatelab.languages.python.source import Definition, first_line
from gatelab.languages.python.test_files import Symbol, TestFiles, is_test_name
from gatelab.model.claim import Claim
from gatelab.model.digest import short_digest

_MOST_FOR_A_CLAIM = 3
_ENOUGH = 0.3  # of a score: the cosine of the two wordings, plus a bonus for each hint
_ABOUT_THE_TEST, _ABOUT_ITS_FILE = 0.3, 0.2
_WORD = re.compile(r"[A-Z]{2,}(?![a-z])|[^\W\d_][^\W\dA-Z_]+")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|(?<!s)s|e)$")
_COMMON = set(
    re.findall(
        r"\w+",
        "an and any are as at be by for from given has have if in is it its must of on or shall should system test "
        "that the then this to when where which while with validates requirement requirements feature fr us",
    )
)
_TASK_LABEL = re.compile(r"\bT\d{3}[a-z]?\b|\bProperty \d+\b")
Wording = dict[str, float]


class Proposal(Struct, frozen=True):
    id: str  # of this claim's text and this test, so that it holds from one run to the next
    claim: str
    text: str
    path: str
    test: str
    line: int  # the test's first, decorators included
    reasons: tuple[str, ...]


@dataclass(frozen=True)
class _Test:
    symbol: Symbol
    line: int
    own: str  # its name and docstring
    heading: str  # the names and docstrings of its class and module
    code: str


def proposals_for(files: TestFiles, contract: Contract, links: Links, specs: Collection[str]) -> list[Proposal]:
    tests = list(_tests_in(files))
    counts = {test: _words(test.own, 4) + _words(test.heading) + _words(test.code) for test in tests}
    holding = Counter(word for words in counts.values() for word in words)

    def wording(words: Counter[str]) -> Wording:
        weights = {word: math.sqrt(n) * math.log(1 + len(tests) / (holding[word] or 1)) for word, n in words.items()}
        length = math.hypot(*weights.values())
        return {word: weight / length for word, weight in weights.items() if weight}

    wordings, tasks = {test: wording(counts[test]) for test in tests}, _tasks_by_claim(files, contract)
    proposals = []
    for claim in sorted(contract.active.values(), key=lambda claim: (claim.path, claim.line)):
        if claim.spec not in specs or claim.name in contract.children or is_covered(claim, contract, links.is_cited):
            continue
        wanted, ranked = wording(_words(" ".join((claim.text, *claim.aliases)))), []
        own_tasks = [task for each in (claim, *contract.parents_of(claim)) for task in tasks[each.name]]
        mentioning = {citation.test for citation in links.blankets.get(claim.name, ())}
        mentioning |= {citation.test for citation, names in links.unsettled if claim.name in names}
        for test, words in wordings.items():
            shared = {word: wanted[word] * words[word] for word in wanted.keys() & words.keys()}
            hints = dict(_hints(test, own_tasks, test.symbol in mentioning))
            score = sum(shared.values()) + sum(hints.values())
            if score >= _ENOUGH and (hints or len(shared) > 1):
                ranked.append((score, test, [*hints, *_shared_words(claim, shared)]))
        for _, test, reasons in sorted(ranked, key=lambda each: (-each[0], each[1].symbol))[:_MOST_FOR_A_CLAIM]:
            key = short_digest(claim.name, claim.digest, *test.symbol)[:6]
            proposals.append(Proposal(key, claim.identity, claim.text, *test.symbol, test.line, tuple(reasons)))
    return proposals


def _tests_in(files: TestFiles) -> Iterator[_Test]:
    for path in files.contents:
        for name, function in files.functions(path).items():
            if is_test_name(name) and (source := files.source(path)):
                scopes = (s for s in (function, *source.ancestors(function)) if isinstance(s, Definition | ast.Module))
                own, *outer = (
                    f"{getattr(s, 'name', PurePosixPath(path).stem)} {ast.get_docstring(s) or ''}" for s in scopes
                )
                yield _Test(Symbol(path, name), first_line(function), own, " ".join(outer), source.segment(function))


def _tasks_by_claim(files: TestFiles, contract: Contract) -> dict[str, list[str]]:
    """The entries of each spec's own task list that name a claim."""
    tasks: dict[str, list[str]] = defaultdict(list)
    lists = [p for p in files.layout.paths if p.lower().endswith("/tasks.md") and files.layout.format_of(p)]
    for path, data in files.git.read_files(files.commit, sorted(lists)).items():
        for task in (box.text for box in checkboxes(path, data)):
            for name in {name for reference in contract.mentioned_in(task) for name in contract.candidates(reference)}:
                if is_worked_on(contract.current[name].path, [path]):
                    tasks[name].append(task)
    return tasks


def _hints(test: _Test, tasks: list[str], is_mentioning: bool) -> Iterator[tuple[str, float]]:
    if is_mentioning:
        yield "the test, or a heading above it, mentions the id", _ABOUT_ITS_FILE
    file, name = PurePosixPath(test.symbol.path).name, test.symbol.name.rpartition(".")[2]
    for task in tasks:
        labels = set(_TASK_LABEL.findall(task))
        if name in task and name in re.findall(r"\w+", task.replace(file, "")):
            yield "a task for it names the test", _ABOUT_THE_TEST
        elif shared := labels.intersection(_TASK_LABEL.findall(test.own)):
            yield f"the test and a task for it both say {min(shared)}", _ABOUT_THE_TEST
        elif file in task:
            yield "a task for it names the file", _ABOUT_ITS_FILE


def _words(text: str, weight: int = 1) -> Counter[str]:
    words = {word.lower() for word in _WORD.findall(text)} - _COMMON
    return Counter(dict.fromkeys((_ENDING.sub("", word) for word in words), weight))


def _shared_words(claim: Claim, shared: Wording) -> list[str]:
    written = _WORD.findall(" ".join((claim.text, *claim.aliases)))
    spelt = {_ENDING.sub("", word.lower()): word.lower() for word in written}
    best = sorted(shared, key=lambda word: (-shared[word], word))[:4]
    return [f"both say {', '.join(spelt[word] for word in best)}"] if best else []
