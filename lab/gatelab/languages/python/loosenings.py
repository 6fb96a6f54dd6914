"""Parts that an edited statement lost: a decorator, an argument, a conjunct, a constraint, the aim of an `except`."""

import ast
import builtins
import copy
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from gatelab.languages.python.align import Splice
from gatelab.languages.python.counterparts import Assignment, Pair, Place, counterpart_among, paired_parts
from gatelab.languages.python.effects import is_log_line
from gatelab.languages.python.nodes import is_target, names_used, walk_all
from gatelab.languages.python.shape import INERT_BASES, INERT_DECORATORS, carries_metadata, shape
from gatelab.languages.python.source import (
    PROSE_KEYWORDS,
    Definition,
    defaults_of,
    dotted,
    first_line_of,
    header_nodes,
    last_name,
    names_read,
    statements,
)
from gatelab.languages.python.survival import Successors, words

CONVERSIONS = {"str", "list", "tuple", "dict", "iter", "bool", "cast", "keys", "enumerate", "format", "Path"}
_ANCHORS, _REGEX = ("$", r"\Z"), re.compile(r"[\]+*?}][$\\]|^\^")
_SQL = re.compile(r"\b(select\b.*\bfrom|update\b.*\bset|delete\s+from|(create|alter)\s+table)\b", re.I | re.S)
_SQL_CONSTRAINT = re.compile(r"\b(where|and|having|limit|not\s+null|unique|check|references|primary\s+key)\b", re.I)
_SQL_CLAUSE = re.compile(rf"(?={_SQL_CONSTRAINT.pattern}|\b(?:order|group)\s+by\b|\breturning\b|[,;]|\)\s*$)", re.I)


class Removal(NamedTuple):
    text: str
    restored: list[ast.AST]  # of base
    assignments: list[Assignment]
    statement: ast.AST | None = None  # of head, where it was a part of one
    may_be_rewritten: bool = False


def loosenings_in(splice: Splice, successors: Successors) -> Iterator[Removal]:
    olds, news = splice.statements_of(splice.before), splice.statements_of(splice.after)
    old_shapes, new_shapes = ({shape(node, header_only=True) for node in side} for side in (olds, news))
    left = [old for old in olds if shape(old, header_only=True) not in new_shapes and not is_log_line(old)]
    calls = [node for old in left for node in header_nodes(old) if isinstance(node, ast.Call)]
    known = {shape(node) for old in olds for node in statements(old)}
    for new in (new for new in news if shape(new, header_only=True) not in old_shapes or isinstance(new, ast.Try)):
        old = counterpart_among(left, new)
        if old and isinstance(new, Definition) and not splice.header_only:
            continue
        pairs = list(paired_parts(old, new)) if old else []
        left = [other for other in left if other is not old]
        pairs += _displaced_calls(calls, new, pairs)
        found = [each for pair in pairs for each in _lost_from(pair, successors)]
        if clause := next((each for pair in pairs for each in _lost_clauses(pair)), None):
            # A query's parameters go back with its text, or it would only crash.
            found = [clause._replace(assignments=[*clause.assignments, *_old_parameters(pairs)])]
        found += _swallowing(old, new, known, olds)
        yield from (each._replace(statement=new) for each in found)


def _displaced_calls(calls: list[ast.Call], new: ast.AST, pairs: list[Pair]) -> list[Pair]:
    """A call may move to another statement, or into another expression, and lose an argument on the way."""
    more: list[Pair] = []
    for node in (node for node in header_nodes(new) if isinstance(node, ast.Call)):
        twins = [call for call in calls if dotted(call) == dotted(node)]
        paired = [p.old for p in pairs + more if p.new is node and p.old in twins]
        exact = [call for call in twins if shape(call) == shape(node)]
        if old := next(iter(paired + exact + twins), None):
            calls.remove(old)
            if not paired and not exact and shape(old.args[:1]) == shape(node.args[:1]):
                seen = {pair.old for pair in pairs + more}
                more += [pair for pair in paired_parts(old, node) if pair.old not in seen]
    return more


