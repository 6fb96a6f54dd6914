"""A witness as a sentence, and as a test that passes on the expected version only."""

import ast
import re
from dataclasses import dataclass
from itertools import zip_longest

from gatelab.model.witness import Difference
from gatelab.witnesses.contrasts import ABSENT, Aspect, Contrast, is_opaque
from gatelab.witnesses.observations import Observation, View, Written

_LONGEST_VALUE, _LONGEST_CALL, _CONTEXT = 100, 300, 25
_BRACKETS = {"list": "[{}]", "iterator": "iter([{}])", "tuple": "({})", "set": "{{{}}}", "dict": "{{{}}}"}


@dataclass(frozen=True)
class Witness:
    written: Written  # its last call is the one that differs
    place: str  # of the call in the tests that it was made from
    steps: tuple[Observation, ...]  # on the expected version
    actual: Observation
    contrast: Contrast

    def as_difference(self, expected_side: str, actual_side: str) -> Difference:
        values = _cut(_shown(self.contrast.expected), _shown(self.contrast.actual))
        old, new = self._deed(self.steps[-1], values[0]), self._deed(self.actual, values[1])
        *earlier, call = (_shortened(line, _LONGEST_CALL) for line in (*self.written.set_up, *self.written.calls))
        after = f"after `{'; '.join(earlier)}`, " if earlier else ""
        where = f" (called as at {self.place})" if self.place and not self.written.stands_alone else ""
        return Difference(f"{after}`{call}` {old} {expected_side}, and {new} {actual_side}{where}", self._as_test())

    def _deed(self, seen: Observation, value: str) -> str:
        aspect, path = self.contrast.aspect, self.contrast.path
        name = seen.raised.classes[0] if seen.raised else ""
        match aspect:
            case Aspect.OUTCOME if seen.raised:
                return f"raises `{name}({_shortened(seen.raised.message, _LONGEST_VALUE)})`"
            case Aspect.MESSAGE:
                return f"raises `{name}({value})`"
            case Aspect.ERROR_FIELD:
                return f"raises `{name}` with `{value}` in `{''.join(path)}`"
            case Aspect.ARGUMENT:
                return f"leaves `{value}` in `{seen.mutable.get(path[0]) or path[0]}{''.join(path[1:])}`"
            case Aspect.CALLS if len(path) == 1:
                return f"calls `{path[0]}` {value} time{'' if value == '1' else 's'}"
            case Aspect.CALLS:
                given = "nothing" if value == ABSENT else f"`{value}`"
                return f"passes {given} as `{''.join(path[1:])}` to `{path[0]}`"
            case Aspect.PRINTED:
                return f"prints `{value}`"
            case Aspect.FILE:
                return f"does not write {path[0]}" if value == ABSENT else f"writes `{value}` to {path[0]}"
        return f"gives `{value}` in `{''.join(path)}`" if path else f"gives `{value}`"

    def _as_test(self) -> str:
        calls = [_awaited(call, seen) for call, seen in zip(self.written.calls, self.steps, strict=True)]
        checks = self._checks(calls[-1])
        if not checks or not (self.written.stands_alone or self.place):
            return ""
        earlier = [line for call, seen in zip(calls[:-1], self.steps, strict=False) for line in _made(call, seen)]
        lines = [*self.written.set_up, *earlier, *checks]
        libraries = [f"import {name}" for name in ("asyncio", "pytest") if any(f"{name}." in line for line in lines)]
        errors = [seen.raised for seen in self.steps if seen.raised and seen.raised.module != "builtins"]
        imports = dict.fromkeys(
            [*libraries, *self.written.imports, *(f"from {each.module} import {each.classes[0]}" for each in errors)]
        )
        if not self.written.stands_alone:
            return "\n".join([f"# in place of the call at {self.place}", *imports, *lines])
        name = re.sub(r"\W+", "_", self.steps[-1].name.lower()).strip("_")
        return "\n    ".join([f"def test_{name}_witness():", *imports, *lines])

    def _checks(self, call: str) -> list[str]:
        seen, (aspect, path, expected, actual) = self.steps[-1], self.contrast
        if aspect is Aspect.OUTCOME:
            is_plain = not seen.raised and _is_expression(call) and _assertion(call, seen.result, None)
            return [is_plain] if is_plain else _made(call, seen)
        if aspect in (Aspect.MESSAGE, Aspect.ERROR_FIELD):
            subject = "caught.value" + ("".join(path) if aspect is Aspect.ERROR_FIELD else ".args[0]")
            lines, check = _made(call, seen, " as caught"), _assertion(subject, expected, actual)
        elif aspect is Aspect.RESULT and _is_expression(call):
            is_iterator = isinstance(seen.result, list) and seen.result[0] == "iterator"
            if is_iterator and seen.awaited:
                return []
            lines, check = [], _assertion((f"list({call})" if is_iterator else call) + "".join(path), expected, actual)
        elif aspect is Aspect.ARGUMENT and (variable := seen.mutable.get(path[0])):
            lines, check = _made(call, seen), _assertion(variable + "".join(path[1:]), expected, actual)
        else:
            return []
        return [*lines, check] if check else []


