"""Describes an edit to the worker as a new text for one whole function."""

import ast
from pathlib import Path

from gatelab.languages.python.source import Edit, Function, first_line

Swap = dict[str, object]


def swap_request(edit: Edit, function: Function, tree: Path) -> Swap:
    source = edit.source
    return {
        "path": str(tree / source.path),
        "name": function.name,
        "line": first_line(function),
        "classes": [node.name for node in source.ancestors(function) if isinstance(node, ast.ClassDef)][::-1],
        "text": edit.within(*source.line_span(function)),
        "defaults": edit.anchor is function,
    }
