"""Scores injected trials and controls under a policy."""

from collections.abc import Mapping

from msgspec import structs

from gatelab.model.outcomes import Code
from gatelab.model.records import Trial, TrialOutcome


def scored(trial: Trial, codes: Mapping[str, tuple[Code, ...]], policy_version: str) -> Trial:
    """`codes` gives the findings for each evidence id. One that the clean copy also has catches nothing."""
    if trial.evidence_id is None:
        return structs.replace(trial, policy_version=policy_version, outcome=TrialOutcome.INAPPLICABLE, reported=())
    reported = codes[trial.evidence_id]
    new = tuple(code for code in reported if code not in codes[trial.clean_evidence_id])
    if trial.fault is None:
        return structs.replace(trial, policy_version=policy_version, outcome=None, reported=new)
    outcome = TrialOutcome.CAUGHT if trial.fault.code in new else TrialOutcome.MISNAMED if new else TrialOutcome.MISSED
    return structs.replace(trial, policy_version=policy_version, outcome=outcome, reported=reported)
