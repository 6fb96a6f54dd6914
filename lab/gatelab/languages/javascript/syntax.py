"""Syntax trees of JavaScript and TypeScript. No other module knows the parser."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import PurePosixPath

import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Language, Parser
from tree_sitter import Node as Node

from gatelab.git.command_layout import SCRIPT_SUFFIXES
from gatelab.git.plumbing import as_text

MAX_BYTES = 1 << 20
FUNCTIONS = {
    *("function_declaration", "function_expression", "arrow_function", "method_definition"),
    *("generator_function", "generator_function_declaration"),
}
_TYPES = {"type_annotation", "type_arguments", "type_parameters", "interface_declaration", "type_alias_declaration"}
_DIRECTIVE = re.compile(r"@jsx|@vite|@jest-|webpack[A-Z]|__PURE__")


@cache
def _parser(suffix: str) -> Parser:
    if suffix == ".tsx":
        return Parser(Language(tree_sitter_typescript.language_tsx()))
    if suffix.endswith("ts"):
        return Parser(Language(tree_sitter_typescript.language_typescript()))
    return Parser(Language(tree_sitter_javascript.language()))


def parse(path: str, data: bytes) -> Node | None:
    """None for another language, or a huge file. A tree may have errors."""
    if not path.endswith(SCRIPT_SUFFIXES) or len(data) > MAX_BYTES:
        return None
    return _parser(PurePosixPath(path).suffix).parse(data).root_node


def text_of(node: Node | None) -> str:
    return as_text(node.text or b"") if node else ""


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def last_line_of(node: Node) -> int:
    return node.end_point[0] + 1


def walk(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        yield (current := pending.pop())
        pending += reversed(current.named_children)


def find_all(node: Node, kind: str) -> Iterator[Node]:
    """The outermost first."""
    return (each for each in walk(node) if each.type == kind)


def find(node: Node, kind: str) -> Node | None:
    return next(find_all(node, kind), None)


def arguments_of(call: Node) -> list[Node]:
    return code_in(call.children[-1])


def statement_of(call: Node) -> Node:
    """Or the call itself, where it is part of something more."""
    return call.parent if call.parent and call.parent.type == "expression_statement" else call


def code_in(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]


def names_bound(node: Node) -> frozenset[str]:
    """By a declaration or an import."""
    if node.type in ("export_statement", "lexical_declaration", "variable_declaration", "import_statement"):
        return frozenset[str]().union(*map(names_bound, code_in(node)))
    is_named = node.type in (*FUNCTIONS, "class_declaration", "variable_declarator")
    names = node if node.type == "import_clause" else node.child_by_field_name("name") if is_named else None
    return frozenset(text_of(each) for each in (walk(names) if names else ()) if "identifier" in each.type)


def shape(node: Node, with_types: bool = True) -> tuple[str, ...]:
    """Equal for code that differs only in comments, white space, quote marks, semicolons and trailing commas."""
    parts: list[str] = []
    pending: list[Node | None] = [node]
    while pending:
        current = pending.pop()
        if current is None or current.type in (")", "]", "}"):
            if parts[-1] == "," and parts[-2] not in (",", "["):
                parts.pop()
            parts.append(current.type if current else "end")
        elif current.type == "comment":
            if _DIRECTIVE.search(text_of(current)):
                parts.append(text_of(current))
        elif current.type == "jsx_text":
            if text := " ".join(filter(None, _jsx_lines(text_of(current)))):
                parts.append(text)
        elif not with_types and _is_type(current):
            continue
        elif current.child_count:
            parts.append(current.type)
            pending += [None, *reversed(current.children)]
        elif current.type not in (";", '"', "'"):
            parts.append(f"{current.type} {text_of(current)}" if current.is_named else current.type)
    return tuple(parts)


def _jsx_lines(text: str) -> Iterator[str]:
    """JSX drops the white space beside a line break, and keeps the rest."""
    lines = text.split("\n")
    for index, line in enumerate(lines):
        line = line.lstrip() if index else line
        yield line.rstrip() if index < len(lines) - 1 else line


def _is_type(node: Node) -> bool:
    if node.type in ("import_statement", "export_statement"):
        return any(child.type == "type" or child.type in _TYPES for child in node.children)
    return node.type in _TYPES
