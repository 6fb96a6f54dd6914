"""Requirements that open a bullet, heading or paragraph with an id such as `FR-004`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from gatelab.claims.formats.format import derived_claim
from gatelab.claims.formats.markdown import Block, text_of, within
from gatelab.model.claim import Claim

ID = (
    r"[A-Z][A-Z0-9]{0,11}(?:-[A-Z][A-Z0-9]{0,15}){0,3}-[A-Z]{0,3}\d{1,6}(?:[.-]\d{1,4}){0,3}(?:-?[a-z]|[A-Z])?(?![\w-])"
)
_OPENING = re.compile(rf"(?:\[[ xX]\] )?(\*\*|__|`|\[|)(?:[\w-]{{1,40}}/)?({ID})(\*\*|__|`|\]|)\s?(.?)", re.ASCII)
_LABEL = re.compile(r"^ ?[(\[][^:]{1,300}[)\]] ?:")  # a title or a cross-reference, between the id and the text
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


def definitions(blocks: Sequence[Block]) -> Iterator[tuple[str, str, Block]]:
    """Each id with its text, which takes in what is nested under it as far as the next definition."""
    blocks = [part for block in blocks for part in _split(block)]
    for index, block in enumerate(blocks):
        if claim_id := defined_id(block):
            nested = takewhile(lambda other: not defined_id(other), within(blocks, index))
            text = text_of([block, *nested]).partition(claim_id)[2]
            yield claim_id, _LABEL.sub("", text).lstrip(" :—\u2013-]"), block


def joined(claims: Iterable[Claim]) -> list[Claim]:
    """An id that is defined twice is one claim with both texts, as a test that cites it can't say which it means."""
    by_name: dict[str, list[Claim]] = {}
    for claim in claims:
        by_name.setdefault(claim.name, []).append(claim)
    return [
        derived_claim(
            spec=first.spec,
            claim_id=first.id,
            text=" ".join(each.text for each in (first, *others)),
            path=first.path,
            line=first.line,
            parents=first.parents,
            is_scenario=first.is_scenario,
            is_due=first.is_due,
            aliases=first.aliases,
        )
        if others
        else first
        for first, *others in by_name.values()
    ]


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
