"""Mutants that provably behave as the original does. No test can kill one, so they leave the rate."""

import ast
import codecs

from gatelab.languages.python.shape import shape
from gatelab.languages.python.source import Edit, Function, SourceFile, defaults_of, header_nodes, last_name, names_read

_BOUNDARY = {("<", "<="), ("<=", "<"), (">", ">="), (">=", ">")}
_TAKES_AN_ENCODING = {"encode", "decode", "open", "read_text", "write_text"}


def is_equivalent(edit: Edit) -> bool:
    statement, source = edit.anchor, edit.source
    functions = source.functions_around(statement)
    if (edit.original, edit.text) in _BOUNDARY:
        return _is_clamp(edit)
    if (
        functions
        and isinstance(statement, ast.Assign | ast.AnnAssign)
        and _is_unobservable(edit, statement, functions[-1])
    ):
        return True
    calls = [
        n
        for n in header_nodes(statement)
        if isinstance(n, ast.Call) and source.span(n)[0] < edit.start <= edit.end < source.span(n)[1]
    ]
    return bool(calls) and (_respells_an_encoding(edit, calls[-1]) or _drops_a_default(edit, calls[-1]))


def _is_clamp(edit: Edit) -> bool:
    """`if x > top: x = top` and `x if x < top else top` give the same value either way when the two are equal."""
    for node in (edit.anchor, *header_nodes(edit.anchor)):
        if (
            not isinstance(node, ast.If | ast.IfExp)
            or not isinstance(node.test, ast.Compare)
            or len(node.test.ops) != 1
        ):
            continue
        (start, end), sides = edit.source.span(node.test), (node.test.left, node.test.comparators[0])
        if not start < edit.start < end or any(isinstance(part, ast.Call) for part in ast.walk(node.test)):
            continue
        match node:
            case ast.IfExp(_, first, second) | ast.If(_, [ast.Assign([first], second)], []):
                return {shape(first), shape(second)} == set(map(shape, sides))
            case ast.If(_, [ast.Return(first)], []):
                block = getattr(edit.source.parents[node], "body", [])
                following = block[block.index(node) + 1 :] if node in block else []
                if following and isinstance(following[0], ast.Return):
                    return {shape(first), shape(following[0].value)} == set(map(shape, sides))
    return False


def _is_unobservable(edit: Edit, statement: ast.Assign | ast.AnnAssign, function: Function) -> bool:
    """A local that is never read, or a flag that goes from False to None and is only ever tested."""
    target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
    if not isinstance(target, ast.Name) or not isinstance(statement.value, ast.Constant):
        return False
    nodes = list(ast.walk(function))
    if any(isinstance(node, ast.Global | ast.Nonlocal | ast.ClassDef) for node in nodes):
        return False
    if len(getattr(statement, "targets", [target])) > 1 or names_read(nodes) & {"locals", "vars", "eval"}:
        return False
    uses = {node for node in nodes if isinstance(node, ast.Name) and node.id == target.id}
    reads = {node for node in uses if isinstance(node.ctx, ast.Load)} | uses & {
        n.target for n in nodes if isinstance(n, ast.AugAssign)
    }
    tested = {n.test for n in nodes if isinstance(n, ast.If | ast.While | ast.IfExp)}
    tested |= {n.operand for n in nodes if isinstance(n, ast.UnaryOp) and isinstance(n.op, ast.Not)}
    return not reads or ((edit.original, edit.text) == ("False", "None") and reads <= tested)


def _respells_an_encoding(edit: Edit, call: ast.Call) -> bool:
    try:
        names = [codecs.lookup(ast.literal_eval(text)).name for text in (edit.original, edit.text)]
    except (LookupError, ValueError, SyntaxError, TypeError):
        return False
    is_encoding = (
        last_name(call) in ("encode", "decode") or "encoding=" in edit.source.text[edit.start - 9 : edit.start]
    )
    return last_name(call) in _TAKES_AN_ENCODING and is_encoding and names[0] == names[1]


def _drops_a_default(edit: Edit, call: ast.Call) -> bool:
    """Of a function in the same file."""
    callee = _only_function_named(edit.source, call.func.id) if isinstance(call.func, ast.Name) else None
    if callee is None or edit.text.strip():
        return False
    defaults, dropped = defaults_of(callee), edit.original.strip(", \t\r\n")
    return any(
        isinstance(keyword.value, ast.Constant)
        and shape(keyword.value) == shape(defaults.get(keyword.arg or ""))
        and edit.source.text[slice(*edit.source.span(keyword))] == dropped
        for keyword in call.keywords
    )


def _only_function_named(source: SourceFile, name: str) -> Function | None:
    found = [node for node in source.parents if isinstance(node, Function) and node.name == name]
    return found[0] if len(found) == 1 and not found[0].decorator_list else None
