"""Compares two runs of statements."""

import ast
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from gatelab.languages.python.equality.machine import Frame, Restart
from gatelab.languages.python.equality.scopes import Scope, Surroundings, stores_in
from gatelab.languages.python.equality.statements import Interpreter
from gatelab.languages.python.equality.values import Kind, Numbering, Unprovable, Value, constant, kind_of
from gatelab.languages.python.nodes import parameter_names, walk_all
from gatelab.languages.python.source import Function, defaults_of, names_read

LOOKS_AT_FRAMES = {"locals", "vars", "dir", "eval", "exec", "_getframe", "currentframe", "stack", "extract_stack"}


@dataclass
class Side:
    statements: Sequence[ast.AST]
    function: Function | None = None  # that holds them
    surroundings: Surroundings = field(default_factory=Surroundings)
    seen_outside: set[str] = field(default_factory=set)  # variables that the rest of the function mentions

    @property
    def is_whole(self) -> bool:
        return self.function is not None and self.statements is self.function.body


def prove(old: Side, new: Side, assigned: Callable[[], set[str]] = set) -> set[str] | None:
    """None unless they are equal. Otherwise, the helpers and constants that were inlined to show it.

    `assigned` gives the globals and attributes that other code sets. It is asked only if the answer matters.
    """
    if any(map(_is_opaque, (old, new))):
        return None
    numbering = Numbering()
    runs = [_Run(side, other, old.function, numbering) for side, other in ((old, new), (new, old))]
    if runs[0].outline != runs[1].outline:
        return None
    while True:
        try:
            if any(left != right for left, right in zip_longest(*(run.paths() for run in runs))):
                return None
        except Restart:
            continue
        except (Unprovable, RecursionError):
            return None
        first, second = (run.machine for run in runs)
        taken = (first.taken_as_fixed | second.taken_as_fixed) - first.changing
        if not (changing := taken and taken & assigned()):
            return first.inlined | second.inlined
        first.changing = second.changing = first.changing | changing


def _is_opaque(side: Side) -> bool:
    calls = [node for node in ast.walk(side.function) if isinstance(node, ast.Call)] if side.function else []
    is_declaring = any(isinstance(node, ast.Global | ast.Nonlocal) for node in walk_all(side.statements))
    called = names_read(call.func for call in calls)
    return not LOOKS_AT_FRAMES.isdisjoint(called) or (is_declaring and not side.is_whole)


class _Run:
    def __init__(self, side: Side, other: Side, hinted: Function | None, numbering: Numbering) -> None:
        self._side, self.machine = side, Interpreter(side.surroundings, numbering)
        self._scope = scope = self.machine.scope_of(side.function) if side.function else Scope([])
        names = parameter_names(side.function) if side.function else []
        if side.is_whole:
            self._given, kept = names, set[str]()
        else:
            stored = set(stores_in(side.statements))
            outside = {*names, *side.seen_outside, *other.seen_outside}
            kept = stored & outside
            scope.shared |= outside & {*stored, *stores_in(other.statements)}
            self._given = sorted((scope.variables & _surely_set(side)) - stored - scope.shared)
        self._kinds = {n: k for n, k in _hinted_kinds(hinted).items() if side.is_whole or n not in scope.rebound}
        self._first = names[0] if names and (side.is_whole or names[0] not in scope.rebound) else ""
        self.outline = scope.is_generator, kept

    def paths(self) -> Iterator[Hashable]:
        machine = self.machine

        def run() -> None:
            given = {name: Value(("given", name), self._kinds.get(name, Kind.UNKNOWN)) for name in self._given}
            machine.receiver = given.get(self._first)
            machine.enter(Frame(self._scope, level=0, is_excerpt=not self._side.is_whole), [*given.items()])
            machine.run(self._side.statements)
            if self._side.is_whole:
                machine.leave(constant(None))

        return machine.paths(run)


def _surely_set(side: Side) -> set[str]:
    """Variables that have a value whenever these statements begin."""
    if side.function is None or not side.statements:
        return set()
    start = getattr(side.statements[0], "lineno", 0)
    earlier = [n for n in side.function.body if isinstance(n, ast.Assign) and (n.end_lineno or start) < start]
    unsetting = [n for n in ast.walk(side.function) if isinstance(n, ast.Delete)]
    handled = {node.name for node in ast.walk(side.function) if isinstance(node, ast.ExceptHandler)}
    names = {*stores_in(t for node in earlier for t in node.targets), *parameter_names(side.function)}
    return names - set(stores_in(unsetting)) - handled


def _hinted_kinds(function: Function | None) -> dict[str, Kind]:
    """Base's hints serve both sides: a hint that arrives with the rewrite vouches for nothing."""
    if function is None:
        return {}
    args, defaults = function.args, defaults_of(function)
    kinds = {each.arg: kind_of(each.annotation) for each in (*args.posonlyargs, *args.args, *args.kwonlyargs)}
    for name, default in defaults.items():
        if not isinstance(default, ast.Constant) or constant(default.value).kind is not kinds[name]:
            is_known = isinstance(default, ast.Constant) and kinds[name] is not Kind.UNKNOWN
            kinds[name] = Kind.NOT_A_TUPLE if is_known else Kind.UNKNOWN
    return kinds
