"""The JSON documents that commands print."""

from collections import Counter
from collections.abc import Iterable, Sequence

import msgspec

from gatelab.model.evidence import Evidence
from gatelab.model.judgement import Judgement
from gatelab.model.policy import Policy
from gatelab.model.records import Trial

Document = dict[str, object]


def as_json(document: object) -> str:
    return msgspec.json.format(msgspec.json.encode(document).decode()) + "\n"


def tasks_document(schema: str, policy: Policy, judged: Iterable[tuple[Evidence, Judgement]]) -> Document:
    return {
        "schema": schema,
        "policyVersion": policy.version,
        "policyDigest": policy.digest,
        "tasks": [_task(evidence, judgement) for evidence, judgement in judged],
    }


def _task(evidence: Evidence, judgement: Judgement) -> Document:
    task, run, failure = judgement.task, evidence.run, evidence.failure
    return {
        "base": task.base,
        "head": task.uncommitted_on or task.head,
        "commits": task.commits,
        "title": task.title,
        "verdict": judgement.verdict,
        "reason": judgement.reason,
        "findings": judgement.findings,
        "questions": judgement.questions,
        "clearedBy": judgement.cleared_by,
        "notes": judgement.notes,
        "mergedAt": task.merged_at,
        "highRisk": judgement.high_risk,
        "inScope": judgement.in_scope,
        "claims": [
            {
                "claim": each.claim.identity,
                "inferred": each.claim.inferred,
                "kind": each.claim.kind,
                "risk": each.claim.risk,
                "owedBecause": each.owed,
                "tests": Counter(test.result for test in each.tests),
            }
            for each in evidence.claims
        ],
        "outstanding": evidence.outstanding,
        "mutants": judgement.kills,
        "run": run
        and {
            "python": run.python or None,
            "environment": run.environment,
            "results": run.counts,
            "subset": run.subset,
        },
        "notMeasured": run.not_measured if run else (),
        "bindings": evidence.bindings,
        "unmeasured": failure and {"cause": failure.obstacle, "log": failure.log},
    }


def trials_document(policy: Policy, trials: Sequence[Trial]) -> Document:
    def shared(trial: Trial) -> Document:
        return {
            "head": trial.head,
            "note": trial.note,
            "patch": trial.patch,
            "seed": trial.seed,
            "reproduce": trial.command,
        }

    return {
        "schema": "gatelab-inject.v1",
        "policyVersion": policy.version,
        "trials": [
            {"fault": t.fault, "variant": t.variant, "outcome": t.outcome, "reported": t.reported, **shared(t)}
            for t in trials
            if t.fault
        ],
        "controls": [
            {"control": t.variant, "newFindings": t.reported, **shared(t)}
            for t in trials
            if not t.fault and t.evidence_id
        ],
    }
