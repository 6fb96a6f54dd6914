"""Which expressions only read, and which calls are made for their effect."""

import ast
import re

from gatelab.languages.python.nodes import names_used
from gatelab.languages.python.source import Function, SourceFile, dotted, last_name, names_bound, statements
from gatelab.model.change import is_logger_call

_READING_FUNCTIONS = {
    *("len", "str", "repr", "ascii", "format", "type", "id", "int", "float", "bool", "abs", "round", "hex", "dict"),
    *("isinstance", "getattr", "hasattr", "min", "max", "sum", "sorted", "set", "any", "all", "range", "vars"),
}
_READING_METHODS = re.compile(
    r"[lr]?(strip|split|just)|join|format|lower|upper|title|startswith|endswith|count|(de|en)code|keys|values|items|get"
    r"|copy|dumps|pformat|format_exc|exc_info|isoformat|strftime|total_seconds|time|monotonic|perf_counter|(utc)?now"
    r"|getpid|basename|dirname|exists|hex(digest)?|model_dump(_json)?|_?asdict|q?size|(is|has|to|as)_\w+"
)
_NOT_A_LOG_LINE = {"append", "extend", "insert", "write", "pop", "clear", "remove", "update", "add", "disable"}


def only_reads(node: ast.AST, source: SourceFile | None = None) -> bool:
    """With the source, its own small functions are looked into."""
    return not any(
        isinstance(part, ast.Await | ast.Yield | ast.YieldFrom | ast.NamedExpr)
        or (isinstance(part, ast.Call) and not _is_reading_call(part, source))
        for part in ast.walk(node)
    )


def _is_reading_call(call: ast.Call, source: SourceFile | None) -> bool:
    name = last_name(call)
    own = [node for node in source.parents if isinstance(node, Function) and node.name == name] if source else []
    if own and dotted(call) in (name, f"self.{name}"):
        inner = [node for function in own for node in function.body]
        return all(isinstance(node, ast.Return | ast.Expr) and only_reads(node) for node in inner)
    if name in ("list", "tuple"):  # a bare variable may be an iterator, which this would use up
        return not any(isinstance(argument, ast.Name) for argument in call.args)
    if name == "get":  # by a literal key, and so neither of a queue nor of a web address
        return bool(call.args) and isinstance(call.args[0], ast.Constant) and "/" not in str(call.args[0].value)
    return name in _READING_FUNCTIONS or bool(_READING_METHODS.fullmatch(name))


def call_in(statement: ast.AST) -> ast.Call | None:
    """Of a statement that is a call, or that keeps a call's value."""
    value = statement.value if isinstance(statement, ast.Expr | ast.Assign) else None
    call = value.value if isinstance(value, ast.Await) else value
    return call if isinstance(call, ast.Call) else None


def side_effect_call(source: SourceFile, node: ast.stmt) -> ast.Call | None:
    call = call_in(node)
    if call is None or dotted(call) == "super.__init__":
        return None
    if isinstance(node, ast.Assign):  # a value that is kept and never read was dropped all the same
        function = source.functions_around(node)[-1]
        is_local = all(isinstance(target, ast.Name) for target in node.targets)
        is_shared = any(isinstance(other, ast.Global | ast.Nonlocal) for other in statements(function))
        if not is_local or is_shared or names_bound(node) & names_used(function):
            return None
    return call


def sole_callee(call: ast.Call, source: SourceFile | None = None) -> str:
    """Its dotted name, if calling that is all that the statement does. A policy may excuse it by this name."""
    is_record = is_logger_call(dotted(call)) and last_name(call) in _NOT_A_LOG_LINE  # as in a list called `log`
    parts = [*call.args, *call.keywords]
    return dotted(call) if not is_record and all(only_reads(part, source) for part in parts) else ""


def is_log_line(statement: ast.AST, source: SourceFile | None = None) -> bool:
    call = call_in(statement) if isinstance(statement, ast.Expr) else None
    return call is not None and is_logger_call(sole_callee(call, source))
