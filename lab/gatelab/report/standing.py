"""Where each hunk of a task stands: with a claim, a stated reason, or neither."""

from collections.abc import Iterable

from gatelab.gate.judge import Hearing
from gatelab.model.change import Hunk

UNATTRIBUTED = "unattributed"
NON_BEHAVIORAL = "NON_BEHAVIORAL"


def hunk_standings(hearing: Hearing) -> dict[str, str]:
    by_hunk: dict[str, list[int]] = {}
    for index, change in enumerate(hearing.evidence.changes):
        by_hunk.setdefault(change.hunk, []).append(index)

    def standing(hunk: Hunk) -> str:
        if hunk.harmless:
            return f"{NON_BEHAVIORAL}: {hunk.harmless}"
        if hunk.infrastructure:
            return f"infrastructure: {hunk.infrastructure}"
        return standing_of(hearing, by_hunk.get(hunk.id, ()))

    return {hunk.id: standing(hunk) for hunk in hearing.evidence.hunks}


def standing_of(hearing: Hearing, changes: Iterable[int]) -> str:
    indexes = set(changes)
    claims = [identity for identity, attributed in hearing.attributed.items() if indexes & attributed]
    if indexes & hearing.excused:
        claims.append("a stated reason")
    if indexes & hearing.old_path:
        claims.append("a doubt that the policy accepts")
    if not claims:
        return UNATTRIBUTED
    listed = ", ".join(claims)
    return listed if indexes.isdisjoint(hearing.unattributed) else f"{listed}; partly {UNATTRIBUTED}"
