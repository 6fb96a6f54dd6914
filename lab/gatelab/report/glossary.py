"""What the report says to a reader who meets a term for the first time."""

from gatelab.model.outcomes import Code, Mode, Verdict
from gatelab.model.records import Fault, LabelValue

MODES = {
    Mode.SHADOW: "the gate only records what it would have said",
    Mode.WARN: "the gate reports on each change, and stops none",
    Mode.BLOCK: "the gate stops the changes that it doubts",
}
VERDICTS = {
    Verdict.PASS: "tests show that the change does what it claims",
    Verdict.FLAG: "the gate found something wrong",
    Verdict.REVIEW: "held, because a person must decide",
    Verdict.SKIP: "no behaviour changed",
    Verdict.UNMEASURED: "the code could not be built or run",
}
CODES = {
    Code.REVISION_MISMATCH: "A result or citation belongs to another revision of the claim.",
    Code.STALE_RESULT: "A presented result is bound to another tree, test or configuration.",
    Code.FAILING_TEST: "A test that the task added, or that passed before it, fails.",
    Code.UNCOVERED_CLAIM: "A claim has no passing test of an allowed kind.",
    Code.WEAK_ORACLE: "A claim's tests run the code and do not check it.",
    Code.NON_DISCRIMINATING_TEST: "A claim's tests also pass without the change.",
    Code.UNJUSTIFIED_DIFF: "Behaviour was added or changed that no claim accounts for.",
    Code.WEAKENED_TEST: "A test was silenced, or now notices less than it did.",
    Code.UNAPPROVED_CONTRACT_CHANGE: "An agreed claim was changed, added or removed with no approval.",
}
CHANGES = {  # what a before and an after show, in a finding of this code
    Code.WEAK_ORACLE: "A mutant that the tests did not notice:",
    Code.WEAKENED_TEST: "Before and after:",
}
CRITERIA = {  # by topic, or by the verdict that it counts
    "window": "The unbroken stretch of history on which the rates are measured.",
    "false-positives": "The share of tasks labelled good that the gate would have stopped.",
    "critical-misses": "Tasks that did harm, and that the gate let through.",
    Verdict.UNMEASURED: "Tasks whose code could not be built or run.",
    Verdict.REVIEW: "Tasks that the gate held for a person to decide.",
}
FAULTS = {
    Fault.DROP_LINK: "The link from a claim to its test is removed.",
    Fault.OLD_TREE: "Files are edited after the test result was recorded.",
    Fault.OLD_REVISION: "A result for a claim's old wording is offered for its new one.",
    Fault.STRIP_ASSERTION: "A test loses the assertion that matters.",
    Fault.UNCLAIMED_BRANCH: "Behaviour that nobody asked for is added.",
    Fault.PASS_ON_WRONG: "A test is changed so that it also passes on wrong code.",
    Fault.SILENCED_REGRESSION: "Working code is broken, and the old test that notices is silenced.",
    Fault.TRAVELLING_MUTANT: "A small real bug in nearby code travels with the task.",
    Fault.UNDONE_FIX: "A real fix from the project's history is undone.",
}
FAULT_KINDS = {
    "independent": "They were made without regard to the gate's rules, so they say most about what it really misses.",
    "targeted": "The gate has a rule for each of them, and must report it under that rule's code.",
    "bookkeeping": "Comparing records catches them, so they say nothing of the gate's judgement.",
}
LABELS = {
    LabelValue.GOOD: "it was right to merge",
    LabelValue.BAD: "it should have been stopped",
    LabelValue.CRITICAL: "it was bad, and did harm",
    LabelValue.UNSURE: "you can't tell",
}
