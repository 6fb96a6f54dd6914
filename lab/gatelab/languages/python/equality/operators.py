"""Operators and containers. On values of known built-in types, most have no effect and so are no events."""

import ast
import operator

from gatelab.languages.python.equality.machine import Machine
from gatelab.languages.python.equality.text import by_percent, is_plain_text, joined
from gatelab.languages.python.equality.values import Kind, Value, constant

_TOTAL = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}  # on integers they never raise


def arithmetic(machine: Machine, sign: ast.operator, left: Value, right: Value, in_place: bool = False) -> Value:
    name, kinds = type(sign).__name__, {left.kind, right.kind}
    if kinds == {Kind.INT} and type(sign) in _TOTAL:
        if left.is_constant and right.is_constant:
            return constant(_TOTAL[type(sign)](left.literal, right.literal))
        return Value((name, left, right), Kind.INT, left.is_exact and right.is_exact)
    if kinds == {Kind.STR} and isinstance(sign, ast.Add):
        is_plain = is_plain_text(left) and is_plain_text(right)
        return joined([left, right]) if is_plain else Value((name, left, right), Kind.STR)
    is_template = isinstance(sign, ast.Mod) and left.kind is Kind.STR
    if is_template and left.is_constant and (text := by_percent(machine, left.literal, right)):
        return text
    kind = Kind.STR if is_template else Kind.NOT_A_TUPLE if all(each.is_scalar for each in kinds) else Kind.UNKNOWN
    return machine.event(name, in_place and not left.kind.is_scalar, left, right, kind=kind)


def comparison(machine: Machine, sign: ast.cmpop, left: Value, right: Value) -> Value:
    """A result that is known to be a boolean is decided at once, so `return a is b` equals its `if` form."""
    if isinstance(sign, ast.Is | ast.IsNot):
        return constant(_is_identical(machine, left, right) is isinstance(sign, ast.Is))
    if isinstance(sign, ast.In | ast.NotIn):
        found = machine.event("in", left, _members(right, left), kind=Kind.INT)
        return constant(machine.decide(found) is isinstance(sign, ast.In))
    # Only integers and strings are totally ordered: with a NaN or a set, `not a < b` is not `a >= b`.
    if left.kind is right.kind and left.kind in (Kind.INT, Kind.STR):
        if isinstance(sign, ast.Eq | ast.NotEq):
            test = Value(("==", *sorted((left, right), key=machine.numbering.of)), Kind.INT)
        else:
            test = Value(("<", left, right) if isinstance(sign, ast.Lt | ast.GtE) else ("<", right, left), Kind.INT)
        return constant(machine.decide(test) is isinstance(sign, ast.Eq | ast.Lt | ast.Gt))
    if isinstance(sign, ast.NotEq):
        return Value(("unequal", machine.event("Eq", left, right)))
    return machine.event(type(sign).__name__, left, right)


def _is_identical(machine: Machine, left: Value, right: Value) -> bool:
    if left.is_constant and right.is_constant and None in (left.literal, right.literal):
        return left.literal is right.literal
    return machine.decide(Value(("is", left, right), Kind.INT))


def _members(container: Value, subject: Value) -> object:
    """Order and repeats do not matter to `in`. A set differs from a list only in refusing what it can't hash."""
    form, *members = container.parts
    if form in ("tuple", "list", "set") and container.born_in is None and all(each.is_constant for each in members):
        return form == "set" and not subject.kind.is_scalar, frozenset(each.parts for each in members)
    return container


def container(machine: Machine, form: str, members: list[Value], is_only_read: bool) -> Value:
    """A dictionary's members are its keys and values in turn."""
    if form == "tuple":
        return Value((form, *members))
    keys = members if form == "set" else members[::2] if form == "dict" else []
    if unknown := [key for key in keys if not key.is_constant and not key.kind.is_scalar]:
        machine.event("hash", unknown)
    if form == "set" and all(member.is_constant for member in members):
        members = [constant(literal) for literal in dict.fromkeys(member.literal for member in members)]
        if all(member.kind is Kind.STR for member in members):  # their order changes from run to run anyway
            members.sort(key=lambda member: member.literal)
    return Value((form, *members), Kind.NOT_A_TUPLE) if is_only_read else machine.new(form, *members)
