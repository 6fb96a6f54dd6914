"""A parsed Python file, and edits to it."""

import ast
import io
import re
import sys
import tokenize
import warnings
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from gatelab.git.files import Files
from gatelab.model.errors import Unmeasurable
from gatelab.model.outcomes import Obstacle

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
BLOCK_FIELDS = ("body", "handlers", "cases", "orelse", "finalbody")
PROSE_KEYWORDS = {"help", "description", "epilog", "metavar", "doc", "stacklevel"}

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


class Site(NamedTuple):
    """A statement or branch whose execution can be observed."""

    path: str
    kind: str
    line: int
    column: int


class SourceFile:
    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self.data = data
        try:
            self.encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
            self.text = data.decode(self.encoding)
            with warnings.catch_warnings(action="ignore"):
                self.tree = ast.parse(self.text)
        except (SyntaxError, ValueError, RecursionError) as error:
            version = "{}.{}".format(*sys.version_info)
            place = f"{path}:{getattr(error, 'lineno', None) or 1}"
            cause = getattr(error, "msg", error)
            if isinstance(error, SyntaxError):
                cause = f"{cause} (if the syntax is newer, install gatelab on a newer Python)"
            raise Unmeasurable(Obstacle.PARSE, f"{place} does not parse as Python {version}: {cause}") from error

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.text)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(map(len, self.lines))]

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        """For statements and their clauses only."""
        return {child: node for node in statements(self.tree) for child in block_children(node)}

    def offset(self, line: int, column: int = 0) -> int:
        """The syntax tree counts columns in UTF-8 bytes."""
        if column and not self.lines[line - 1].isascii():
            column = len(self.lines[line - 1].encode()[:column].decode())
        return self._line_starts[line - 1] + column

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def span(self, node: ast.stmt | ast.expr | ast.pattern | ast.keyword | ast.arg) -> tuple[int, int]:
        end = self.offset(node.end_lineno or node.lineno, node.end_col_offset or 0)
        return self.offset(node.lineno, node.col_offset), end

    def line_span(self, node: ast.AST) -> tuple[int, int]:
        """Of the whole lines that the node is on, decorators included."""
        return self.offset(first_line(node)), self.offset(last_line(node) + 1)

    def segment(self, node: ast.stmt | ast.expr) -> str:
        return self.text[slice(*self.span(node))]

    def own_lines(self, nodes: list[ast.AST], header_only: bool = False) -> range:
        """From the first of these statements to the last, or of the first one's header."""
        start = first_line(nodes[0])
        if header_only and (inner := block_children(nodes[0])):
            return range(start, max(start + 1, first_line(inner[0])))
        return range(start, last_line(nodes[-1]) + 1)

    def text_of(self, lines: range) -> str:
        return "".join(self.lines[lines.start - 1 : lines.stop - 1])

    def indent_of(self, node: ast.AST) -> str:
        line = self.lines[first_line(node) - 1]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def functions_around(self, node: ast.AST) -> list[Function]:
        """Innermost first."""
        return [parent for parent in self.ancestors(node) if isinstance(parent, Function)]

    def symbol(self, node: ast.AST) -> str:
        chain = [*reversed(list(self.ancestors(node))), node]
        return ".".join(link.name for link in chain if isinstance(link, Definition))

    def statement_at(self, line: int) -> ast.stmt | None:
        """The innermost."""
        holding = (n for n in self.parents if isinstance(n, ast.stmt) and first_line(n) <= line <= last_line(n))
        return min(holding, key=lambda node: (last_line(node) - first_line(node), -node.col_offset), default=None)

    def edited(self, replacements: Iterable[tuple[int, int, str]]) -> bytes:
        """The file with each span replaced. The spans must not overlap."""
        text = self.text
        for start, end, new in sorted(replacements, reverse=True):
            text = text[:start] + new + text[end:]
        return text.encode(self.encoding)

    def site(self, node: ast.stmt | ast.expr, kind: str = "statement") -> Site:
        return Site(self.path, kind, node.lineno, node.col_offset)

    def sites_within(self, node: ast.AST) -> list[Site]:
        return [self.site(child) for child in statements(node) if isinstance(child, ast.stmt) and runs(child)]


@dataclass(frozen=True, eq=False)
class Edit:
    """Other text for one span of a file."""

    source: SourceFile
    start: int
    end: int
    text: str
    anchor: ast.stmt  # the edit makes no difference until this statement runs

    @property
    def original(self) -> str:
        return self.source.text[self.start : self.end]

    def position(self) -> tuple[int, int, int, int]:
        first, last = self.source.line_at(self.start), self.source.line_at(self.end)
        return first, self.start - self.source.offset(first), last, self.end - self.source.offset(last)

    def within(self, start: int, end: int) -> str:
        return self.source.text[start : self.start] + self.text + self.source.text[self.end : end]

    def files(self) -> Files:
        return {self.source.path: self.source.edited([(self.start, self.end, self.text)])}


