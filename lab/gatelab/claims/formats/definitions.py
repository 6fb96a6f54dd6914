"""Requirements that open a bullet, heading or paragraph with an id such as `FR-004`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from msgspec import structs

from gatelab.claims.formats.format import derived_claim
from gatelab.claims.formats.markdown import Block, text_of, within
from gatelab.model.claim import Claim, Status

ID = (
    r"[A-Z][A-Z0-9]{0,11}(?:-[A-Z][A-Z0-9]{0,15}){0,3}-[A-Z]{0,3}\d{1,6}(?:[.-]\d{1,4}){0,3}(?:-?[a-z]|[A-Z])?(?![\w-])"
)
_OPENING = re.compile(rf"(?:\[[ xX]\] )?(\*\*|__|`|\[|)(?:[\w-]{{1,40}}/)?({ID})(\*\*|__|`|\]|)\s?(.?)", re.ASCII)
_LABEL = re.compile(r"^ ?[(\[][^:]{1,300}[)\]] ?:")  # a title or a cross-reference, between the id and the text
_GONE = (
    r"(?:reserved|removed|withdrawn|deleted|dropped|retired|obsolete|deprecated|superseded|replaced|merged|moved"
    r"|deferred|cancell?ed|unused|not used|n/a|out of scope|intentionally (?:left blank|omitted))"
)
_SAYS_GONE = re.compile(
    rf"[\s:*_—\u2013-]*(?:~~.+~~\W*(?:$|{_GONE})|[(\[][*_]*{_GONE}\b(?! (?!for|by|in|to|from|as|until|per)\w)"
    rf"|{_GONE}[*_]*(?:$|[.:;]| ?[(—\u2013]| - | (?:for|by|in|into|to|from)\b(?!.*\b(?:must|shall|should)\b)))",
    re.IGNORECASE | re.DOTALL,
)
REQUIREMENT_SERIES = ("FR", "REQ", "RF")


def defined_id(block: Block) -> str:
    """A paragraph has to set the id in bold; plain text that opens with one is only a mention."""
    found = _OPENING.match(block.source) if block.kind in ("heading", "item", "paragraph") else None
    if not found or found[4] in (",", "/", "、", "~", "〜"):
        return ""
    if found[3] == "]" and found[4] == "(":
        return ""  # a link to where it is defined
    is_bold = found[1] in ("**", "__")
    is_labelled = block.kind == "item" and (found[4] in tuple(":(—\u2013-") or found[3] == "]")
    return found[2] if is_bold or is_labelled or block.kind == "heading" else ""


def defined_claims(spec: str, path: str, blocks: Sequence[Block]) -> Iterator[Claim]:
    """The text of each takes in what is nested under it, as far as the next definition."""
    blocks = [part for block in blocks for part in _split(block)]
    for index, block in enumerate(blocks):
        if claim_id := defined_id(block):
            nested = takewhile(lambda other: not defined_id(other), within(blocks, index))
            written = text_of([block, *nested]).partition(claim_id)[2]
            text = _LABEL.sub("", written).lstrip(" :—\u2013-]")
            yield derived_claim(spec, claim_id, text, path, block.line, status=status_of(written, text))


def status_of(*texts: str) -> Status:
    """A number that is only kept free, or whose requirement is struck out, promises nothing."""
    return Status.RETIRED if any(_SAYS_GONE.match(text[:2000]) for text in texts) else Status.ACTIVE


def joined(claims: Iterable[Claim]) -> list[Claim]:
    """An id that is defined twice is one claim with both texts, as a test that cites it can't say which it means."""
    by_name: dict[str, Claim] = {}
    for claim in claims:
        first = by_name.get(claim.name)
        if first is None or first.status is Status.RETIRED:
            by_name[claim.name] = claim
        elif claim.status is not Status.RETIRED:
            by_name[claim.name] = with_text(first, f"{first.text} {claim.text}")
    return list(by_name.values())


def with_text(claim: Claim, text: str) -> Claim:
    worded = derived_claim(claim.spec, claim.id, text, claim.path, claim.line)
    return structs.replace(claim, text=worded.text, digest=worded.digest)


def in_other_series(claims: Sequence[Claim], ids: Iterable[str]) -> set[str]:
    """A spec says the same as requirements, stories and outcomes. Tests answer for the lists that they cite from."""
    wanted = set(map(series_of, ids))
    return {claim.id for claim in claims if series_of(claim.id) not in wanted}


def series_of(claim_id: str) -> str:
    return re.split(r"[\d-]", claim_id)[0]


def _split(block: Block) -> Iterator[Block]:
    """Definitions on the lines of one paragraph, with no blank line or bullet between them."""
    if block.kind != "paragraph":
        yield block
        return
    line = block.line
    for source in re.split(rf"\n(?=\*\*{ID}(?:\*\*:|:\*\*))", block.source):
        yield replace(block, source=source, line=line)
        line += source.count("\n") + 1
