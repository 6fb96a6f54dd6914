"""One traced run of the unaltered suite: each test's result, and the sites that it ran."""

import re
import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import accumulate

from msgspec import structs

from gatelab.languages.python.source import Site
from gatelab.model.errors import Unmeasurable
from gatelab.model.outcomes import Cause, Obstacle, Result
from gatelab.runners.pytest.messages import Collected, TestKey, TestRun
from gatelab.runners.pytest.probe_plan import NO_PROBES, ProbePlan, unmarked
from gatelab.runners.pytest.reuse import Memory
from gatelab.runners.pytest.session import EVERYTHING, Scope, Session
from gatelab.runners.pytest.suite import Suite
from gatelab.runners.room import require_room
from gatelab.runners.stages import begin_stage

MISSING_MODULE = re.compile(r"No module named|could not import|PackageNotFoundError|fixture '.*' not found")
_MOST_RETRIES = 20
_SLOW_SECONDS = 0.2
_WORTH_SPARING_SECONDS = 0.02
_ENDS_THE_PROCESS = (Cause.TIMEOUT, Cause.CRASH)


@dataclass
class Baseline:
    plan: ProbePlan
    collected: Collected
    seconds_to_collect: float
    scope: Scope
    memory: Memory  # of earlier runs, and for later ones
    knows_caches: bool  # if not, any site may be a lasting one
    runs: dict[TestKey, TestRun] = field(default_factory=dict)
    tests_by_site: dict[Site, list[TestKey]] = field(default_factory=lambda: defaultdict(list))
    # Sites whose effect outlives the test that ran them: caches, lazy imports, wide fixtures.
    lasting: set[Site] = field(default_factory=set)
    left_by: dict[TestKey, frozenset[str]] = field(default_factory=dict)  # the places where a test leaves state
    log: str = ""

    def __post_init__(self) -> None:
        self.tests = {test.key: test for test in self.collected.tests}
        self._at_import_of = {path: self.plan.resolve(marks) for path, marks in self.collected.marks_by_file.items()}
        self.at_import = set[Site]().union(*self._at_import_of.values())

    def with_result(self, *results: Result) -> list[TestKey]:
        return [key for key, run in self.runs.items() if run.result in results]

    def within(self, seconds: float, tests: Sequence[TestKey]) -> list[TestKey]:
        """The first of the tests, and as many more as fit in that time."""
        totals = accumulate(self.runs[key].seconds for key in tests)
        return [key for key, total in zip(tests, totals, strict=True) if total <= seconds or key == tests[0]]

    def may_run(self, site: Site) -> set[TestKey]:
        return {*self.tests_by_site.get(site, ()), *self.tests_by_site.get(unmarked(site.path), ())}

    def may_last(self, site: Site) -> bool:
        return site in self.lasting or not self.knows_caches

    def runs_at_import(self, site: Site) -> bool:
        return site in self.at_import or unmarked(site.path) in self.at_import

    def untouched_by_import(self, site: Site, tests: Sequence[TestKey]) -> list[TestKey]:
        """Those of the tests that can't have seen what the site did while files were imported."""
        files = {path for path, sites in self._at_import_of.items() if site in sites}
        if "" in files or unmarked(site.path) in self.at_import:
            return []
        return [key for key in tests if files.isdisjoint((self.tests[key].path, self.tests[key].defined_in))]

    def may_see(self, places: set[str]) -> set[TestKey]:
        """Tests that could pass or fail on state left there. What a test file holds is seen by its own tests."""
        if not places:
            return set()
        if any(not place.startswith("::") for place in places - {test.path for test in self.tests.values()}):
            return set(self.tests)
        return {
            key
            for key, test in self.tests.items()
            if not places.isdisjoint((test.path, test.defined_in, *(f"::{name}" for name in test.fixtures)))
        }

    def require_a_passing_test(self) -> None:
        if not self.with_result(Result.PASSED):
            details = [*self.errors, *(run.detail for run in self.runs.values() if run.detail)]
            reason = "no test passes" if self.runs or details else "pytest found no tests"
            raise Unmeasurable(Obstacle.TESTS, ": ".join([reason, *details[:1]]), self.log)

    @property
    def errors(self) -> list[str]:
        return [f"{p.path}: {p.detail}" for p in self.collected.problems if p.result is Result.ERROR]


