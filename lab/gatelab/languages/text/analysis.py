"""One task in a language that is compared line by line, as the prover sees it."""

import re
from collections.abc import Collection, Hashable
from functools import cached_property
from pathlib import PurePosixPath

from gatelab.git.command_layout import is_code
from gatelab.git.files import Files
from gatelab.git.layout import Role
from gatelab.git.plumbing import as_text
from gatelab.languages.analysis import Alteration, TestCode
from gatelab.languages.javascript.mutants import alterations_in
from gatelab.languages.javascript.syntax import code_in, names_bound, parse
from gatelab.languages.python.source import Site, SourceFile, Variant
from gatelab.languages.python.test_files import Symbol
from gatelab.languages.task_diff import TaskDiff
from gatelab.languages.text.outline import words_in
from gatelab.languages.text.pieces import TextPiece, pieces_of, without
from gatelab.languages.text.test_changes import changed_text_tests, outline_at
from gatelab.model.change import Change, ChangeKind, Unresolved
from gatelab.model.doubt import Doubt, Reason

_COMMON_WORDS = words_in("Cannot find module package is not defined a function constructor from import js ts src Error")
# A crash on an undefined value may only mean that an export is not there yet.
_UNDEFINED_VALUE = re.compile(r"Cannot (read properties of|destructure)|is not iterable")
_Watch = dict[SourceFile, list[Site]]


