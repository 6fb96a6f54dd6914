"""Names for a change that outlast a rebase or a squash, which give it another commit and another tree."""

import re
from collections.abc import Iterator
from hashlib import sha256

from gatelab.git.plumbing import Git

_PROSE = re.compile(rb'(\.(md|rst|txt|adoc)|/(CHANGELOG|CHANGES|NEWS|HISTORY|AUTHORS))"?$')


def lines_digest(git: Git, base: str | None, head: str) -> str:
    """Of the lines that each file gains and loses, wherever they stand. It finds a check's merged task."""
    return _digest([header + _edited(body) for header, body in _file_patches(git, base, head)])


def placed_digest(git: Git, base: str | None, head: str) -> str:
    """Of those lines among their neighbours, because the same line elsewhere is other code. A reviewer vouches for it.

    Prose goes without its neighbours: every change adds to the same spot in a changelog.
    """
    patches = _file_patches(git, base, head)
    return _digest([header + (_edited(body) if _PROSE.search(header[0]) else body) for header, body in patches])


def _file_patches(git: Git, base: str | None, head: str) -> Iterator[tuple[list[bytes], list[bytes]]]:
    """Each file's header and lines, without line numbers. Only a binary file keeps its blob ids."""
    patch = git.run("diff-tree", "-p", "--no-renames", "--full-index", base or git.tree_of(None), head)
    for section in (b"\n" + patch.removesuffix(b"\n")).split(b"\ndiff --git ")[1:]:
        header, *hunks = re.split(rb"\n@@ [-+,\d ]+ @@", section)
        kept = [line for line in header.split(b"\n") if not (hunks and line.startswith(b"index "))]
        yield kept, [line for hunk in hunks for line in (b"@@" + hunk).split(b"\n")]


def _edited(lines: list[bytes]) -> list[bytes]:
    """Sorted, because git may cut the same insertion a line earlier or later."""
    return sorted(line for line in lines if line.startswith((b"+", b"-")))


def _digest(files: list[list[bytes]]) -> str:
    return sha256(b"\n\n".join(map(b"\n".join, files))).hexdigest()
