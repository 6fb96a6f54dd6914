"""Cuts behavioural hunks into the pieces that are attributed one by one."""

import ast
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from gatelab.languages.python.align import Splice
from gatelab.languages.python.expressions import added_entries, new_branches
from gatelab.languages.python.file_diff import FileDiff
from gatelab.languages.python.public_renames import PublicRenames
from gatelab.languages.python.revert import Part, Reverter
from gatelab.languages.python.shape import shape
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
    header_nodes,
    is_filler,
    last_line,
    last_name,
    names_bound,
    names_read,
    runs,
    statements,
)
from gatelab.languages.task_diff import TaskDiff
from gatelab.model.change import Change, ChangeKind
from gatelab.model.doubt import Doubt, Reason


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

    @property
    def is_new(self) -> bool:
        return self.site is not None and self.counterpart is None and self.kind is not ChangeKind.BRANCH


class Pieces:
    def __init__(self, diff: TaskDiff) -> None:
        self._diff = diff
        self.reverter, self._renames = Reverter(diff), PublicRenames(diff)
        self.all = [piece for file in diff.sources for splice in file.behavioural for piece in self._cut(file, splice)]
        self.all += [Piece(c, ChangeKind.DATA, c.path, undo=self._undo(c)) for c in diff.data]
        self.index = {piece: position for position, piece in enumerate(self.all)}
        self._link()

    def as_change(self, piece: Piece, run_by_suite: bool) -> Change:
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
            run_by_suite=run_by_suite,
            doubts=tuple(map(Doubt, self._reasons_for_doubt(piece))),
        )

    def _reasons_for_doubt(self, piece: Piece) -> Iterator[Reason]:
        if piece.file and piece.node and _depends_on_platform(piece.file.after, piece.node):
            yield Reason.OTHER_PLATFORM
        if self._renames.explain(piece.part, piece.counterpart, piece.node):
            yield Reason.RENAME

    def undo_hunks(self, parts: Collection[Part]) -> Variant:
        return self.reverter.revert(self.reverter.with_dependants(parts))

    def _undo(self, part: Part) -> Callable[[], Variant]:
        return lambda: self.undo_hunks([part])

    def _cut(self, file: FileDiff, splice: Splice) -> Iterator[Piece]:
        source = file.after
        if not splice.after:
            yield Piece(splice, ChangeKind.DELETION, _first_line_of(splice.before[0]), file, undo=self._undo(splice))
            return
        counterparts = [node for old in splice.before for node in ([old] if splice.header_only else statements(old))]
        for node in file.new_statements(splice):
            if _is_placeholder(source, node) and node not in splice.after:
                continue
            similar = [old for old in counterparts if _is_counterpart(old, node)]
            old = max(similar, key=lambda old: _likeness(old, node), default=None)
            if isinstance(node, Function) and isinstance(old, Function) and splice.header_only:
                yield from self._signature(file, splice, old, node)
            elif isinstance(node, Definition) and not splice.header_only:
                yield Piece(splice, ChangeKind.DEFINITION, _first_line_of(node), file, node, undo=self._undo(splice))
            elif source.functions_around(node) and not isinstance(node, ast.Global | ast.Nonlocal):
                yield from self._in_function(file, splice, old, node)
            else:
                yield Piece(splice, ChangeKind.IMPORT_TIME, _first_line_of(node), file, node, undo=self._undo(splice))
            if old and isinstance(node, ast.stmt):
                counterparts.remove(old)
                for entry, text, edit in added_entries(source, old, node):
                    yield Piece(splice, ChangeKind.ENTRY, text, file, entry, undo=_constant(edit))

    def _in_function(self, file: FileDiff, splice: Splice, old: ast.AST | None, node: ast.AST) -> Iterator[Piece]:
        source = file.after
        statement = node if isinstance(node, ast.stmt) else entry_of(node)
        if statement is None or not runs(statement):
            return
        piece = Piece(splice, ChangeKind.STATEMENT, _first_line_of(node), file, node, source.site(statement))
        piece.condition, piece.counterpart = _condition(source, node), old
        if isinstance(node, ast.stmt) and (call := _side_effect_call(source, node)):
            piece.callee = dotted(call)
            if old is None:
                piece.kind, piece.undo = ChangeKind.CALL, _constant(Edit(source, *source.span(node), "pass", node))
        yield piece
        for branch, kind, condition in new_branches(node, splice):
            site = source.site(branch, kind)
            yield Piece(splice, ChangeKind.BRANCH, ast.unparse(branch), file, branch, site, condition=condition)

    def _signature(self, file: FileDiff, splice: Splice, old: Function, new: Function) -> Iterator[Piece]:
        source, was = file.after, defaults_of(old)
        changed = {n: d for n, d in defaults_of(new).items() if n in was and shape(was[n]) != shape(d)}
        for name, default in changed.items():
            edit = Edit(source, *source.span(default), ast.unparse(was[name]), new)
            yield Piece(
                splice,
                ChangeKind.DEFAULT,
                f"{name}={ast.unparse(default)}",
                file,
                default,
                undo=_constant(edit),
            )
        if not changed or _without_defaults(old) != _without_defaults(new):
            yield Piece(splice, ChangeKind.DEFINITION, _first_line_of(new), file, new, undo=self._undo(splice))

    def _link(self) -> None:
        """A definition serves the changed code that needs it, and a deletion the code that stopped needing it."""
        reverter = self.reverter
        readers: dict[str, list[Piece]] = {}
        former_readers: dict[str, list[Piece]] = {}
        by_node = {piece.node: piece for piece in self.all if piece.node}
        for piece in (p for p in self.all if isinstance(p.part, Splice) and p.kind is not ChangeKind.BRANCH):
            is_import = isinstance(piece.node, ast.Import | ast.ImportFrom)
            for name in names_read(header_nodes(piece.node)) if piece.node and not is_import else ():
                readers.setdefault(name, []).append(piece)
            for name in reverter.read_before[piece.part]:  # type: ignore[index]
                former_readers.setdefault(name, []).append(piece)
        for piece in self.all:
            splice, node = piece.part, piece.node
            if not isinstance(splice, Splice) or piece.undo is None or piece.kind in STAND_ALONE:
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
            if isinstance(node, ast.Import | ast.ImportFrom):  # an export
                users += [p for p in self.all if isinstance(p.node, Definition) and p.node.name in added]
            if piece.kind is ChangeKind.DELETION:
                users += self._new_homes(piece, splice)
            piece.serves = [user for user in dict.fromkeys(users) if user is not piece]

    def _new_homes(self, deletion: Piece, splice: Splice) -> list[Piece]:
        """Deleted statements that stand elsewhere in the task's new code have only moved."""
        lost = {shape(node) for node in splice.before}
        homes = [p for p in self.all if p.site and p.node and shape(p.node) in lost]
        return homes if lost <= {shape(home.node) for home in homes} and deletion.file else []