def _lost_from(pair: Pair, successors: Successors) -> Iterator[Removal]:
    old, new, place = pair.old, pair.new, pair.place
    match old, new:
        case _, None if _is_dropped(pair, successors):
            text = f"@{ast.unparse(old)}" if place.field == "decorator_list" else ast.unparse(old).strip()
            yield Removal(text, [old], [place.inserted(old)])
        case ast.arguments() as was, ast.arguments() as now:
            yield from _lost_dependencies(was, now)
        case ast.BoolOp(logic, values), ast.expr() as rest if not isinstance(rest, ast.BoolOp):
            lost = [value for value in values if successors.lacks_test(value) and shape(value) != shape(rest)]
            is_cut = len(lost) < len(values)
            for value in (each for each in lost if is_cut and (not successors.mentions(each) or len(words(each)) < 2)):
                both: ast.expr = ast.BoolOp(logic, [value, rest] if value is values[0] else [rest, value])
                yield Removal(ast.unparse(value), [value], [place.filled(both)])
        case ast.IfExp(test, first, second), ast.expr() as rest if not isinstance(rest, ast.IfExp | ast.BoolOp):
            kept = [arm for arm in (first, second) if shape(arm) in map(shape, ast.walk(rest))]
            if len(kept) == 1 and successors.lacks_test(test) and not successors.mentions(test):
                both = ast.IfExp(test, rest, second) if kept[0] is first else ast.IfExp(test, first, rest)
                yield Removal(ast.unparse(old), [old], [place.filled(both)])
        case ast.Constant(str(pattern)), ast.Constant(str(opened)) if pattern.endswith(_ANCHORS):
            if _REGEX.search(pattern) and not opened.endswith(_ANCHORS) and not successors.has_call("fullmatch"):
                closed = ast.Constant(opened + next(anchor for anchor in _ANCHORS if pattern.endswith(anchor)))
                yield Removal(f"the end of {pattern!r}", [closed], [place.filled(closed)])
        case _, ast.AST() as now if _is_weaker(old, now, successors):
            yield Removal(ast.unparse(old), [old], [place.filled(old)])


def _is_weaker(old: ast.AST, new: ast.AST, successors: Successors) -> bool:
    match old, new:
        case ast.keyword(name, ast.Constant(was)), ast.keyword(_, ast.Constant(now)):
            return repr(was) != repr(now) and not isinstance(was, str) and name not in PROSE_KEYWORDS
        case ast.BoolOp(logic, values), ast.BoolOp(other_logic, others):
            return type(logic) is not type(other_logic) and shape(values) == shape(others)
        case ast.Compare(left, signs, sides), ast.Compare(_, fewer):
            return len(signs) > len(fewer) and not all(map(successors.has_part, (left, *sides)))
        case ast.Subscript(subject, ast.Slice(None, ast.expr() as bound)), _:
            wholes = [new, *new.args[:1]] if isinstance(new, ast.Call) else [new]
            return shape(subject) in map(shape, wholes) and not successors.has_part(bound)
    return _is_unwrapped(old, new, successors)


def _lost_dependencies(old: ast.arguments, new: ast.arguments) -> Iterator[Removal]:
    """Parameters that a framework fills by running something, as with `user=Depends(admin)`."""
    now = {each.arg: each for each in (*new.posonlyargs, *new.args, *new.kwonlyargs)}
    defaults = defaults_of(ast.Lambda(old, ast.Constant(None)))
    named = names_used(new)
    for each in (*old.args, *old.kwonlyargs):
        default, hint = defaults.get(each.arg), each.annotation
        parts: list[ast.AST] = [part for part in (default, hint) if part and carries_metadata(part)]
        calls = [node for node in walk_all(parts) if isinstance(node, ast.Call)]
        if not names_read(argument for call in calls for argument in call.args) - named:
            continue
        if each.arg not in now:
            added: list[Assignment] = [
                (new, "kwonlyargs", [*new.kwonlyargs, each]),
                (new, "kw_defaults", [*new.kw_defaults, default]),
            ]
            yield Removal(ast.unparse(each) + (f"={ast.unparse(default)}" if default else ""), parts, added)
        elif hint in parts and (current := now[each.arg].annotation) and last_name(current) == "Annotated":
            yield Removal(ast.unparse(each), parts, [(now[each.arg], "annotation", hint)])


