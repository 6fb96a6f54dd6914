"""Evaluates expressions on symbols, in Python's order."""

import ast
import builtins
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from gatelab.languages.python.effects import only_reads
from gatelab.languages.python.equality.desugar import RESULT, SOURCE, loop_of
from gatelab.languages.python.equality.machine import Frame, Machine
from gatelab.languages.python.equality.operators import arithmetic, comparison, container
from gatelab.languages.python.equality.scopes import Comprehension, Display, Scope, Surroundings
from gatelab.languages.python.equality.text import formatted, joined
from gatelab.languages.python.equality.values import Kind, Numbering, Unprovable, Value, constant
from gatelab.languages.python.source import Function

Made = TypeVar("Made")
_RESULTS = {ast.ListComp: "list", ast.SetComp: "set", ast.DictComp: "dict"}


class Expressions(Machine, ABC):
    def __init__(self, surroundings: Surroundings, numbering: Numbering) -> None:
        super().__init__(surroundings, numbering)
        self.receiver: Value | None = None  # `self`
        self._derived: dict[tuple[ast.AST, str], Any] = {}

    @abstractmethod
    def run(self, block: Sequence[ast.AST]) -> None: ...

    @abstractmethod
    def call(self, node: ast.Call, is_awaited: bool = False, is_returned: bool = False) -> Value: ...

    @abstractmethod
    def function(self, node: Function | ast.Lambda) -> Value: ...

    def derived(self, node: ast.AST, what: str, make: Callable[[], Made]) -> Made:
        """Made once, since what a run learns is kept by node and by scope."""
        if (node, what) not in self._derived:
            self._derived[node, what] = make()
        made: Made = self._derived[node, what]
        return made

    def value(self, node: ast.AST | None, is_only_read: bool = False) -> Value:
        self.step()
        match node:
            case None:
                return constant(None)
            case ast.Constant(literal):
                return constant(literal)
            case ast.Name(name):
                return self._global(name) if self.is_global(name) else self.read(name)
            case ast.NamedExpr(ast.Name(name), source):
                self.write(name, value := self.value(source))
                return value
            case ast.Attribute(subject, name):
                return self._attribute(self.value(subject), name)
            case ast.Subscript(subject, index):
                return self._item(self.value(subject, is_only_read=True), self.value(index))
            case ast.Slice(lower, upper, stride):
                return Value(("slice", *map(self.value, (lower, upper, stride))))
            case ast.Starred(inner):
                return Value(("spread", self.event("spread", self.value(inner))))
            case ast.BinOp(left, sign, right):
                return arithmetic(self, sign, self.value(left), self.value(right))
            case ast.UnaryOp(ast.Not(), operand):
                return constant(not self.holds(operand))
            case ast.UnaryOp(ast.USub(), ast.Constant(int(number) | float(number))):
                return constant(-number)
            case ast.UnaryOp(unary, operand):
                return self.event(type(unary).__name__, self.value(operand))
            case ast.BoolOp(logic, operands):
                for operand in operands[:-1]:
                    if self.decide(value := self.value(operand)) is isinstance(logic, ast.Or):
                        return value
                return self.value(operands[-1])
            case ast.IfExp(test, first, second):
                return self.value(first if self.holds(test) else second)
            case ast.Compare():
                return self._chain(node)
            case ast.Tuple() | ast.List() | ast.Set() | ast.Dict():
                return self._display(node, is_only_read or node in self.frame.scope.tables)
            case ast.JoinedStr(parts):
                return self._text(parts)
            case ast.ListComp() | ast.SetComp() | ast.DictComp():
                result = self.new(_RESULTS[type(node)])
                self.comprehend(node, self.derived(node, "loop", lambda: loop_of(node)), result)
                return result
            case ast.GeneratorExp():
                return self.generator(node, runs_later=True)
            case ast.Lambda():
                return self.function(node)
            case ast.Await(ast.Call() as call):
                return self.call(call, is_awaited=True)
            case ast.Call():
                return self.call(node)
            case ast.Await(inner) | ast.Yield(inner) | ast.YieldFrom(inner):
                return self.event(type(node).__name__, self.value(inner))
        raise Unprovable

    def holds(self, test: ast.expr) -> bool:
        return self.decide(self.value(test))

    def builtin_named(self, node: ast.expr) -> str:
        around = self.surroundings
        if not isinstance(node, ast.Name) or node.id in around.bound or around.has_star_import:
            return ""
        return node.id if hasattr(builtins, node.id) and self.is_global(node.id) else ""

    def comprehend(self, node: Comprehension, body: list[ast.stmt], result: Value) -> None:
        source = self.value(node.generators[0].iter, is_only_read=True)
        scope = self.derived(body[0], "scope", lambda: Scope(body, (SOURCE, RESULT)))
        with self.inside(Frame(scope, self.frame, variables={SOURCE: source, RESULT: result})):
            self.run(body)

    def generator(self, node: ast.GeneratorExp, runs_later: bool) -> Value:
        source = self.event("iter", self.value(node.generators[0].iter))
        body = self.derived(node, "loop", lambda: loop_of(node))
        scope = self.derived(node, "scope", lambda: Scope(body, (SOURCE,)))
        with self.inside(Frame(scope, self.frame, runs_later=runs_later, variables={SOURCE: source})):
            return self.new("generator", tuple(self.paths(lambda: self.run(body))))

    def _global(self, name: str) -> Value:
        around = self.surroundings
        if name in around.constants and self.is_fixed(name):
            self.inlined.add(name)
            with self.inside(Frame(Scope([]))):
                return self.value(around.constants[name], is_only_read=True)
        if name in ("super", "__class__") and self.frame.level is None:
            raise Unprovable  # they mean another thing in a helper or a comprehension
        is_builtin = hasattr(builtins, name) and name not in around.bound
        if is_builtin or (name in around.fixed and self.is_fixed(name)):
            return Value(("global", name))
        return self.event("read", ("global", name))

    def member(self, subject: Value, name: str) -> ast.AST | None:
        is_known = subject is self.receiver and name in self.surroundings.members and self.is_fixed(name)
        return self.surroundings.members[name] if is_known else None

    def _attribute(self, subject: Value, name: str) -> Value:
        if isinstance(member := self.member(subject, name), ast.Assign | ast.AnnAssign):
            self.inlined.add(name)
            return self.value(member.value)
        return self.event("attribute", subject, name, kind=Kind.STR if name == "__name__" else Kind.UNKNOWN)

    def _item(self, subject: Value, index: Value) -> Value:
        is_word = subject.kind is Kind.STR or (subject.kind is Kind.WORDS and index.kind is Kind.INT)
        return self.event("item", subject, index, kind=Kind.STR if is_word else Kind.UNKNOWN)

    def _chain(self, node: ast.Compare) -> Value:
        left, result = self.value(node.left), constant(True)
        for sign, operand in zip(node.ops, node.comparators, strict=True):
            if not self.decide(result):
                break
            right = self.value(operand, is_only_read=len(node.ops) == 1 and isinstance(sign, ast.In | ast.NotIn))
            left, result = right, comparison(self, sign, left, right)
        return result

    def _display(self, node: Display | ast.Tuple, is_only_read: bool) -> Value:
        if not isinstance(node, ast.Dict):
            return container(self, type(node).__name__.lower(), [*map(self.value, node.elts)], is_only_read)
        members = []
        for key, value in zip(node.keys, node.values, strict=True):
            members += [self.value(key), self.value(value)] if key else [Value(("**",)), self.unpacked(value)]
        return container(self, "dict", members, is_only_read)

    def unpacked(self, mapping: ast.expr) -> Value:
        return self.event("**", self.value(mapping))

    def _text(self, parts: list[ast.expr]) -> Value:
        """`%` evaluates all its fields before it converts any. That shows only if a later field has an effect."""
        texts: list[Value] = []
        waiting: list[tuple[Value, str, Value | None]] = []
        for part in parts:
            if not only_reads(part):
                texts += [formatted(self, *field) for field in waiting]
                waiting = []
            if isinstance(part, ast.FormattedValue):
                conversion = chr(part.conversion) if part.conversion > 0 else ""
                value = self.value(part.value)
                waiting.append((value, conversion, self.value(part.format_spec) if part.format_spec else None))
            else:
                waiting.append((self.value(part), "", None))
        return joined([*texts, *(formatted(self, *field) for field in waiting)])
