"""Made-up evidence, for tests and benchmarks of what reads the store. No test run is behind it."""

from datetime import UTC, datetime, timedelta

from msgspec import structs

from gatelab.calibration.evaluation import evaluate
from gatelab.calibration.history import History
from gatelab.gate.judge import judge
from gatelab.model.change import Change, ChangeKind, Hunk
from gatelab.model.claim import Claim, Owed, Risk
from gatelab.model.digest import digest
from gatelab.model.evidence import Bindings, ClaimEvidence, Detection, Evidence, Exercise, Mutant, SuiteRun, TestResult
from gatelab.model.outcomes import Cause, Code, Mode, MutantOutcome, Result
from gatelab.model.policy import DEFAULT_POLICY
from gatelab.model.records import Fault, Label, LabelValue, StoredVerdict, Trial
from gatelab.model.task import Task

START = datetime(2026, 1, 1, tzinfo=UTC)
KILLED = Detection(MutantOutcome.KILLED, "tests/test_core.py::test_case", Cause.ASSERTION)


def commit_id(number):
    return digest(number)[:40]


def evidence(number, mutants=10, survivors=0, hours_apart=12, title=None, risk=Risk.NORMAL):
    head = commit_id(number)
    when = START + timedelta(hours=hours_apart * number)
    task = Task(commit_id(number - 1), head, (head,), title or f"Task {number}", "generated", when)
    hunk = Hunk(
        head[:12], "core.py", 3, 3, "total", head, "context", f"return {number}", "    return price * count + 1\n"
    )
    found = [Detection(MutantOutcome.SURVIVED)] * survivors + [KILLED] * (mutants - survivors)
    claim = ClaimEvidence(
        Claim("core", f"AC-{number % 50}", 1, task.title, head, risk=risk),
        Owed.ADDED,
        tests=(TestResult(KILLED.test, "tests/test_core.py", 1, Result.PASSED),),
        exercises=(Exercise(0, "executed", (KILLED.test,)),),
        wrong_implementation=KILLED,
        mutants=tuple(
            Mutant(
                "core.py",
                (3, index, 3, index + 1),
                f"operator {index % 9}",
                "2",
                hunk.after.strip(),
                "return price * count + 2",
                each,
                change=0,
                witness="" if each is KILLED else "total(1, 1)",
            )
            for index, each in enumerate(found)
        ),
    )
    return Evidence(
        head,
        task,
        Bindings(task.base, digest("tree", number)[:40], "", "", ""),
        hunks=(hunk,),
        changes=(Change(hunk.id, "core.py", 3, 3, "total", ChangeKind.STATEMENT, hunk.after),),
        claims=(claim,),
        run=SuiteRun("3.12.0", "generated", {Result.PASSED: 1}, False, ()),
    )


def verdict(each, policy=DEFAULT_POLICY):
    return StoredVerdict.of(judge(each, policy), each, Mode.SHADOW, blocked=False)


def live(each, policy):
    task = structs.replace(each.task, is_live=True, merged_at=each.task.merged_at - timedelta(hours=1))
    return StoredVerdict.of(judge(structs.replace(each, task=task), policy), each, policy.mode, blocked=False)


def label(each, value="good", source="human", at=START + timedelta(days=300)):
    return Label(each.task.head, None, LabelValue(value), "generated", source, "", at)


def faulty(each, code):
    """Evidence on which the gate raises this code."""
    (claim,) = each.claims
    edited = {
        Code.UNCOVERED_CLAIM: {"tests": ()},
        Code.WEAK_ORACLE: {
            "tests": (structs.replace(claim.tests[0], asserts=False),),
            "wrong_implementation": Detection(MutantOutcome.SURVIVED),
        },
        Code.UNJUSTIFIED_DIFF: {"exercises": ()},
        Code.REVISION_MISMATCH: {"tests": (structs.replace(claim.tests[0], cites_revision=9),)},
        Code.NON_DISCRIMINATING_TEST: {"wrong_implementation": Detection(MutantOutcome.SURVIVED)},
    }
    if code is Code.STALE_RESULT:
        return structs.replace(each, presented=structs.replace(each.bindings, head_tree="older"))
    return structs.replace(each, claims=(structs.replace(claim, **edited[code]),))


def trials(tasks):
    """Each fault on each task, with the evidence that they refer to."""
    made = [(each, fault, faulty(each, fault.code)) for each in tasks for fault in Fault if fault.code]
    rows = [Trial(each.task.head, each.id, 0, fault, "generated", "", "", bad.id, each.id) for each, fault, bad in made]
    return rows, [bad for _, _, bad in made]


def evaluation(tasks, policy=DEFAULT_POLICY, tried=20, **records):
    rows, faults = trials([each for each in tasks if not judge(each, DEFAULT_POLICY).findings][:tried])
    history = History([verdict(each) for each in tasks], all_trials=rows, **records)
    return evaluate(history, ((each.id, each) for each in [*tasks, *faults]), [policy])[0]