class TextAnalysis:
    def __init__(self, diff: TaskDiff) -> None:
        self._diff, self.tests = diff, changed_text_tests(diff)

    @cached_property
    def _pieces(self) -> list[TextPiece]:
        return pieces_of(self._diff)

    @cached_property
    def changes(self) -> list[Change]:
        return [
            Change(
                hunk=piece.hunk.id,
                path=piece.hunk.path,
                line=piece.line,
                end_line=piece.end_line,
                symbol=piece.symbol,
                kind=ChangeKind.TEXT,
                text=piece.text,
                callee=piece.callee,
                serves=tuple(sorted(self._served_by(piece))),
                doubts=_doubts(piece),
            )
            for piece in self._pieces
        ]

    def test_at(self, commit: str | None, symbol: Symbol) -> TestCode | None:
        if not (test := outline_at(self._diff.git, commit, symbol.path).tests.get(symbol.name)):
            return None
        lines = as_text(self._diff.git.read_files(commit, [symbol.path])[symbol.path]).split("\n")
        can_fail = test.asserts and bool(test.checks)
        return TestCode("\n".join(lines[test.line - 1 : test.end_line]), test.line, test.checks, test.words, can_fail)

    def unresolved(self) -> list[Unresolved]:
        return []

    def names_reaching_the_change(self) -> set[str]:
        """Files reach each other by name, so these are the changed files' and their importers'."""
        names = {_stem(change.path) for change in self.changes}
        words = {_stem(path): words_in(as_text(data)) for path, data in self._product.items()}
        while more := {stem for stem, used in words.items() if used & names} - names:
            names |= more
        return names

    def watch(self, with_readers: bool) -> _Watch:
        return {}

    def watch_at_base(self) -> _Watch:
        return {}

    def watch_everything(self, altered: Files) -> _Watch:
        return {}

    def site_of(self, piece: int) -> None:
        return None

    def sites_at_base(self, piece: int) -> list[Site]:
        return []

    def tripwire(self, piece: int) -> None:
        return None

    def group_of(self, piece: int) -> Hashable:
        found = self._pieces[piece]
        return (found.file, found.cuts) if found.file and not found.defined else None

    def undo(self, pieces: Collection[int], after: str = "") -> Variant:
        chosen = [self._pieces[index] for index in pieces]
        # The old code may need a name that another hunk took away.
        lost = {word for piece in chosen for word in words_in(after) & _lost_words(piece)} - _COMMON_WORDS
        return without([*chosen, *(piece for piece in self._pieces if lost & _lost_words(piece))])

    def users(self, piece: int, error: str) -> set[int]:
        found = self._pieces[piece]
        return self._using((words_in(error) & found.new_words) - _COMMON_WORDS, found)

    def is_plainly_behaviour(self, piece: int) -> bool:
        return not _doubts(self._pieces[piece])

    def names_lost(self, piece: int) -> set[str]:
        found = self._pieces[piece]
        module = {_stem(found.hunk.path)} if found.file and not found.file.change.blob else set()
        return module | (_lost_words(found) - _COMMON_WORDS)

    def takes_away(self, piece: int) -> bool:
        found = self._pieces[piece]
        return len(found.after) < len(found.before) and not found.new_words

    def without(self, pieces: Collection[int], keep_new_names: bool = False) -> Variant | None:
        return None if keep_new_names else self.as_at(self._diff.base)

    def as_at(self, commit: str | None) -> Variant:
        diff = self._diff
        changes = [change for change in diff.git.changes(commit, diff.head) if change.is_regular]
        paths = [p for c in changes for p in (c.path, c.old_path) if diff.layout.role(p) is Role.DATA]
        return diff.git.restoring(commit, paths)

    def lacks_a_new_name(self, error: str) -> bool:
        return bool(_UNDEFINED_VALUE.search(error))

    def only_overrides(self) -> bool:
        return False

    def mutants_of(self, piece: int) -> list[Alteration] | None:
        found = self._pieces[piece]
        if not found.file or not found.file.tree:
            return None
        return list(alterations_in(found.file.path, found.file.after, [(cut.start, cut.end) for cut in found.cuts]))

    def mutants_near(self, sites: Collection[Site], tests: Collection[str], altered: Files) -> list[Alteration]:
        texts = self._diff.git.read_files(self._diff.base, sorted(tests)).values()
        named = words_in(" ".join(map(as_text, texts)))
        files = {path: data for path, data in {**self._product, **altered}.items() if data and _stem(path) in named}
        return [each for path, data in files.items() for each in alterations_in(path, data, [(0, len(data))])]

    @cached_property
    def _product(self) -> dict[str, bytes]:
        diff = self._diff
        return diff.git.read_files(diff.head, [path for path in diff.layout.with_role(Role.DATA) if is_code(path)])

    def _served_by(self, piece: TextPiece) -> set[int]:
        """What lies inside it, what uses its names, and for a deleted definition, what stopped using that."""
        old = None if piece.after else parse(piece.hunk.path, piece.before.encode())
        gone = {name for statement in (code_in(old) if old else ()) for name in names_bound(statement)}
        inner = {each for each in piece.inner if not each.callee}
        others = {
            i for i, p in enumerate(self._pieces) if p in inner or (gone and p is not piece and gone & _lost_words(p))
        }
        return others | self._using(piece.defined, piece)

    def _using(self, names: frozenset[str], definer: TextPiece) -> set[int]:
        return {i for i, p in enumerate(self._pieces) if names and p is not definer and names & words_in(p.after)}


def _doubts(piece: TextPiece) -> tuple[Doubt, ...]:
    if not piece.file:
        return (Doubt(Reason.NOT_SHOWN, "gatelab can't undo this kind of change"),)
    if piece.defined:
        return (Doubt(Reason.MAY_BE_REFACTOR, "no test was shown to need it"),)
    if not is_code(piece.hunk.path):
        return (Doubt(Reason.DATA_FILE),)
    if piece.is_plainly_behaviour and not piece.callee.startswith("console."):
        return ()
    return (Doubt(Reason.MAY_BE_REFACTOR, "no test fails without it, and it may be a refactor"),)


def _lost_words(piece: TextPiece) -> frozenset[str]:
    return words_in(piece.before) - words_in(piece.after)


def _stem(path: str) -> str:
    """The word by which other files name it."""
    place = PurePosixPath(path)
    name = place.parent.name if place.stem == "index" and place.parent.name else place.stem
    return max(re.findall(r"\w+", name), key=len, default=name)
