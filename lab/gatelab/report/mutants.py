"""The results of `mutate`."""

from collections import Counter
from collections.abc import Sequence

from gatelab.gate.kills import kill_count
from gatelab.languages.python.mutants.generate import Mutation
from gatelab.languages.python.patches import changed_line, patch_of
from gatelab.model.evidence import Detection
from gatelab.model.judgement import KillCount
from gatelab.model.outcomes import MutantOutcome
from gatelab.model.wording import printable, rate
from gatelab.report.documents import Document
from gatelab.report.mutation_report import mutation_report, report_entry

Results = Sequence[tuple[Mutation, Detection]]


def mutate_document(results: Results, tests_left_out: Sequence[str]) -> Document:
    return {
        "schema": "gatelab-mutate.v1",
        "killRate": _kills(results),
        "testsLeftOut": tests_left_out,
        "mutants": mutant_rows(results),
    }


def mutant_rows(results: Results) -> list[Document]:
    return [
        {
            "path": mutation.edit.source.path,
            "line": mutation.line,
            "outcome": detection.outcome,
            "patch": patch_of(mutation.edit),
            "operator": mutation.operator,
            "counted": not mutation.is_noise,
            "test": detection.test or None,
            "cause": detection.cause,
            "detail": detection.detail,
        }
        for mutation, detection in results
    ]


def standard_report(results: Results) -> Document:
    return mutation_report(
        {mutation.edit.source.path: mutation.edit.source.text for mutation, _ in results},
        [
            (m.edit.source.path, report_entry(m.operator, m.edit.position(), m.edit.text, found, m.is_noise))
            for m, found in results
        ],
    )


def show_mutants(results: Results) -> None:
    if not results:
        print("No statement there can be mutated.")
        return
    for mutation, detection in results:
        if not detection.outcome.is_detected and not mutation.is_noise:
            before, after = changed_line(mutation.edit)
            heading = f"{mutation.edit.source.path}:{mutation.line}: {detection.outcome} {detection.detail}".rstrip()
            print(printable(f"{heading}\n  - {before}\n  + {after}"))
    counts, kills = Counter(detection.outcome for _, detection in results), _kills(results)
    print(f"\n{len(results)} mutants: " + ", ".join(f"{counts[outcome]} {outcome}" for outcome in MutantOutcome))
    left_out = f", leaving out {kills.left_out} that are logging, wording or equivalent" if kills.left_out else ""
    print(f"Kill rate: {rate(kills.detected, kills.of)}{left_out}")


def _kills(results: Results) -> KillCount:
    counted = [detection for mutation, detection in results if not mutation.is_noise]
    return kill_count(counted, left_out=len(results) - len(counted))
