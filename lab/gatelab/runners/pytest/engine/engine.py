"""Decides whether tests detect an altered version of the code, as a fresh pytest would, but sooner.

There are four paths, the cheapest first: in a batch, after set-up, in a fork, and on a fresh import. Each counts a
failure only if the unaltered code passes the same tests through the same path, and hands on what it can't settle.
"""

import ast
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from typing import Any

from gatelab.git.files import Files
from gatelab.languages.python.source import Edit, Site, Variant, entry_of, files_of, first_line
from gatelab.model.evidence import Detection
from gatelab.model.outcomes import MutantOutcome, Result
from gatelab.runners.pytest.baseline import Baseline
from gatelab.runners.pytest.engine.in_batch import InBatch
from gatelab.runners.pytest.engine.in_fork import InFork, NotInMemory
from gatelab.runners.pytest.engine.on_import import judge_on_import
from gatelab.runners.pytest.engine.swaps import swap_request
from gatelab.runners.pytest.engine.workbench import SURVIVED, Places, Workbench
from gatelab.runners.pytest.messages import TestKey, TestRun
from gatelab.runners.pytest.reuse import Fact
from gatelab.runners.pytest.session import Scope, Session
from gatelab.runners.pytest.suite import Suite

_UNCOVERED = Detection(MutantOutcome.UNCOVERED)


