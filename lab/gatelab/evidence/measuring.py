"""Runs a task's tests, wrong implementations and mutants, and joins what they show claim by claim."""

import sys
from collections import Counter
from dataclasses import dataclass, field

from msgspec import structs

from gatelab.claims.obligations import Obligation
from gatelab.evidence import at_base
from gatelab.evidence.attribution import exercises_of, is_run_by_suite, probe_plan
from gatelab.evidence.claim_tests import ClaimTests, cited_tests, is_own, own_tests, symbol_of
from gatelab.evidence.mutants import MutantPlan, run_mutants
from gatelab.evidence.oracles import Oracles
from gatelab.evidence.reading import Reading
from gatelab.evidence.unchecked import unchecked_calls
from gatelab.evidence.weakening import mutants_once_killed
from gatelab.evidence.witnessing import Witnessing
from gatelab.evidence.wrong_implementation import only_overrides, try_design, try_wrong_implementation
from gatelab.execution.baseline import Baseline, establish_baseline
from gatelab.execution.messages import TestCase
from gatelab.execution.suite import CouldNotCollect, Suite
from gatelab.model.change import Change, ChangeKind, with_supporters
from gatelab.model.claim import ClaimKind, Owed, Risk
from gatelab.model.errors import Unmeasurable
from gatelab.model.evidence import ClaimEvidence, Exercise, Leftover, SuiteRun, TestResult
from gatelab.model.outcomes import Cause, MutantOutcome, Obstacle, Result
from gatelab.mutation.engine import Engine


class NeedsTheMachine(Exception):
    """The tests use a fixed path or port, so another task's run may have disturbed them."""


@dataclass
class Measurement:
    changes: list[Change]
    run: SuiteRun
    claims: list[ClaimEvidence] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    touches_high_risk: bool = False
    leftovers: list[Leftover] = field(default_factory=list)


def measure(suite: Suite, reading: Reading, jobs: int, is_alone: bool) -> Measurement:
    task, pieces = reading.task, reading.pieces
    cited = {
        c.test for owed in reading.obligations.owed for c in reading.obligations.links.by_claim.get(owed.claim.name, ())
    }

    def matters(test: TestCase) -> bool:
        return symbol_of(test) in cited or is_own(test, reading.test_changes)

    if (
        pieces.all
        and all(piece.text.startswith("__lazy_modules__") for piece in pieces.all)
        and sys.version_info < (3, 15)
    ):
        raise Unmeasurable(Obstacle.ENVIRONMENT, "the change has an effect only on Python 3.15 and later")
    try:
        has_no_tests = not (reading.test_changes.added or reading.test_changes.edited)
        plan = probe_plan(reading.diff, pieces, with_readers=reading.guards_high_risk or has_no_tests)
        baseline, parent = establish_baseline(suite, task.head, task.merged_at.date(), plan, matters)
    except CouldNotCollect as error:
        return _broken_by_the_task(suite, reading, error)
    with Engine(suite, baseline, parent) as engine:
        if suite.slot.written_outside and not is_alone:
            raise NeedsTheMachine
        measurer = _Measurer(engine, reading)
        measurer.at_head(jobs)
        engine.close()
        measurer.compare_with_base()
        measurer.look_for_witnesses()
    return measurer.result


