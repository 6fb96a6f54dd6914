"""The states in which the report's page is tested. They are made of records, with no test run behind them."""

from datetime import UTC, datetime, timedelta

from msgspec import structs

import generated as made
from gatelab.model.change import Hunk
from gatelab.model.evidence import Failure
from gatelab.model.judgement import Waiver
from gatelab.model.outcomes import Code, Mode, Obstacle
from gatelab.model.policy import Policy
from gatelab.model.records import Fault, RolloutStep, Trial
from gatelab.model.tracing import SpecTracing

HOSTILE = "<script>window.ran = 1</script> <img src=x onerror='window.ran = 1'> \" {{ 1 }} 标题"
WARN = Policy("v1", Mode.WARN)
POLICY_FILE = {"gatelab-policy.toml": 'version = "v1"\nmode = "warn"\n'}
SOURCE_PATCH = """@@ -1,4 +1,4 @@
 def total(price, count):
     \"\"\"With the fee.\"\"\"
-    return price*count  # no fee yet
+    return price * count + 1
 # the end
"""
TEST_PATCH = "@@ -40,0 +41,2 @@\n+def test_case():\n+    total(2, 3)\n"


def task(number, survivors=0, **options):
    each = made.evidence(number, survivors=survivors, **options)
    (hunk,), (claim,) = each.hunks, each.claims
    test_hunk = Hunk("t", "tests/test_core.py", 1, 1, "", "", "", infrastructure="tests", patch=TEST_PATCH)
    mutants = [structs.replace(m, difference="`total(1, 1)` gave 3, not 2") if m.witness else m for m in claim.mutants]
    claim = structs.replace(claim, tests=(structs.replace(claim.tests[0], line=41),), mutants=tuple(mutants))
    return structs.replace(each, hunks=(structs.replace(hunk, patch=SOURCE_PATCH), test_hunk), claims=(claim,))


def replayed(tasks):
    return [*tasks, *map(made.verdict, tasks)]


def injected(tasks):
    trials, evidence = made.trials(tasks)
    return [*trials, *evidence]


def back_test():
    tasks = [task(number) for number in range(64)]
    return [*replayed(tasks), *map(made.label, tasks), *injected(tasks[:20])]


def ready():
    step = RolloutStep("promote", Mode.SHADOW, Mode.WARN, "v1", WARN.digest, "Tester", made.START, {})
    return [*back_test(), step, *(made.live(task(number), WARN) for number in range(64))]


def not_ready():
    """Tasks 0 to 7 are false positives, and task 20 is a critical miss."""
    tasks = [task(number, survivors=9 if number < 8 else 0) for number in range(40)]
    tasks[30] = made.faulty(tasks[30], Code.WEAK_ORACLE)
    tasks[31] = structs.replace(task(31, title=HOSTILE), open_questions=(f"core.py:3 is doubtful: {HOSTILE}",))
    values = {20: "critical", 30: "bad", 31: "bad"}
    return [*replayed(tasks), *(made.label(each, values.get(number, "good")) for number, each in enumerate(tasks))]


def thin():
    tasks = [task(number, survivors=3 if number == 2 else 0) for number in range(5)]
    tasks[0] = structs.replace(
        made.evidence(0), tracing=(SpecTracing("fees", "specs/fees.md", 8, 2, ("fees/FR-3@1",)),)
    )
    return [*replayed(tasks), *(made.label(each, source="model") for each in tasks[:3])]


def waivers():
    days = timedelta(days=5)
    waiver = Waiver("Tester", f"Being replaced. {HOSTILE}", made.START, made.START + days, Code.WEAK_ORACLE)
    now = datetime.now(UTC)
    current = Waiver("Tester", "Until the rewrite", now, now + days, path="legacy/")
    return [*replayed([task(0), task(1, survivors=3)]), waiver, current]


def unmeasured():
    failure = Failure(Obstacle.ENVIRONMENT, "`left-pad` could not be installed.", f"Resolving...\n{HOSTILE}\n")
    tasks = [structs.replace(task(number), failure=failure, run=None, claims=()) for number in range(12)]
    return replayed([*tasks, task(12)])


def missed_faults():
    tasks = [task(number) for number in range(4)]
    patch = f"diff --git a/core.py b/core.py\n--- a/core.py\n+++ b/core.py\n{SOURCE_PATCH}"
    missed = [
        Trial(each.task.head, each.id, 0, fault, "nearby", patch, "The fee was added", each.id, each.id)
        for each, fault in zip(tasks, (Fault.TRAVELLING_MUTANT, Fault.STRIP_ASSERTION), strict=False)
    ]
    return [*replayed(tasks), *injected(tasks), *missed]


def tree():
    return replayed([task(0)])


def thousand():
    """Task 0 is a series of two commits."""
    tasks = [task(number, survivors=0 if number % 25 else 3, hours_apart=3) for number in range(1000)]
    series = structs.replace(tasks[0].task, commits=("abcdef12" * 5, tasks[0].task.head))
    return replayed([structs.replace(tasks[0], task=series), *tasks[1:]])


STATES = (ready, back_test, not_ready, thin, waivers, unmeasured, missed_faults, tree, thousand)