def trace(
    suite: Suite, plan: ProbePlan, scope: Scope = EVERYTHING, finds_caches: bool = True
) -> tuple[Baseline, Session | None]:
    """Of the files that are in the slot now. Also gives a session to fork, where that is safe."""
    suite.slot.tidy()
    memory = Memory(suite, plan, scope)
    while True:
        begin_stage("Collecting the tests")
        started = time.monotonic()
        session = suite.collect(plan, scope)
        seconds = time.monotonic() - started
        baseline = Baseline(plan, session.collected, seconds, scope, memory, finds_caches, log=suite.log)
        # Native threads may or may not survive a fork, so the baseline does not depend on it.
        parent = session if suite.can_fork(session) and not session.collected.has_native_threads else None
        with ExitStack() as closing:
            closing.enter_context(session)
            if _run_suite(suite, baseline, session, parent):
                if parent:
                    closing.pop_all()
                return baseline, parent
        suite.slot.tidy()


def _run_suite(suite: Suite, baseline: Baseline, session: Session, parent: Session | None) -> bool:
    """False if it must begin again, with nothing recalled."""
    plan, memory = baseline.plan, baseline.memory
    recalled = memory.recall(baseline.collected)
    runs = {key: run for key, (run, _) in recalled.items()}
    baseline.left_by = {key: places for key, (_, places) in recalled.items() if places}
    one_more = begin_stage("Running the tests", len(baseline.tests) - len(runs))
    while True:  # a crash or a hang ends the process, and the rest go on in another
        fresh = parent.fork() if parent else session if session.is_alive else suite.collect(plan, baseline.scope)
        with fresh as runner:
            waiting = [key for key in baseline.tests if key not in runs]
            more = runner.run(waiting, suite.patient_limit, trace=True, watch_state=True, on_result=one_more)
            left = {key: frozenset(places) for keys, places in runner.state_left(is_baseline=True) for key in keys}
            baseline.left_by |= {key: left[key] for key in more.by_test if key in left}
            runs |= more.by_test
            if not runner.is_alive and more.by_test:
                continue
            runs = {key: runs[key] for key in baseline.tests if key in runs}
            if not memory.confirm(recalled, runs, baseline.left_by):
                return False
            _record(baseline, runs)
            libraries = runner.libraries()
            baseline.lasting |= plan.resolve(memory.lasting if recalled else ())
            if baseline.knows_caches:
                _find_lasting_sites(suite, baseline, runner, recalled)
            break
    failures = [*baseline.errors, *(run.detail for run in runs.values() if run.result.is_red)]
    require_room(suite.slot.root, " ".join(failures))
    _retry_failures(suite, baseline)
    suite.slot.take_notes()
    lasting = (mark for mark, site in enumerate(plan.sites) if baseline.may_last(site))
    memory.remember(lasting, [*baseline.collected.contacts, *libraries])
    return True


def _record(baseline: Baseline, runs: dict[TestKey, TestRun]) -> None:
    for key, run in runs.items():
        for site in baseline.plan.resolve(run.marks):
            baseline.tests_by_site[site].append(key)
        baseline.lasting |= baseline.plan.resolve(run.shared_marks)
        is_unavailable = run.result is Result.SKIPPED and MISSING_MODULE.search(run.detail)
        baseline.runs[key] = structs.replace(
            run,
            marks=run.marks if run.result.is_red else (),
            result=Result.DEPENDENCY_UNAVAILABLE if is_unavailable else run.result,
        )