def _made(call: str, seen: Observation, binding: str = "") -> list[str]:
    is_iterator = isinstance(seen.result, list) and seen.result[0] == "iterator" and not seen.awaited
    call = f"list({call})" if is_iterator else call
    return [f"with pytest.raises({seen.raised.classes[0]}){binding}:", f"    {call}"] if seen.raised else [call]


def _awaited(call: str, seen: Observation) -> str:
    return f"asyncio.run({call})" if seen.awaited else call


def _assertion(subject: str, expected: View, actual: View) -> str:
    """Empty where none can be written."""
    if expected == ABSENT:
        return ""
    if expected in ("None", "True", "False"):
        return f"assert {subject} is {expected}"
    if actual == "None" and not _is_literal(_shown(expected)):
        return f"assert {subject} is not None"
    if isinstance(expected, list) and expected[0] == "iterator":
        expected = ["list", *expected[1:]]
    text = _shown(expected)
    if _is_literal(text) and "..." not in text:
        return f"assert {subject} == {text}"
    if isinstance(expected, str):
        return "" if is_opaque(expected) or "..." in text else f"assert ascii({subject}) == {expected!r}"
    return f"assert len({subject}) == {expected[1]}" if isinstance(actual, list) and expected[1] != actual[1] else ""


def _shown(view: View) -> str:
    if not isinstance(view, list):
        return str(view)
    kind, size, children = view
    if kind == "dict":
        items = [f"{label[1:-1]}: {_shown(child)}" for label, child in children.items()]
    elif kind in _BRACKETS:
        items = [_shown(child) for child in children.values()]
    else:
        return f"{kind}({', '.join(f'{label[1:]}={_shown(child)}' for label, child in children.items())})"
    if size > len(items):
        items.append("...")
    if kind == "set" and not items:
        return "set()"
    return _BRACKETS[kind].format(f"{items[0]}," if kind == "tuple" and size == 1 else ", ".join(items))


def _cut(old: str, new: str) -> tuple[str, str]:
    """Both from a little before the first character in which they differ."""
    start = next((n for n, pair in enumerate(zip_longest(old, new)) if pair[0] != pair[1]), 0) - _CONTEXT
    if start > 0 and max(len(old), len(new)) > _LONGEST_VALUE:
        old, new = f"...{old[start:]}", f"...{new[start:]}"
    return _shortened(old, _LONGEST_VALUE), _shortened(new, _LONGEST_VALUE)


def _shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest]}..."


def _is_literal(text: str) -> bool:
    try:
        ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return False
    return True


def _is_expression(statement: str) -> bool:
    try:
        ast.parse(statement, mode="eval")
    except SyntaxError:
        return False
    return True
