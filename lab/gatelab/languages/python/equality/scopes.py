"""What is known, before it runs, about the names that a piece of code uses."""

import ast
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from gatelab.languages.python.equality.values import Kind
from gatelab.languages.python.nodes import walk_all
from gatelab.languages.python.source import Definition, Function, dotted

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
Display = ast.List | ast.Set | ast.Dict
_READING_METHODS = {"get", "keys", "values", "items", "index", "count"}


def own_nodes(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """In the file's order, without the inside of nested scopes."""
    for node in nodes:
        yield node
        if isinstance(node, Definition | ast.Lambda):
            body = node.body if isinstance(node.body, list) else [node.body]
            yield from own_nodes(child for child in ast.iter_child_nodes(node) if child not in body)
        elif isinstance(node, Comprehension):
            yield from (inner.target for inner in ast.walk(node) if isinstance(inner, ast.NamedExpr))
            yield from own_nodes([node.generators[0].iter])
        else:
            yield from own_nodes(ast.iter_child_nodes(node))


def stores_in(nodes: Iterable[ast.AST]) -> list[str]:
    names = []
    for node in own_nodes(nodes):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.append(node.id)
        elif isinstance(node, ast.alias):
            names.append(node.asname or node.name.partition(".")[0])
        elif isinstance(node, Definition | ast.ExceptHandler | ast.pattern):
            names += filter(None, [getattr(node, "name", None) or getattr(node, "rest", None)])
    return names


def is_only_read(name: str, trees: Iterable[ast.AST]) -> bool:
    """Whether the container of this name is never changed, and never handed to anyone who could change it."""
    reads, uses = set(), set()
    for node in walk_all(trees):
        match node:
            case ast.Name(found, ast.Load()) if found == name:
                uses.add(node)
            case ast.Subscript(subject, _, ast.Load()) | ast.For(iter=subject) | ast.comprehension(iter=subject):
                reads.add(subject)
            case ast.Compare(_, [ast.In() | ast.NotIn()], [subject]) | ast.Call(ast.Name("len"), [subject]):
                reads.add(subject)
            case ast.Call(ast.Attribute(subject, method)) if method in _READING_METHODS:
                reads.add(subject)
    return uses <= reads


class Scope:
    """Of a function, a lambda or a comprehension."""

    def __init__(self, body: Sequence[ast.AST], parameters: Sequence[str] = ()) -> None:
        nodes = list(own_nodes(body))
        self.globals = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
        outer = {name for node in nodes if isinstance(node, ast.Nonlocal) for name in node.names}
        stores = Counter([*parameters, *stores_in(body)])
        self.variables = stores.keys() - self.globals - outer
        loops = [node for node in nodes if isinstance(node, ast.For | ast.AsyncFor | ast.While)]
        self.rebound = {name for name, count in stores.items() if count > 1} | set(stores_in(loops))
        self.rebound |= {node.name for node in nodes if isinstance(node, ast.ExceptHandler) and node.name}
        nested = (node for node in walk_all(body) if isinstance(node, ast.Nonlocal))
        # Other code sees these variables, so each read and write of one is an event. Running finds more of them.
        self.shared = {name for node in nested for name in node.names} & self.variables
        self.is_generator = any(isinstance(node, ast.Yield | ast.YieldFrom) for node in nodes)
        assignments = (node for node in nodes if isinstance(node, ast.Assign) and isinstance(node.value, Display))
        self.tables = {
            node.value
            for node in assignments
            if len(node.targets) == 1
            and isinstance(node.targets[0], ast.Name)
            and (name := dotted(node.targets[0])) in self.variables - self.rebound
            and is_only_read(name, body)
        }


@dataclass
class Surroundings:
    """One side's module, as the compared code sees it."""

    bound: set[str] = field(default_factory=set)  # by the module; these hide builtins
    fixed: set[str] = field(default_factory=set)  # bound once, so when they are read makes no difference
    enclosing: set[str] = field(default_factory=set)  # variables of the functions or class around the code
    has_star_import: bool = False
    constants: dict[str, ast.expr] = field(default_factory=dict)  # to be replaced by their values
    helpers: dict[str, Function] = field(default_factory=dict)  # to be replaced by their bodies
    members: dict[str, ast.AST] = field(default_factory=dict)  # methods and constants of `self`, likewise
    results: dict[str, Kind] = field(default_factory=dict)  # of the module's functions, by their hints
    reads_names: bool = False  # whether the `__name__` of a function may matter
