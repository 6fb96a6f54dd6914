"""The state of a symbolic run: variables, the events so far, and the choice of path.

A local variable is only a name for a value, so temporaries, renames and helpers leave no trace. Whatever else could
be observed is an event, in Python's order of evaluation. A loop, `try` or `with` is one event that holds the paths
of its blocks.
"""

import ast
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from gatelab.languages.python.equality.scopes import Scope, Surroundings, stores_in
from gatelab.languages.python.equality.values import Kind, Numbering, Path, Unprovable, Value

END, NEXT_ROUND = ("end",), ("continue",)
_MOST_STEPS = 40_000
_UNBOUND = ("unbound",)


class Exit(Exception):
    """Ends a path. Its arguments say how."""


class Restart(Exception):
    """Something was learnt about a variable, which changes the events before this point."""


class _Stale(NamedTuple):
    """The variable holds whatever this loop, `try` or `with` left in it."""

    block: ast.AST


@dataclass(eq=False)
class Frame:
    scope: Scope
    parent: "Frame | None" = None
    level: int | None = None  # among nested functions; None if it was inlined
    runs_later: bool = False  # than the place where it was defined
    returns_here: bool = False  # to an expression of its caller, so a `return` does not end the path
    is_excerpt: bool = False  # of a function, so an unset variable may hold what an earlier round of a loop left
    variables: dict[str, Value | _Stale] = field(default_factory=dict)
    cells: list[tuple[int, list[str]]] = field(default_factory=list)  # of each block that is running


class Machine:
    def __init__(self, surroundings: Surroundings, numbering: Numbering) -> None:
        self.surroundings, self.numbering = surroundings, numbering
        self.frame = Frame(Scope([]), level=0)
        self.path = Path(0, [], {})
        self.changing: set[str] = set()  # globals and methods that other code assigns
        self.taken_as_fixed: set[str] = set()
        self.inlined: set[str] = set()
        self._cells: dict[ast.AST, set[str]] = {}
        self._stores: dict[ast.AST, list[str]] = {}
        self._steps = 0

    def step(self) -> None:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise Unprovable

    def event(self, *parts: object, kind: Kind = Kind.UNKNOWN, is_exact: bool = False) -> Value:
        self.path.events.append(self.numbering.plain(parts))
        self.path.recent.clear()
        return Value(("result", self.path.depth, len(self.path.events)), kind, is_exact)

    def new(self, *parts: object) -> Value:
        return Value(parts, Kind.NOT_A_TUPLE, born_in=self.path)

    def is_fixed(self, name: str) -> bool:
        self.taken_as_fixed.add(name)
        return name not in self.changing

    def decide(self, value: Value) -> bool:
        if value.is_constant:
            return bool(value.literal)
        if value.parts[0] == "unequal":
            return not self.decide(value.parts[1])
        path, number = self.path, self.numbering.of(value)
        known = path.settled if value.kind.is_scalar else path.recent
        if number not in known:
            if path.tests == len(path.choices):
                path.choices.append(True)
            known[number] = path.choices[path.tests]
            path.tests += 1
            path.events.append(("test", number, known[number]))
        return known[number]

    def paths(self, run: Callable[[], object], end: tuple[Hashable, ...] = END) -> Iterator[tuple[Hashable, ...]]:
        """Runs the block once for each way in which its tests can fall."""
        outer, frame, variables = self.path, self.frame, self.frame.variables
        choices: list[bool] = []
        while True:
            path = self.path = Path(outer.depth + 1, choices, dict(outer.settled))
            frame.variables = dict(variables)
            try:
                run()
                last: Hashable = end
            except Exit as leaving:
                last = self.numbering.plain(leaving.args)
            finally:
                self.path, self.frame, frame.variables = outer, frame, variables
            yield *path.events, last
            while choices and not choices[-1]:
                choices.pop()
            if not choices:
                return
            choices[-1] = False

    def block(self, node: ast.AST, header: object, *parts: Callable[[], object], end: tuple[str] = END) -> None:
        """A variable that carries a value into, around or out of the block is a cell: each write to it is an event."""
        if node not in self._stores:
            self._stores[node] = list(dict.fromkeys(stores_in([node])))
        frame, place = self.frame, (self.path.depth, len(self.path.events))
        stored = [name for name in self._stores[node] if name in frame.scope.variables - frame.scope.shared]
        cells = [name for name in stored if name in self._cells.get(node, ())]
        initial = [self._held(frame, name) for name in cells]
        opening = self.numbering.plain((header, initial))

        def forget(moment: str) -> None:
            frame.variables |= dict.fromkeys(stored, _Stale(node))
            for index, (name, value) in enumerate(zip(cells, initial, strict=True)):
                frame.variables[name] = Value(("cell", moment, place, index), may_be_unbound=value.may_be_unbound)

        forget("within")
        frame.cells.append((place[0], cells))
        forms = [tuple(self.paths(part, END if index else end)) for index, part in enumerate(parts)]
        frame.cells.pop()
        self.event(opening, forms)
        forget("after")

    @contextmanager
    def inside(self, frame: Frame) -> Iterator[None]:
        outer, self.frame = self.frame, frame
        try:
            yield
        finally:
            self.frame = outer

    def home_of(self, name: str) -> tuple[Frame | None, bool]:
        """The frame whose variable it is, and whether it is read from a function that may run at any later time."""
        frame: Frame | None = self.frame
        is_later = False
        while frame and name not in frame.scope.variables:
            is_later |= frame.runs_later
            frame = None if name in frame.scope.globals else frame.parent
        return frame, is_later

    def is_global(self, name: str) -> bool:
        if self.home_of(name)[0]:
            return False
        frames: list[Frame] = [self.frame]
        while frames[-1].parent:
            frames.append(frames[-1].parent)
        is_declared = any(name in frame.scope.globals for frame in frames)
        return is_declared or frames[-1].level is None or name not in self.surroundings.enclosing

    def read(self, name: str) -> Value:
        frame, is_later = self.home_of(name)
        if frame is None or name in frame.scope.shared:
            return self.event("read", self._place(frame, name))
        value = self._held(frame, name)
        if (is_later and name in frame.scope.rebound) or (value.may_be_unbound and (is_later or frame.is_excerpt)):
            frame.scope.shared.add(name)
            raise Restart
        if value.may_be_unbound:
            self.event("check", value)
        return value

    def write(self, name: str, value: Value) -> None:
        frame, _ = self.home_of(name)
        if frame is None or name in frame.scope.shared:
            self.event("write", self._place(frame, name), value)
            return
        if value.kind is Kind.WORDS:
            value.kind = Kind.NOT_A_TUPLE
        frame.variables[name] = value
        if cells := [(depth, names.index(name)) for depth, names in frame.cells if name in names]:
            self.event("keep", cells, value)

    def unbind(self, name: str) -> None:
        self.write(name, Value(_UNBOUND, may_be_unbound=True))

    def enter(self, frame: Frame, arguments: Sequence[tuple[str, Value]]) -> None:
        self.frame = frame
        for name, value in arguments:
            self.write(name, value)

    def _held(self, frame: Frame, name: str) -> Value:
        value = frame.variables.get(name) or Value(_UNBOUND, may_be_unbound=True)
        if isinstance(value, _Stale):
            self._cells.setdefault(value.block, set()).add(name)
            raise Restart
        return value

    def _place(self, frame: Frame | None, name: str) -> tuple[object, str]:
        if frame and frame.level is None:
            raise Unprovable  # each call of a helper would need variables of its own
        return frame.level if frame else "global" if self.is_global(name) else "enclosing", name
