"""gatelab's own operators: a branch removed, a comparison flipped, a returned value replaced."""

import ast
from collections.abc import Iterator

from gatelab.languages.python.source import SourceFile, placed_nodes

BRANCH_REMOVAL, COMPARISON_FLIP, RETURN_VALUE = "branch.removal", "comparison.flip", "return.value"
COUNTEREXAMPLES = (BRANCH_REMOVAL, COMPARISON_FLIP, RETURN_VALUE)

_FLIPPED: dict[type, type[ast.cmpop]] = {
    ast.Lt: ast.GtE,
    ast.LtE: ast.Gt,
    ast.Gt: ast.LtE,
    ast.GtE: ast.Lt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
}


def counterexamples_of(source: SourceFile, statement: ast.stmt) -> Iterator[tuple[str, ast.stmt | ast.expr, str]]:
    """Each operator's name, the node that it replaces, and the replacement."""
    if isinstance(statement, ast.If) and not isinstance(statement.test, ast.Constant):
        yield (
            BRANCH_REMOVAL,
            statement.test,
            " False" if _touches_keyword(source, statement.test) else "False",
        )
    elif isinstance(statement, ast.Raise):
        yield BRANCH_REMOVAL, statement, "pass"
    elif isinstance(statement, ast.Return) and statement.value and (other := _other_value(statement.value)):
        yield RETURN_VALUE, statement.value, f" {other}" if _touches_keyword(source, statement.value) else other
    for node in placed_nodes(statement):
        if isinstance(node, ast.Compare):
            for index, operator in enumerate(node.ops):
                flipped = [*node.ops[:index], _FLIPPED[type(operator)](), *node.ops[index + 1 :]]
                yield COMPARISON_FLIP, node, _respelled(source, node, flipped, index)


def _respelled(source: SourceFile, node: ast.Compare, operators: list[ast.cmpop], index: int) -> str:
    """Keeps the author's spelling where only the operator stands between the operands."""
    left, right = [node.left, *node.comparators][index : index + 2]
    (start, end), gap = source.span(node), (source.span(left)[1], source.span(right)[0])
    old, new = (
        ast.unparse(ast.Compare(ast.Name("a"), [op], [ast.Name("b")]))[2:-2]
        for op in (node.ops[index], operators[index])
    )
    between = source.text[slice(*gap)]
    if between.count(old) != 1 or "#" in between:
        return f"({ast.unparse(ast.Compare(node.left, operators, node.comparators))})"
    return source.text[start : gap[0]] + between.replace(old, new) + source.text[gap[1] : end]


def _other_value(value: ast.expr) -> str | None:
    match value:
        case ast.Constant(None) | ast.Name("NotImplemented"):
            return None
        case ast.Constant(bool(truth)):
            return str(not truth)
        case ast.Constant(int(number)):
            return str(number + 1)
    return "None"


def _touches_keyword(source: SourceFile, node: ast.expr) -> bool:
    return source.text[source.span(node)[0] - 1].isalpha()
