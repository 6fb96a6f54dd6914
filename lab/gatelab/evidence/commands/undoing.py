"""Undoes each piece of a task in turn, within a budget of runs, to see which cases need it."""

import re
import time
from collections.abc import Collection, Sequence
from pathlib import PurePosixPath
from random import Random

from gatelab.evidence.commands.trials import Trial, Trials
from gatelab.git.command_layout import is_code
from gatelab.languages.text.outline import words_in
from gatelab.languages.text.pieces import Piece, without
from gatelab.model.change import Change
from gatelab.model.policy import DEFAULT_POLICY
from gatelab.model.wording import plural
from gatelab.runners.project import Project

_FILES_PER_REVERT = 3  # on average, so that a task with many test files gets fewer reverts
_COMMON_WORDS = words_in("Cannot find module package is not defined a function constructor from import js ts src Error")


class Undoing:
    def __init__(self, project: Project, head: str, pieces: Sequence[Piece]) -> None:
        self._project, self._head, self.pieces = project, head, pieces
        self.trials: dict[Piece, Trial] = {}
        self.left_out: set[Piece] = set()

    def run(self, trials: Trials, unproved: Collection[set[str]]) -> None:
        """`unproved` has the cases of each claim that no wrong implementation has failed yet."""
        settings = self._project.settings
        tests = self._project.git.read_files(self._head, sorted(trials.paths))
        deadline, made = time.monotonic() + settings.setup_timeout, dict[object, Trial]()
        most_files = trials.files_run + settings.max_reverts * _FILES_PER_REVERT
        # A failure without an inner piece speaks for all that hold it, so those go first.
        for piece in sorted(Random(0).sample(self.pieces, len(self.pieces)), key=lambda piece: len(piece.inner)):
            is_logging = piece.callee and DEFAULT_POLICY.rules.is_logging(piece.callee)
            if not piece.file or piece.defined or is_logging or any(map(self._is_needed, (piece, *piece.inner))):
                continue
            key = piece.file, piece.cuts
            is_spent = len(made) >= settings.max_reverts or trials.files_run >= most_files
            if key not in made and (is_spent or time.monotonic() > deadline):
                self.left_out.add(piece)
                continue
            if key not in made:
                name = re.compile(rf"/{re.escape(PurePosixPath(piece.hunk.path).stem)}['\".]".encode())
                first = {path for path, text in tests.items() if name.search(text)}
                waiting = {trials.cases[id_].path for ids in unproved for id_ in ids}
                first |= waiting if len(waiting) <= _FILES_PER_REVERT else set()
                made[key] = self._undo(trials, piece, first)
                unproved = [ids for ids in unproved if ids.isdisjoint(made[key].failed)]
            self.trials[piece] = made[key]

    def as_all_survive(self, trial: Trial) -> None:
        """The cases pass with everything undone, so none of them needs any one piece."""
        self.trials = dict.fromkeys(self.pieces, trial)

    def changes(self, general_doubt: str) -> list[Change]:
        """A general doubt keeps every piece that no case needs from being a finding."""
        index = {piece: number for number, piece in enumerate(self.pieces)}
        users: dict[str, list[Piece]] = {}
        for piece in self.pieces:
            for word in words_in(piece.after):
                users.setdefault(word, []).append(piece)
        changes = []
        for piece in self.pieces:
            served = {user for name in self._names_from(piece) for user in users.get(name, ())}
            served |= set(filter(self._is_needed, piece.inner))
            doubt = self._doubt(piece) or general_doubt
            changes.append(piece.as_change((index[each] for each in served - {piece}), doubt))
        return changes

    @property
    def sample(self) -> str:
        tried = len(self.trials)
        return f"{len(self.left_out)} of {plural(tried + len(self.left_out), 'piece')} of the diff (`max_reverts`)"

    def _undo(self, trials: Trials, piece: Piece, first: set[str]) -> Trial:
        """The other test files are run only if these first ones notice nothing."""

        def attempt(pieces: list[Piece]) -> Trial:
            trial = trials.attempt(without(pieces), first)
            return trial if trial.failed else trial | trials.attempt(without(pieces), trials.paths - first)

        trial = attempt([piece])
        # The old code may need a name that another hunk took away.
        lost = (words_in(trial.missing) & words_in(piece.before)) - words_in(piece.after) - _COMMON_WORDS
        partners = [p for p in self.pieces if p is not piece and lost & (words_in(p.before) - words_in(p.after))]
        if not partners or trial.failed:
            return trial
        trial = attempt([piece, *partners])
        self.trials |= {partner: trial for partner in partners if trial.failed and not partner.after}
        return trial

    def _is_needed(self, piece: Piece) -> bool:
        return piece in self.trials and bool(self.trials[piece].failed)

    def _names_from(self, piece: Piece) -> frozenset[str]:
        """That other pieces may be unable to run without."""
        if piece.defined:
            return piece.defined
        missing = self.trials[piece].missing if piece in self.trials else ""
        return (words_in(missing) & piece.new_words) - _COMMON_WORDS

    def _doubt(self, piece: Piece) -> str:
        trial = self.trials.get(piece)
        if trial is None:
            if piece in self.left_out:
                return "it was not in the sample that was undone"
            return "no test was shown to need it" if piece.file else "gatelab can't undo this kind of change"
        if trial.excuses:
            return f"undoing it shows nothing, as the tests only say: {next(iter(trial.excuses.values())).rstrip('.')}"
        if not is_code(piece.hunk.path) or piece.callee.startswith("console."):
            return "no test fails without it"
        return "" if piece.is_plainly_behaviour else "no test fails without it, and it may be a refactor"