class _Measurer:
    def __init__(self, engine: Engine, reading: Reading) -> None:
        self._engine, self._reading = engine, reading
        self._suite, self._baseline = engine.suite, engine.baseline
        self._oracles, self._witnessing = Oracles(reading.test_files), Witnessing(engine, reading)
        changes = [reading.pieces.as_change(p, is_run_by_suite(self._baseline, p)) for p in reading.pieces.all]
        self.result = Measurement(changes, _suite_run(self._suite, self._baseline))
        self._tests = [self._cited(owed) for owed in reading.obligations.owed]
        if reading.needs_inferred_claim:
            self._tests.append(self._inferred())

    def at_head(self, jobs: int) -> None:
        pieces = self._reading.pieces
        claims = [self._exercised(tests) for tests in self._tests]
        plans = []
        for tests, evidence in zip(self._tests, claims, strict=True):
            reached = self._reached(evidence) if evidence.wrong_implementation else set()
            is_high_risk, chosen = evidence.claim.risk is Risk.HIGH, {pieces.all[index] for index in reached}
            wrong = evidence.wrong_implementation
            wants_witnesses = self._suite.project.settings.witnesses and bool(wrong and wrong.outcome.is_detected)
            plans.append(
                MutantPlan(tests.usable, chosen, is_high_risk, evidence.claim.is_scored_as_inferred, wants_witnesses)
            )
        run_mutants(self._engine, pieces, plans, jobs, self._witnessing.of_survivors)
        self.result.claims = [self._with_oracle(*triple) for triple in zip(self._tests, claims, plans, strict=True)]
        self.result.touches_high_risk = self._touches_high_risk()

    def look_for_witnesses(self) -> None:
        """For what no claim's tests account for, once deleted tests have had their say."""
        result, pieces = self.result, self._reading.pieces
        proving = [c for c in result.claims if c.claim.kind is not ClaimKind.PRESERVE and not c.only_retouched]
        attributed = set[int]().union(*map(self._reached, proving))
        rest = [piece for piece, index in pieces.index.items() if index not in attributed]
        preserving = [index for index, claim in enumerate(result.claims) if claim not in proving]
        if not rest or result.run.newly_failing or not self._suite.project.settings.witnesses:
            return
        self._engine.resume()
        if preserving:
            witness = self._witnessing.of_change(rest)
            result.claims[preserving[0]] = structs.replace(result.claims[preserving[0]], witness=witness)
        elif any(map(_could_stand, proving)):
            claims_tests = {key for tests in self._tests for key in tests.results}
            result.leftovers = self._witnessing.of_leftovers(attributed, claims_tests)

    def compare_with_base(self) -> None:
        reading, baseline, suite = self._reading, self._baseline, self._suite
        for index, tests in enumerate(self._tests):
            if self._may_be_weaker(tests):
                self.result.claims[index] = self._with_lost_kills(tests, self.result.claims[index])
        wants_removal = any(c.claim.inferred or c.claim.kind is ClaimKind.REMOVAL for c in self.result.claims)
        deleted = reading.test_changes.deleted if wants_removal and reading.pieces.all else set()
        deleted_at_head = at_base.run_deleted_tests(suite, reading.diff, deleted) if deleted else {}
        silenced = [t for t in map(self._cited, reading.obligations.proved_earlier) if not t.usable]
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
        has_own_results = any(claim.tests or claim.deleted_tests for claim in self.result.claims)
        if not self.result.run.newly_failing and (baseline.errors or not has_own_results):
            baseline.require_a_passing_test()
        for test in (test for tests in self._tests if not tests.usable for test in tests.absent):
            if at_base.lacks_dependency(test.detail, reading.diff):
                raise Unmeasurable(Obstacle.ENVIRONMENT, f"{test.path} can't be imported: {test.detail}", baseline.log)

    def _cited(self, obligation: Obligation) -> ClaimTests:
        return cited_tests(obligation, self._reading.obligations, self._baseline, self._reading.diff.layout)

    def _inferred(self) -> ClaimTests:
        reading = self._reading
        tests = own_tests(reading.inferred(ClaimKind.BEHAVIOUR), self._baseline, reading.test_changes)
        # A test that pytest leaves out by its own rules is no promise.
        tests.absent = [test for test in tests.absent if test.result is not Result.NOT_RUN]
        has_tests = reading.pieces.all and (tests.results or tests.absent)
        return tests if has_tests else ClaimTests(reading.inferred(ClaimKind.PRESERVE))

    def _exercised(self, tests: ClaimTests) -> ClaimEvidence:
        obligation, pieces, usable = tests.obligation, self._reading.pieces, tests.usable
        exercises = exercises_of(self._engine, pieces, usable) if usable else []
        evidence = ClaimEvidence(obligation.claim, obligation.why, exercises=tuple(exercises))
        parts = {pieces.all[index].part for index in self._reached(evidence)}
        is_only_kept = obligation.was_proved and (not parts or obligation.why in (Owed.WEAKENED, Owed.WHOLE_SPEC))
        if is_only_kept:  # "older tests run it" justifies nothing
            return structs.replace(evidence, exercises=())
        if not usable or obligation.claim.kind is ClaimKind.PRESERVE:
            return evidence
        if not parts or len(self._tests) == 1:
            parts = {piece.part for piece in pieces.all}
        found = try_design(self._engine, self._reading, obligation.claim, usable)
        found = found or try_wrong_implementation(self._engine, pieces, parts, usable)
        if obligation.claim.inferred and found.outcome is MutantOutcome.SURVIVED and not found.cause:
            evidence = structs.replace(evidence, only_overrides=only_overrides(self._engine, pieces, usable))
        if obligation.claim.inferred and found.outcome in (MutantOutcome.SURVIVED, MutantOutcome.UNCOVERED):
            symbols = {symbol_of(self._baseline.tests[key]) for key in tests.results}
            evidence = structs.replace(evidence, only_retouched=symbols <= self._reading.test_changes.retouched)
        return structs.replace(evidence, wrong_implementation=found)

    def _reached(self, evidence: ClaimEvidence) -> set[int]:
        return with_supporters(self.result.changes, {exercise.change for exercise in evidence.exercises})

    def _with_oracle(self, tests: ClaimTests, evidence: ClaimEvidence, plan: MutantPlan) -> ClaimEvidence:
        wrong, baseline = evidence.wrong_implementation, self._baseline
        detections = [wrong, *(mutant.own for mutant in plan.mutants)] if wrong else []
        seen_to_assert = {detection.test for detection in detections if detection.cause is Cause.ASSERTION}
        results = [
            structs.replace(test, asserts=test.id in seen_to_assert or self._oracles.asserts(baseline.tests[key]))
            for key, test in tests.results.items()
        ]
        unchecked = []
        if not all(detection.outcome.is_detected for detection in detections):
            reading, files = self._reading, list(self._reading.test_files.contents)
            unchecked = unchecked_calls(self._engine, reading.pieces, tests.usable, self._oracles, files, plan.mutants)
        return structs.replace(
            evidence,
            tests=(*results, *tests.absent),
            mutants=tuple(plan.mutants),
            mutants_left_out=plan.left_out,
            mutants_not_sampled=plan.not_sampled,
            unchecked=tuple(unchecked),
        )

    def _touches_high_risk(self) -> bool:
        guarded = [o for o in self._reading.obligations.proved_earlier if o.claim.risk is Risk.HIGH]
        keys = {key for obligation in guarded for key in self._cited(obligation).results}
        if not keys:
            return False
        # No test runs a data file, so any of them may depend on it.
        has_data = any(change.kind is ChangeKind.DATA for change in self.result.changes)
        return has_data or any(not keys.isdisjoint(tests) for tests in self._baseline.tests_by_site.values())

    def _may_be_weaker(self, tests: ClaimTests) -> bool:
        changes, obligation = self._reading.test_changes, tests.obligation
        now = {symbol_of(self._baseline.tests[key]) for key in tests.usable} - changes.edited - changes.helped
        return (
            obligation.was_proved
            and bool(tests.usable)
            and not obligation.tests_at_base <= {*map(changes.at_base, now)}
        )

    def _with_lost_kills(self, tests: ClaimTests, evidence: ClaimEvidence) -> ClaimEvidence:
        paths = {self._baseline.tests[key].path for key in tests.usable}
        try:
            old_tests = tests.obligation.tests_at_base
            mutants, untried = mutants_once_killed(self._suite, self._reading.diff, old_tests, tests.usable, paths)
        except CouldNotCollect:
            self.result.questions.append(
                f"The tests of {evidence.claim.identity} changed, and the old ones no longer run."
            )
            return evidence
        known = {(mutant.path, mutant.line, mutant.after) for mutant in evidence.mutants}
        mutants = [mutant for mutant in mutants if (mutant.path, mutant.line, mutant.after) not in known]
        return structs.replace(
            evidence,
            mutants=(*evidence.mutants, *mutants),
            mutants_not_sampled=evidence.mutants_not_sampled + untried,
        )

    def _add_failures(self, base: Baseline | None) -> None:
        reading, baseline = self._reading, self._baseline
        failing = at_base.newly_failing(baseline, base, reading.diff, reading.test_changes.added)
        declared = [*self._tests, *map(self._cited, reading.obligations.proved_earlier)]
        claim_of = {
            name: tests.obligation.claim.identity
            for tests in reversed(declared)
            for test in (*tests.results.values(), *tests.absent)
            for name in (test.id, test.path)
        }
        failing = [structs.replace(test, claim=claim_of.get(test.id, "")) for test in failing]
        self.result.run = structs.replace(self.result.run, newly_failing=tuple(failing))
        red = baseline.with_result(Result.FAILED, Result.ERROR)
        if base is None and reading.task.base and len(red) > len(failing):
            self.result.questions.append(f"{baseline.tests[red[0]].id} fails, and base could not be run to compare.")

    def _add_removals(self, results: list[TestResult], exercises: list[Exercise]) -> None:
        for index, (tests, evidence) in enumerate(zip(self._tests, self.result.claims, strict=False)):
            claim = evidence.claim
            if any(test.result.is_red for test in results) and (claim.inferred or claim.kind is ClaimKind.REMOVAL):
                if not tests.results and claim.inferred:
                    claim = structs.replace(claim, kind=ClaimKind.REMOVAL)
                self.result.claims[index] = structs.replace(
                    evidence,
                    claim=claim,
                    deleted_tests=tuple(results),
                    exercises=(*evidence.exercises, *exercises),
                )

    def _add_silenced(self, silenced: list[ClaimTests], base: Baseline | None) -> None:
        """Claims proved earlier whose tests passed at base, and are now skipped or no longer collected."""
        passed = {symbol_of(base.tests[key]) for key in base.with_result(Result.PASSED)} if base else set()
        failing = {test.claim for test in self.result.run.newly_failing}
        for tests in silenced:
            claim = tests.obligation.claim
            if passed & tests.obligation.tests_at_base and claim.identity not in failing:
                self.result.claims.append(ClaimEvidence(claim, Owed.WEAKENED, (*tests.results.values(), *tests.absent)))


