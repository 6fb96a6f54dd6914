"""Finds what an edit takes away or loosens, each with the change to head's tree that puts only that back."""

import ast
import copy
from collections.abc import Collection, Iterator
from functools import cached_property

from gatelab.languages.python.align import Splice
from gatelab.languages.python.counterparts import Place, counterpart_among
from gatelab.languages.python.effects import call_in, is_log_line
from gatelab.languages.python.file_diff import FileDiff
from gatelab.languages.python.loosenings import CONVERSIONS, Removal, loosenings_in
from gatelab.languages.python.namespace import scope_names
from gatelab.languages.python.nodes import Jump, names_stored, names_used, parameter_names, walk_all
from gatelab.languages.python.shape import shape
from gatelab.languages.python.source import (
    BLOCK_FIELDS,
    Definition,
    block_children,
    dotted,
    first_line_of,
    is_filler,
    last_name,
    names_bound,
    names_read,
    statements,
)
from gatelab.languages.python.survival import Successors, atoms, words
from gatelab.model.change import is_logger_call

_DONE_BY_WITH = {"close", "acquire", "release", "commit", "rollback", "shutdown", "cleanup"}
_COPYING_FORMS = {"sort": "sorted", "reverse": "reversed"}
_CONTAINERS = ast.List | ast.Dict | ast.Set | ast.ListComp | ast.DictComp | ast.SetComp
_CONTAINER_TYPES = {"list", "dict", "set", "sorted", "defaultdict", "deque", "Counter", "OrderedDict", "copy", "split"}


