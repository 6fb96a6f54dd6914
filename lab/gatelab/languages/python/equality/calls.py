"""Calls and function values. A call of a known helper runs the helper's body."""

import ast
from abc import ABC
from typing import NamedTuple, cast

from gatelab.languages.python.equality.desugar import is_plain_generator, plainer_call, search_of
from gatelab.languages.python.equality.expressions import Expressions
from gatelab.languages.python.equality.machine import Exit, Frame
from gatelab.languages.python.equality.scopes import Scope, own_nodes
from gatelab.languages.python.equality.text import by_format, formatted
from gatelab.languages.python.equality.values import SCALARS, Kind, Value, constant
from gatelab.languages.python.nodes import parameter_names
from gatelab.languages.python.shape import acts_at_run_time, annotation_of, is_typing_cast, shape
from gatelab.languages.python.source import Function, defaults_of, dotted, parameters

Callee = Function | ast.Lambda
_Keywords = list[tuple[str, Value]]  # the name is empty for `**`
_BLOCKS = ast.For | ast.AsyncFor | ast.While | ast.Try | ast.TryStar | ast.With | ast.AsyncWith
_USES_UP_ITS_ARGUMENT = {"any", "all", "sum", "min", "max", "sorted", "list", "set", "tuple", "frozenset"}
_PREDICATES = {"isinstance", "issubclass", "callable", "hasattr", "any", "all"}
_BUILTIN_RESULTS = {
    **SCALARS,
    **dict.fromkeys(("len", "ord", "id", "hash", *_PREDICATES), Kind.INT),
    **dict.fromkeys(("repr", "ascii", "chr", "hex", "format"), Kind.STR),
    **dict.fromkeys(("list", "sorted", "dict", "set", "frozenset", "type", "bytes", "round"), Kind.NOT_A_TUPLE),
}
_STRING_RESULTS = {
    **dict.fromkeys(("format", "join", "lower", "upper", "title", "capitalize", "casefold", "replace"), Kind.STR),
    **dict.fromkeys(("strip", "lstrip", "rstrip", "removeprefix", "removesuffix", "zfill", "ljust", "rjust"), Kind.STR),
    **dict.fromkeys(("split", "rsplit", "splitlines"), Kind.WORDS),
    **dict.fromkeys(("find", "rfind", "index", "count"), Kind.INT),
}


class _Target(NamedTuple):
    name: str
    subject: Value | None  # of a method
    callee: Value | None  # None if it is yet to be looked up
    kind: Kind  # of the result
    helper: tuple[Callee, Frame | None] | None


class Returned(Exception):
    """Leaves a helper that was inlined into an expression."""


def body_of(callee: Callee) -> list[ast.stmt]:
    return [ast.Return(callee.body)] if isinstance(callee, ast.Lambda) else callee.body


