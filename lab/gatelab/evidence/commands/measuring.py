"""Runs a task's test command at head, on wrong implementations and at base, and joins the results by claim."""

from collections import Counter
from pathlib import PurePosixPath

from msgspec import structs

from gatelab.evidence.commands.at_base import Base, blames_the_machine
from gatelab.evidence.commands.claim_cases import ClaimCases, Reported
from gatelab.evidence.commands.proving import Prover
from gatelab.evidence.measurement import Measurement, NeedsTheMachine
from gatelab.evidence.reading import Reading
from gatelab.model.claim import ClaimKind, Owed
from gatelab.model.errors import Unmeasurable
from gatelab.model.evidence import ClaimEvidence, SuiteRun, TestResult
from gatelab.model.outcomes import Obstacle, Result
from gatelab.model.wording import plural
from gatelab.runners.command.cases import Case
from gatelab.runners.command.runner import CommandRunner
from gatelab.runners.project import Project


def measure_by_command(project: Project, reading: Reading, is_alone: bool) -> Measurement:
    with CommandRunner(project) as runner:
        runner.load(reading.task.head)
        run = runner.run_unaltered(None)
        if not is_alone and any("EADDRINUSE" in case.detail for case in run.cases.values()):
            raise NeedsTheMachine
        head = Reported(project.git, reading.task.head, run)
        earlier = [head.cited(obligation, reading) for obligation in reading.obligations.proved_earlier]
        silent = [claim for claim in earlier if not claim.usable]
        owed = reading.obligations.owed
        weakened = (head.cited(each, reading) for each in owed if each.why is Owed.WEAKENED and each.tests_at_base)
        lost = [claim for claim in weakened if not claim.usable]
        base = Base(project, reading, head, [*silent, *lost])
        runner.retry(run, base.newly_failing())
        # A task can't weaken a claim whose links already led to no passing test.
        dead = [claim.obligation for claim in lost if not base.had_passed(claim)]
        claims = [head.cited(obligation, reading) for obligation in owed if obligation not in dead]
        if reading.needs_inferred_claim:
            own = head.own(reading.inferred(ClaimKind.BEHAVIOUR), reading, base.new_cases())
            has_tests = own.results and any(hunk.needs_claim for hunk in reading.diff.hunk_of.values())
            claims.append(own if has_tests else ClaimCases(reading.inferred(ClaimKind.PRESERVE)))
        failing = [_failure(case, head, [*claims, *earlier]) for case in base.newly_failing()]
        _require_whole_clone(runner, [*failing, *(test for claim in claims for test in claim.results.values())])
        if not failing:
            _require_results(runner, head, claims)
        prover = Prover(runner, reading, head, claims)
        proved = prover.prove(is_red=bool(failing))
        counts = Counter(case.result for case in run.cases.values())
        is_subset = any(not case.title for case in run.cases.values())
        gaps = not_measured(runner) + prover.gaps
        suite_run = SuiteRun(
            "", "; ".join([runner.description, *runner.remarks]), dict(counts), is_subset, tuple(failing), gaps
        )
        result = Measurement(prover.changes, suite_run, proved)
    broken = {test.claim for test in failing}
    result.claims += [
        ClaimEvidence(
            claim.obligation.claim, Owed.WEAKENED, tuple(head.cited(claim.obligation, reading).results.values())
        )
        for claim in silent
        if claim.obligation.claim.identity not in broken and base.had_passed(claim)
    ]
    result.questions += [f"The tests in {path} passed at base, and no longer run." for path in base.fallen_silent()]
    if base.run is None and len(run.red()) > len(failing):
        result.questions.append(f"{run.red()[0].id} fails, and base could not be run to compare.")
    # With no coverage, any change may be to code that a high-risk claim's tests run.
    result.touches_high_risk = reading.guards_high_risk and bool(result.changes)
    return result


def not_measured(runner: CommandRunner) -> tuple[str, ...]:
    others = Counter(runner.packages.not_run.values())
    files = (f"{plural(count, 'test file')} for {name}" for name, count in others.items())
    return "coverage", "mutants", *files, *(f"behaviour on Node.js {each}" for each in runner.newer_engines)


def _failure(case: Case, head: Reported, claims: list[ClaimCases]) -> TestResult:
    holding = (c for c in claims for each in c.results.values() if case.id in (each.id, each.path))
    claim = next((each.obligation.claim.identity for each in holding), "")
    return structs.replace(case.as_result(), line=head.line_of(case), claim=claim)


def _require_whole_clone(runner: CommandRunner, tests: list[TestResult]) -> None:
    details = "\n".join(test.detail for test in tests if test.result.is_red)
    for path, how_to_get_it in runner.missing.items():
        # Nothing names an LFS file when its pointer is read in its place.
        if details and (not path.endswith("/") or PurePosixPath(path).name in details):
            raise Unmeasurable(Obstacle.HISTORY, how_to_get_it)


def _require_results(runner: CommandRunner, head: Reported, claims: list[ClaimCases]) -> None:
    """Where the tests that matter could not run, that is no finding about the task."""
    log, remarks = head.run.log, "".join(f"; {remark}" for remark in runner.remarks)
    tests = [test for claim in claims for test in claim.results.values()]
    for test in (test for claim in claims if not claim.usable for test in claim.results.values()):
        if test.result.is_red and blames_the_machine(test.detail):
            hint = remarks or "; if it needs a build, name that under `setup` in gatelab.toml"
            raise Unmeasurable(Obstacle.ENVIRONMENT, f"{test.path} can't run here: {test.detail}{hint}", log)
    if tests and all(test.path in runner.packages.not_run for test in tests):
        raise Unmeasurable(Obstacle.TESTS, f"the task's only tests can't be run: {tests[0].path}: {tests[0].detail}")
    if not tests and not any(case.result is Result.PASSED for case in head.run.cases.values()):
        details = [f"{case.id}: {case.detail}" for case in head.run.cases.values()]
        raise Unmeasurable(Obstacle.TESTS, ": ".join(["no test passes", *details[:1]]) + remarks, log)
