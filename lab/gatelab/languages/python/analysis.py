"""One task's Python, as the prover sees it."""

import ast
import re
from collections.abc import Collection, Hashable
from functools import cached_property

from gatelab.git.files import Files
from gatelab.languages.analysis import Alteration, TestCode
from gatelab.languages.python import watching
from gatelab.languages.python.align import Splice
from gatelab.languages.python.checks import checks_of
from gatelab.languages.python.mutants.counterexamples import RETURN_VALUE
from gatelab.languages.python.mutants.generate import Mutation, mutations_in
from gatelab.languages.python.mutants.of_piece import mutations_of
from gatelab.languages.python.nodes import Import, walk_all
from gatelab.languages.python.patches import changed_line
from gatelab.languages.python.pieces import STAND_ALONE, Pieces
from gatelab.languages.python.revert import Reverter
from gatelab.languages.python.source import Edit, Function, Site, SourceFile, Variant, first_line, last_name, names_read
from gatelab.languages.python.test_changes import changed_tests
from gatelab.languages.python.test_files import Symbol, TestFiles
from gatelab.languages.python.unresolved import unresolved_names
from gatelab.languages.task_diff import TaskDiff
from gatelab.model.change import Change, Unresolved

_LACKS_A_NAME = re.compile(
    r"(ImportError|ModuleNotFoundError|NameError|AttributeError): .*"
    r"|TypeError: .*(unexpected keyword argument|positional arguments? but|takes no arguments).*"
)


