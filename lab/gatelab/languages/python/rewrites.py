"""Finds the splices of a file that provably keep its behaviour."""

import ast
import copy
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from gatelab.languages.python.align import Alignment, Splice
from gatelab.languages.python.codebase import Codebase
from gatelab.languages.python.equality.proof import Side, prove
from gatelab.languages.python.equality.scopes import Scope, Surroundings, stores_in
from gatelab.languages.python.equality.values import Kind, kind_of
from gatelab.languages.python.inlining import inlinable, is_private_to
from gatelab.languages.python.namespace import Namespace
from gatelab.languages.python.nodes import names_used, parameter_names, walk_all
from gatelab.languages.python.shape import shape
from gatelab.languages.python.source import (
    BLOCK_FIELDS,
    Function,
    block_children,
    defaults_of,
    dotted,
    last_name,
    names_bound,
    names_read,
    statements,
)


def are_equal(before: Sequence[ast.AST], after: Sequence[ast.AST]) -> bool:
    """For statements by themselves, with nothing known of their module."""
    return shape(list(before)) == shape(list(after)) or prove(Side(before), Side(after)) is not None


class Version:
    """One side of the file."""

    def __init__(self, tree: ast.Module, path: str, names: Namespace, code: Codebase) -> None:
        self.tree, self.path, self.names, self.code = tree, path, names, code

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in statements(self.tree) for child in block_children(node)}

    @cached_property
    def stores(self) -> Counter[str]:
        declared = [name for node in self.parents if isinstance(node, ast.Global) for name in node.names]
        return Counter(stores_in(self.tree.body) + declared + declared)

    @cached_property
    def attributes(self) -> set[str]:
        return {node.attr for node in ast.walk(self.tree) if isinstance(node, ast.Attribute)}

    @cached_property
    def changing_attributes(self) -> set[str]:
        stored = (n.attr for n in ast.walk(self.tree) if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store))
        functions = (node for node in self.parents if isinstance(node, Function))
        computed = (f.name for f in functions if any("property" in last_name(each) for each in f.decorator_list))
        return {*stored, *computed, *self.code.assigned_attributes}

    def scopes_around(self, node: ast.AST) -> list[Function | ast.ClassDef]:
        """Innermost first, beginning with the node itself."""
        own = [node] if isinstance(node, Function | ast.ClassDef) else []
        return own + self.scopes_around(self.parents[node]) if node in self.parents else own

    def side(self, body: Sequence[ast.AST], owner: ast.AST, inlined: dict[str, ast.AST]) -> Side:
        scopes = self.scopes_around(owner)
        function = scopes[0] if scopes and isinstance(scopes[0], Function) else None
        outer = [s for s in scopes if s is not function and (isinstance(s, Function) or s is scopes[0])]
        around = Surroundings(
            bound=set(self.stores),
            fixed={name for name, count in self.stores.items() if count == 1},
            enclosing={n for s in outer for n in Scope(s.body, _parameter_names(s)).variables},
            has_star_import="*" in self.stores,
            reads_names=not self.attributes.isdisjoint(("__name__", "__qualname__")),
        )
        for name, node in inlined.items():
            if isinstance(node, ast.Assign | ast.AnnAssign) and node.value and self.parents[node] is self.tree:
                around.constants[name] = node.value
            elif isinstance(node, Function) and self.parents[node] is self.tree:
                around.helpers[name] = node
            elif function and self.parents[node] is self.parents[function] and _can_call(function, node):
                around.members[name] = node
        inside = set(walk_all(body))
        rest = (node for node in ast.walk(function) if node not in inside) if function else ()
        mentioned = {getattr(node, "id", None) or getattr(node, "name", None) or "" for node in rest}
        return Side(body, function, around, mentioned)


