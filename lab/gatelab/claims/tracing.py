"""Counts how much of each spec is linked to tests."""

from collections.abc import Collection

from gatelab.claims.contract import Contract
from gatelab.claims.links import Links
from gatelab.claims.tree import is_covered
from gatelab.model.claim import Claim
from gatelab.model.tracing import SpecTracing


def tracing_of(
    contract: Contract, links: Links, specs: Collection[str], untraced: Collection[Claim] = ()
) -> tuple[SpecTracing, ...]:
    named = {name for name, group in (*links.by_claim.items(), *links.blankets.items()) if group}
    named |= {name for _, names in links.unsettled for name in names if contract.current[name] in untraced}
    mentioned = {name.partition("/")[0] for name in named}
    found = []
    for spec in sorted(specs):
        claims = [claim for claim in contract.active.values() if claim.spec == spec]
        owed = [claim for claim in untraced if claim.spec == spec]
        empty_files = tuple(path for path, own in contract.empty_files.items() if own == spec)
        if paths := [*(claim.path for claim in owed or claims), *empty_files]:
            traced = sum(is_covered(claim, contract, links.is_cited) for claim in claims)
            identities = tuple(claim.identity for claim in sorted(owed, key=lambda claim: (claim.path, claim.line)))
            not_run = sum(links.is_cited(claim.name) for claim in owed)
            found.append(
                SpecTracing(spec, paths[0], len(claims), traced, identities, spec in mentioned, not_run, empty_files)
            )
    return tuple(found)
