"""Runs statements on symbols."""

import ast
from collections.abc import Sequence
from functools import partial

from gatelab.languages.python.equality.calls import Calls
from gatelab.languages.python.equality.machine import NEXT_ROUND, Exit
from gatelab.languages.python.equality.operators import arithmetic
from gatelab.languages.python.equality.values import Kind, Unprovable, Value
from gatelab.languages.python.shape import acts_at_run_time, is_typing_only, shape
from gatelab.languages.python.source import is_filler


class Interpreter(Calls):
    def run(self, block: Sequence[ast.AST]) -> None:
        for node in block:
            self.step()
            if acts_at_run_time(node) and isinstance(node, ast.Expr | ast.AnnAssign):
                self.event("declare", shape(getattr(node, "annotation", node)), shape(getattr(node, "target", None)))
            if not is_filler(node) and not is_typing_only(node):
                self._statement(node)

    def _statement(self, node: ast.AST) -> None:
        match node:
            case ast.Expr(expression):
                self.value(expression)
            case ast.Assign(targets, source):
                value = self.value(source)
                for target in targets:
                    self._assign(target, value)
            case ast.AnnAssign(target, _, source):
                if source:
                    self._assign(target, self.value(source))
            case ast.AugAssign():
                self._update(node)
            case ast.Delete(targets) if all(isinstance(each, ast.Attribute | ast.Subscript) for each in targets):
                for target in targets:
                    self.event("delete", self._location(target))
            case ast.Return(ast.Call() as call):
                self.leave(self.call(call, is_returned=True))
            case ast.Return(ast.Await(ast.Call() as call)):
                self.leave(self.call(call, is_awaited=True, is_returned=True))
            case ast.Return(result):
                self.leave(self.value(result))
            case ast.Raise(error, cause):
                raise Exit("raise", error and self.value(error), cause and self.value(cause))
            case ast.Break():
                raise Exit("break")
            case ast.Continue():
                raise Exit(*NEXT_ROUND)
            case ast.If(test, body, orelse):
                self.run(body if self.holds(test) else orelse)
            case ast.Assert(test, message):
                self.block(node, "assert", partial(self._assert, test, message))
            case ast.For() | ast.AsyncFor():
                self._for(node)
            case ast.While():
                self.block(node, "while", partial(self._round, node), partial(self.run, node.orelse), end=NEXT_ROUND)
            case ast.With() | ast.AsyncWith():
                self._with(node)
            case ast.Try():
                self._try(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef() if not getattr(node, "type_params", None):
                self.write(node.name, self.function(node))
            case ast.Import(aliases) | ast.ImportFrom(names=aliases):
                origin = getattr(node, "module", ""), getattr(node, "level", None)
                for alias in aliases:
                    module = self.event("import", origin, alias.name, bool(alias.asname))
                    self.write(alias.asname or alias.name.partition(".")[0], module)
            case ast.Global() | ast.Nonlocal():
                pass  # the scope knows
            case _:
                raise Unprovable

    def _assert(self, test: ast.expr, message: ast.expr | None) -> None:
        if not self.holds(test):
            self.event("fail", message and self.value(message))

    def _location(self, target: ast.expr) -> tuple[str, Value, object]:
        if isinstance(target, ast.Attribute):
            return "attribute", self.value(target.value), target.attr
        assert isinstance(target, ast.Subscript)
        return "item", self.value(target.value), self.value(target.slice)

    def _assign(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Name):
            self.write(target.id, value)
        elif isinstance(target, ast.Tuple | ast.List):
            for inner, member in zip(target.elts, self._members(target.elts, value), strict=True):
                self._assign(inner.value if isinstance(inner, ast.Starred) else inner, member)
        else:
            self.event("set", self._location(target), value)

    def _members(self, targets: list[ast.expr], value: Value) -> Sequence[Value]:
        stars = [isinstance(target, ast.Starred) for target in targets]
        members = value.parts[1:] if value.parts[0] == "tuple" and not any(stars) else ()
        if members and len(members) == len(targets) and all(member.parts[0] != "spread" for member in members):
            return members
        unpacked, is_text = self.event("unpack", value, stars), value.kind is Kind.WORDS and not any(stars)
        return [
            Value(("member", unpacked, index), Kind.STR if is_text else Kind.UNKNOWN) for index in range(len(stars))
        ]

    def _update(self, node: ast.AugAssign) -> None:
        location = None if isinstance(node.target, ast.Name) else self._location(node.target)
        old = self.event(*location) if location else self.value(node.target)
        new = arithmetic(self, node.op, old, self.value(node.value), in_place=True)
        if location:
            self.event("set", location, new)
        else:
            self._assign(node.target, new)

    def _for(self, node: ast.For | ast.AsyncFor) -> None:
        source = self.value(node.iter, is_only_read=True)
        if source.parts[0] == "list" and source.born_in is None:
            source = Value(("tuple", *source.parts[1:]))
        element = Value(("element", self.path.depth))

        def one_round() -> None:
            self._assign(node.target, element)
            self.run(node.body)

        self.block(node, (type(node).__name__, source), one_round, partial(self.run, node.orelse), end=NEXT_ROUND)

    def _round(self, node: ast.While) -> None:
        if not self.holds(node.test):
            raise Exit("exhausted" if node.orelse else "break")
        self.run(node.body)

    def _with(self, node: ast.With | ast.AsyncWith) -> None:
        first, *rest = node.items
        body = self.derived(node, "nested", lambda: [type(node)(rest, node.body)]) if rest else node.body
        manager, entered = self.value(first.context_expr), Value(("entered", self.path.depth))

        def inside() -> None:
            if first.optional_vars:
                self._assign(first.optional_vars, entered)
            self.run(body)

        self.block(node, (type(node).__name__, manager), inside)

    def _try(self, node: ast.Try) -> None:
        error = Value(("error", self.path.depth), Kind.NOT_A_TUPLE)

        def handle(handler: ast.ExceptHandler) -> None:
            self.event("except", handler.type and self.value(handler.type))
            if handler.name:
                self.write(handler.name, error)
            try:
                self.run(handler.body)
            except Exit:
                if handler.name:
                    self.unbind(handler.name)
                raise
            if handler.name:
                self.unbind(handler.name)

        blocks = [partial(self.run, block) for block in (node.body, node.orelse, node.finalbody)]
        self.block(node, "try", *blocks, *(partial(handle, handler) for handler in node.handlers))
