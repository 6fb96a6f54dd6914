"""OpenSpec: the current specs, with the deltas of every open change applied."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import takewhile

from msgspec import structs

from gatelab.claims.formats.definitions import ID, joined, with_text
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
from gatelab.model.claim import Claim

_SPEC = re.compile(r"openspec/(?:changes/(?P<change>[^/]+)/(?:specs/)?|specs/)(?:(?P<capability>.+)/)?spec\.md")
_OPERATION = re.compile(r"(ADDED|MODIFIED|REMOVED|RENAMED)\b", re.IGNORECASE)
_REQUIREMENT = re.compile(rf"(?i:Requirement) ?: ?(.+)|({ID}.*)")
_LABEL = re.compile(r"^[^\s:]{1,20}(?: \d{1,3})? ?: ?")  # `Scenario:` in any language
_RENAME = re.compile(r"(FROM|TO) ?: ?(?:#+ ?)?(?:Requirement ?: ?)?(.+)", re.IGNORECASE)
_LISTED = re.compile(r"#* ?Requirement ?: ?(.+)", re.IGNORECASE)
_SKIPS_SPECS = re.compile(rb"^skip_specs: *true\b", re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True)
class _Delta:
    """Each requirement is known by its id, and is a list of claims: itself, then its scenarios."""

    renamed: list[tuple[str, str]] = field(default_factory=list)  # old title, new title
    removed: list[str] = field(default_factory=list)
    stated: dict[str, list[Claim]] = field(default_factory=dict)


def read(files: SpecFiles) -> Specs:
    in_force: dict[tuple[str, str], list[Claim]] = {}
    current: dict[tuple[str, str], list[Claim]] = {}  # as it stood before the first open change that states it
    empty_files = {}
    matches = [found for path in files.contents if (found := _SPEC.fullmatch(path))]
    for found in sorted(matches, key=lambda found: found["change"] or ""):
        folder = f"openspec/changes/{found['change']}"
        if _SKIPS_SPECS.search(files.contents.get(f"{folder}/.openspec.yaml", b"")):
            continue
        spec = citable((found["capability"] or found["change"] or "spec").replace("/", "."))
        delta = _delta(found[0], files.contents[found[0]], spec)
        if delta == _Delta():
            empty_files[found[0]] = spec
        formerly = {}
        for old, new in delta.renamed:
            if claims := in_force.pop((spec, _id_of(old)), None):
                in_force[spec, _id_of(new)] = [_renamed(claim, _id_of(old), new) for claim in claims]
                formerly[_id_of(new)] = tuple(claim.name for claim in claims)
        for name in delta.removed:
            in_force.pop((spec, name), None)
        is_done = all(task.is_ticked for task in tasks_beside(files, folder))
        for name, claims in delta.stated.items():
            key = spec, name
            # What a change only restates is as much due as it was.
            due = {claim.digest for claim in in_force.get(key, ()) if claim.is_due}
            claims = [structs.replace(claim, is_due=is_done or claim.digest in due) for claim in claims]
            if key in current and key in in_force:
                claims = _merged(current[key], in_force[key], claims, citable(found["change"]))
            elif found["change"]:
                current[key] = in_force.get(key, [])
            if name in formerly:
                gone = tuple(old for old in formerly[name] if (spec, old.split("/")[1].split(".")[0]) not in in_force)
                claims[0] = structs.replace(claims[0], supersedes=gone)
            in_force[key] = claims
    claims = list({claim.name: claim for claims in in_force.values() for claim in claims}.values())
    return Specs(claims, empty_files=empty_files)


def _merged(current: list[Claim], first: list[Claim], second: list[Claim], change: str) -> list[Claim]:
    """Two open changes each restate one requirement whole. What either adds, rewords or drops takes effect.

    Where they word one part differently, the second wording is a scenario that is named after its change.
    """
    before, merged, wanted = _parts(current), _parts(first), _parts(second)
    for name in before.keys() - wanted.keys():
        if name in merged and merged[name].digest == before[name].digest:
            del merged[name]
    for name, part in wanted.items():
        old, other = (parts[name].digest if name in parts else None for parts in (before, merged))
        if part.digest == old:
            continue
        if other == old:
            merged[name] = part
        elif other == part.digest:
            merged[name] = structs.replace(merged[name], is_due=merged[name].is_due or part.is_due)
        else:
            own = name if other is None else f"{name}.{change}"
            merged[own] = structs.replace(part, id=own, parents=(first[0].id,), is_scenario=True)
    requirement, *scenarios = merged.values()
    return [with_text(requirement, " ".join(part.text for part in merged.values())), *scenarios]


def _parts(claims: list[Claim]) -> dict[str, Claim]:
    """By id, with the scenarios' text taken out of the requirement's."""
    parts = {claim.id: claim for claim in claims}
    if len(claims) > 1:
        parts[claims[0].id] = with_text(claims[0], claims[0].text.partition(claims[1].text)[0])
    return parts


@lru_cache(CACHED_FILES)
def _delta(path: str, data: bytes, spec: str) -> _Delta:
    blocks, delta, operation, old_title = blocks_of(path, data), _Delta(), "", ""
    for index, block in enumerate(blocks):
        title = _title(block)
        if block.kind == "heading" and block.level <= 2 and not title:
            operation = found[1].upper() if (found := _OPERATION.match(block.text)) else ""
        elif operation == "RENAMED" and block.kind in ("item", "paragraph"):
            for side in filter(None, (_RENAME.match(plain(line)) for line in block.source.split("\n"))):
                if side[1].upper() == "TO":
                    delta.renamed.append((old_title, side[2]))
                old_title = side[2]
        elif operation == "REMOVED":
            if listed := title or (block.kind == "item" and (found := _LISTED.match(block.text)) and found[1]):
                delta.removed.append(_id_of(listed))
        elif title:
            section = list(takewhile(lambda other: not _title(other), within(blocks, index)))
            earlier = delta.stated.get(_id_of(title), [])
            delta.stated[_id_of(title)] = joined([*earlier, *_requirement(spec, path, title, block, section)])
    return delta


def _title(block: Block) -> str:
    found = _REQUIREMENT.match(block.text) if block.kind == "heading" and 1 < block.level <= 4 else None
    return (found[1] or (found[2] if block.level == 3 else "")) if found else ""


def _requirement(spec: str, path: str, title: str, heading: Block, section: list[Block]) -> list[Claim]:
    """Headings are left out of the text, so that a new name is no change."""
    name, seen = _id_of(title), Counter[str]()
    text = text_of(block for block in section if block.kind != "heading") or title
    claims = [derived_claim(spec, name, text, path, heading.line, aliases=(title,))]
    for index, block in enumerate(section):
        is_scenario = block.kind == "heading" and block.level == heading.level + 1
        if is_scenario and (steps := text_of(within(section, index))):
            own_title = _LABEL.sub("", block.text) or block.text
            seen[own := _id_of(own_title)] += 1
            scenario_id = f"{name}.{own}" if seen[own] == 1 else f"{name}.{own}-{seen[own]}"
            fields = {"parents": (name,), "is_scenario": True, "aliases": (own_title,)}
            claims.append(derived_claim(spec, scenario_id, steps, path, block.line, **fields))
    return claims


def _id_of(title: str) -> str:
    return found[0] if (found := re.match(ID, title)) else citable(title.lower().replace(".", " ")[:90])


def _renamed(claim: Claim, old_id: str, title: str) -> Claim:
    new_id = _id_of(title)
    if claim.is_scenario:
        return structs.replace(claim, id=new_id + claim.id.removeprefix(old_id), parents=(new_id,))
    return structs.replace(claim, id=new_id, aliases=(title, *claim.aliases))


_LIVE = r"^openspec/(specs|changes(?!/archive/))/(.+/)?"
FORMAT = Format(
    read,
    reads=re.compile(rf"{_LIVE}(spec\.md|tasks\.md|\.openspec\.yaml)$"),
    words_claims=re.compile(rf"{_LIVE}(spec\.md|\.openspec\.yaml)$"),
    reword=reword_in_place,
    demands_links=False,
)
