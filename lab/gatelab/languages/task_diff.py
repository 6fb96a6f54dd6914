"""Everything that differs between a task's base and head, as hunks."""

import ast
import re
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import structs

from gatelab.git.command_layout import CommandLayout, layout_of
from gatelab.git.layout import Role
from gatelab.git.plumbing import ABSENT_MODE, SUBMODULE_MODE, FileChange, Git
from gatelab.languages.excerpts import Patches, excerpt
from gatelab.languages.python.align import Splice
from gatelab.languages.python.codebase import Codebase
from gatelab.languages.python.file_diff import FileDiff
from gatelab.languages.python.moves import Moves
from gatelab.languages.python.readers import Readers
from gatelab.languages.python.renames import rename_members, rename_private_names
from gatelab.languages.python.source import SourceFile
from gatelab.model.change import Harmless, Hunk
from gatelab.model.digest import short_digest
from gatelab.model.errors import Unmeasurable
from gatelab.model.settings import Settings

if TYPE_CHECKING:
    from gatelab.languages.text.hunks import TextFile, TextHunk


class TaskDiff:
    def __init__(self, git: Git, base: str | None, head: str, settings: Settings, prefix: str) -> None:
        self.git, self.base, self.head = git, base, head
        self.layout = layout_of(settings, prefix, {*git.files(base), *git.files(head)})
        self.changes = [part for change in git.changes(base, head) for part in self._split_across_roles(change)]
        self.sources = self._parse(Role.SOURCE)
        self.code_at_base, self.code_at_head = Codebase(git, base, self.layout), Codebase(git, head, self.layout)
        self._patches = Patches(git, base, head)
        readers = Readers(self.code_at_base, self.code_at_head)
        for file in self.sources:
            readers.mark(file.before, file.after, file.old_names, file.names)
        self._moves = Moves(self.sources)
        olds, news = [file.before.tree for file in self.sources], [file.after.tree for file in self.sources]
        self._renames = rename_private_names(olds, news, self._unseen)
        for file in self.sources:
            file.has_renames |= self._moves.follow(file) or any(name in file.before.text for name in self._renames)
            file.compare(self._moves.relocate, self.code_at_base, self.code_at_head)

    @cached_property
    def tests(self) -> list[FileDiff]:
        files = self._parse(Role.TEST)
        moves = Moves(files)
        for file in files:
            rename_members([file.before.tree], self._renames)
            self._moves.follow(file)
            file.compare(
                lambda target: moves.relocate(self._moves.relocate(target)), self.code_at_base, self.code_at_head
            )
        return files

    @cached_property
    def data(self) -> list[FileChange]:
        """Changed files of the product that are not Python: data, other languages, links and submodules."""
        return [
            change
            for change in self.changes
            if self.layout.role(change.path) is Role.DATA
            or (self.layout.role(change.path) is Role.SOURCE and not change.is_regular)
            or (
                self.layout.role(change.path) is Role.INFRASTRUCTURE
                and SUBMODULE_MODE in (change.mode, change.old_mode)
            )
        ]

    @cached_property
    def text_files(self) -> "dict[FileChange, TextFile]":
        """Where a command runs the tests, every file of the product is compared line by line."""
        if not isinstance(self.layout, CommandLayout):
            return {}
        from gatelab.languages.text.hunks import TextFile

        return {change: TextFile(self.git, change) for change in self.data if change.is_regular}

    @cached_property
    def hunk_of(self) -> "dict[Splice | FileChange | TextHunk, Hunk]":
        hunks: dict[Splice | FileChange | TextHunk, Hunk] = {}
        for file in self.sources:
            hunks |= {splice: self._splice_hunk(file, splice) for splice in file.splices}
            if file.has_renames or not file.splices:
                hunks[file.change] = self._file_hunk(file.change, self._whole_file_class(file))
        for change in self.changes:
            if (text := self.text_files.get(change)) and text.hunks:
                hunks |= {hunk: self._text_hunk(change, hunk) for hunk in text.hunks}
                if change.old_blob and change.blob and (change.path, change.mode) != (change.old_path, change.old_mode):
                    hunks[change] = self._file_hunk(change, None)
            elif change in self.data:
                hunks[change] = self._file_hunk(change, None)
            elif self.layout.role(change.path) is not Role.SOURCE:
                hunks[change] = self._file_hunk(change, None, self.layout.reason(change.path))
        return hunks

    def behavioural(self) -> list[tuple[FileDiff, Splice]]:
        """The source's splices that are not harmless."""
        return [(file, splice) for file in self.sources for splice in file.behavioural]

    def sources_at_head(self) -> list[SourceFile]:
        """Changed or not. One that does not parse is left out: no test can have imported it."""
        sources = {file.path: file.after for file in self.sources if file.change.blob}
        unchanged = [path for path in self.layout.with_role(Role.SOURCE) if path not in sources]
        for path, data in self.git.read_files(self.head, unchanged).items():
            with suppress(Unmeasurable):
                sources[path] = SourceFile(path, data)
        return list(sources.values())

    def _whole_file_class(self, file: FileDiff) -> Harmless:
        if file.has_renames:
            return Harmless.RENAME
        has_lost_code = ast.dump(SourceFile(file.path, file.before.data).tree) != ast.dump(file.after.tree)
        return Harmless.MOVE if has_lost_code else Harmless.LAYOUT

    def _split_across_roles(self, change: FileChange) -> list[FileChange]:
        """Source that is renamed to a test, or the reverse, is a deletion and an addition."""
        if self.layout.role(change.path) is self.layout.role(change.old_path):
            return [change]
        return [
            FileChange(change.old_path, change.old_path, change.old_blob, None, ABSENT_MODE, change.old_mode),
            FileChange(change.path, change.path, None, change.blob, change.mode, ABSENT_MODE),
        ]

    def _parse(self, role: Role) -> list[FileDiff]:
        changes = [c for c in self.changes if self.layout.role(c.path) is role and c.is_regular]
        blobs = [blob for change in changes for blob in (change.old_blob, change.blob) if blob]
        contents: dict[str | None, bytes] = {None: b"", **dict(zip(blobs, self.git.read(blobs), strict=True))}
        files = []
        for change in changes:
            try:
                before = SourceFile(change.old_path, contents[change.old_blob])
                after = SourceFile(change.path, contents[change.blob])
            except Unmeasurable:
                if role is not Role.SOURCE and not change.path.rpartition("/")[2].startswith("test_"):
                    continue  # a sample of broken code, kept for a test
                # A task that repairs a syntax error has replaced the whole file.
                before, after = SourceFile(change.old_path, b""), SourceFile(change.path, contents[change.blob])
            modules = self.layout.module_name(change.old_path), self.layout.module_name(change.path)
            files.append(FileDiff(change, before, after, modules))
        return files

    def _unseen(self, gone: set[str], fresh: set[str]) -> tuple[set[str], set[str]]:
        def absent(names: set[str], commit: str | None) -> set[str]:
            lines = self.git.grep(commit, *names) if commit else []
            code = (text for path, text in lines if self.layout.role(path) is Role.SOURCE)
            return names - set(re.findall(r"\w+", "\n".join(code)))

        return absent(gone, self.head), absent(fresh, self.base)

    def _splice_hunk(self, file: FileDiff, splice: Splice) -> Hunk:
        start, end = file.lines_of(splice)
        origin = file.brought.get(splice.before[0], file.before) if splice.before else file.before
        old = origin.own_lines(splice.before, splice.header_only) if splice.before else range(1, 1)
        new = range(start, end + 1) if splice.after else range(1, 1)
        texts = origin.text_of(old), file.after.text_of(new)
        # Attestations name a hunk by this digest, so the old side's layout is no part of it.
        plain = "\n".join(ast.unparse(node) for node in splice.before)
        if splice.header_only:
            plain = plain[: plain.index(":\n") + 1]
        context = short_digest(file.after.lines[max(start - 4, 0) : end + 3], plain, texts[1], splice.harmless)
        patch = self._patches.of_lines(file.change, old if origin is file.before else (), new)
        return self._hunk(file.change, context, splice.harmless, patch, file.symbol_of(splice), (start, end), texts)

    def _text_hunk(self, change: FileChange, hunk: "TextHunk") -> Hunk:
        context, texts = short_digest(hunk.line, hunk.before, hunk.after), (hunk.before, hunk.after)
        new = range(hunk.line, hunk.end_line + 1) if hunk.after else range(hunk.line, hunk.line)
        patch = self._patches.of_replacement(change, new)
        return self._hunk(change, context, hunk.harmless, patch, hunk.symbol, (hunk.line, hunk.end_line), texts)

    def _file_hunk(self, change: FileChange, harmless: Harmless | None, infrastructure: str = "") -> Hunk:
        context = short_digest(change.old_blob, change.blob, change.mode)
        hunk = self._hunk(change, context, harmless, self._patches.of_file(change))
        return structs.replace(hunk, infrastructure=infrastructure)

    def _hunk(
        self,
        change: FileChange,
        context: str,
        harmless: Harmless | None,
        patch: str,
        symbol: str = "",
        lines: tuple[int, int] = (1, 1),
        texts: tuple[str, str] = ("", ""),
    ) -> Hunk:
        blob = change.blob or change.old_blob or ""
        return Hunk(
            id=short_digest(blob, context, symbol),
            path=change.path,
            line=lines[0],
            end_line=lines[1],
            symbol=symbol,
            blob=blob,
            context=context,
            before=excerpt(texts[0]),
            after=excerpt(texts[1]),
            harmless=harmless,
            patch=patch,
            old_path="" if change.old_path == change.path else change.old_path,
            generated_from=self._generated_from(change.path),
        )

    def _generated_from(self, path: str) -> tuple[str, ...]:
        entry = self.layout.generator_of(path)
        return tuple(self.layout.prefix + name for name in (entry.generator, *entry.inputs)) if entry else ()
