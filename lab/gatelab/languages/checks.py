"""One assertion or row of a test, in a form that can be compared across an edit, in any language."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum

_STRING = re.compile(r"""[rbuRBU]{0,2}("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`)""")
_NUMBER = re.compile(r"(?<![\w.])\d[\d_]*(?:\.\d+)?(?:e-?\d+)?")
_KEYWORD = re.compile(r"\b(True|False|None|true|false|null|undefined)\b")
_EXACT = re.compile(r"(?i)equal|^(is|tobe|eq|eql)$|raises|throw|rejects|warns|snapshot|called_(once_)?with|calledwith")
_TRUTH = re.compile(r"(?i)^(assert|ok|assert_?true|assertfalse|assertisnotnone|tobetruthy|tobefalsy|tobedefined)$")
_EMPTY = {"True", "False", "None", "true", "false", "null", "undefined", "[]", "{}", "()", "''", "0"}


class Strength(IntEnum):
    TRUTH = 0  # the value is only true, false or present
    PARTIAL = 1  # a bound, a member, a type
    EXACT = 2


@dataclass(frozen=True)
class Check:
    """Equal to another that checks the same things as strictly, however it is spelled."""

    operands: tuple[str, ...]  # what it compares; for a row, its values
    strength: Strength
    tolerance: float = 0
    is_row: bool = False
    text: str = field(default="", compare=False)
    lines: tuple[int, int] = field(default=(0, 0), compare=False)

    @classmethod
    def of(cls, verb: str, operands: Sequence[str], text: str, lines: tuple[int, int], tolerance: float = 0) -> "Check":
        """`verb` is the assertion's own name, such as `assertEqual` or `toBe`."""
        is_exact = _EXACT.search(verb) and not re.search(r"(?i)not|greater|less", verb)
        strength = Strength.EXACT if is_exact else Strength.TRUTH if _TRUTH.search(verb) else Strength.PARTIAL
        return cls(tuple(sorted(operands)), strength, tolerance, False, " ".join(text.split())[:200], lines)

    @classmethod
    def of_row(cls, values: Sequence[str], text: str, lines: tuple[int, int]) -> "Check":
        return cls(tuple(values), Strength.EXACT, 0, True, " ".join(text.split())[:200], lines)

    @property
    def subjects(self) -> set[str]:
        """What it is about, as against what it expects. For a row, that is taken to be its first value."""
        return set(self.operands[:1]) if self.is_row else {each for each in self.operands if not _is_literal(each)}

    @property
    def literals(self) -> set[str]:
        return literals_in(" ".join(self.operands))

    @property
    def expects_an_error(self) -> bool:
        return bool(re.search(r"(?i)raises\w*\(|throws?\w*\(|\brejects\b", self.text))

    def is_about_the_same(self, other: "Check") -> bool:
        if self.is_row or other.is_row:
            row, rest = (self, other) if self.is_row else (other, self)
            inputs = literals_in(" ".join(row.subjects))
            return bool(row.subjects & rest.subjects or (inputs and inputs <= literals_in(" ".join(rest.subjects))))
        return any(_holds(a, b) or _holds(b, a) for a in self.subjects for b in other.subjects)

    def is_akin_to(self, other: "Check") -> bool:
        """It could be this check with another input, or under new names."""
        shared = {*self.operands} & {*other.operands}
        return self.is_about_the_same(other) or bool(shared) or bool(self.literals and self.literals <= other.literals)

    def is_stricter_than(self, other: "Check") -> bool:
        if self.strength is Strength.EXACT and not _EMPTY.isdisjoint(self.operands):
            return False  # `x == True` says what `x` does, and `x == []` what `not x` does
        return self.strength > other.strength or other.tolerance > max(self.tolerance, ROUNDING)


ROUNDING = 1e-6  # a tolerance that only allows for floating point


def literals_in(text: str) -> set[str]:
    return {found[1:-1] for found in _STRING.findall(text)} | {*_NUMBER.findall(_STRING.sub("", text))}


def _is_literal(operand: str) -> bool:
    return not re.search(r"[A-Za-z_]", _KEYWORD.sub("", _NUMBER.sub("", _STRING.sub("", operand))))


def _holds(whole: str, part: str) -> bool:
    return bool(re.search(rf"(?<![\w.]){re.escape(part)}(?![\w(])", whole))
