"""All that can be learned about a task without running anything."""

from dataclasses import dataclass
from functools import cached_property

from gatelab.claims.obligations import Obligation, Obligations, find_obligations
from gatelab.git.commits import is_shallow_boundary
from gatelab.git.layout import Role
from gatelab.inputs.project_files import ProjectFiles
from gatelab.languages.python.pieces import Pieces
from gatelab.languages.python.test_changes import TestChanges, changed_tests
from gatelab.languages.python.test_files import TestFiles
from gatelab.languages.task_diff import TaskDiff
from gatelab.model.claim import INFERRED, Approval, Claim, ClaimKind, Owed, Risk
from gatelab.model.digest import digest
from gatelab.model.errors import Unmeasurable, UsageError
from gatelab.model.outcomes import Obstacle
from gatelab.model.task import Task
from gatelab.runners.project import Project
from gatelab.runners.pytest.environments.declared import PYTEST_FILES


@dataclass(frozen=True)
class Reading:
    task: Task
    diff: TaskDiff
    test_files: TestFiles
    test_changes: TestChanges
    obligations: Obligations
    changes_source: bool

    @cached_property
    def pieces(self) -> Pieces:
        return Pieces(self.diff)

    @property
    def needs_inferred_claim(self) -> bool:
        return self.changes_source and all(owed.why is Owed.WEAKENED for owed in self.obligations.owed)

    @property
    def all_owed(self) -> list[Obligation]:
        return [*self.obligations.owed, *[self.inferred(ClaimKind.BEHAVIOUR)] * self.needs_inferred_claim]

    @property
    def may_disable_tests(self) -> bool:
        """A change to a conftest or to pytest's settings can stop a claim's tests without touching them."""
        names = (change.path.rpartition("/")[2] for change in self.diff.changes)
        has_claims = bool(self.obligations.proved_earlier)
        if self.diff.is_for_a_command:  # a helper or a setting anywhere can
            reasons = (self.diff.layout.reason(change.path) for change in self.diff.changes)
            return has_claims and any(reason in ("tests", "configuration") for reason in reasons)
        return has_claims and any(name in ("conftest.py", "__init__.py", *PYTEST_FILES) for name in names)

    @property
    def guards_high_risk(self) -> bool:
        return any(obligation.claim.risk is Risk.HIGH for obligation in self.obligations.proved_earlier)

    @property
    def needs_a_run(self) -> bool:
        return self.changes_source or bool(self.obligations.owed) or self.may_disable_tests

    def inferred(self, kind: ClaimKind) -> Obligation:
        title = self.task.title
        claim = Claim(INFERRED, self.task.head[:12], 1, title, digest(title), kind=kind, inferred=True)
        return Obligation(claim, Owed.INFERRED)

    def test_blobs(self) -> dict[str, str]:
        files, layout = self.diff.git.files(self.task.head), self.diff.layout
        cited = {
            c.test.path for o in self.obligations.owed for c in self.obligations.links.by_claim.get(o.claim.name, ())
        }
        role = Role.TEST_DATA if self.diff.is_for_a_command else Role.TEST
        changed = {change.path for change in self.diff.changes if layout.role(change.path) is role}
        return {path: files[path] for path in sorted(cited | changed) if path in files}


def read_task(project: Project, task: Task, specs: tuple[str, ...], approvals: tuple[Approval, ...] | None) -> Reading:
    git = project.git
    if task.base is None and is_shallow_boundary(git, task.commits[0]):
        raise Unmeasurable(Obstacle.HISTORY, "the clone is shallow and lacks its base; run `git fetch --unshallow`")
    diff = TaskDiff(git, task.base, task.head, project.settings, project.prefix)
    hunks = diff.hunk_of.values()
    changes_source = any(hunk.needs_claim or (hunk.harmless and hunk.harmless.is_refactor) for hunk in hunks)
    test_files = TestFiles(git, task.head, diff.layout)
    test_changes = _changed_tests(diff, test_files)
    try:
        if approvals is None:
            approvals = ProjectFiles.at_commit(git, task.base, project.prefix).approvals()
    except UsageError as error:
        raise Unmeasurable(Obstacle.CLAIMS, str(error)) from error
    obligations = find_obligations(diff, test_changes, test_files, changes_source, approvals, specs)
    return Reading(task, diff, test_files, test_changes, obligations, changes_source)


def _changed_tests(diff: TaskDiff, test_files: TestFiles) -> TestChanges:
    if not diff.is_for_a_command:
        return changed_tests(diff, test_files)
    from gatelab.languages.text.test_changes import changed_text_tests

    return changed_text_tests(diff)
