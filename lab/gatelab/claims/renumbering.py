"""Tells a claim that has a new number or name from one that has changed: its text is the same."""

from collections import defaultdict

from msgspec import structs

from gatelab.claims.contract import Contract
from gatelab.model.claim import Claim


def successors(old: Contract, new: Contract) -> dict[str, Claim | None]:
    """What became of each claim of a spec format, by its old name. None if it was removed."""
    before = {name: claim for name, claim in old.current.items() if claim.format}
    after = {name: claim for name, claim in new.current.items() if claim.format}
    found = {n: after.pop(n) for n, claim in before.items() if n in after and after[n].digest == claim.digest}
    by_text: dict[str, list[Claim]] = defaultdict(list)
    for claim in after.values():
        by_text[claim.digest].append(claim)
    for is_in_same_spec in (True, False):
        for name, claim in before.items():
            twins = (each for each in by_text.get(claim.digest, ()) if each.name in after)
            twin = next((each for each in twins if (each.spec == claim.spec) is is_in_same_spec), None)
            if twin and name not in found:
                found[name] = after.pop(twin.name)
    return {name: found.get(name) or after.get(name) for name in before}


def in_terms_of(new: Contract, old: Contract, became: dict[str, Claim | None]) -> Contract:
    """The old contract under the new one's names. A derived revision is the new one's, or the one before."""
    if not became:
        return old
    claims = [claim for claim in old.by_identity.values() if not claim.format]
    for name, successor in became.items():
        claim = old.current[name]
        if successor is None:
            claims.append(structs.replace(claim, id=f"{claim.id} as it was") if name in new.current else claim)
        else:
            derived = successor.revision - (successor.digest != claim.digest)
            revision = derived if claim.has_derived_revision else claim.revision
            claims.append(structs.replace(claim, spec=successor.spec, id=successor.id, revision=revision))
    return Contract(claims)
