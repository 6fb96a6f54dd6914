"""Builds wrong implementations: head, with some of a task's hunks undone."""

import ast
import copy
import textwrap
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from gatelab.git.files import Link
from gatelab.git.plumbing import LINK_MODE, SUBMODULE_MODE, FileChange, GitError
from gatelab.languages.python.align import Splice
from gatelab.languages.python.counterparts import Assignment
from gatelab.languages.python.file_diff import FileDiff
from gatelab.languages.python.nodes import Import, names_stored, names_used, parameter_names
from gatelab.languages.python.source import (
    BLOCK_FIELDS,
    Edit,
    Function,
    Variant,
    entry_of,
    is_filler,
    names_bound,
    names_read,
    statements,
)
from gatelab.languages.task_diff import TaskDiff

Part = Splice | FileChange


class Reverter:
    def __init__(self, diff: TaskDiff) -> None:
        self._diff = diff
        self.file_of = {splice: file for file in diff.sources for splice in file.splices}
        self._revertible = [s for s in self.file_of if not s.harmless or s.is_import]
        self.added = {splice: _binds(splice, splice.after) - _binds(splice, splice.before) for splice in self.file_of}
        self.lost = {splice: _binds(splice, splice.before) - _binds(splice, splice.after) for splice in self.file_of}
        self._reads_now = {splice: names_read(splice.walk(splice.after)) for splice in self.file_of}
        self._setting_attributes = {splice for splice in self.file_of if _sets_an_attribute(splice)}
        self.read_before = {splice: names_read(splice.walk(splice.before)) for splice in self.file_of}

    def with_dependants(self, parts: Collection[Part]) -> set[Part]:
        """Hunks that depend on each other are undone together: a crash on a missing name is no evidence."""
        group = set(parts)
        pending = [part for part in parts if isinstance(part, Splice)]
        while pending:
            splice = pending.pop()
            for other in self._revertible:
                needs_old_name = self.lost[other] & self.read_before[splice] and self.can_see(splice, other)
                loses_new_name = self.added[splice] & self._reads_now[other] and self.can_see(other, splice)
                if other not in group and (needs_old_name or (loses_new_name and not splice.harmless)):
                    group.add(other)
                    pending.append(other)
        return group

    def names_added_by(self, parts: Collection[Part]) -> set[str]:
        return {name for part in parts if isinstance(part, Splice) for name in self.added[part]}

    def revert(self, parts: Collection[Part], keep_new_names: bool = False) -> Variant:
        """With `keep_new_names`, new functions stay and lose their bodies, so that tests can still call them."""
        splices = [splice for splice in self.file_of if splice in parts]
        files = {self.file_of[splice] for splice in splices}
        if len(files) == 1 and len(splices) == len(parts):
            file = files.pop()
            chains = [file.functions_of(splice) for splice in splices]
            shared = [function for function in chains[0] if all(function in chain for chain in chains)]
            is_code = not any(isinstance(node, ast.Expr) and is_filler(node) for s in splices for node in s.both_sides)
            if is_code and (edit := _within(file, shared, _undoing(splices, file, keep_new_names))):
                return edit
        contents = self._files_without(parts, keep_new_names)
        for change in (part for part in parts if isinstance(part, FileChange)):
            contents |= self._before(change)
        return contents

    def put_back(self, splice: Splice, restored: list[ast.AST], assignments: list[Assignment]) -> Variant:
        """Head with one removed thing back in place, and with the deleted definitions and imports that it needs."""
        file, names = self.file_of[splice], names_used(*restored)
        deleted = (other for other in self._revertible if not other.after and self.lost[other] & names)
        needed = [
            o for o in deleted if self.can_see(splice, o) and (o.is_import or not self.file_of[o].functions_of(o))
        ]
        if not needed and (edit := _within(file, file.functions_of(splice), assignments)):
            return edit
        with _assigned(assignments):
            group = self.with_dependants(needed)
            return {file.path: ast.unparse(file.after.tree).encode()} | self._files_without(group, False)

    def _files_without(self, parts: Collection[Part], keep_new_names: bool) -> dict[str, bytes | None]:
        splices = [splice for splice in self.file_of if splice in parts]
        contents: dict[str, bytes | None] = {}
        for file in {self.file_of[splice] for splice in splices}:
            own = [splice for splice in splices if self.file_of[splice] is file]
            with _assigned(_undoing(own, file, keep_new_names)):
                contents[file.path] = ast.unparse(file.after.tree).encode()
        return contents

    def _before(self, change: FileChange, prefix: str = "") -> dict[str, bytes | None]:
        git, path = self._diff.git, prefix + change.path
        if SUBMODULE_MODE in (change.mode, change.old_mode):
            sides = ((change.old_blob, change.old_mode), (change.blob, change.mode))
            old, new = (commit if mode == SUBMODULE_MODE else git.tree_of(None) for commit, mode in sides)
            with suppress(GitError):  # not fetched, so no test can depend on it
                return {n: c for each in git.changes(old, new or "") for n, c in self._before(each, f"{path}/").items()}
            return {}
        if not change.old_blob:
            return {path: None}
        (content,) = git.read([change.old_blob])
        return {path: None, prefix + change.old_path: Link(content) if change.old_mode == LINK_MODE else content}

    def can_see(self, user: Splice, definer: Splice) -> bool:
        """Whether a name that one splice binds could be the one that another reads."""
        home = self.file_of[definer]
        functions = home.functions_of(definer)
        if functions and definer not in self._setting_attributes:
            return functions[0] in self.file_of[user].functions_of(user)
        return self.file_of[user] is home or not definer.harmless


