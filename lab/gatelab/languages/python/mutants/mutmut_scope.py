"""Which of the mutants that its operators can make `mutmut run` would try."""

import ast

from gatelab.languages.python.source import Function, SourceFile, dotted, last_name

_NEVER = {"__getattribute__", "__setattr__", "__new__"}
_ENUM_HOOKS = {"__init__", "_generate_next_value_"}
_ENUM_BASES = {"Enum", "IntEnum", "StrEnum", "Flag", "IntFlag"}


def mutmut_reaches(source: SourceFile, statement: ast.stmt) -> bool:
    """Only plain functions and methods at the top of a file."""
    chain = [statement, *source.ancestors(statement)][-2::-1]
    top = chain[1:] if isinstance(chain[0], ast.ClassDef) else chain
    if not top or not isinstance(top[0], Function):
        return False
    for parent, node in zip([source.tree, *chain], chain, strict=False):
        if isinstance(node, ast.ClassDef) and "Protocol" in map(last_name, node.bases):
            return False
        if isinstance(node, Function):
            is_plain = [*map(dotted, node.decorator_list)] in ([], ["staticmethod"], ["classmethod"])
            is_in_enum = isinstance(parent, ast.ClassDef) and _ENUM_BASES.intersection(map(last_name, parent.bases))
            if not is_plain or node.name in _NEVER or (is_in_enum and node.name in _ENUM_HOOKS):
                return False
    return True


def mutmut_reaches_part(statement: ast.stmt, part: ast.AST) -> bool:
    """Of a definition's header, it takes only defaults that are a name or a literal."""
    if part in getattr(statement, "decorator_list", ()):
        return False
    return not isinstance(statement, Function) or isinstance(part, ast.Constant | ast.Name | ast.JoinedStr)
