"""Where to watch Python code, to learn which tests reach a change."""

import ast

from gatelab.languages.python.nodes import Import, is_target, names_used
from gatelab.languages.python.pieces import Piece, Pieces
from gatelab.languages.python.source import (
    Definition,
    Edit,
    Site,
    SourceFile,
    block_children,
    entry_of,
    header_nodes,
    names_bound,
    names_read,
)
from gatelab.languages.task_diff import TaskDiff


def changed_functions(diff: TaskDiff, pieces: Pieces, others: list[SourceFile]) -> dict[SourceFile, set[Site]]:
    """Every statement of each changed function, each changed statement outside one, and their readers in `others`."""
    sites = _readers_of_changed_names(diff, others)
    for file, splice in diff.behavioural():
        scopes = file.functions_of(splice)[-1:] or splice.after
        sites.setdefault(file.after, set()).update(s for scope in scopes for s in file.after.sites_within(scope))
    for piece in pieces.all:
        if piece.site and piece.file:
            sites.setdefault(piece.file.after, set()).add(piece.site)
    return sites


def names_reaching(diff: TaskDiff, sources: list[SourceFile]) -> set[str]:
    """By name alone, so it errs towards too many."""
    names = {_public_name(file.symbol_of(splice)) for file, splice in diff.behavioural()}
    names = (names | _bound_outside_functions(diff)) - {""}
    uses = [
        (names_bound(node) if not isinstance(node, Definition) else {_public_name(source.symbol(node))}, _reads(node))
        for source in sources
        for node in source.parents
        if not source.functions_around(node) and not isinstance(node, ast.ClassDef | Import)
    ]
    imports = (node for source in sources for node in source.parents if isinstance(node, ast.ImportFrom))
    uses += [({alias.asname}, {alias.name}) for node in imports for alias in node.names if alias.asname]
    while more := {name for bound, read in uses if read & names for name in bound} - names:
        names |= more
    return names


def _reads(node: ast.AST) -> set[str]:
    arguments = {each.arg for each in ast.walk(node) if isinstance(each, ast.arg)}  # fixtures
    return names_used(node) | arguments


def _public_name(symbol: str) -> str:
    """A special method is reached through its class."""
    return next((part for part in reversed(symbol.split(".")[:2]) if not part.startswith("__")), "")


def _bound_outside_functions(diff: TaskDiff) -> set[str]:
    outside = [splice for file, splice in diff.behavioural() if not file.functions_of(splice)]
    return {name for splice in outside for node in splice.both_sides for name in names_bound(node)}


def _readers_of_changed_names(diff: TaskDiff, sources: list[SourceFile]) -> dict[SourceFile, set[Site]]:
    names = _bound_outside_functions(diff)
    if not names:
        return {}
    while True:  # one constant may be derived from another
        readers = [(s, n) for s in sources for n in s.parents if names & names_read(header_nodes(n))]
        derived = {name for s, n in readers if not s.functions_around(n) for name in names_bound(n)}
        if derived <= names:
            break
        names |= derived
    sites: dict[SourceFile, set[Site]] = {}
    for source, node in readers:
        sites.setdefault(source, set()).update(source.sites_within(node))
    return sites


def tripwire(piece: Piece) -> Edit | None:
    """Where markers can't reach, as in a script, a test that runs the piece is one that notices it exit."""
    assert piece.file and piece.node
    source, node = piece.file.after, piece.node
    holders = (n for n in source.parents if isinstance(n, ast.stmt) and node in (n, *header_nodes(n)))
    anchor = entry_of(node) if isinstance(node, ast.ExceptHandler | ast.match_case) else next(holders, None)
    target: ast.AST | None = node if isinstance(node, ast.expr) else anchor
    if target and block_children(target):
        target = next((n for n in header_nodes(target) if isinstance(n, ast.expr) and not is_target(n)), None)
    if anchor is None or not isinstance(target, ast.stmt | ast.expr):
        return None
    return Edit(source, *source.span(target), '__import__("os")._exit(97)', anchor)
