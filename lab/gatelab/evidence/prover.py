"""Runs a task's tests, wrong implementations and mutants, and joins what they show claim by claim."""

from collections.abc import Collection, Sequence
from contextlib import ExitStack

from msgspec import structs

from gatelab.evidence.attribution import removal_exercises
from gatelab.evidence.claim_tests import ClaimTests, cited_tests
from gatelab.evidence.failures import find_failures
from gatelab.evidence.idle_tests import idle_new_tests
from gatelab.evidence.lacks import blames_the_machine
from gatelab.evidence.old_tests import OldTests, follow_old_tests
from gatelab.evidence.proofs import Proofs
from gatelab.evidence.reading import Reading
from gatelab.evidence.runs import Runs
from gatelab.languages.python.source import Site
from gatelab.model.change import ChangeKind
from gatelab.model.claim import ClaimKind, Owed, Risk
from gatelab.model.errors import Unmeasurable
from gatelab.model.evidence import ClaimEvidence, Evidence, TestResult
from gatelab.model.outcomes import Obstacle, Result
from gatelab.runners.interface import Bench, Case, NeedsTheMachine, Order, TreeBroken
from gatelab.runners.runner import Runner


def prove(runner: Runner, reading: Reading, evidence: Evidence, jobs: int, is_alone: bool) -> Evidence:
    """Adds all that takes a run to the evidence that was read."""
    task, analysis, links = reading.task, reading.analysis, reading.obligations.links
    written = analysis.tests.added | analysis.tests.edited
    cited = {c.test for owed in reading.obligations.owed for c in links.by_claim.get(owed.claim.name, ())}
    watch = analysis.watch(with_readers=reading.guards_high_risk or not written)
    with ExitStack() as stack:
        try:
            head = stack.enter_context(
                runner.open(Order(task.head, task.merged_at.date(), watch, matter=cited | written))
            )
        except TreeBroken as error:
            return _broken_by_the_task(runner, reading, evidence, error)
        if head.uses_the_machine and not is_alone:
            raise NeedsTheMachine
        watched = {site for sites in watch.values() for site in sites}
        return _proved(reading, Runs(runner, reading, head, stack), evidence, watched, jobs)


def _proved(reading: Reading, runs: Runs, evidence: Evidence, watched: set[Site], jobs: int) -> Evidence:
    head, obligations = runs.head, reading.obligations
    owed, earlier = (
        [cited_tests(each, reading, head.results) for each in group]
        for group in (obligations.owed, obligations.proved_earlier)
    )
    failures = find_failures(reading, runs, watched)
    if failures.new and head.lacking:
        raise Unmeasurable(Obstacle.HISTORY, head.lacking, head.results.log)
    old = follow_old_tests(reading, runs, [*owed, *earlier])
    # A task can't weaken a claim whose links already led to no passing test.
    owed = [each for each in owed if each.obligation.why is not Owed.WEAKENED or each.usable or _had_passed(each, runs)]
    proofs = Proofs(reading, runs, owed, jobs)
    if not failures.new and (reading.changes_source or owed):
        _require_results(reading, head, proofs.tests, has_removals=bool(old.removed))
    claims = [_with_removals(claim, reading, runs, old) for claim in proofs.claims()]
    claims, changes = proofs.with_comparisons(claims) if not failures.new else (claims, proofs.changes)
    failing = [_with_its_claim(case, [*proofs.tests, *earlier]) for case in failures.new]
    silenced = (each for each in earlier if not each.usable and _had_passed(each, runs))
    broken = {test.claim for test in failing}
    claims += [
        ClaimEvidence(each.obligation.claim, Owed.WEAKENED, each.everything)
        for each in silenced
        if each.obligation.claim.identity not in broken
    ]
    run = head.summary()
    return structs.replace(
        evidence,
        changes=tuple(proofs.with_shortcuts(changes)),
        claims=tuple(claims),
        changed_tests=tuple(old.changed),
        doubts=(*failures.doubts, *old.doubts, *idle_new_tests(reading, runs)),
        run=structs.replace(run, newly_failing=tuple(failing), not_measured=(*run.not_measured, *proofs.gaps)),
        touches_high_risk=_touches_high_risk(reading, head, earlier, watched),
    )


