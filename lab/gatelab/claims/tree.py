"""In a requirement tree, citing a node covers its scenarios, and children cover their parent."""

from collections.abc import Callable

from gatelab.claims.contract import Contract
from gatelab.model.claim import Claim, Owed


def where_evidence_is(reasons: dict[str, Owed], contract: Contract, is_cited: Callable[[str], bool]) -> dict[str, Owed]:
    """Hands each uncited claim's debt to the claims that cover it, so that one cause is one finding."""
    settled: dict[str, Owed] = {}
    waiting, seen = list(reasons.items()), set(reasons)
    for name, why in waiting:
        claim = contract.active[name]
        cited_parents = [parent.name for parent in contract.parents_of(claim) if is_cited(parent.name)]
        children = contract.children.get(name, [])
        if is_cited(name):
            settled[name] = why
        elif claim.is_scenario and cited_parents:
            settled.setdefault(cited_parents[0], why)
        elif not children:
            settled[name] = why
        elif why not in (Owed.REVISED, Owed.TICKED) or not any(child.name in reasons for child in children):
            # A node's text holds its scenarios', so a revised scenario does not call on its siblings.
            owed = [child for child in children if child.is_due or is_cited(child.name)]
            if not owed and why in (Owed.CITED_BY_COMMIT, Owed.WEAKENED):
                settled[name] = why
            waiting += [(child.name, Owed.WHOLE_SPEC) for child in owed if child.name not in seen]
            seen |= {child.name for child in owed}
    return settled


def is_covered(claim: Claim, contract: Contract, is_cited: Callable[[str], bool]) -> bool:
    return all(map(is_cited, where_evidence_is({claim.name: Owed.WHOLE_SPEC}, contract, is_cited) or [claim.name]))


def stand_ins(claim: Claim, contract: Contract) -> list[Claim]:
    """The claims whose tests may have stood for this one."""
    scenarios = [child for child in contract.children.get(claim.name, ()) if child.is_scenario]
    return contract.parents_of(claim) if claim.is_scenario else scenarios


def with_those_covering(claim: Claim, contract: Contract) -> list[Claim]:
    """The evidence may be with a claim's descendants, or with a scenario's node."""
    family = [claim]
    for each in family:
        family += [child for child in contract.children.get(each.name, ()) if child not in family]
    return family + [other for other in stand_ins(claim, contract) if other not in family]
