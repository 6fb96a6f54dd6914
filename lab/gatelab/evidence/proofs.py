"""For each claim that a task answers for: what its tests run, tell apart and kill."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

from msgspec import structs

from gatelab.claims.formats.format import demands_link
from gatelab.evidence.attribution import Attribution, attribute, observed_changes, seen_to_run
from gatelab.evidence.budget import affordable, spread
from gatelab.evidence.claim_tests import ClaimTests, inferred_tests, turned_green, written_tests
from gatelab.evidence.discrimination import checks_overrides, try_wrong_implementation
from gatelab.evidence.inspection import inspect
from gatelab.evidence.lacks import blames_the_machine
from gatelab.evidence.mutants import Sampled, Target, run_mutants
from gatelab.evidence.reading import Reading
from gatelab.evidence.runs import Runs
from gatelab.evidence.survivors import FollowUp, Tried
from gatelab.evidence.undoing import Undoing
from gatelab.model.change import Change, with_supporters
from gatelab.model.claim import ClaimKind, Risk
from gatelab.model.doubt import Doubt, Reason
from gatelab.model.evidence import ClaimEvidence, Detection, Exercise, Means, Pinning, Unchecked
from gatelab.model.outcomes import Cause, MutantOutcome
from gatelab.model.wording import plural
from gatelab.runners.interface import Case, Effort

_MOST_PINNING_MUTANTS = 30


@dataclass(frozen=True, eq=False)
class _Proof:
    tests: ClaimTests
    attribution: Attribution = field(default_factory=Attribution)
    wrong: Detection | None = None  # None: it has nothing to tell apart

    @property
    def tells_apart(self) -> bool:
        return bool(self.wrong and (self.wrong.outcome.is_detected or self.wrong.cause is Cause.MISSING_NAME))


class Proofs:
    def __init__(self, reading: Reading, runs: Runs, owed: Sequence[ClaimTests], jobs: int) -> None:
        self._reading, self._runs, self._owed, self._jobs = reading, runs, owed, jobs
        self._bench, self._analysis, self._settings = runs.head, reading.analysis, runs.runner.project.settings
        self._inspection = inspect(self._bench, reading, self._settings.witnesses)
        self._cited = {key for each in owed if not each.obligation.is_only_kept for key in each.results}
        self._written = [c for c in written_tests(self._analysis.tests, runs) if c.key not in self._cited]
        self.tests = [*owed, *self._inferred(self._written)]
        self._undoing = Undoing(self._bench, reading, (each.usable for each in self.tests), self._settings)

    @cached_property
    def changes(self) -> list[Change]:
        changes = observed_changes(self._bench, self._analysis, (proof.attribution for proof in self._proofs))
        if not any(doubt for proof in self._proofs for doubt in self._tests_that_cannot_run(proof.tests)):
            return changes
        doubt = Doubt(Reason.NOT_SHOWN, "some of the tests that might need it can't run here")
        return [structs.replace(change, doubts=(*change.doubts, doubt)) for change in changes]

    @property
    def gaps(self) -> list[str]:
        left_out, tried = len(self._undoing.left_out), len(self._undoing.tried)
        setting = "max_reverts" if self._bench.most_experiments else "budget"
        return [f"{left_out} of {plural(tried + left_out, 'piece')} of the diff (`{setting}`)"] if left_out else []

    def claims(self) -> list[ClaimEvidence]:
        targets = [
            Target(
                proof.tests.usable,
                self._reached(proof.attribution, self.changes) if proof.wrong else set(),
                proof.tests.obligation.claim.risk is Risk.HIGH,
            )
            for proof in self._proofs
        ]
        sampled = run_mutants(self._bench, self._analysis, targets, self._settings, self._jobs)
        proofs = dict(zip(targets, self._proofs, strict=True))
        unchecked = {target: self._unchecked_calls(proof, sampled[target]) for target, proof in proofs.items()}
        tried = [
            Tried(t, sampled[t].mutants, {i for call in unchecked[t] for i in call.changes}, proof.tells_apart)
            for t, proof in proofs.items()
        ]
        found = FollowUp(self._bench, self._inspection, self._reading, tried, self._settings, self._jobs).run()
        return [
            self._evidence(proof, replace(sampled[t], mutants={m: found[m] for m in sampled[t].mutants}), unchecked[t])
            for t, proof in proofs.items()
        ]

    def with_shortcuts(self, changes: list[Change]) -> list[Change]:
        tests, cases = self._analysis.tests, self._bench.results.cases
        own = [cases[key] for proof in self._proofs if proof.tells_apart for key in proof.tests.usable]
        waiting = [case for case in own if case.symbol not in tests.added and case.symbol not in tests.edited]
        if not own:
            return changes
        changes = self._inspection.with_shortcuts(changes, waiting, len(waiting) < len(own))
        executed = {each.change for proof in self._proofs if proof.tells_apart for each in proof.attribution.exercises}
        return self._inspection.with_unchecked_edits(changes, executed, {case.key for case in own})

    def with_comparisons(self, claims: list[ClaimEvidence]) -> tuple[list[ClaimEvidence], list[Change]]:
        """Compares base and head wherever no claim's tests tell them apart."""
        changes, silent = self.changes, [claim for claim in claims if _shows_no_change(claim)]
        proving = [claim for claim in claims if claim not in silent]
        attributed = with_supporters(changes, {exercise.change for claim in proving for exercise in claim.exercises})
        if not (rest := [index for index in range(len(changes)) if index not in attributed]):
            return claims, changes
        if silent:
            return [self._compared(claim, rest) if claim is silent[0] else claim for claim in claims], changes
        if not any(
            c.deleted_tests or (c.wrong_implementation and c.wrong_implementation.outcome.is_detected) for c in claims
        ):
            return claims, changes  # that its tests tell nothing apart is the finding, and the rest follows from it
        own = {key for proof in self._proofs for key in proof.tests.results}
        return claims, self._inspection.along_the_old_path(changes, attributed, own)

    @cached_property
    def _proofs(self) -> list[_Proof]:
        proofs = self._prove_all()
        needed = set[int]().union(*(each.attribution.needed(self._analysis.changes) for each in proofs))
        tests = {key for each in proofs for key in each.tests.usable}
        return self._prove_all() if self._undoing.order_matters(needed, tests) else proofs

    def _prove_all(self) -> list[_Proof]:
        proofs = self._prove(self.tests)
        declared, reading = proofs[: len(self._owed)], self._reading
        if not reading.changes_source or not self._analysis.changes:
            return proofs
        reached = set[int]().union(
            *(self._reached(p.attribution, self._analysis.changes) for p in proofs if p.tells_apart)
        )
        others = self._other_tests({index for index in range(len(self._analysis.changes)) if index not in reached})
        if green := turned_green(reading, self._runs, others):
            proofs = [*declared, *self._prove(self._inferred([*self._written, *green]))]
        # Beside declared claims, tests that cite nothing and tell nothing apart promise nothing.
        return [p for p in proofs if p in declared or p.tells_apart or reading.needs_inferred_claim]

    def _inferred(self, cases: list[Case]) -> list[ClaimTests]:
        reading = self._reading
        tests = inferred_tests(reading.inferred(ClaimKind.BEHAVIOUR), cases, self._analysis.tests, self._bench.results)
        if reading.changes_source and self._analysis.changes and (tests.results or (tests.absent and not self._owed)):
            return [tests]
        return [ClaimTests(reading.inferred(ClaimKind.PRESERVE))] if reading.needs_inferred_claim else []

    def _other_tests(self, pieces: Collection[int]) -> list[Case]:
        """Passing tests that are no claim's yet, and that could need one of these pieces."""
        results, reach = self._bench.results, self._bench.reach
        keys = results.passing - self._cited - {case.key for case in self._written} if pieces else set()
        sites = [self._analysis.site_of(piece) for piece in pieces]
        if reach and all(site and not reach.runs_at_import(site) for site in sites):
            keys &= {key for site in sites if site for key in reach.may_run(site)}
        return [case for key, case in results.cases.items() if key in keys]

    def _prove(self, claims: Sequence[ClaimTests]) -> list[_Proof]:
        """A piece that one claim accounts for needs no experiment for another, unless that one then shows nothing."""
        changes, live = self._analysis.changes, [c for c in claims if c.usable and not c.obligation.is_only_kept]
        seen = {claim: seen_to_run(self._bench, self._analysis, claim.usable) for claim in live}
        settled, proofs = Attribution(tuple(chain(*seen.values()))).needed(changes), {}
        for claim in live:
            proof = self._proof(claim, seen[claim], settled if len(self.tests) > 1 else set())
            if not proof.tells_apart and len(self.tests) > 1 and self._may_tell_apart(claim):
                proof = self._proof(claim, seen[claim], set())
            settled |= {each.change for each in proof.attribution.exercises if each.means == Means.REVERTED}
            proofs[claim] = proof
        return [proofs.get(claim) or _Proof(claim) for claim in claims]

    def _may_tell_apart(self, claim: ClaimTests) -> bool:
        wrong = self._runs.wrong_implementation
        return bool(wrong) and self._bench.judge(wrong, claim.usable).outcome is not MutantOutcome.SURVIVED

    def _proof(self, tests: ClaimTests, seen: Sequence[Exercise], settled: set[int]) -> _Proof:
        obligation, usable, changes = tests.obligation, tests.usable, self._analysis.changes
        attribution = attribute(self._bench, self._analysis, usable, seen, self._undoing, settled)
        pieces: Collection[int] = self._reached(attribution, changes)
        if obligation.was_proved and not pieces:  # "older tests run it" justifies nothing
            return _Proof(tests)
        if obligation.claim.kind is ClaimKind.PRESERVE:
            return _Proof(tests, attribution)
        pieces = pieces if pieces and len(self.tests) > 1 else range(len(changes))
        wrong = try_wrong_implementation(self._bench, self._reading, obligation.claim, pieces, usable, attribution)
        return _Proof(tests, attribution, wrong)

    def _reached(self, attribution: Attribution, changes: Sequence[Change]) -> set[int]:
        return with_supporters(changes, {exercise.change for exercise in attribution.exercises})

    def _unchecked_calls(self, proof: _Proof, sampled: Sampled) -> list[Unchecked]:
        if not proof.wrong:
            return []
        is_blind = not proof.wrong.outcome.is_detected
        return self._inspection.unchecked_calls(proof.tests.usable, [*sampled.mutants.values()], is_blind)

    def _evidence(self, proof: _Proof, sampled: Sampled, unchecked: list[Unchecked]) -> ClaimEvidence:
        tests, wrong, cases = proof.tests, proof.wrong, self._bench.results.cases
        detections = [wrong, *(mutant.own for mutant in sampled.mutants.values())] if wrong else []
        seen_to_assert = {detection.test for detection in detections if detection.cause is Cause.ASSERTION}
        results = (
            structs.replace(test, asserts=test.id in seen_to_assert or self._inspection.asserts(cases[key]))
            for key, test in tests.results.items()
        )
        return ClaimEvidence(
            claim=tests.obligation.claim,
            owed=tests.obligation.why,
            tests=(*results, *tests.absent),
            exercises=proof.attribution.exercises,
            wrong_implementation=wrong,
            mutants=(*sampled.mutants.values(), *self._inspection.other_true_values(tests.usable, unchecked)),
            mutants_left_out=sampled.left_out,
            mutants_not_sampled=sampled.not_sampled,
            unchecked=tuple(unchecked),
            doubts=(*self._tests_that_cannot_run(tests), *self._doubts(proof, sampled)),
        )

    def _tests_that_cannot_run(self, tests: ClaimTests) -> list[Doubt]:
        problems, claim = self._bench.results.problems, tests.obligation.claim
        stuck = (
            test
            for test in tests.everything
            if (test.path in problems and problems[test.path].needs_runner)
            or (tests.usable and test.result.is_red and blames_the_machine(test.detail, self._reading.diff.layout))
        )
        subject = "The task" if claim.inferred else claim.identity
        return [
            Doubt(Reason.CANNOT_RUN, f"{subject} has tests that can't run here: {t.id}: {t.detail.rstrip('.')}.")
            for t in stuck
        ][:1]

    def _doubts(self, proof: _Proof, sampled: Sampled) -> Iterator[Doubt]:
        claim, changes, usable = proof.tests.obligation.claim, self._analysis.tests, proof.tests.usable
        cases = self._bench.results.cases
        if claim.risk is Risk.HIGH and proof.tells_apart and self._bench.most_experiments:
            opening = f"{claim.identity} is high-risk, and"
            if sampled.not_sampled:
                yield Doubt(
                    Reason.NOT_SHOWN,
                    f"{opening} {plural(sampled.not_sampled, 'counterexample')} did not fit in `max_reverts`.",
                )
            elif sampled.has_no_operators or not proof.attribution.exercises:
                yield Doubt(Reason.NOT_SHOWN, f"{opening} gatelab can't make counterexamples in this language.")
        # Where undoing the claim only loses a name, its mutants must stand in.
        is_blind = not claim.inferred and not any(
            each.own.cause is Cause.ASSERTION for each in sampled.mutants.values()
        )
        if not proof.wrong or proof.wrong.outcome is MutantOutcome.ERROR or proof.wrong.outcome.is_detected:
            return
        if proof.tells_apart and not is_blind:
            return
        if not claim.inferred:
            # With no spec, these tests would be part of an inferred claim that the others prove.
            run = {each.change for each in proof.attribution.exercises if each.means == Means.EXECUTED}
            kills = [each.own.cause is Cause.ASSERTION for each in sampled.mutants.values() if each.change in run]
            is_checked = any(kills) or (not kills and all(self._inspection.asserts(cases[key]) for key in usable))
            if (
                not demands_link(claim)
                and is_checked
                and any(other.tells_apart for other in self._proofs if other is not proof)
            ):
                yield Doubt(Reason.ALREADY_HELD)
            return
        if {cases[key].symbol for key in proof.tests.results} <= changes.retouched | changes.helped:
            yield Doubt(Reason.RETOUCHED_TESTS)
        elif checks_overrides(self._bench, self._analysis, usable):
            yield Doubt(Reason.OVERRIDE)

    def _compared(self, claim: ClaimEvidence, pieces: list[int]) -> ClaimEvidence:
        comparison, changes = self._inspection.compare(pieces), self.changes
        if comparison and (found := comparison.difference):
            return structs.replace(claim, witness=found.text, witness_test=found.test)
        adds_behaviour = any(
            self._analysis.is_plainly_behaviour(i) or (changes[i].is_new and not changes[i].run_by_suite)
            for i in pieces
        )
        if claim.wrong_implementation and not claim.doubts and not adds_behaviour:  # a refactor that adds a test
            claim = structs.replace(claim, doubts=(Doubt(Reason.MAY_BE_REFACTOR),))
        return structs.replace(claim, pinning=self._pinning(pieces, comparison.calls)) if comparison else claim

    def _pinning(self, pieces: list[int], calls: int) -> Pinning:
        bench, passing = self._bench, self._bench.results.passing
        statements = [piece for piece in pieces if self._analysis.site_of(piece)]
        run = [piece for piece in statements if self.changes[piece].run_by_suite]
        candidates = [each for piece in run for each in self._analysis.mutants_of(piece) or () if not each.is_noise]
        most = min(_MOST_PINNING_MUTANTS, affordable(bench, passing, self._settings))
        sample = spread(candidates, lambda each: each.site)[:most]
        found = bench.judge_all([(each.variant, passing, Effort.GLANCE) for each in sample], self._jobs)
        return Pinning(len(statements), len(run), len(found), sum(each.outcome.is_detected for each in found), calls)


def _shows_no_change(evidence: ClaimEvidence) -> bool:
    """It promises none, or it is inferred from tests that pass without the change."""
    wrong, claim = evidence.wrong_implementation, evidence.claim
    passes_before = (
        wrong is not None and wrong.cause is None and wrong.outcome in (MutantOutcome.SURVIVED, MutantOutcome.UNCOVERED)
    )
    return claim.kind is ClaimKind.PRESERVE or (claim.inferred and passes_before and not evidence.deleted_tests)