class Rewrites:
    def __init__(self, old: Version, new: Version, alignment: Alignment) -> None:
        self._old, self._new, self._alignment = old, new, alignment
        self._open = [splice for splice in alignment.splices if not splice.harmless and not splice.is_import]

    def proved(self) -> set[Splice]:
        """A helper or constant that only one side has counts too, if all the code that uses it is proved."""
        extras = dict(self._extras())
        while True:
            proved, inlined = self._prove_with(extras)
            unproved = (splice for splice in self._open if splice not in proved and splice not in extras.values())
            in_use = names_read(node for splice in unproved for node in splice.walk(splice.both_sides))
            kept = {name: splice for name, splice in extras.items() if name in inlined - in_use}
            if len(kept) == len(extras):
                return proved | set(extras.values())
            extras = kept

    def _extras(self) -> Iterator[tuple[str, Splice]]:
        lone = [s for s in self._open if len(s.both_sides) == 1 and isinstance(s.owner, ast.Module | ast.ClassDef)]
        counts = Counter(name for splice in lone for name in names_bound(splice.both_sides[0]))
        users = (splice for splice in self._open if splice not in lone)
        if not (wanted := names_read(node for splice in users for node in splice.walk(splice.both_sides))):
            return
        for _ in range(2):  # a helper's own helpers and constants
            nodes = [node for splice in lone for node in splice.both_sides if names_bound(node) & wanted]
            wanted |= names_used(*nodes)
        for splice in lone:
            (node,) = splice.both_sides
            own, other = (self._new, self._old) if splice.after else (self._old, self._new)
            name = min(names_bound(node), default="")
            if name not in wanted or counts[name] > 1 or not inlinable(node, own.tree, owner := own.parents[node]):
                continue
            if owner is own.tree:
                is_free = own.stores[name] == 1 and name not in {*other.stores, *other.names.unbound}
            else:
                is_free = name not in other.attributes
            if is_free and is_private_to(own.path, own.names.module, node, owner, own.code, bool(splice.before)):
                yield name, splice

    def _prove_with(self, extras: dict[str, Splice]) -> tuple[set[Splice], set[str]]:
        proved: set[Splice] = set()
        inlined: set[str] = set()
        for splices, before, after, owners in self._candidates(extras):
            if splices - proved and (used := self._prove(before, after, owners, extras)) is not None:
                proved |= splices
                inlined |= used
        return proved, inlined

    def _candidates(
        self, extras: dict[str, Splice]
    ) -> Iterator[tuple[set[Splice], Sequence[ast.AST], Sequence[ast.AST], tuple[ast.AST, ast.AST]]]:
        """Whole functions, and failing that each splice by itself."""
        splices = [splice for splice in self._open if splice not in extras.values()]
        for old, new in self._alignment.functions:
            if _parameter_names(old) == _parameter_names(new):
                inside = set(statements(new))
                yield {splice for splice in splices if splice.owner in inside}, old.body, new.body, (old, new)
        lost = {_subject(s.before[0]): s for s in splices if len(s.before) == 1 and not s.after}
        for splice in splices:
            owners = self._alignment.old_owners[splice.owner], splice.owner
            if splice.header_only:
                yield {splice}, [_header(splice.before[0])], [_header(splice.after[0])], owners
            elif len(splice.after) == 1 and not splice.before and not self._is_in_a_function(splice):
                twin = lost.get(_subject(splice.after[0]))
                if twin and _is_respelled_function(twin, splice):
                    yield {splice, twin}, twin.before, splice.after, owners
            elif splice.after or self._is_in_a_function(splice):
                yield {splice}, splice.before, splice.after, owners

    def _is_in_a_function(self, splice: Splice) -> bool:
        return any(isinstance(scope, Function) for scope in self._new.scopes_around(splice.owner))

    def _prove(
        self,
        before: Sequence[ast.AST],
        after: Sequence[ast.AST],
        owners: tuple[ast.AST, ast.AST],
        extras: dict[str, Splice],
    ) -> set[str] | None:
        match before, after:
            case [ast.ClassDef() as was], [ast.ClassDef() as now]:
                return set() if _without_object(was) == _without_object(now) else None
        read = [names_used(*side) for side in (before, after)]
        # A constant that gives way to its literal is no longer a setting, so only a helper may be dropped.
        common = {
            name: pair
            for name in read[0] ^ read[1]
            if (pair := self._unchanged.get(name))
            and (name in read[1] or isinstance(pair[1], Function))
            and inlinable(pair[1], self._new.tree, self._new.tree, is_shared=True)
        }
        sides = []
        for index, (version, body) in enumerate(((self._old, before), (self._new, after))):
            inlined = {name: node for name, splice in extras.items() for node in (splice.before, splice.after)[index]}
            sides.append(version.side(body, owners[index], inlined | {n: pair[index] for n, pair in common.items()}))
            sides[-1].surroundings.results = self._results
        return prove(sides[0], sides[1], lambda: self._old.changing_attributes | self._new.changing_attributes)

    @cached_property
    def _unchanged(self) -> dict[str, tuple[ast.AST, ast.AST]]:
        """What the module defines once, in the same way on both sides."""
        old, new = (
            {name: node for node in side.tree.body for name in names_bound(node) if side.stores[name] == 1}
            for side in (self._old, self._new)
        )
        touched = {
            node for s in self._open for top in (s.owner, *s.after) for node in (top, *self._new.scopes_around(top))
        }
        return {name: (old[name], node) for name, node in new.items() if name in old and node not in touched}

    @cached_property
    def _results(self) -> dict[str, Kind]:
        functions = ((name, old) for name, (old, _) in self._unchanged.items() if isinstance(old, ast.FunctionDef))
        return {name: kind_of(function.returns) for name, function in functions if not function.decorator_list}


