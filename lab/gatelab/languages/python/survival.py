"""Whether something that a function lost lives on: in its new code, a function that this calls, or a caller."""

import ast
import builtins
from collections.abc import Iterable, Iterator
from functools import cached_property

from gatelab.languages.python.align import Splice
from gatelab.languages.python.file_diff import FileDiff
from gatelab.languages.python.namespace import scope_names
from gatelab.languages.python.nodes import is_target, names_stored, names_used
from gatelab.languages.python.shape import shape
from gatelab.languages.python.source import dotted, header_nodes, last_name, names_bound, names_read, statements
from gatelab.languages.task_diff import TaskDiff

_ORDERINGS = {ast.Lt: "<", ast.LtE: "<", ast.Gt: ">", ast.GtE: ">"}
_BUILTINS = set(dir(builtins))
_MODULES = {"os", "re", "math", "shutil", "operator"}  # whose functions are often traded for methods
_DEEPEST_CALL = 3


class Successors:
    """Of the code that one function lost, or one statement outside any function."""

    def __init__(self, diff: TaskDiff, file: FileDiff, splices: list[Splice]) -> None:
        self._diff, self._file = diff, file
        self._function = file.home_of(splices[0])
        self.old, self.new = _sides(splices)

    def has_call(self, name: str) -> bool:
        """Whether it is still called, handed on or used as a decorator."""
        return name in _uses(self.new) or name in _uses(self._elsewhere)

    def has_part(self, part: ast.AST) -> bool:
        """Whether this very expression has a new place."""
        was, now = (sum(shape(n) == shape(part) for n in _nodes(side)) for side in (self.old, self.new))
        return now >= max(was, 1) or any(shape(node) == shape(part) for node in _nodes(self._elsewhere))

    def is_reworked(self, name: str) -> bool:
        """Whether the task also changes what a function of that name does."""
        homes = (file.home_of(splice) for file, splice in self._diff.behavioural())
        return any(home and home.name == name and home is not self._function for home in homes)

    def had_part(self, part: ast.AST) -> bool:
        return any(shape(node) == shape(part) for node in _nodes(self.old))

    @cached_property
    def retired_parameters(self) -> set[str]:
        """Parameters and fields that the task took from a definition. That is a change of its own."""
        found: set[str] = set()
        for _, splice in self._diff.behavioural():
            was, now = (
                {n.arg for n in splice.walk(side) if isinstance(n, ast.arg)}
                | {name for n in side if isinstance(n, ast.AnnAssign) for name in names_bound(n)}
                for side in (splice.before, splice.after)
            )
            found |= was - now
        return found

    def has_statement(self, kind: type[ast.AST] | tuple[type[ast.AST], ...]) -> bool:
        return any(isinstance(node, kind) for node in self.new + self._elsewhere)

    def has_nothing_to_guard(self, guard: ast.If) -> bool:
        """Whether it checked a value for old code to use, and the function no longer uses that value."""
        subject, inside = names_used(guard.test) - _BUILTINS, set(ast.walk(guard))
        used = names_read(node for node in _nodes(self.old) if node not in inside)
        return self._function is not None and subject <= used and not subject <= names_used(self._function)

    def translates_an_error(self, guard: ast.AST) -> bool:
        """Whether what the guard raised is now raised by a handler: the code tries, in place of asking first."""
        handlers = (node for node in self.new if isinstance(node, ast.ExceptHandler))
        return any(_raised(guard) & _raised(handler) for handler in handlers)

    def stores(self, target: ast.expr) -> bool:
        """Whether an attribute or item is still set, or is gone from the project altogether."""
        name = last_name(target)
        nodes = _nodes(self.new + self._elsewhere)
        is_set = any(last_name(n) == name and is_target(n) for n in nodes)
        is_set |= any(isinstance(node, ast.keyword) and node.arg == name for node in _nodes(self.new))
        is_filled = isinstance(target, ast.Subscript) and name in names_read(_nodes(self.new))
        return is_set or is_filled or not self._diff.code_at_head.paths_holding(name)

    def lacks_test(self, test: ast.AST) -> bool:
        return isinstance(test, ast.expr) and not any(map(self._has_test, atoms(test)))

    def _has_test(self, test: ast.expr) -> bool:
        """Whether the same thing is still asked, however it is spelled. A moved bound is an edit, not a loss."""
        if any(_key(test) == _key(each) for node in self.new for each in _tests(node)):
            return True
        if any(self._asks_the_same(test, each, self._gone) for each in self._fresh_tests):
            return True
        others = (each for node in self._elsewhere for each in _tests(node, with_results=True))
        return any(self._asks_the_same(test, each, self._variables) for each in others)

    def mentions(self, test: ast.expr) -> bool:
        """Whether one new statement speaks of all that the test did, as when a table replaces a chain of `if`."""
        return any(words(test) - _BUILTINS <= self._expanded(header_nodes(node)) for node in self.new)

    def branches_on(self, test: ast.expr) -> bool:
        """Whether a new test has the same subject, as when a chain of ranges is cut in other places."""
        subject = names_used(test) - _BUILTINS
        return any(subject <= self._expanded(ast.walk(each)) for each in self._fresh_tests)

    @cached_property
    def _fresh_tests(self) -> list[ast.expr]:
        old = {_key(each) for node in self.old for each in _tests(node)}
        return [each for node in self.new for each in _tests(node) if _key(each) not in old]

    def _asks_the_same(self, old: ast.expr, new: ast.expr, renamed: set[str]) -> bool:
        if any(isinstance(node, ast.NamedExpr) and {node.target.id} == words(old) for node in ast.walk(new)):
            return True
        wanted, found = words(old) - renamed, self._expanded(ast.walk(new))
        if wanted - self._variables - _BUILTINS:
            return wanted - {"len", "bool"} <= found or _is_same_bound(old, new, renamed)
        if not wanted - _BUILTINS:  # only its form is left to go by
            return _blind(old) == _blind(new)
        asked = words(new) - _BUILTINS - ({"0"} if isinstance(old, ast.Name) else set())  # `n` for `n != 0`
        return wanted - {"len", "bool"} <= found and (asked <= wanted or len(wanted - _BUILTINS) > 1)

    def _expanded(self, nodes: Iterable[ast.AST]) -> set[str]:
        """Their words, with those of the new variables and constants that they read."""
        found = set[str]().union(*(words(node) for node in nodes if isinstance(node, ast.expr | ast.pattern)))
        for _ in range(_DEEPEST_CALL):
            found = found.union(*(self._definitions.get(word, ()) for word in found))
        return found

    @cached_property
    def _definitions(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for node in (*self.new, *self._elsewhere, *self._file.after.tree.body):
            if isinstance(node, ast.Assign | ast.AnnAssign | ast.For):
                for name in names_bound(node.target if isinstance(node, ast.For) else node) or names_bound(node):
                    found.setdefault(name, set()).update(words(getattr(node, "iter", None) or node))
        return found

    @cached_property
    def _variables(self) -> set[str]:
        return self._kept | self._gone

    @cached_property
    def _kept(self) -> set[str]:
        return scope_names(self._function) if self._function else set()

    @cached_property
    def _gone(self) -> set[str]:
        return names_stored(_nodes(self.old)) - self._kept

    @cached_property
    def _elsewhere(self) -> list[ast.AST]:
        found: list[ast.AST] = []
        old_header, header = _sides(
            [s for s in self._file.behavioural if s.header_only and s.after == [self._function]]
        )
        seen, latest = _uses(self.old + old_header), self.new + header
        for _ in range(_DEEPEST_CALL):
            names = _uses(latest) - seen - _BUILTINS - {"", self._function.name if self._function else ""}
            seen |= names
            functions = [function for name in sorted(names) for function in self._diff.code_at_head.definitions(name)]
            latest = [node for function in functions for node in statements(function)]
            found += latest
        return found + list(self._new_code_of_callers())

    def _new_code_of_callers(self) -> Iterator[ast.AST]:
        """A caller that is new itself does not count: the old callers still come in unchecked."""
        if self._function is None:
            return
        for file, splice in self._diff.behavioural():
            caller = file.home_of(splice)
            if caller and caller is not self._function and self._function.name in names_used(caller):
                yield from splice.statements_of(splice.after)


def atoms(test: ast.expr) -> list[ast.expr]:
    """The parts of a condition between `and`, `or` and `not`."""
    if isinstance(test, ast.BoolOp):
        return [atom for value in test.values for atom in atoms(value)]
    return atoms(test.operand) if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not) else [test]


