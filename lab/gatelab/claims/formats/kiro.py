"""Kiro: `.kiro/specs/<feature>/requirements.md`, whose criteria are known by position, as in `2.1`."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile

from msgspec import structs

from gatelab.claims.formats.definitions import joined
from gatelab.claims.formats.format import Format, SpecFiles, Specs, derived_claim
from gatelab.claims.formats.markdown import (
    CACHED_FILES,
    Block,
    blocks_of,
    plain,
    reword_in_place,
    tasks_beside,
    text_of,
    within,
)
from gatelab.claims.spellings import criteria_in
from gatelab.model.claim import Claim

_NUMBERED = re.compile(r"(?:([^\W\d]{1,20})[ -]?)?(\d{1,4})(?!\d|\.\d)")
_CRITERIA_LABEL = re.compile(r"acceptance criteri", re.IGNORECASE)
_EARS = re.compile(r"\bSHALL\b|^(?i:when|the|if|where|while)\b.{0,2000}\b(?i:shall)\b")
_WITH_FULL_NUMBER = re.compile(r"^(?:\*\*)?(\d{1,4})\.(\d{1,4})\b[.:*]{0,4}\s", re.MULTILINE)


def read(files: SpecFiles) -> Specs:
    claims = []
    for path, data in files.contents.items():
        if path.endswith("/requirements.md"):
            tasks = [
                (set(criteria_in(task.text)), task.is_ticked) for task in tasks_beside(files, path.rpartition("/")[0])
            ]
            for claim in _claims(path, data):
                own = [ticked for named, ticked in tasks if claim.id in named or claim.id.partition(".")[0] in named]
                is_due = all(own or (ticked for _, ticked in tasks))
                claims.append(claim if is_due else structs.replace(claim, is_due=False))
    return Specs(claims)


@lru_cache(CACHED_FILES)
def _claims(path: str, data: bytes) -> list[Claim]:
    spec, blocks, claims = ".".join(path.split("/")[2:-1]), blocks_of(path, data), []
    headings = {index: found for index, block in enumerate(blocks) if (found := _heading_number(block))}
    # A file that says `Requirement 2` has other numbered sections, if any, for other things.
    named = {index: found for index, found in headings.items() if found[1] and found[1].lower() == "requirement"}
    for index, found in (named or headings).items():
        section = list(takewhile(lambda block: not _heading_number(block), within(blocks, index)))
        criteria = list(_criteria(_below_label(section), found[2]))
        has_label = any(block.kind == "heading" or _is_label(block) for block in section)
        if (
            named
            or (has_label and found[1])
            or any(map(_is_label, section))
            or any(_EARS.search(c[1]) for c in criteria)
        ):
            claims += [derived_claim(spec, name, text, path, line) for name, text, line in criteria]
    return joined(claims)


def _heading_number(block: Block) -> re.Match[str] | None:
    return _NUMBERED.match(block.text) if block.kind == "heading" and block.level > 1 else None


def _is_label(block: Block) -> bool:
    return block.kind in ("heading", "paragraph") and bool(_CRITERIA_LABEL.search(block.source))


def _below_label(section: list[Block]) -> list[Block]:
    """Leaves out other numbered lists, such as notes. Without the English label, the whole section is searched."""
    start = next((index for index, block in enumerate(section) if _is_label(block)), None)
    if start is None:
        return section
    return within(section, start) if section[start].kind == "heading" else section[start:]


def _criteria(blocks: list[Block], requirement: str) -> Iterator[tuple[str, str, int]]:
    last = 0
    for index, block in enumerate(blocks):
        if block.kind == "item" and block.level == 1 and block.number is not None:
            last = max(block.number, last + 1)  # Markdown lets every item be numbered 1
            yield f"{int(requirement)}.{last}", text_of([block, *within(blocks, index)]), block.line
        elif block.kind in ("item", "paragraph") and block.level == (block.kind == "item"):
            before, *parts = _WITH_FULL_NUMBER.split(block.source)
            line = block.line + before.count("\n")
            for major, minor, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
                yield f"{major}.{minor}", plain(text), line
                line += text.count("\n")


FORMAT = Format(
    read,
    reads=re.compile(r"^\.kiro/specs/.+/(requirements|tasks)\.md$"),
    words_claims=re.compile(r"^\.kiro/specs/.+/requirements\.md$"),
    reword=reword_in_place,
)
