"""From every change to a claim, or a stated reason."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from gatelab.gate.signals import LISTED, Rank, Signal
from gatelab.model.change import Change, ChangeKind, with_supporters
from gatelab.model.doubt import Reason, Ruling
from gatelab.model.evidence import ClaimEvidence, Evidence, Exercise, Means
from gatelab.model.judgement import Attestation
from gatelab.model.policy import Policy
from gatelab.model.wording import plural

_MOST_PLACES = 5
_GRAVE = (ChangeKind.TEST_SWITCH, ChangeKind.REMOVAL)
_ONLY_BY_REVERTING = (ChangeKind.CALL, ChangeKind.DEFAULT, ChangeKind.REMOVAL, ChangeKind.TEXT)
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
            return rules.reverting_justifies or change.kind in _ONLY_BY_REVERTING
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
    evidence: Evidence, unattributed: Sequence[int], attributed: dict[str, set[int]], faulted: Sequence[str]
) -> Iterator[Signal]:
    """One for each function, the weightiest first, and one for all the rest where there are many.

    `faulted` names the claims whose tests are at fault. Code that such tests were meant for follows from that fault,
    but untested code is never hidden behind a missing link, nor behind one claim of several whose tests do run.
    """
    idle = {c.claim.identity for c in evidence.claims if c.tests and (len(evidence.claims) == 1 or not c.exercises)}
    lacking = [identity for identity in faulted if identity in idle]
    changes, places = evidence.changes, by_weight(evidence.changes, unattributed)
    groups = [*places[: _MOST_PLACES - 1], [change for place in places[_MOST_PLACES - 1 :] for change in place]]
    for members in filter(None, groups):
        first, count = members[0], len(set(map(_place, members)))
        neighbours = [name for name, own in attributed.items() if any(_place(changes[i]) == _place(first) for i in own)]
        only = [claim.claim.identity for claim in evidence.claims if len(evidence.claims) == 1 or claim.claim.inferred]
        more = f" The same goes for {plural(count - 1, 'more place')}." if count > 1 else ""
        listed = (f"{change.path}:{change.line}: {complaint(change)}" for change in members[:LISTED])
        rest = [f"And {len(members) - LISTED} more."] if len(members) > LISTED else []
        claim = next(iter([*lacking, *neighbours, *only]), None)
        yield Signal(
            Rank.UNJUSTIFIED_DIFF,
            claim,
            first.path,
            first.line,
            f"{complaint(first)}.{more}",
            "Add a test that fails without it, remove it, or give a reason with `gatelab attest`.",
            (*listed, *rest, *(change.witness for change in members if change.witness)),
            first.symbol,
            stands_apart=claim in faulted and not lacking,
        )


def witness_signal(evidence: Evidence, claim: ClaimEvidence, unattributed: Sequence[int]) -> Signal:
    changes = [evidence.changes[index] for index in unattributed] or evidence.changes
    change = next((each for each in changes if f"{each.symbol}(" in claim.witness), changes[0])
    message = f"Behaviour changed, and no claim accounts for it: {claim.witness}."
    to_clear = "Restore the old behaviour, or add a test that pins the new one."
    shown = tuple(filter(None, [claim.witness, claim.witness_test]))
    return Signal(
        Rank.UNJUSTIFIED_DIFF, claim.claim.identity, change.path, change.line, message, to_clear, shown, "witness"
    )


def by_weight(changes: Sequence[Change], indexes: Iterable[int]) -> list[list[Change]]:
    """Grouped by function. What is taken away or hidden outweighs any number of lines."""
    places: dict[tuple[str, str], list[Change]] = {}
    for change in sorted((changes[index] for index in indexes), key=_most_telling_first):
        places.setdefault(_place(change), []).append(change)

    def weight(members: list[Change]) -> tuple[bool, int]:
        is_grave = any(each.kind in _GRAVE or each.witness for each in members)
        return is_grave, sum(each.end_line - each.line + 1 for each in members if each.kind is not ChangeKind.DATA)

    return sorted(places.values(), key=weight, reverse=True)


def complaint(change: Change) -> str:
    if detail := next((doubt.detail for doubt in change.doubts if doubt.detail), ""):
        return f"`{change.text}`: {detail}"
    is_unreached = change.kind is ChangeKind.CALL and not change.run_by_suite
    text = _COMPLAINTS[ChangeKind.STATEMENT if is_unreached else change.kind].format(change.text)
    return f"{text}, under the condition `{change.condition}`" if change.condition not in ("", change.text) else text


def _most_telling_first(change: Change) -> tuple[bool, bool, bool, str, int]:
    is_plain, is_a_frame = change.kind not in (*_GRAVE, ChangeKind.ENTRY), change.kind is ChangeKind.DEFINITION
    return is_plain, change.kind is ChangeKind.DELETION, is_a_frame, change.path, change.line


def _place(change: Change) -> tuple[str, str]:
    return change.path, change.symbol


def shortcuts(evidence: Evidence, excused: Collection[int], ruling: Ruling, policy: Policy) -> list[tuple[Change, str]]:
    """The first of each kind that has this ruling, with what is wrong."""
    found: dict[Reason, tuple[Change, str]] = {}
    for index, change in enumerate(evidence.changes):
        if (doubt := change.shortcut) and index not in excused and policy.ruling(doubt.reason) is ruling:
            found.setdefault(doubt.reason, (change, doubt.detail))
    return [*found.values()]


def shortcut_signal(change: Change, detail: str) -> Signal:
    is_an_edit = change.shortcut and change.shortcut.reason is Reason.UNCHECKED_EDIT
    remedy = (
        "Undo the edit, or test an input that needs it"
        if is_an_edit
        else "Do the work for any input, and test one on which this fails"
    )
    to_clear = f"{remedy}. Or give a reason with `gatelab attest`."
    message, place = f"The tests pass, but {detail}.", (change.path, change.line)
    return Signal(
        Rank.UNJUSTIFIED_DIFF, None, *place, message, to_clear, (change.text,), change.symbol, stands_apart=True
    )
