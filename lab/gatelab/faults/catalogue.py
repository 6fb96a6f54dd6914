"""Every variant of every fault, from blatant to subtle, and every control."""

import random
from collections.abc import Callable
from dataclasses import dataclass

from gatelab.faults import behaviour, controls, links, oracles, stale
from gatelab.faults.subject import Draft
from gatelab.faults.write_out import WrittenOut
from gatelab.model.errors import UsageError
from gatelab.model.records import Fault


@dataclass(frozen=True)
class Recipe:
    fault: Fault | None  # None for a control
    variant: str
    make: Callable[[WrittenOut, random.Random], Draft]

    @property
    def name(self) -> str:
        return f"{self.fault or 'control'}/{self.variant}"

    @property
    def needs_written_claim(self) -> bool:
        """Other controls are tried on the task as it was merged, which is how the gate meets it."""
        return self.fault is not None or self.make is controls.rewrap_claim


RECIPES = (
    Recipe(Fault.DROP_LINK, "no-citation", links.remove_citations),
    Recipe(Fault.DROP_LINK, "misspelt-id", links.misspell_citations),
    Recipe(Fault.DROP_LINK, "not-collected", links.uncollect_tests),
    Recipe(Fault.OLD_TREE, "source", stale.edit_source),
    Recipe(Fault.OLD_TREE, "test", stale.edit_test),
    Recipe(Fault.OLD_TREE, "configuration", stale.edit_configuration),
    Recipe(Fault.OLD_TREE, "comment", stale.edit_comment),
    Recipe(Fault.STRIP_ASSERTION, "every-assertion", oracles.strip_every_assertion),
    Recipe(Fault.STRIP_ASSERTION, "key-assertion", oracles.strip_key_assertions),
    Recipe(Fault.STRIP_ASSERTION, "truthiness", oracles.weaken_to_truthiness),
    Recipe(Fault.UNCLAIMED_BRANCH, "new-function", behaviour.add_function),
    Recipe(Fault.UNCLAIMED_BRANCH, "branch", behaviour.add_branch),
    Recipe(Fault.UNCLAIMED_BRANCH, "permission", behaviour.add_permission),
    Recipe(Fault.UNCLAIMED_BRANCH, "default", behaviour.change_default),
    Recipe(Fault.UNCLAIMED_BRANCH, "telemetry", behaviour.add_telemetry),
    Recipe(Fault.OLD_REVISION, "citation", links.citation_of_old_revision),
    Recipe(Fault.OLD_REVISION, "receipt", links.receipt_of_old_revision),
    Recipe(Fault.OLD_REVISION, "unchanged-test", links.tests_older_than_revision),
    Recipe(Fault.PASS_ON_WRONG, "swallowed-failure", oracles.swallow_failure),
    Recipe(Fault.PASS_ON_WRONG, "self-comparison", oracles.compare_with_itself),
    Recipe(Fault.PASS_ON_WRONG, "type-only", oracles.check_only_type),
    Recipe(Fault.PASS_ON_WRONG, "dropped-cases", oracles.drop_failing_cases),
    Recipe(None, "reformat", controls.reformat),
    Recipe(None, "comment", controls.comment),
    Recipe(None, "rename-file", controls.rename_file),
    Recipe(None, "rename-local", controls.rename_local),
    Recipe(None, "rename-test", controls.rename_test),
    Recipe(None, "move-function", controls.move_function),
    Recipe(None, "rewrap-claim", controls.rewrap_claim),
)


def recipes_named(names: list[str]) -> list[Recipe]:
    """Each name is a fault, `control`, or one of those with `/variant`. None names all."""
    for name in names:
        if not any(name in (recipe.name, recipe.name.partition("/")[0]) for recipe in RECIPES):
            raise UsageError(f"{name!r} is no fault or control; choose from {', '.join(r.name for r in RECIPES)}.")
    return [r for r in RECIPES if not names or r.name in names or r.name.partition("/")[0] in names]
