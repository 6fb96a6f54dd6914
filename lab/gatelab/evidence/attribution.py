"""Establishes which changes a claim's tests exercise: by seeing them run, or by undoing them."""

import ast

from gatelab.evidence.screening import Screen
from gatelab.languages.python.pieces import STAND_ALONE, Piece, Pieces
from gatelab.languages.python.source import (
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
from gatelab.model.change import ChangeKind
from gatelab.model.evidence import Exercise, Means
from gatelab.runners.pytest.baseline import Baseline
from gatelab.runners.pytest.engine.engine import Engine
from gatelab.runners.pytest.messages import TestKey
from gatelab.runners.pytest.probe_plan import ProbePlan, unmarked

_TESTS_NAMED = 10


def probe_plan(diff: TaskDiff, pieces: Pieces, with_readers: bool) -> ProbePlan:
    """Every statement of each changed function, and each changed statement outside one.

    No test runs a constant, so `with_readers` adds the statements that read a changed one.
    """
    sites = _readers_of_changed_names(diff) if with_readers else {}
    for file in diff.sources:
        for splice in file.behavioural:
            scopes = file.functions_of(splice)[-1:] or splice.after
            sites.setdefault(file.after, set()).update(s for scope in scopes for s in file.after.sites_within(scope))
    for piece in pieces.all:
        if piece.site and piece.file:
            sites[piece.file.after].add(piece.site)
    return ProbePlan(sites)


def _readers_of_changed_names(diff: TaskDiff) -> dict[SourceFile, set[Site]]:
    outside = [s for file in diff.sources for s in file.behavioural if not file.functions_of(s)]
    names = {name for splice in outside for node in splice.before + splice.after for name in names_bound(node)}
    sources = diff.sources_at_head() if names else []
    size = 0
    while size < len(names):  # one constant may be derived from another
        size = len(names)
        readers = [(s, n) for s in sources for n in s.parents if names & names_read(header_nodes(n))]
        names |= {name for s, n in readers if not s.functions_around(n) for name in names_bound(n)}
    sites: dict[SourceFile, set[Site]] = {}
    for source, node in readers if names else ():
        sites.setdefault(source, set()).update(source.sites_within(node))
    return sites


def exercises_of(engine: Engine, pieces: Pieces, tests: set[TestKey], screen: Screen) -> list[Exercise]:
    baseline = engine.baseline
    ran = _sites_run(engine, pieces, tests)
    found: dict[tuple[Piece, Means], list[str]] = {}
    for piece in pieces.all:
        if piece.site is None:
            continue
        if keys := ran.get(piece.site):
            found[piece, Means.EXECUTED] = [baseline.tests[key].id for key in keys[:_TESTS_NAMED]]
        elif piece.site in baseline.at_import:  # no test is seen to run it, though all may depend on it
            detection = screen.without_hunk(piece, tests)
            if detection.outcome.is_detected:
                found[piece, Means.EXECUTED] = [detection.test]
        elif unmarked(piece.site.path) in ran.keys() | baseline.at_import:
            tripwire = _tripwire(piece)
            if tripwire and (detection := engine.judge(tripwire, tests)).outcome.is_detected:
                found[piece, Means.EXECUTED] = [detection.test]
    attributed = {piece for piece, _ in found if piece.kind is not ChangeKind.CALL}
    for piece in sorted(pieces.all, key=lambda piece: bool(piece.serves)):
        is_unreached = piece.kind is ChangeKind.CALL and (piece, Means.EXECUTED) not in found
        if piece.undo and not is_unreached and not _serves_any(piece, attributed):
            is_alone = piece.kind in STAND_ALONE
            detection = screen.judge(piece, piece.undo, tests) if is_alone else screen.without_hunk(piece, tests)
            if detection.outcome.is_detected:
                found[piece, Means.REVERTED] = [detection.test]
                attributed.add(piece)
    return [Exercise(pieces.index[piece], means, tuple(ids)) for (piece, means), ids in found.items()]


def is_run_by_suite(baseline: Baseline, piece: Piece) -> bool:
    """True where it can't be ruled out."""
    return piece.site is None or bool(baseline.may_run(piece.site)) or baseline.runs_at_import(piece.site)


def _serves_any(piece: Piece, attributed: set[Piece]) -> bool:
    seen, reached = set[Piece](), set(piece.serves)
    while reached and attributed.isdisjoint(reached):
        seen |= reached
        reached = {further for other in reached for further in other.serves} - seen
    return bool(reached)


def _sites_run(engine: Engine, pieces: Pieces, tests: set[TestKey]) -> dict[Site, list[TestKey]]:
    baseline = engine.baseline
    ran = {site: own for site, keys in baseline.tests_by_site.items() if (own := [k for k in keys if k in tests])}
    if any(piece.site in baseline.lasting and piece.site not in ran for piece in pieces.all):
        # An earlier test may have filled a cache, or set a fixture up, on these tests' behalf.
        for key, run in engine.trace(tests).items():
            for site in baseline.plan.resolve(run.marks):
                ran.setdefault(site, [key])
    return ran


def _tripwire(piece: Piece) -> Edit | None:
    """Where markers can't reach, as in a script, a test that runs the piece is one that notices it exit."""
    assert piece.file and piece.node
    source, node = piece.file.after, piece.node
    holders = (n for n in source.parents if isinstance(n, ast.stmt) and node in (n, *header_nodes(n)))
    anchor = entry_of(node) if isinstance(node, ast.ExceptHandler | ast.match_case) else next(holders, None)
    target: ast.AST | None = node if isinstance(node, ast.expr) else anchor
    if target and block_children(target):
        target = next((n for n in header_nodes(target) if isinstance(n, ast.expr) and not _is_stored(n)), None)
    if anchor is None or not isinstance(target, ast.stmt | ast.expr):
        return None
    return Edit(source, *source.span(target), '__import__("os")._exit(97)', anchor)


def _is_stored(node: ast.expr) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Store)
