"""One task's evidence as nodes and edges. No edge is made that the evidence does not establish."""

from collections.abc import Iterator, Sequence
from enum import StrEnum

from msgspec import Struct

from gatelab.model.evidence import Evidence, Means
from gatelab.model.judgement import Attestation


class EdgeKind(StrEnum):
    CLAIM_COVERED_BY_TEST = "CLAIM_COVERED_BY_TEST"
    TEST_EXERCISES_DIFF = "TEST_EXERCISES_DIFF"
    RUN_EVALUATES_TEST = "RUN_EVALUATES_TEST"
    RESULT_SUPPORTS_CLAIM = "RESULT_SUPPORTS_CLAIM"


class Node(Struct, frozen=True):
    kind: str  # claim, test, hunk, run, result or attestation
    name: str


class Edge(Struct, frozen=True):
    kind: EdgeKind
    source: Node
    target: Node
    means: str


def edges_of(evidence: Evidence, attestations: Sequence[Attestation] = ()) -> list[Edge]:
    return list(dict.fromkeys([*_from_tests(evidence), *_from_people(evidence, attestations)]))


def _from_tests(evidence: Evidence) -> Iterator[Edge]:
    run = Node("run", evidence.bindings.result_digest)
    for each in evidence.claims:
        claim, link = Node("claim", each.claim.identity), "inference" if each.claim.inferred else "citation"
        for test in (*each.tests, *each.deleted_tests):
            yield Edge(EdgeKind.CLAIM_COVERED_BY_TEST, claim, Node("test", test.id), link)
            if test.result != "not-run":
                yield Edge(EdgeKind.RUN_EVALUATES_TEST, run, Node("test", test.id), test.result)
            if test in each.tests and test.supports(each.claim):
                yield Edge(EdgeKind.RESULT_SUPPORTS_CLAIM, Node("result", test.id), claim, test.result)
        for exercise in (exercise for exercise in each.exercises if exercise.means in [*Means]):
            hunk = Node("hunk", evidence.changes[exercise.change].hunk)
            yield from (
                Edge(EdgeKind.TEST_EXERCISES_DIFF, Node("test", t), hunk, exercise.means) for t in exercise.tests
            )


def _from_people(evidence: Evidence, attestations: Sequence[Attestation]) -> Iterator[Edge]:
    for attestation in (
        each for each in attestations if each.holds_for(evidence.bindings.head_tree, evidence.task.merged_at)
    ):
        person = Node("attestation", f"{attestation.by}: {attestation.observation}")
        for claim in (each.claim for each in evidence.claims if attestation.is_about(each.claim)):
            yield Edge(EdgeKind.RESULT_SUPPORTS_CLAIM, person, Node("claim", claim.identity), "manual acceptance")
        for hunk in filter(attestation.excuses, evidence.hunks):
            yield Edge(EdgeKind.TEST_EXERCISES_DIFF, person, Node("hunk", hunk.id), "a person's reason")
