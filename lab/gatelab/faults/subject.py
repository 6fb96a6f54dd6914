"""A task that passed, checked out so that faults can be made in it and tried on its tests."""

import ast
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

from gatelab.claims.scenario_tests import scenario_tests
from gatelab.evidence.reading import read_task
from gatelab.git.files import NO_FILES, Files
from gatelab.languages.python.analysis import PythonAnalysis
from gatelab.languages.python.source import Function, SourceFile, files_of
from gatelab.languages.python.test_files import Symbol
from gatelab.model.evidence import ClaimEvidence, Evidence
from gatelab.model.outcomes import Result
from gatelab.runners.pytest.establishing import establish_baseline
from gatelab.runners.pytest.messages import TestCase, TestKey, TestRun
from gatelab.runners.pytest.probe_plan import ProbePlan
from gatelab.runners.pytest.session import Limit, Scope
from gatelab.runners.pytest.suite import CouldNotCollect, Suite

_NOT_COLLECTED: TestKey = ("", 0)


def symbol_of(test: TestCase) -> Symbol:
    return Symbol(test.defined_in, test.symbol)


class Inapplicable(Exception):
    """The task has nothing on which to make this variant. The message says what it lacks."""


@dataclass(frozen=True)
class Draft:
    """Edits to the task, once its claims are written out."""

    note: str
    files: Files = field(default_factory=dict)
    at_base: Files = field(default_factory=dict)
    before_base: Files = field(default_factory=dict)  # committed first
    presents_receipt: bool = False  # of the task without these edits


class Subject:
    def __init__(self, suite: Suite, evidence: Evidence) -> None:
        self.suite, self.evidence, self.task = suite, evidence, evidence.task
        self.git = suite.project.git
        self.reading = read_task(suite.project, self.task, (), None)
        assert isinstance(self.reading.analysis, PythonAnalysis)
        self.pieces = self.reading.analysis.pieces
        plan = ProbePlan(self.reading.analysis.watch(with_readers=False))
        ids = {test.id for claim in evidence.claims for test in claim.tests}
        day = self.task.merged_at.date()
        self.baseline, session = establish_baseline(suite, self.task.head, day, plan, lambda test: test.id in ids)
        if session:
            session.close()

    def read(self, path: str, files: Files = NO_FILES) -> bytes:
        content = files[path] if path in files else self.git.read_files(self.task.head, [path]).get(path)
        return content or b""

    def parse(self, path: str, files: Files = NO_FILES) -> SourceFile:
        return SourceFile(path, self.read(path, files))

    def cases_of(self, claim: ClaimEvidence) -> list[TestKey]:
        places = {(test.path, test.line) for test in claim.tests}
        return [key for key, test in self.baseline.tests.items() if (test.defined_in, test.line) in places]

    def functions_of(self, claim: ClaimEvidence) -> list[Symbol]:
        symbols = {symbol_of(self.baseline.tests[key]) for key in self.cases_of(claim)}
        files = self.reading.test_files
        return sorted(s for s in symbols if s.name in files.functions(s.path) or s in scenario_tests(files).scenarios)

    def code_of(self, tests: Collection[Symbol]) -> list[Symbol]:
        """The tests' functions, which for a Gherkin scenario are its steps."""
        scenarios = scenario_tests(self.reading.test_files)
        return sorted(
            {f for test in tests for f in (scenarios.functions_of(test) if test in scenarios.scenarios else [test])}
        )

    @cached_property
    def tested_claims(self) -> list[ClaimEvidence]:
        return [claim for claim in self.evidence.claims if claim.wrong_implementation and self.functions_of(claim)]

    @cached_property
    def run_statements(self) -> list[tuple[SourceFile, ast.stmt, Function]]:
        """Changed statements in functions that the claims' tests run, each with its function."""
        cases = {key for claim in self.evidence.claims for key in self.cases_of(claim)}
        return [
            (piece.file.after, piece.node, piece.file.after.functions_around(piece.node)[0])
            for piece in self.pieces.all
            if piece.file and piece.site and isinstance(piece.node, ast.stmt)
            if not cases.isdisjoint(self.baseline.tests_by_site.get(piece.site, ()))
        ]

    @cached_property
    def wrong_implementation(self) -> tuple[Files, bool]:
        """The task's source undone, and whether its new functions had to stay, emptied, for the tests to call."""
        reverter = self.pieces.reverter
        parts = reverter.with_dependants({piece.part for piece in self.pieces.all})

        def files(keep_new_names: bool) -> Files:
            return files_of(reverter.revert(parts, keep_new_names))

        symbols = [symbol for claim in self.tested_claims for symbol in self.functions_of(claim)]
        failures = self.failures(files(False), symbols).values()
        is_emptied = any(self.reading.analysis.lacks_a_new_name(run.detail) for run in failures)
        return files(is_emptied), is_emptied

    def failures(self, files: Files, tests: Collection[Symbol] | None = None) -> dict[TestKey, TestRun]:
        """Of these tests, or of the whole suite, with the files altered. What was red at head is left out."""
        baseline, slot = self.baseline, self.suite.slot
        tests = tests and set(tests)
        paths = None if tests is None else {t.path for t in baseline.tests.values() if symbol_of(t) in tests}
        seconds = 2 + 10 * max((run.seconds for run in baseline.runs.values()), default=0)
        was_red = set(baseline.with_result(Result.FAILED, Result.ERROR, Result.PASSED_ON_RETRY))
        slot.tidy()
        slot.set_strict(True)
        try:
            with slot.altered(files), self.suite.collect(scope=Scope.of_files(paths)) as session:
                for problem in set(session.collected.problems) - set(baseline.collected.problems):
                    return {_NOT_COLLECTED: TestRun(Result.ERROR, detail=problem.detail)}
                keys = [t.key for t in session.collected.tests if tests is None or symbol_of(t) in tests]
                keys = [key for key in keys if key not in was_red]
                limit = Limit(seconds, 5 + 3 * seconds)
                runs = session.run(
                    keys, lambda key: limit, trace=True, stop_at_failure=tests is None, may_group=True
                ).by_test
        except CouldNotCollect as error:
            return {_NOT_COLLECTED: TestRun(Result.ERROR, detail=error.detail)}
        return {key: run for key, run in runs.items() if run.result.is_red}

    def tests_reaching(self, function: Function, source: SourceFile) -> list[Symbol] | None:
        """None, which stands for the whole suite, if a test could depend on it unseen."""
        baseline, sites = self.baseline, source.sites_within(function)[1:]
        if any(baseline.runs_at_import(site) or site in baseline.lasting for site in sites):
            return None
        return [symbol_of(baseline.tests[key]) for key in {key for site in sites for key in baseline.may_run(site)}]

    def require_green(self, files: Files, tests: Collection[Symbol] | None = None) -> Files:
        """A real bad patch is green, or it would not need a gate."""
        for run in self.failures(files, tests).values():
            raise Inapplicable(f"the tests do not stay green ({run.detail.partition(':')[0]})")
        return files
