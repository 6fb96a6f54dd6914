"""Files to write over a tree."""

from collections.abc import Mapping

Files = Mapping[str, bytes | None]  # new contents by path; None deletes
NO_FILES: Files = {}


class Link(bytes):
    """Among `Files`, the target of a symbolic link."""
