"""The four runs: base's and head's tests, each on base's and head's source. Only tests that can differ are run."""

from collections.abc import Collection
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cached_property

from gatelab.evidence.reading import Reading
from gatelab.evidence.trees import commit_with, old_test_files, old_test_settings
from gatelab.git.files import NO_FILES, Files
from gatelab.languages.python.source import files_of
from gatelab.languages.python.test_files import Symbol
from gatelab.model.errors import Unmeasurable
from gatelab.model.outcomes import Result
from gatelab.runners.interface import Bench, Case, Order, Results, TestKey
from gatelab.runners.runner import Runner


class Runs:
    """Benches stay open until `stack` closes."""

    def __init__(self, runner: Runner, reading: Reading, head: Bench, stack: ExitStack) -> None:
        self.runner, self.head, self._reading, self._stack = runner, head, reading, stack
        self._tests, self._diff = reading.analysis.tests, reading.diff
        self._old_paths = {change.path: change.old_path for change in reading.diff.changes}
        self._without_change: dict[str, dict[TestKey, Case]] = {}
        self._bases: list[tuple[set[str], Bench]] = []  # each with the files whose tests it ran
        settings = old_test_settings(self._diff)
        self.old_files: Files = {**old_test_files(self._diff), **settings}
        # Whether something that every test depends on has changed.
        self.is_wide = bool(settings) or self._tests.reworked is None
        self.old_tests, self._crossed = self._run_old_tests(self._old_tests_that_can_differ())
        self.base = self._run_base()

    def order(self, commit: str, paths: Collection[str] | None, names: Collection[str] | None = None) -> Order:
        return Order(commit, self._reading.task.merged_at.date(), paths=paths, names=names, finds_caches=False)

    def open_base(self, paths: Collection[str] | None, names: Collection[str] | None = None) -> Bench | None:
        """None if there is no base, or it can't be run."""
        if known := next((b for opened, b in self._bases if paths is not None and opened.issuperset(paths)), None):
            return known
        if base := self._reading.task.base:
            order = replace(self.order(base, paths, names), watch=self._reading.analysis.watch_at_base())
            with suppress(Unmeasurable):
                bench = self._stack.enter_context(self.runner.open(order))
                if names is None:
                    self._bases.append((set(self._diff.git.files(base) if paths is None else paths), bench))
                return bench
        return None

    def old_path(self, path: str) -> str:
        return self._old_paths.get(path, path)

    def is_in_a_changed_file(self, case: Case) -> bool:
        """Where the report names no file, any changed test file may be the one."""
        return case.path in self._old_paths if case.path else bool(self.old_files)

    def at_base(self, case: Case, base: Bench | None) -> Case | None:
        """A case of head's as it ended at base. For a file as a whole, its best case stands in."""
        results, path = base.results if base else Results(), self.old_path(case.path)
        if not case.symbol.name:
            cases = (each for each in results.cases.values() if each.path == path)
            return max(cases, key=lambda each: each.result is Result.PASSED, default=results.problems.get(path))
        symbol = self._tests.at_base(case.symbol)
        return self._same(case, self.head.results, results, [symbol]) or results.problems.get(path)

    def at_head(self, old: Case) -> Case | None:
        """A case of base's as it ends at head."""
        return self._same(old, self._crossed, self.head.results, self.names_at_head(old.symbol))

    def names_at_head(self, symbol: Symbol) -> list[Symbol]:
        return [new for new, was in self._tests.renamed.items() if was == symbol] or [symbol]

    @cached_property
    def old_cases(self) -> list[Case]:
        """Base's tests as they end on head's source. Where a file no longer loads, each of its tests fails so."""
        crossed, base = self._crossed, self.base.results if self.base else Results()
        broken = {path: problem for path, problem in crossed.problems.items() if problem.result.is_red}
        unloaded = (
            replace(case, result=broken[case.path].result, detail=broken[case.path].detail, cause=None, failed_at=())
            for case in base.cases.values()
            if case.path in broken
        )
        return [*crossed.cases.values(), *unloaded]

    @cached_property
    def wrong_implementation(self) -> Files:
        """Base's behaviour under head's names, so that head's tests can load."""
        analysis, everything = self._reading.analysis, range(len(self._reading.analysis.changes))
        variant = everything and (analysis.without(everything, keep_new_names=True) or analysis.without(everything))
        return files_of(variant) if variant else NO_FILES

    def failing_without_change(self, paths: Collection[str]) -> dict[TestKey, Case]:
        """Head's passing tests in these files that fail on the wrong implementation, and only there."""
        if new := self.wrong_implementation and set(paths) - self._without_change.keys():
            runs = self.head.run(self.wrong_implementation, new)
            red = {key: case for key, case in runs.items() if case.result.is_red and key in self.head.results.passing}
            control = self.head.run(NO_FILES, {case.path for case in red.values()}) if red else {}
            red = {key: case for key, case in red.items() if key in control and not control[key].result.is_red}
            self._without_change |= {path: {k: c for k, c in red.items() if c.path == path} for path in new}
        return {key: case for path in paths for key, case in self._without_change.get(path, {}).items()}

    def _same(self, case: Case, here: Results, there: Results, symbols: list[Symbol]) -> Case | None:
        if case.id in there.by_id:
            return there.by_id[case.id]
        kin = [each for symbol in symbols for each in there.by_symbol.get(symbol, ())]
        kin = [each for each in kin if each.classes[:1] == case.classes[:1]] or [
            e for e in kin if e.symbol != case.symbol
        ]
        if found := next((each for each in kin if each.row == case.row), None):
            return found
        # An id may hold the time or an address.
        is_unedited = case.symbol not in self._tests.edited and len(kin) == len(here.by_symbol.get(case.symbol, ()))
        return there.cases.get(case.key) if is_unedited else None

    def _old_tests_that_can_differ(self) -> set[str] | None:
        reach, cases = self.head.reach, list(self.head.results.cases.values())
        # A new test that alters shared state can stand between later tests and the source.
        first = next(
            (n for n, c in enumerate(cases) if c.symbol in self._tests.added and reach and reach.leaves_state(c.key)),
            None,
        )
        later = cases[first:] if first is not None and self._reading.changes_source else []
        paths = {self.old_path(case.path) for case in later if case.symbol not in self._tests.added}
        return (
            None
            if self.is_wide
            else (paths | (self._tests.reworked or set())) & self._diff.git.files(self._diff.base).keys()
        )

    def _run_old_tests(self, paths: set[str] | None) -> tuple[Bench | None, Results]:
        if not self._reading.task.base or paths == set():
            return None, Results()
        commit = commit_with(self._diff.git, self._diff.head, self.old_files)
        order = replace(
            self.order(commit, paths), watch=self._reading.analysis.watch_everything(NO_FILES), like=self.head
        )
        try:
            bench = self._stack.enter_context(self.runner.open(order))
        except Unmeasurable as error:
            detail, tests = getattr(error, "detail", str(error)), self._tests
            touched = paths or {self.old_path(symbol.path) for symbol in tests.edited | tests.helped | tests.deleted}
            return None, Results({}, {p: Case((p, 0), p, p, Symbol(p, ""), 1, Result.ERROR, detail) for p in touched})
        return bench, bench.results

    def _run_base(self) -> Bench | None:
        """For whatever does not plainly pass on head's source."""
        results, earlier = self.head.results, self._reading.obligations.proved_earlier
        doubtful = [
            c
            for c in results.everything
            if c.result is not Result.PASSED or (not c.is_declared and self.is_in_a_changed_file(c))
        ]
        doubtful = [case for case in doubtful if not case.needs_runner and case.symbol not in self._tests.added]
        doubtful += [case for case in self._crossed.everything if case.result.is_red]
        silent = (each.tests_at_base for each in earlier if each.tests_at_base.isdisjoint(results.by_symbol))
        paths = {self.old_path(case.path) for case in doubtful} | {test.path for tests in silent for test in tests}
        paths &= {"", *self._diff.git.files(self._diff.base)}
        only_idle = all(case.result.is_idle and case.symbol.name and not case.is_doctest for case in doubtful)
        names = (
            {self._tests.at_base(case.symbol).name for case in doubtful}
            if doubtful and only_idle and not earlier
            else None
        )
        base = self.open_base(paths, names) if paths else None
        return self.open_base(None) if self._fails_otherwise_alone(base) else base

    def _fails_otherwise_alone(self, base: Bench | None) -> bool:
        """Such a test may only lack the files that run before its own."""
        pairs = ((case, self.at_base(case, base)) for case in self.head.results.cases.values() if case.result.is_red)
        return any(old and old.result.is_red and old.detail != case.detail for case, old in pairs)
