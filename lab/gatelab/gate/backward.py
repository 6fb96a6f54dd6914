"""From every change to a claim, or a stated reason."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from gatelab.gate.signals import Rank, Signal
from gatelab.model.change import Change, ChangeKind, with_supporters
from gatelab.model.evidence import ClaimEvidence, Evidence, Exercise, Means
from gatelab.model.judgement import Attestation
from gatelab.model.policy import Policy

_LISTED = 12
_COMPLAINTS = {
    ChangeKind.STATEMENT: "No claim's test runs `{}`",
    ChangeKind.BRANCH: "No claim's test takes the branch `{}`",
    ChangeKind.CALL: "No claim's test fails without the call `{}`",
    ChangeKind.DEFAULT: "No claim's test fails with the old default in place of `{}`",
    ChangeKind.ENTRY: "No claim's test fails without the entry `{}`",
    ChangeKind.DEFINITION: "No claim's test needs `{}`",
    ChangeKind.IMPORT_TIME: "No claim's test fails when `{}` is undone",
    ChangeKind.DELETION: "No claim's test fails when `{}` is put back",
    ChangeKind.REMOVAL: "No claim's test fails when `{}` is put back",
    ChangeKind.TEST_SWITCH: "`{}` makes the code behave differently under test",
    ChangeKind.DATA: "No claim's test fails when the change to `{}` is undone",
    ChangeKind.TEXT: "No claim's test fails when `{}` is undone",
}


def confirms(exercise: Exercise, change: Change, policy: Policy) -> bool:
    rules = policy.rules
    if change.kind is ChangeKind.TEST_SWITCH:
        return False
    match exercise.means:
        case Means.EXECUTED:
            return change.kind is not ChangeKind.CALL
        case Means.REVERTED:
            return rules.reverting_justifies or change.kind in (ChangeKind.CALL, ChangeKind.DEFAULT, ChangeKind.TEXT)
        case Means.DELETED_TEST:
            return rules.deleted_tests_justify
    return False


def attributed_to(claim: ClaimEvidence, changes: Sequence[Change], policy: Policy) -> set[int]:
    return with_supporters(changes, {e.change for e in claim.exercises if confirms(e, changes[e.change], policy)})


def excused(evidence: Evidence, attestations: Sequence[Attestation], policy: Policy) -> set[int]:
    """Logging, changes with a person's reason, and generated code whose generator or inputs changed too."""
    changed = {hunk.path for hunk in evidence.hunks}
    hunks = {
        hunk.id
        for hunk in evidence.hunks
        if any(attestation.excuses(hunk) for attestation in attestations)
        or any(path == origin or path.startswith(f"{origin}/") for origin in hunk.generated_from for path in changed)
    }
    changes = evidence.changes
    found = {i for i, c in enumerate(changes) if c.hunk in hunks or (c.callee and policy.rules.is_logging(c.callee))}
    return with_supporters(changes, found) if found else found


def unjustified_signals(
    evidence: Evidence, unattributed: Sequence[int], attributed: dict[str, set[int]], lacking: Sequence[str]
) -> Iterator[Signal]:
    """One for each symbol. `lacking` names the claims that have no usable test, whose code this may be."""
    changes = evidence.changes
    for (path, symbol), group in groupby(
        sorted(unattributed, key=lambda i: _place(changes[i])), lambda i: _place(changes[i])
    ):
        members = sorted((changes[index] for index in group), key=_most_telling_first)
        witnesses = [each.witness for each in evidence.leftovers if each.witness and changes[each.change] in members]
        neighbours = [
            identity
            for identity, indexes in attributed.items()
            if any(_place(changes[index]) == (path, symbol) for index in indexes)
        ]
        only = [claim.claim.identity for claim in evidence.claims if len(evidence.claims) == 1 or claim.claim.inferred]
        yield Signal(
            Rank.UNJUSTIFIED_DIFF,
            next(iter([*lacking, *neighbours, *only]), None),
            path,
            members[0].line,
            f"{complaint(members[0])}.",
            "Test this behaviour under a claim that the task adds or cites, remove it, "
            "or give a reason with `gatelab attest`.",
            (*(f"{path}:{change.line}: {complaint(change)}" for change in members[:_LISTED]), *witnesses),
            symbol,
        )


def witness_signal(evidence: Evidence, claim: ClaimEvidence, unattributed: Sequence[int]) -> Signal:
    changes = [evidence.changes[index] for index in unattributed] or evidence.changes
    change = next((each for each in changes if f"`{each.symbol}(" in claim.witness), changes[0])
    message = f"Behaviour changed, and no claim accounts for it: {claim.witness}."
    to_clear = "Restore the old behaviour, or add a test that pins the new one."
    return Signal(
        Rank.UNJUSTIFIED_DIFF,
        claim.claim.identity,
        change.path,
        change.line,
        message,
        to_clear,
        (claim.witness,),
        "witness",
    )


def complaint(change: Change) -> str:
    if change.doubt:
        return f"`{change.text}`: {change.doubt}"
    is_unreached = change.kind is ChangeKind.CALL and not change.run_by_suite
    text = _COMPLAINTS[ChangeKind.STATEMENT if is_unreached else change.kind].format(change.text)
    return f"{text}, under the condition `{change.condition}`" if change.condition not in ("", change.text) else text


def _most_telling_first(change: Change) -> tuple[bool, bool, int]:
    return change.kind is not ChangeKind.ENTRY, change.kind is ChangeKind.DELETION, change.line


def _place(change: Change) -> tuple[str, str]:
    return change.path, change.symbol
