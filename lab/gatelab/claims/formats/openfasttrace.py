"""OpenFastTrace: items in Markdown, each under an id such as `req~pin-lockout~2`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from msgspec import structs

from gatelab.claims.formats.format import Edits, Format, SpecFiles, Specs, derived_claim
from gatelab.claims.formats.markdown import CACHED_FILES, Block, blocks_of, plain
from gatelab.claims.spellings import ITEM_ID
from gatelab.model.claim import Claim, Status

_SPEC = "oft"  # an id is unique in the whole project
_DEFINITION = re.compile(rf"`?{ITEM_ID}`?(?:\s?<a .*)?")
_KEYWORD = re.compile(r"(needs|covers|depends|status|tags|rationale|comment|description) ?: ?(.*)", re.IGNORECASE)
_SWITCH = re.compile(r"<!--\s{0,9}oft:(on|off)\b")


@dataclass
class _Item:
    id: str
    revision: int
    line: int
    title: str
    sections: dict[str, list[str]] = field(default_factory=dict)

    def words(self, keyword: str) -> str:
        return " ".join(self.sections.get(keyword, ()))


def read(files: SpecFiles) -> Specs:
    claims = [claim for path, data in files.contents.items() for claim in _claims(path, data)]
    return Specs(list({claim.id: claim for claim in sorted(claims, key=lambda claim: claim.revision)}.values()))


@lru_cache(CACHED_FILES)
def _claims(path: str, data: bytes) -> list[Claim]:
    claims = []
    for item in _items(blocks_of(path, data)):
        status = item.words("status").lower()
        needs_a_test = any(kind.endswith("test") for kind in re.findall(r"\w+", item.words("needs").lower()))
        claim = derived_claim(
            spec=_SPEC,
            claim_id=item.id,
            text=item.words("description") or item.title,
            path=path,
            line=item.line,
            parents=tuple(dict.fromkeys(found[1] for found in re.finditer(ITEM_ID, item.words("covers")))),
            is_due=needs_a_test and status not in ("draft", "proposed"),
            status=Status.RETIRED if status == "rejected" else Status.ACTIVE,
        )
        claims.append(structs.replace(claim, revision=item.revision))
    return claims


def _items(blocks: list[Block]) -> list[_Item]:
    items: list[_Item] = []
    title, section = "", ""  # no section: outside any item
    for block, number, line in _lines_in_force(blocks):
        text = plain(line)
        if block.kind == "heading":
            title, section = text, ""
        elif block.kind == "paragraph" and block.level == 0 and (found := _DEFINITION.fullmatch(line.strip())):
            items.append(_Item(found[1], int(found[2]), number, title))
            section = "description"
        elif section and block.kind != "comment":
            if block.kind != "code" and (keyword := _KEYWORD.match(text)):
                section, text = keyword[1].lower(), keyword[2]
            elif section not in ("rationale", "comment") and block.level == 0:
                section = "description"  # the other keywords take one line, or a list
            if text:
                items[-1].sections.setdefault(section, []).append(text)
    return items


def _lines_in_force(blocks: list[Block]) -> Iterator[tuple[Block, int, str]]:
    is_on = True
    for block in blocks:
        for number, line in enumerate(block.source.split("\n"), block.line):
            if block.kind != "code" and (switch := _SWITCH.match(line.lstrip())):
                is_on = switch[1] == "on"
            elif is_on:
                yield block, number, line


def reword(files: SpecFiles, claim: Claim) -> Edits:
    lines = files.contents[claim.path].splitlines(keepends=True)
    old, new = (f"{claim.id}~{revision}".encode() for revision in (claim.revision, claim.revision + 1))
    lines[claim.line - 1] = lines[claim.line - 1].replace(old, new)
    return {claim.path: b"".join(lines)}


FORMAT = Format(read, reads=re.compile(r"\.(md|markdown)$"), words_claims=None, reword=reword)
