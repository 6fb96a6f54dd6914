"""Finds the tests in a JavaScript or TypeScript file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from gatelab.languages.javascript.checks import check_of, rows_in
from gatelab.languages.javascript.syntax import (
    FUNCTIONS,
    Node,
    arguments_of,
    code_in,
    last_line_of,
    line_of,
    names_bound,
    shape,
    statement_of,
    text_of,
    walk,
)
from gatelab.languages.text.outline import VARIES, Declared, Outline, Support, words_in
from gatelab.model.digest import short_digest

_TEST = re.compile(r"(?:[xf]?it|x?test|specify)(?:\.(?!describe|step|extend|use|before|after)\w+)*")
_GROUP = re.compile(r"(?:[xf]?describe|suite|context|test\.describe)(?:\.\w+)*")
_CHECK = re.compile(r"(?i:assert|expect)|\.should\b|(?:get|find)(?:All)?By(?:Role|Text|Label|TestId)")
_ASSERTING_MODULE = re.compile(r"assert|chai|expect|helper|support|harness|test-?util")
_HOLDS_STATEMENTS = ("statement_block", "arrow_function", "if_statement", "for_in_statement")
_PLACEHOLDER = re.compile(r"%[sdifjop#$]|\$[\w.]+")
_ESCAPED = {"n": "\n", "t": "\t"}


@dataclass(frozen=True)
class _Scope:
    titles: tuple[str, ...] = ()
    prose: str = ""
    rows: tuple[Node, ...] = ()  # what the loops and groups around a test feed it with


def outline_of_script(root: Node) -> Outline:
    reader = _Reader(root)
    first = next(iter(code_in(root)), None)
    heading = [text_of(node) for node in root.named_children if first and node.end_byte <= first.start_byte]
    is_for_the_file = first is not None and not any(map(_declares, walk(first)))
    tests = list(reader.tests_in(root, _Scope(prose="\n".join(heading) if is_for_the_file else "")))
    return Outline.of(tests, reader.support)


class _Reader:
    def __init__(self, root: Node) -> None:
        self.support: dict[str, Support] = {}
        # A call to one of these may assert: the file's helpers that do, and those that it imports.
        self._asserting: set[str] = set()
        helpers = [node for node in walk(root) if node.type != "lexical_declaration" and names_bound(node)]
        for _ in range(3):  # helpers of helpers
            self._asserting |= {name for node in helpers if self._may_assert(node) for name in names_bound(node)}

    def tests_in(self, node: Node, scope: _Scope) -> Iterator[Declared]:
        if _declares(node):
            yield from self._declared(node, scope)
            return
        if node.type in ("for_in_statement", "call_expression"):
            feed = node.child_by_field_name("right") or node.child_by_field_name("function")
            scope = _Scope(scope.titles, scope.prose, (*scope.rows, *filter(None, [feed])))
        for child in code_in(node):
            if any(map(_declares, walk(child))):
                yield from self.tests_in(child, scope)
            elif node.type in ("program", "statement_block"):
                self._add_support(child)

    def _declared(self, call: Node, scope: _Scope) -> Iterator[Declared]:
        function, (title, *rest) = call.children[0], arguments_of(call)
        titles = (*scope.titles, _title(title, is_template=function.type == "call_expression"))
        prose, rows = "\n".join([scope.prose, titles[-1], *_comments_beside(call)]), (*scope.rows, function)
        if _GROUP.fullmatch(_callee(call)):
            for argument in rest:
                yield from self.tests_in(argument, _Scope(titles, prose, rows))
            return
        inside = [node for argument in rest for node in walk(argument)]
        bodies = (n.child_by_field_name("body") if n.type == "arrow_function" else n for n in inside)
        checks = [n for n in bodies if n and n.type in ("expression_statement", "call_expression")]
        checks = [n for n in checks if (n.parent and n.parent.type) in _HOLDS_STATEMENTS and self._may_assert(n)]
        feeds = [n.child_by_field_name("right") for n in inside if n.type == "for_in_statement"]
        yield Declared(
            titles,
            line_of(call),
            last_line_of(call),
            content=short_digest([shape(node) for node in (*rows, *rest)]),
            checks=(*filter(None, map(check_of, checks)), *rows_in([*rows, *filter(None, feeds)])),
            asserts=any(map(self._may_assert, rest)),
            words=words_in(" ".join(map(text_of, (*rows, *rest)))),
            prose="\n".join([prose, *(text_of(node) for node in inside if node.type == "comment")]),
        )

    def _add_support(self, statement: Node) -> None:
        nodes, names = list(walk(statement)), names_bound(statement)
        if not _imported_from(statement):  # one that binds no name is a hook, or acts as one
            is_table = bool(names) and not any(node.type in FUNCTIONS for node in nodes)
            self.support[short_digest(shape(statement))] = Support(names, words_in(text_of(statement)), is_table)

    def _may_assert(self, node: Node) -> bool:
        if source := _imported_from(node):
            return bool(_ASSERTING_MODULE.search(source)) and "src/" not in source
        return any(
            each.type == "throw_statement"
            or (each.type == "call_expression" and self._is_check(text_of(each.children[0])[:300]))
            for each in walk(node)
        )

    def _is_check(self, callee: str) -> bool:
        return bool(_CHECK.search(callee)) or callee.partition(".")[0] in self._asserting | {"done", "reject"}


def _callee(call: Node) -> str:
    """Of `it.each(rows)(title)` too."""
    function = call.children[0]
    while function.type == "call_expression":
        function = function.children[0]
    return text_of(function) if function.end_byte - function.start_byte < 60 else ""


def _declares(node: Node) -> bool:
    if node.type != "call_expression" or not (_TEST.fullmatch(name := _callee(node)) or _GROUP.fullmatch(name)):
        return False
    is_table = node.parent is not None and node.parent.type == "call_expression" and node.parent.children[0] == node
    return not is_table and bool(arguments_of(node))


def _title(node: Node, is_template: bool) -> str:
    def piece(part: Node) -> str:
        text = text_of(part)
        if part.type == "escape_sequence":
            return _ESCAPED.get(text[1:], text[1:]) if len(text) == 2 else VARIES
        return text if part.type == "string_fragment" else VARIES

    if node.type == "binary_expression":
        return "".join(_title(side, is_template) for side in code_in(node))
    title = "".join(map(piece, node.named_children)) if node.type in ("string", "template_string") else VARIES
    return (_PLACEHOLDER.sub(VARIES, title) if is_template else title)[:1000]


def _comments_beside(call: Node) -> Iterator[str]:
    """Directly above it, or after it on its last line."""
    node = statement_of(call)
    if (after := node.next_named_sibling) and after.type == "comment" and line_of(after) == last_line_of(node):
        yield text_of(after)
    while (above := node.prev_named_sibling) and above.type == "comment" and last_line_of(above) >= line_of(node) - 1:
        if (earlier := above.prev_named_sibling) and last_line_of(earlier) == line_of(above):
            return
        yield text_of(node := above)


def _imported_from(node: Node) -> str:
    is_import = node.type in ("import_statement", "variable_declarator", "lexical_declaration")
    found = re.match(r"""[^()]{0,2000}?(?:from |require\()["']([^"']+)""", text_of(node)) if is_import else None
    return found[1] if found else ""
