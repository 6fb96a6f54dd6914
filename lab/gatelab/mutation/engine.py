"""Decides whether tests detect an altered version of the code, as a fresh pytest would, but sooner.

There are three paths, the cheapest first. Each counts a failure only if the unaltered code passes the
same tests through the same path, and hands on whatever it can't settle.

1. A batch: one long-lived fork swaps a function's code and runs a few quick tests. It can only kill.
2. A clean fork of the collected session, with the swap made and the change also on disk.
3. A fresh import from disk, for code that runs at import and all else that memory can't get right.
"""

import ast
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from itertools import accumulate, takewhile

from gatelab.execution.baseline import Baseline
from gatelab.execution.messages import CallOutcome, RecordedCall, TestKey, TestRun
from gatelab.execution.room import require_room
from gatelab.execution.session import Leftovers, Limit, Runs, Scope, Session
from gatelab.execution.suite import CouldNotCollect, Suite
from gatelab.history.source import Edit, Files, Site, Variant, entry_of, first_line
from gatelab.model.evidence import Detection
from gatelab.model.outcomes import Cause, MutantOutcome, Result
from gatelab.mutation.swaps import swap_request

# A batch spends on one mutant at most what a fork would cost.
_BATCH_SECONDS = 0.012
_HINTS = 4
_SURVIVED = Detection(MutantOutcome.SURVIVED)
_COLLECTION: TestKey = ("collection", 0)


