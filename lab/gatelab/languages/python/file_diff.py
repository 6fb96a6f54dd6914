"""Both sides of one changed Python file, and its splices sorted into behavioural and harmless."""

import ast
from collections import Counter
from collections.abc import Callable

from gatelab.git.plumbing import FileChange
from gatelab.languages.python.align import Alignment, Splice
from gatelab.languages.python.codebase import Codebase
from gatelab.languages.python.exports import changes_a_star_import
from gatelab.languages.python.imports import classify_import
from gatelab.languages.python.namespace import Namespace, scope_names
from gatelab.languages.python.nodes import Jump
from gatelab.languages.python.renames import rename_locals
from gatelab.languages.python.rewrites import Rewrites, Version
from gatelab.languages.python.shape import is_typing_only, mark_run_time_parts, shape
from gatelab.languages.python.source import Definition, Function, SourceFile, block_children, last_line, statements
from gatelab.model.change import Harmless


class FileDiff:
    """A missing side is an empty file. The tree of `before` is rewritten to follow renames and moves."""

    def __init__(self, change: FileChange, before: SourceFile, after: SourceFile, modules: tuple[str, str]) -> None:
        self.change = change
        self.path = change.path
        self.before = before
        self.after = after
        for side in (before, after):
            mark_run_time_parts(side.tree, side.text)
        self.old_names = Namespace(before.tree, modules[0], before.path.endswith("__init__.py"))
        self.names = Namespace(after.tree, modules[1], after.path.endswith("__init__.py"))
        self.splices: list[Splice] = []
        self.arrivals: list[ast.stmt] = []  # definitions that came from another file
        self.brought: dict[ast.AST, SourceFile] = {}  # their statements at base, and the file that those stood in
        self._old_functions: dict[Function, Function] = {}
        self.has_renames = change.path != change.old_path

    def compare(self, relocate: Callable[[str], str], base: Codebase, head: Codebase) -> None:
        alignment = Alignment(self.before.tree, self.after.tree)
        if [pair for pair in alignment.functions if rename_locals(*pair)]:
            self.has_renames = True
            alignment = Alignment(self.before.tree, self.after.tree)
        self._old_functions = {new: old for old, new in alignment.functions}
        old_path = self.change.old_path
        versions = (
            Version(self.before.tree, old_path, self.old_names, base),
            Version(self.after.tree, self.path, self.names, head),
        )
        for splice in Rewrites(*versions, alignment).proved():
            splice.harmless = Harmless.REWRITE
        for splice in alignment.splices:
            if splice.harmless is Harmless.EXPORT_LIST and changes_a_star_import(base, head, old_path, self.path):
                splice.harmless = None
            elif splice.is_import and not splice.harmless:
                splice.harmless = classify_import(splice, self.after.tree, self.old_names, self.names, relocate)
        moves = [Splice(self.after.tree, "body", [], [node], harmless=Harmless.MOVE) for node in self.arrivals]
        self.splices = sorted(alignment.splices + moves, key=self.lines_of)

    @property
    def behavioural(self) -> list[Splice]:
        return [splice for splice in self.splices if not splice.harmless]

    def changed_statements(self) -> list[ast.AST]:
        """Of head, nested ones and clauses included."""
        return [node for splice in self.behavioural for node in self.new_statements(splice)]

    def new_statements(self, splice: Splice) -> list[ast.AST]:
        """Statements that were only wrapped in a new block are not new."""
        if splice.header_only:
            return splice.after
        functions = self.functions_of(splice)
        nearby = [other for other in self.splices if functions and self.functions_of(other)[:1] == functions[:1]]
        carried = Counter(shape(n) for s in nearby if not s.header_only for old in s.before for n in statements(old))
        new: list[ast.AST] = []
        pending = list(reversed(splice.after))
        while pending:
            node = pending.pop()
            # Under a new condition, an old `return` or `raise` is a new way out.
            if node not in splice.after and carried[key := shape(node)] and not isinstance(node, Jump):
                carried[key] -= 1
            elif not is_typing_only(node):
                new.append(node)
                pending += reversed(block_children(node))
        return new

    def old_function(self, function: Function) -> Function | None:
        return self._old_functions.get(function)

    def old_variables(self, functions: list[Function]) -> set[str]:
        """Those that these functions of head had at base."""
        return set[str]().union(*(scope_names(self._old_functions.get(each, each)) for each in functions))

    def lines_of(self, splice: Splice) -> tuple[int, int]:
        """At head. A deletion is placed on the line before it."""
        if not splice.after:
            line = last_line(splice.follows) if splice.follows else getattr(splice.owner, "lineno", 1)
            return line, line
        lines = self.after.own_lines(splice.after, splice.header_only)
        return lines[0], lines[-1]

    def symbol_of(self, splice: Splice) -> str:
        subject = (splice.after or splice.before)[0]
        name = subject.name if isinstance(subject, Definition) and not self.functions_of(splice) else ""
        return ".".join(filter(None, [self.after.symbol(splice.owner), name]))

    def home_of(self, splice: Splice) -> Function | None:
        """The outermost function that holds the splice."""
        return next(reversed(self.functions_of(splice)), None)

    def functions_of(self, splice: Splice) -> list[Function]:
        """Those whose bodies hold the splice, innermost first."""
        around = self.after.functions_around(splice.owner)
        return [splice.owner, *around] if isinstance(splice.owner, Function) else around
