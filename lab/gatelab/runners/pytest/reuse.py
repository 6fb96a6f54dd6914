"""Lets a run reuse results from one that differed only in other test files, as injected trials do."""

import re

from gatelab.git.layout import Role
from gatelab.languages.python.test_files import TEST_MODULE
from gatelab.model.digest import digest
from gatelab.model.outcomes import Result
from gatelab.runners.project import Project
from gatelab.runners.pytest.environments.environment import Environment
from gatelab.runners.pytest.messages import TestCase, TestKey, TestRun
from gatelab.runners.pytest.probe_plan import ProbePlan


class RunMemory:
    """Holds passes only: any other result deserves another look."""

    def __init__(self) -> None:
        self._runs: dict[tuple[str, TestKey], tuple[TestRun, frozenset[str]]] = {}
        self._circumstances: dict[str, str] = {}  # for each test module: a digest of all that its results depend on

    def enter(self, project: Project, commit: str, environment: Environment, plan: ProbePlan) -> None:
        layout, files = project.layout(commit), project.git.files(commit)
        imports = " ".join(text for _, text in project.git.grep(commit, r"^\s*(from|import) .*test"))
        imported = set(re.findall(r"\w+", imports))
        modules = {path for path in files if (name := TEST_MODULE.fullmatch(path)) and name[1] not in imported}
        others = {p: blob for p, blob in files.items() if p not in modules and layout.role(p) is not Role.CLAIMS}
        shared = digest(others, plan.sites, environment.interpreter)
        self._circumstances = {path: shared + files[path] for path in modules}

    def recall(self, test: TestCase) -> tuple[TestRun, frozenset[str]] | None:
        """Its run, and the places where it left state."""
        return self._runs.get((self._circumstances.get(test.path, ""), test.key))

    def remember(self, test: TestCase, run: TestRun, left_in: frozenset[str]) -> None:
        if test.path in self._circumstances and run.result is Result.PASSED:
            self._runs[self._circumstances[test.path], test.key] = run, left_in