def words(node: ast.AST) -> set[str]:
    """Its names, attributes and literals. `row["id"]` and `row.id` have the same, and `os.path.exists` has one."""
    nodes = list(ast.walk(node))
    calls = [part for part in nodes if isinstance(part, ast.Call)]
    counts_items = any(last_name(call) == "len" for call in calls)
    values = (part.value for part in nodes if isinstance(part, ast.Constant) and part.value not in (None, ""))
    literals = {str(value) for value in values if not isinstance(value, bool) and not (counts_items and value == 0)}
    paths = [dotted(call).split(".") for call in calls]
    modules = {name for path in paths if path[0] in _MODULES for name in path[:-1]}
    return (names_read(nodes) - modules) | literals


def _raised(node: ast.AST) -> set[str]:
    return {last_name(inner.exc) for inner in statements(node) if isinstance(inner, ast.Raise) and inner.exc}


def _sides(splices: list[Splice]) -> tuple[list[ast.AST], list[ast.AST]]:
    """Their statements at base, and at head."""
    old = [node for splice in splices for node in splice.statements_of(splice.before)]
    new = [node for splice in splices for node in splice.statements_of(splice.after)]
    return old, new


def _nodes(side: list[ast.AST]) -> Iterator[ast.AST]:
    return (node for statement in side for node in header_nodes(statement))


