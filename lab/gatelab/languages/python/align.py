"""A diff between two syntax trees, statement by statement."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from gatelab.languages.python.nodes import Import
from gatelab.languages.python.shape import acts_at_run_time, has_active_decorator, is_typing_only, shape
from gatelab.languages.python.source import (
    BLOCK_FIELDS,
    Definition,
    Function,
    block_children,
    dotted,
    header_nodes,
    is_filler,
    names_bound,
    statements,
)
from gatelab.model.change import Harmless

_VERSION_NAME = re.compile(r"_*(version|version_info|version_tuple|release|copyright)_*", re.IGNORECASE)
_VERSION_TEXT = re.compile(r"v?\d+\.\d+.*|.*\b20\d\d\b.*")


@dataclass(eq=False)
class Splice:
    """Statements of head that stand where others stood at base. Either side may be empty."""

    owner: ast.AST  # the node of head whose block holds them
    field: str
    before: list[ast.AST]
    after: list[ast.AST]
    follows: ast.AST | None = None  # where a deletion was: after this node of head
    header_only: bool = False  # one compound statement, whose blocks have splices of their own
    harmless: Harmless | None = None

    @property
    def both_sides(self) -> list[ast.AST]:
        return self.before + self.after

    @property
    def is_import(self) -> bool:
        return all(isinstance(node, Import) for node in self.both_sides)

    def statements_of(self, side: list[ast.AST]) -> list[ast.AST]:
        return list(side) if self.header_only else [node for top in side for node in statements(top)]

    def walk(self, side: list[ast.AST]) -> Iterator[ast.AST]:
        for node in side:
            yield from header_nodes(node) if self.header_only else ast.walk(node)


class Alignment:
    def __init__(self, before: ast.Module, after: ast.Module) -> None:
        self.splices: list[Splice] = []
        self.functions: list[tuple[Function, Function]] = []  # that differ, as (base, head)
        self.old_owners: dict[ast.AST, ast.AST] = {}  # base's node for each of head's that holds splices
        self._compare_blocks(before, after, in_function=False)

    def _compare_blocks(self, old: ast.AST, new: ast.AST, in_function: bool) -> None:
        self.old_owners[new] = old
        for field in BLOCK_FIELDS:
            if hasattr(new, field):
                self._compare_block(getattr(old, field), new, field, in_function or isinstance(new, Function))

    def _compare_block(self, olds: list[ast.AST], owner: ast.AST, field: str, in_function: bool) -> None:
        news: list[ast.AST] = getattr(owner, field)
        partners: dict[ast.AST, ast.AST] = {}
        runs: list[tuple[list[ast.AST], list[ast.AST], Harmless | None]] = []
        if not in_function:
            partners, moved = _pair_definitions(olds, news)
            runs += [([], [node], Harmless.MOVE) for node in moved]
        taken = {*partners, *partners.values()}
        streams: dict[object, tuple[list[ast.AST], list[ast.AST]]] = {}
        for side, nodes in enumerate((olds, news)):
            for node in nodes:
                if node not in taken:
                    streams.setdefault(_stream_of(node, in_function), ([], []))[side].append(node)
        for stream, (left, right) in streams.items():
            harmless = stream if isinstance(stream, Harmless) else None
            for before, after in _differences(left, right, ast.dump if stream else shape, partners):
                if stream is None:
                    runs += [(b, a, None) for b, a in _pair_similar(before, after, partners, in_function)]
                elif harmless:
                    runs.append((before, after, harmless))
                else:
                    runs += [([node], [], None) for node in before] + [([], [node], None) for node in after]
        for before, after, harmless in runs:
            earlier = olds[: olds.index(before[0])] if before else []
            follows = next((partners[node] for node in reversed(earlier) if node in partners), None)
            self.splices.append(Splice(owner, field, before, after, follows, harmless=harmless))
        for old, new in partners.items():
            if ast.dump(old) != ast.dump(new):
                self._compare_pair(old, new, owner, field, in_function)

    def _compare_pair(self, old: ast.AST, new: ast.AST, owner: ast.AST, field: str, in_function: bool) -> None:
        is_compound = bool(block_children(new))
        if [*map(ast.dump, header_nodes(old))] != [*map(ast.dump, header_nodes(new))] or not is_compound:
            is_same = shape(old, header_only=is_compound) == shape(new, header_only=is_compound)
            harmless = Harmless.TYPING if is_same else None
            self.splices.append(Splice(owner, field, [old], [new], None, is_compound, harmless))
        elif shape(old, header_only=True) != shape(new, header_only=True):  # a name, as in `except E as name`
            self.splices.append(Splice(owner, field, [old], [new], None, True))
        if isinstance(old, Function) and isinstance(new, Function):
            self.functions.append((old, new))
        self._compare_blocks(old, new, in_function)


def _stream_of(node: ast.AST, in_function: bool) -> Harmless | str | None:
    """Statements that are compared only among their own kind."""
    if is_filler(node) and not acts_at_run_time(node):
        return Harmless.DOCSTRING
    if is_typing_only(node):
        return Harmless.TYPING
    if isinstance(node, Import):
        return "import"
    if not in_function and isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) and node.value:
        names = names_bound(node)
        if names == {"__all__"}:
            return Harmless.EXPORT_LIST
        if names and all(map(_VERSION_NAME.fullmatch, names)) and _is_version(node.value, names):
            return Harmless.VERSION
    return None


def _is_version(value: ast.expr, names: set[str]) -> bool:
    """`VERSION = 2` is more likely a format's version, which is behaviour."""
    if isinstance(value, ast.Tuple):
        return len(value.elts) > 2 and all(isinstance(part, ast.Constant) for part in value.elts)
    return isinstance(value, ast.Constant) and bool(
        "__version__" in names or (isinstance(value.value, str) and _VERSION_TEXT.fullmatch(value.value))
    )


