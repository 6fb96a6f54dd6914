"""Settles a bare id that fits claims of several specs. Each clue may narrow the choice, and none may widen it."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial

from gatelab.claims.citations import Citation
from gatelab.claims.contract import Contract, claims_as_written
from gatelab.claims.spellings import key_of, spec_names
from gatelab.git.commits import read_commits
from gatelab.git.layout import Layout
from gatelab.git.plumbing import Git
from gatelab.git.spec_files import is_worked_on
from gatelab.languages.python.test_files import TestFiles
from gatelab.model.claim import Claim
from gatelab.model.errors import UsageError

Clue = Callable[[Claim], bool]


def narrowed(names: list[str], contract: Contract, clues: Iterable[Clue]) -> list[str]:
    """The clues are looked at one by one, as the later ones cost more."""
    if len(names) < 2:
        return names
    for clue in clues:
        names = [name for name in names if clue(contract.current[name])] or names
        if len(names) == 1:
            break
    return names


def _in_specs(specs: Collection[str]) -> Clue:
    return lambda claim: claim.spec in specs


def specs_cited_in(text: str, contract: Contract) -> set[str]:
    """Named outright, or as part of a reference."""
    vocabulary = contract.vocabulary
    qualifiers = {mention.reference.spec for mention in vocabulary.mentions(text) if mention.reference.spec}
    return vocabulary.specs_named_in(text).union(*map(vocabulary.specs_called, qualifiers))


def change_clues(before: Iterable[Claim], paths: Collection[str], message: str, contract: Contract) -> Iterator[Clue]:
    """What a task or commit did to the specs comes before its message, which may only mention one."""
    earlier = {claim.name: (claim.digest, claim.is_due) for claim in before}
    worked_on = {path for path in {claim.path for claim in contract.current.values()} if is_worked_on(path, paths)}
    yield lambda claim: earlier.get(claim.name) != (claim.digest, claim.is_due) and claim.path in worked_on
    yield lambda claim: claim.path in worked_on
    yield lambda claim: claim.path in worked_on and claim.is_due
    yield lambda claim: claim.name not in earlier and claim.is_due
    yield _in_specs(specs_cited_in(message, contract))


class FileClues:
    """What the test files of one commit, and their history, say of a citation."""

    def __init__(self, files: TestFiles, contract: Contract, citations: Sequence[Citation]) -> None:
        self._files, self._contract, self._citations = files, contract, citations
        self._prose: dict[str, str] = {}
        self._specs_in = cache(partial(specs_cited_in, contract=contract))
        self._commits_by_line = cache(partial(_commits_by_line, files))

    def specs_named_outright(self, surroundings: Iterable[str]) -> set[str] | None:
        """By the innermost scope that names any outright: empty if they are not here, and None if no scope does."""
        for text in surroundings:
            if names := spec_names(text):
                parts = [part for name in names for part in (name, *name.split("/"))]
                return self._specs_in(text).union(*map(self._contract.vocabulary.specs_called, parts))
        return None

    def nearby(self, citation: Citation, siblings: Iterable[Citation]) -> Iterator[Clue]:
        for text in citation.surroundings:
            yield self._in_specs_of(text, citation)
        beside = {name for other in siblings for name in self._contract.candidates(other.reference)}
        yield lambda claim: any(f"{claim.spec}/{parent}" in beside for parent in claim.parents)

    def in_its_file(self, citation: Citation) -> Iterator[Clue]:
        """Not in its strings, which are test data as often as not."""
        path = citation.test.path
        if path not in self._prose:
            own = [each for each in self._citations if each.test.path == path]
            texts = [path, *(text for each in own for text in (*each.surroundings, str(each.reference)))]
            self._prose[path] = "\n".join(dict.fromkeys(texts))
        yield self._in_specs_of(self._prose[path], citation)
        yield lambda claim: _subject(path) in (_subject(claim.spec), _subject(claim.path))

    def when_written(self, citation: Citation) -> Iterator[Clue]:
        git, layout = self._files.git, self._files.layout
        # Python also ends a line at a lone carriage return, and git does not.
        commit = self._commits_by_line(citation.test.path)[: citation.written_at or citation.line][-1]
        with suppress(UsageError):
            existing, before, paths, message = _circumstances(git, commit, layout)
            yield lambda claim: claim.name in existing
            yield from change_clues(before, paths, message, self._contract)

    def _in_specs_of(self, text: str, citation: Citation) -> Clue:
        return _in_specs(self._specs_in(text) - {citation.reference.id})  # a document may have its requirement's name


def _commits_by_line(files: TestFiles, path: str) -> list[str]:
    blame = files.git.line("blame", "--first-parent", "-w", "--porcelain", files.commit or "", "--", path)
    return re.findall(r"^([0-9a-f]{40,64}) \d+ \d+", blame, re.MULTILINE)


def _subject(name: str) -> str:
    """`tests/test_pin_lockout.py` is about what `specs/pin-lockout.md` and `003-pin-lockout` are."""
    return key_of(re.sub(r"^(test_|[\d-]+)|(_test)?\.\w+$", "", name.rpartition("/")[2]))


@lru_cache(maxsize=64)
def _circumstances(git: Git, commit: str, layout: Layout) -> tuple[set[str], list[Claim], set[str], str]:
    (record,) = read_commits(git, "--no-walk", commit)
    before = claims_as_written(git, record.parents[0] if record.parents else None, layout)
    return {claim.name for claim in claims_as_written(git, commit, layout)}, before, set(record.paths), record.message