def _within(file: FileDiff, functions: list[Function], assignments: Iterable[Assignment]) -> Edit | None:
    """As new text for the outermost function, which can be swapped in without a new process."""
    anchor = entry_of(functions[0]) if functions else None
    if anchor is None:
        return None
    with _assigned(assignments):
        text = ast.unparse(functions[-1])
    indent = file.after.indent_of(functions[-1])
    if "\t" in indent or not text.isascii():
        return None
    return Edit(file.after, *file.after.line_span(functions[-1]), textwrap.indent(text, indent) + "\n", anchor)


@contextmanager
def _assigned(assignments: Iterable[Assignment]) -> Iterator[None]:
    """Changes head's tree for the moment. Copying it would cost more than the test run."""
    with ExitStack() as originals:
        for node, field, value in assignments:
            originals.callback(setattr, node, field, getattr(node, field))
            setattr(node, field, value)
        yield


def _sets_an_attribute(splice: Splice) -> bool:
    nodes = splice.walk(splice.both_sides)
    return any(isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) for node in nodes)


def _binds(splice: Splice, side: list[ast.AST]) -> set[str]:
    if splice.header_only and isinstance(side[0], Function):
        return set(parameter_names(side[0]))
    if splice.header_only:
        return names_stored(splice.walk(side))
    return set[str]().union(*map(names_bound, side))


def _undoing(splices: list[Splice], file: FileDiff, keep_new_names: bool) -> Iterator[Assignment]:
    """Each must be made before the next is asked for, since that is worked out from the tree as it then is."""
    # Deletions go back first, while the statements that they followed are still in place.
    for splice in [s for s in reversed(splices) if not s.after] + [s for s in splices if s.after]:
        is_new_name = keep_new_names and not file.functions_of(splice)
        if splice.header_only:
            if not (is_new_name and _binds(splice, splice.after) - _binds(splice, splice.before)):
                for field, value in ast.iter_fields(splice.before[0]):
                    if field not in BLOCK_FIELDS:
                        yield splice.after[0], field, value
            continue
        block = list(getattr(splice.owner, splice.field))
        if is_new_name and not splice.before and names_bound(splice.after[0]):
            block[block.index(splice.after[0])] = _emptied(splice.after[0])
        elif splice.after and not splice.harmless:
            position = block.index(splice.after[0])
            block = block[:position] + splice.before + [n for n in block[position:] if n not in splice.after]
        else:
            position = block.index(splice.follows) + 1 if splice.follows in block else _preamble_length(block)
            block[position:position] = splice.before
        yield splice.owner, splice.field, block
    for owner in {splice.owner for splice in splices}:
        if getattr(owner, "body", None) == []:
            yield owner, "body", [ast.Pass()]
        if isinstance(owner, ast.Try) and not owner.handlers and not owner.finalbody:
            yield owner, "finalbody", [ast.Pass()]


def _preamble_length(block: list[ast.AST]) -> int:
    is_preamble = (is_filler(node) or isinstance(node, Import) for node in block)
    return next((index for index, stays_first in enumerate(is_preamble) if not stays_first), len(block))


def _emptied(definition: ast.AST) -> ast.AST:
    emptied = copy.deepcopy(definition)
    for node in statements(emptied):
        if isinstance(node, Function) and node.name != "__init__":
            node.body = [child for child in node.body if is_filler(child)] or [ast.Pass()]
    return emptied
