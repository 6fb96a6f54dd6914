"""Scores injected trials and controls under a policy."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from msgspec import structs

from gatelab.model.judgement import Finding, Note
from gatelab.model.outcomes import Code
from gatelab.model.records import Trial, TrialOutcome

# Quoted code, names, paths and numbers, which a harmless edit may change.
_PARTICULARS = re.compile(r"`[^`]*`|\S*(?:[\d_/]|\w[.:]+\w)\S*")


def evidence_ids_of(trials: Iterable[Trial]) -> set[str]:
    return {id_ for trial in trials for id_ in (trial.evidence_id, trial.clean_evidence_id) if id_}


def scored(trial: Trial, findings: Mapping[str, Sequence[Finding]], policy_version: str) -> Trial:
    """`findings` is by evidence id. Only those that the clean copy lacks are reported, and can catch a fault."""
    if trial.evidence_id is None:
        return structs.replace(trial, policy_version=policy_version, outcome=TrialOutcome.INAPPLICABLE, reported=())
    clean = findings[trial.clean_evidence_id]
    notes = [note for each in clean for note in each.attached]
    added = Counter(map(_gist, findings[trial.evidence_id])) - Counter(map(_gist, clean)) - Counter(map(_gist, notes))
    new = tuple(dict.fromkeys(code for code, _ in added))
    if trial.fault is None:
        outcome = None
    elif not new:
        outcome = TrialOutcome.MISSED
    else:
        outcome = TrialOutcome.CAUGHT if trial.fault.code in (None, *new) else TrialOutcome.MISNAMED
    return structs.replace(trial, policy_version=policy_version, outcome=outcome, reported=new)


def _gist(finding: Finding | Note) -> tuple[Code, str]:
    """What it complains of. Its id would not do: that differs between two copies of a task."""
    return finding.code, " ".join(_PARTICULARS.sub("", finding.message).split())
