"""Decides whether tests detect an altered version of the code, as a fresh pytest would, but sooner.

There are three paths, the cheapest first: in a batch, in a fork, and on a fresh import. Each counts a failure
only if the unaltered code passes the same tests through the same path, and hands on whatever it can't settle.
"""

import ast
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager

from gatelab.git.files import Files
from gatelab.languages.python.source import Edit, Site, Variant, entry_of, first_line
from gatelab.model.evidence import Detection
from gatelab.model.outcomes import MutantOutcome
from gatelab.runners.pytest.baseline import Baseline
from gatelab.runners.pytest.engine.in_batch import InBatch
from gatelab.runners.pytest.engine.in_fork import InFork
from gatelab.runners.pytest.engine.on_import import judge_on_import
from gatelab.runners.pytest.engine.swaps import swap_request
from gatelab.runners.pytest.engine.workbench import Places, Workbench
from gatelab.runners.pytest.messages import CallOutcome, RecordedCall, TestKey, TestRun
from gatelab.runners.pytest.session import Scope, Session
from gatelab.runners.pytest.suite import CouldNotCollect, Suite


class Engine:
    def __init__(self, suite: Suite, baseline: Baseline, parent: Session | None) -> None:
        self.suite, self.baseline, self._loaded = suite, baseline, suite.loaded
        self._bench = Workbench(suite, baseline, parent)
        self._batch, self._fork = InBatch(self._bench), InFork(self._bench)

    def judge(self, variant: Variant, tests: Collection[TestKey]) -> Detection:
        """`tests` must all have been green in the baseline."""
        if not isinstance(variant, Edit):
            return judge_on_import(self._bench, variant, tests, self._near(variant, tests), list(variant))
        baseline, source = self.baseline, variant.source
        site = source.site(variant.anchor)
        covering = self._covering(site, tests)
        is_wide = site in baseline.lasting or baseline.runs_at_import(site) or _alters_compilation(variant)
        if not tests or not (covering or is_wide):
            return Detection(MutantOutcome.UNCOVERED)
        places = [site, next(reversed(source.functions_around(variant.anchor)), None), source.path]
        entry = self._entry_for_default(variant)
        if self._bench.can_fork and (found := self._judge_in_memory(variant, entry, covering, tests, places)):
            return found
        likely = (self._covering(entry, tests) if entry else covering) or self._near([source.path], tests)
        return judge_on_import(self._bench, variant.files(), tests, likely, places)

    def trace(
        self, tests: Collection[TestKey], calls_from: Sequence[str] = (), record: bool = False
    ) -> dict[TestKey, TestRun]:
        """Run these tests by themselves on the unaltered code."""
        self._bench.tidy()
        with self._bench.clean_session() as session:
            ordered, limit = self._bench.in_order(tests), self.suite.patient_limit
            return session.run(ordered, limit, trace=True, watch_calls_from=calls_from, record=record).by_test

    def fresh_session(self, files: Files, scope: Scope) -> AbstractContextManager[Session]:
        """On a fresh import of the code with these files altered, under the guard for altered code."""
        self._bench.tidy()
        return self.suite.collect_altered(files, scope, self._bench.collection_limit)

    def clean_session(self) -> Session:
        """On the unaltered code, collected with the baseline's markers. No test has run in it."""
        self._bench.tidy()
        return self._bench.clean_session()

    def replay_calls(self, files: Files, calls: Sequence[RecordedCall], sees_objects: bool) -> list[CallOutcome]:
        """On a fresh import of the code with these files altered."""
        self._bench.tidy()
        try:
            with self.suite.collect_altered(files, Scope.of_files(()), self._bench.collection_limit) as session:
                return session.replay(calls, sees_objects)
        except CouldNotCollect:
            return [CallOutcome()] * len(calls)
        finally:
            self.suite.slot.take_notes()

    def resume(self) -> None:
        """After `close`, when the suite may have held another commit meanwhile."""
        if self.suite.loaded != self._loaded and self._loaded:
            self.suite.load(*self._loaded)
        self.suite.slot.set_strict(True)

    def close(self) -> None:
        self._bench.close()

    def __enter__(self) -> "Engine":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _judge_in_memory(
        self, edit: Edit, entry: Site | None, covering: list[TestKey], tests: Collection[TestKey], places: Places
    ) -> Detection | None:
        baseline, source, tree = self.baseline, edit.source, self.suite.slot.tree
        site, functions = source.site(edit.anchor), source.functions_around(edit.anchor)
        if entry:
            assert isinstance(edit.anchor, ast.FunctionDef)
            swap = swap_request(edit, edit.anchor, tree)
            return self._batch.judge(swap, source.path, self._covering(entry, tests), places)
        if not functions:
            return None
        swap, lasts = swap_request(edit, functions[-1], tree), site in baseline.lasting
        if baseline.runs_at_import(site) or _alters_compilation(edit):
            untouched = [] if lasts else baseline.untouched_by_import(site, covering)
            return self._batch.judge(swap, source.path, untouched, places)
        near = [] if lasts else covering
        return self._batch.judge(swap, source.path, near, places) or self._fork.judge(edit, swap, near, tests, places)

    def _covering(self, site: Site, tests: Collection[TestKey]) -> list[TestKey]:
        return self._bench.in_order(key for key in self.baseline.may_run(site) if key in tests)

    def _near(self, paths: Collection[str], tests: Collection[TestKey]) -> list[TestKey]:
        near = {key for site, keys in self.baseline.tests_by_site.items() if site.path in paths for key in keys}
        return self._bench.in_order(key for key in near if key in tests)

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
