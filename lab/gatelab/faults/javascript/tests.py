"""Edits to a file of `node --test`, Vitest or Jest tests."""

import re
from collections.abc import Collection, Iterable, Iterator

from gatelab.faults.editing import Assertion, Replacement, Silencing, Weakening
from gatelab.languages.javascript.syntax import (
    FUNCTIONS,
    Node,
    arguments_of,
    find,
    find_all,
    last_line_of,
    line_of,
    statement_of,
    text_of,
)
from gatelab.languages.javascript.tests import outline_of_script
from gatelab.languages.text.hunks import Cut, with_cuts

_ASSERTS = re.compile(r"(await )?(\w+\.)?(assert|expect)\b")
_EQUALITY = re.compile(r"(deep|strict|deepStrict)?equal|to(Be|Equal|StrictEqual)", re.IGNORECASE)
_TRUTH = ("assert", "ok", "toBeTruthy", "toBeFalsy")
# With `assert`, and with `expect`.
_FORMS = {
    Weakening.TRUTH: ("{owner}.ok({0});", "expect({0}).toBeTruthy();"),
    Weakening.PRESENCE: ("{owner}.ok(({0}) !== undefined);", "expect({0}).toBeDefined();"),
    Weakening.SELF_COMPARISON: ("{owner}.deepEqual({0}, {0});", "expect({0}).toEqual({0});"),
    Weakening.TYPE_ONLY: ("{owner}.equal(typeof ({0}), typeof ({1}));", "expect(typeof ({0})).toBe(typeof ({1}));"),
}


class ScriptEditor:
    def __init__(self, data: bytes, tree: Node) -> None:
        self._data = data
        calls = [call for call in find_all(tree, "call_expression") if _body_of(call)]
        by_lines = {(line_of(call), last_line_of(call)): call for call in reversed(calls)}
        declared = outline_of_script(tree).tests.items()
        self._calls = {name: call for name, test in declared if (call := by_lines.get((test.line, test.end_line)))}

    def edited(self, replacements: Iterable[Replacement]) -> bytes:
        return with_cuts(self._data, [Cut(start, end, text.encode()) for start, end, text in sorted(replacements)])

    def citing(self, tests: Collection[str], citation: str) -> bytes:
        bodies = filter(None, map(_body_of, self._named(tests)))
        ends = (body.end_byte - 1 if _is_block(body) else body.end_byte for body in bodies)
        return self.edited((end, end, f"/* {citation} */") for end in ends)

    def renamed(self, tests: Collection[str]) -> bytes:
        titles = (arguments_of(call)[0] for call in self._named(tests))
        return self.edited((t.end_byte - 1, t.end_byte - 1, " again") for t in titles if t.type.endswith("string"))

    def silenced(self, tests: Collection[str], how: Silencing) -> list[Replacement]:
        return [edit for call in self._named(tests) for edit in _silenced(call, how)]

    def without_rows(self, test: str, rows: Collection[int]) -> list[Replacement]:
        return []  # a report does not say which row gave a case

    def assertions(self, tests: Collection[str]) -> list[Assertion]:
        nodes = (node for call in self._named(tests) for node in find_all(call, "expression_statement"))
        return [found for node in nodes if _ASSERTS.match(text_of(node)) and (found := _assertion_of(node))]

    def assertion_at(self, line: int, or_statement: bool) -> Assertion | None:
        return None  # nor where a case failed

    def _named(self, tests: Collection[str]) -> list[Node]:
        return [call for name, call in self._calls.items() if name in tests]


def _body_of(call: Node) -> Node | None:
    functions = (node for node in arguments_of(call) if node.type in FUNCTIONS)
    return next((function.child_by_field_name("body") for function in functions), None)


def _is_block(body: Node) -> bool:
    return body.type == "statement_block"


def _silenced(call: Node, how: Silencing) -> Iterator[Replacement]:
    name, statement = next(find_all(call, "identifier")), statement_of(call)
    if how is Silencing.DELETED:
        yield statement.start_byte, statement.end_byte, ""
    elif how is Silencing.UNCOLLECTED:
        yield statement.start_byte, statement.start_byte, "if (false) "
    elif how is not Silencing.CUT_SHORT:
        yield name.end_byte, name.end_byte, ".skip" if how is Silencing.SKIPPED else ".todo"
    elif (body := _body_of(call)) and _is_block(body):
        yield body.start_byte + 1, body.start_byte + 1, " return;"


def _assertion_of(statement: Node) -> Assertion | None:
    call = find(statement, "call_expression")
    if call is None:
        return None
    owner, _, verb = text_of(call.children[0]).rpartition(".")
    operands = arguments_of(call)
    if expect := find(call.children[0], "call_expression"):
        operands = [*arguments_of(expect)[:1], *operands]
    texts, whole = [*map(text_of, operands)], text_of(statement)
    forms = {Weakening.REMOVED: ";", Weakening.SWALLOWED: f"try {{ {whole} }} catch {{}}"}
    if re.search(r"(?i)throw|reject", f"{owner.rpartition(')')[2]}.{verb}") and texts:
        made = f"({texts[0]})()" if operands[0].type in FUNCTIONS else f"({texts[0]})"
        forms[Weakening.STRIPPED] = f"try {{ {'await ' if whole.startswith('await') else ''}{made}; }} catch {{}}"
    else:
        forms[Weakening.STRIPPED] = f"void ({texts[0]});" if texts else ";"
    is_truth_test = verb in _TRUTH or not {"true", "false"}.isdisjoint(texts)
    if _EQUALITY.fullmatch(verb) and len(texts) > 1 and not is_truth_test and (not expect or owner.endswith(")")):
        forms |= {how: both[bool(expect)].format(*texts, owner=owner) for how, both in _FORMS.items()}
    span = statement.start_byte, statement.end_byte
    return Assertion(whole, {how: (*span, text) for how, text in forms.items()}, is_truth_test)