def _uses(side: list[ast.AST]) -> set[str]:
    calls = [node for node in _nodes(side) if isinstance(node, ast.Call)]
    marks = [each for node in side for each in getattr(node, "decorator_list", ()) if not isinstance(each, ast.Call)]
    handed = [part for call in calls for part in call.args if isinstance(part, ast.Name | ast.Attribute)]
    return set(map(last_name, calls + marks + handed))


def _tests(statement: ast.AST, with_results: bool = False) -> Iterator[ast.expr]:
    for node in (statement, *header_nodes(statement)):
        match node:
            case ast.If(test) | ast.While(test) | ast.IfExp(test) | ast.Assert(test):
                yield from atoms(test)
            case ast.Assign(value=ast.BoolOp() as test) | ast.Return(ast.BoolOp() as test):
                yield from atoms(test)
            case ast.Return(ast.expr() as test) if with_results:
                yield from atoms(test)
            case ast.comprehension(ifs=tests):
                yield from (atom for test in tests for atom in atoms(test))
            case ast.Call(ast.Name("any" | "all"), [ast.GeneratorExp(test) | ast.ListComp(test)]):
                yield from atoms(test)
            case ast.Match(subject, cases):
                values = [n for case in cases for n in ast.walk(case.pattern) if isinstance(n, ast.expr)]
                yield ast.Tuple([subject, ast.Name("isinstance", ast.Load()), *values], ast.Load())


def _key(test: ast.expr) -> object:
    """The same for a comparison and its opposite."""
    return shape([test.left, *test.comparators]) if isinstance(test, ast.Compare) else shape(test)


def _blind(test: ast.expr) -> list[type]:
    return [type(node) for node in ast.walk(test) if not isinstance(node, ast.cmpop)]


def _is_same_bound(old: ast.expr, new: ast.expr, renamed: set[str]) -> bool:
    """As with `n > 10` and `n >= LIMIT`."""
    if not (isinstance(old, ast.Compare) and isinstance(new, ast.Compare)):
        return False
    was, now = (_ORDERINGS.get(type(test.ops[0]), type(test.ops[0])) for test in (old, new))
    return was == now and _blind(old.left) == _blind(new.left) and words(old.left) - renamed <= words(new.left)
