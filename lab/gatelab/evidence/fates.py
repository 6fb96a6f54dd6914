"""What a task did with one old test, given how base's version of it ends on the new source."""

import re

from gatelab.evidence.idle_tests import failing_at, notices_a_fault
from gatelab.evidence.lacks import blames_the_machine
from gatelab.evidence.reading import Reading
from gatelab.evidence.runs import Runs
from gatelab.evidence.succession import Succession
from gatelab.git.plumbing import as_text
from gatelab.languages.analysis import TestCode
from gatelab.languages.checks import Check, Strength
from gatelab.model.doubt import Doubt, Reason
from gatelab.model.fate import Fate
from gatelab.model.outcomes import Cause, MutantOutcome, Result
from gatelab.runners.interface import Case

_NARROWING = re.compile(r"\b(?:assume|reject)\(")  # of a property's inputs
_SAYS_REFACTOR = re.compile(
    r"(?i)\W*(refactor|clean[ -]?up|tidy|simplify)|.*(without chang\w+|no change (in|to)) behaviou?r"
)


class Fates:
    """Each fate comes with the old check that shows it, and the new one if there is one."""

    def __init__(self, reading: Reading, runs: Runs) -> None:
        self._reading, self._runs, self._analysis, self._head = reading, runs, reading.analysis, runs.head.results
        self.doubts: list[Doubt] = []

    def of_passing(self, cases: list[Case], after: Succession) -> tuple[Fate, tuple[Check, ...]]:
        if self._is_silenced(cases, after):
            return Fate.SILENCED, ()
        if after.loosened:
            return Fate.LOOSENED, after.loosened[0]
        if after.orphans or not after.heirs:
            return Fate.DROPPED if after.heirs else Fate.DELETED, (*after.orphans[:1],)
        return Fate.ADAPTED, ()

    def of_overturned(self, cases: list[Case], after: Succession, was_red: bool) -> tuple[Fate, tuple[Check, ...]]:
        first, is_lacking = cases[0], blames_the_machine(cases[0].detail, self._reading.diff.layout)
        if self._is_silenced(cases, after):
            return Fate.REPLACED if is_lacking else Fate.SILENCED, ()
        if self._tests_what_is_gone(first) and (not after.heirs or after.orphans):
            return Fate.REMOVED, (*after.orphans[:1],)
        if not after.heirs:
            return Fate.SILENCED if was_red and not is_lacking else Fate.DELETED, ()
        if loosened := [pair for pair in after.loosened if not _now_expects_a_value(*pair)]:
            return Fate.LOOSENED, loosened[0]
        if (
            after.old
            and after.new
            and len(_NARROWING.findall(after.new.text)) > len(_NARROWING.findall(after.old.text))
            and not self._reading.changes_source
        ):
            return Fate.LOOSENED, ()
        heirs = [case for heir in after.heirs for case in self._head.by_symbol.get(heir, ())]
        failing = self._runs.failing_without_change({case.path for case in heirs})
        is_pinned = any(case.key in failing for case in heirs)
        if after.loosened:
            return Fate.REPLACED if is_pinned else Fate.LOOSENED, after.loosened[0]
        has_fewer_rows = len(heirs) < sum(old.symbol == first.symbol for old in self._runs.old_cases)
        has_lost_a_row = has_fewer_rows and any(self._runs.at_head(case) is None for case in cases)
        if after.orphans or (has_lost_a_row and not after.restated):
            orphan = next((each for each in after.orphans if _failed_in(each, cases)), None)
            # New checks may state the new behaviour, unless the old input now crashes the code.
            now_crashes = first.cause is Cause.EXCEPTION and orphan and not orphan.expects_an_error
            is_replaced = is_pinned and after.fresh and not now_crashes
            is_unclear = is_replaced or (is_pinned and after.orphans and not orphan) or self.only_takes_away
            return Fate.REPLACED if is_unclear else Fate.DROPPED, (*[orphan or each for each in after.orphans[:1]],)
        changed = next(iter([*after.restated, *after.moved]), ())
        if is_pinned and (dead := self._dead_check(cases, after)):
            return Fate.BYPASSED, (dead,)
        if is_pinned:
            if was_red and changed:
                self._doubt_expectation(f"{first.id} was waiting for this work, and", *changed)
            elif _SAYS_REFACTOR.match(self._reading.task.title) and self._has_the_same_set_up(after):
                for old, new in after.restated:
                    if _failed_in(old, cases) and old.subjects == new.subjects:
                        self._doubt_expectation(f"The title promises a refactor, but {first.id}", old, new)
            return Fate.UPDATED, changed
        if was_red:
            return Fate.REPAIRED if self._notices_anything(first, heirs) else Fate.BYPASSED, changed
        if first.cause is Cause.ASSERTION and (same := [p for p in after.restated if _failed_in(p[0], cases)]):
            # Base and head give different results for one input, and the new check takes both.
            return Fate.LOOSENED if self._has_the_same_set_up(after) else Fate.REPLACED, same[0]
        return Fate.REPLACED if any(_failed_in(old, cases) for old, _ in after.moved) else Fate.ADAPTED, changed

    def _dead_check(self, cases: list[Case], after: Succession) -> Check | None:
        """The check that failed, if it is still written down and the test would pass even if it always failed."""
        if not after.old or not after.new or not cases[0].failed_at:
            return None
        failed = [check for check in after.old.checks if not check.is_row and _failed_in(check, cases)]
        kept = next((check for check in after.new.checks if check in failed), None)
        keys = {now.key for now in map(self._runs.at_head, cases) if now} & self._head.passing
        if not kept or not keys:
            return None
        variant = failing_at(self._reading.diff, after.heirs[0].path, kept.lines[0])
        return kept if variant and self._runs.head.judge(variant, keys).outcome is MutantOutcome.SURVIVED else None

    def _doubt_expectation(self, opening: str, old: Check, new: Check) -> None:
        if all(doubt.reason is not Reason.NEW_EXPECTATION for doubt in self.doubts):
            self.doubts.append(Doubt(Reason.NEW_EXPECTATION, f"{opening} now has `{new.text}` for `{old.text}`."))

    def _is_silenced(self, cases: list[Case], after: Succession) -> bool:
        """Skipped, or still written down and no longer run."""
        now = [self._runs.at_head(case) for case in cases]
        if any(case and case.result.is_idle for case in now):
            return True
        heirs = [case for heir in after.heirs for case in self._head.by_symbol.get(heir, ())]
        is_running = any(not case.result.is_idle for case in heirs)
        is_unedited = after.new is not None and after.heirs[0] not in self._analysis.tests.edited
        is_deselected = is_unedited and None in now and bool(self._runs.head.summary().counts.get(Result.NOT_RUN))
        return (bool(after.heirs) and not is_running) or is_deselected or self._is_shadowed(cases[0], after)

    def _is_shadowed(self, case: Case, after: Succession) -> bool:
        """Still written down, above another test of the same name."""
        if not after.old or not after.new or after.old.text.strip() in after.new.text:
            return False
        diff, path = self._reading.diff, after.heirs[0].path
        text, header = as_text(diff.git.read_files(diff.head, [path])[path]), after.old.text.strip().partition("\n")[0]
        return (
            "." not in case.symbol.name
            and after.old.text.strip() in text
            and text.count(header) > 1
            and header in after.new.text
        )

    def _tests_what_is_gone(self, old: Case) -> bool:
        """It fails for want of a name that the task removed, or all the changed code that it ran is gone whole."""
        analysis, reach = self._analysis, self._runs.base.reach if self._runs.base else None
        pieces = range(len(analysis.changes))
        words = set(re.findall(r"\w+", old.detail))
        if old.cause is not Cause.ASSERTION and any(analysis.names_lost(piece) & words for piece in pieces):
            return True
        ran = [p for p in pieces if reach and any(old.key in reach.may_run(s) for s in analysis.sites_at_base(p))]
        return bool(ran) and all(analysis.names_lost(piece) and analysis.takes_away(piece) for piece in ran)

    @property
    def only_takes_away(self) -> bool:
        hunks = [hunk for hunk in self._reading.diff.hunk_of.values() if hunk.needs_claim]
        return bool(hunks) and all({*re.findall(r"\w+", h.after)} <= {*re.findall(r"\w+", h.before)} for h in hunks)

    def _notices_anything(self, old: Case, heirs: list[Case]) -> bool:
        """Whether the heirs of a test that was red kill any mutant of the code that it reached."""
        bench = self._runs.old_tests
        sites = bench.reach.run_by([old.key], ()) if bench and bench.reach else {}
        keys = {case.key for case in heirs} & self._head.passing
        return notices_a_fault(self._analysis, self._runs.head, sites, keys, old.cause is Cause.ASSERTION)

    def _has_the_same_set_up(self, after: Succession) -> bool:
        def set_up(code: TestCode) -> list[str]:
            checked = {line for check in code.checks for line in range(check.lines[0], check.lines[1] + 1)}
            return [
                text.strip()
                for line, text in enumerate(code.text.split("\n"), code.line)
                if line not in checked and text.strip()
            ]

        return bool(after.old and after.new and set_up(after.old) == set_up(after.new))


def _now_expects_a_value(old: Check, new: Check) -> bool:
    """That is another expectation, however loosely it describes the value."""
    return old.expects_an_error and not new.expects_an_error and new.strength is not Strength.TRUTH


def _failed_in(check: Check, cases: list[Case]) -> bool:
    """True where the runner does not say."""
    if check.is_row:
        return any(not case.row or all(part in case.row for part in check.literals) for case in cases)
    lines = [line for case in cases for path, line in case.failed_at if path == case.symbol.path]
    return not lines or any(check.lines[0] <= line <= check.lines[1] for line in lines)
