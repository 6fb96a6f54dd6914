"""A recorded run as a file."""

from pathlib import Path

import msgspec

from gatelab.model.digest import digest
from gatelab.model.errors import UsageError
from gatelab.model.evidence import Evidence
from gatelab.model.released import decode_evidence
from gatelab.report.documents import as_json

SCHEMA = "gatelab-receipt.v1"
_MAX_BYTES = 200 << 20


class _Header(msgspec.Struct):
    schema: str


class _Receipt(_Header):
    digest: str
    evidence: msgspec.Raw


def receipt_text(evidence: Evidence) -> str:
    return as_json(_Receipt(SCHEMA, evidence.id, msgspec.Raw(msgspec.json.encode(evidence))))


def read_receipt(path: Path) -> Evidence:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise UsageError(f"{path}: over the limit of {_MAX_BYTES >> 20} MiB for a receipt.")
        text = path.read_text(encoding="utf-8-sig")
        if (schema := msgspec.json.decode(text, type=_Header).schema) != SCHEMA:
            raise UsageError(f"{path}: unknown schema {schema!r}; this gatelab reads {SCHEMA}. Record it again.")
        receipt = msgspec.json.decode(text, type=_Receipt)
        evidence = decode_evidence(bytes(receipt.evidence).decode())
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}.") from error
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise UsageError(f"{path}: not a gatelab receipt: {error}.") from error
    if digest(msgspec.json.decode(receipt.evidence)) != receipt.digest:
        raise UsageError(f"{path}: the receipt was edited after it was written. Record it again.")
    return evidence
