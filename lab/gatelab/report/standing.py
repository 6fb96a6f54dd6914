"""Where each hunk of a task stands: with a claim, a stated reason, or neither."""

from collections.abc import Iterable

from gatelab.gate.judge import Hearing

UNATTRIBUTED = "unattributed"
NON_BEHAVIORAL = "NON_BEHAVIORAL"


def hunk_standings(case: Hearing) -> dict[str, str]:
    by_hunk: dict[str, list[int]] = {}
    for index, change in enumerate(case.evidence.changes):
        by_hunk.setdefault(change.hunk, []).append(index)
    return {
        hunk.id: f"{NON_BEHAVIORAL}: {hunk.harmless}"
        if hunk.harmless
        else f"infrastructure: {hunk.infrastructure}"
        if hunk.infrastructure
        else standing_of(case, by_hunk.get(hunk.id, ()))
        for hunk in case.evidence.hunks
    }


def standing_of(case: Hearing, changes: Iterable[int]) -> str:
    indexes = set(changes)
    claims = [identity for identity, attributed in case.attributed.items() if indexes & attributed]
    claims += ["a stated reason"] * bool(indexes & case.excused)
    claims += ["the old path, which older tests need"] * bool(indexes & case.old_path)
    if not claims:
        return UNATTRIBUTED
    return ", ".join(claims) + f"; partly {UNATTRIBUTED}" * (not indexes.isdisjoint(case.unattributed))