def _find_lasting_sites(suite: Suite, baseline: Baseline, session: Session, recalled: Collection[TestKey]) -> None:
    """Run an early and a late test of each site again. A site that no longer runs has had its result kept.

    A slow test is spared this if it was seen to leave no state.
    """

    witnesses: set[TestKey] = set()

    def witness_among(keys: list[TestKey]) -> TestKey:
        """One that is already chosen costs nothing more."""
        half = keys[: (len(keys) + 1) // 2]
        cheap = [*(key for key in half if key in witnesses), *(key for key in keys if seconds(key) < _SLOW_SECONDS)]
        witnesses.add(key := cheap[0] if cheap else min(keys[:50], key=seconds))
        return key

    def seconds(key: TestKey) -> float:
        return baseline.runs[key].seconds

    def may_have_kept_it(key: TestKey) -> bool:
        is_spared = seconds(key) >= _WORTH_SPARING_SECONDS and key not in baseline.left_by
        return key not in recalled and not is_spared

    suspects = {site: [*filter(may_have_kept_it, keys)] for site, keys in baseline.tests_by_site.items()}
    rarest_first = sorted(filter(suspects.get, suspects), key=lambda site: len(suspects[site]))
    chosen = {site: (witness_among(suspects[site]), witness_among(suspects[site][::-1])) for site in rarest_first}
    again = [key for key, run in baseline.runs.items() if key in witnesses and not run.result.is_red]
    seen: dict[TestKey, set[Site]] = {}
    # Backwards, so that no test clears a cache for a later one; then forwards, if some need that order.
    for order in (again[::-1], again):
        if len(seen) < len(again) and session.is_alive:
            runs = session.run(
                order, suite.patient_limit, trace=True, on_result=begin_stage("Looking for caches", len(order))
            ).by_test
            seen = {k: baseline.plan.resolve(r.marks) for k, r in runs.items() if not r.result.is_red} | seen
    for site, pair in chosen.items():
        repeats = [site in seen[key] for key in pair if key in seen]
        if not (repeats and all(repeats)):
            baseline.lasting.add(site)


def _retry_failures(suite: Suite, baseline: Baseline) -> None:
    """A test is flaky only if it passes when the suite runs again in the same order."""
    failed = [
        k for k in baseline.with_result(Result.FAILED, Result.ERROR) if baseline.runs[k].cause is not Cause.TIMEOUT
    ]
    if not 0 < len(failed) <= _MOST_RETRIES:
        return
    alone = _passing(suite, baseline, failed, NO_PROBES)  # most fail again, and then the suite need not run
    passed = _passing(suite, baseline, alone, NO_PROBES, in_order=True)
    marked = _passing(suite, baseline, passed, baseline.plan)
    disturbed = _passing(suite, baseline, passed.keys() - marked.keys(), NO_PROBES)
    for key in passed:
        first = baseline.runs[key]
        if key in disturbed:  # it inspects the code that it runs, so what it covers is unknown
            baseline.runs[key] = TestRun(Result.PASSED, first.seconds)
            baseline.at_import.update(unmarked(site.path) for site in baseline.plan.sites)
            continue
        later = [mark for mark in marked.get(key, first).marks if mark not in first.marks]  # past where it failed
        baseline.runs[key] = structs.replace(first, result=Result.PASSED_ON_RETRY, marks=(*first.marks, *later))
        for site in baseline.plan.resolve(later):
            baseline.tests_by_site[site].append(key)
    suite.slot.set_probes(baseline.plan)


def _passing(
    suite: Suite, baseline: Baseline, keys: Collection[TestKey], plan: ProbePlan, in_order: bool = False
) -> dict[TestKey, TestRun]:
    """Those that pass in a new session: by themselves, or after every test that came before them."""
    if not keys:
        return {}
    sequence, scope = [key for key in baseline.runs if key in keys], baseline.scope
    if in_order:
        whole = [key for key, run in baseline.runs.items() if key in keys or run.cause not in _ENDS_THE_PROCESS]
        sequence = whole[: whole.index(sequence[-1]) + 1]
    else:
        scope = Scope.of_files(baseline.tests[key].path for key in keys)
    with suite.collect(plan, scope) as session:
        runs = session.run(sequence, suite.patient_limit, trace=True).by_test
    return {key: run for key, run in runs.items() if key in keys and run.result is Result.PASSED}
