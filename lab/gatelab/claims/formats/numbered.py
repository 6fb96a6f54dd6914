"""A project's own Markdown specs, whose numbered requirements its tests cite with `req`, `requirement` or `spec`."""

import re
from functools import lru_cache
from pathlib import PurePosixPath

from msgspec import structs

from gatelab.claims.formats.definitions import (
    ID,
    REQUIREMENT_SERIES,
    defined_claims,
    defined_id,
    in_other_series,
    joined,
    series_of,
    with_text,
)
from gatelab.claims.formats.format import Format, SpecFiles, Specs, citable
from gatelab.claims.formats.markdown import CACHED_FILES, blocks_of, plain, reword_in_place
from gatelab.model.claim import Claim

_OWN_ID = re.compile(rf"(?:Spec )?ID ?: ?({ID})")
_NOT_BEGUN = re.compile(r"Status ?: ?(provisional|proposal|proposed|planned|future|deferred)", re.IGNORECASE)
_LATER_FOLDERS = {"future", "drafts", "proposed", "proposals", "archive"}


def read(files: SpecFiles) -> Specs:
    claims = [claim for path, data in files.contents.items() for claim in _claims(path, data)]
    # A list of other documents, as in `- **GOAL-2**: its title`, defines nothing.
    documents = {claim.spec for claim in claims if series_of(claim.spec) not in REQUIREMENT_SERIES}
    claims = [claim for claim in claims if claim.id == claim.spec or claim.id not in documents]
    # A proposal that has borrowed the id of a spec in force goes by its file's name.
    in_force = {claim.spec for claim in claims if claim.is_due}
    return Specs(
        joined(
            c if c.is_due or c.spec not in in_force else structs.replace(c, spec=citable(PurePosixPath(c.path).stem))
            for c in claims
        )
    )


@lru_cache(CACHED_FILES)
def _claims(path: str, data: bytes) -> list[Claim]:
    blocks, file = blocks_of(path, data), PurePosixPath(path)
    header = [plain(line) for block in blocks[:6] if block.kind != "code" for line in block.source.split("\n")]
    title_id = defined_id(blocks[0]) if blocks and blocks[0].kind == "heading" else ""
    fallback = file.parent.name if file.stem.lower() in ("spec", "readme", "requirements", "index") else file.stem
    spec = next((found[1] for line in header if (found := _OWN_ID.match(line))), title_id or fallback)
    is_due = not any(map(_NOT_BEGUN.match, header)) and _LATER_FOLDERS.isdisjoint(file.parts)
    # Where the document is itself the requirement, its acceptance criteria are its scenarios.
    defined = [claim for claim in defined_claims(spec, path, blocks) if not claim.id.startswith("SPEC-")]
    criteria = [claim for claim in defined if title_id and claim.id.startswith("AC-")]
    claims = []
    for claim in defined:
        if claim in criteria:
            claim = structs.replace(claim, parents=(title_id,), is_scenario=True)
        elif claim.id == title_id and criteria:
            title = blocks[0].text.partition(title_id)[2].lstrip(" :")
            claim = with_text(claim, " ".join([title, *(each.text for each in criteria)]))
        claims.append(structs.replace(claim, is_due=is_due))
    return claims


_MARKDOWN = re.compile(r"\.md$")
FORMAT = Format(
    read,
    reads=_MARKDOWN,
    words_claims=_MARKDOWN,
    reword=reword_in_place,
    sets_aside=lambda claims, cited: in_other_series(claims, cited or REQUIREMENT_SERIES),
    demands_links=False,
)
