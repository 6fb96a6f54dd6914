"""Lines an edited statement up with its old form, part by part."""

import ast
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from gatelab.languages.python.shape import shape
from gatelab.languages.python.source import BLOCK_FIELDS, block_children, first_line_of, last_name, names_bound

Assignment = tuple[ast.AST, str, object]  # a node of head, one of its fields, and another value for it


class Place(NamedTuple):
    """Where a part stands in head's tree."""

    holder: ast.AST
    field: str
    position: int | None = None

    def filled(self, part: ast.AST) -> Assignment:
        if self.position is None:
            return self.holder, self.field, part
        parts = getattr(self.holder, self.field)
        return self.holder, self.field, [*parts[: self.position], part, *parts[self.position + 1 :]]

    def inserted(self, *added: ast.AST) -> Assignment:
        parts = getattr(self.holder, self.field)
        return self.holder, self.field, [*parts[: self.position], *added, *parts[self.position :]]


class Pair(NamedTuple):
    old: ast.AST
    new: ast.AST | None  # None if it was dropped from a list
    place: Place
    is_replaced: bool = False  # it was dropped, and something unlike it took its place


def counterpart_among(olds: Sequence[ast.AST], new: ast.AST) -> ast.AST | None:
    """The old statement that this one is most likely an edit of."""
    similar = [old for old in olds if _may_become(old, new)]
    if len(similar) < 2:
        return next(iter(similar), None)
    text = first_line_of(new)
    return max(similar, key=lambda old: SequenceMatcher(None, first_line_of(old), text).ratio())


def _may_become(old: ast.AST, new: ast.AST) -> bool:
    if isinstance(old, ast.Expr) and isinstance(new, ast.Expr):
        return last_name(old.value) == last_name(new.value)
    if isinstance(new, ast.Assign | ast.AnnAssign):
        return isinstance(old, ast.Assign | ast.AnnAssign) and names_bound(old) == names_bound(new)
    return type(old) is type(new)


def paired_parts(old: ast.AST, new: ast.AST) -> Iterator[Pair]:
    """Outer parts first. Nested statements are left out, and so is the inside of what is equal or unlike."""
    is_compound = not isinstance(new, ast.expr) and bool(block_children(new))
    for field, value in ast.iter_fields(new):
        was = getattr(old, field, None)
        if isinstance(value, list) and isinstance(was, list) and not (is_compound and field in BLOCK_FIELDS):
            pairs = list(_paired_lists(was, new, field))
        elif isinstance(value, ast.AST) and isinstance(was, ast.AST):
            pairs = [Pair(was, value, Place(new, field))]
        else:
            continue
        for pair in pairs:
            yield pair
            if pair.new and _are_alike(pair.old, pair.new) and ast.dump(pair.old) != ast.dump(pair.new):
                yield from paired_parts(pair.old, pair.new)


def _are_alike(old: ast.AST, new: ast.AST) -> bool:
    return type(old) is type(new) and (not isinstance(old, ast.Call) or last_name(old) == last_name(new))


def _paired_lists(was: list[object], holder: ast.AST, field: str) -> Iterator[Pair]:
    olds, news = [part for part in was if isinstance(part, ast.AST)], getattr(holder, field)
    unpaired = {index: part for index, part in enumerate(news) if isinstance(part, ast.AST)}
    partner: dict[ast.AST, int] = {}
    is_named = field in ("keywords", "decorator_list") or isinstance(holder, ast.BoolOp)
    # An argument is known by its position, unless there are now more or fewer.
    is_positional = not is_named and len(olds) == len(news) and not isinstance(holder, ast.List | ast.Set)
    keys = () if is_positional else (shape, _name)
    for key in keys:
        positions: dict[Hashable, list[int]] = {}
        for index, part in unpaired.items():
            positions.setdefault(key(part), []).append(index)
        for old in olds:
            if old not in partner and (wanted := key(old)) and positions.get(wanted):
                partner[old] = positions[wanted].pop(0)
                del unpaired[partner[old]]
    left = [old for old in olds if old not in partner]
    if not is_named and len(left) <= len(unpaired):
        partner |= dict(zip(left, unpaired, strict=False))
    position = 0
    for old in olds:
        if old in partner:
            position = partner[old] + 1
            yield Pair(old, news[partner[old]], Place(holder, field, partner[old]))
        else:
            yield Pair(old, None, Place(holder, field, position), bool(unpaired))


def _name(part: ast.AST) -> Hashable:
    if isinstance(part, ast.keyword | ast.arg):
        return part.arg or "**"
    return last_name(part)
