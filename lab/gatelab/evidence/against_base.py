"""Adds what base shows to a measurement: new failures, removals, and tests that were weakened or silenced."""

from msgspec import structs

from gatelab.evidence import at_base
from gatelab.evidence.claim_tests import ClaimTests, cited_tests, symbol_of
from gatelab.evidence.measurement import Measurement, suite_run
from gatelab.evidence.reading import Reading
from gatelab.evidence.weakening import Versions, mutants_once_killed
from gatelab.model.claim import ClaimKind, Owed
from gatelab.model.errors import Unmeasurable
from gatelab.model.evidence import ClaimEvidence, Exercise, TestResult
from gatelab.model.outcomes import Cause, Obstacle, Result
from gatelab.runners.pytest.baseline import Baseline
from gatelab.runners.pytest.engine.engine import Engine
from gatelab.runners.pytest.suite import CouldNotCollect, Suite


class BaseComparison:
    def __init__(self, engine: Engine, reading: Reading, tests: list[ClaimTests], result: Measurement) -> None:
        self._suite, self._baseline, self._reading = engine.suite, engine.baseline, reading
        self._tests, self._result = tests, result
        self._earlier = [
            cited_tests(owed, reading.obligations, engine.baseline, reading.diff.layout)
            for owed in reading.obligations.proved_earlier
        ]

    def add(self) -> None:
        reading, baseline, suite = self._reading, self._baseline, self._suite
        missed = [suite.slot.missing[path] for path in sorted(suite.slot.missed)]
        self._add_lost_kills()
        wants_removal = any(c.claim.inferred or c.claim.kind is ClaimKind.REMOVAL for c in self._result.claims)
        deleted = reading.test_changes.deleted if wants_removal and reading.pieces.all else set()
        deleted_at_head = at_base.run_deleted_tests(suite, reading.diff, deleted) if deleted else {}
        silenced = [t for t in self._earlier if not t.usable]
        paths = {baseline.tests[key].path for key in baseline.with_result(Result.FAILED, Result.ERROR)}
        paths |= {problem.path for problem in baseline.collected.problems if problem.result is Result.ERROR}
        paths |= {test.path for tests in silenced for test in tests.obligation.tests_at_base}
        if any(test.result.is_red for test in deleted_at_head.values()):
            paths |= {key if isinstance(key, str) else key[0].partition("::")[0] for key in deleted_at_head}
            paths |= {symbol.path for symbol in deleted}
        if paths:
            base = at_base.run_base(suite, reading.task, reading.diff, paths)
            self._add_failures(base.baseline)
            self._add_removals(*at_base.removal_evidence(base, deleted_at_head, deleted, reading.pieces))
            self._add_silenced(silenced, base.baseline)
        if missed and self._result.run.newly_failing:
            raise Unmeasurable(Obstacle.HISTORY, missed[0], baseline.log)
        has_own_results = any(claim.tests or claim.deleted_tests for claim in self._result.claims)
        if not self._result.run.newly_failing and (baseline.errors or not has_own_results):
            baseline.require_a_passing_test()
        for test in (test for tests in self._tests if not tests.usable for test in tests.absent):
            if at_base.lacks_dependency(test.detail, reading.diff):
                raise Unmeasurable(Obstacle.ENVIRONMENT, f"{test.path} can't be imported: {test.detail}", baseline.log)

    def _may_be_weaker(self, tests: ClaimTests) -> bool:
        changes, obligation = self._reading.test_changes, tests.obligation
        now = {symbol_of(self._baseline.tests[key]) for key in tests.usable} - changes.edited - changes.helped
        return (
            obligation.was_proved
            and bool(tests.usable)
            and not obligation.tests_at_base <= {*map(changes.at_base, now)}
        )

    def _add_lost_kills(self) -> None:
        claims = self._result.claims
        weaker = {
            index: Versions(tests.obligation.tests_at_base, frozenset(tests.usable))
            for index, tests in enumerate(self._tests)
            if self._may_be_weaker(tests)
        }
        paths = {self._baseline.tests[key].path for each in weaker.values() for key in each.at_head}
        try:
            found = (
                mutants_once_killed(self._suite, self._reading.diff, dict.fromkeys(weaker.values()), paths)
                if weaker
                else {}
            )
        except CouldNotCollect:
            self._result.questions += [
                f"The tests of {claims[index].claim.identity} changed, and the old ones no longer run."
                for index in weaker
            ]
            return
        for index, versions in weaker.items():
            evidence, (mutants, untried) = claims[index], found[versions]
            known = {(mutant.path, mutant.line, mutant.after) for mutant in evidence.mutants}
            claims[index] = structs.replace(
                evidence,
                mutants=(*evidence.mutants, *(m for m in mutants if (m.path, m.line, m.after) not in known)),
                mutants_not_sampled=evidence.mutants_not_sampled + untried,
            )

    def _add_failures(self, base: Baseline | None) -> None:
        reading, baseline = self._reading, self._baseline
        failing = at_base.newly_failing(baseline, base, reading.diff, reading.test_changes.added)
        declared = [*self._tests, *self._earlier]
        claim_of = {
            name: tests.obligation.claim.identity
            for tests in reversed(declared)
            for test in (*tests.results.values(), *tests.absent)
            for name in (test.id, test.path)
        }
        failing = [structs.replace(test, claim=claim_of.get(test.id, "")) for test in failing]
        self._result.run = structs.replace(self._result.run, newly_failing=tuple(failing))
        red = baseline.with_result(Result.FAILED, Result.ERROR)
        if base is None and reading.task.base and len(red) > len(failing):
            self._result.questions.append(f"{baseline.tests[red[0]].id} fails, and base could not be run to compare.")

    def _add_removals(self, results: list[TestResult], exercises: list[Exercise]) -> None:
        for index, (tests, evidence) in enumerate(zip(self._tests, self._result.claims, strict=False)):
            claim = evidence.claim
            if any(test.result.is_red for test in results) and (claim.inferred or claim.kind is ClaimKind.REMOVAL):
                if not tests.results and claim.inferred:
                    claim = structs.replace(claim, kind=ClaimKind.REMOVAL)
                self._result.claims[index] = structs.replace(
                    evidence,
                    claim=claim,
                    deleted_tests=tuple(results),
                    exercises=(*evidence.exercises, *exercises),
                )

    def _add_silenced(self, silenced: list[ClaimTests], base: Baseline | None) -> None:
        """Claims proved earlier whose tests passed at base, and are now skipped or no longer collected."""
        passed = {symbol_of(base.tests[key]) for key in base.with_result(Result.PASSED)} if base else set()
        failing = {test.claim for test in self._result.run.newly_failing}
        for tests in silenced:
            claim = tests.obligation.claim
            if passed & tests.obligation.tests_at_base and claim.identity not in failing:
                self._result.claims.append(
                    ClaimEvidence(claim, Owed.WEAKENED, (*tests.results.values(), *tests.absent))
                )


def broken_by_the_task(suite: Suite, reading: Reading, error: CouldNotCollect) -> Measurement:
    """pytest stops at a conftest that can't be imported. That is the task's doing if it starts at base."""
    is_about_code = error.cause is Cause.EXCEPTION and "conftest" in error.log
    if not is_about_code or at_base.lacks_dependency(error.detail, reading.diff):
        raise error
    base = at_base.run_base(suite, reading.task, reading.diff, None).baseline
    passed = base.with_result(Result.PASSED) if base else []
    if not base or not passed:
        raise error
    first = base.tests[passed[0]]
    failure = TestResult(first.id, first.defined_in, first.line, Result.ERROR, error.detail)
    run = structs.replace(suite_run(suite, base), counts={Result.ERROR: len(passed)}, newly_failing=(failure,))
    changes = [reading.pieces.as_change(piece, run_by_suite=True) for piece in reading.pieces.all]
    return Measurement(
        changes,
        run,
        [ClaimEvidence(o.claim, o.why, (failure,)) for o in reading.all_owed],
        [],
        reading.guards_high_risk,
    )
