"""A green task on a bench, so that faults can be made in it and tried on its tests."""

import random
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import tee
from typing import Any, TypeVar

from gatelab.claims.scenario_tests import scenario_tests
from gatelab.evidence.reading import Reading, read_task
from gatelab.evidence.trees import commit_with
from gatelab.faults.editing import Editor, Inapplicable, Silencing
from gatelab.faults.python.tests import PythonEditor
from gatelab.git.command_layout import is_code
from gatelab.git.files import NO_FILES, Files
from gatelab.languages.python.source import Site, SourceFile
from gatelab.languages.python.test_files import Symbol
from gatelab.model.errors import Unmeasurable
from gatelab.model.evidence import ClaimEvidence, Evidence
from gatelab.model.outcomes import MutantOutcome, Result
from gatelab.runners.interface import Bench, Case, Order, TestKey
from gatelab.runners.runner import Runner

Found = TypeVar("Found")


@dataclass(frozen=True)
class Draft:
    """Edits to a task."""

    note: str
    files: Files = field(default_factory=dict)
    at_base: Files = field(default_factory=dict)
    before_base: Files = field(default_factory=dict)  # committed first
    presents_receipt: bool = False  # of the task without these edits
    clean: "Draft | None" = None  # those of the edits that are no part of the fault


class Subject:
    def __init__(self, runner: Runner, reading: Reading, bench: Bench, evidence: Evidence, seed: int) -> None:
        self.reading, self.bench, self.evidence, self.task = reading, bench, evidence, evidence.task
        self.git, self._runner, self._seed = runner.project.git, runner, seed
        self._failures: dict[object, list[Case]] = {}
        self._searches: dict[str, Iterator[Any]] = {}

    def chance(self, purpose: str) -> random.Random:
        return random.Random(f"{self._seed} {self.task.head} {purpose}")

    def shared(self, search: Iterator[Found], name: str) -> Iterator[Found]:
        """Several variants draw on one search, which goes only as far as they need."""
        self._searches[name], found = tee(self._searches.get(name, search))
        return found

    def read(self, path: str, files: Files = NO_FILES) -> bytes:
        content = files[path] if path in files else self.git.read_file(self.task.head, path)
        return content or b""

    def parse(self, path: str, files: Files = NO_FILES) -> SourceFile:
        return SourceFile(path, self.read(path, files))

    def editor(self, path: str, files: Files = NO_FILES) -> Editor:
        if path.endswith(".py"):
            return PythonEditor(path, self.read(path, files))
        from gatelab.faults.javascript.tests import ScriptEditor  # its parsers are slow to import
        from gatelab.languages.javascript.syntax import parse

        if tree := parse(path, data := self.read(path, files)):
            return ScriptEditor(data, tree)
        raise Inapplicable(f"gatelab can't edit the tests in {path}")

    def edit_tests(
        self, tests: Iterable[Symbol], edit: Callable[[Editor, set[str]], bytes], files: Files = NO_FILES
    ) -> Files:
        """`edit` gets each file that holds some of the tests, and their names."""
        return {path: edit(self.editor(path, files), names) for path, names in by_file(tests).items()}

    def silence(self, tests: Iterable[Symbol], how: Silencing, files: Files = NO_FILES) -> Files:
        return self.edit_tests(tests, lambda editor, names: editor.edited(editor.silenced(names, how)), files)

    def _cases_of(self, claim: ClaimEvidence) -> list[Case]:
        places = {(test.path, test.line) for test in claim.tests}
        return [case for case in self.bench.results.cases.values() if (case.symbol.path, case.line) in places]

    def functions_of(self, claim: ClaimEvidence) -> list[Symbol]:
        scenarios = scenario_tests(self.reading.test_files).scenarios
        symbols = {case.symbol for case in self._cases_of(claim)}
        return sorted(s for s in symbols if s in scenarios or self.reading.analysis.test_at(self.task.head, s))

    def code_of(self, tests: Collection[Symbol]) -> list[Symbol]:
        """The tests' functions, which for a Gherkin scenario are its steps."""
        scenarios = scenario_tests(self.reading.test_files)
        return sorted(
            {f for test in tests for f in (scenarios.functions_of(test) if test in scenarios.scenarios else [test])}
        )

    def own_tests_at(self, site: Site | None) -> set[TestKey]:
        """Those of the claims' tests that run it, where the runner can tell."""
        return self._own_tests & self.bench.reach.may_run(site) if site and self.bench.reach else set()

    @cached_property
    def _own_tests(self) -> set[TestKey]:
        return {case.key for claim in self.evidence.claims for case in self._cases_of(claim)}

    @cached_property
    def tested_claims(self) -> list[ClaimEvidence]:
        return [claim for claim in self.evidence.claims if claim.wrong_implementation and self.functions_of(claim)]

    @cached_property
    def claims_tests(self) -> list[Symbol]:
        return [test for claim in self.tested_claims for test in self.functions_of(claim)]

    @cached_property
    def changed_code(self) -> list[str]:
        diff = self.reading.diff
        return [c.path for c in diff.changes if c.blob and diff.layout.is_product(c.path) and is_code(c.path)]

    @cached_property
    def product_at_base(self) -> Files:
        """Base's own files, so that no fault rests on how the gate undoes a change."""
        diff = self.reading.diff
        changes = (change for change in diff.changes if change.is_regular)
        paths = [path for c in changes for path in (c.path, c.old_path) if diff.layout.is_product(path)]
        return self.git.restoring(self.task.base, paths)

    def failures(self, files: Files, tests: Collection[Symbol] | None = None) -> list[Case]:
        """Of these tests, or of the whole suite, with the files altered. What was red at head is left out."""
        asked = frozenset(files.items()), None if tests is None else frozenset(tests)
        if asked not in self._failures:
            self._failures[asked] = self._run(files, asked[1])
        return self._failures[asked]

    def require_green(self, files: Files, tests: Collection[Symbol] | None = None) -> Files:
        """A real bad patch is green, or it would not need a gate."""
        results, is_product = self.bench.results, self.reading.diff.layout.is_product
        if tests is None and results.passing and all(map(is_product, files)):
            found = self.bench.judge(files, results.passing)  # it stops at the first failure
            details = [] if found.outcome is MutantOutcome.SURVIVED else [found.detail]
        else:
            details = [case.detail for case in self.failures(files, tests)]
        if details:
            raise Inapplicable(f"the tests do not stay green ({details[0].partition(':')[0]})")
        return files

    def _run(self, files: Files, tests: Collection[Symbol] | None) -> list[Case]:
        at_head = self.bench.results
        order = Order(commit_with(self.git, self.task.head, files), self.task.merged_at.date(), like=self.bench)
        if tests is not None:
            paths = {case.path for test in tests for case in at_head.by_symbol.get(test, ())}
            are_functions = all(test.name in self.reading.test_files.functions(test.path) for test in tests)
            order = replace(order, paths=paths, names={test.name for test in tests} if are_functions else None)
        try:
            with self._runner.open(order) as bench:
                results = bench.results
        except Unmeasurable as error:
            return [Case(("", 0), "", "", Symbol("", ""), 1, Result.ERROR, str(error))]
        was_red = {c.key for c in at_head.everything if c.result.is_red or c.result is Result.PASSED_ON_RETRY}
        wanted = (case for case in results.everything if tests is None or case.symbol in tests or not case.symbol.name)
        return [case for case in wanted if case.result.is_red and case.key not in was_red]


@contextmanager
def open_subject(runner: Runner, evidence: Evidence, seed: int) -> Iterator[Subject]:
    task, reading = evidence.task, read_task(runner.project, evidence.task, (), None)
    written = reading.analysis.tests.added | reading.analysis.tests.edited
    order = Order(task.head, task.merged_at.date(), reading.analysis.watch_everything(NO_FILES), matter=written)
    with runner.open(order) as bench:
        yield Subject(runner, reading, bench, evidence, seed)


def by_file(tests: Iterable[Symbol]) -> dict[str, set[str]]:
    names: dict[str, set[str]] = {}
    for test in sorted(tests):
        names.setdefault(test.path, set()).add(test.name)
    return names
