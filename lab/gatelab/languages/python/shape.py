"""What a piece of code does, as a value that can be compared: no layout, docstrings or inert annotations."""

import ast
from collections.abc import Hashable, Iterable
from functools import cache

from gatelab.languages.python.source import (
    BLOCK_FIELDS,
    Definition,
    Function,
    is_filler,
    last_name,
    names_bound,
    parameters,
    statements,
)

_LIVE, _HINT, _REAL_CAST = "acts_at_run_time", "is_only_a_hint", "is_a_real_cast"
_TYPING_MODULES = {"typing", "typing_extensions"}
INERT_DECORATORS = {
    *("property", "setter", "getter", "deleter", "staticmethod", "classmethod", "abstractmethod", "overload"),
    *("cache", "lru_cache", "cached_property", "wraps", "contextmanager", "asynccontextmanager"),
    *("override", "final", "total_ordering", "deprecated", "no_type_check", "runtime_checkable"),
}
INERT_BASES = {
    *("object", "Generic", "ABC", "Protocol", "dict", "list", "set", "str", "int", "tuple"),
    *("Mapping", "MutableMapping", "Sequence", "MutableSequence", "Iterator", "Iterable"),
}
READS_ANNOTATIONS = ("get_type_hints", "__annotations__", "get_annotations", ".annotation", "return_annotation")


def has_active_decorator(node: ast.AST) -> bool:
    """Whether a decorator may register or inspect the definition."""
    return any(last_name(decorator) not in INERT_DECORATORS for decorator in getattr(node, "decorator_list", ()))


def mark_run_time_parts(tree: ast.Module, text: str) -> None:
    """Annotations are behaviour in dataclasses, models and decorated handlers; so are docstrings that are read."""
    is_inspected = any(word in text for word in READS_ANNOTATIONS)
    for node in statements(tree):
        live: list[ast.AST] = []
        if isinstance(node, Function) and (is_inspected or has_active_decorator(node)):
            live = [node, *parameters(node)]
        elif isinstance(node, ast.ClassDef):
            bases = (last_name(base) for base in node.bases)
            has_framework = any(b not in INERT_BASES and not b.endswith(("Error", "Exception")) for b in bases)
            if is_inspected or has_framework or node.keywords or has_active_decorator(node):
                live = [child for child in node.body if isinstance(child, ast.AnnAssign)]
        elif isinstance(node, ast.Module) and "docopt" in text:
            live = list(node.body[:1])
        hinted = [node, *parameters(node)] if isinstance(node, Function) else [node]
        mark_live([*live, *(part for part in hinted if (hint := annotation_of(part)) and carries_metadata(hint))])
    if "cast" in text and not _takes_cast_from_typing(tree):  # SQLAlchemy and ctypes have one that does something
        for name in ast.walk(tree):
            if isinstance(name, ast.Name) and name.id == "cast":
                setattr(name, _REAL_CAST, True)


def _takes_cast_from_typing(tree: ast.Module) -> bool:
    imports = [node for node in statements(tree) if isinstance(node, ast.ImportFrom)]
    named, starred = ({node.module for node in imports if name in names_bound(node)} for name in ("cast", "*"))
    origins = named or starred
    return bool(origins) and origins <= _TYPING_MODULES


def is_typing_cast(call: ast.Call) -> bool:
    """Whether the call only gives back its second argument."""
    match call:
        case ast.Call(ast.Name("cast") | ast.Attribute(ast.Name("typing"), "cast"), [_, _]):
            return not hasattr(call.func, _REAL_CAST)
    return False


def annotation_of(node: ast.AST) -> ast.expr | None:
    return getattr(node, "annotation", None) or getattr(node, "returns", None)


def carries_metadata(hint: ast.AST) -> bool:
    """Whether a hint runs code, or holds values that are there for a library to read."""
    return any(
        isinstance(node, ast.Call | ast.NamedExpr)
        or last_name(node) == "Annotated"
        or (isinstance(node, ast.Constant) and "Annotated[" in str(node.value))
        for node in ast.walk(hint)
    )


def mark_live(nodes: Iterable[ast.AST]) -> None:
    for node in nodes:
        setattr(node, _LIVE, True)


def mark_only_a_hint(aliases: Iterable[ast.AST]) -> None:
    for node in aliases:
        setattr(node, _HINT, True)


def acts_at_run_time(node: ast.AST) -> bool:
    return hasattr(node, _LIVE)


def is_type_checking_block(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and last_name(node.test) == "TYPE_CHECKING" and not node.orelse


def is_typing_only(node: ast.AST) -> bool:
    match node:
        case ast.AnnAssign(value=None):
            return not acts_at_run_time(node)
        case ast.Assign([ast.Name("TYPE_CHECKING")], ast.Constant(False)):
            return True
        case ast.Assign([ast.Name()], ast.Call() as call):
            return last_name(call) in ("TypeVar", "ParamSpec", "TypeVarTuple")
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            is_overload = any(last_name(decorator) == "overload" for decorator in node.decorator_list)
            # One with a body, such as Numba's, is run.
            return is_overload and all(is_filler(each) or isinstance(each, ast.Raise) for each in node.body)
    return is_type_checking_block(node) or hasattr(node, _HINT)


def shape(node: object, header_only: bool = False) -> Hashable:
    if isinstance(node, list):
        return tuple([shape(child) for child in node if not (isinstance(child, ast.stmt) and _is_inert(child))])
    if not isinstance(node, ast.AST):
        return repr(node)  # keeps 1, 1.0 and True apart
    is_live = acts_at_run_time(node)
    if isinstance(node, ast.AnnAssign) and not is_live:
        return "Assign", (shape(node.target),), shape(node.value)
    if isinstance(node, ast.Call) and is_typing_cast(node):
        return shape(node.args[1])
    kind: type = type(node)
    fields = _telling_fields(kind, header_only, is_live)
    return kind.__name__, *[shape(getattr(node, field, None)) for field in fields]


@cache
def _telling_fields(kind: type[ast.AST], header_only: bool, is_live: bool) -> list[str]:
    skipped = {"ctx", "kind", "type_comment", *(BLOCK_FIELDS if header_only else ())}
    if issubclass(kind, Definition | ast.arg) and not is_live:
        skipped |= {"annotation", "returns", "type_params"}
    return [field for field in kind._fields if field not in skipped]


def content_of(function: Function) -> Hashable:
    """Its shape without its name."""
    return shape(function.args), shape(function.body), shape(function.decorator_list)


def _is_inert(node: ast.stmt) -> bool:
    return (is_filler(node) and not acts_at_run_time(node)) or is_typing_only(node)
