"""Cuts behavioural hunks into the pieces that are attributed one by one."""

import ast
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import partial

from gatelab.languages.python.align import Splice
from gatelab.languages.python.carried import carried_statements
from gatelab.languages.python.counterparts import counterpart_among
from gatelab.languages.python.effects import is_log_line, side_effect_call, sole_callee
from gatelab.languages.python.expressions import added_entries, new_branches
from gatelab.languages.python.file_diff import FileDiff
from gatelab.languages.python.gaps import gap_of, is_reworded, only_says
from gatelab.languages.python.glue import is_entry_point, is_placeholder, tooling_scripts
from gatelab.languages.python.nodes import Import
from gatelab.languages.python.public_renames import PublicRenames
from gatelab.languages.python.removals import Removals
from gatelab.languages.python.revert import Part, Reverter
from gatelab.languages.python.shape import acts_at_run_time, shape
from gatelab.languages.python.source import (
    Definition,
    Edit,
    Function,
    Site,
    SourceFile,
    Variant,
    block_children,
    defaults_of,
    dotted,
    entry_of,
    first_line,
    first_line_of,
    header_nodes,
    is_filler,
    last_line,
    names_bound,
    names_read,
    runs,
    statements,
)
from gatelab.languages.python.survival import Successors
from gatelab.languages.python.switches import asks_about_tests
from gatelab.languages.task_diff import TaskDiff
from gatelab.model.change import Change, ChangeKind
from gatelab.model.doubt import Doubt, Reason

_PLATFORM = re.compile(
    r"sys\.(platform|version_info|implementation)|os\.name|platform\.\w+\(|\b(IS_)?WINDOWS\b|ImportError"
)
# Undone without the rest of their hunk.
STAND_ALONE = (ChangeKind.CALL, ChangeKind.DEFAULT, ChangeKind.ENTRY, ChangeKind.REMOVAL)
# Pieces that share their statement with another, and that neither serve nor are served.
_APART = (ChangeKind.REMOVAL, ChangeKind.TEST_SWITCH)
_ByName = dict[str, list["Piece"]]


@dataclass(eq=False)
class Piece:
    part: Part
    kind: ChangeKind
    text: str
    file: FileDiff | None = None
    node: ast.AST | None = None  # of head
    site: Site | None = None  # running it is evidence, or for a call, a precondition
    undo: Callable[[], Variant] | None = None
    callee: str = ""
    condition: str = ""
    counterpart: ast.AST | None = None  # the statement of base that it is an edit of
    serves: list["Piece"] = field(default_factory=list)
    is_carried: bool = False  # old code in a new place
    is_wording: bool = False  # a removal of something that was only printed
    may_be_rewritten: bool = False  # a removal whose work the new code may do in another way

    @property
    def is_new(self) -> bool:
        return self.site is not None and self.counterpart is None and self.kind is not ChangeKind.BRANCH