class Engine:
    def __init__(self, suite: Suite, baseline: Baseline, parent: Session | None) -> None:
        self.suite = suite
        self.baseline = baseline
        self._parent = parent
        self._loaded = suite.loaded
        self._batch: Session | None = None
        self._kept_files = suite.slot.temporary_files() - {"pytest"}
        self._order = {key: position for position, key in enumerate(baseline.runs)}
        self._seconds = {key: run.seconds for key, run in baseline.runs.items()}
        # Run alone, a test may pay for a fixture or an import that another paid for in the baseline.
        self._spare_cpu = 3 * max((run.cpu_seconds for run in baseline.runs.values()), default=0)
        self._spare_clock = 3 * max((run.setup_seconds for run in baseline.runs.values()), default=0)
        self._killers: dict[Hashable, list[TestKey]] = defaultdict(list)  # by statement, function and file
        self._controls: dict[Hashable, list[tuple[Sequence[TestKey], bool]]] = defaultdict(list)
        self._leftovers: dict[tuple[TestKey, ...], Leftovers] = {}
        self._unfit_for_batch: set[TestKey] = set()
        self._may_group = True  # until unaltered code fails that way
        self._can_fork = baseline.collected.can_fork and suite.project.settings.isolation == "fork"
        suite.slot.tidy(self._kept_files)
        suite.slot.set_strict(True)
        suite.preload(baseline.collected.libraries)
        if parent:
            parent.preload()

    def judge(self, variant: Variant, tests: Collection[TestKey]) -> Detection:
        """`tests` must all have been green in the baseline."""
        if not isinstance(variant, Edit):
            return self._judge_fresh(variant, tests, self._near(variant, tests), list(variant))
        baseline, source = self.baseline, variant.source
        site = source.site(variant.anchor)
        covering = self._in_order(key for key in baseline.may_run(site) if key in tests)
        functions = source.functions_around(variant.anchor)
        is_wide = site in baseline.lasting or baseline.runs_at_import(site) or _alters_compilation(variant)
        if not tests or not (covering or is_wide):
            return Detection(MutantOutcome.UNCOVERED)
        places: list[Hashable] = [site, functions[-1] if functions else None, source.path]
        if functions and self._can_fork and not baseline.runs_at_import(site) and not _alters_compilation(variant):
            swap = swap_request(variant, functions[-1], self.suite.slot.tree)
            found = None if is_wide else self._judge_in_batch(swap, source.path, covering, places)
            found = found or self._judge_in_forks(variant, swap, covering, tests, is_wide, places)
            if found:
                return found
        elif functions and self._can_fork and site not in baseline.lasting:
            swap = swap_request(variant, functions[-1], self.suite.slot.tree)
            if found := self._judge_in_batch(swap, source.path, baseline.untouched_by_import(site, covering), places):
                return found
        elif entry := self._entry_for_default(variant):
            covering = self._in_order(key for key in baseline.may_run(entry) if key in tests)
            assert isinstance(variant.anchor, ast.FunctionDef)
            swap = swap_request(variant, variant.anchor, self.suite.slot.tree)
            if found := self._judge_in_batch(swap, source.path, covering, places):
                return found
        return self._judge_fresh(variant.files(), tests, covering or self._near([source.path], tests), places)

    def resume(self) -> None:
        """After `close`, when the suite may have held another commit meanwhile."""
        if self.suite.loaded != self._loaded and self._loaded:
            self.suite.load(*self._loaded)
        self.suite.slot.set_strict(True)

    def close(self) -> None:
        self._end_batch()
        self.suite.forget_paused()
        if self._parent:
            self._parent.close()
        self.suite.slot.set_strict(False)

    def __enter__(self) -> "Engine":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def trace(
        self, tests: Collection[TestKey], calls_from: Sequence[str] = (), record: bool = False
    ) -> dict[TestKey, TestRun]:
        """Run these tests by themselves on the unaltered code."""
        self._tidy()
        with self._clean_session() as session:
            limit = self.suite.patient_limit
            return session.run(
                self._in_order(tests), limit, trace=True, watch_calls_from=calls_from, record=record
            ).by_test

    def replay_calls(self, files: Files, calls: Sequence[RecordedCall], sees_objects: bool) -> list[CallOutcome]:
        """On a fresh import of the code with these files altered."""
        self._tidy()
        limit = _limit(1 + 10 * self.baseline.seconds_to_collect)
        try:
            with self.suite.collect_altered(files, Scope.of_files(()), limit) as session:
                return session.replay(calls, sees_objects)
        except CouldNotCollect:
            return [CallOutcome()] * len(calls)
        finally:
            self.suite.slot.take_notes()

    def _clean_session(self) -> Session:
        """Collected with the baseline's probes; no test has run in it."""
        slot = self.suite.slot
        slot.set_probes(self.baseline.plan)
        if not self._can_fork:
            return self.suite.collect(self.baseline.plan, self.baseline.scope)
        if self._parent is None or not self._parent.is_alive:
            self._parent = self.suite.collect(self.baseline.plan, self.baseline.scope)
            self._kept_files = slot.temporary_files()
        return self._parent.fork()

    def _judge_in_batch(
        self, swap: Mapping[str, object], path: str, covering: list[TestKey], places: list[Hashable]
    ) -> Detection | None:
        if path not in self.baseline.collected.marked_modules:
            return None
        fit = {key for key in covering if key not in self._unfit_for_batch and self._seconds[key] < _BATCH_SECONDS}
        ranked = [*dict.fromkeys([*self._hints(places, fit), *_spread([k for k in covering if k in fit])])]
        costs = accumulate(map(self._seconds.__getitem__, ranked))
        affordable = ranked[: sum(1 for _ in takewhile(lambda cost: cost < _BATCH_SECONDS, costs))]
        if not affordable:
            return None
        if self._batch is None or not self._batch.is_alive:
            self._batch = self._clean_session()
        batch = self._batch

        def failure(tests: list[TestKey], swap: Mapping[str, object] | None) -> tuple[TestKey, TestRun] | None:
            return batch.run(
                tests, self._batch_limit, stop_at_failure=True, keep_fixtures=True, swap=swap, may_group=self._may_group
            ).failure

        first = failure(affordable, swap)
        if first is None:
            return None
        # Fail, pass, fail: so the mutant is the cause, and not what an earlier one left behind.
        killer = first[0]
        if batch.is_alive and failure([killer], None):
            self._unfit_for_batch.add(killer)
        elif batch.is_alive and failure([killer], swap) and batch.is_alive and not self.suite.slot.take_notes():
            return self._detected(*first, places)
        self._end_batch()
        return None

    def _judge_in_forks(
        self,
        edit: Edit,
        swap: Mapping[str, object],
        covering: list[TestKey],
        tests: Collection[TestKey],
        is_wide: bool,
        places: list[Hashable],
    ) -> Detection | None:
        """A survivor that leaves other state than the real code does also faces the tests that could see it."""
        is_cheap = len(tests) < 200 and sum(map(self._seconds.__getitem__, tests)) < _BATCH_SECONDS
        if not (is_wide or is_cheap):
            left_by = self.baseline.left_by
            usual = {place for key in covering for place in left_by.get(key, ())}
            chosen = {*covering, *(key for key, left in left_by.items() if key in tests and usual & left)}
            slow = [key for key in self._hints(places, set(covering)) if self._seconds[key] >= _BATCH_SECONDS]
            sequence = [*dict.fromkeys([*slow, *self._in_order(chosen)])]
            found, left = self._judge_in_fork(edit, swap, sequence, places, watch=len(chosen) < len(tests))
            if found is _SURVIVED and len(chosen) < len(tests) and (usual or left):
                later = self._could_see(left, self._usual_leftovers(sequence), covering[0]).intersection(tests)
                if not later <= chosen:
                    found = self._judge_in_fork(edit, swap, self._in_order(chosen | later), places)[0]
            if found or sequence == self._in_order(tests):
                return found
        return self._judge_in_fork(edit, swap, self._in_order(tests), places)[0]  # some may need those before them

    def _usual_leftovers(self, sequence: list[TestKey]) -> Leftovers:
        if (key := tuple(sequence)) not in self._leftovers:
            self._tidy()
            with self._clean_session() as fork:
                fork.run(sequence, self._limit, may_group=self._may_group, watch_leftovers=True)
                self._leftovers[key] = fork.leftovers()
        return self._leftovers[key]

    def _could_see(self, left: Leftovers, usual: Leftovers, first: TestKey) -> set[TestKey]:
        states = [{(keys[-1], *state) for keys, places in side for state in places.items()} for side in (left, usual)]
        differing = {place for _, place, _ in states[0] ^ states[1]}
        return (
            {k for k in self.baseline.may_see(differing) if self._order.get(k, 0) > self._order[first]}
            if differing
            else set()
        )

    def _judge_in_fork(
        self,
        edit: Edit,
        swap: Mapping[str, object],
        sequence: list[TestKey],
        places: list[Hashable],
        watch: bool = False,
    ) -> tuple[Detection | None, Leftovers]:
        def control(tests: Sequence[TestKey]) -> Runs:
            with self._clean_session() as fork:
                return fork.run(tests, self._limit, stop_at_failure=True, may_group=self._may_group)

        self._tidy()
        with self._clean_session() as fork, self.suite.slot.altered(edit.files()):
            runs = fork.run(
                sequence, self._limit, stop_at_failure=True, swap=swap, may_group=self._may_group, watch_leftovers=watch
            )
            left = fork.leftovers() if watch and not runs.failure else []
        # The swapped code has no markers, so a mark means that a copy of the original ran.
        if runs.swap_refused or edit.source.site(edit.anchor) in self.baseline.plan.resolve(runs.leftover_marks):
            return None, left
        return self._settle(runs, "fork", control, places), left

    def _judge_fresh(
        self, files: Files, tests: Collection[TestKey], likely: list[TestKey], places: Sequence[Hashable]
    ) -> Detection:
        cases, everything = self.baseline.tests, self._in_order(tests)
        hints = self._hints(places, tests)
        near = [[key for key in keys if cases[key].path == cases[keys[0]].path] for keys in (hints, likely)]
        # Collecting is most of the cost, so first try a few tests from one file.
        for sequence in (keys for keys in near if 0 < 2 * len(keys) < len(everything)):
            found = self._try_fresh(files, sequence, set(sequence), places, is_a_try=True)
            if found and found is not _SURVIVED:
                return found
        found = self._try_fresh(files, everything, tests, places)
        if found is None:  # they may need the tests before them, or a start-up that is not interrupted
            self.suite.may_pause = self._may_group = False
            green = self.baseline.with_result(Result.PASSED, Result.XFAILED, Result.SKIPPED)
            found = self._try_fresh(files, green, tests, places)
        return found or Detection(MutantOutcome.ERROR, detail="the unaltered code fails the same tests when run again")

    def _try_fresh(
        self,
        files: Files,
        sequence: list[TestKey],
        counted: Collection[TestKey],
        places: Sequence[Hashable],
        is_a_try: bool = False,
    ) -> Detection | None:
        """A try can only kill, so it may leave out rows that the change adds to a table."""
        baseline = self.baseline
        paths = frozenset(baseline.tests[key].path for key in sequence)
        families = {family for family, _ in counted}
        seconds = 1 + 10 * baseline.seconds_to_collect
        functions = frozenset(family.rpartition("::")[2] for family, _ in sequence)
        scope = Scope(paths, functions if 2 * len(sequence) < len(self._order) else None)
        if len(sequence) <= _HINTS and is_a_try and not baseline.collected.deselected:
            scope = scope._replace(cases={f: sorted(case for g, case in sequence if g == f) for f in families})
        stop_early = len(sequence) == len(counted)

        def run(tests: Sequence[TestKey], files: Files) -> Runs:
            try:
                with self.suite.collect_altered(files, scope, _limit(seconds)) as fresh:
                    for problem in fresh.collected.problems:
                        if problem.result is Result.ERROR and problem not in baseline.collected.problems:
                            return Runs({_COLLECTION: TestRun(Result.ERROR, 0, Cause.EXCEPTION, problem.detail)})
                    # The change may have added rows to a table of parameters.
                    extra = [t.key for t in fresh.collected.tests if t.family in families and t.key not in self._order]
                    runs = fresh.run(
                        [*tests, *extra], self._limit, stop_at_failure=stop_early, may_group=self._may_group
                    ).by_test
                    if not fresh.is_alive:
                        return Runs(runs)
                    return Runs({k: r for k, r in runs.items() if k in counted or k in extra or not r.result.is_red})
            except CouldNotCollect as error:
                return Runs({_COLLECTION: TestRun(Result.ERROR, 0, error.cause, error.detail)})

        self._tidy()
        return self._settle(
            run(sequence, files),
            (paths, self.suite.may_pause),
            lambda tests: run(tests, self.suite.slot.read(files)),
            places,
        )

    def _settle(
        self,
        runs: Runs,
        path: Hashable,
        control: Callable[[Sequence[TestKey]], Runs],
        places: Sequence[Hashable],
    ) -> Detection | None:
        """None if the unaltered code fails these tests too."""
        blocked = self.suite.slot.take_notes()
        if runs.failure is None:
            return _SURVIVED
        if blocked:
            return Detection(MutantOutcome.ERROR, detail=f"it tried to reach {blocked[0]}, outside the scratch folders")
        require_room(self.suite.slot.root, runs.failure[1].detail)
        ran = list(runs.by_test)
        prefix = [key for key in ran[: ran.index(runs.failure[0]) + 1] if key in self._order]
        known = self._controls[path, self._may_group]
        passed = next((ok for tests, ok in known if (tests[: len(prefix)] if ok else tests) == prefix), None)
        if passed is None:
            self._tidy()
            passed = control(prefix).failure is None
            known.append((prefix, passed))
        return self._detected(*runs.failure, places) if passed else None

    def _detected(self, key: TestKey, run: TestRun, places: Sequence[Hashable]) -> Detection:
        test = self.baseline.tests.get(key)
        for place in places if test else ():
            self._killers[place] = [*dict.fromkeys([key, *self._killers[place]])][:_HINTS]
        outcome = MutantOutcome.TIMEOUT if run.cause is Cause.TIMEOUT else MutantOutcome.KILLED
        return Detection(outcome, test.id if test else key[0], run.cause, run.detail)

    def _hints(self, places: Sequence[Hashable], among: Collection[TestKey]) -> list[TestKey]:
        """Tests that killed a neighbouring mutant."""
        return [*dict.fromkeys(key for place in places for key in self._killers[place] if key in among)][:_HINTS]

    def _near(self, paths: Collection[str], tests: Collection[TestKey]) -> list[TestKey]:
        near = {key for site, keys in self.baseline.tests_by_site.items() if site.path in paths for key in keys}
        return self._in_order(key for key in near if key in tests)

    def _entry_for_default(self, edit: Edit) -> Site | None:
        """A constant default of a plain function can be swapped, unless an import has called the function."""
        function, source = edit.anchor, edit.source
        if not isinstance(function, ast.FunctionDef) or function.decorator_list or not self._can_fork:
            return None
        entry, defaults = entry_of(function), [*function.args.defaults, *function.args.kw_defaults]
        spans = [source.span(default) for default in defaults if isinstance(default, ast.Constant)]
        if entry is None or (edit.start, edit.end) not in spans or first_line(entry) == function.lineno:
            return None
        site = source.site(entry)
        is_constant = isinstance(ast.parse(edit.text, mode="eval").body, ast.Constant)
        is_plain = not (self.baseline.runs_at_import(site) or site in self.baseline.lasting)
        return site if is_constant and is_plain and not source.functions_around(function) else None

    def _in_order(self, tests: Iterable[TestKey]) -> list[TestKey]:
        return sorted(tests, key=self._order.__getitem__)

    def _limit(self, key: TestKey) -> Limit:
        run = self.baseline.runs.get(key) or TestRun(Result.NOT_RUN)
        cpu = 1 + 10 * run.cpu_seconds + self._spare_cpu
        return Limit(cpu, 4 + cpu + 3 * run.seconds + self._spare_clock)

    def _batch_limit(self, key: TestKey) -> Limit:
        cpu = 0.1 + 10 * self._seconds[key] + self._spare_cpu
        return Limit(cpu, 0.2 + cpu + self._spare_clock)

    def _tidy(self) -> None:
        if self.suite.slot.needs_tidying(self._kept_files):
            self._end_batch()  # its fixtures may use those files
            self.suite.slot.tidy(self._kept_files)

    def _end_batch(self) -> None:
        if self._batch:
            self._batch.close()
        self._batch = None


def _limit(cpu_seconds: float) -> Limit:
    return Limit(cpu_seconds, 5 + 3 * cpu_seconds)


def _spread(tests: list[TestKey]) -> list[TestKey]:
    """One case of each test function before a second of any."""
    seen: dict[str, int] = defaultdict(int)

    def rank(key: TestKey) -> int:
        seen[key[0]] += 1
        return seen[key[0]]

    return sorted(tests, key=rank)


def _alters_compilation(edit: Edit) -> bool:
    """Removing a `yield` changes the whole function, even if the statement never runs."""
    return "yield" in edit.original and "yield" not in edit.text
