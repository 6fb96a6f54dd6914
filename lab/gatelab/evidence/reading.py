"""All that can be learned about a task without running anything."""

from dataclasses import dataclass

from gatelab.claims.obligations import Obligation, Obligations, find_obligations
from gatelab.git.commits import is_shallow_boundary
from gatelab.inputs.project_files import ProjectFiles
from gatelab.languages.analyse import analyse
from gatelab.languages.analysis import Analysis
from gatelab.languages.python.test_files import TestFiles
from gatelab.languages.task_diff import TaskDiff
from gatelab.model.change import Harmless
from gatelab.model.claim import INFERRED, Approval, Claim, ClaimKind, Owed, Risk
from gatelab.model.digest import digest
from gatelab.model.errors import Unmeasurable, UsageError
from gatelab.model.outcomes import Obstacle
from gatelab.model.task import Task
from gatelab.runners.project import Project


@dataclass(frozen=True)
class Reading:
    task: Task
    diff: TaskDiff
    analysis: Analysis
    test_files: TestFiles
    obligations: Obligations
    changes_source: bool

    @property
    def needs_inferred_claim(self) -> bool:
        """Whether or not it has tests. Beside a declared claim, one is inferred only for tests that cite nothing."""
        return self.changes_source and all(owed.why is Owed.WEAKENED for owed in self.obligations.owed)

    @property
    def all_owed(self) -> list[Obligation]:
        inferred = [self.inferred(ClaimKind.BEHAVIOUR)] if self.needs_inferred_claim else []
        return [*self.obligations.owed, *inferred]

    @property
    def guards_high_risk(self) -> bool:
        return any(obligation.claim.risk is Risk.HIGH for obligation in self.obligations.proved_earlier)

    @property
    def needs_a_run(self) -> bool:
        """Unless only comments, layout or prose changed, the suite must be shown to be as green as it was."""
        layout, hunks = self.diff.layout, self.diff.hunk_of.values()
        may_matter = any(hunk.harmless is not Harmless.LAYOUT and layout.may_affect_tests(hunk.path) for hunk in hunks)
        return may_matter or self.changes_source or bool(self.obligations.owed)

    def inferred(self, kind: ClaimKind) -> Obligation:
        title = self.task.title
        claim = Claim(INFERRED, self.task.head[:12], 1, title, digest(title), kind=kind, inferred=True)
        return Obligation(claim, Owed.INFERRED)

    def test_blobs(self) -> dict[str, str]:
        files, links = self.diff.git.files(self.task.head), self.obligations.links
        cited = {c.test.path for owed in self.obligations.owed for c in links.by_claim.get(owed.claim.name, ())}
        changed = {change.path for change in self.diff.changes if self.diff.layout.is_for_tests(change.path)}
        return {path: files[path] for path in sorted(cited | changed) if path in files}


def read_task(project: Project, task: Task, specs: tuple[str, ...], approvals: tuple[Approval, ...] | None) -> Reading:
    git = project.git
    if task.base is None and is_shallow_boundary(git, task.commits[0]):
        raise Unmeasurable(Obstacle.HISTORY, "the clone is shallow and lacks its base; run `git fetch --unshallow`")
    diff = TaskDiff(git, task.base, task.head, project.settings, project.prefix)
    hunks = diff.hunk_of.values()
    changes_source = any(hunk.needs_claim or (hunk.harmless and hunk.harmless.is_refactor) for hunk in hunks)
    test_files = TestFiles(git, task.head, diff.layout)
    analysis = analyse(diff, test_files)
    try:
        if approvals is None:
            approvals = ProjectFiles.at_commit(git, task.base, project.prefix).approvals()
    except UsageError as error:
        raise Unmeasurable(Obstacle.CLAIMS, str(error)) from error
    obligations = find_obligations(diff, analysis.tests, test_files, changes_source, approvals, specs)
    return Reading(task, diff, analysis, test_files, obligations, changes_source)
