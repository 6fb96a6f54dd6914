"""The reader for `acceptance-claim.v1`."""

import re
import unicodedata
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from gatelab.inputs.documents import convert, fold
from gatelab.model.claim import Claim, ClaimKind, Risk, Status
from gatelab.model.digest import digest
from gatelab.model.errors import UsageError

SCHEMA = "acceptance-claim.v1"
Identifier = Annotated[str, Meta(pattern=r"^\w([\w.~-]*\w)?$", max_length=200)]
Sentence = Annotated[str, Meta(pattern=r"\S")]
Reference = Annotated[str, Meta(pattern=r"^([\w.~-]+/)?[\w.~-]+(@[0-9]+)?$")]
_WIDE = r"[\u2e80-\u9fff\uff00-\uffef]"


class AcceptanceClaim(Struct, frozen=True, rename="camel", forbid_unknown_fields=True, kw_only=True):
    """One promise that a change makes, in a form that a test can be evidence for."""

    schema: Literal["acceptance-claim.v1"]
    spec_id: Identifier
    spec_version: int | str
    claim_id: Identifier
    claim_revision: Annotated[int, Meta(ge=1)]
    given: Sentence
    when: Sentence
    then: Sentence
    evidence: Annotated[tuple[Sentence, ...], Meta(min_length=1, description="The kinds of evidence allowed.")]
    risk: Risk = Risk.NORMAL
    interface_version: int | str | None = None
    supersedes: tuple[Reference, ...] = ()
    status: Status = Status.ACTIVE
    kind: ClaimKind = ClaimKind.BEHAVIOUR


def json_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(AcceptanceClaim)}


def read_claims(path: str, data: bytes) -> list[Claim]:
    from gatelab.inputs.yaml_documents import yaml_documents

    claims = []
    for document in (item for whole in yaml_documents(path, data) for item in whole.items()):
        if not isinstance(document.value, dict):
            raise UsageError(f"{path}:{document.line_of()}: a claim is a set of `key: value` lines.")
        key, schema = next(((k, v) for k, v in document.value.items() if fold(k) == "schema"), ("schema", None))
        if fold(schema) != fold(SCHEMA):
            problem = f"unknown schema {schema!r}" if schema else "the claim has no `schema`"
            raise UsageError(f"{path}:{document.line_of([key])}: {problem}; this gatelab reads {SCHEMA}.")
        written = convert(path, document.value, AcceptanceClaim, document.line_of)
        claims.append(_claim(written, path, document.line_of()))
    if not claims:
        raise UsageError(f"{path}:1: this claims file holds no claim.")
    return claims


def normalise(text: str) -> str:
    """Wrapping, spacing, the style of quotes and a final full stop are layout. Letter case is not."""
    text = " ".join(unicodedata.normalize("NFC", text).split())
    text = re.sub(rf"(?<={_WIDE}) | (?={_WIDE})", "", text)
    return text.translate({0x2018: "'", 0x2019: "'", 0x201C: '"', 0x201D: '"'}).rstrip(".\u3002 ")


def evidence_kind(text: str) -> str:
    return re.sub(r"[\s_]+", "-", text.strip().lower())


def _claim(written: AcceptanceClaim, path: str, line: int) -> Claim:
    given, when, then = map(normalise, (written.given, written.when, written.then))
    kinds = tuple(sorted({evidence_kind(kind) for entry in written.evidence for kind in entry.split(",")}))
    supersedes = tuple(sorted({old if "/" in old else f"{written.spec_id}/{old}" for old in written.supersedes}))
    identity = written.spec_id, written.claim_id, written.claim_revision
    terms = kinds, written.risk, written.status, written.kind, str(written.interface_version or ""), supersedes
    return Claim(
        *identity,
        text=f"Given {given}, when {when}, then {then}",
        digest=digest(identity, given, when, then, terms),
        evidence=kinds,
        kind=written.kind,
        risk=written.risk,
        status=written.status,
        supersedes=supersedes,
        path=path,
        line=line,
    )