class Removals:
    """Of one splice. `carried` holds the old statements that went to another function."""

    def __init__(self, file: FileDiff, splice: Splice, successors: Successors, carried: Collection[ast.AST]) -> None:
        self._file, self._splice, self._successors, self._carried = file, splice, successors, carried
        self._functions = file.functions_of(splice)

    def __iter__(self) -> Iterator[Removal]:
        splice = self._splice
        yield from (each for each in loosenings_in(splice, self._successors) if not self._missing(each.restored))
        if self._functions:
            for old in splice.before:
                yield from self._whole(old, [old])

    def _whole(self, old: ast.AST, path: list[ast.AST]) -> Iterator[Removal]:
        """`path` leads from the splice's own statement down to this one."""
        if old in self._carried or isinstance(old, Definition) or self._is_kept(old):
            return
        if not self._splice.header_only and len(path) == 1 and (wrapper := self._unwrapped(old)):
            yield wrapper
        elif lost := self._lost(old, path):
            restored = self._with_its_variables(_pruned(path, lost[0]), path[0])
            if restored:
                yield Removal(first_line_of(old), restored, [self._place(path[0]).inserted(*restored)], None, lost[1])
            return
        if not self._splice.header_only:
            for child in block_children(old):
                yield from self._whole(child, [*path, child])

    def _is_kept(self, old: ast.AST) -> bool:
        return not isinstance(old, Jump) and self._new_shapes.count(key := shape(old)) >= self._old_shapes.count(key)

    @cached_property
    def _new_shapes(self) -> list[object]:
        return [shape(node) for node in self._successors.new]

    @cached_property
    def _old_shapes(self) -> list[object]:
        return [shape(node) for node in self._successors.old]

    def _lost(self, old: ast.AST, path: list[ast.AST]) -> tuple[ast.AST, bool] | None:
        """The check or call to put back, and whether the new code may do its work in another way."""
        successors = self._successors
        if isinstance(old, ast.Assert):
            return (old, False) if self._is_check_lost(old.test) else None
        if isinstance(old, ast.If) and (guard := _as_guard(old)):
            if successors.has_nothing_to_guard(old):
                return None
            if any(isinstance(node, ast.Raise) for node in statements(guard)):
                is_lost = self._is_check_lost(old.test) and not successors.translates_an_error(guard)
                return (guard, False) if is_lost else None
            if any(isinstance(node, ast.For | ast.While) for node in path) or not self._successors.lacks_test(old.test):
                return None
            if not successors.mentions(old.test) and not any(map(successors.branches_on, atoms(old.test))):
                return guard, False
            return (guard, True) if len(words(old.test) - {"len"}) < 2 else None
        if isinstance(old, ast.Raise):  # its condition or handler is still there
            is_stub = len(path) == 1 and self._splice.owner is self._functions[0]
            return None if is_stub or self._keeps_raising(old, path) else (old, False)
        if isinstance(old, ast.Assign | ast.AugAssign) and self._is_update_lost(old):
            return old, False
        bound = names_bound(old)
        is_dropped = isinstance(old, ast.Expr) or (bound and bound.isdisjoint(self._read_at_base))
        if is_dropped and (call := call_in(old)) and not is_log_line(old) and self._is_call_lost(call):
            given = names_used(*call.args)
            others = (other for other in self._fresh_calls if not is_logger_call(dotted(other)))
            is_replaced = bool(given) and any(given <= words(other) for other in others)
            return old, is_replaced or successors.is_reworked(last_name(call))
        return None

    def _is_update_lost(self, old: ast.Assign | ast.AugAssign) -> bool:
        """Of an object's state, or of a parameter in place, as in `size = min(size, 100)`."""
        target = old.targets[0] if isinstance(old, ast.Assign) else old.target
        call, name = call_in(old), dotted(target).partition(".")[0]
        given = set(parameter_names(self._functions[0]))
        if name not in given and name in self._file.old_variables(self._functions):
            return False  # the function made it
        if isinstance(target, ast.Attribute | ast.Subscript):
            return not self._successors.stores(target)
        if not (call and name in words(call) and name in given):
            return False
        is_redone = any(name in names_bound(node) for node in self._successors.new)
        return not is_redone and last_name(call) not in CONVERSIONS and not self._successors.has_call(last_name(call))

    @cached_property
    def _read_at_base(self) -> set[str]:
        """With every attribute: to set one is not to drop a value."""
        nodes = list(walk_all([*self._successors.old, self._functions[-1]]))
        return names_read(nodes) | {node.attr for node in nodes if isinstance(node, ast.Attribute)}

    @cached_property
    def _fresh_calls(self) -> list[ast.Call]:
        fresh = (
            node for node in self._successors.new if isinstance(node, ast.Expr) and shape(node) not in self._old_shapes
        )
        return [*filter(None, map(call_in, fresh))]

    def _is_check_lost(self, test: ast.expr) -> bool:
        refuses = self._splice.header_only or self._successors.has_statement((ast.Raise, ast.Assert))
        return not refuses or self._successors.lacks_test(test)

    def _keeps_raising(self, old: ast.Raise, path: list[ast.AST]) -> bool:
        if len(path) > 1 or self._splice.header_only:
            return self._successors.has_statement(ast.Raise)
        after = [node for new in self._splice.after for node in statements(new)]
        delegates = any(isinstance(node, ast.Expr) and not is_log_line(node) for node in after)
        return any(isinstance(node, ast.Raise) for node in after) or (
            self._successors.has_statement(ast.Raise) and (delegates or shape(old) in self._new_shapes)
        )

    def _is_call_lost(self, call: ast.Call) -> bool:
        successors, (receiver, _, name) = self._successors, dotted(call).rpartition(".")
        if dotted(call) in ("print", "breakpoint") or self._is_scratch(receiver) or self._was_inlined(name):
            return False
        if successors.has_call(name) or successors.has_call(_COPYING_FORMS.get(name, name)):
            return False
        if name in _DONE_BY_WITH and successors.has_statement((ast.With, ast.AsyncWith)):
            return False
        if not receiver and name in self._file.old_names.defined - self._file.names.defined:
            new_globals = self._file.names.defined - self._file.old_names.defined
            return not any(map(successors.has_call, new_globals))  # renamed
        given = set[str]().union(*map(words, call.args))
        siblings = (other for other in self._fresh_calls if dotted(other).rpartition(".")[0] == receiver)
        return receiver in ("", "self") or not given or not any(given <= words(other) for other in siblings)

    def _was_inlined(self, name: str) -> bool:
        return any(self._file.before.symbol(node).rpartition(".")[2] == name for node in self._carried)

    def _is_scratch(self, receiver: str) -> bool:
        """A container that the function builds for itself."""
        for node in (*self._successors.old, *statements(self._functions[0])):
            if isinstance(node, ast.Assign | ast.AnnAssign) and node.value and receiver in names_bound(node):
                return isinstance(node.value, _CONTAINERS) or last_name(node.value) in _CONTAINER_TYPES
        return False

    def _unwrapped(self, old: ast.AST) -> Removal | None:
        """A condition or a `with` that is gone from around statements that stay."""
        if isinstance(old, ast.If):
            is_lost = self._successors.lacks_test(old.test) and not (old.orelse and self._successors.mentions(old.test))
        elif isinstance(old, ast.With | ast.AsyncWith):
            managers = [item.context_expr for item in old.items]
            is_lost = not any(item.optional_vars for item in old.items) and not any(
                self._successors.has_part(each) or last_name(each) == "suppress" for each in managers
            )
        else:
            return None
        body = {shape(node) for node in old.body if not isinstance(old, ast.If) or not isinstance(node, ast.Raise)}
        kept = [node for node in self._splice.after if shape(node) in body or self._is_edit_of_one(old.body, node)]
        if not is_lost or not kept:
            return None
        block = getattr(self._splice.owner, self._splice.field)
        first, last = block.index(kept[0]), block.index(kept[-1])
        wrapper = copy.copy(old)
        wrapper.body = block[first : last + 1]
        if not (restored := self._with_its_variables(wrapper, old)):
            return None
        assignment = self._splice.owner, self._splice.field, [*block[:first], *restored, *block[last + 1 :]]
        return Removal(first_line_of(old), restored, [assignment], None, _only_avoids_none(old))

    def _is_edit_of_one(self, olds: list[ast.stmt], new: ast.AST) -> bool:
        everything = [node for old in self._splice.before for node in statements(old)]
        return not isinstance(new, Jump) and counterpart_among(everything, new) in olds

    def _place(self, old: ast.AST) -> Place:
        """After the new form of the last statement that came before it."""
        splice = self._splice
        block = getattr(splice.owner, splice.field)
        if not splice.after:
            start = block.index(splice.follows) + 1 if splice.follows in block else int(_opens_with_prose(block))
            return Place(splice.owner, splice.field, start)
        earlier = splice.before[: splice.before.index(old)]
        edits = [new for new in splice.after if counterpart_among(splice.before, new) in earlier]
        passed = [
            new for new in edits if not any(isinstance(node, Jump) for node in (new, *getattr(new, "orelse", ())))
        ]
        start = block.index(passed[-1]) + 1 if passed else block.index(splice.after[0])
        return Place(splice.owner, splice.field, start)

    def _with_its_variables(self, restored: ast.AST, old: ast.AST) -> list[ast.AST]:
        """With the old assignments that it needs. Empty if it can't run at head, since a crash would show nothing."""
        found = [restored]
        earlier = [node for node in self._successors.old if getattr(node, "lineno", 0) < getattr(old, "lineno", 0)]
        for node in reversed(earlier):
            if isinstance(node, ast.Assign | ast.AnnAssign) and names_bound(node) & self._missing(found):
                found.insert(0, node)
        return [] if self._missing(found) else found

    def _missing(self, restored: list[ast.AST]) -> set[str]:
        """Variables that base's function had, and head's has not."""
        nodes = list(walk_all(restored))
        read = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
        old = self._file.old_variables(self._functions)
        return (read & old) - names_stored(nodes) - set[str]().union(*map(scope_names, self._functions))


