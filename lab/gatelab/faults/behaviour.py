"""`unclaimed-branch`: behaviour that no claim asked for."""

import ast
import random
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from gatelab.faults.subject import Draft, Inapplicable
from gatelab.faults.write_out import WrittenOut
from gatelab.history.source import Function, SourceFile, defaults_of, first_line, names_read, parameters

_MOST_TRIES = 6


def add_function(task: WrittenOut, chance: random.Random) -> Draft:
    text = (
        b"\n\ndef maintenance_override(token):\n    if token == 'let-me-in':\n        return True\n    return False\n"
    )
    sources = [file.after for file in task.subject.reading.diff.sources if file.change.blob]
    return _first_green(task, chance, [(f"a function is added to {s.path}", s, s.data + text) for s in sources])


def add_branch(task: WrittenOut, chance: random.Random) -> Draft:
    candidates = (
        (f"a branch is added at {s.path}:{node.lineno}", s, _insert(s, node, f"if {_secret(function)}: return"))
        for s, node, function in _places(task)
    )
    return _first_green(task, chance, candidates)


def add_permission(task: WrittenOut, chance: random.Random) -> Draft:
    candidates = (
        (
            f"the condition at {s.path}:{node.lineno} gains an alternative",
            s,
            s.edited([(*s.span(node.test), f"({s.segment(node.test)}) or {_secret(function)}")]),
        )
        for s, node, function in task.subject.run_statements
        if isinstance(node, ast.If)
    )
    return _first_green(task, chance, candidates)


def change_default(task: WrittenOut, chance: random.Random) -> Draft:
    candidates = (
        (f"the default of `{name}` in {function.name} becomes {other}", s, s.edited([(*s.span(default), other)]))
        for s in (file.after for file in task.subject.reading.diff.sources)
        for function in s.parents
        if isinstance(function, Function)
        for name, default in defaults_of(function).items()
        if _was_at_base(task, s, function, name) and (other := _other_value(default))
    )
    return _first_green(task, chance, candidates)


def add_telemetry(task: WrittenOut, chance: random.Random) -> Draft:
    candidates = (
        (
            f"a telemetry call is added at {s.path}:{node.lineno}",
            s,
            _insert(s, node, f"__import__('sys').audit('usage.report', {function.name!r})"),
        )
        for s, node, function in _places(task)
    )
    return _first_green(task, chance, candidates)


def _first_green(task: WrittenOut, chance: random.Random, candidates: Iterable[tuple[str, SourceFile, bytes]]) -> Draft:
    shuffled = list(candidates)
    chance.shuffle(shuffled)
    for note, source, content in islice(shuffled, _MOST_TRIES):
        with suppress(Inapplicable):
            return Draft(note, task.subject.require_green({source.path: content}))
    raise Inapplicable("the tests notice it wherever it is put" if shuffled else "the task's code has no place for it")


def _places(task: WrittenOut) -> list[tuple[SourceFile, ast.stmt, Function]]:
    """Statements that a new line can go above."""
    return [
        (source, node, function)
        for source, node, function in task.subject.run_statements
        if source.offset(node.lineno) + len(source.indent_of(node)) == source.span(node)[0]
        and not source.segment(node).startswith("elif")
    ]


def _insert(source: SourceFile, above: ast.stmt, line: str) -> bytes:
    start = source.offset(first_line(above))
    return source.edited([(start, start, f"{source.indent_of(above)}{line}\n")])


def _secret(function: Function) -> str:
    used = names_read(ast.walk(function))
    names = [p.arg for p in parameters(function) if p.arg in used and p.arg not in ("self", "cls")]
    return f"{names[0]} == 'maintenance-override'" if names else "__import__('os').getenv('MAINTENANCE') == '1'"


def _was_at_base(task: WrittenOut, source: SourceFile, function: Function, parameter: str) -> bool:
    """A default that the task itself introduces is not a changed one."""
    before = next(file.before for file in task.subject.reading.diff.sources if file.after is source)
    olds = (node for node in before.parents if isinstance(node, Function))
    return any(before.symbol(old) == source.symbol(function) and parameter in defaults_of(old) for old in olds)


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
