"""Finds changes to the contract that were made after it froze."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gatelab.claims.contract import Contract
from gatelab.model.claim import Approval, Claim, ContractChange, Risk, Status

REMOVED = "removed"


@dataclass(frozen=True)
class Timeline:
    base: Contract
    frozen: Contract  # at the last commit before the first source change
    started: Contract  # at that first change: the order within one commit can't be seen
    head: Contract


def contract_changes(timeline: Timeline, approvals: Sequence[Approval]) -> list[tuple[Claim, ContractChange]]:
    approved = {(approval.claim, approval.digest): approval for approval in approvals}
    # A derived revision's number depends on the history that a clone has, so the text alone counts.
    by_name = {(approval.claim.partition("@")[0], approval.digest): approval for approval in approvals}
    changes: dict[str, tuple[Claim, ContractChange]] = {}
    for claim, what, is_removal in _differences(timeline):
        digest = REMOVED if is_removal else claim.digest
        versions = (contract.current.get(claim.name) for contract in (timeline.base, timeline.frozen, timeline.head))
        is_high_risk = any(version and version.risk is Risk.HIGH for version in versions)
        approval = (
            by_name.get((claim.name, digest)) if claim.has_derived_revision else approved.get((claim.identity, digest))
        )
        change = ContractChange(claim.identity, what, digest, claim.path, claim.line, is_high_risk, approval)
        changes.setdefault(claim.name, (claim, change))
    return list(changes.values())


def _differences(timeline: Timeline) -> Iterator[tuple[Claim, str, bool]]:
    base, head = timeline.base, timeline.head
    frozen = {**timeline.started.active, **timeline.frozen.active}
    # What base had is frozen from the start, except that a higher revision may precede the work.
    for name, old in {**frozen, **base.active}.items():
        new = head.current.get(name)
        if new is None or new.revision < old.revision:
            if not head.supersedes(old):
                yield old, "was removed", True
        elif new.revision == old.revision and new.digest != old.digest:
            if not (head.supersedes(old) and new.status is Status.RETIRED):
                yield new, f"keeps revision {old.revision}, yet its {_changed_terms(old, new)} changed", False
        elif name in base.active and _is_looser(old, new):
            yield new, f"is looser than revision {old.revision}: its {_changed_terms(old, new)} changed", False
    for name, new in head.active.items():
        if name not in frozen:
            yield new, "was added after implementation began", False
        elif new.digest != frozen[name].digest:
            yield new, "was revised after implementation began", False


def _is_looser(old: Claim, new: Claim) -> bool:
    return new.status is not Status.ACTIVE or (old.risk is Risk.HIGH and new.risk is not Risk.HIGH)


def _changed_terms(old: Claim, new: Claim) -> str:
    terms = ("text", "risk", "status", "kind", "evidence", "supersedes")
    return " and ".join(term for term in terms if getattr(old, term) != getattr(new, term)) or "interface version"