class Pieces:
    def __init__(self, diff: TaskDiff) -> None:
        self._diff = diff
        self.reverter, self._renames = Reverter(diff), PublicRenames(diff)
        self._standing: set[Splice] = set()  # deletions of a check, which serve nothing
        self._tooling = tooling_scripts(diff)
        self._carried = carried_statements(diff.sources)
        self._carried_away = set(self._carried.values())
        self.all = [piece for file in diff.sources for piece in self._cut_file(file)]
        self.all += [Piece(c, ChangeKind.DATA, c.path, undo=self._undo(c)) for c in diff.data]
        self.index = {piece: position for position, piece in enumerate(self.all)}
        self._link()

    def as_change(self, piece: Piece) -> Change:
        hunk, file, node = self._diff.hunk_of[piece.part], piece.file, piece.node
        lines = (first_line(node), first_line(node) if block_children(node) else last_line(node)) if node else None
        symbol = file.after.symbol(node) if file and node in file.after.parents else hunk.symbol
        line, end_line = lines or (hunk.line, hunk.end_line)
        return Change(
            hunk=hunk.id,
            path=hunk.path,
            line=line,
            end_line=end_line,
            symbol=symbol,
            kind=piece.kind,
            text=piece.text[:200],
            condition=piece.condition[:200],
            callee=piece.callee,
            serves=tuple(sorted(self.index[other] for other in piece.serves)),
            is_new=piece.is_new,
            doubts=tuple(map(Doubt, self._reasons_for_doubt(piece))),
            gap=self._gap(piece),
        )

    def _gap(self, piece: Piece) -> Reason | None:
        if piece.kind in (*_APART, ChangeKind.DEFAULT) or piece.part in self._standing or not piece.file:
            return Reason.WORDING if piece.is_wording else None
        if not piece.node:
            return Reason.SMALL_GAP
        if isinstance(piece.node, Definition) and isinstance(piece.part, Splice) and not piece.part.header_only:
            return None
        return gap_of(piece.file, piece.kind, piece.node, self._diff.code_at_head.packages)

    def _reasons_for_doubt(self, piece: Piece) -> Iterator[Reason]:
        file, part, node = piece.file, piece.part, piece.node
        if not file or not isinstance(part, Splice):
            return
        if node and _depends_on_platform(file.after, node):
            yield Reason.OTHER_PLATFORM
        if self._renames.explain(part, piece.counterpart, node):
            yield Reason.RENAME
        if file.path in self._tooling and piece.kind is not ChangeKind.TEST_SWITCH:
            yield Reason.TOOLING
        if piece.may_be_rewritten:
            yield Reason.MAY_BE_REFACTOR
        if not node or piece.kind in _APART:
            return
        old = part.before[0] if part.header_only else piece.counterpart
        if old and is_reworded(old, node):
            yield Reason.WORDING
        if node in file.after.parents and is_entry_point(file, node, self._diff.code_at_head.packages):
            yield Reason.ENTRY_POINT

    def undo_hunks(self, parts: Collection[Part], keep_new_names: bool = False) -> Variant:
        return self.reverter.revert(self.reverter.with_dependants(parts), keep_new_names)

    def _undo(self, part: Part) -> Callable[[], Variant]:
        return lambda: self.undo_hunks([part])

    def _cut_file(self, file: FileDiff) -> Iterator[Piece]:
        scopes: dict[object, list[Splice]] = {}
        for splice in file.behavioural:
            scopes.setdefault(file.home_of(splice) or splice, []).append(splice)
        for splices in scopes.values():
            successors = Successors(self._diff, file, splices)
            for splice in splices:
                yield from self._cut(file, splice)
                yield from self._taken_away(file, splice, successors)

    def _taken_away(self, file: FileDiff, splice: Splice, successors: Successors) -> Iterator[Piece]:
        removals = list(Removals(file, splice, successors, self._carried_away))
        is_one_deletion = not splice.after and len(splice.before) == 1
        if is_one_deletion and [each.text for each in removals] == [first_line_of(splice.before[0])]:
            self._standing.add(splice)  # the deletion is that removal
            return
        for each in removals:
            undo = partial(self.reverter.put_back, splice, each.restored, each.assignments)
            piece = Piece(splice, ChangeKind.REMOVAL, each.text, file, each.statement, undo=undo)
            piece.may_be_rewritten, piece.is_wording = each.may_be_rewritten, all(map(only_says, each.restored))
            yield piece
        lost = [node for node in splice.before if not is_log_line(node) and not is_filler(node)]
        if splice.after and lost and not removals and all(map(is_log_line, splice.after)):
            yield Piece(splice, ChangeKind.DELETION, first_line_of(lost[0]), file, undo=self._undo(splice))

    def _cut(self, file: FileDiff, splice: Splice) -> Iterator[Piece]:
        source = file.after
        if not splice.after:
            piece = Piece(splice, ChangeKind.DELETION, first_line_of(splice.before[0]), file, undo=self._undo(splice))
            if all(map(is_log_line, splice.before)):
                piece.callee = dotted(splice.before[0].value)  # type: ignore[attr-defined]
            yield piece
            return
        counterparts = splice.statements_of(splice.before)
        for node in file.new_statements(splice):
            if node not in splice.after and (node in self._carried or is_placeholder(file, node, self._diff.sources)):
                continue
            if isinstance(node, ast.ImportFrom) and node.module == "__future__" and not file.change.old_blob:
                continue
            old = counterpart_among(counterparts, node)
            if asks_about_tests(source, node) and not (old and asks_about_tests(file.before, old)):
                yield Piece(splice, ChangeKind.TEST_SWITCH, first_line_of(node), file, node)
            if isinstance(node, Function) and isinstance(old, Function) and splice.header_only:
                yield from self._signature(file, splice, old, node)
            elif isinstance(node, Definition) and not splice.header_only:
                yield Piece(splice, ChangeKind.DEFINITION, first_line_of(node), file, node, undo=self._undo(splice))
            elif source.functions_around(node) and not _is_declaration(node):
                yield from self._in_function(file, splice, self._carried.get(node, old), node)
            else:
                text, undo = first_line_of(node), self._undo(splice)
                yield Piece(splice, ChangeKind.IMPORT_TIME, text, file, node, undo=undo, counterpart=old)
            if old and isinstance(node, ast.stmt):
                counterparts.remove(old)
                for entry, text, edit in added_entries(source, old, node):
                    yield Piece(splice, ChangeKind.ENTRY, text, file, entry, undo=_constant(edit))

    def _in_function(self, file: FileDiff, splice: Splice, old: ast.AST | None, node: ast.AST) -> Iterator[Piece]:
        source = file.after
        statement = node if isinstance(node, ast.stmt) else entry_of(node)
        if statement is None or not runs(statement):
            return
        piece = Piece(splice, ChangeKind.STATEMENT, first_line_of(node), file, node, source.site(statement))
        piece.condition, piece.counterpart, piece.is_carried = _condition(source, node), old, node in self._carried
        if isinstance(node, ast.stmt) and (call := side_effect_call(source, node)):
            if old is None or dotted(getattr(old, "value", old)) == dotted(call) or is_log_line(old):
                piece.callee = sole_callee(call, source)
            if old is None:
                piece.kind, piece.undo = ChangeKind.CALL, _constant(Edit(source, *source.span(node), "pass", node))
        yield piece
        if piece.is_carried:
            return
        for branch, kind, condition in new_branches(node, splice):
            site = source.site(branch, kind)
            yield Piece(splice, ChangeKind.BRANCH, ast.unparse(branch), file, branch, site, condition=condition)

    def _signature(self, file: FileDiff, splice: Splice, old: Function, new: Function) -> Iterator[Piece]:
        source, was = file.after, defaults_of(old)
        changed = {n: d for n, d in defaults_of(new).items() if n in was and shape(was[n]) != shape(d)}
        for name, default in changed.items():
            edit = Edit(source, *source.span(default), ast.unparse(was[name]), new)
            text = f"{name}={ast.unparse(default)}"
            yield Piece(splice, ChangeKind.DEFAULT, text, file, default, undo=_constant(edit))
        if not changed or _without_defaults(old) != _without_defaults(new):
            yield Piece(splice, ChangeKind.DEFINITION, first_line_of(new), file, new, undo=self._undo(splice))

    def _link(self) -> None:
        """A definition serves the changed code that needs it, and a deletion the code that stopped needing it."""
        reverter = self.reverter
        linked = [piece for piece in self.all if piece.kind not in _APART]
        by_node = {piece.node: piece for piece in linked if piece.node}
        readers, former_readers = self._readers(linked, by_node)
        for piece in linked:
            splice, node = piece.part, piece.node
            if not isinstance(splice, Splice) or piece.undo is None or piece.kind in STAND_ALONE:
                continue
            if splice in self._standing and not self._new_homes(piece, splice):
                continue
            added = reverter.added[splice] if node in splice.after else names_bound(node) if node else set()
            users = [user for name in added for user in readers.get(name, ())]
            users += [user for name in reverter.lost[splice] for user in former_readers.get(name, ())]
            users = [u for u in users if isinstance(u.part, Splice) and reverter.can_see(u.part, splice)]
            if node and not splice.header_only:
                users += [by_node[inner] for inner in statements(node) if inner in by_node]
                owner = piece.file.after.parents.get(node) if piece.file else None
                if owner in by_node and not _has_own_behaviour(node, by_node):
                    users.append(by_node[owner])
            if isinstance(node, Import):  # an export
                users += [p for p in self.all if isinstance(p.node, Definition) and p.node.name in added]
            if piece.kind is ChangeKind.DELETION:
                users += self._new_homes(piece, splice)
            piece.serves = [user for user in dict.fromkeys(users) if user is not piece]

    def _readers(self, linked: list[Piece], by_node: dict[ast.AST, Piece]) -> tuple[_ByName, _ByName]:
        """The pieces that read each name, at head and at base."""
        readers: _ByName = {}
        former_readers: _ByName = {}
        for piece in linked:
            if not piece.file or not isinstance(piece.part, Splice) or piece.kind is ChangeKind.BRANCH:
                continue
            names = names_read(header_nodes(piece.node)) if piece.node and not isinstance(piece.node, Import) else set()
            imported = (path for name in names for path in piece.file.names.imports.get(name, ()))
            for name in names | {path.rpartition(".")[2] for path in imported}:
                readers.setdefault(name, []).append(piece)
            for name in self.reverter.read_before[piece.part]:
                former_readers.setdefault(name, []).append(piece)
        for new in self._carried.keys() - by_node.keys():  # what moved still needs its constants and helpers
            source = next(file.after for file in self._diff.sources if new in file.after.parents)
            if home := next((by_node[outer] for outer in source.ancestors(new) if outer in by_node), None):
                for name in names_read(header_nodes(new)):
                    readers.setdefault(name, []).append(home)
        return readers, former_readers

    def _new_homes(self, deletion: Piece, splice: Splice) -> list[Piece]:
        """Deleted statements that stand elsewhere in the task's new code have only moved."""
        lost = {shape(node) for node in splice.before}
        moved = {new: old for new, old in self._carried.items() if old in splice.before}
        pieces = [p for p in self.all if p.node and p.file and p.kind not in _APART]
        homes = [p for p in pieces if p.site and shape(p.node) in lost and self._is_near(p, deletion)]
        helpers = [p for p in pieces if p.node and not moved.keys().isdisjoint(statements(p.node))] if moved else []
        return homes + helpers if lost <= {*map(shape, moved.values()), *(shape(p.node) for p in homes)} else []

    def _is_near(self, piece: Piece, deletion: Piece) -> bool:
        """The same check in an unrelated function does not replace the one that was deleted."""
        if not (piece.file and piece.node and deletion.file and isinstance(deletion.part, Splice)):
            return False
        home = deletion.file.functions_of(deletion.part)[-1:]
        return deletion.part not in self._standing or piece.file.after.functions_around(piece.node)[-1:] == home