class Calls(Expressions, ABC):
    _running: tuple[Callee, ...] = ()

    def leave(self, value: Value) -> None:
        raise Returned(value) if self.frame.returns_here else Exit("return", value)

    def scope_of(self, callee: Callee) -> Scope:
        return self.derived(callee, "scope", lambda: Scope(body_of(callee), parameter_names(callee)))

    def function(self, node: Callee, is_key: bool = False) -> Value:
        """A key function runs at once, and is called by position."""
        decorators = [*map(self.value, getattr(node, "decorator_list", ()))]
        defaults = [each and self.value(each) for each in (*node.args.defaults, *node.args.kw_defaults)]
        scope, outer, depth = self.scope_of(node), self.frame, self.path.depth
        names = parameter_names(node)
        arguments = [(name, Value(("argument", depth, index))) for index, name in enumerate(names)]

        def run() -> None:
            self.enter(Frame(scope, outer, level=depth, runs_later=not is_key), arguments)
            self.run(body_of(node))
            self.leave(constant(None))

        args = node.args
        signature = len(args.posonlyargs), len(args.args), len(args.kwonlyargs), not args.vararg, is_key or names
        hints = [shape(annotation_of(part)) for part in (node, *parameters(node)) if acts_at_run_time(part)]
        name = getattr(node, "name", "") if decorators or self.surroundings.reads_names else ""
        nature = isinstance(node, ast.AsyncFunctionDef), scope.is_generator
        value = self.new("function", name, nature, signature, hints, defaults, tuple(self.paths(run)))
        value.closure = node, outer
        for decorator in reversed(decorators):
            value = self.event("call", decorator, [value], [])
        return value

    def call(self, node: ast.Call, is_awaited: bool = False, is_returned: bool = False) -> Value:
        builtin = "" if is_awaited else self.builtin_named(node.func)
        is_returned &= not self.frame.returns_here
        if builtin and (value := self._builtin(builtin, node, is_returned)):
            return value
        if is_typing_cast(node) and not is_awaited:
            return self.value(node.args[1])
        target = self._target(node.func, builtin)
        if target.name == "join" and target.subject and target.subject.kind is Kind.STR:
            node = cast(ast.Call, self._plainer("join", node))
        given, named = self._arguments(node, uses_them_up=builtin in _USES_UP_ITS_ARGUMENT)
        is_plain = all(key for key, _ in named) and not any(isinstance(each, ast.Starred) for each in node.args)
        is_helper = target.helper and isinstance(target.helper[0], ast.AsyncFunctionDef) is is_awaited
        if is_plain and is_helper and (value := self._inline(target, given, dict(named), is_returned)):
            self.inlined.add(target.name)
            return value
        result = (is_plain and self._format(target, given, named)) or self._called(target, given, named)
        if builtin in _PREDICATES:
            return constant(self.decide(result))
        return self.event("Await", result) if is_awaited else result

    def _target(self, node: ast.expr, builtin: str) -> _Target:
        if not isinstance(node, ast.Attribute):
            callee, name, around = self.value(node), dotted(node), self.surroundings
            if builtin or callee.parts != ("global", name):
                return _Target(builtin, None, callee, _BUILTIN_RESULTS.get(builtin, Kind.UNKNOWN), callee.closure)
            helper = (around.helpers[name], None) if name in around.helpers else None
            return _Target(name, None, callee, around.results.get(name, Kind.UNKNOWN), helper)
        subject, name = self.value(node.value), node.attr
        if isinstance(method := self.member(subject, name), Function):
            return _Target(name, subject, None, Kind.UNKNOWN, (method, None))
        if subject.kind is Kind.STR:
            return _Target(name, subject, None, _STRING_RESULTS.get(name, Kind.UNKNOWN), None)
        is_method = subject.born_in is not None or self.is_fixed(name)
        return _Target(name, subject, None if is_method else self.event("attribute", subject, name), Kind.UNKNOWN, None)

    def _arguments(self, node: ast.Call, uses_them_up: bool) -> tuple[list[Value], _Keywords]:
        if uses_them_up and len(node.args) == 1 and isinstance(node.args[0], ast.GeneratorExp):
            given = [self.generator(node.args[0], runs_later=False)]
        else:
            given = [*map(self.value, node.args)]
        named: _Keywords = []
        for each in node.keywords:
            if uses_them_up and each.arg == "key" and isinstance(each.value, ast.Lambda):
                named.append((each.arg, self.function(each.value, is_key=True)))
            else:
                named.append((each.arg or "", self.value(each.value) if each.arg else self.unpacked(each.value)))
        return given, named

    def _format(self, target: _Target, given: list[Value], named: _Keywords) -> Value | None:
        template = target.subject
        if not (template and target.name == "format" and template.is_constant and template.kind is Kind.STR):
            return None
        return by_format(self, template.literal, {str(key): value for key, value in (*enumerate(given), *named)})

    def _called(self, target: _Target, given: list[Value], named: _Keywords) -> Value:
        # A method is the same one before and after its arguments are evaluated.
        callee = target.callee or self.event("attribute", target.subject, target.name)
        is_exact = target.subject.is_exact if target.subject else target.name not in self.surroundings.bound
        return self.event("call", callee, given, named, kind=target.kind, is_exact=is_exact)

    def _plainer(self, name: str, node: ast.Call) -> ast.expr:
        return self.derived(node, "plainer", lambda: plainer_call(name, node) or node)

    def _builtin(self, name: str, node: ast.Call, is_returned: bool) -> Value | None:
        if (plainer := self._plainer(name, node)) is not node:
            return self.value(plainer)
        if len(node.args) != 1 or node.keywords or isinstance(only := node.args[0], ast.Starred):
            return None
        if name == "bool":
            return constant(self.holds(only))
        if name in ("str", "repr"):
            return formatted(self, self.value(only), name[0])
        if name in ("any", "all") and is_returned and isinstance(only, ast.GeneratorExp) and is_plain_generator(only):
            self.comprehend(only, self.derived(node, "search", lambda: search_of(only, name == "any")), constant(None))
        return None

    def _inline(self, target: _Target, given: list[Value], named: dict[str, Value], is_returned: bool) -> Value | None:
        assert target.helper
        callee, parent = target.helper
        if target.subject and "staticmethod" not in map(dotted, getattr(callee, "decorator_list", ())):
            given = [target.subject, *given]
        scope, arguments = self.scope_of(callee), _bound(callee, given, named)
        if arguments is None or scope.is_generator or scope.shared or callee in self._running:
            return None
        if not is_returned and self.derived(callee, "returns", lambda: _returns_from_a_block(callee)):
            return None
        outer, running = self.frame, self._running
        self._running += (callee,)
        try:
            self.enter(Frame(scope, parent, returns_here=not is_returned), arguments)
            self.run(body_of(callee))
        except Returned as returned:
            value: Value = returned.args[0]
            return value
        finally:
            self.frame, self._running = outer, running
        return constant(None)


def _bound(callee: Callee, given: list[Value], named: dict[str, Value]) -> list[tuple[str, Value]] | None:
    args = callee.args
    positional = [each.arg for each in (*args.posonlyargs, *args.args)]
    values: dict[str, Value] = dict(zip(positional, given, strict=False))
    by_keyword = {each.arg for each in (*args.args, *args.kwonlyargs)} - values.keys()
    if args.vararg or args.kwarg or len(given) > len(positional) or not named.keys() <= by_keyword:
        return None
    literals = {name: d for name, d in defaults_of(callee).items() if isinstance(d, ast.Constant)}
    values = {**{name: constant(default.value) for name, default in literals.items()}, **values, **named}
    names = parameter_names(callee)
    return [(name, values[name]) for name in names] if len(values) == len(names) else None


def _returns_from_a_block(callee: Callee) -> bool:
    blocks = (node for node in own_nodes(body_of(callee)) if isinstance(node, _BLOCKS))
    return any(isinstance(node, ast.Return) for node in own_nodes(blocks))
