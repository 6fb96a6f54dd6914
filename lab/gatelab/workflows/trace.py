"""Follows stored evidence forward from a claim, or backward from a line, and looks ids up in a requirement tree."""

import re
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct, structs

from gatelab.claims.formats.format import citable
from gatelab.claims.links import resolve_links
from gatelab.claims.tree import with_those_covering
from gatelab.evidence.graph import Edge, edges_of
from gatelab.gate.judge import Hearing, decide
from gatelab.git.plumbing import GitError
from gatelab.git.spec_files import FormatName
from gatelab.languages.python.test_files import TestFiles
from gatelab.ledgers.arc.outline import Outline
from gatelab.model.change import Hunk
from gatelab.model.claim import INFERRED, Claim
from gatelab.model.errors import UsageError
from gatelab.model.evidence import Evidence, TestResult
from gatelab.model.judgement import Attestation
from gatelab.model.outcomes import Verdict
from gatelab.report.standing import hunk_standings, standing_of
from gatelab.store.store import Store
from gatelab.workflows.human_records import contract_in
from gatelab.workflows.requirement_trees import requirement_trees
from gatelab.workflows.workspace import Workspace


class Run(Struct, frozen=True, rename="camel"):
    """One evaluation, as far as it bears on the query."""

    head: str
    title: str
    is_current: bool  # of the working tree as it is now
    verdict: Verdict
    claims: list[str]
    tests: list[TestResult]
    hunks: list[Hunk]
    standing: str
    edges: list[Edge]


class Trace(Struct, frozen=True, rename="camel", kw_only=True):
    schema: str = "gatelab-trace.v1"
    query: str | None
    claim: Claim | None = None
    cited_by: list[str] = []
    runs: list[Run]  # newest first
    trees: list[Outline] = []  # ARC's requirement trees, as far as they bear on the query


def trace(workspace: Workspace, query: str | None) -> Trace:
    head = workspace.snapshot() if workspace.repository.top else workspace.repository.resolve("HEAD")
    if query is None:
        if trees := requirement_trees(workspace, head):
            return Trace(query=None, runs=[], trees=trees)
        raise UsageError(
            "Name a claim or FILE:LINE. With neither, `trace` shows ARC's requirement tree, and there is none."
        )
    tracer = _Tracer(workspace, head)
    place = re.fullmatch(r"(.+):(\d{1,9})", query)
    name = query.partition("@")[0].removeprefix(f"{FormatName.ARC}/")
    try:
        trees = [part for tree in requirement_trees(workspace, head) if (part := tree.about(name))]
    except UsageError:
        trees = []  # if the query needs this tree, reading the claims raises the same error
    if place and not trees:  # ARC's ids may look like a place
        return Trace(query=query, runs=tracer.backward(place[1], int(place[2])))
    if not trees:
        return tracer.forward(query)
    try:
        found = tracer.forward(f"{FormatName.ARC}/{citable(name)}{''.join(query.partition('@')[1:])}")
    except UsageError:  # an interface or a test, or a node of a tree too faulty to give claims
        found = Trace(query=query, runs=[])
    return structs.replace(found, query=query, trees=trees)


