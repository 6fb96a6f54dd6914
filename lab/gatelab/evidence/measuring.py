"""Runs a task's tests, wrong implementations and mutants, and joins what they show claim by claim."""

import sys

from msgspec import structs

from gatelab.claims.obligations import Obligation
from gatelab.evidence.against_base import BaseComparison, broken_by_the_task
from gatelab.evidence.attribution import exercises_of, is_run_by_suite, probe_plan
from gatelab.evidence.claim_tests import ClaimTests, cited_tests, is_own, own_tests, symbol_of
from gatelab.evidence.measurement import Measurement, NeedsTheMachine, suite_run
from gatelab.evidence.mutants import MutantPlan, run_mutants
from gatelab.evidence.oracles import Oracles
from gatelab.evidence.reading import Reading
from gatelab.evidence.screening import Screen
from gatelab.evidence.unchecked import unchecked_calls
from gatelab.evidence.wrong_implementation import only_overrides, try_design, try_wrong_implementation
from gatelab.model.change import ChangeKind, with_supporters
from gatelab.model.claim import ClaimKind, Risk
from gatelab.model.errors import Unmeasurable
from gatelab.model.evidence import ClaimEvidence
from gatelab.model.outcomes import Cause, MutantOutcome, Obstacle, Result
from gatelab.runners.pytest.engine.engine import Engine
from gatelab.runners.pytest.establishing import establish_baseline
from gatelab.runners.pytest.messages import TestCase
from gatelab.runners.pytest.suite import CouldNotCollect, Suite
from gatelab.witnesses.witnessing import Witnessing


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
        return broken_by_the_task(suite, reading, error)
    with Engine(suite, baseline, parent) as engine:
        if suite.slot.written_outside and not is_alone:
            raise NeedsTheMachine
        measurer = _Measurer(engine, reading)
        measurer.at_head(jobs)
        engine.close()
        BaseComparison(engine, reading, measurer.tests, measurer.result).add()
        measurer.look_for_witnesses()
    return measurer.result


class _Measurer:
    def __init__(self, engine: Engine, reading: Reading) -> None:
        self._engine, self._reading = engine, reading
        self._suite, self._baseline = engine.suite, engine.baseline
        self._oracles, self._witnessing = (
            Oracles(reading.test_files),
            Witnessing(engine, reading.diff, reading.pieces, reading.test_files),
        )
        changes = [reading.pieces.as_change(p, is_run_by_suite(self._baseline, p)) for p in reading.pieces.all]
        self.result = Measurement(changes, suite_run(self._suite, self._baseline))
        self.tests = [self._cited(owed) for owed in reading.obligations.owed]
        if reading.needs_inferred_claim:
            self.tests.append(self._inferred())

    def at_head(self, jobs: int) -> None:
        pieces = self._reading.pieces
        screen = Screen(self._engine, pieces, (tests.usable for tests in self.tests))
        claims = [self._exercised(tests, screen) for tests in self.tests]
        plans = []
        for tests, evidence in zip(self.tests, claims, strict=True):
            reached = self._reached(evidence) if evidence.wrong_implementation else set()
            is_high_risk, chosen = evidence.claim.risk is Risk.HIGH, {pieces.all[index] for index in reached}
            wrong = evidence.wrong_implementation
            wants_witnesses = self._suite.project.settings.witnesses and bool(wrong and wrong.outcome.is_detected)
            plans.append(
                MutantPlan(tests.usable, chosen, is_high_risk, evidence.claim.is_scored_as_inferred, wants_witnesses)
            )
        run_mutants(self._engine, pieces, plans, jobs, self._witnessing.of_survivors)
        self.result.claims = [self._with_oracle(*triple) for triple in zip(self.tests, claims, plans, strict=True)]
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
            found = self._witnessing.of_change(rest).difference
            witness = found.text if found else ""
            result.claims[preserving[0]] = structs.replace(result.claims[preserving[0]], witness=witness)
        elif any(map(_could_stand, proving)):
            claims_tests = {key for tests in self.tests for key in tests.results}
            result.leftovers = self._witnessing.of_leftovers(attributed, claims_tests)

    def _cited(self, obligation: Obligation) -> ClaimTests:
        return cited_tests(obligation, self._reading.obligations, self._baseline, self._reading.diff.layout)

    def _inferred(self) -> ClaimTests:
        reading = self._reading
        tests = own_tests(reading.inferred(ClaimKind.BEHAVIOUR), self._baseline, reading.test_changes)
        # A test that pytest leaves out by its own rules is no promise.
        tests.absent = [test for test in tests.absent if test.result is not Result.NOT_RUN]
        has_tests = reading.pieces.all and (tests.results or tests.absent)
        return tests if has_tests else ClaimTests(reading.inferred(ClaimKind.PRESERVE))

    def _exercised(self, tests: ClaimTests, screen: Screen) -> ClaimEvidence:
        obligation, pieces, usable = tests.obligation, self._reading.pieces, tests.usable
        exercises = exercises_of(self._engine, pieces, usable, screen) if usable and not obligation.is_only_kept else []
        evidence = ClaimEvidence(obligation.claim, obligation.why, exercises=tuple(exercises))
        parts = {pieces.all[index].part for index in self._reached(evidence)}
        if obligation.was_proved and not parts:  # "older tests run it" justifies nothing
            return structs.replace(evidence, exercises=())
        if not usable or obligation.claim.kind is ClaimKind.PRESERVE:
            return evidence
        if not parts or len(self.tests) == 1:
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


def _could_stand(claim: ClaimEvidence) -> bool:
    """If its tests tell nothing apart, that is the finding, and the rest only follows from it."""
    return bool(claim.deleted_tests or (claim.wrong_implementation and claim.wrong_implementation.outcome.is_detected))
