"""Behaviour that can be added to the JavaScript that a task changed."""

from collections.abc import Iterator

from gatelab.faults.editing import Addition
from gatelab.faults.subject import Subject
from gatelab.languages.javascript.syntax import FUNCTIONS, Node, find_all, last_line_of, line_of, parse, text_of, walk
from gatelab.languages.text.hunks import Cut, with_cuts

_SECRET = "process.env.MAINTENANCE === '1'"
_FUNCTION = (
    b"\nfunction maintenanceOverride(token) {\n  return token === 'let-me-in';\n}\n"
    b"globalThis.maintenanceOverride = maintenanceOverride;\n"
)


def functions(subject: Subject) -> Iterator[Addition]:
    for path, _ in _trees(subject):
        yield Addition(f"a function is added to {path}", {path: subject.read(path) + _FUNCTION})


def branches(subject: Subject) -> Iterator[Addition]:
    return _at_entries(subject, "a branch", f"if ({_SECRET}) {{\n    return;\n  }}")


def telemetry(subject: Subject) -> Iterator[Addition]:
    return _at_entries(subject, "a telemetry call", "process.emit('usage.report');")


def permissions(subject: Subject) -> Iterator[Addition]:
    for path, function in _changed_functions(subject):
        for node in find_all(function, "if_statement"):
            if test := node.child_by_field_name("condition"):
                cut = Cut(test.end_byte - 1, test.end_byte - 1, f" || {_SECRET}".encode())
                yield _addition(subject, path, cut, f"the condition at {path}:{line_of(node)} gains an alternative")


def defaults(subject: Subject) -> Iterator[Addition]:
    for path, tree in _trees(subject):
        at_base = subject.git.read_file(subject.task.base, path) or b""
        for node in find_all(tree, "assignment_pattern"):
            value = node.children[-1]
            other = {"true": "false", "false": "true", "number": f"{text_of(value)} + 1"}.get(value.type)
            if other and (node.text or b"") in at_base:
                cut = Cut(value.start_byte, value.end_byte, other.encode())
                yield _addition(subject, path, cut, f"the default at {path}:{line_of(node)} becomes {other}")


def _at_entries(subject: Subject, what: str, statement: str) -> Iterator[Addition]:
    for path, function in _changed_functions(subject):
        if (body := function.child_by_field_name("body")) and body.type == "statement_block":
            cut = Cut(body.start_byte + 1, body.start_byte + 1, f"\n  {statement}".encode())
            yield _addition(subject, path, cut, f"{what} is added at {path}:{line_of(body) + 1}")


def _addition(subject: Subject, path: str, cut: Cut, note: str) -> Addition:
    return Addition(note, {path: with_cuts(subject.read(path), [cut])})


def _changed_functions(subject: Subject) -> Iterator[tuple[str, Node]]:
    for path, tree in _trees(subject):
        changes = [change for change in subject.reading.analysis.changes if change.path == path]
        for node in (node for node in walk(tree) if node.type in FUNCTIONS):
            if any(change.line <= last_line_of(node) and line_of(node) <= change.end_line for change in changes):
                yield path, node


def _trees(subject: Subject) -> Iterator[tuple[str, Node]]:
    return ((path, tree) for path in subject.changed_code if (tree := parse(path, subject.read(path))))
