"""Follows stored evidence forward from a claim, or backward from a line, and looks ids up in a requirement tree."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from msgspec import Struct, structs

from gatelab.claims.contract import Contract, contract_at
from gatelab.claims.formats.format import citable
from gatelab.claims.links import resolve_links
from gatelab.claims.reference import Reference
from gatelab.claims.tree import with_those_covering
from gatelab.evidence.graph import Edge, edges_of
from gatelab.gate.judge import Hearing, decide
from gatelab.git.plumbing import GitError
from gatelab.git.spec_files import FormatName
from gatelab.ledgers.arc.outline import Outline
from gatelab.model.change import Hunk
from gatelab.model.claim import INFERRED, Claim
from gatelab.model.errors import UsageError
from gatelab.model.evidence import Evidence, TestResult
from gatelab.model.judgement import Attestation
from gatelab.model.outcomes import Verdict
from gatelab.report.standing import hunk_standings, standing_of
from gatelab.store.store import Store
from gatelab.workflows.current import current_commit, test_files_in
from gatelab.workflows.requirement_trees import requirement_trees
from gatelab.workflows.workspace import Workspace


class TracedRun(Struct, frozen=True, rename="camel"):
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
    is_declared: bool = True  # False for a claim that only stored runs know
    cited_by: list[str] = []
    runs: list[TracedRun]  # newest first
    trees: list[Outline] = []  # ARC's requirement trees, as far as they bear on the query


def trace(workspace: Workspace, query: str | None) -> Trace:
    head = current_commit(workspace)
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
        name, _, revision = query.partition("@")
        if query.startswith(f"{INFERRED}/"):
            stored = self._store.evidence_mentioning(name.partition("/")[2])
            return Trace(query=query, runs=self._runs_of(stored, {name}, revision))
        try:
            files = test_files_in(self._workspace, self._head)
            contract = contract_at(files.git, files.commit, files.layout)
            claim = contract.find(name)
        except UsageError as error:
            return self._formerly(query, error)
        family = [claim] if revision else with_those_covering(claim, contract)
        # The same text under an earlier number, or in an earlier folder, is the same claim.
        texts = {claim.digest} if claim.has_derived_revision and not revision else set()
        texts -= {other.digest for other in contract.current.values() if other.name != claim.name}
        identities = (each.identity for each in family)
        stored = self._store.evidence_mentioning(*(each.id for each in family), *identities, *texts)
        runs = self._runs_of(stored, {each.name for each in family}, revision, texts)
        links = resolve_links(files, contract)
        cited_by = [f"{path}::{test}" for path, test in sorted(links.tests_of(claim.name))]
        return Trace(query=query, claim=claim, cited_by=cited_by, runs=runs)

    def _formerly(self, query: str, error: UsageError) -> Trace:
        """For a claim that the working tree no longer declares."""
        reference, revision = Reference.parse(query), query.partition("@")[2]
        stored = self._store.evidence_mentioning(reference.spec or reference.id)
        known = {each.claim.identity: each.claim for evidence in reversed(stored) for each in evidence.claims}
        contract = Contract(claim for claim in known.values() if not claim.inferred)
        if not contract.candidates(reference):
            raise error
        claim = contract.find(query)
        return Trace(query=query, claim=claim, is_declared=False, runs=self._runs_of(stored, {claim.name}, revision))

    def _runs_of(
        self, stored: list[Evidence], names: set[str], revision: str, digests: Collection[str] = ()
    ) -> list[TracedRun]:
        def is_wanted(identity: str) -> bool:
            name, _, its_revision = identity.partition("@")
            return name in names and revision in ("", its_revision)

        runs = []
        for hearing in self._hearings(stored):
            claims = (each.claim for each in hearing.evidence.claims)
            if owed := [claim.identity for claim in claims if is_wanted(claim.identity) or claim.digest in digests]:
                changes = {index for each in owed for index in hearing.attributed[each]}
                runs.append(self._run(hearing, changes, owed, ""))
            elif owed := [each for spec in hearing.evidence.tracing for each in spec.untraced if is_wanted(each)]:
                runs.append(self._run(hearing, set(), owed, "owed, and linked to no test"))
        return runs

    def backward(self, given: str, line: int) -> list[TracedRun]:
        repository, files = self._workspace.repository, self._workspace.git.files(self._head)
        top = repository.top or repository.folder
        places = (place.resolve() for place in (repository.folder / given, Path(given), top / given))
        paths = [place.relative_to(top).as_posix() for place in places if place.is_relative_to(top)]
        path = next((path for path in paths if path in files), None)
        if path is None:  # it has been deleted or moved since
            stored = self._store.evidence_mentioning(*dict.fromkeys(paths))
            if not any(hunk.path in paths for evidence in stored for hunk in evidence.hunks):
                raise UsageError(f"{given} is not a file of the repository, or of a stored run.")
            return self._newest_at(stored, set(paths), line)
        try:
            commit, _, _ = self._blame(self._head, path, line)
        except GitError as error:
            raise UsageError(f"{given} has no line {line}.") from error
        if runs := self._newest_at(self._store.evidence_mentioning(files[path]), {files[path]}, line):
            return runs
        # Failing that, the line as it stood at the end of the task that last changed it.
        for evidence in self._store.evidence_mentioning(commit):
            if commit in evidence.task.commits and repository.find(evidence.task.head):
                _, old_path, old_line = self._blame(f"{evidence.task.head}..{self._head}", path, line)
                if runs := self._newest_at([evidence], {old_path}, old_line):
                    return runs
        return []

    def _blame(self, revisions: str, path: str, line: int) -> tuple[str, str, int]:
        """The commit that a line goes back to, and its path and number there."""
        options = ("--first-parent", "--porcelain", f"-L{line},{line}")
        blame = self._workspace.git.line("-c", "core.quotePath=false", "blame", *options, revisions, "--", path)
        commit, number = blame.split()[:2]
        return commit, re.findall(r"^filename (.*)", blame, re.MULTILINE)[0], int(number)

    def _newest_at(self, stored: list[Evidence], file: set[str], line: int) -> list[TracedRun]:
        """The file is given by its blob, or by its paths."""
        for hearing in self._hearings(stored):
            in_file = (hunk for hunk in hearing.evidence.hunks if hunk.blob in file or hunk.path in file)
            hunks = [hunk for hunk in in_file if hunk.line <= line <= hunk.end_line or not hunk.after + hunk.before]
            if hunks := [hunk for hunk in hunks if hunk.after] or hunks:
                return [self._at_line(hearing, hunks[0], line)]
        return []

    def _at_line(self, hearing: Hearing, hunk: Hunk, line: int) -> TracedRun:
        of_hunk = {index: change for index, change in enumerate(hearing.evidence.changes) if change.hunk == hunk.id}
        changes = {index for index, change in of_hunk.items() if change.line <= line <= change.end_line} or set(of_hunk)
        claims = [identity for identity, attributed in hearing.attributed.items() if attributed & changes]
        standing = standing_of(hearing, changes) if changes else hunk_standings(hearing)[hunk.id]
        return self._run(hearing, changes, claims, standing, hunk)

    def _hearings(self, evidence: Iterable[Evidence]) -> Iterable[Hearing]:
        """One for each tree."""
        newest: dict[str, Evidence] = {}
        for each in evidence:
            newest.setdefault(each.bindings.head_tree, each)
        return (Hearing(each, self._policy, self._attestations) for each in newest.values())

    def _run(
        self, hearing: Hearing, changes: set[int], claims: list[str], standing: str, hunk: Hunk | None = None
    ) -> TracedRun:
        evidence = hearing.evidence
        hunk_ids = {hunk.id} if hunk else {evidence.changes[index].hunk for index in changes}
        tests = [*dict.fromkeys(t for each in evidence.claims if each.claim.identity in claims for t in each.tests)]
        names = {*claims, *hunk_ids, *(test.id for test in tests), evidence.bindings.result_digest}
        edges = [edge for edge in edges_of(evidence, self._attestations) if edge.target.name in names]
        return TracedRun(
            head=evidence.task.uncommitted_on or evidence.task.head,
            title=evidence.task.title,
            is_current=evidence.bindings.head_tree == self._workspace.git.tree_of(self._head),
            verdict=decide(hearing, ()).verdict,
            claims=claims,
            tests=tests,
            hunks=[each for each in evidence.hunks if each.id in hunk_ids],
            standing=standing,
            edges=[edge for edge in edges if edge.source.name in names or edge.source.kind == "attestation"],
        )
