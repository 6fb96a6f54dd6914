"""Whether two versions of a file differ only in comments, white space or types."""

import ast
import json
import re
from collections.abc import Hashable
from functools import lru_cache
from pathlib import PurePosixPath

from gatelab.git.plumbing import as_text
from gatelab.languages.javascript.syntax import MAX_BYTES, parse, shape
from gatelab.model.change import Harmless

_SPACES_MEAN_NOTHING = {".go", ".rs", ".java", ".kt", ".cs", ".c", ".cc", ".cpp", ".h", ".dart", ".sql"}
_SPACES_SEPARATE = {".sh", ".bash", ".rb", ".lua", ".php", ".swift", ".css", ".scss", ".less"}
_DIRECTIVE = re.compile(r"#!|//go:|// ?\+build|#cgo|#include|frozen_string_literal|coding[:=]|/\*[+!]")
_LONGEST_LINE = 1000  # some lexers slow down on long lines


def harmless_class(path: str, before: bytes, after: bytes) -> Harmless | None:
    if (meaning := _meaning(path, after, True)) is None:
        return None
    if meaning == _meaning(path, before, True):
        return Harmless.LAYOUT
    # A decorator may read types at run time.
    is_typed = path.endswith(("ts", ".tsx")) and not re.search(rb"^[ \t]*@\w", after, re.MULTILINE)
    return Harmless.TYPING if is_typed and _meaning(path, before, False) == _meaning(path, after, False) else None


@lru_cache(maxsize=4)
def _meaning(path: str, data: bytes, with_types: bool) -> Hashable:
    """None if it is not known what in this file matters."""
    suffix = PurePosixPath(path).suffix
    if len(data) > MAX_BYTES:
        return None
    if tree := parse(path, data):
        return None if tree.has_error else shape(tree, with_types)[1:-1]
    try:
        if suffix == ".py":
            return ast.dump(ast.parse(data))
        if suffix == ".json":
            return json.dumps(json.loads(data))
    except (SyntaxError, ValueError, RecursionError):
        return None
    is_known = suffix in _SPACES_MEAN_NOTHING | _SPACES_SEPARATE
    return _without_comments(suffix, as_text(data)) if is_known else None


def _without_comments(suffix: str, text: str) -> Hashable:
    from pygments.lexers import get_lexer_for_filename  # type: ignore[import-untyped]
    from pygments.token import Comment, String  # type: ignore[import-untyped]

    if max(map(len, text.split("\n"))) > _LONGEST_LINE:
        return None
    parts = []
    for kind, value in get_lexer_for_filename(f"file{suffix}").get_tokens(text):
        if kind in String or kind in Comment.Preproc or kind in Comment.PreprocFile or _DIRECTIVE.search(value):
            parts.append(value.encode().hex())
        elif kind in Comment:
            parts.append("\n" if value.endswith("\n") else " ")
        else:
            parts.append(f" {value} " if suffix in _SPACES_MEAN_NOTHING and value.isidentifier() else value)
    return tuple(filter(None, (" ".join(line.split()) for line in "".join(parts).split("\n"))))
