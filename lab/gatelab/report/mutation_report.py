"""The mutation-testing-report schema, which Stryker's viewer and dashboard read."""

from collections.abc import Iterable, Mapping

from gatelab.gate.kills import deciding
from gatelab.model.evidence import Detection, Evidence, Position
from gatelab.model.outcomes import MutantOutcome
from gatelab.model.policy import DEFAULT_POLICY, Policy
from gatelab.report.documents import Document
from gatelab.version import __version__

_STATUS = {
    MutantOutcome.KILLED: "Killed",
    MutantOutcome.SURVIVED: "Survived",
    MutantOutcome.UNCOVERED: "NoCoverage",
    MutantOutcome.TIMEOUT: "Timeout",
    MutantOutcome.ERROR: "RuntimeError",
}


def report_entry(
    operator: str, position: Position, replacement: str, found: Detection, is_noise: bool = False
) -> Document:
    line, column, end_line, end_column = position
    return {
        "mutatorName": operator,
        "replacement": replacement,
        "location": {
            "start": {"line": line, "column": column + 1},
            "end": {"line": end_line, "column": end_column + 1},
        },
        "status": "Ignored" if is_noise else _STATUS[found.outcome],
        "statusReason": "logging, wording or equivalent" if is_noise else f"{found.test} {found.detail}".strip(),
    }


def mutation_report(
    sources: Mapping[str, str], entries: Iterable[tuple[str, Document]], policy: Policy = DEFAULT_POLICY
) -> Document:
    mutants: dict[str, list[Document]] = {path: [] for path in sources}
    for number, (path, entry) in enumerate(entries, 1):
        mutants[path].append({"id": str(number), **entry})
    threshold = round(policy.min_kill_rate * 100)
    return {
        "schemaVersion": "2",
        "thresholds": {"high": threshold, "low": threshold},
        "framework": {"name": "gatelab", "version": __version__},
        "files": {
            path: {"language": "python", "source": text, "mutants": mutants[path]} for path, text in sources.items()
        },
    }


def report_of_task(evidence: Evidence, policy: Policy, sources: Mapping[str, str]) -> Document:
    mutants = dict.fromkeys(mutant for claim in evidence.claims for mutant in claim.mutants)
    entries = [(m.path, report_entry(m.operator, m.position, m.replacement, deciding(m, policy))) for m in mutants]
    return mutation_report(sources, entries, policy)
