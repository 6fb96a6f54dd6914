"""Signals about the task as a whole: presented results, the rest of the suite, and the contract."""

from collections.abc import Iterator
from itertools import groupby

from gatelab.gate.signals import LISTED, Rank, Signal
from gatelab.model.claim import Claim
from gatelab.model.evidence import Evidence
from gatelab.model.wording import plural

_RUN_AGAIN = "Record a new result on this tree with `gatelab check --write-receipt`."


def receipt_signals(evidence: Evidence, places: dict[str | None, tuple[str, int]]) -> Iterator[Signal]:
    if evidence.presented is None or not (reasons := evidence.presented.differences(evidence.bindings)):
        return
    presented = dict(identity.rsplit("@", 1) for identity in evidence.presented.claims)
    claims: list[Claim | None] = [each.claim for each in evidence.claims]
    for claim in claims or [None]:
        identity = claim.identity if claim else None
        if claim and presented.get(claim.name, str(claim.revision)) != str(claim.revision):
            message = f"The receipt is for revision {presented[claim.name]} of {claim.identity}."
            yield Signal(Rank.REVISION_MISMATCH, identity, *places[identity], message, _RUN_AGAIN)
        message = f"The receipt is stale: {reasons[0]}."
        yield Signal(Rank.STALE_RESULT, identity, *places[identity], message, _RUN_AGAIN, tuple(reasons[:LISTED]))


def failing_signals(evidence: Evidence) -> Iterator[Signal]:
    failing = evidence.run.newly_failing if evidence.run else ()
    fallback = next((c.claim.identity for c in evidence.claims if c.claim.inferred or len(evidence.claims) == 1), "")
    for claim, group in groupby(sorted(failing, key=lambda t: t.claim or fallback), lambda t: t.claim or fallback):
        tests = list(group)
        others = f" So {'does' if len(tests) == 2 else 'do'} {plural(len(tests) - 1, 'other')}." if tests[1:] else ""
        yield Signal(
            Rank.FAILING_TEST,
            claim or None,
            tests[0].path,
            tests[0].line,
            f"{tests[0].id} fails: {tests[0].detail.rstrip('.')}.{others}",
            "Fix the code, or change the test along with the claim that it stands for.",
            tuple(f"{test.id}: {test.detail}" for test in tests[:LISTED]),
        )


def unresolved_signals(evidence: Evidence) -> Iterator[Signal]:
    """If a test fails, that is the finding, and this says why."""
    claim = next((each.claim.identity for each in evidence.claims if each.claim.inferred), None)
    for first in evidence.unresolved[:1]:
        yield Signal(
            Rank.UNJUSTIFIED_DIFF,
            claim,
            first.path,
            first.line,
            first.message,
            f"Define or import `{first.name}`, or stop using it.",
            tuple(f"{each.path}:{each.line}: {each.message}" for each in evidence.unresolved[:LISTED]),
            "unresolved names",
            stands_apart=not (evidence.run and evidence.run.newly_failing),
        )


def contract_signals(evidence: Evidence) -> Iterator[Signal]:
    for change in evidence.contract_changes:
        if change.approval is None:
            yield Signal(
                Rank.UNAPPROVED_CONTRACT_CHANGE,
                change.claim,
                change.path,
                change.line,
                f"{change.claim} {change.what}, with no approval.",
                f"Run `gatelab approve {change.claim}` and merge the approval first, or undo the change.",
                (f"digest: {change.digest}",),
                stands_apart=True,
            )
