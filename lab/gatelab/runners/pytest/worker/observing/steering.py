"""Follows a generated call through the project's lines: to stop it by a count, and to learn where it went."""

from __future__ import annotations

import ast
import linecache
from contextlib import suppress
from functools import cache
from math import inf
from types import CodeType, FrameType
from typing import Any, Callable

from . import effects
from .confinement import Stopped
from .owners import OWNERS, PROJECT

_LOOKS_AT_A_LINE, _MOST_TEXTS = 3, 8
_PURE_CALLS = {"len", "abs", "min", "max", "sum", "int"}
_PURE_NODES = (ast.Name, ast.Constant, ast.Attribute, ast.Subscript, ast.BinOp, ast.UnaryOp, ast.Slice, ast.Call)


class Steering:
    def __init__(self, steered_files: set[str], allowance: int) -> None:
        self._steered_files = steered_files
        self.lines_left = allowance
        self.features: set[tuple[int, ...]] = set()  # jumps between lines, and how each comparison came out
        self.texts: list[tuple[str, str]] = []  # that it compared, and found unequal
        self.gaps: dict[tuple[int, int], float] = {}  # how near each comparison of numbers came to equality
        self._looks: dict[int, int] = {}

    def on_call(self, frame: FrameType, _event: str, _value: object) -> Any:
        path = frame.f_code.co_filename
        self.lines_left -= 1
        if OWNERS[path] != PROJECT:
            effects.note_call(frame)
            return None
        return self._follower(_comparisons_in(path)) if path in self._steered_files else self._count

    def _count(self, _frame: FrameType, _event: str, _value: object) -> Any:
        self.lines_left -= 1
        if self.lines_left < 0:
            raise Stopped
        return self._count

    def _follower(self, comparisons: dict[int, list[CodeType]]) -> Callable[..., Any]:
        previous, add, looks = 0, self.features.add, self._looks

        def follow(frame: FrameType, event: str, _value: object) -> Any:
            nonlocal previous
            self.lines_left -= 1
            if self.lines_left < 0:
                raise Stopped
            line = frame.f_lineno
            add((previous, line))
            previous = line
            if line in comparisons and event == "line" and looks.get(line, 0) < _LOOKS_AT_A_LINE:
                looks[line] = looks.get(line, 0) + 1
                self._compare(frame, comparisons[line])
            return follow

        return follow

    def _compare(self, frame: FrameType, comparisons: list[CodeType]) -> None:
        for index, operands in enumerate(comparisons):
            with suppress(Exception):
                left, right = eval(operands, frame.f_globals, frame.f_locals)
                are_numbers = {type(left), type(right)} <= {int, float} and abs(left) + abs(right) < 1e30
                if are_numbers or type(left) is type(right) is str:
                    distance = max(-2, min(2, round(left - right))) if are_numbers else left == right
                    self.features.add((frame.f_lineno, index, distance))
                    if are_numbers:
                        place = frame.f_lineno, index
                        self.gaps[place] = min(left - right, self.gaps.get(place, inf), key=abs)
                    elif left != right and len(self.texts) < _MOST_TEXTS:
                        self.texts.append((left, right))


@cache
def _comparisons_in(path: str) -> dict[int, list[CodeType]]:
    """By line, code that gives both operands of each comparison, where working them out changes nothing."""
    found: dict[int, list[CodeType]] = {}
    linecache.checkcache(path)
    for node in ast.walk(ast.parse("".join(linecache.getlines(path)))):
        operands: list[ast.expr] = []
        if isinstance(node, ast.Compare):
            operands = [node.left, *node.comparators]
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("min", "max", "abs"):
            operands = [*node.args, ast.Constant(0)] if ast.unparse(node.func) == "abs" else node.args
        for pair in zip(operands, operands[1:]):
            if all(map(_is_pure, pair)):
                text = f"({ast.unparse(pair[0])}), ({ast.unparse(pair[1])})"
                found.setdefault(pair[0].lineno, []).append(compile(text, "<operands>", "eval"))
    return found


def _is_pure(operand: ast.expr) -> bool:
    nodes = [node for node in ast.walk(operand) if isinstance(node, ast.expr)]
    calls = {getattr(node.func, "id", "") for node in nodes if isinstance(node, ast.Call)}
    return calls <= _PURE_CALLS and all(isinstance(node, _PURE_NODES) for node in nodes)
