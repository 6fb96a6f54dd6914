"""spec-kit: `specs/<number>-<slug>/spec.md`, with requirements by id and scenarios by story and position."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import takewhile

from msgspec import structs

from gatelab.claims.formats.definitions import (
    REQUIREMENT_SERIES,
    defined_claims,
    defined_id,
    in_other_series,
    joined,
    series_of,
    status_of,
)
from gatelab.claims.formats.format import Format, SpecFiles, Specs, citable, derived_claim
from gatelab.claims.formats.markdown import (
    CACHED_FILES,
    Block,
    blocks_of,
    reword_in_place,
    tasks_beside,
    text_of,
    within,
)
from gatelab.claims.spellings import ids_in, key_of
from gatelab.model.claim import Claim, Status

_STORY = re.compile(r"(?:User Story|Story|US)[ -]?(\d{1,4}[a-z]?)\b", re.IGNORECASE)
_RANKED = re.compile(r"\D{1,40}(\d{1,4}[a-z]?)(?![\d.]).*\(.{0,30}P\d")  # a story's heading in any language
_SCENARIO = re.compile(r"(?:Acceptance )?Scenario (\d{1,4})\b", re.IGNORECASE)
_SCENARIOS_LABEL = re.compile(r"acceptance scenarios", re.IGNORECASE)
_GIVEN = re.compile(r"^\W{0,4}given\b", re.IGNORECASE)
_STEPS = re.compile(rf"{_GIVEN.pattern}|^\*\*[^*]{{1,20}}\*\*[^*]+\*\*[^*]{{1,20}}\*\*", re.IGNORECASE)


def read(files: SpecFiles) -> Specs:
    claims, empty_files = [], {}
    for path, data in files.contents.items():
        folder, _, name = path.rpartition("/")
        outer, _, own_name = folder.rpartition("/")
        if name.lower() != "spec.md" or (f"{outer}/spec.md" in files.contents and not own_name[0].isdigit()):
            continue  # such as `checklists/spec.md`, which is about the spec above it
        spec = citable(folder.partition("specs/")[2].replace("/", "."))
        tasks = [(set(map(key_of, ids_in(task.text))), task.is_ticked) for task in tasks_beside(files, folder)]
        for claim in _claims(spec, path, data):
            names = {key_of(name) for name in (claim.id, *claim.parents)}
            own = [is_ticked for named, is_ticked in tasks if not named.isdisjoint(names)]
            # An outcome such as "90% of users finish" is no test's to show, unless a task takes it on.
            is_due = all(own) if own else not claim.id.startswith("SC-") and all(ticked for _, ticked in tasks)
            claims.append(structs.replace(claim, is_due=is_due))
        if not _claims(spec, path, data):
            empty_files[path] = spec
    return Specs(joined(claims), empty_files=empty_files)


@lru_cache(CACHED_FILES)
def _claims(spec: str, path: str, data: bytes) -> list[Claim]:
    blocks = blocks_of(path, data)
    stories = {index: number for index, block in enumerate(blocks) if (number := _story_number(block))}
    others = [block for index, block in enumerate(blocks) if index not in stories]
    claims = list(defined_claims(spec, path, others))
    sections: list[tuple[str, Block | None, list[Block]]] = [
        (number, blocks[index], list(takewhile(lambda block: not _story_number(block), within(blocks, index))))
        for index, number in stories.items()
    ]
    # The older layout has one story with no number.
    for number, heading, section in sections or [("1", None, blocks)]:
        scenarios = list(_scenarios(section, is_whole_file=heading is None))
        story = f"US{number}"
        status = status_of(*re.findall(r"[(\[][^()\[\]]+", heading.text)) if heading else Status.ACTIVE
        if heading or scenarios:
            told = text_of(block for block in section[:1] if heading and block.kind == "paragraph")
            text = " ".join([told, *(text for _, text in scenarios)]).strip() or text_of([heading] if heading else [])
            line = heading.line if heading else scenarios[0][0].line
            claims.append(derived_claim(spec, story, text, path, line, status=status))
        for position, (block, text) in enumerate(scenarios, 1):
            fields = {"parents": (story,), "is_scenario": True, "aliases": (f"AS{position}",), "status": status}
            claims.append(derived_claim(spec, f"{story}-AS{position}", text, path, block.line, **fields))
    return joined(claims)


def _story_number(block: Block) -> str:
    is_candidate = block.kind == "heading" and block.level > 1 and not _SCENARIO.match(block.text)
    found = is_candidate and (_STORY.match(block.text) or (not defined_id(block) and _RANKED.match(block.text[:300])))
    return found[1] if found else ""


def _scenarios(section: list[Block], is_whole_file: bool) -> Iterator[tuple[Block, str]]:
    is_listed, skip_to = False, 0
    for index, block in enumerate(section):
        if index < skip_to:
            continue
        if block.kind == "heading" and _SCENARIO.match(block.text):
            nested = within(section, index)
            skip_to = index + 1 + len(nested)
            yield block, text_of(nested) or block.text
        elif block.kind == "item" and block.level == 1 and not defined_id(block):
            source = " ".join(each.source for each in (block, *within(section, index)))
            # The label may be translated or give way to sub-headings, and then the steps of a numbered item tell.
            steps = _GIVEN if is_whole_file else _STEPS
            if is_listed or (block.number is not None and steps.search(source[:4000])):
                yield block, text_of([block, *within(section, index)])
        elif block.kind == "heading" or (block.level == 0 and block.source.startswith("**")):
            is_listed = bool(_SCENARIOS_LABEL.search(block.source))


def sets_aside(claims: Sequence[Claim], cited: set[str]) -> set[str]:
    requirements = [claim.id for claim in claims if series_of(claim.id) in REQUIREMENT_SERIES]
    return in_other_series(claims, cited or requirements or [claim.id for claim in claims])


FORMAT = Format(
    read,
    reads=re.compile(r"/(spec|tasks)\.md$", re.IGNORECASE),
    words_claims=re.compile(r"/spec\.md$", re.IGNORECASE),
    reword=reword_in_place,
    sets_aside=sets_aside,
    demands_links=False,
)
