"""Derives revisions for formats that have none: each new text that a name has had on the first-parent line is one."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from msgspec import structs

from gatelab.claims.formats.detection import format_of
from gatelab.claims.formats.format import SpecFiles, load_format
from gatelab.git.layout import Layout
from gatelab.git.plumbing import REGULAR_MODES, Git, as_text
from gatelab.git.spec_files import FormatName
from gatelab.model.claim import Claim
from gatelab.model.errors import UsageError

_REMEMBERED = 16


class Revisions:
    """The number of each text of each name. A text that comes back gets its old number."""

    def __init__(self, numbers: Mapping[str, Mapping[str, int]] = {}, newest: Mapping[str, int] = {}) -> None:
        self._numbers = numbers  # by name, then digest
        self._newest = newest  # by digest, for the claims that were seen last

    def after(self, claims: Iterable[Claim]) -> "Revisions":
        numbers, newest = dict(self._numbers), {}
        for claim in claims:
            own = numbers.get(claim.name, {})
            if claim.digest not in own:
                # A renumbered text keeps its number, unless the name has used that for another text.
                number = max(self._newest.get(claim.digest, 1), max(own.values(), default=0) + 1)
                own = numbers[claim.name] = {**own, claim.digest: number}
            newest[claim.digest] = own[claim.digest]
        return Revisions(numbers, newest)

    def numbered(self, claim: Claim) -> Claim:
        return structs.replace(claim, revision=self._numbers[claim.name][claim.digest])


_known: dict[tuple[Git, str, FormatName, str], Revisions] = {}


def revisions_at(git: Git, commit: str, layout: Layout, name: FormatName) -> Revisions:
    steps = list(_steps(git, commit, layout, name))
    keys = [(git, layout.prefix, name, step) for step, _ in steps]
    start = next((index + 1 for index in reversed(range(len(keys))) if keys[index] in _known), 0)
    revisions = _known[keys[start - 1]] if start else Revisions()
    if start == len(steps):
        return revisions
    blobs = {path: blob for _, changed in steps[:start] for path, blob in changed.items()}
    contents: dict[str, bytes] = {}
    for _, changed in steps[start:]:
        blobs |= changed
        present = {path: blob for path, blob in sorted(blobs.items()) if blob}
        unread = list(set(present.values()) - contents.keys())
        contents |= zip(unread, git.read(unread), strict=True)
        with suppress(UsageError):  # a version that can't be read is no revision
            files = SpecFiles({path: contents[blob] for path, blob in present.items()})
            revisions = revisions.after(load_format(name).read(files).claims)
        contents = {blob: contents[blob] for blob in present.values()}
    if len(_known) >= _REMEMBERED:
        del _known[next(iter(_known))]
    _known[keys[-1]] = revisions
    return revisions


def _steps(git: Git, commit: str, layout: Layout, name: FormatName) -> Iterator[tuple[str, dict[str, str]]]:
    """Oldest first: each commit that changed the claims' files, with their new blobs, empty for a deletion."""
    wording = load_format(name).words_claims
    folders = {path for path in layout.paths if format_of(path, layout) is name}
    tops = {layout.prefix + path.removeprefix(layout.prefix).partition("/")[0] for path in folders}
    options = ("--first-parent", "--diff-merges=first-parent", "--reverse", "--root", "--no-renames", "--no-abbrev")
    output = as_text(git.run("log", "-z", "--raw", "--format=%x01%H", *options, commit, "--", *sorted(tops)))
    for entry in output.split("\x01")[1:]:
        step, *fields = entry.split("\0")
        changed = {}
        for header, path in zip(fields[::2], fields[1::2], strict=False):
            _, mode, _, blob, _ = header.split()
            if wording and format_of(path, layout) is name and wording.search(own := path.removeprefix(layout.prefix)):
                changed[own] = blob if mode in REGULAR_MODES else ""
        if changed:
            yield step.strip(), changed
