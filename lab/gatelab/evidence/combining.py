"""Joins variants that alter different places, so that one run can try them all."""

from collections.abc import Iterable
from typing import NamedTuple

from gatelab.git.files import Files


class _Span(NamedTuple):
    path: str
    start: int
    end: int
    content: bytes

    def meets(self, other: "_Span") -> bool:
        return self.path == other.path and self.start <= other.end and other.start <= self.end


def combined(originals: Files, variants: Iterable[Files]) -> Files:
    """Of two that overlap, the larger is taken. One that adds, empties or deletes a file is left out."""
    fitting = (each for each in variants if all(new and originals.get(path) for path, new in each.items()))
    edits = [[_span(path, originals[path] or b"", new or b"") for path, new in each.items()] for each in fitting]
    taken: list[_Span] = []
    for spans in sorted(edits, key=lambda spans: sum(span.start - span.end for span in spans)):
        if not any(one.meets(other) for one in taken for other in spans):
            taken += spans
    files = {span.path: originals[span.path] or b"" for span in taken}
    for path, start, end, content in sorted(taken, reverse=True):
        files[path] = files[path][:start] + content + files[path][end:]
    return files


def _span(path: str, old: bytes, new: bytes) -> _Span:
    start = _shared_length(old, new)
    kept = _shared_length(old[start:][::-1], new[start:][::-1])
    return _Span(path, start, len(old) - kept, new[start : len(new) - kept])


def _shared_length(one: bytes, other: bytes) -> int:
    return next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