class _Tracer:
    def __init__(self, workspace: Workspace, head: str) -> None:
        self._workspace, self._head, self._store = workspace, head, Store(workspace.store_path)
        self._policy, self._attestations = workspace.policy(None), self._store.read(Attestation)

    def forward(self, query: str) -> Trace:
        workspace, claim, cited_by = self._workspace, None, []
        name, _, revision = query.partition("@")
        names = [name]
        if not query.startswith(f"{INFERRED}/"):
            contract = contract_in(workspace, self._head)
            claim = contract.find(name)
            layout = workspace.project(workspace.current_files().settings(), self._head, None).layout(self._head)
            links = resolve_links(TestFiles(workspace.git, self._head, layout), contract)
            cited_by = [f"{path}::{test}" for path, test in sorted(links.tests_of(claim.name))]
            names = [claim.name] if revision else [each.name for each in with_those_covering(claim, contract)]
        found = [each for name in names for each in self._store.evidence_mentioning(name.partition("/")[2])]
        runs = []
        for case in self._cases(sorted(found, key=lambda each: each.task.merged_at, reverse=True)):
            claims = (each.claim for each in case.evidence.claims)
            if owed := [
                each.identity for each in claims if each.name in names and revision in ("", str(each.revision))
            ]:
                runs.append(self._run(case, set[int]().union(*(case.attributed[each] for each in owed)), owed, ""))
        return Trace(query=query, claim=claim, cited_by=cited_by, runs=runs)

    def backward(self, given: str, line: int) -> list[Run]:
        repository, git = self._workspace.repository, self._workspace.git
        top, files = repository.top or repository.folder, git.files(self._head)
        places = (place.resolve() for place in (repository.folder / given, Path(given), top / given))
        path = next(
            (p for place in places if place.is_relative_to(top) and (p := place.relative_to(top).as_posix()) in files),
            None,
        )
        if path is None:
            raise UsageError(f"{given} is not a file of the repository.")
        try:
            blame = git.line("blame", "--first-parent", "--porcelain", f"-L{line},{line}", self._head, "--", path)
        except GitError as error:
            raise UsageError(f"{given} has no line {line}.") from error
        commit, old_line = blame.split()[:2]
        old_blob = git.files(commit).get(re.findall(r"^filename (.*)", blame, re.MULTILINE)[0], files[path])
        # The file as it is now; failing that, as it was in the task that last changed the line.
        for blob, number in ((files[path], line), (old_blob, int(old_line))):
            for case in self._cases(self._store.evidence_mentioning(blob)):
                hunks = [
                    h
                    for h in case.evidence.hunks
                    if h.blob == blob and (h.line <= number <= h.end_line or not h.after + h.before)
                ]
                if hunks := [hunk for hunk in hunks if hunk.after] or hunks:
                    return [self._at_line(case, hunks[0], number)]
        return []

    def _at_line(self, case: Hearing, hunk: Hunk, line: int) -> Run:
        of_hunk = {index: change for index, change in enumerate(case.evidence.changes) if change.hunk == hunk.id}
        changes = {index for index, change in of_hunk.items() if change.line <= line <= change.end_line} or set(of_hunk)
        claims = [identity for identity, attributed in case.attributed.items() if attributed & changes]
        return self._run(
            case, changes, claims, standing_of(case, changes) if changes else hunk_standings(case)[hunk.id], hunk
        )

    def _cases(self, evidence: Iterable[Evidence]) -> Iterable[Hearing]:
        """One for each tree."""
        newest: dict[str, Evidence] = {}
        for each in evidence:
            newest.setdefault(each.bindings.head_tree, each)
        return (Hearing(each, self._policy, self._attestations) for each in newest.values())

    def _run(self, case: Hearing, changes: set[int], claims: list[str], standing: str, hunk: Hunk | None = None) -> Run:
        evidence = case.evidence
        hunk_ids = {hunk.id} if hunk else {evidence.changes[index].hunk for index in changes}
        tests = [*dict.fromkeys(t for each in evidence.claims if each.claim.identity in claims for t in each.tests)]
        names = {*claims, *hunk_ids, *(test.id for test in tests), evidence.bindings.result_digest}
        edges = edges_of(evidence, self._attestations)
        return Run(
            head=evidence.task.uncommitted_on or evidence.task.head,
            title=evidence.task.title,
            is_current=evidence.bindings.head_tree == self._workspace.git.tree_of(self._head),
            verdict=decide(case, ()).verdict,
            claims=claims,
            tests=tests,
            hunks=[each for each in evidence.hunks if each.id in hunk_ids],
            standing=standing,
            edges=[
                e
                for e in edges
                if e.target.name in names and (e.source.name in names or e.source.kind == "attestation")
            ],
        )
