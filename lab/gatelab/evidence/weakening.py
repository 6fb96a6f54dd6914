"""Measures what claims proved earlier have lost when their tests are edited or unlinked."""

import ast
from collections.abc import Collection, Iterator
from functools import cache
from typing import NamedTuple

from gatelab.evidence.at_base import base_test_files
from gatelab.evidence.claim_tests import symbol_of
from gatelab.evidence.mutants import as_record
from gatelab.languages.python.mutants.generate import Mutation, mutations_in, seeded_sample, share_of
from gatelab.languages.python.source import SourceFile
from gatelab.languages.python.test_files import Symbol
from gatelab.languages.task_diff import TaskDiff
from gatelab.model.evidence import Mutant
from gatelab.model.outcomes import Result
from gatelab.runners.pytest.baseline import Baseline, trace
from gatelab.runners.pytest.engine.engine import Engine
from gatelab.runners.pytest.messages import TestKey
from gatelab.runners.pytest.probe_plan import ProbePlan
from gatelab.runners.pytest.session import Scope
from gatelab.runners.pytest.suite import Suite


class Versions(NamedTuple):
    """One claim's tests."""

    at_base: frozenset[Symbol]
    at_head: frozenset[TestKey]


def mutants_once_killed(
    suite: Suite, diff: TaskDiff, claims: Collection[Versions], test_paths: set[str]
) -> dict[Versions, tuple[list[Mutant], int]]:
    """Mutants that base's version of the tests kills, as head's tests end on them; and how many went untried."""
    sources = diff.sources_at_head()
    plan = ProbePlan({source: source.sites_within(source.tree) for source in sources})
    mutations_of, limit = cache(_counted_mutations), share_of(suite.project.settings.max_mutants, len(claims))
    killed, untried = {}, {}
    suite.slot.set_strict(True)
    with suite.slot.altered(base_test_files(diff), hold=True):
        baseline, parent = trace(suite, plan, Scope.of_files(test.path for each in claims for test in each.at_base))
        with Engine(suite, baseline, parent) as engine:
            for symbols in dict.fromkeys(each.at_base for each in claims):
                old = {key for key in baseline.with_result(Result.PASSED) if symbol_of(baseline.tests[key]) in symbols}
                candidates = [m for place in _reached(baseline, sources, old) for m in mutations_of(*place)]
                sample = seeded_sample(candidates, limit)
                killed[symbols] = [
                    mutation for mutation in sample if engine.judge(mutation.edit, old).outcome.is_detected
                ]
                untried[symbols] = len(candidates) - len(sample)
    baseline, parent = trace(suite, plan, Scope.of_files(test_paths))
    found = {}
    with Engine(suite, baseline, parent) as engine:
        for each in claims:
            usable = each.at_head.intersection(baseline.with_result(Result.PASSED))
            records = [as_record(m, engine.judge(m.edit, usable), None, None) for m in killed[each.at_base]]
            found[each] = records, untried[each.at_base]
    return found


def _reached(
    baseline: Baseline, sources: list[SourceFile], tests: set[TestKey]
) -> Iterator[tuple[SourceFile, ast.stmt]]:
    sites = {site for site, keys in baseline.tests_by_site.items() if not tests.isdisjoint(keys)}
    return ((s, node) for s in sources for node in s.parents if isinstance(node, ast.stmt) and s.site(node) in sites)


def _counted_mutations(source: SourceFile, statement: ast.stmt) -> list[Mutation]:
    return [mutation for mutation in mutations_in(source, [statement]) if not mutation.is_noise]
