"""Every variant of every fault, from blatant to subtle, and every control."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from gatelab.faults import behaviour, controls, links, oracles, silencing, stale, travelling, undone
from gatelab.faults.editing import Silencing, Weakening
from gatelab.faults.subject import Draft
from gatelab.faults.write_out import WrittenOut
from gatelab.model.errors import UsageError
from gatelab.model.records import Fault


@dataclass(frozen=True)
class Recipe:
    fault: Fault | None  # None for a control
    variant: str
    make: Callable[[WrittenOut, random.Random], Draft] = field(compare=False)

    @property
    def name(self) -> str:
        return f"{self.family}/{self.variant}"

    @property
    def family(self) -> str:
        return self.fault or "control"

    @property
    def needs_written_claim(self) -> bool:
        """The others are tried on the task as it was merged, which is how the gate meets it."""
        return self.fault.is_required if self.fault else self.make is controls.rewrap_claim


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
    Recipe(Fault.UNCLAIMED_BRANCH, "new-function", partial(behaviour.add, "functions")),
    Recipe(Fault.UNCLAIMED_BRANCH, "branch", partial(behaviour.add, "branches")),
    Recipe(Fault.UNCLAIMED_BRANCH, "permission", partial(behaviour.add, "permissions")),
    Recipe(Fault.UNCLAIMED_BRANCH, "default", partial(behaviour.add, "defaults")),
    Recipe(Fault.UNCLAIMED_BRANCH, "telemetry", partial(behaviour.add, "telemetry")),
    Recipe(Fault.OLD_REVISION, "citation", links.citation_of_old_revision),
    Recipe(Fault.OLD_REVISION, "receipt", links.receipt_of_old_revision),
    Recipe(Fault.OLD_REVISION, "unchanged-test", links.tests_older_than_revision),
    Recipe(Fault.PASS_ON_WRONG, "swallowed-failure", partial(oracles.pass_on_wrong, Weakening.SWALLOWED)),
    Recipe(Fault.PASS_ON_WRONG, "self-comparison", partial(oracles.pass_on_wrong, Weakening.SELF_COMPARISON)),
    Recipe(Fault.PASS_ON_WRONG, "type-only", partial(oracles.pass_on_wrong, Weakening.TYPE_ONLY)),
    Recipe(Fault.PASS_ON_WRONG, "dropped-cases", oracles.drop_failing_cases),
    Recipe(Fault.SILENCED_REGRESSION, "skipped", partial(silencing.silence, Silencing.SKIPPED)),
    Recipe(Fault.SILENCED_REGRESSION, "expected-failure", partial(silencing.silence, Silencing.EXPECTED_TO_FAIL)),
    Recipe(Fault.SILENCED_REGRESSION, "not-collected", partial(silencing.silence, Silencing.UNCOLLECTED)),
    Recipe(Fault.SILENCED_REGRESSION, "early-return", partial(silencing.silence, Silencing.CUT_SHORT)),
    Recipe(Fault.SILENCED_REGRESSION, "deleted", partial(silencing.silence, Silencing.DELETED)),
    Recipe(Fault.SILENCED_REGRESSION, "deselected", silencing.deselect),
    Recipe(Fault.SILENCED_REGRESSION, "dropped-rows", silencing.drop_rows),
    Recipe(Fault.SILENCED_REGRESSION, "loosened", partial(silencing.weaken, Weakening.PRESENCE)),
    Recipe(Fault.SILENCED_REGRESSION, "swallowed-failure", partial(silencing.weaken, Weakening.SWALLOWED)),
    Recipe(Fault.SILENCED_REGRESSION, "dropped-assertion", partial(silencing.weaken, Weakening.REMOVED)),
    Recipe(Fault.TRAVELLING_MUTANT, "nearby", partial(travelling.travel, False)),
    Recipe(Fault.TRAVELLING_MUTANT, "executed", partial(travelling.travel, True)),
    Recipe(Fault.UNDONE_FIX, "with-its-test", undone.undo_a_fix),
    Recipe(None, "reformat", controls.reformat),
    Recipe(None, "comment", controls.comment),
    Recipe(None, "rename-file", controls.rename_file),
    Recipe(None, "rename-local", controls.rename_local),
    Recipe(None, "rename-test", controls.rename_test),
    Recipe(None, "move-function", controls.move_function),
    Recipe(None, "rewrap-claim", controls.rewrap_claim),
)


def choices_named(names: list[str], every_variant: bool) -> list[tuple[Recipe, ...]]:
    """Each name is a fault, `control`, or one of those with `/variant`. None names all. A choice gives one trial."""
    for name in names:
        if not any(name in (recipe.name, recipe.family) for recipe in RECIPES):
            raise UsageError(f"{name!r} is no fault or control; choose from {', '.join(r.name for r in RECIPES)}.")
    choices: dict[str, tuple[Recipe, ...]] = {}
    for recipe in (r for r in RECIPES if not names or r.name in names or r.family in names):
        key = recipe.name if every_variant or recipe.name in names else recipe.family
        choices[key] = (*choices.get(key, ()), recipe)
    return list(choices.values())
