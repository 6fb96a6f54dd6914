"""Decides whether tests detect an altered version of the code, as a fresh pytest would, but sooner.

There are four paths, the cheapest first: in a batch, after set-up, in a fork, and on a fresh import. Each counts a
failure only if the unaltered code passes the same tests through the same path, and hands on what it can't settle.
"""

import ast
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from typing import Any

from msgspec import structs

from gatelab.git.files import Files
from gatelab.languages.python.source import Edit, Site, Variant, entry_of, files_of, first_line
from gatelab.model.evidence import Detection
from gatelab.model.outcomes import MutantOutcome, Result
from gatelab.runners.interface import Effort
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
_PROVISIONAL = Detection(MutantOutcome.SURVIVED, is_provisional=True)
_SECONDS_FOR_A_GLANCE, _SHARE_FOR_A_GLANCE = 0.2, 0.03  # of the suite


class Engine:
    def __init__(self, suite: Suite, baseline: Baseline, parent: Session | None) -> None:
        self.suite, self.baseline = suite, baseline
        self._bench = Workbench(suite, baseline, parent)
        self._batch, self._fork = InBatch(self._bench), InFork(self._bench)

    def judge(self, variant: Variant, tests: Collection[TestKey], effort: Effort = Effort.FULL) -> Detection:
        """What these tests make of the variant, when the suite runs in its own order. None may be red in the baseline.

        A variant that fails no test, but makes one skip, is an ERROR that names the test.
        """
        tests, baseline = set(tests), self.baseline
        reach = None  # any test may be affected
        if isinstance(variant, Edit):
            site = variant.source.site(variant.anchor)
            if not (baseline.may_last(site) or baseline.runs_at_import(site) or _alters_compilation(variant)):
                reach = self._reach(site)
            if not tests or reach == []:
                return _UNCOVERED
        facing = self._worth_a_glance(variant, reach, tests) if effort is Effort.GLANCE else tests
        found = (
            self._recall_or_run(variant, reach, facing, effort is not Effort.FULL) if facing or not tests else SURVIVED
        )
        if found is SURVIVED and facing != tests:
            found = _PROVISIONAL
        is_unreached = reach and found.outcome is MutantOutcome.SURVIVED and tests.isdisjoint(reach)
        return structs.replace(found, outcome=MutantOutcome.UNCOVERED) if is_unreached else found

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
        may_be_kept = are_apart and not self.baseline.lasting
        for key in sequence if may_be_kept else ():
            known = memory.fact(options, [key], TestRun)
            if run := known or (bench.run_after_set_up(key, **options) if bench.set_ups.suits(key) else None):
                runs[key] = run
        if rest := [key for key in sequence if key not in runs]:
            with self.clean_session() as session:
                runs |= session.run(rest, self.suite.patient_limit, **options).by_test
        for key, run in runs.items():
            if may_be_kept and run.result is Result.PASSED:
                memory.add_fact(options, [key], run)
        return {key: runs[key] for key in sequence if key in tests and key in runs}

    def remembered(
        self, question: object, tests: Collection[TestKey], kind: type[Fact], find: Callable[[], Fact]
    ) -> Fact:
        """`find` may run only these tests. `question` is all else that its answer depends on, besides the files."""
        memory = self.baseline.memory
        answer = memory.fact(question, tests, kind)
        if answer is None:
            answer = find()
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

    def _worth_a_glance(self, variant: Variant, reach: list[TestKey] | None, tests: set[TestKey]) -> set[TestKey]:
        bench = self._bench
        seconds = max(_SECONDS_FOR_A_GLANCE, _SHARE_FOR_A_GLANCE * bench.cost(bench.order))
        if bench.cost(tests) <= seconds:
            return tests
        if reach is None:
            reach = self._reach(variant.source.site(variant.anchor)) if isinstance(variant, Edit) else []
            reach = reach or self._near(files_of(variant)) or list(bench.order)
        ranked = bench.likeliest_first([key for key in reach if key in tests], _places_of(variant))
        return set(self.baseline.within(seconds, ranked))

    def _recall_or_run(
        self, variant: Variant, reach: list[TestKey] | None, tests: set[TestKey], may_spare: bool
    ) -> Detection:
        memory, files, bench = self.baseline.memory, files_of(variant), self._bench
        known = memory.known_of(files, reach)
        if kill := known.kill_among(tests):
            return kill
        left, spared = tests - known.survived, memory.known_of(files, reach, is_provisional=True)
        is_taken_on_trust = may_spare and not left.isdisjoint(spared.survived)
        left -= spared.survived if may_spare else set()
        with bench.steps.sparing(may_spare):
            found = self._run(variant, reach, left) if left or not tests else SURVIVED
        if found is SURVIVED and (bench.steps.has_spared or is_taken_on_trust):
            memory.add_survival(spared, tests)
            return _PROVISIONAL
        if found is SURVIVED:
            memory.add_survival(known, tests)
        elif found.outcome.is_detected:
            killer, ran = bench.last_kill
            if ran:
                memory.add_kill(known, found, [killer] if killer in tests else tests.intersection(ran), ran)
        return found

    def _run(self, variant: Variant, reach: list[TestKey] | None, tests: set[TestKey]) -> Detection:
        bench = self._bench
        if not isinstance(variant, Edit):
            return judge_on_import(bench, variant, tests, self._near(variant), _places_of(variant))
        if reach and max(map(bench.order.__getitem__, tests)) < bench.order[reach[0]]:
            return SURVIVED
        source = variant.source
        site, entry = source.site(variant.anchor), self._entry_for_default(variant)
        places = _places_of(variant)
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
        swap, lasts = swap_request(edit, functions[-1], tree), baseline.may_last(site)
        covering = [] if site in baseline.lasting else [key for key in reach if key in tests]
        if baseline.runs_at_import(site) or _alters_compilation(edit):
            return self._batch.judge(swap, source.path, baseline.untouched_by_import(site, covering), places)
        if not lasts and self._batch.can_settle(source.path, covering, reach):
            found = self._batch.settle(swap, site, covering, places)
            if found is SURVIVED and self._bench.steps.following(reach, tests, set()):
                found = None
        else:
            found = self._batch.judge(swap, source.path, covering, places)
        try:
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
        is_plain = not (self.baseline.runs_at_import(site) or self.baseline.may_last(site))
        return site if is_constant and is_plain and not source.functions_around(function) else None


def _places_of(variant: Variant) -> Places:
    if not isinstance(variant, Edit):
        return list(variant)
    source = variant.source
    return [source.site(variant.anchor), next(reversed(source.functions_around(variant.anchor)), None), source.path]


def _alters_compilation(edit: Edit) -> bool:
    """Removing a `yield` changes the whole function, even if the statement never runs."""
    return "yield" in edit.original and "yield" not in edit.text
