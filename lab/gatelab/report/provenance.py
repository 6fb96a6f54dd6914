"""The evidence graph as W3C PROV-JSON."""

from collections.abc import Sequence
from urllib.parse import quote

import msgspec
from prov.model import ProvDocument

from gatelab.evidence.graph import EdgeKind, Node, edges_of
from gatelab.model.evidence import Evidence
from gatelab.model.judgement import Attestation


def prov_json(evidence: Evidence, attestations: Sequence[Attestation]) -> str:
    document = ProvDocument()
    document.add_namespace("gatelab", "urn:gatelab:")
    details = _details(evidence)
    edges = edges_of(evidence, attestations)
    run = Node("run", evidence.bindings.result_digest)
    for node in dict.fromkeys([*details, *(end for edge in edges for end in (edge.source, edge.target))]):
        known = {f"gatelab:{key}": str(value) for key, value in details.get(node, {}).items() if value}
        attributes = {"prov:type": node.kind, "prov:label": node.name, **known}
        (document.activity if node == run else document.entity)(_name(node), other_attributes=attributes)
        if node.kind == "result":
            document.generation(_name(node), _name(run))
    for edge in edges:
        attributes = {"prov:type": edge.kind.value, "gatelab:means": str(edge.means)}
        if edge.kind is EdgeKind.RUN_EVALUATES_TEST:
            document.usage(_name(edge.source), _name(edge.target), other_attributes=attributes)
        else:
            document.derivation(_name(edge.source), _name(edge.target), other_attributes=attributes)
    return f"{document.serialize(format='json', indent=2)}\n"


def _name(node: Node) -> str:
    return f"gatelab:{node.kind}-{quote(node.name, safe='')}"


def _details(evidence: Evidence) -> dict[Node, dict[str, object]]:
    bindings = evidence.bindings
    details: dict[Node, dict[str, object]] = {}
    if evidence.run:
        scalars = {key: value for key, value in msgspec.to_builtins(bindings).items() if isinstance(value, str)}
        details[Node("run", bindings.result_digest)] = {**scalars, "subset": str(evidence.run.subset).lower()}
    for hunk in evidence.hunks:
        details[Node("hunk", hunk.id)] = {
            **{name: getattr(hunk, name) for name in ("path", "line", "symbol", "blob", "context", "infrastructure")},
            "nonBehavioural": hunk.harmless,
            "generatedFrom": ", ".join(hunk.generated_from),
        }
    for each in evidence.claims:
        claim = each.claim
        details[Node("claim", claim.identity)] = {
            "text": claim.text,
            "digest": claim.digest,
            "inferred": claim.inferred,
        }
        details |= {Node("test", test.id): {"blob": bindings.test_blobs.get(test.path)} for test in each.tests}
    return details