Variant = Edit | Files


def files_of(variant: Variant) -> Files:
    return variant.files() if isinstance(variant, Edit) else variant


def split_lines(text: str) -> list[str]:
    """As Python does: a form feed ends no line."""
    return _LINE.findall(text)


def block_children(node: ast.AST) -> list[ast.AST]:
    fields = () if isinstance(node, ast.expr) else BLOCK_FIELDS  # a lambda has a `body` too
    return [child for field in fields for child in getattr(node, field, ())]


def statements(node: ast.AST) -> Iterator[ast.AST]:
    """The node, then every statement and clause under it, in the file's order."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(block_children(node))


def header_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Every node of a statement, leaving out its nested statements."""
    for field, value in ast.iter_fields(node):
        if field not in BLOCK_FIELDS:
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST):
                    yield from ast.walk(child)


def placed_nodes(statement: ast.AST) -> list[ast.AST]:
    """The header's nodes, but for those inside an f-string, whose positions are wrong before Python 3.12."""
    nodes = list(header_nodes(statement))
    strings = (node for node in nodes if isinstance(node, ast.JoinedStr))
    inside = {inner for string in strings for part in string.values for inner in ast.walk(part)}
    return [node for node in nodes if node not in inside]


def is_filler(node: ast.AST) -> bool:
    """A docstring, `...` or `pass`."""
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def runs(node: ast.stmt) -> bool:
    """Whether a marker can stand before the statement."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return not isinstance(node.value.value, str)
    is_future = isinstance(node, ast.ImportFrom) and node.module == "__future__"
    return not is_future and not isinstance(node, ast.Global | ast.Nonlocal)


def entry_of(node: ast.AST) -> ast.stmt | None:
    """The first statement that runs in a function or clause."""
    return next((child for child in getattr(node, "body", ()) if runs(child)), None)


def first_line(node: ast.AST) -> int:
    if isinstance(node, ast.match_case):
        return node.pattern.lineno
    decorators = getattr(node, "decorator_list", None)
    return int(getattr(decorators[0] if decorators else node, "lineno", 1))


def first_line_of(node: ast.AST) -> str:
    """As text, without decorators."""
    return next(line for line in ast.unparse(node).splitlines() if line.strip() and not line.startswith("@")).strip()


def last_line(node: ast.AST) -> int:
    return int(getattr(node.body[-1] if isinstance(node, ast.match_case) else node, "end_lineno", 1))


def dotted(node: ast.AST) -> str:
    """`a.b.c` for that expression, seeing through calls and subscripts."""
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(value, name):
            return f"{dotted(value)}.{name}"
        case ast.Call(inner) | ast.Subscript(inner) | ast.Await(inner):
            return dotted(inner)
    return ""


def last_name(node: ast.AST) -> str:
    return dotted(node).rpartition(".")[2]


def names_read(nodes: Iterable[ast.AST]) -> set[str]:
    """Names and attributes that these very nodes use. Pass `ast.walk` or `header_nodes` of a statement."""
    names = set()
    for node in nodes:
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Store):
            names.add(node.attr)
        elif isinstance(node, ast.alias):
            names.add(node.name)
        elif isinstance(node, ast.keyword) and node.arg:
            names.add(node.arg)
    return names


def names_bound(node: ast.AST) -> set[str]:
    """Names and attributes that a statement defines, in the scope that it stands in."""
    if isinstance(node, Definition):
        return {node.name}
    if isinstance(node, ast.Import | ast.ImportFrom):
        return {alias.asname or alias.name.partition(".")[0] for alias in node.names}
    names = {node.name} if isinstance(node, ast.ExceptHandler) and node.name else set()
    for child in header_nodes(node):
        if isinstance(child, ast.Name | ast.Attribute) and isinstance(child.ctx, ast.Store):
            names.add(last_name(child))
    return names.union(*map(names_bound, block_children(node)))


def parameters(function: Function | ast.Lambda) -> list[ast.arg]:
    args = function.args
    return [*args.posonlyargs, *args.args, *args.kwonlyargs, *filter(None, (args.vararg, args.kwarg))]


def defaults_of(function: Function | ast.Lambda) -> dict[str, ast.expr]:
    args = function.args
    positional = zip(reversed(args.posonlyargs + args.args), reversed(args.defaults), strict=False)
    pairs = [*reversed(list(positional)), *zip(args.kwonlyargs, args.kw_defaults, strict=True)]
    return {argument.arg: default for argument, default in pairs if default is not None}
