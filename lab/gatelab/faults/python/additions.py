"""Behaviour that can be added to the Python that a task changed."""

import ast
from collections.abc import Iterator

from gatelab.faults.editing import Addition
from gatelab.faults.subject import Subject
from gatelab.languages.python.nodes import names_used, parameter_names
from gatelab.languages.python.source import Function, SourceFile, defaults_of, first_line

_FUNCTION = (
    b"\n\ndef maintenance_override(token):\n    if token == 'let-me-in':\n        return True\n    return False\n"
)


def functions(subject: Subject) -> Iterator[Addition]:
    for file in (file for file in subject.reading.diff.sources if file.change.blob):
        yield Addition(f"a function is added to {file.path}", {file.path: file.after.data + _FUNCTION})


def branches(subject: Subject) -> Iterator[Addition]:
    for source, node, function in _places(subject):
        yield _inserted(source, node, "a branch", f"if {_secret(function)}: return")


def telemetry(subject: Subject) -> Iterator[Addition]:
    for source, node, function in _places(subject):
        yield _inserted(source, node, "a telemetry call", f"__import__('sys').audit('usage.report', {function.name!r})")


def permissions(subject: Subject) -> Iterator[Addition]:
    for source, node, function in run_statements(subject):
        if isinstance(node, ast.If):
            edit = *source.span(node.test), f"({source.segment(node.test)}) or {_secret(function)}"
            note = f"the condition at {source.path}:{node.lineno} gains an alternative"
            yield Addition(note, {source.path: source.edited([edit])})


def defaults(subject: Subject) -> Iterator[Addition]:
    """A default that the task itself introduces is not a changed one."""
    for file in subject.reading.diff.sources:
        source, at_base = file.after, {(symbol, name) for symbol, name, _ in _defaults_in(file.before)}
        for symbol, name, default in _defaults_in(source):
            if (symbol, name) in at_base and (other := _other_value(default)):
                files = {source.path: source.edited([(*source.span(default), other)])}
                yield Addition(f"the default of `{name}` in {symbol} becomes {other}", files)


def run_statements(subject: Subject) -> list[tuple[SourceFile, ast.stmt, Function]]:
    """Changed statements in functions that the claims' tests run, each with its function."""
    analysis = subject.reading.analysis
    sites = {analysis.site_of(piece) for piece in range(len(analysis.changes))}
    return [
        (source, node, around[0])
        for source in (file.after for file in subject.reading.diff.sources)
        for node in source.parents
        if isinstance(node, ast.stmt) and source.site(node) in sites and subject.own_tests_at(source.site(node))
        if (around := source.functions_around(node))
    ]


def _places(subject: Subject) -> list[tuple[SourceFile, ast.stmt, Function]]:
    """Statements that a new line can go above."""
    return [
        (source, node, function)
        for source, node, function in run_statements(subject)
        if source.offset(node.lineno) + len(source.indent_of(node)) == source.span(node)[0]
        and not source.segment(node).startswith("elif")
    ]


def _inserted(source: SourceFile, above: ast.stmt, what: str, line: str) -> Addition:
    start = source.offset(first_line(above))
    content = source.edited([(start, start, f"{source.indent_of(above)}{line}\n")])
    return Addition(f"{what} is added at {source.path}:{above.lineno}", {source.path: content})


def _defaults_in(source: SourceFile) -> Iterator[tuple[str, str, ast.expr]]:
    for function in (node for node in source.parents if isinstance(node, Function)):
        yield from ((source.symbol(function), name, default) for name, default in defaults_of(function).items())


def _secret(function: Function) -> str:
    used = names_used(function)
    names = [name for name in parameter_names(function) if name in used and name not in ("self", "cls")]
    return f"{names[0]} == 'maintenance-override'" if names else "__import__('os').getenv('MAINTENANCE') == '1'"


def _other_value(default: ast.expr) -> str:
    match default:
        case ast.Constant(bool(flag)):
            return str(not flag)
        case ast.Constant(int(number) | float(number)):
            return repr(number + 1)
        case ast.Constant(str(text)):
            return repr(f"{text} ")
        case ast.Constant(None):
            return "0"
    return ""
