"""What the prover may ask of any language about one task. A piece is known by its position among the changes."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol

from gatelab.git.files import Files
from gatelab.languages.checks import Check
from gatelab.languages.python.mutants.generate import Mutation
from gatelab.languages.python.source import Site, SourceFile, Variant
from gatelab.languages.python.test_changes import TestChanges
from gatelab.languages.python.test_files import Symbol
from gatelab.model.change import Change, Unresolved
from gatelab.model.evidence import Detection, Mutant, Position


@dataclass(frozen=True, eq=False)
class Alteration:
    """A mutant that has not been tried yet."""

    variant: Variant
    path: str
    position: Position
    operator: str
    replacement: str
    before: str
    after: str
    is_counterexample: bool
    is_noise: bool = False  # logging, wording, or provably equivalent
    site: Site | None = None
    mutation: Mutation | None = None

    def as_mutant(self, own: Detection, older: Detection | None = None, change: int | None = None) -> Mutant:
        texts = self.operator, self.replacement[:500], self.before, self.after
        return Mutant(
            self.path, self.position, *texts, own.brief, older and older.brief, change, self.is_counterexample
        )


@dataclass(frozen=True)
class TestCode:
    """What a test says, as against what it does."""

    __test__ = False
    text: str
    line: int
    checks: tuple[Check, ...]
    words: frozenset[str]
    can_fail: bool


class Analysis(Protocol):
    @property
    def changes(self) -> list[Change]: ...

    @property
    def tests(self) -> TestChanges: ...

    def test_at(self, commit: str | None, symbol: Symbol) -> TestCode | None: ...

    def unresolved(self) -> list[Unresolved]: ...

    def names_reaching_the_change(self) -> set[str]:
        """Of changed code, and of all code that may call it."""

    def watch(self, with_readers: bool) -> Mapping[SourceFile, Iterable[Site]]:
        """The changed functions. No test runs a constant, so `with_readers` adds what reads a changed one."""

    def watch_at_base(self) -> Mapping[SourceFile, Iterable[Site]]: ...

    def watch_everything(self, altered: Files) -> Mapping[SourceFile, Iterable[Site]]: ...

    def site_of(self, piece: int) -> Site | None:
        """Running it is evidence, or for a call, a precondition."""

    def sites_at_base(self, piece: int) -> list[Site]: ...

    def tripwire(self, piece: int) -> Variant | None:
        """Code that ends the process where the piece stands."""

    def group_of(self, piece: int) -> Hashable:
        """Pieces that are undone together. None if it can't be undone, or if that could only lose a name."""

    def undo(self, pieces: Collection[int], after: str = "") -> Variant:
        """Each one's group. `after` is the error of a first try, which may name other pieces that must go too."""

    def users(self, piece: int, error: str) -> set[int]:
        """Pieces that use a name which, by this error, only this one brings."""

    def is_plainly_behaviour(self, piece: int) -> bool:
        """It can't be part of a refactor, whatever tests run it."""

    def names_lost(self, piece: int) -> set[str]: ...

    def takes_away(self, piece: int) -> bool:
        """It leaves less code than there was."""

    def without(self, pieces: Collection[int], keep_new_names: bool = False) -> Variant | None:
        """The wrong implementation. With `keep_new_names`, new functions stay, emptied; None if that can't be made."""

    def as_at(self, commit: str) -> Variant:
        """The product as an earlier commit of the task had it."""

    def lacks_a_new_name(self, error: str) -> bool:
        """A failure that says only that something does not exist yet proves nothing."""

    def only_overrides(self) -> bool:
        """The task does nothing but add methods to classes."""

    def mutants_of(self, piece: int) -> list[Alteration] | None:
        """None in a language for which gatelab can't make any."""

    def mutants_near(self, sites: Collection[Site], tests: Collection[str], altered: Files) -> list[Alteration]:
        """At these places, or where nothing can be watched, in the files that these test files name."""