def _pair_definitions(olds: list[ast.AST], news: list[ast.AST]) -> tuple[dict[ast.AST, ast.AST], list[ast.AST]]:
    """Functions and classes pair by name wherever they stand. Also gives those that moved."""

    def by_name(nodes: list[ast.AST]) -> dict[Hashable, ast.AST]:
        seen: Counter[Hashable] = Counter()
        named: dict[Hashable, ast.AST] = {}
        for node in nodes:
            if isinstance(node, Definition) and not is_typing_only(node):
                name = type(node).__name__, node.name
                seen[name] += 1
                named[name, seen[name]] = node
        return named

    left, right = by_name(olds), by_name(news)
    old_order, new_order = [k for k in left if k in right], [k for k in right if k in left]
    blocks = SequenceMatcher(None, old_order, new_order, autojunk=False).get_matching_blocks()
    in_place = {key for _, start, size in blocks for key in new_order[start : start + size]}
    # The order in which decorators register things can matter.
    active = [[k for k in order if has_active_decorator(right[k])] for order in (old_order, new_order)]
    keeps_order = active[0] == active[1]
    paired = [key for key in new_order if keeps_order or key not in active[1]]
    return {left[key]: right[key] for key in paired}, [right[key] for key in paired if key not in in_place]


def _differences(
    olds: list[ast.AST],
    news: list[ast.AST],
    key: Callable[[ast.AST], Hashable],
    partners: dict[ast.AST, ast.AST],
) -> list[tuple[list[ast.AST], list[ast.AST]]]:
    """The runs whose keys differ. The nodes whose keys match are added to the partners."""
    differences = []
    matcher = SequenceMatcher(None, [*map(key, olds)], [*map(key, news)], autojunk=False)
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag == "equal":
            partners.update(zip(olds[old_start:old_end], news[new_start:new_end], strict=True))
        else:
            differences.append((olds[old_start:old_end], news[new_start:new_end]))
    return differences


def _pair_similar(
    olds: list[ast.AST], news: list[ast.AST], partners: dict[ast.AST, ast.AST], in_function: bool
) -> Iterator[tuple[list[ast.AST], list[ast.AST]]]:
    """Within a run, pair compound statements that share a header or a body, so that the rest stands out."""
    if not in_function:
        for before, after in _differences(olds, news, _subject, partners):
            yield from (([node], []) for node in before)
            yield from (([], [node]) for node in after)
        return
    for index, new in enumerate(news):
        old = next((old for old in olds if _is_edit_of(old, new)), None)
        if old is not None:
            partners[old] = new
            position = olds.index(old)
            if position or index:
                yield olds[:position], news[:index]
            yield from _pair_similar(olds[position + 1 :], news[index + 1 :], partners, in_function)
            return
    if olds or news:
        yield olds, news


def _subject(node: ast.AST) -> Hashable:
    if isinstance(node, ast.Expr):
        return dotted(node.value)
    if isinstance(node, ast.Assign | ast.AnnAssign):
        return frozenset(names_bound(node))
    return node if isinstance(node, Definition) else type(node).__name__


def _is_edit_of(old: ast.AST, new: ast.AST) -> bool:
    if type(old) is not type(new) or not block_children(new):
        return False
    if isinstance(old, Definition) and isinstance(new, Definition):
        return old.name == new.name
    if shape(old, header_only=True) == shape(new, header_only=True):
        return True
    if any(shape(inner) == shape(b) for a, b in ((old, new), (new, old)) for inner in block_children(a)):
        return False  # one was wrapped in the other
    left, right = ({shape(n, header_only=True) for n in [*statements(side)][1:]} for side in (old, new))
    return 2 * len(left & right) >= max(len(left), len(right))
