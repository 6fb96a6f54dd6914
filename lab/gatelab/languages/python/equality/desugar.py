"""Spells comprehensions, and some calls of builtins, in plainer syntax."""

import ast

from gatelab.languages.python.effects import only_reads
from gatelab.languages.python.equality.scopes import Comprehension
from gatelab.languages.python.equality.values import Unprovable
from gatelab.languages.python.source import dotted

SOURCE, RESULT = "<source>", "<result>"
_COLLECTS_FIRST = {"tuple", "sorted", "join"}
_FOLDS = {"sum", "min", "max"}


def loop_of(node: Comprehension) -> list[ast.stmt]:
    """It reads its first iterable from SOURCE, and fills RESULT or yields."""
    result = ast.Name(RESULT, ast.Load())
    if isinstance(node, ast.GeneratorExp):
        return _nested(node, [ast.Expr(ast.Yield(node.elt))])
    if isinstance(node, ast.DictComp):  # the key is evaluated first
        store = ast.Assign([ast.Subscript(result, ast.Name("<key>", ast.Load()), ast.Store())], node.value)
        return _nested(node, [ast.Assign([ast.Name("<key>", ast.Store())], node.key), store])
    method = ast.Attribute(result, "append" if isinstance(node, ast.ListComp) else "add", ast.Load())
    return _nested(node, [ast.Expr(ast.Call(method, [node.elt], []))])


def search_of(node: ast.GeneratorExp, is_any: bool) -> list[ast.stmt]:
    """`return any(...)` or `return all(...)`."""
    test = node.elt if is_any else ast.UnaryOp(ast.Not(), node.elt)
    found = ast.If(test, [ast.Return(ast.Constant(is_any))], [])
    return [*_nested(node, [found]), ast.Return(ast.Constant(not is_any))]


def _nested(node: Comprehension, body: list[ast.stmt]) -> list[ast.stmt]:
    if any(isinstance(part, ast.NamedExpr) for part in ast.walk(node)):
        raise Unprovable
    for clause in reversed(node.generators):
        for test in reversed(clause.ifs):
            body = [ast.If(test, body, [])]
        source = ast.Name(SOURCE, ast.Load()) if clause is node.generators[0] else clause.iter
        body = [(ast.AsyncFor if clause.is_async else ast.For)(clause.target, source, body, [])]
    return body


def is_plain_generator(node: ast.AST) -> bool:
    """A generator turns the `StopIteration` of `next` into another error, and an asynchronous one can't be listed."""
    return isinstance(node, ast.GeneratorExp) and not any(
        isinstance(part, ast.Await) or getattr(part, "is_async", False) or dotted(part).endswith(("next", "__next__"))
        for part in ast.walk(node)
    )


def plainer_call(name: str, node: ast.Call) -> ast.expr | None:
    """`name` is a builtin's, or `join` of a string."""
    match name, node.args, node.keywords:
        case "list" | "set", [ast.GeneratorExp(element, clauses) as only], [] if is_plain_generator(only):
            return (ast.ListComp if name == "list" else ast.SetComp)(element, clauses)
        case "list", [ast.ListComp() as only], []:
            return only
        case "list" | "tuple", [], []:
            return (ast.List if name == "list" else ast.Tuple)([], ast.Load())
        case "set", [], []:
            return ast.Set([])
        case "set" | "frozenset", [ast.List(members) | ast.Tuple(members)], []:
            return ast.Set(members) if name == "set" else ast.Call(node.func, [ast.Set(members)], [])
        case "dict", [], keywords if all(keyword.arg for keyword in keywords):
            return ast.Dict([ast.Constant(each.arg) for each in keywords], [each.value for each in keywords])
        case _, [ast.GeneratorExp(element, clauses) as only], keywords if is_plain_generator(only):
            is_eager = name in _COLLECTS_FIRST or (name in _FOLDS and not keywords and only_reads(only))
            if is_eager and all(isinstance(each.value, ast.Constant | ast.Lambda) for each in keywords):
                return ast.Call(node.func, [ast.ListComp(element, clauses)], keywords)
    return None