def _could_stand(claim: ClaimEvidence) -> bool:
    """If its tests tell nothing apart, that is the finding, and the rest only follows from it."""
    return bool(claim.deleted_tests or (claim.wrong_implementation and claim.wrong_implementation.outcome.is_detected))


def _suite_run(suite: Suite, baseline: Baseline) -> SuiteRun:
    assert suite.loaded
    environment = suite.loaded[1]
    counts = Counter(run.result for run in baseline.runs.values())
    counts[Result.NOT_RUN] = len(baseline.tests) - len(baseline.runs) + baseline.collected.deselected
    is_subset = bool(counts[Result.NOT_RUN] or baseline.collected.problems)
    return SuiteRun(environment.interpreter.version_text, environment.description, dict(+counts), is_subset, ())


def _broken_by_the_task(suite: Suite, reading: Reading, error: CouldNotCollect) -> Measurement:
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
    run = structs.replace(_suite_run(suite, base), counts={Result.ERROR: len(passed)}, newly_failing=(failure,))
    changes = [reading.pieces.as_change(piece, run_by_suite=True) for piece in reading.pieces.all]
    return Measurement(
        changes,
        run,
        [ClaimEvidence(o.claim, o.why, (failure,)) for o in reading.all_owed],
        [],
        reading.guards_high_risk,
    )
