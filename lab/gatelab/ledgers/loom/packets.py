"""Loom's rules for implementation packets."""

import hashlib
import os

from gatelab.ledgers.loom.entries import REQUIREMENTS, TRACEABILITY, texts_of
from gatelab.ledgers.loom.spec import Problems, Spec

PACKETS = "implementation-packets"


def check_packets(spec: Spec) -> Problems:
    for name in spec.names(PACKETS, "*.json"):
        packet, task = spec.json(name), f"tasks/{os.path.basename(name).removesuffix('.json')}.md"
        if not spec.has(task):
            yield from spec.absence(name, task, spec.locate(task))
        elif packet.get("packet_sha256") != _packet_hash(spec, task):
            yield spec.problem(name, "The packet is stale: its task, the ledgers, the spec or the plan has changed")
        for key in ("obligation_ids", "allowed_files"):
            if not texts_of(packet.get(key)):
                yield spec.problem(name, f"`{key}` is empty")


def _packet_hash(spec: Spec, task: str) -> str:
    digest = hashlib.sha256()
    for name in (task, REQUIREMENTS, TRACEABILITY, "spec.md", "plan.md"):
        data = spec.data(name)
        digest.update(f"missing:{name}".encode() if data is None else name.encode() + data)
    return digest.hexdigest()
