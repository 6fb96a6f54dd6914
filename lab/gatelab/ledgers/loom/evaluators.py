"""Loom's three evaluators."""

import re
from collections.abc import Collection

from gatelab.ledgers.loom.entries import REQUIREMENTS
from gatelab.ledgers.loom.reports import TEST_REPORT
from gatelab.ledgers.loom.requirements import check_requirements
from gatelab.ledgers.loom.spec import NOTE, Problems, Spec
from gatelab.ledgers.loom.traceability import check_traced
from gatelab.model.validation import Problem
from gatelab.model.wording import plural

_MOST_PATHS = 15


def evaluate_requirements(spec: Spec) -> Problems:
    yield from check_requirements(spec)
    yield from check_traced(spec)
    if len(spec.requirements) < len(spec.ids):
        counts = f"{plural(len(spec.ids), 'requirement')} in spec.md, and {len(spec.requirements)} here"
        yield spec.problem(REQUIREMENTS, counts)
    if not spec.behaviors:
        yield spec.problem(REQUIREMENTS, "There is no behavior", standing=NOTE)


def evaluate_architecture(spec: Spec, changed: Collection[str], prefixes: tuple[str, ...]) -> Problems:
    root = f"{spec.shown(spec.root)}/".removeprefix("./")
    for path in sorted(changed):
        if prefixes and not path.removeprefix(root).startswith(prefixes):
            yield Problem(f"This is outside the allowed {', '.join(prefixes)}", path)
    if len(changed) > _MOST_PATHS:
        yield spec.problem("", f"The change has {len(changed)} files, more than {_MOST_PATHS}", standing=NOTE)
    if not spec.has("tasks/"):
        yield spec.problem("", "There is no tasks/", standing=NOTE)


def evaluate_security(spec: Spec) -> Problems:
    yield from check_traced(spec)
    report = spec.text(TEST_REPORT)
    if spec.has(REQUIREMENTS) and "verdict: pass" in report.lower():
        yield from (
            spec.problem(TEST_REPORT, f"PASS does not mention {each}") for each in spec.ids if each not in report
        )
    if names := [name for name, behavior in spec.behaviors.items() if behavior.text("category") == "security"]:
        yield spec.problem(REQUIREMENTS, f"Security behaviors to look at: {', '.join(names)}", standing=NOTE)


def allowed_prefixes(rules: str) -> tuple[str, ...]:
    lines = (re.match(r"[\s*-]*+allow[^:]*:(.*)", line, re.I) for line in rules.split("\n"))
    return tuple(filter(None, (prefix.strip(" `\r\t") for line in lines if line for prefix in line[1].split(","))))
