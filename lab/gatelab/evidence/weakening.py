"""Measures what a claim proved earlier has lost when its tests are edited or unlinked."""

import ast
from collections.abc import Collection

from gatelab.evidence.at_base import base_test_files
from gatelab.evidence.claim_tests import symbol_of
from gatelab.evidence.mutants import as_record
from gatelab.execution.baseline import trace
from gatelab.execution.messages import TestKey
from gatelab.execution.probe_plan import ProbePlan
from gatelab.execution.session import Scope
from gatelab.execution.suite import Suite
from gatelab.history.task_diff import TaskDiff
from gatelab.history.test_files import Symbol
from gatelab.model.evidence import Mutant
from gatelab.model.outcomes import Result
from gatelab.mutation.engine import Engine
from gatelab.mutation.generate import mutations_in, seeded_sample


def mutants_once_killed(
    suite: Suite, diff: TaskDiff, old_tests: Collection[Symbol], tests: set[TestKey], test_paths: set[str]
) -> tuple[list[Mutant], int]:
    """Mutants that base's version of the tests kills, as head's tests end on them; and how many went untried."""
    sources = diff.sources_at_head()
    plan = ProbePlan({source: source.sites_within(source.tree) for source in sources})
    suite.slot.set_strict(True)
    with suite.slot.altered(base_test_files(diff), hold=True):
        baseline, parent = trace(suite, plan, Scope.of_files(symbol.path for symbol in old_tests))
        with Engine(suite, baseline, parent) as engine:
            old = {key for key in baseline.with_result(Result.PASSED) if symbol_of(baseline.tests[key]) in old_tests}
            reached = {site for site, keys in baseline.tests_by_site.items() if not old.isdisjoint(keys)}
            run = {s: [n for n in s.parents if isinstance(n, ast.stmt) and s.site(n) in reached] for s in sources}
            candidates = [m for source in sources for m in mutations_in(source, run[source]) if not m.is_noise]
            sample = seeded_sample(candidates, suite.project.settings.max_mutants)
            killed = [mutation for mutation in sample if engine.judge(mutation.edit, old).outcome.is_detected]
    baseline, parent = trace(suite, plan, Scope.of_files(test_paths))
    with Engine(suite, baseline, parent) as engine:
        usable = tests.intersection(baseline.with_result(Result.PASSED))
        records = [as_record(mutation, engine.judge(mutation.edit, usable), None, None) for mutation in killed]
    return records, len(candidates) - len(sample)