class PythonAnalysis:
    def __init__(self, diff: TaskDiff, test_files: TestFiles) -> None:
        self._diff, self.tests = diff, changed_tests(diff, test_files)
        self._test_files: dict[str | None, TestFiles] = {diff.head: test_files}

    @cached_property
    def pieces(self) -> Pieces:
        return Pieces(self._diff)

    @cached_property
    def changes(self) -> list[Change]:
        return [self.pieces.as_change(piece) for piece in self.pieces.all]

    def test_at(self, commit: str | None, symbol: Symbol) -> TestCode | None:
        files = self._test_files.setdefault(commit, TestFiles(self._diff.git, commit, self._diff.layout))
        source, function = files.source(symbol.path), files.functions(symbol.path).get(symbol.name)
        if source is None or function is None:
            return None
        nodes, checks = list(walk_all(function.body)), checks_of(source, function)
        words = names_read(nodes) | {argument.arg for argument in function.args.args}
        calls = [node for node in nodes if isinstance(node, ast.Call) and last_name(node) != "print"]
        can_fail = bool(checks or calls) or any(isinstance(n, Import | ast.Raise) for n in nodes)
        text = source.text[slice(*source.line_span(function))]
        return TestCode(text, first_line(function), tuple(checks), frozenset(words), can_fail)

    def unresolved(self) -> list[Unresolved]:
        return unresolved_names(self._diff)

    def names_reaching_the_change(self) -> set[str]:
        tests = self._test_files[self._diff.head]
        return watching.names_reaching(self._diff, [*self._sources, *filter(None, map(tests.source, tests.contents))])

    def watch(self, with_readers: bool) -> dict[SourceFile, set[Site]]:
        return watching.changed_functions(self._diff, self.pieces, self._sources if with_readers else [])

    def watch_at_base(self) -> dict[SourceFile, list[Site]]:
        sites: dict[SourceFile, list[Site]] = {}
        for index, piece in enumerate(self.pieces.all):
            if piece.file:
                sites.setdefault(piece.file.before, []).extend(self.sites_at_base(index))
        return sites

    def watch_everything(self, altered: Files) -> dict[SourceFile, list[Site]]:
        return {source: source.sites_within(source.tree) for source in self._sources_with(altered)}

    def site_of(self, piece: int) -> Site | None:
        return self.pieces.all[piece].site

    def sites_at_base(self, piece: int) -> list[Site]:
        file, splice = self.pieces.all[piece].file, self.pieces.all[piece].part
        if file is None or not isinstance(splice, Splice):
            return []
        found = [site for node in splice.before for site in file.before.sites_within(node)]
        return found[:1] if splice.header_only and file.functions_of(splice) else found

    def tripwire(self, piece: int) -> Variant | None:
        return watching.tripwire(self.pieces.all[piece])

    def group_of(self, piece: int) -> Hashable:
        found = self.pieces.all[piece]
        if found.undo is None:
            return None
        return found if found.kind in STAND_ALONE else found.part

    def undo(self, pieces: Collection[int], after: str = "") -> Variant:
        first, *others = (self.pieces.all[index] for index in pieces)
        if first.undo and first.kind in STAND_ALONE and not others:
            return first.undo()
        return self.pieces.undo_hunks({piece.part for piece in (first, *others)})

    def users(self, piece: int, error: str) -> set[int]:
        return set()  # they are known beforehand, as `serves`

    def is_plainly_behaviour(self, piece: int) -> bool:
        return False  # running the code tells

    def names_lost(self, piece: int) -> set[str]:
        found = self.pieces.all[piece]
        if not isinstance(found.part, Splice) or not found.file:
            return set()
        module = set() if found.file.change.blob else {found.file.old_names.module.rpartition(".")[2]}
        return module if found.file.functions_of(found.part) else module | self.pieces.reverter.lost[found.part]

    def takes_away(self, piece: int) -> bool:
        splice = self.pieces.all[piece].part
        if not isinstance(splice, Splice):
            return not splice.blob
        before, after = (sum(1 for _ in splice.walk(side)) for side in (splice.before, splice.after))
        return after < before and not self.pieces.all[piece].is_new

    def without(self, pieces: Collection[int], keep_new_names: bool = False) -> Variant:
        return self.pieces.undo_hunks({self.pieces.all[index].part for index in pieces}, keep_new_names)

    def as_at(self, commit: str) -> Variant:
        diff = self._diff
        since = TaskDiff(diff.git, commit, diff.head, diff.layout.settings, diff.layout.prefix)
        return Reverter(since).revert([*(file.change for file in since.sources), *since.data])

    def lacks_a_new_name(self, error: str) -> bool:
        if not _LACKS_A_NAME.fullmatch(error):
            return False
        new_names = self.pieces.reverter.names_added_by({piece.part for piece in self.pieces.all})
        is_about_arity = "positional" in error or "takes no" in error
        return bool(new_names) and (is_about_arity or not new_names.isdisjoint(re.findall(r"\w+", error)))

    def only_overrides(self) -> bool:
        return all(
            isinstance(part, Splice)
            and not part.before
            and isinstance(part.owner, ast.ClassDef)
            and isinstance(part.after[0], Function)
            for part in (piece.part for piece in self.pieces.all)
        )

    def mutants_of(self, piece: int) -> list[Alteration]:
        return [*map(alteration_of, mutations_of(self.pieces.all[piece]))]

    def returning_something_else(self, piece: int) -> Alteration | None:
        file, node = self.pieces.all[piece].file, self.pieces.all[piece].node
        if not file or not isinstance(node, ast.Return) or not node.value:
            return None
        edit = Edit(file.after, *file.after.span(node.value), '"something else"', node)
        return alteration_of(Mutation(edit, RETURN_VALUE, is_counterexample=False, is_noise=False))

    def mutants_near(self, sites: Collection[Site], tests: Collection[str], altered: Files) -> list[Alteration]:
        paths = {site.path for site in sites}
        return [
            alteration_of(mutation)
            for source in self._sources_with(altered)
            if source.path in paths
            for mutation in mutations_in(
                source, [n for n in source.parents if isinstance(n, ast.stmt) and source.site(n) in sites]
            )
        ]

    @cached_property
    def _sources(self) -> list[SourceFile]:
        return self._diff.sources_at_head()

    def _sources_with(self, altered: Files) -> list[SourceFile]:
        others = [SourceFile(path, data) for path, data in altered.items() if data and path.endswith(".py")]
        return [*(source for source in self._sources if source.path not in altered), *others]


def alteration_of(mutation: Mutation) -> Alteration:
    edit = mutation.edit
    texts = mutation.operator, edit.text, *changed_line(edit)
    flags = mutation.is_counterexample, mutation.is_noise
    return Alteration(edit, edit.source.path, edit.position(), *texts, *flags, edit.source.site(edit.anchor), mutation)
