"""One form for `%`, `str.format`, f-strings and `str()`."""

import re
import string
from collections.abc import Iterable

from gatelab.languages.python.equality.machine import Machine
from gatelab.languages.python.equality.values import Kind, Value, constant

_PERCENT_FIELD = re.compile(r"%(0?[1-9]\d*|)(\.\d+|)(.?)", re.DOTALL)


def is_plain_text(value: Value) -> bool:
    return value.kind is Kind.STR and value.is_exact


def formatted(machine: Machine, value: Value, conversion: str = "", spec: Value | None = None) -> Value:
    if conversion in ("r", "a") or (conversion and spec):
        value = machine.event("convert", value, conversion, kind=Kind.STR, is_exact=True)
    if spec:
        return machine.event("format", value, spec, kind=Kind.STR, is_exact=True)
    if is_plain_text(value):
        return value
    if value.is_constant and value.kind.is_scalar:
        return constant(str(value.literal))
    if value.kind.is_scalar:
        return Value(("str", value), Kind.STR, is_exact=True)
    return machine.event("str", value, kind=Kind.STR, is_exact=True)


def joined(texts: Iterable[Value]) -> Value:
    parts: list[Value] = []
    for part in (part for text in texts for part in (text.parts[1:] if text.parts[0] == "text" else [text])):
        if part.is_constant and parts and parts[-1].is_constant:
            parts[-1] = constant(parts[-1].literal + part.literal)
        elif not part.is_constant or part.literal:
            parts.append(part)
    if len(parts) > 1:
        return Value(("text", *parts), Kind.STR, is_exact=True)
    return parts[0] if parts else constant("")


def by_percent(machine: Machine, template: str, operand: Value) -> Value | None:
    """A tuple is spread over the fields, and `%d` truncates a float. So the operand's type must be known."""
    if operand.parts[0] == "tuple":
        values = list(operand.parts[1:])
    elif operand.kind is Kind.UNKNOWN:
        return None
    else:
        values = [operand]
    fields = [field for field in _PERCENT_FIELD.findall(template) if field != ("", "", "%")]
    if len(fields) != len(values) or not all(map(_is_plain_field, fields, values)):
        return None
    parts, position = [], 0
    for field in _PERCENT_FIELD.finditer(template):
        parts.append(constant(template[position : field.start()]))
        position, spec = field.end(), field[0][1:]
        if spec == "%":
            parts.append(constant("%"))
        elif spec in ("s", "r", "a", "d"):
            parts.append(formatted(machine, values.pop(0), spec.replace("d", "")))
        else:
            parts.append(formatted(machine, values.pop(0), "", constant(spec)))
    return joined([*parts, constant(template[position:])])


def _is_plain_field(field: tuple[str, str, str], value: Value) -> bool:
    width, precision, letter = field
    if value.parts[0] == "spread":
        return False
    if letter == "d":  # not for a hinted `int`, which is a float often enough
        return value.kind is Kind.INT and value.is_exact and not precision
    if letter == "f":
        return value.kind is Kind.FLOAT and value.is_exact
    return letter in ("s", "r", "a") and not width and not precision


def by_format(machine: Machine, template: str, values: dict[str, Value]) -> Value | None:
    """`values` are by keyword, or by position as text."""
    try:
        fields = list(string.Formatter().parse(template))
    except ValueError:
        return None
    names = [name for _, name, _, _ in fields if name is not None]
    if "" in names and any(name.isdigit() for name in names):
        return None
    numbers = iter(range(len(names)))
    keys = [name or str(next(numbers)) for name in names]
    if not values.keys() >= set(keys) or any("{" in (s or "") or c not in (None, *"sra") for _, _, s, c in fields):
        return None
    parts = []
    for literal, name, spec, conversion in fields:
        parts.append(constant(literal))
        if name is not None:
            parts.append(formatted(machine, values[keys.pop(0)], conversion or "", constant(spec) if spec else None))
    return joined(parts)