def _had_passed(claim: ClaimTests, runs: Runs) -> bool:
    """True unless a run shows that none of its tests did."""
    tests = claim.obligation.tests_at_base
    cases = [*(runs.base.results.cases.values() if runs.base else ()), *runs.old_cases]
    on_base = [case for case in cases if case.symbol in tests]
    return any(case.result is Result.PASSED for case in on_base) or not (on_base or (runs.base and tests))


def _with_its_claim(case: Case, claims: Sequence[ClaimTests]) -> TestResult:
    holding = (claim for claim in claims for test in claim.everything if case.id in (test.id, test.path))
    return structs.replace(case.as_result(), claim=next((each.obligation.claim.identity for each in holding), ""))


def _with_removals(evidence: ClaimEvidence, reading: Reading, runs: Runs, old: OldTests) -> ClaimEvidence:
    claim, deleted = evidence.claim, {test.id for test in old.changed if test.is_overturned and not test.after}
    cases = [c for c in runs.old_cases if c.id in deleted] if claim.kind is ClaimKind.REMOVAL else old.removed
    if not cases or not (claim.inferred or claim.kind is ClaimKind.REMOVAL):
        return evidence
    return structs.replace(
        evidence,
        claim=structs.replace(claim, kind=ClaimKind.REMOVAL) if claim.inferred and not evidence.tests else claim,
        deleted_tests=tuple(case.as_result() for case in cases),
        exercises=(*evidence.exercises, *removal_exercises(reading.analysis, runs.base, cases)),
    )


def _require_results(reading: Reading, head: Bench, claims: Sequence[ClaimTests], has_removals: bool) -> None:
    """Where the tests that matter could not run, that is no finding about the task."""
    results, tests = head.results, [test for claim in claims for test in claim.everything]
    for test in (test for claim in claims if not claim.usable for test in claim.everything):
        if test.result.is_red and blames_the_machine(test.detail, reading.diff.layout):
            hint = "; dependencies and set-up commands can be named in gatelab.toml"
            raise Unmeasurable(Obstacle.ENVIRONMENT, f"{test.path} can't run here: {test.detail}{hint}", results.log)
    if tests and all(test.path in results.problems and results.problems[test.path].needs_runner for test in tests):
        raise Unmeasurable(Obstacle.TESTS, f"the task's only tests can't be run: {tests[0].path}: {tests[0].detail}")
    has_errors = any(problem.result.is_red for problem in results.problems.values())
    if not results.passing and (has_errors or not (tests or has_removals)):
        details = [f"{case.id}: {case.detail}" for case in (*results.problems.values(), *results.cases.values())]
        reason = f"no test passes: {details[0]}" if details else "no tests were found"
        raise Unmeasurable(Obstacle.TESTS, reason, results.log)


def _touches_high_risk(reading: Reading, head: Bench, earlier: Sequence[ClaimTests], watched: Collection[Site]) -> bool:
    keys = {key for each in earlier if each.obligation.claim.risk is Risk.HIGH for key in each.results}
    changes, reach = reading.analysis.changes, head.reach
    # No test runs a data file, so any of them may depend on it.
    if reach is None or any(change.kind is ChangeKind.DATA for change in changes):
        return bool(keys and changes)
    return any(not keys.isdisjoint(reach.may_run(site)) for site in watched)


def _broken_by_the_task(runner: Runner, reading: Reading, evidence: Evidence, error: TreeBroken) -> Evidence:
    """That is the task's doing if the tests start at base."""
    task = reading.task
    if not task.base or blames_the_machine(error.detail, reading.diff.layout):
        raise error
    with runner.open(Order(task.base, task.merged_at.date())) as base:
        passed, run = [case for case in base.results.cases.values() if case.result is Result.PASSED], base.summary()
    if not passed:
        raise error
    failure = structs.replace(passed[0].as_result(), result=Result.ERROR, detail=error.detail)
    return structs.replace(
        evidence,
        changes=tuple(structs.replace(change, run_by_suite=True) for change in reading.analysis.changes),
        claims=tuple(ClaimEvidence(each.claim, each.why, (failure,)) for each in reading.all_owed),
        run=structs.replace(run, counts={Result.ERROR: len(passed)}, newly_failing=(failure,)),
        touches_high_risk=reading.guards_high_risk,
    )
