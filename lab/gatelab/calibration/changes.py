"""The single changes to a policy that `tune` tries."""

from collections.abc import Iterator

from msgspec import Struct, structs

from gatelab.model.doubt import Reason, Ruling
from gatelab.model.outcomes import Code
from gatelab.model.policy import Policy

_THRESHOLDS = [field.name for field in structs.fields(Policy) if isinstance(field.default, float)]
_VALUES = (0.25, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 1.0)
# Blocking on these is what a gate is for, and a task that has one is not made good by a label.
_ALWAYS_BLOCKING = (Code.FAILING_TEST, Code.STALE_RESULT, Code.UNAPPROVED_CONTRACT_CHANGE)


class PolicyChange(Struct, frozen=True):
    setting: str
    text: str
    size: float  # in false alarms: how many it must remove to be worth making
    value: float | Ruling | bool

    def applied_to(self, policy: Policy) -> Policy:
        table, _, key = self.setting.partition(".")
        if table == "doubts":
            return structs.replace(policy, doubts={**policy.doubts, Reason(key): self.value})
        if table == "blocking":
            codes = policy.blocking.codes | {Code(key)} if self.value else policy.blocking.codes - {Code(key)}
            return structs.replace(policy, blocking=structs.replace(policy.blocking, codes=codes))
        return structs.replace(policy, **{self.setting: self.value})


def changes_to(policy: Policy) -> Iterator[PolicyChange]:
    for name in _THRESHOLDS:
        now = getattr(policy, name)
        for value in _VALUES:
            if value != now:
                yield PolicyChange(name, f"{name} = {value:g}", 0.25 + abs(value - now) / 2, value)
    for reason in Reason:
        for ruling in Ruling:
            if ruling is not policy.ruling(reason):
                yield PolicyChange(f"doubts.{reason}", f'doubts.{reason} = "{ruling}"', 0.5, ruling)
    for code in Code:
        if code not in policy.blocking.codes:
            yield PolicyChange(f"blocking.{code}", f"block on {code}", 0.5, True)
        elif code not in _ALWAYS_BLOCKING:
            yield PolicyChange(f"blocking.{code}", f"do not block on {code}", 2.5, False)
