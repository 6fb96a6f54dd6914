"""The assertions and rows of a JavaScript test."""

import re
from collections.abc import Iterable, Iterator

from gatelab.languages.checks import Check
from gatelab.languages.javascript.syntax import Node, arguments_of, code_in, find, last_line_of, line_of, text_of

_EQUALS = ("===", "==")


def check_of(statement: Node) -> Check | None:
    """None if it can't fail."""
    call = find(statement, "call_expression")
    if call is None:
        return None
    function, operands = call.children[0], arguments_of(call)[:2]
    verb = text_of(function).rpartition(".")[2]
    if inner := find(function, "call_expression"):  # expect(x).toBe(y)
        operands = [*arguments_of(inner)[:1], *operands[:1]]
        verb = f"not {verb}" if ".not." in text_of(function) else verb
    if verb in ("assert", "ok") and operands:
        test, operands = operands[0], operands[:1]
        if test.type == "binary_expression":
            verb, operands = "equal" if test.children[1].type in _EQUALS else "compares", code_in(test)
    texts = [_plain(node) for node in operands]
    is_constant = texts in (["true"], ["1"]) or (len(set(texts)) == 1 < len(texts) and "(" not in texts[0])
    return None if is_constant else Check.of(verb, texts, text_of(statement), (line_of(call), last_line_of(call)))


def rows_in(feeds: Iterable[Node]) -> Iterator[Check]:
    for table in filter(None, (find(feed, "array") for feed in feeds)):
        for row in code_in(table):
            values = code_in(row) if row.type in ("array", "object") else [row]
            yield Check.of_row([*map(_plain, values)], text_of(row), (line_of(row), last_line_of(row)))


def _plain(node: Node) -> str:
    return re.sub(r"\s+", "", text_of(node).replace('"', "'").removeprefix("await "))