_PLATFORM = re.compile(
    r"sys\.(platform|version_info|implementation)|os\.name|platform\.\w+\(|\b(IS_)?WINDOWS\b|ImportError"
)
# Undone without the rest of their hunk.
STAND_ALONE = (ChangeKind.CALL, ChangeKind.DEFAULT, ChangeKind.ENTRY, ChangeKind.REMOVAL)


def _constant(edit: Edit) -> Callable[[], Variant]:
    return lambda: edit


def _first_line_of(node: ast.AST) -> str:
    return next(line for line in ast.unparse(node).splitlines() if line.strip() and not line.startswith("@")).strip()


def _has_own_behaviour(node: ast.AST, pieces: dict[ast.AST, Piece]) -> bool:
    """A field or an abstract method of a new class stands or falls with the class."""
    return isinstance(node, Function) and any(inner in pieces for inner in list(statements(node))[1:])


def _is_counterpart(old: ast.AST, new: ast.AST) -> bool:
    if isinstance(old, ast.Expr) and isinstance(new, ast.Expr):
        return last_name(old.value) == last_name(new.value)
    if isinstance(new, ast.Assign | ast.AnnAssign):
        return isinstance(old, ast.Assign | ast.AnnAssign) and names_bound(old) == names_bound(new)
    return type(old) is type(new)


def _depends_on_platform(source: SourceFile, node: ast.AST) -> bool:
    holder = node if node in source.parents else source.statement_at(first_line(node))
    chain = [holder, *source.ancestors(holder)] if holder else []
    conditions = [link.test for link in chain if isinstance(link, ast.If)]
    conditions += [
        link.type
        for link in chain
        if isinstance(link, ast.ExceptHandler) and link.type and not source.functions_around(link)
    ]
    return any(_PLATFORM.search(ast.unparse(condition)) for condition in conditions)


def _likeness(old: ast.AST, new: ast.AST) -> float:
    return SequenceMatcher(None, _first_line_of(old), _first_line_of(new)).ratio()


def _is_placeholder(source: SourceFile, node: ast.AST) -> bool:
    """The body of a function that is only there to be overridden, or a docstring."""
    is_abstract = isinstance(node, ast.Raise) and node.exc is not None and last_name(node.exc) == "NotImplementedError"
    owner = source.parents[node]
    return (is_abstract or is_filler(node)) and (isinstance(owner, Definition) or not source.functions_around(node))


def _side_effect_call(source: SourceFile, node: ast.stmt) -> ast.Call | None:
    value = node.value if isinstance(node, ast.Expr | ast.Assign) else None
    call = value.value if isinstance(value, ast.Await) else value
    if not isinstance(call, ast.Call) or dotted(call) == "super.__init__":
        return None
    if isinstance(node, ast.Assign):  # a value that is kept and never read was dropped all the same
        function = source.functions_around(node)[-1]
        is_local = all(isinstance(target, ast.Name) for target in node.targets)
        is_shared = any(isinstance(other, ast.Global | ast.Nonlocal) for other in statements(function))
        if not is_local or is_shared or names_bound(node) & names_read(ast.walk(function)):
            return None
    return call


def _without_defaults(function: Function) -> object:
    args = function.args
    groups = (args.posonlyargs, args.args, args.vararg, args.kwonlyargs, args.kwarg, function.decorator_list)
    return [*map(shape, groups)], list(defaults_of(function))


def _condition(source: SourceFile, node: ast.AST) -> str:
    for parent in source.ancestors(node):
        if isinstance(parent, Function):
            break
        if isinstance(parent, ast.ExceptHandler | ast.match_case):
            return _first_line_of(parent).removesuffix(":")
        if isinstance(parent, ast.If | ast.While):
            test = ast.unparse(parent.test)
            return test if node in parent.body else f"not ({test})"
        node = parent
    return ""