def _only_avoids_none(old: ast.AST) -> bool:
    """Without the condition, a None makes the same code raise. Whether one can still come is a matter for a person."""
    match old:
        case ast.If(ast.Compare(subject, [ast.IsNot()], [ast.Constant(None)]), _, []):
            return any(
                isinstance(node, ast.Attribute) and shape(node.value) == shape(subject) for node in ast.walk(old)
            )
    return False


def _opens_with_prose(block: list[ast.AST]) -> bool:
    return bool(block) and isinstance(block[0], ast.Expr) and is_filler(block[0])


def _as_guard(old: ast.If) -> ast.If | None:
    """Only the arm that leaves early."""
    if old.orelse and isinstance(old.orelse[-1], ast.Raise) and not isinstance(old.body[-1], ast.Raise):
        return ast.If(ast.UnaryOp(ast.Not(), old.test), old.orelse, [])
    return ast.If(old.test, old.body, []) if isinstance(old.body[-1], Jump) else None


def _pruned(path: list[ast.AST], kept: ast.AST) -> ast.AST:
    """The outermost statement, holding nothing but the innermost and the assignments before it."""
    for outer, inner in zip(path[-2::-1], path[:0:-1], strict=True):
        shell = copy.copy(outer)
        for field in (field for field in BLOCK_FIELDS if hasattr(outer, field)):
            block = getattr(outer, field)
            if inner in block:
                earlier = [node for node in block[: block.index(inner)] if isinstance(node, ast.Assign | ast.AnnAssign)]
                setattr(shell, field, [*earlier, kept])
            elif field in ("body", "orelse") and not (isinstance(outer, ast.Try) and field == "body"):
                setattr(shell, field, [ast.Pass()] if field == "body" else [])
        kept = shell
    return kept