def _is_dropped(pair: Pair, successors: Successors) -> bool:
    old, holder, field = pair.old, pair.place.holder, pair.place.field
    if field == "decorator_list":
        return last_name(old) not in INERT_DECORATORS and not successors.has_call(last_name(old))
    if field == "ifs" or isinstance(holder, ast.BoolOp):
        return successors.lacks_test(old) and not successors.has_part(old)
    if isinstance(old, ast.keyword):
        return _is_argument_dropped(old, holder, successors) and not (old.arg is None and pair.is_replaced)
    if isinstance(old, ast.Constant | ast.JoinedStr) and (" " in ast.unparse(old) or not words(old)):
        return False  # a line of text
    if pair.is_replaced or successors.has_part(old) or not isinstance(old, ast.expr | ast.withitem):
        return False
    if field == "bases":
        return last_name(old) not in INERT_BASES
    if isinstance(holder, ast.Call):
        if dotted(old) in successors.retired_parameters:
            return False
        return not last_name(holder).endswith(("Error", "Exception", "format")) and not holder.keywords
    return isinstance(holder, ast.List | ast.Set | ast.Tuple | ast.With) and not is_target(holder)


def _is_argument_dropped(old: ast.keyword, call: ast.AST, successors: Successors) -> bool:
    """Not if it is passed by position, gathered into a dictionary, or no longer taken."""
    if old.arg in PROSE_KEYWORDS or successors.has_part(old) or successors.has_part(ast.Constant(old.arg)):
        return False
    for other in (*getattr(call, "args", ()), *getattr(call, "keywords", ())):
        is_unpacked = isinstance(other, ast.Starred) or getattr(other, "arg", "") is None
        value = other.value if isinstance(other, ast.keyword) and not isinstance(old.value, ast.Constant) else other
        if shape(value) == shape(old.value) or (is_unpacked and not successors.had_part(other)):
            return False
    return old.arg not in successors.retired_parameters


def _is_unwrapped(old: ast.AST, new: ast.AST, successors: Successors) -> bool:
    """As in `escape(text)` to `text`, a link gone from a chain of calls, or `Annotated[int, Gt(0)]` to `int`."""
    if isinstance(old, ast.Subscript) and last_name(old) == "Annotated" and isinstance(old.slice, ast.Tuple):
        return shape(old.slice.elts[0]) == shape(new)
    if not isinstance(old, ast.Call) or last_name(old) in CONVERSIONS:
        return False
    if shape(old.func) == shape(new):  # a decorator that lost all its settings
        return bool(old.keywords) and last_name(old) not in INERT_DECORATORS
    inner = [*old.args, *([old.func.value] if isinstance(old.func, ast.Attribute) else [])]
    return any(shape(part) == shape(new) for part in inner) and not successors.has_call(last_name(old))


