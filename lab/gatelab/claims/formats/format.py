"""What a reader of a spec format is. Each is `FORMAT` in the module named after its format, loaded on first use.

A reader is a pure function of the files at one commit, and raises `UsageError` with the file and line for one that it
can't read. Every path that it is given or gives is relative to the project's folder. It sees neither history nor
tests: revisions, renames and citations are worked out for it.
"""

import re
import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import Any

from gatelab.claims.acceptance_claim import normalise
from gatelab.git.spec_files import FormatName
from gatelab.model.claim import Claim
from gatelab.model.digest import digest

Edits = dict[str, bytes]  # the new content of each changed file


@dataclass(frozen=True)
class SpecFiles:
    contents: Mapping[str, bytes]  # of the format's files that `Format.reads` matches, sorted by path
    paths: Collection[str] = ()  # every file of the project


@dataclass(frozen=True)
class LedgerLink:
    """A test that something other than a Python citation ties to a claim. With no title or line, it is a whole file."""

    claim: str  # the claim's name, `spec/id`
    path: str  # of the test file, in any language; it need not exist
    title: str = ""  # a JavaScript test's title, or `test_x`, `TestX::test_x` or `TestX.test_x`
    line: int = 0  # one that is in no test stands for the whole file
    kind: str = ""  # of evidence, such as `unit-test`


@dataclass(frozen=True)
class Specs:
    claims: Sequence[Claim]  # no two with one name
    links: Sequence[LedgerLink] = ()
    empty_files: Mapping[str, str] = field(default_factory=dict)  # the spec of each file that should give claims


@dataclass(frozen=True)
class Format:
    read: Callable[[SpecFiles], Specs]
    reads: re.Pattern[str]  # searched for in each path of the format: the files that `read` needs
    # Those of them that hold claims' text. To count revisions, `read` is called with these alone, and no `paths`, for
    # each commit that changed one; so cache what is slow to parse. None if revisions are written.
    words_claims: re.Pattern[str] | None
    # For the faults. Each gives no edits if it can't be done.
    reword: Callable[[SpecFiles, Claim], Edits]  # makes the claim's next revision, and leaves its tests green
    unlink: Callable[[SpecFiles, Claim], Edits] = lambda files, claim: {}  # removes all its ledger links
    # Given one spec's claims and the ids among them that tests cite: the ids that are owed only if cited.
    sets_aside: Callable[[Sequence[Claim], set[str]], set[str]] = lambda claims, cited: set()
    # False where teams write specs without citing them: the policy then decides on an owed claim with no link.
    demands_links: bool = True
    # The part of a commit's message in which an id means that the commit builds that claim.
    citing_part: Callable[[str], str] = lambda message: message


@cache
def load_format(name: str) -> Format:
    found: Format = import_module(f"{__package__}.{FormatName(name).name.lower()}").FORMAT
    return found


def demands_link(claim: Claim) -> bool:
    return not claim.format or load_format(claim.format).demands_links


def derived_claim(spec: str, claim_id: str, text: str, path: str, line: int, **fields: Any) -> Claim:
    """A claim whose revision follows from its text. The digest leaves the id out, so that a renumbering shows.

    `fields` are those of `Claim`: `parents`, `is_scenario`, `is_due`, `aliases`, `status` and so on. A node's text
    should include that of its scenarios, as a test that cites the node stands for them.
    """
    text = normalise(text)
    return Claim(citable(spec), citable(claim_id), 1, text, digest(text), path=path, line=line, **fields)


def citable(name: str) -> str:
    """With a hyphen for each run of characters that a reference can't hold. Apply it to the ids in links too."""
    return re.sub(r"[^\w.~+-]+", "-", unicodedata.normalize("NFC", name)[:200]).strip(".~+-") or "unnamed"
