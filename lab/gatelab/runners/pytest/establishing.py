"""Tries a commit's environments until its tests run in one."""

import re
from collections.abc import Callable
from datetime import date

from gatelab.model.errors import Unmeasurable
from gatelab.model.outcomes import Obstacle, Result
from gatelab.runners.pytest.baseline import MISSING_MODULE, Baseline, trace
from gatelab.runners.pytest.environments.environment import Environment, attempts
from gatelab.runners.pytest.messages import TestCase
from gatelab.runners.pytest.probe_plan import ProbePlan
from gatelab.runners.pytest.session import EVERYTHING, Scope, Session
from gatelab.runners.pytest.suite import Suite
from gatelab.runners.room import require_room


def establish_baseline(
    suite: Suite,
    commit: str,
    committed_on: date,
    plan: ProbePlan,
    matters: Callable[[TestCase], bool],
    scope: Scope = EVERYTHING,
    finds_caches: bool = True,
) -> tuple[Baseline, Session | None]:
    """Try environments until the tests that matter run, and keep the best. Also gives a session to fork."""
    best: tuple[int, Environment, Baseline] | None = None
    failure: Unmeasurable | None = None
    tried, symptoms = [], ""
    for attempt in attempts(suite.project, commit, committed_on):
        if attempt.cures_only_missing_modules and not MISSING_MODULE.search(symptoms):
            continue
        environment = None
        try:
            environment = attempt.prepare()
            if (identity := (environment.interpreter, environment.build)) in tried:
                continue
            tried.append(identity)
            suite.load(commit, environment)
            baseline, session = trace(suite, plan, scope, finds_caches)
        except Unmeasurable as error:
            if error.obstacle in (Obstacle.HISTORY, Obstacle.PARSE):
                raise
            require_room(suite.project.scratch, f"{error} {error.log}")
            if lack := _lacking(suite, error.log):
                raise Unmeasurable(Obstacle.HISTORY, lack, error.log) from error
            error.log += f"\n{environment.build_failure}" if environment else ""
            failure = failure or error
            symptoms = "No module named" if error.obstacle is Obstacle.WRONG_TREE else f"{error}\n{error.log}"
            continue
        troubles = _troubles(baseline, matters)
        lack = _lacking(suite, "\n".join(troubles)) if troubles else ""
        if lack and not baseline.with_result(Result.PASSED):
            if session:
                session.close()
            raise Unmeasurable(Obstacle.HISTORY, lack, baseline.log)
        if lack or not troubles:  # no other environment has what the clone lacks
            return baseline, session
        if session:
            session.close()
        symptoms = "\n".join(troubles)
        badness = len(troubles) - len(baseline.with_result(Result.PASSED))
        if best is None or badness < best[0]:
            best = badness, environment, baseline
    if best is None:
        raise failure or Unmeasurable(Obstacle.ENVIRONMENT, "no environment could be made")
    suite.load(commit, best[1])
    return best[2], None


def _lacking(suite: Suite, symptoms: str) -> str:
    """What the tests need and the clone lacks. An import from an absent submodule opens nothing."""
    missing = suite.slot.missing
    modules = set(re.findall(r"No module named '(\w+)", symptoms))
    needed = [path for path in missing if path.endswith("/") and modules.intersection(path.split("/"))]
    suite.slot.missed.update(needed)
    return next((missing[path] for path in sorted(suite.slot.missed)), "")


def _troubles(baseline: Baseline, matters: Callable[[TestCase], bool]) -> list[str]:
    """What another environment might cure."""
    red = baseline.with_result(Result.FAILED, Result.ERROR, Result.DEPENDENCY_UNAVAILABLE)
    is_widespread = 2 * len(red) > len(baseline.runs)
    return baseline.errors + [baseline.runs[k].detail for k in red if is_widespread or matters(baseline.tests[k])]
