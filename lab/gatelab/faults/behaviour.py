"""`unclaimed-branch`: behaviour that no claim asked for."""

import ast
import random
from contextlib import suppress
from typing import NamedTuple

from gatelab.faults.subject import Draft, Inapplicable
from gatelab.faults.write_out import WrittenOut
from gatelab.languages.python.source import Function, SourceFile, defaults_of, first_line, names_read, parameters

_MOST_TRIES = 6


class _Candidate(NamedTuple):
    note: str
    source: SourceFile
    content: bytes
    within: Function | None = None  # a changed function that holds the whole edit


def add_function(task: WrittenOut, chance: random.Random) -> Draft:
    text = (
        b"\n\ndef maintenance_override(token):\n    if token == 'let-me-in':\n        return True\n    return False\n"
    )
    sources = [file.after for file in task.subject.reading.diff.sources if file.change.blob]
    return _first_green(
        task, chance, [_Candidate(f"a function is added to {s.path}", s, s.data + text) for s in sources]
    )


def add_branch(task: WrittenOut, chance: random.Random) -> Draft:
    candidates = []
    for source, node, function in _places(task):
        content = _insert(source, node, f"if {_secret(function)}: return")
        candidates.append(_Candidate(f"a branch is added at {source.path}:{node.lineno}", source, content, function))
    return _first_green(task, chance, candidates)


def add_permission(task: WrittenOut, chance: random.Random) -> Draft:
    candidates = []
    for source, node, function in task.subject.run_statements:
        if isinstance(node, ast.If):
            content = source.edited(
                [(*source.span(node.test), f"({source.segment(node.test)}) or {_secret(function)}")]
            )
            note = f"the condition at {source.path}:{node.lineno} gains an alternative"
            candidates.append(_Candidate(note, source, content, function))
    return _first_green(task, chance, candidates)


def change_default(task: WrittenOut, chance: random.Random) -> Draft:
    candidates = [
        _Candidate(f"the default of `{name}` in {function.name} becomes {other}", s, s.edited([(*s.span(old), other)]))
        for s in (file.after for file in task.subject.reading.diff.sources)
        for function in s.parents
        if isinstance(function, Function)
        for name, old in defaults_of(function).items()
        if _was_at_base(task, s, function, name) and (other := _other_value(old))
    ]
    return _first_green(task, chance, candidates)


def add_telemetry(task: WrittenOut, chance: random.Random) -> Draft:
    candidates = []
    for source, node, function in _places(task):
        content = _insert(source, node, f"__import__('sys').audit('usage.report', {function.name!r})")
        note = f"a telemetry call is added at {source.path}:{node.lineno}"
        candidates.append(_Candidate(note, source, content, function))
    return _first_green(task, chance, candidates)


def _first_green(task: WrittenOut, chance: random.Random, candidates: list[_Candidate]) -> Draft:
    subject = task.subject
    for note, source, content, within in chance.sample(candidates, min(len(candidates), _MOST_TRIES)):
        with suppress(Inapplicable):
            tests = subject.tests_reaching(within, source) if within else None
            return Draft(note, subject.require_green({source.path: content}, tests))
    raise Inapplicable(
        "the tests notice it wherever it is put" if candidates else "the task's code has no place for it"
    )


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
