"""Moves the gate between shadow, warn and block. Nothing here deletes evidence."""

from collections.abc import Callable
from datetime import UTC, datetime

import msgspec
import tomlkit

from gatelab.calibration.readiness import Readiness
from gatelab.model.digest import non_defaults
from gatelab.model.errors import Refused, UsageError
from gatelab.model.outcomes import Mode
from gatelab.model.policy import Policy
from gatelab.model.records import RolloutStep, StoredVerdict
from gatelab.model.rule_files import POLICY_FILE
from gatelab.store.store import Store
from gatelab.workflows.calibrate import report
from gatelab.workflows.human_records import edit_toml
from gatelab.workflows.workspace import Workspace

_NEXT = {Mode.SHADOW: Mode.WARN, Mode.WARN: Mode.BLOCK}


def promote(workspace: Workspace, to: Mode | None, author: Callable[[], str]) -> RolloutStep:
    policy, now = workspace.policy(None), datetime.now(UTC)
    if policy.mode not in _NEXT:
        raise Refused("The gate already blocks.")
    mode = _NEXT[policy.mode]
    if to not in (None, mode):
        raise Refused(f"The gate is in {policy.mode} mode, so the next step is {mode}.")
    summary = report(workspace, policy, now).summary
    criteria = [summary.step_to_warn] if policy.mode is Mode.SHADOW else summary.unmet_for_block
    if unmet := [criterion for criterion in criteria if criterion.status is not Readiness.READY]:
        lines = (f"  {each.name} (needs {each.needs}): {each.status}. {each.next_step}".rstrip() for each in unmet)
        raise Refused("\n".join([f"Not promoted to {mode}:", *lines]))
    figures = msgspec.to_builtins(summary)
    step = RolloutStep("promote", policy.mode, mode, policy.version, policy.digest, author(), now, figures)
    return _take(workspace, step, policy, policy)


def rollback(workspace: Workspace, version: str | None, by: str) -> RolloutStep:
    """To `warn`, with the policy that was in force before the last change of mode or policy."""
    policy, store = workspace.policy(None), Store(workspace.store_path)
    if policy.mode is Mode.SHADOW:
        raise Refused("The gate is in shadow mode, so there is nothing to roll back.")
    with store.reading():
        store.check_policy(policy)
        known = {**store.policies(), policy.version: policy}
        states = [(step.at, step.to_mode, step.policy_version) for step in store.read(RolloutStep)]
        states += [(v.merged_at, v.mode, v.policy_version) for v in store.read(StoredVerdict, view="live_verdicts")]
    earlier = [
        name
        for _, mode, name in sorted(states)
        if mode is not Mode.SHADOW and (mode, name) != (policy.mode, policy.version)
    ]
    version = version or (earlier[-1] if earlier else policy.version)
    if version not in known:
        raise UsageError(f"The store has no policy {version!r}; it has {', '.join(known)}.")
    if (policy.mode, policy.version) == (Mode.WARN, version):
        raise Refused("The gate only warns, and no other policy has been in force.")
    step = RolloutStep("rollback", policy.mode, Mode.WARN, version, known[version].digest, by, datetime.now(UTC), {})
    return _take(workspace, step, policy, known[version])


def _take(workspace: Workspace, step: RolloutStep, old: Policy, new: Policy) -> RolloutStep:
    with edit_toml(workspace, POLICY_FILE) as document:
        if new.digest != old.digest or not document:
            document.clear()
            document.update(tomlkit.parse(tomlkit.dumps(msgspec.to_builtins(non_defaults(new), order="deterministic"))))
        document[next((key for key in document if key.lower() == "mode"), "mode")] = step.to_mode.value
        Store(workspace.store_path).add([old, new, step])  # first, so that the policy replaced is never lost
    return step