class Engine:
    def __init__(self, suite: Suite, baseline: Baseline, parent: Session | None) -> None:
        self.suite, self.baseline = suite, baseline
        self._bench = Workbench(suite, baseline, parent)
        self._batch, self._fork = InBatch(self._bench), InFork(self._bench)

    def judge(self, variant: Variant, tests: Collection[TestKey]) -> Detection:
        """What these tests make of the variant, when the suite runs in its own order. None may be red in the baseline.

        A variant that fails no test, but makes one skip, is an ERROR that names the test.
        """
        tests, baseline, memory = set(tests), self.baseline, self.baseline.memory
        reach = None  # any test may be affected
        if isinstance(variant, Edit):
            site = variant.source.site(variant.anchor)
            if not (site in baseline.lasting or baseline.runs_at_import(site) or _alters_compilation(variant)):
                reach = self._reach(site)
            if not tests or reach == []:
                return _UNCOVERED
        known = memory.known_of(files_of(variant), reach) if memory else None
        if known and (kill := known.kill_among(tests)):
            return kill
        left = tests - known.survived if known else tests
        found = self._run(variant, reach, left) if left or not tests else SURVIVED
        if memory and known and found.outcome.is_detected:
            killer, ran = self._bench.last_kill
            if ran:
                memory.add_kill(known, found, [killer] if killer in tests else tests.intersection(ran), ran)
        elif memory and known and found is SURVIVED:
            memory.add_survival(known, tests)
        return _UNCOVERED if found is SURVIVED and reach and tests.isdisjoint(reach) else found

    def glance(self, variant: Variant, tests: Collection[TestKey]) -> Detection | None:
        """Only a kill. In a slow suite it tries a few tests by themselves, and no edit that needs a fresh import."""
        bench = self._bench
        if bench.steps.is_quick or not bench.can_fork or not isinstance(variant, Edit):
            found = self.judge(variant, tests)
            return found if found.outcome.is_detected else None
        source = variant.source
        site, functions = source.site(variant.anchor), source.functions_around(variant.anchor)
        if not functions or self.baseline.runs_at_import(site) or _alters_compilation(variant):
            return None
        swap, places = swap_request(variant, functions[-1], self.suite.slot.tree), [site, functions[-1], source.path]
        covering = [key for key in self._reach(site) if key in tests]
        return self._batch.judge(swap, source.path, covering, places) or self._fork.glance(
            variant, swap, covering, places
        )

    def may_build_on(self, site: Site, tests: Collection[TestKey]) -> bool:
        """Whether one of these tests, without running the site, may rely on what it did in an earlier test."""
        reach = self._reach(site)
        left = set[str]().union(*(self.baseline.left_by.get(key, ()) for key in reach))
        return bool(reach and self._bench.steps.following(reach, tests, left))

    def trace(self, tests: Collection[TestKey], calls_from: Sequence[str] = ()) -> dict[TestKey, TestRun]:
        """Run these tests on the unaltered code, with no others but those that they are known to need."""
        bench, memory, runs = self._bench, self.baseline.memory, dict[TestKey, TestRun]()
        sequence, options = bench.steps.needed_by(tests), dict[str, Any](trace=True, watch_calls_from=calls_from)
        are_apart = self.baseline.left_by.keys().isdisjoint(sequence) and all(map(bench.steps.stands_alone, sequence))
        if are_apart and not self.baseline.lasting:
            for key in sequence:
                known = memory.fact(options, [key], TestRun) if memory else None
                if run := known or (bench.run_after_set_up(key, **options) if bench.set_ups.suits(key) else None):
                    runs[key] = run
        else:
            memory = None
        if rest := [key for key in sequence if key not in runs]:
            with self.clean_session() as session:
                runs |= session.run(rest, self.suite.patient_limit, **options).by_test
        for key, run in runs.items():
            if memory and run.result is Result.PASSED:
                memory.add_fact(options, [key], run)
        return {key: runs[key] for key in sequence if key in tests and key in runs}

    def remembered(
        self, question: object, tests: Collection[TestKey], kind: type[Fact], find: Callable[[], Fact]
    ) -> Fact:
        """`find` may run only these tests. `question` is all else that its answer depends on, besides the files."""
        memory = self.baseline.memory
        answer = memory.fact(question, tests, kind) if memory else None
        if answer is None:
            answer = find()
            if memory:
                memory.add_fact(question, tests, answer)
        return answer

    def fresh_session(self, files: Files, scope: Scope) -> AbstractContextManager[Session]:
        """On a fresh import of the code with these files altered, under the guard for altered code."""
        self._bench.tidy()
        return self.suite.collect_altered(files, scope, self._bench.collection_limit)

    def clean_session(self) -> Session:
        """On the unaltered code, collected with the baseline's markers. No test has run in it."""
        self._bench.tidy()
        return self._bench.clean_session()

    def close(self) -> None:
        self._bench.close()

    def __enter__(self) -> "Engine":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, variant: Variant, reach: list[TestKey] | None, tests: set[TestKey]) -> Detection:
        bench = self._bench
        if not isinstance(variant, Edit):
            return judge_on_import(bench, variant, tests, self._near(variant), list(variant))
        if reach and max(map(bench.order.__getitem__, tests)) < bench.order[reach[0]]:
            return SURVIVED
        source = variant.source
        site, entry = source.site(variant.anchor), self._entry_for_default(variant)
        places = [site, next(reversed(source.functions_around(variant.anchor)), None), source.path]
        if bench.can_fork and (
            found := self._judge_in_memory(variant, entry, reach or self._reach(site), tests, places)
        ):
            return found
        if reach and tests.isdisjoint(reach) and not self.may_build_on(site, tests):
            return SURVIVED
        likely = self._reach(entry or site) or self._near([source.path])
        return judge_on_import(bench, variant.files(), tests, likely, places)

    def _judge_in_memory(
        self, edit: Edit, entry: Site | None, reach: list[TestKey], tests: set[TestKey], places: Places
    ) -> Detection | None:
        baseline, source, tree = self.baseline, edit.source, self.suite.slot.tree
        site, functions = source.site(edit.anchor), source.functions_around(edit.anchor)
        if entry:
            assert isinstance(edit.anchor, ast.FunctionDef)
            swap = swap_request(edit, edit.anchor, tree)
            return self._batch.judge(swap, source.path, [key for key in self._reach(entry) if key in tests], places)
        if not functions:
            return None
        swap, lasts = swap_request(edit, functions[-1], tree), site in baseline.lasting
        covering = [] if lasts else [key for key in reach if key in tests]
        if baseline.runs_at_import(site) or _alters_compilation(edit):
            return self._batch.judge(swap, source.path, baseline.untouched_by_import(site, covering), places)
        try:
            found = self._batch.judge(swap, source.path, covering, places)
            return found or self._fork.judge(edit, swap, reach, tests, places, lasts)
        except NotInMemory:
            return None

    def _reach(self, site: Site) -> list[TestKey]:
        return self._bench.in_order(self.baseline.may_run(site))

    def _near(self, paths: Collection[str]) -> list[TestKey]:
        by_site = self.baseline.tests_by_site
        return self._bench.in_order({key for site, keys in by_site.items() if site.path in paths for key in keys})

    def _entry_for_default(self, edit: Edit) -> Site | None:
        """A constant default of a plain function can be swapped, unless an import has called the function."""
        function, source = edit.anchor, edit.source
        if not isinstance(function, ast.FunctionDef) or function.decorator_list:
            return None
        entry, defaults = entry_of(function), [*function.args.defaults, *function.args.kw_defaults]
        spans = [source.span(default) for default in defaults if isinstance(default, ast.Constant)]
        if entry is None or (edit.start, edit.end) not in spans or first_line(entry) == function.lineno:
            return None
        site = source.site(entry)
        is_constant = isinstance(ast.parse(edit.text, mode="eval").body, ast.Constant)
        is_plain = not (self.baseline.runs_at_import(site) or site in self.baseline.lasting)
        return site if is_constant and is_plain and not source.functions_around(function) else None


def _alters_compilation(edit: Edit) -> bool:
    """Removing a `yield` changes the whole function, even if the statement never runs."""
    return "yield" in edit.original and "yield" not in edit.text