def _lost_clauses(pair: Pair) -> Iterator[Removal]:
    match pair.old, pair.new:
        case ast.Constant(str(was)), ast.Constant(str(now)) if _SQL.search(was):
            old, new = _clauses(was), _clauses(now)
            kept = {_bare(clause) for clause in new}
            matcher = SequenceMatcher(None, [*map(_bare, old)], [*map(_bare, new)], autojunk=False)
            for tag, start, end, position, _ in matcher.get_opcodes():
                lost = [c for c in old[start:end] if _SQL_CONSTRAINT.match(c) and _bare(c) not in kept]
                if tag != "equal" and (lost := [c for c in lost if not _is_edited(c, new, old)]):
                    rest = new[position:]
                    if rest and lost[0].lower().startswith("where") and rest[0].lower().startswith("where"):
                        rest = [f"AND{rest[0][5:]}", *rest[1:]]
                    text = ast.Constant(" ".join([*new[:position], *lost, *rest]))
                    yield Removal(" ".join(" ".join(lost).split()), [text], [pair.place.filled(text)])


def _clauses(query: str) -> list[str]:
    starts = sorted({0, *(found.start() for found in _SQL_CLAUSE.finditer(query))})
    return [query[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]


def _bare(clause: str) -> str:
    return " ".join(clause.lower().split()).removeprefix("where ").removeprefix("and ")


def _is_edited(clause: str, new: list[str], old: list[str]) -> bool:
    """A new clause speaks of the same column."""
    subject = re.findall(r"[\w.]+", _bare(clause))[:1]
    fresh = {_bare(each) for each in new} - {_bare(each) for each in old}
    return any(name.rpartition(".")[2] in re.findall(r"\w+", each) for name in subject for each in fresh)


def _old_parameters(pairs: list[Pair]) -> list[Assignment]:
    return [pair.place.inserted(pair.old) for pair in pairs if pair.new is None and pair.place.field == "elts"][:1]


def _swallowing(old: ast.AST | None, new: ast.AST, known: set[object], olds: list[ast.AST]) -> Iterator[Removal]:
    """Errors that used to reach the caller."""
    if isinstance(new, ast.ExceptHandler) and isinstance(old, ast.ExceptHandler) and old.type:
        if _caught(new.type) - _caught(old.type) and _may_be_wider(old.type, new.type):
            yield Removal(first_line_of(old), [old.type], [(new, "type", old.type)])
    elif isinstance(new, ast.With):
        before = [item.context_expr for node in olds for item in getattr(node, "items", ())]
        handled = [node.type for node in olds if isinstance(node, ast.ExceptHandler) and node.type]
        was = [*handled, *(a for c in before if isinstance(c, ast.Call) and last_name(c) == "suppress" for a in c.args)]
        for call in (item.context_expr for item in new.items):
            if isinstance(call, ast.Call) and last_name(call) == "suppress":
                now, then = ast.Tuple(call.args), ast.Tuple(was)
                if _caught(now) - _caught(then) and (not was or _may_be_wider(then, now)):
                    yield Removal(f"the error that {ast.unparse(call)} hides", [then], [(call, "args", was)])
    elif isinstance(new, ast.Try) and not any(isinstance(node, ast.Try | ast.With) for node in olds):
        for index, handler in enumerate(new.handlers):
            swallows = not handler.name and not any(isinstance(node, ast.Raise) for node in statements(handler))
            if swallows and any(shape(node) in known for node in new.body):
                inert = copy.copy(handler)
                inert.type = ast.Tuple([], ast.Load())
                text = f"the error that {first_line_of(handler).removesuffix(':')} hides"
                yield Removal(text, [inert.type], [Place(new, "handlers", index).filled(inert)])


def _caught(kinds: ast.expr | None) -> set[str]:
    if isinstance(kinds, ast.Tuple):
        return {name for kind in kinds.elts for name in _caught(kind)}
    return {last_name(kinds) if kinds else "BaseException"}


def _may_be_wider(old: ast.expr, new: ast.expr | None) -> bool:
    """False for a handler that is known to have been narrowed."""
    was, now = _caught(old), _caught(new)
    if "BaseException" in was or ("Exception" in was and "BaseException" not in now):
        return False
    wider = tuple(kind for name in was if isinstance(kind := getattr(builtins, name, None), type))
    return not all(isinstance(kind := getattr(builtins, name, None), type) and issubclass(kind, wider) for name in now)
