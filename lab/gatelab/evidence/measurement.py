"""What measuring a task gives, whichever runner ran its tests."""

from collections import Counter
from dataclasses import dataclass, field

from gatelab.model.change import Change
from gatelab.model.evidence import ClaimEvidence, Leftover, SuiteRun
from gatelab.model.outcomes import Result
from gatelab.runners.pytest.baseline import Baseline
from gatelab.runners.pytest.suite import Suite


class NeedsTheMachine(Exception):
    """The tests use a fixed path or port, so another task's run may have disturbed them."""


@dataclass
class Measurement:
    changes: list[Change]
    run: SuiteRun
    claims: list[ClaimEvidence] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    touches_high_risk: bool = False
    leftovers: list[Leftover] = field(default_factory=list)


def suite_run(suite: Suite, baseline: Baseline) -> SuiteRun:
    assert suite.loaded
    environment = suite.loaded[1]
    counts = Counter(run.result for run in baseline.runs.values())
    counts[Result.NOT_RUN] = len(baseline.tests) - len(baseline.runs) + baseline.collected.deselected
    is_subset = bool(counts[Result.NOT_RUN] or baseline.collected.problems)
    return SuiteRun(environment.interpreter.version_text, environment.description, dict(+counts), is_subset, ())