def _parameter_names(scope: Function | ast.ClassDef) -> list[str]:
    return parameter_names(scope) if isinstance(scope, Function) else []


def _can_call(method: Function, member: ast.AST) -> bool:
    """Whether its first parameter is what the member expects."""
    caller, callee = ({*map(dotted, getattr(each, "decorator_list", ()))} for each in (method, member))
    if "staticmethod" in caller or not (method.args.posonlyargs or method.args.args):
        return False
    is_on_class = "classmethod" in caller or method.name in ("__new__", "__init_subclass__", "__class_getitem__")
    return not isinstance(member, Function) or "staticmethod" in callee or is_on_class == ("classmethod" in callee)


def _header(node: ast.AST) -> ast.AST:
    """With a mark in place of each block, whose own splices are proved apart."""
    header = copy.copy(node)
    for field in (field for field in BLOCK_FIELDS if hasattr(node, field)):
        setattr(header, field, [ast.Expr(ast.Name(f"<{field}>", ast.Load()))])
    return header


def _subject(node: ast.AST) -> frozenset[str]:
    return frozenset(names_bound(node))


def _is_respelled_function(lost: Splice, added: Splice) -> bool:
    """As with a lambda that became a `def`."""
    old, new = lost.before[0], added.after[0]
    is_sole = sum(_subject(node) == _subject(old) for node in getattr(added.owner, added.field)) == 1
    return is_sole and lost.owner is added.owner and _is_bare_function(old, new)


def _is_bare_function(*nodes: ast.AST) -> bool:
    """Defining it evaluates nothing, so its place in the module does not matter."""
    functions = [node.value if isinstance(node, ast.Assign) else node for node in nodes]
    return any(isinstance(each, ast.Lambda) for each in functions) and all(
        isinstance(each, ast.Lambda | ast.FunctionDef)
        and not getattr(each, "decorator_list", None)
        and all(isinstance(default, ast.Constant) for default in defaults_of(each).values())
        for each in functions
    )


def _without_object(node: ast.ClassDef) -> object:
    plain = copy.copy(node)
    plain.bases = [] if [*map(ast.unparse, node.bases)] == ["object"] else node.bases
    return shape(plain)
