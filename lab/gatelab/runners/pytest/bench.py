"""pytest as a bench: it sees what each test reaches, and judges variants in warm processes."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

from gatelab.git.files import Files
from gatelab.languages.python.source import Site, Variant
from gatelab.languages.python.test_files import Symbol
from gatelab.model.evidence import Detection, SuiteRun
from gatelab.model.outcomes import Cause, Result
from gatelab.runners.interface import Case, Effort, Order, Results, TestKey, TreeBroken, Work
from gatelab.runners.pytest.baseline import Baseline, trace
from gatelab.runners.pytest.engine.engine import Engine
from gatelab.runners.pytest.engine.pool import judge_all
from gatelab.runners.pytest.establishing import establish_baseline
from gatelab.runners.pytest.messages import TestCase, TestRun
from gatelab.runners.pytest.probe_plan import ProbePlan, unmarked
from gatelab.runners.pytest.session import Limit, Scope, Session
from gatelab.runners.pytest.suite import CouldNotCollect, Suite


def open_pytest(suite: Suite, order: Order) -> "PytestBench":
    plan, scope = ProbePlan(order.watch), Scope.of_files(order.paths)
    if order.names is not None and scope.files is not None:
        scope = scope._replace(functions=frozenset(name.rpartition(".")[2] for name in order.names))
    try:
        if isinstance(order.like, PytestBench) and order.like.suite.loaded:
            suite.load(order.commit, order.like.suite.loaded[1])
            # Tests on code that they were not written for may miss what they mock.
            suite.slot.habits = order.like.suite.slot.habits
            suite.slot.set_strict(True)
            return PytestBench(suite, *trace(suite, plan, scope, order.finds_caches))
        found = establish_baseline(
            suite, order.commit, order.day, plan, lambda t: _symbol(t) in order.matter, scope, order.finds_caches
        )
    except CouldNotCollect as error:
        if error.cause is Cause.EXCEPTION and "conftest" in error.log:
            raise TreeBroken(str(error), error.detail, error.log) from error
        raise
    return PytestBench(suite, *found)


class PytestBench:
    most_experiments: int | None = None

    def __init__(self, suite: Suite, baseline: Baseline, parent: Session | None) -> None:
        self.suite, self._baseline, slot = suite, baseline, suite.slot
        self.inspector = Engine(suite, baseline, parent)
        self.lacking = next((slot.missing[path] for path in sorted(slot.missed)), "")
        self.uses_the_machine = bool(slot.written_outside)
        self.results = Results(
            {
                key: _case(test, baseline.runs.get(key) or TestRun(Result.NOT_RUN))
                for key, test in baseline.tests.items()
            },
            {
                each.path: Case(
                    (each.path, 0), each.path, each.path, Symbol(each.path, ""), 1, each.result, each.detail
                )
                for each in baseline.collected.problems
            },
            baseline.log,
        )

    @cached_property
    def reach(self) -> "_Reach":
        return _Reach(self.inspector)

    def summary(self) -> SuiteRun:
        assert self.suite.loaded
        environment = self.suite.loaded[1]
        counts = Counter(case.result for case in self.results.cases.values())
        counts[Result.NOT_RUN] += self._baseline.collected.deselected
        is_subset = bool(counts[Result.NOT_RUN] or self.results.problems)
        return SuiteRun(environment.interpreter.version_text, environment.description, dict(+counts), is_subset, ())

    def judge(self, variant: Variant, tests: Collection[TestKey], effort: Effort = Effort.FULL) -> Detection:
        return self.inspector.judge(variant, tests, effort)

    def judge_all(self, work: Work, jobs: int) -> list[Detection]:
        return judge_all(self.inspector, work, jobs)

    def run(self, files: Files, paths: Collection[str] | None) -> dict[TestKey, Case]:
        scope = Scope.of_files(paths)
        cases = {key: case for key, case in self.results.cases.items() if paths is None or case.path in paths}
        runs: dict[TestKey, TestRun] = {}
        try:
            while waiting := [key for key in cases if key not in runs]:  # a crash or a hang ends the process
                with self.inspector.fresh_session(files, scope) as session:
                    more = session.run(waiting, self._limit).by_test
                    broken = {
                        each.path: TestRun(each.result, detail=each.detail) for each in session.collected.problems
                    }
                    is_done = session.is_alive or not more
                runs |= more | {key: broken[cases[key].path] for key in waiting if cases[key].path in broken}
                if is_done:
                    break
        except CouldNotCollect as error:
            runs = dict.fromkeys(cases, TestRun(Result.ERROR, cause=error.cause, detail=error.detail))
        self.suite.slot.take_notes()
        return {key: replace(cases[key], result=r.result, detail=r.detail, cause=r.cause) for key, r in runs.items()}

    def close(self) -> None:
        self.inspector.close()

    def _limit(self, key: TestKey) -> Limit:
        seconds = 2 + 10 * self._slowest
        return Limit(seconds, 5 + 3 * seconds)

    @cached_property
    def _slowest(self) -> float:
        return max((case.seconds for case in self.results.cases.values()), default=0)


class _Reach:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._baseline = engine, engine.baseline

    def may_run(self, site: Site) -> set[TestKey]:
        return self._baseline.may_run(site)

    def runs_at_import(self, site: Site) -> bool:
        return self._baseline.runs_at_import(site)

    def may_build_on(self, site: Site, tests: Collection[TestKey]) -> bool:
        return self._engine.may_build_on(site, tests)

    def is_out_of_sight(self, site: Site, tests: Collection[TestKey]) -> bool:
        whole_file = unmarked(site.path)
        return whole_file in self._baseline.at_import or any(
            key in tests for key in self._baseline.tests_by_site.get(whole_file, ())
        )

    def run_by(self, tests: Collection[TestKey], wanted: Collection[Site]) -> dict[Site, list[TestKey]]:
        baseline = self._baseline
        ran = {site: own for site, keys in baseline.tests_by_site.items() if (own := [k for k in keys if k in tests])}
        if any(site in baseline.lasting and site not in ran for site in wanted):
            # An earlier test may have filled a cache, or set a fixture up, on these tests' behalf.
            for key, run in self._engine.trace(tests).items():
                for site in baseline.plan.resolve(run.marks):
                    ran.setdefault(site, [key])
        return ran

    def leaves_state(self, test: TestKey) -> bool:
        own = self._baseline.tests[test].path
        return any(place != own and not place.startswith("::") for place in self._baseline.left_by.get(test, ()))


def _symbol(test: TestCase) -> Symbol:
    return Symbol(test.defined_in, test.symbol)


def _case(test: TestCase, run: TestRun) -> Case:
    return Case(
        key=test.key,
        id=test.id,
        path=test.path,
        symbol=_symbol(test),
        line=test.line,
        result=run.result,
        detail=run.detail,
        cause=run.cause,
        seconds=run.seconds,
        row=test.id.removeprefix(test.family),
        failed_at=run.failed_at,
        classes=test.classes,
        fixtures=test.fixtures,
        markers=test.markers,
        is_doctest=test.is_doctest,
    )
