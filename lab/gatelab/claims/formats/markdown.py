"""What the Markdown formats share: a file as a flat list of blocks, and lists of tasks to tick."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import takewhile
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token

from gatelab.claims.formats.format import Edits, SpecFiles
from gatelab.claims.spellings import narrow
from gatelab.inputs.documents import decode
from gatelab.model.claim import Claim
from gatelab.model.errors import UsageError

CACHED_FILES = 2048  # a history asks for the same version of a file again and again
_MAX_LINES = 50_000
# People indent text without meaning code, and rule it off without meaning a heading.
_PARSER = MarkdownIt("commonmark").disable(["inline", "text_join", "code", "lheading", "reference"])
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()\s]*\)")
_CROSS_REFERENCE = re.compile(
    r"(?<=[\s.])[(\[_*]{0,3}(?:(?i:see(?: also)?|related|addresses|implements|refs?)[*_:]{0,3} )?"
    r"(?:\[[\w/]{0,40}[A-Z]-[\w/-]{0,40}\d\w?\]\([^()\s]{0,300}\)[, ]{0,2}){1,20}[)\]_*.]{0,4}$"
)
_EMPHASIS = re.compile(r"`|(?<![\s*])\*+|\*{1,3}(?=[^\s*])|(?<!\w)_{1,3}(?=[^\W_])|(?<=[^\s_])_{1,3}(?!\w)")
_COMMENT = re.compile(r"<!--(?:(?!<!--|-->).)*-->", re.DOTALL)
_CHECKBOX = re.compile(r"\[([ xX~/✓-]?)\](\\?\*(?!\*))?")


@dataclass(frozen=True)
class Block:
    kind: Literal["heading", "item", "paragraph", "code", "comment"]  # an item is its first paragraph
    source: str
    line: int
    level: int  # of a heading, or else how many lists it is in
    number: int | None = None  # of an item, as written

    @property
    def text(self) -> str:
        """Without emphasis, links' targets, comments or line breaks."""
        return " ".join(self.source.split()) if self.kind == "code" else plain(self.source)

    def holds(self, other: "Block") -> bool:
        """Whether a block that directly follows is part of this one."""
        if self.kind == "heading":
            return other.kind != "heading" or other.level > self.level
        return other.kind != "heading" and other.level >= self.level + (other.kind == "item" or self.kind != "item")


def plain(source: str) -> str:
    return " ".join(_EMPHASIS.sub("", _LINK.sub(r"\1", _COMMENT.sub("", source))).split())


def text_of(blocks: Iterable[Block]) -> str:
    """Without cross-references, which say where else to read and promise nothing."""
    sources = (replace(b, source=_CROSS_REFERENCE.sub("", b.source)) for b in blocks if b.kind != "comment")
    return " ".join(filter(None, (block.text for block in sources)))


def within(blocks: Sequence[Block], index: int) -> list[Block]:
    """A heading's section, or what is nested in an item."""
    return list(takewhile(blocks[index].holds, (blocks[i] for i in range(index + 1, len(blocks)))))


def blocks_of(path: str, data: bytes) -> list[Block]:
    text = decode(path, data)
    if text.count("\n") > _MAX_LINES:
        raise UsageError(f"{path}: the file is over the limit of {_MAX_LINES:,} lines.")
    blocks: list[Block] = []
    tokens, depth = _tokens(narrow(text)), 0
    for index, token in enumerate(tokens):
        if token.type.startswith("list_item"):
            depth += token.nesting
        line = token.map[0] + 1 if token.map else 0
        if token.type == "inline":
            opening, outer = tokens[index - 1], tokens[index - 2]
            if opening.type == "heading_open":
                blocks.append(Block("heading", token.content, line, int(opening.tag[1])))
            elif outer.type == "list_item_open":
                blocks.append(Block("item", token.content, line, depth, int(outer.info) if outer.info else None))
            else:
                blocks.append(Block("paragraph", token.content, line, depth))
        elif token.type in ("fence", "html_block"):
            is_comment = token.type == "html_block" and token.content.lstrip().startswith("<!--")
            blocks.append(Block("comment" if is_comment else "code", token.content, line, depth))
    return blocks


def _tokens(text: str) -> list[Token]:
    """A fence that is never closed is a slip, and must not hide the rest of the file."""
    tokens, lines = _PARSER.parse(text), re.split(r"\r\n?|\n", text.rstrip())
    last = tokens[-1] if tokens and tokens[-1].type == "fence" else None
    if last and last.map and not lines[-1].lstrip().startswith(last.markup):
        lines[last.map[0]] = ""
        return _PARSER.parse("\n".join(lines))
    return tokens


@dataclass(frozen=True)
class Checkbox:
    text: str  # with its notes, and without its own sub-tasks
    is_ticked: bool
    is_optional: bool  # a `*` follows its box, or its parent's


@lru_cache(CACHED_FILES)
def checkboxes(path: str, data: bytes) -> list[Checkbox]:
    blocks, boxes, optional_until = blocks_of(path, data), [], 0
    for index, block in enumerate(blocks):
        if block.kind == "item" and (box := _CHECKBOX.match(block.source)):
            nested = within(blocks, index)
            if box[2]:
                optional_until = max(optional_until, index + 1 + len(nested))
            notes = takewhile(lambda other: not _CHECKBOX.match(other.source), nested)
            text = "\n".join(each.text for each in (block, *notes))
            boxes.append(Checkbox(text, box[1] in ("x", "X", "✓"), index < optional_until))
    return boxes


def tasks_beside(files: SpecFiles, folder: str) -> list[Checkbox]:
    """The required ones."""
    paths = filter(files.contents.__contains__, (f"{folder}/{name}.md" for name in ("tasks", "Tasks", "TASKS")))
    return [box for path in paths for box in checkboxes(path, files.contents[path]) if not box.is_optional]


def reword_in_place(files: SpecFiles, claim: Claim) -> Edits:
    """Adds words to the claim's first line, or below it if that is a heading."""
    lines = files.contents[claim.path].splitlines(keepends=True)
    first = lines[claim.line - 1].rstrip()
    lines[claim.line - 1] = first + (b"\nIt holds at all times.\n" if first.startswith(b"#") else b" at all times\n")
    return {claim.path: b"".join(lines)}
