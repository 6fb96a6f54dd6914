"""The result of every test case at one commit, whichever runner the project has."""

from collections.abc import Collection
from datetime import date

from gatelab.model.evidence import TestResult
from gatelab.runners.interface import Order
from gatelab.runners.project import Project
from gatelab.runners.runner import Runner


def results_at(project: Project, commit: str, paths: Collection[str] | None) -> list[TestResult]:
    """Of these test files, named from the repository's top, or of all. Raises Unmeasurable if they can't be run.

    An id is `path::title`. A test command's title starts with its groups, joined by " > ". A file that did not
    load, holds no case or needs another runner has one result, whose id is its path, and which is never a pass.
    """
    if paths is not None and not paths:
        return []
    with Runner(project) as runner, runner.open(Order(commit, date.today(), paths=paths)) as bench:
        return [case.as_result() for case in bench.results.everything]
