"""Kiro: `requirements.md` or `bugfix.md` in `.kiro/specs/<feature>/`. Criteria go by position, as in `2.1`."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile

from msgspec import structs

from gatelab.claims.formats.definitions import joined, status_of
from gatelab.claims.formats.format import Format, SpecFiles, Specs, citable, derived_claim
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
from gatelab.claims.spellings import criteria_in, with_enclosing_numbers
from gatelab.model.claim import Claim, ClaimKind, Status

_NUMBERED = re.compile(r"(?:([^\W\d]{1,20})[ -]?)?(\d{1,4}(?:\.\d{1,4})?)(?!\d|\.\d)")
_STATES_CLAIMS = re.compile(r"^\.kiro/specs/.+/(requirements|bugfix)\.md$", re.IGNORECASE)
_CRITERIA_LABEL = re.compile(r"acceptance criteri", re.IGNORECASE)
_EARS = re.compile(r"\bSHALL\b|^(?i:when|the|if|where|while)\b.{0,2000}\b(?i:shall)\b")
_WITH_FULL_NUMBER = re.compile(r"^(?:\*\*)?(\d{1,4}(?:\.\d{1,4}){1,2})\b[.:*]{0,4}\s", re.MULTILINE)
_Criterion = tuple[str, str, int]  # its number, text and line


def read(files: SpecFiles) -> Specs:
    claims, empty_files = [], dict[str, str]()
    for folder in dict.fromkeys(path.rpartition("/")[0] for path in files.contents):
        spec = citable(".".join(folder.split("/")[2:]))
        paths = [path for path in files.contents if path.rpartition("/")[0] == folder]
        stated = {path: _claims(spec, path, files.contents[path]) for path in paths if _STATES_CLAIMS.search(path)}
        empty_files |= {path: spec for path in stated or paths if not stated.get(path)}
        tasks = [(set(criteria_in(task.text)), task.is_ticked) for task in tasks_beside(files, folder)]
        for claim in joined(claim for group in stated.values() for claim in group):
            own = [ticked for named, ticked in tasks if not named.isdisjoint(with_enclosing_numbers(claim.id))]
            claims.append(structs.replace(claim, is_due=all(own or (ticked for _, ticked in tasks))))
    return Specs(joined(claims), empty_files=empty_files)


@lru_cache(CACHED_FILES)
def _claims(spec: str, path: str, data: bytes) -> list[Claim]:
    blocks = blocks_of(path, data)
    is_bugfix = path.lower().endswith("/bugfix.md")
    criteria = list(_in_requirements(blocks)) or [each for block in blocks for each in _with_full_numbers(block)]
    claims = []
    for name, text, line in criteria:
        # A bug's spec lists the defect, then what should happen, then what must stay as it is.
        is_defect = is_bugfix and name.startswith("1.") and "SHALL" not in text
        is_kept = is_bugfix and (name.startswith("3.") or "SHALL CONTINUE" in text.upper())
        status = Status.RETIRED if is_defect else status_of(text)
        kind = ClaimKind.PRESERVE if is_kept else ClaimKind.BEHAVIOUR
        claims.append(derived_claim(spec, name, text, path, line, status=status, kind=kind))
    return claims


def _in_requirements(blocks: list[Block]) -> Iterator[_Criterion]:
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
            yield from criteria
        if named and not criteria and "." in found[2] and (text := text_of(section)):
            yield found[2], text, blocks[index].line  # the requirement is its own criterion


def _heading_number(block: Block) -> re.Match[str] | None:
    found = _NUMBERED.match(block.text) if block.kind == "heading" and block.level > 1 else None
    return found if found and (found[1] or "." not in found[2]) else None  # `1.2 Background` is a mere section


def _is_label(block: Block) -> bool:
    return block.kind in ("heading", "paragraph") and bool(_CRITERIA_LABEL.search(block.source))


def _below_label(section: list[Block]) -> list[Block]:
    """Leaves out other numbered lists, such as notes. Without the English label, the whole section is searched."""
    start = next((index for index, block in enumerate(section) if _is_label(block)), None)
    if start is None:
        return section
    return within(section, start) if section[start].kind == "heading" else section[start:]


def _criteria(blocks: list[Block], requirement: str) -> Iterator[_Criterion]:
    last, requirement = 0, ".".join(str(int(part)) for part in requirement.split("."))
    for index, block in enumerate(blocks):
        if block.kind == "item" and block.level == 1 and block.number is not None:
            last = max(block.number, last + 1)  # Markdown lets every item be numbered 1
            yield f"{requirement}.{last}", text_of([block, *within(blocks, index)]), block.line
        else:
            yield from _with_full_numbers(block)


def _with_full_numbers(block: Block) -> Iterator[_Criterion]:
    if (block.kind, block.level) in (("item", 1), ("paragraph", 0)):
        before, *parts = _WITH_FULL_NUMBER.split(block.source)
        line = block.line + before.count("\n")
        for number, text in zip(parts[::2], parts[1::2], strict=True):
            yield number, plain(text), line
            line += text.count("\n")


FORMAT = Format(
    read,
    reads=re.compile(r"^\.kiro/specs/.+/(requirements|bugfix|tasks)\.md$", re.IGNORECASE),
    words_claims=_STATES_CLAIMS,
    reword=reword_in_place,
    demands_links=False,
)
