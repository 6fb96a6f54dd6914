"""The result of every test case at one commit, whichever runner the project has."""

from collections.abc import Collection
from datetime import date

from gatelab.evidence.claim_tests import result_of
from gatelab.git.command_layout import CommandLayout
from gatelab.model.evidence import TestResult
from gatelab.runners.project import Project
from gatelab.runners.pytest.establishing import establish_baseline
from gatelab.runners.pytest.probe_plan import NO_PROBES
from gatelab.runners.pytest.session import Scope
from gatelab.runners.pytest.suite import Suite


def results_at(project: Project, commit: str, paths: Collection[str] | None) -> list[TestResult]:
    """Of these test files, named from the repository's top, or of all. Raises Unmeasurable if they can't be run.

    An id is `path::title`. A test command's title starts with its groups, joined by " > ". A file that did not
    load, holds no case or needs another runner has one result, whose id is its path, and which is never a pass.
    """
    if paths is not None and not paths:
        return []
    if isinstance(project.layout(commit), CommandLayout):
        from gatelab.runners.command.runner import CommandRunner

        with CommandRunner(project) as runner:
            runner.load(commit)
            run = runner.run_unaltered(paths)
            runner.retry(run, run.red())
        return [case.as_result() for case in run.cases.values()]
    with Suite(project) as suite:
        baseline, session = establish_baseline(
            suite, commit, date.today(), NO_PROBES, lambda _: True, Scope.of_files(paths)
        )
        if session:
            session.close()
    problems = [TestResult(each.path, each.path, 1, each.result, each.detail) for each in baseline.collected.problems]
    return [*(result_of(baseline, key) for key in baseline.tests), *problems]