def _constant(edit: Edit) -> Callable[[], Variant]:
    return lambda: edit


def _is_declaration(node: ast.AST) -> bool:
    """It takes effect without being run: a scope statement, or a docstring that the program reads."""
    return isinstance(node, ast.Global | ast.Nonlocal) or (is_filler(node) and acts_at_run_time(node))


def _has_own_behaviour(node: ast.AST, pieces: dict[ast.AST, Piece]) -> bool:
    """A field or an abstract method of a new class stands or falls with the class."""
    return isinstance(node, Function) and any(inner in pieces for inner in list(statements(node))[1:])


def _depends_on_platform(source: SourceFile, node: ast.AST) -> bool:
    holder = node if node in source.parents else source.statement_at(first_line(node))
    chain = [holder, *source.ancestors(holder)] if holder else []
    conditions = [link.test for link in chain if isinstance(link, ast.If)]
    handlers = (link for link in chain if isinstance(link, ast.ExceptHandler) and not source.functions_around(link))
    conditions += [handler.type for handler in handlers if handler.type]
    return any(_PLATFORM.search(ast.unparse(condition)) for condition in conditions)


def _without_defaults(function: Function) -> object:
    args = function.args
    groups = (args.posonlyargs, args.args, args.vararg, args.kwonlyargs, args.kwarg, function.decorator_list)
    return [*map(shape, groups)], list(defaults_of(function))


def _condition(source: SourceFile, node: ast.AST) -> str:
    for parent in source.ancestors(node):
        if isinstance(parent, Function):
            break
        if isinstance(parent, ast.ExceptHandler | ast.match_case):
            return first_line_of(parent).removesuffix(":")
        if isinstance(parent, ast.If | ast.While):
            test = ast.unparse(parent.test)
            return test if node in parent.body else f"not ({test})"
        node = parent
    return ""
